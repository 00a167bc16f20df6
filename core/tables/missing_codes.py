"""Finding numbers such as -999, or 98 and 99, that stand for a gap.

Codes lie at an end of a column, look like codes, and are set apart from the rest: by a distance, or by being far more
common than their neighbours. Where that leaves no doubt they become gaps; otherwise they stay, and the user is asked.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from core.arrays import Indices, Vector
from core.errors import MissingCode
from core.notices import Notice
from core.table import Column
from core.tables.column_names import MONEY_NAMES
from core.tables.tally import Tally

_NINES = re.compile(r"9+[4-9]?|9{2,}\.9+|6{2,}|7{2,}|8{2,}")  # 99, 997, 999.9, 888; ALLBUS goes down to 94
_MOST_CODES = 9  # at one end
_VARIED = 20  # distinct values
_NEIGHBOURS = 5
_SHARING = 3  # columns whose doubtful code is the same, which settles the doubt


class Belief(IntEnum):
    REAL = 0
    DOUBTFUL = 1
    CODES = 2


@dataclass(frozen=True)
class Codes:
    """What was found in one column."""

    gaps: dict[float, int]  # the cells that hold each code
    doubtful: list[float]


@dataclass(frozen=True)
class _Split:
    """One end of a column as the supposed codes, and the rest. Both run inwards from that end."""

    codes: Vector
    hits: Indices
    rest: Vector
    counts: Indices
    cells: int

    @property
    def gap(self) -> float:
        return float(abs(self.codes[-1] - self.rest[0]))

    @property
    def spread(self) -> float:
        return float(abs(self.rest[-1] - self.rest[0]))

    @property
    def steps(self) -> float:
        """The gap, in units of the usual distance between the nearest other values."""
        return self.gap / float(np.median(np.abs(np.diff(self.rest[: _NEIGHBOURS + 1]))))

    @property
    def is_heap(self) -> bool:
        """A true tail thins out towards its end."""
        return bool(self.hits.max() >= max(5, 3 * self.counts[:_NEIGHBOURS].mean()))

    @property
    def is_scale(self) -> bool:
        """Answers such as 1 to 5, 0 to 10 or -2 to 2, each given again and again."""
        low, high = sorted(self.rest[[0, -1]])
        is_unbroken = len(self.rest) == high - low + 1 <= 11 and bool((self.rest % 1 == 0).all())
        return is_unbroken and low in (0, 1, -high) and self.counts.mean() >= 3


def may_hold_codes(low: float, high: float) -> bool:
    """A first look, at a column's lowest and highest value alone."""
    return _looks_low(low) or (_looks_high(high) and high >= 9)


def _are_nines(value: float) -> bool:
    return _NINES.fullmatch(written(abs(value))) is not None


def _looks_low(value: float) -> bool:
    return value < 0 and (value.is_integer() or _are_nines(value))


def _looks_high(value: float) -> bool:
    return value > 0 and (value in (7, 8) or _are_nines(value))


def written(code: float) -> str:
    return f"{code:.15g}"


def find_codes(tallies: Mapping[str, Tally]) -> dict[str, Codes]:
    """The codes of each column that has some, sure or doubtful."""
    found = {name: _codes_of(name, tally) for name, tally in tallies.items()}
    columns_with = Counter(code for codes in found.values() for code in (*codes.gaps, *codes.doubtful))
    for name, codes in found.items():
        is_shared = all(columns_with[code] >= _SHARING for code in codes.doubtful)
        if codes.doubtful and is_shared and name not in MONEY_NAMES:
            counts = dict(zip(tallies[name].values.tolist(), tallies[name].counts.tolist(), strict=True))
            found[name] = Codes(codes.gaps | {code: counts[code] for code in codes.doubtful}, [])
    return {name: codes for name, codes in found.items() if codes.gaps or codes.doubtful}


def _codes_of(name: str, tally: Tally) -> Codes:
    """Each end is judged with the other's codes set aside, so the high end gets a second look."""
    found = Codes({}, [])
    values, counts = tally.values, tally.counts
    for is_high in (True, False, True):
        inwards = slice(None, None, -1 if is_high else 1)
        belief, taken = _judge_end(values[inwards], counts[inwards], tally.cells, is_high)
        codes, hits = values[inwards][:taken].tolist(), counts[inwards][:taken].tolist()
        if belief == Belief.CODES and not (is_high and name in MONEY_NAMES):  # 999 is a price like any other
            found.gaps.update(zip(codes, hits, strict=True))
        else:
            found.doubtful.extend(codes)
        is_kept = ~np.isin(values, codes)
        values, counts = values[is_kept], counts[is_kept]
    return found


