"""Finding numbers such as -999 that stand for a gap."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from core.arrays import Vector
from core.blocks import Blocks
from core.rows import Rows

_VARIED = 20  # distinct numbers


@dataclass(frozen=True)
class _Rest:
    """How often a column's lowest number occurs, and what the others are like."""

    hits: int
    others: int
    low: float
    high: float
    some: Vector

    def __add__(self, other: "_Rest") -> "_Rest":
        some = np.union1d(self.some, other.some)[:_VARIED]
        low, high = min(self.low, other.low), max(self.high, other.high)
        return _Rest(self.hits + other.hits, self.others + other.others, low, high, some)

    def sets_apart(self, code: float) -> bool:
        is_common = self.hits >= max(5, 0.005 * (self.hits + self.others))
        return is_common and len(self.some) >= _VARIED and (self.low >= 0 or self.low - code > self.high - self.low)


def find_codes(
    blocks: Blocks[Rows], positions: Mapping[str, int], names: Collection[str]
) -> dict[str, tuple[float, int]]:
    """The code of each named column that has one, and how many cells hold it."""
    lows = np.fmin.reduce(blocks.gather(_lows)).tolist()
    suspects = {name: low for name in names if (low := lows[positions[name]]) <= -9 and low.is_integer()}
    if not suspects:
        return {}
    rests = reduce(_add_each, blocks.gather(partial(_rests, suspects)))
    return {
        name: (code, rest.hits)
        for (name, code), rest in zip(suspects.items(), rests, strict=True)
        if rest.sets_apart(code)
    }


def without_codes(codes: Mapping[str, float], rows: Rows) -> Rows:
    cleared = Rows(rows.numbers.copy(order="F"), rows.positions, rows.labels, rows.start)
    for name, code in codes.items():
        numbers = cleared.number(name)
        numbers[numbers == code] = np.nan
    cleared.extent()
    return cleared


def _add_each(first: list[_Rest], second: list[_Rest]) -> list[_Rest]:
    return [one + other for one, other in zip(first, second, strict=True)]


def _lows(rows: Rows) -> Vector:
    lows = rows.extent()[0].copy()
    for position in np.flatnonzero(np.isnan(lows)):
        lows[position] = np.fmin.reduce(rows.numbers[:, position])
    return lows


def _rests(suspects: Mapping[str, float], rows: Rows) -> list[_Rest]:
    rests = []
    for name, code in suspects.items():
        numbers = rows.number(name)
        others = numbers[numbers > code]
        if len(some := np.unique(others[:200])) < _VARIED:
            some = np.unique(others)
        low, high = float(others.min(initial=np.inf)), float(others.max(initial=-np.inf))
        rests.append(_Rest(int(np.count_nonzero(numbers == code)), len(others), low, high, some[:_VARIED]))
    return rests
