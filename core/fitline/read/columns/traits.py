"""The features of a cell that bear on its column's type and spelling."""

from collections.abc import Iterator
from enum import IntEnum, auto

from fitline.data.dates import CLOCK
from fitline.data.durations import match_duration
from fitline.data.numerals import Numeral

_EXACT_DIGITS = 15  # that a float holds


class Trait(IntEnum):
    """What a survey counts. A cell may have several."""

    DECIMAL_POINT = auto()  # 1.5 proves its mark
    DECIMAL_COMMA = auto()  # 1,5
    UNSURE_POINT = auto()  # 1.234 has two readings
    UNSURE_COMMA = auto()  # 1,234
    THOUSANDS_POINT = auto()  # 1.234,5
    ZERO = auto()
    SMALL_WHOLE = auto()  # under 1000
    LARGE_WHOLE = auto()  # 1000 or more, with no mark for thousands
    LEADING_ZERO = auto()  # 007
    LONG_DIGITS = auto()  # more than a float holds
    AFTER_WORD = auto()  # ca. 120 m²
    FOOTNOTE = auto()  # 4.1*, or letters that may be a flag
    WHOLE_WITH_FLAG = auto()  # 73 p
    DATE = auto()
    TIME = auto()  # 8:30 or 1h 30m
    TIME_UNIT = auto()  # 45 min, which is a numeral too
    LAP_TIME = auto()  # 1:23.4
    SPELT_TIME = auto()  # with words or days
    TO_THE_SECOND = auto()  # not a whole minute
    STARS = auto()  # a gap such as ***


def numeral_traits(numeral: Numeral, cell: str) -> list[Trait]:
    return [*_traits_of_digits(numeral, cell), *_traits_of_letters(numeral, cell)]


def _traits_of_digits(numeral: Numeral, cell: str) -> Iterator[Trait]:
    body = numeral.body
    if body.isdigit() and body != "0":
        yield Trait.SMALL_WHOLE if len(body) < 4 else Trait.LARGE_WHOLE
    if numeral.is_ambiguous:
        yield Trait.UNSURE_COMMA if "," in body else Trait.UNSURE_POINT
    elif numeral.marks == (".",):
        yield Trait.DECIMAL_POINT
    elif numeral.marks == (",",):
        yield Trait.DECIMAL_COMMA
        if "." in body:
            yield Trait.THOUSANDS_POINT
    elif cell == "0":
        yield Trait.ZERO
    elif cell.isdigit():
        if len(body) > 1 and body[0] == "0":
            yield Trait.LEADING_ZERO
        if len(body) > _EXACT_DIGITS:
            yield Trait.LONG_DIGITS


def _traits_of_letters(numeral: Numeral, cell: str) -> Iterator[Trait]:
    if numeral.is_worded:
        yield Trait.AFTER_WORD
    if numeral.has_footnote or numeral.may_be_flagged:
        yield Trait.FOOTNOTE
    if numeral.may_be_flagged and numeral.body.isdigit():
        yield Trait.WHOLE_WITH_FLAG
    if numeral.unit and match_duration(cell, CLOCK):
        yield Trait.TIME_UNIT