def _judge_end(values: Vector, counts: Indices, cells: int, is_high: bool) -> tuple[Belief, int]:
    """The strongest case that some of the first values are codes, and how many they are."""
    looks_like_code, judge = (_looks_high, _judge_high) if is_high else (_looks_low, _judge_low)
    best = Belief.REAL, 0
    for taken in range(1, min(_MOST_CODES, len(values) - 2) + 1):
        if not looks_like_code(float(values[taken - 1])):
            break
        belief = judge(_Split(values[:taken], counts[:taken], values[taken:], counts[taken:], cells))
        if belief > Belief.REAL:
            best = max(best, (belief, taken))
    return best


def _judge_high(split: _Split) -> Belief:
    hits, least = split.hits.sum(), split.codes[-1]
    if split.is_scale and least < 10:
        ends_abruptly = split.counts[0] >= max(10, 0.2 * split.counts.max())  # unlike a count of children
        if split.codes[0] < 9 or split.gap < 2 or hits < 3 or not ends_abruptly:
            return Belief.REAL
        return Belief.CODES if len(split.codes) > 1 else Belief.DOUBTFUL
    if split.codes[0] < 77 or least < 10:
        return Belief.REAL
    if split.gap > 2 * split.spread and least > 3 * split.rest[0]:
        is_clear = hits >= 3 and (split.is_scale or len(split.rest) >= _VARIED / 2)
        return Belief.CODES if is_clear else Belief.DOUBTFUL
    is_apart = split.steps >= 4 and split.gap > 0.1 * split.spread and len(split.rest) >= _NEIGHBOURS
    return Belief.DOUBTFUL if is_apart and split.is_heap else Belief.REAL


def _judge_low(split: _Split) -> Belief:
    hits, lowest = split.hits.sum(), float(split.codes[0])
    is_far = split.gap > split.spread
    are_only_negatives = split.rest[0] >= 0
    is_varied = len(split.rest) >= _VARIED
    if not (is_far or are_only_negatives):
        return Belief.REAL
    if is_far and split.codes[-1] <= -77 and _are_nines(lowest):
        return Belief.CODES if hits >= 3 or is_varied or split.is_scale else Belief.DOUBTFUL
    # One code may be any number, such as -200. Several come from a code book.
    are_conventional = len(split.codes) == 1 or all(code >= -9 or _are_nines(code) for code in split.codes.tolist())
    is_bipolar = len(split.codes) > 1 and -lowest <= split.rest[-1] <= 10  # -2, -1, 1, 2
    if hits < 3 or is_bipolar or not are_conventional:
        return Belief.REAL
    if split.is_scale:
        if split.gap < 2:
            return Belief.REAL
        return Belief.CODES if lowest <= -7 and _are_nines(lowest) else Belief.DOUBTFUL
    if len(split.rest) < _NEIGHBOURS:
        return Belief.REAL
    is_common = hits >= max(5, 0.005 * split.cells)
    stands_out = is_far or split.is_heap or (split.steps >= 5 and len(split.codes) == 1)
    if lowest <= -9 and is_common and is_varied and (stands_out or len(split.codes) == 1):
        return Belief.CODES
    if not (stands_out and are_only_negatives):
        return Belief.REAL
    # An age of -1 beside 18 to 80 is no age, but a floor or a change may be -1.
    return Belief.CODES if is_varied and split.steps >= 10 and split.rest[0] >= 10 else Belief.DOUBTFUL


def _listed(codes: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(codes[:-1]), codes[-1]]))


def blanked_notice(column: Column) -> Notice:
    """For a column whose missing codes were detected."""
    verb = "is read as a gap" if len(column.missing_values) == 1 else "are read as gaps"
    message = f"In '{column.name}', {_listed(column.missing_values)} {verb}. If real, set missing_values=none."
    return Notice(code="missing_code", column=column.name, message=message, fixes=[{"missing_values": ["none"]}])


def blanked_target_error(column: Column, given: Sequence[str]) -> MissingCode:
    """Rows are not left out on a guess. `given` is the `missing_values` option, which the fixes add to."""
    as_gaps, as_real = f"{column.name}={','.join(column.missing_values)}", f"{column.name}=none"
    return MissingCode(
        f"The target '{column.name}' holds {_listed(column.missing_values)}, as if for a missing value. "
        f"Set missing_values to {as_gaps} to leave those rows out, or to {as_real} if the values are real.",
        column.name,
        fixes=[{"missing_values": [*given, as_gaps]}, {"missing_values": [*given, as_real]}],
    )


def doubtful_notice(name: str, codes: Codes, given: Sequence[str]) -> Notice:
    doubtful = [written(code) for code in sorted(codes.doubtful)]
    as_gaps = f"{name}={','.join([*map(written, codes.gaps), *doubtful])}"
    message = f"In '{name}', {_listed(doubtful)} may stand for a gap. If so, set missing_values to {as_gaps}."
    fixes: list[dict[str, object]] = [{"missing_values": [*given, as_gaps]}]
    return Notice(code="maybe_missing_code", column=name, message=message, fixes=fixes)
