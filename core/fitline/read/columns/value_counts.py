"""The two ends of a number column, value by value. Tallies of blocks are small, and add up to the column's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fitline.arrays import Indices, Vector
from fitline.data.rows import Rows
from fitline.executors.blocks import Blocks

END = 64  # distinct values that are kept at each end


@dataclass(frozen=True)
class ValueCounts:
    """`counts[i]` cells hold `values[i]`, which rise. Of a varied column, those in the middle are left out."""

    values: Vector
    counts: Indices
    cells: int  # all of them, without gaps
    is_whole: bool

    @classmethod
    def of(cls, numbers: Vector) -> "ValueCounts":
        values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
        is_whole = bool((values == np.floor(values)).all())
        return cls(_ends(values), _ends(counts), int(counts.sum()), is_whole)

    def __add__(self, other: "ValueCounts") -> "ValueCounts":
        values, places = np.unique(np.concatenate([self.values, other.values]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([self.counts, other.counts]), len(values)).astype(np.intp)
        return ValueCounts(_ends(values), _ends(counts), self.cells + other.cells, self.is_whole and other.is_whole)

    @property
    def low(self) -> float:
        return float(self.values[0])

    @property
    def high(self) -> float:
        return float(self.values[-1])


def _ends(array: np.ndarray) -> np.ndarray:
    return array if len(array) <= 2 * END else np.concatenate([array[:END], array[-END:]])


def tally_columns(blocks: Blocks[Rows], names: Sequence[str]) -> dict[str, ValueCounts]:
    if not names:
        return {}
    return dict(zip(names, blocks.reduce(partial(_tallies, names), _add_each), strict=True))


def _tallies(names: Sequence[str], rows: Rows) -> list[ValueCounts]:
    return [ValueCounts.of(rows.number(name)) for name in names]


def _add_each(first: list[ValueCounts], second: list[ValueCounts]) -> list[ValueCounts]:
    return [one + other for one, other in zip(first, second, strict=True)]


def extremes(blocks: Blocks[Rows]) -> tuple[list[float], list[float]]:
    """Each number column's lowest and highest value, by position; NaN if it has none. Nearly free."""
    lows, highs = zip(*blocks.gather(_extremes), strict=True)
    return np.fmin.reduce(lows).tolist(), np.fmax.reduce(highs).tolist()


def _extremes(rows: Rows) -> tuple[Vector, Vector]:
    lows, highs = (end.copy() for end in rows.extent())
    for position in np.flatnonzero(np.isnan(lows)):
        lows[position] = np.fmin.reduce(rows.numbers[:, position])
        highs[position] = np.fmax.reduce(rows.numbers[:, position])
    return lows, highs
