"""Numbers that are no quantities: identifiers, postcodes and other codes, and a spreadsheet's day numbers.

Each needs both a name and values that say so. With less evidence the numbers stay, and at most get a notice.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fitline.arrays import Vector
from fitline.data.dates import SERIAL
from fitline.errors import UnreadableValue
from fitline.executors.blocks import Blocks, add_each
from fitline.notices import Notice
from fitline.read.columns.column_names import (
    AMOUNT_NAMES,
    BIRTH_NAMES,
    COUNTER_NAMES,
    DAY_NAMES,
    ID_NAMES,
    KIND_NAMES,
    MAYBE_DAY_NAMES,
    PHONE_NAMES,
    POSTCODE_NAMES,
)
from fitline.read.columns.conversion import Conversion, new_column, type_notice
from fitline.read.columns.converting import Converter
from fitline.read.columns.distinct import Distinct
from fitline.read.columns.drafts import Draft
from fitline.read.columns.labels import hardly_repeat, refine_labels
from fitline.read.columns.specs import ColumnSpec

_TELLING_NAMES = DAY_NAMES | MAYBE_DAY_NAMES | COUNTER_NAMES | PHONE_NAMES | KIND_NAMES

_DAY_OF_1920 = 7_306
_DAY_OF_1990 = 32_874
_DAY_OF_2050 = 54_789
_LEAST_POSTCODE = 100
_LEAST_PHONE_NUMBER = 1_000_000
_MOST_KINDS = 64
_HIGHEST_FIRST_KIND = 11  # lists of kinds are numbered from 0, 1, 10 or 11
_FEW_GROUPS = 50
_ROWS_A_GROUP = 10


@dataclass(frozen=True)
class _Summary:
    """Of a column's numbers, without its gaps. Those of blocks add up."""

    cells: int
    low: float
    high: float
    is_whole: bool
    has_strays: bool
    distinct: Distinct  # counted only among whole numbers
    like_postcodes: int
    like_phone_numbers: int

    @classmethod
    def of(cls, numbers: Vector, *, has_strays: bool) -> "_Summary":
        numbers = numbers[~np.isnan(numbers)]
        is_whole = bool((numbers == np.floor(numbers)).all())
        return cls(
            cells=len(numbers),
            low=float(numbers.min(initial=np.inf)),
            high=float(numbers.max(initial=-np.inf)),
            is_whole=is_whole,
            has_strays=has_strays,
            distinct=Distinct.of_numbers(numbers) if is_whole else Distinct.of_nothing(),
            like_postcodes=int(np.count_nonzero(numbers >= _LEAST_POSTCODE)),
            like_phone_numbers=int(np.count_nonzero(numbers >= _LEAST_PHONE_NUMBER)),
        )

    def __add__(self, other: "_Summary") -> "_Summary":
        return _Summary(
            cells=self.cells + other.cells,
            low=min(self.low, other.low),
            high=max(self.high, other.high),
            is_whole=self.is_whole and other.is_whole,
            has_strays=self.has_strays or other.has_strays,
            distinct=self.distinct + other.distinct,
            like_postcodes=self.like_postcodes + other.like_postcodes,
            like_phone_numbers=self.like_phone_numbers + other.like_phone_numbers,
        )


def refine_numbers(conversions: Sequence[Conversion], drafts: Blocks[Draft]) -> list[Conversion]:
    """The same columns, with the type that each column of numbers really has."""
    has_header = not all(conversion.spec.unnamed for conversion in conversions)
    candidates = conversions
    if not has_header:  # then only a column before an x and a y can be a counter
        candidates = conversions[:1] if len(conversions) >= 3 else []
    suspects = list(filter(_may_be_disguised, candidates))
    if not suspects:
        return list(conversions)
    summaries = drafts.reduce(partial(_summarise, Converter(suspects)), add_each)
    refined = {
        suspect.spec.place: _refined(suspect, summary, drafts, has_header)
        for suspect, summary in zip(suspects, summaries, strict=True)
    }
    return [refined.get(conversion.spec.place, conversion) for conversion in conversions]


def _may_be_disguised(conversion: Conversion) -> bool:
    spec, column = conversion.spec, conversion.column
    if spec.type or column.type != "number":
        return False
    if spec.is_code:
        return True
    return not column.unit and not conversion.ambiguity and (spec.unnamed or spec.name in _TELLING_NAMES)


def _summarise(converter: Converter, draft: Draft) -> list[_Summary]:
    block = converter(draft)
    return [_Summary.of(block.rows.number(name), has_strays=name in block.strays) for name in converter.positions]


