"""Numbers that are no quantities: identifiers, postcodes and other codes, and a spreadsheet's day numbers.

Each needs both a name and values that say so. With less evidence the numbers stay, and at most get a notice.
"""

from dataclasses import replace

from fitline.data.dates import SERIAL
from fitline.data.rows import Rows
from fitline.executors.blocks import Blocks
from fitline.notices import Notice
from fitline.read.columns.column_names import (
    AMOUNT_NAMES,
    BIRTH_NAMES,
    CODE_NAMES,
    DAY_NAMES,
    ID_NAMES,
    KIND_NAMES,
    MAYBE_DAY_NAMES,
    PHONE_NAMES,
    POSTCODE_NAMES,
)
from fitline.read.columns.column_types import Conversion
from fitline.read.columns.identifiers import count_distinct, hardly_repeat, is_identifier, may_be_identifier
from fitline.read.columns.value_counts import END, ValueCounts

_DAY_OF_1920, _DAY_OF_1990, _DAY_OF_2050 = 7_306, 32_874, 54_789
_FEW_GROUPS, _ROWS_A_GROUP = 50, 10


def may_be_disguised(conversion: Conversion, low: float, high: float) -> bool:
    """A first look, at the name and the lowest and highest value alone."""
    spec = conversion.spec
    if spec.type or conversion.column.unit or conversion.ambiguity:
        return False
    if _are_days(spec.name, low, high):
        return True
    if not (low.is_integer() and high.is_integer()):
        return False
    vocabularies = (POSTCODE_NAMES, CODE_NAMES, PHONE_NAMES, KIND_NAMES, MAYBE_DAY_NAMES)
    is_named = may_be_identifier(spec) or any(spec.name in names for names in vocabularies)
    return is_named and spec.name not in AMOUNT_NAMES


def unmasked(conversion: Conversion, blocks: Blocks[Rows], tally: ValueCounts, *, has_header: bool) -> Conversion:
    """The plan of a column that `may_be_disguised`, with the type that it really has."""
    name = conversion.spec.name
    if _are_days(name, tally.low, tally.high):
        message = f"Numbers such as {tally.low:.0f} in '{name}' were read as a spreadsheet's dates."
        column = conversion.column.model_copy(update={"type": "date", "date_format": SERIAL})
        return replace(conversion, column=column, notice=_notice("date_guessed", name, message, "number"))
    if not tally.is_whole:
        return conversion
    is_phone = name in PHONE_NAMES and _mostly(tally, at_least=1e6)
    if is_phone or (may_be_identifier(conversion.spec) and is_identifier(conversion.spec, blocks, tally, has_header)):
        return replace(conversion, identifier=True)
    if len(tally.values) < 3:  # as labels or as numbers, two values give the same fit
        return conversion
    is_postcode = name in POSTCODE_NAMES and _mostly(tally, at_least=100)
    if is_postcode or name in CODE_NAMES or name in ID_NAMES:
        column = conversion.column.model_copy(update={"type": "category"})
        distinct = count_distinct(blocks, name).count
        # The people of a panel, a few rows each, would swamp the fit with terms.
        is_panel = name in ID_NAMES and distinct > max(_FEW_GROUPS, tally.cells / _ROWS_A_GROUP)
        if is_panel or hardly_repeat(distinct, tally.cells):
            return replace(conversion, column=column, identifier=True)
        message = f"The numbers in '{name}' were read as labels, since its name says that they are codes."
        return replace(conversion, column=column, notice=_notice("read_as_labels", name, message, "number"))
    return replace(conversion, notice=conversion.notice or _doubt(name, tally))


def _are_days(name: str, low: float, high: float) -> bool:
    """Numbers that all lie before 1990 are more likely Stata's days or Unix's, unless they are dates of birth."""
    if low < _DAY_OF_1920 or high > _DAY_OF_2050:
        return False
    return name in DAY_NAMES and (high >= _DAY_OF_1990 or name in BIRTH_NAMES)


def _mostly(tally: ValueCounts, at_least: float) -> bool:
    """A few cells may hold 0 or the like, for none."""
    return bool(tally.counts[tally.values < at_least].sum() < tally.cells / 2)


def _doubt(name: str, tally: ValueCounts) -> Notice | None:
    distinct = len(tally.values)
    if name in MAYBE_DAY_NAMES and tally.low >= _DAY_OF_1990 and tally.high <= _DAY_OF_2050:
        message = f"Numbers such as {tally.low:.0f} in '{name}' may be a spreadsheet's dates, but were kept as numbers."
        return _notice("maybe_dates", name, message, "date")
    are_few_and_repeat = distinct <= END and tally.cells >= 3 * distinct
    if name in KIND_NAMES and are_few_and_repeat and 0 <= tally.low <= 11:
        message = f"The {distinct} numbers in '{name}' may be codes, but were fitted as a quantity."
        return _notice("maybe_codes", name, message, "category")
    return None


def _notice(code: str, name: str, message: str, other_type: str) -> Notice:
    advice = f"Set its type to {other_type} if that is wrong."
    return Notice(code=code, column=name, message=f"{message} {advice}", fixes=[{"types": {name: other_type}}])
