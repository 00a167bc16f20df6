"""The values of one column that may be missing codes, and how certain each is.

Codes lie at an end of a column, look like codes, and are set apart from the rest: by a distance, or by being far more
common than their neighbours.
"""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise
from statistics import fmean, median

from fitline.read.columns.value_counts import ValueCounts

# Known everywhere: 99, 999.9, a census's -666666666, a well log's -999.25, and the ends of 16 and 32 bits.
_WELL_KNOWN = re.compile(r"-?9{2,}(?:\.9+)?|-([1-8])\1{4,}|-999\.25|-?32767|-32768|65535|-?2147483647|-2147483648")
_IN_CODE_BOOKS = re.compile(r"-?(?:9+[4-9]?|6{2,}|7{2,}|8{2,})")  # they count down from 99 to 94, or in 88 and 77
_NEVER_FIRST = (66, 94, 95, 96, 97)  # a code book reaches these only after a higher code

_MOST_CODES = 9  # at one end
_PEELINGS = 4
_VARIED = 20  # distinct values
_NEIGHBOURS = 5
_LONGEST_SCALE = 11  # 0 to 10


class Certainty(IntEnum):
    """That a value is a code."""

    NONE = 0
    FAINT = 1  # worth no notice, unless other columns have the same code
    DOUBTFUL = 2
    SURE = 3


@dataclass(frozen=True)
class Suspect:
    value: float
    cells: int
    certainty: Certainty


@dataclass(slots=True)
class _Split:
    """One end of a column as the supposed codes, and the rest. Both run inwards from that end."""

    codes: list[float]
    code_counts: list[int]
    rest: list[float]
    rest_counts: list[int]
    cells: int  # of the whole column

    @property
    def coded_cells(self) -> int:
        return sum(self.code_counts)

    @property
    def distance(self) -> float:
        """From the codes to the rest."""
        return abs(self.codes[-1] - self.rest[0])

    @property
    def spread(self) -> float:
        """The range of the rest."""
        return abs(self.rest[-1] - self.rest[0])

    @property
    def steps(self) -> float:
        """The distance, in units of the usual step between the nearest other values."""
        neighbours = self.rest[: _NEIGHBOURS + 1]
        return self.distance / median(abs(one - other) for one, other in pairwise(neighbours))

    @property
    def is_apart_below(self) -> bool:
        """Whether low codes are the only negative numbers, or further from the rest than its range."""
        return self.rest[0] >= 0 or self.distance > self.spread

    @property
    def is_common(self) -> bool:
        return self.coded_cells >= max(5, 0.005 * self.cells)

    @property
    def is_heap(self) -> bool:
        """A true tail thins out towards its end."""
        return max(self.code_counts) >= max(5, 3 * fmean(self.rest_counts[:_NEIGHBOURS]))

    @property
    def is_scale(self) -> bool:
        """Whether the rest are answers such as 1 to 5, 0 to 10 or -2 to 2, each given again and again."""
        low, high = sorted([self.rest[0], self.rest[-1]])
        if len(self.rest) > _LONGEST_SCALE or len(self.rest) != high - low + 1 or low not in (0, 1, -high):
            return False
        return all(value.is_integer() for value in self.rest) and fmean(self.rest_counts) >= 3


def may_hold_codes(low: float, high: float) -> bool:
    """A first look, at a column's lowest and highest value alone."""
    return _may_be_low_code(low) or (high >= 9 and _may_be_high_code(high))


def _may_be_low_code(value: float) -> bool:
    """A logger's code may be any whole number, such as -200."""
    return value < 0 and (value.is_integer() or (value < -99 and _is_well_known(value)))


def _may_be_high_code(value: float) -> bool:
    return value > 0 and (value in (7, 8) or looks_like_code(value))


def _is_well_known(value: float) -> bool:
    return _WELL_KNOWN.fullmatch(written(value)) is not None


@lru_cache(maxsize=256)
def looks_like_code(value: float) -> bool:
    return _is_well_known(value) or _IN_CODE_BOOKS.fullmatch(written(value)) is not None


def written(code: float) -> str:
    return f"{code:.15g}"


def find_suspects(column: ValueCounts) -> list[Suspect]:
    """Codes are peeled off both ends, since 999 may hide -1, and -99 may hide -9."""
    suspects: list[Suspect] = []
    values, counts = column.values.tolist(), column.counts.tolist()
    for _ in range(_PEELINGS):
        if highest := _suspects_at_end(values[::-1], counts[::-1], column.cells, is_high=True):
            suspects += highest
            values, counts = values[: -len(highest)], counts[: -len(highest)]
        elif lowest := _suspects_at_end(values, counts, column.cells, is_high=False):
            suspects += lowest
            values, counts = values[len(lowest) :], counts[len(lowest) :]
        else:
            break
    return suspects


