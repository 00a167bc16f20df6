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

from fitline.arrays import Indices, Vector
from fitline.data.table import Column
from fitline.errors import MissingCode
from fitline.notices import Notice
from fitline.read.columns.column_names import MONEY_NAMES
from fitline.read.columns.value_counts import ValueCounts

_CODE = re.compile(r"9+[4-9]?|9{2,}\.9+|6{2,}|7{2,}|8{2,}")  # 99, 997, 999.9, 888; code books count down to 94
_ALL_NINES = re.compile(r"9{2,}(?:\.9+)?")
_MOST_CODES = 9  # at one end
_PEELINGS = 4
_VARIED = 20  # distinct values
_NEIGHBOURS = 5
_SHARING = 3  # columns whose doubtful code is the same, which settles the doubt


class Belief(IntEnum):
    REAL = 0
    FAINT = 1  # worth no notice, unless other columns have the same code
    DOUBTFUL = 2
    SURE = 3


@dataclass(frozen=True)
class Codes:
    """What was found in one column."""

    gaps: dict[float, int]  # the cells that hold each code
    doubtful: list[float]


@dataclass(frozen=True)
class _Suspect:
    value: float
    cells: int
    belief: Belief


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
    def is_common(self) -> bool:
        return bool(self.hits.sum() >= max(5, 0.005 * self.cells))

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


def _looks_low(value: float) -> bool:
    return value < 0 and (value.is_integer() or _is_like(_CODE, value))


def _looks_high(value: float) -> bool:
    return value > 0 and (value in (7, 8) or _is_like(_CODE, value))


def _is_like(pattern: re.Pattern[str], value: float) -> bool:
    return pattern.fullmatch(written(abs(value))) is not None


def written(code: float) -> str:
    return f"{code:.15g}"


def find_codes(tallies: Mapping[str, ValueCounts]) -> dict[str, Codes]:
    """The codes of each column, sure or doubtful."""
    suspects = {name: _suspects(tally) for name, tally in tallies.items()}
    everywhere = (suspect for column in suspects.values() for suspect in column)
    columns_with = Counter(suspect.value for suspect in everywhere if suspect.belief >= Belief.DOUBTFUL)
    found = {}
    for name, column in suspects.items():
        codes = found[name] = Codes({}, [])
        for suspect in column:
            is_sure = suspect.belief == Belief.SURE or columns_with[suspect.value] >= _SHARING
            may_be_a_price = suspect.value > 0 and name in MONEY_NAMES
            if is_sure and not may_be_a_price:
                codes.gaps[suspect.value] = suspect.cells
            elif suspect.belief >= Belief.DOUBTFUL:
                codes.doubtful.append(suspect.value)
    return found


def _suspects(tally: ValueCounts) -> list[_Suspect]:
    """Codes are peeled off both ends, since 999 may hide -1, and -99 may hide -9."""
    suspects: list[_Suspect] = []
    values, counts = tally.values, tally.counts
    for _ in range(_PEELINGS):
        found = _judge_end(values[::-1], counts[::-1], tally.cells, is_high=True)
        found = found or _judge_end(values, counts, tally.cells, is_high=False)
        if not found:
            break
        suspects += found
        is_kept = ~np.isin(values, [suspect.value for suspect in found])
        values, counts = values[is_kept], counts[is_kept]
    return suspects


def _judge_end(values: Vector, counts: Indices, cells: int, *, is_high: bool) -> list[_Suspect]:
    """The first few values that make the strongest case for being codes."""
    looks_like_code, judge = (_looks_high, _judge_high) if is_high else (_looks_low, _judge_low)
    outermost = values[: _MOST_CODES + 1].tolist()
    best, most = Belief.REAL, 0
    for taken in range(1, min(_MOST_CODES, len(values) - 2) + 1):
        if not looks_like_code(outermost[taken - 1]):
            break
        if is_high and outermost[taken - 1] - outermost[taken] < 2:  # 99 next to 98 is no more than a ceiling
            continue
        belief = judge(_Split(values[:taken], counts[:taken], values[taken:], counts[taken:], cells))
        if belief >= max(best, Belief.FAINT):
            best, most = belief, taken
    return [_Suspect(outermost[place], int(counts[place]), best) for place in range(most)]