def _refined(conversion: Conversion, summary: _Summary, drafts: Blocks[Draft], has_header: bool) -> Conversion:
    spec, column = conversion.spec, conversion.column
    has_letters = summary.has_strays or column.unit or column.flagged
    if spec.is_code and has_letters:  # 10001-2345 is no slip among postcodes
        return refine_labels(Conversion(spec, new_column(spec, "category")), drafts)
    if not summary.cells:
        return conversion
    if _are_day_numbers(spec.name, summary) and not column.grouped:
        message = f"Numbers such as {summary.low:.0f} in '{spec.name}' were read as a spreadsheet's dates."
        notice = type_notice("date_guessed", spec.name, message, "number")
        return Conversion(spec, new_column(spec, "date", date_format=SERIAL), notice=notice)
    if not summary.is_whole or spec.name in AMOUNT_NAMES:
        return conversion
    if _is_identifier(spec, summary, has_header):
        return replace(conversion, identifier=True)
    if summary.distinct.count < 3:  # as labels or as numbers, two values give the same fit
        return conversion
    is_no_postcode = spec.name in POSTCODE_NAMES and summary.like_postcodes <= summary.cells / 2
    if spec.is_code and not is_no_postcode:
        codes = _as_codes(spec, summary, drafts)
        return replace(codes, ambiguity=_merged_codes_error(spec, drafts)) if column.grouped else codes
    return replace(conversion, notice=conversion.notice or _doubt(spec.name, summary))


def _are_day_numbers(name: str, summary: _Summary) -> bool:
    """Numbers that all lie before 1990 are more likely Stata's days or Unix's, unless they are dates of birth."""
    if summary.low < _DAY_OF_1920 or summary.high > _DAY_OF_2050:
        return False
    return name in DAY_NAMES and (summary.high >= _DAY_OF_1990 or name in BIRTH_NAMES)


def _is_identifier(spec: ColumnSpec, summary: _Summary, has_header: bool) -> bool:
    """Whether these whole numbers only name their rows."""
    cells, distinct = summary.cells, summary.distinct
    if spec.name in PHONE_NAMES and summary.like_phone_numbers > cells / 2:
        return True
    if cells < 2 or spec.name == "NO":  # a gas, where No. is a number
        return False
    if spec.name in ID_NAMES:
        return distinct.count > cells / 2
    span = summary.high - summary.low + 1
    if not has_header:  # every column is unnamed, so that says little: only 1, 2, 3 is a counter
        return distinct.covers(cells) and span == cells
    runs_with_few_repeats = span <= 1.1 * cells and distinct.count >= 0.9 * cells
    return (spec.unnamed or spec.name in COUNTER_NAMES) and (distinct.covers(cells) or runs_with_few_repeats)


def _as_codes(spec: ColumnSpec, summary: _Summary, drafts: Blocks[Draft]) -> Conversion:
    """The cells as labels, spelt as they are written so that later rows match them."""
    marks = set().union(*drafts.gather(partial(_gap_marks, spec.place)))
    conversion = Conversion(spec, new_column(spec, "category")).with_gap_labels(marks)
    distinct = summary.distinct.count
    # The people of a panel, a few rows each, would swamp the fit with terms.
    is_panel = spec.name in ID_NAMES and distinct > max(_FEW_GROUPS, summary.cells / _ROWS_A_GROUP)
    if is_panel or hardly_repeat(distinct, summary.cells):
        return replace(conversion, identifier=True)
    message = f"The numbers in '{spec.name}' were read as labels, since its name says that they are codes."
    return replace(conversion, notice=type_notice("read_as_labels", spec.name, message, "number"))


def _merged_codes_error(spec: ColumnSpec, drafts: Blocks[Draft]) -> UnreadableValue | None:
    """As labels, 1.000 and 1 are one spelling. Where a point marks thousands, they are two codes."""
    cells = set().union(*drafts.gather(partial(_cells, spec.place)))
    for cell in sorted(cells):
        if cell.endswith(".000") and cell.removesuffix(".000") in cells:
            detail = f"'{spec.name}' holds codes, and '{cell}' could pass for '{cell.removesuffix('.000')}'."
            return UnreadableValue(f"{detail} Save them with no marks for thousands.", spec.name)
    return None


def _cells(place: int, draft: Draft) -> list[str]:
    cells: list[str] = draft.spelt[place].values.to_pylist() if place in draft.spelt else []
    return cells


def _gap_marks(place: int, draft: Draft) -> list[str]:
    return draft.spelt[place].gap_values() if place in draft.spelt else []


def _doubt(name: str, summary: _Summary) -> Notice | None:
    low, distinct = summary.low, summary.distinct.count
    if name in MAYBE_DAY_NAMES and low >= _DAY_OF_1990 and summary.high <= _DAY_OF_2050:
        message = f"Numbers such as {low:.0f} in '{name}' may be a spreadsheet's dates, but were kept as numbers."
        return type_notice("maybe_dates", name, message, "date")
    are_few_and_repeat = distinct <= _MOST_KINDS and summary.cells >= 3 * distinct
    if name in KIND_NAMES and are_few_and_repeat and 0 <= low <= _HIGHEST_FIRST_KIND:
        message = f"The {distinct:.0f} numbers in '{name}' may be codes, but were fitted as a quantity."
        return type_notice("maybe_codes", name, message, "category")
    return None