def _suspects_at_end(values: list[float], counts: list[int], cells: int, *, is_high: bool) -> list[Suspect]:
    """The first few values that make the strongest case for being codes."""
    may_be_code = _may_be_high_code if is_high else _may_be_low_code
    weigh = _weigh_high_codes if is_high else _weigh_low_codes
    best = Certainty.FAINT
    suspects = []
    for taken in range(1, min(_MOST_CODES, len(values) - 2) + 1):
        if not may_be_code(values[taken - 1]):
            break
        certainty = weigh(_Split(values[:taken], counts[:taken], values[taken:], counts[taken:], cells))
        if certainty >= best:
            best = certainty
            suspects = [Suspect(values[place], counts[place], certainty) for place in range(taken)]
    return suspects


def _sure_if(is_clear: bool) -> Certainty:
    return Certainty.SURE if is_clear else Certainty.DOUBTFUL


def _doubtful_if(is_suspicious: bool) -> Certainty:
    return Certainty.DOUBTFUL if is_suspicious else Certainty.NONE


def _weigh_high_codes(split: _Split) -> Certainty:
    highest, least = split.codes[0], split.codes[-1]
    if split.distance < 2:  # 99 next to 98 is no more than a ceiling
        return Certainty.NONE
    if least < 10:
        return _weigh_nine(split) if highest >= 9 and split.is_scale else Certainty.NONE
    recurs = split.coded_cells >= 3
    if highest in _NEVER_FIRST or not (recurs or _is_well_known(highest)):
        return Certainty.NONE
    if split.distance > 2 * split.spread and least > 3 * split.rest[0]:
        # 666 and 888 are lucky numbers too, so they are sure only beside a scale.
        is_beyond_reach = _is_well_known(highest) and least > 4 * split.rest[0] and len(split.rest) >= _VARIED / 2
        return _sure_if(recurs and (split.is_scale or is_beyond_reach))
    if len(split.rest) < _NEIGHBOURS:
        return Certainty.NONE
    is_long = least > 900  # three nines are seldom chance
    is_detached = split.steps >= 4
    is_heap_apart = split.is_heap and (is_long or (is_detached and split.distance > 0.1 * split.spread))
    is_far = is_detached and split.distance > split.spread and (split.coded_cells > 1 or is_long)
    return _doubtful_if(is_heap_apart or is_far)


def _weigh_nine(split: _Split) -> Certainty:
    """9, or 8 and 9, above a scale. A count of children may reach 9 too, but it has thinned out by then."""
    at_top = split.rest_counts[0]
    ends_abruptly = at_top >= max(3, 0.15 * max(split.rest_counts))
    outnumbers_top = split.coded_cells > max(2, at_top)
    return Certainty.DOUBTFUL if ends_abruptly or outnumbers_top else Certainty.FAINT


def _weigh_low_codes(split: _Split) -> Certainty:
    lowest = split.codes[0]
    if lowest >= -9:
        return _weigh_small_negatives(split)
    look_like_codes = all(map(looks_like_code, split.codes))
    if _is_well_known(lowest):
        are_alike = look_like_codes and split.codes[-1] < -9
        return _weigh_well_known_negatives(split) if are_alike else Certainty.NONE
    # One code may be any number. Several come from a code book.
    if not split.is_apart_below or not (look_like_codes or len(split.codes) == 1):
        return Certainty.NONE
    if not split.is_common:
        return _doubtful_if(look_like_codes and split.distance > split.spread)
    is_varied = len(split.rest) >= _VARIED
    if not (is_varied or split.is_scale):
        return Certainty.NONE
    # A freezer may be at -20 or -196, and a loss may be -100%.
    is_loggers_code = is_varied and lowest <= -200 and lowest % 100 == 0
    return _sure_if(look_like_codes or is_loggers_code)


def _weigh_well_known_negatives(split: _Split) -> Certainty:
    """-99, -999 and their kin."""
    if split.is_apart_below:
        return _sure_if(split.coded_cells >= 3 or len(split.rest) >= _VARIED or split.is_scale)
    if split.is_heap:
        return Certainty.SURE
    return _doubtful_if(split.distance > split.spread / 2)


def _weigh_small_negatives(split: _Split) -> Certainty:
    """-1 to -9, in a column that has no other negative number."""
    if split.rest[0] < 0:
        return Certainty.NONE
    lowest = split.codes[0]
    is_single = len(split.codes) == 1
    is_usual = is_single and lowest in (-1, -9)
    recurs = split.coded_cells >= 3
    is_bipolar_scale = not is_single and -lowest <= split.rest[-1] <= 10  # -2, -1, 1, 2
    if is_bipolar_scale or not (recurs or is_usual):
        return Certainty.NONE
    if split.distance >= 2 and split.is_scale:
        return _sure_if(lowest == -9)
    if len(split.rest) < _NEIGHBOURS:
        return Certainty.NONE
    is_common_nine = lowest == -9 and split.is_common and (is_single or split.is_heap)
    # An age of -1 beside 18 to 80 is no age, but a floor or a change may be -1.
    is_out_of_reach = recurs and split.rest[0] >= 10 and split.steps >= 10
    if len(split.rest) >= _VARIED and (is_common_nine or is_out_of_reach):
        return Certainty.SURE
    if split.is_heap or split.steps >= 5:
        return Certainty.DOUBTFUL
    return Certainty.FAINT if is_usual else Certainty.NONE