def _judge_high(split: _Split) -> Belief:
    hits, highest, least = split.hits.sum(), float(split.codes[0]), float(split.codes[-1])
    if least < 10:
        return _judge_nine(split) if highest >= 9 and split.is_scale else Belief.REAL
    is_all_nines = _is_like(_ALL_NINES, highest)
    if not is_all_nines and (hits < 3 or highest in (66, 94, 95, 96, 97)):  # these only ever come with others
        return Belief.REAL
    if split.gap > 2 * split.spread and least > 3 * split.rest[0]:
        is_clear = hits >= 3 and (split.is_scale or len(split.rest) >= _VARIED / 2)
        return Belief.SURE if is_clear else Belief.DOUBTFUL
    if len(split.rest) < _NEIGHBOURS:
        return Belief.REAL
    is_apart = least > 900 or (split.steps >= 4 and split.gap > 0.1 * split.spread)
    is_far = split.gap > split.spread and split.steps >= 4 and (hits > 1 or least > 900)
    return Belief.DOUBTFUL if (is_apart and split.is_heap) or is_far else Belief.REAL


def _judge_nine(split: _Split) -> Belief:
    """9, or 8 and 9, above a scale. A count of children may reach 9 too, but it has thinned out by then."""
    hits, top_of_scale = split.hits.sum(), split.counts[0]
    ends_abruptly = top_of_scale >= max(3, 0.15 * split.counts.max()) or hits > max(2, top_of_scale)
    if not ends_abruptly:
        return Belief.FAINT
    return Belief.SURE if len(split.codes) > 1 and hits >= 3 else Belief.DOUBTFUL


def _judge_low(split: _Split) -> Belief:
    codes = split.codes.tolist()
    if _is_like(_ALL_NINES, codes[0]):
        are_alike = all(code <= -66 and _is_like(_CODE, code) for code in codes)
        return _judge_minus_nines(split) if are_alike else Belief.REAL
    if codes[0] >= -9:
        return _judge_small_negatives(split)
    # A logger's code may be any number, such as -200. Several come from a code book.
    are_conventional = len(codes) == 1 or all(_is_like(_CODE, code) for code in codes)
    is_apart = split.rest[0] >= 0 or split.gap > split.spread
    if not (are_conventional and is_apart and split.is_common):
        return Belief.REAL
    is_clear = len(split.rest) >= _VARIED or (split.is_scale and _is_like(_CODE, codes[0]))
    if is_clear:
        return Belief.SURE
    return Belief.DOUBTFUL if split.is_scale else Belief.REAL


def _judge_minus_nines(split: _Split) -> Belief:
    """-99, -999 and their kin."""
    if split.rest[0] >= 0 or split.gap > split.spread:
        is_clear = split.hits.sum() >= 3 or len(split.rest) >= _VARIED or split.is_scale
        return Belief.SURE if is_clear else Belief.DOUBTFUL
    if split.is_heap:
        return Belief.SURE
    return Belief.DOUBTFUL if split.gap > split.spread / 2 else Belief.REAL


def _judge_small_negatives(split: _Split) -> Belief:
    """-1 to -9, in a column that has no other negative number."""
    hits, lowest, is_single = split.hits.sum(), split.codes[0], len(split.codes) == 1
    is_bipolar = not is_single and -lowest <= split.rest[-1] <= 10  # -2, -1, 1, 2
    is_usual = is_single and lowest in (-1, -9)
    if split.rest[0] < 0 or is_bipolar or (hits < 3 and not is_usual):
        return Belief.REAL
    if split.is_scale and split.gap >= 2:
        return Belief.SURE if lowest == -9 else Belief.DOUBTFUL
    if len(split.rest) < _NEIGHBOURS:
        return Belief.REAL
    is_varied = len(split.rest) >= _VARIED
    if lowest == -9 and split.is_common and is_varied and (is_single or split.is_heap):
        return Belief.SURE
    # An age of -1 beside 18 to 80 is no age, but a floor or a change may be -1.
    if hits >= 3 and is_varied and split.steps >= 10 and split.rest[0] >= 10:
        return Belief.SURE
    if split.is_heap or split.steps >= 5:
        return Belief.DOUBTFUL
    return Belief.FAINT if is_usual else Belief.REAL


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
