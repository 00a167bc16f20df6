"""How a column's numbers are spelt: their unit, their decimal mark and their footnote flags."""

from collections import Counter
from dataclasses import dataclass, replace

from fitline.data.numerals import PLAIN_FLAGS, is_currency, join_unit
from fitline.errors import UnreadableValue
from fitline.notices import Notice
from fitline.read.columns.conversion import Conversion, new_column
from fitline.read.columns.decimal_marks import Evidence, Locale, guessed_mark_notice, unsure_mark_error
from fitline.read.columns.specs import ColumnSpec
from fitline.read.columns.survey import Example, Survey
from fitline.read.columns.times import count_times
from fitline.read.columns.traits import Trait


@dataclass(frozen=True, slots=True)
class Unit:
    """The one unit of a column's numbers."""

    name: str | None = None
    is_needed: bool = False  # on every number but zero
    cells: int = 0  # the numerals that fit it


_NO_UNIT = Unit()


def find_unit(survey: Survey) -> Unit:
    """The commonest unit, unless bare numbers outnumber it. A currency sign may always be left out."""
    if not survey.units:
        return _NO_UNIT
    cells_in: Counter[str] = Counter()
    for (_, unit), cells in survey.units.items():
        cells_in[unit] += cells
    bare = survey.bare_numerals - survey.traits[Trait.ZERO]
    base = max(filter(None, cells_in), key=cells_in.__getitem__, default="")
    if not is_currency(base) and cells_in[base] < bare:
        base = ""

    # 万 throughout is a unit, as % is. Beside other scales or none, it multiplies.
    scales = {scale for scale, unit in survey.units if unit in ("", base) and (scale or unit)}
    scale = scales.pop() if len(scales) == 1 and not bare else ""
    is_needed = bool(base) and not is_currency(base)
    fitting = sum(cells_in[unit] for unit in {"", base})
    if is_needed:
        fitting -= bare
    return Unit(join_unit(scale, base), is_needed, fitting)


def has_flags(evidence: Evidence) -> bool:
    """Letters after numbers are footnote flags if they come and go, or differ. The same ones throughout are a unit."""
    survey = evidence.survey
    if not survey.flags or evidence.spec.known or count_times(survey):
        return False
    has_bare_numbers = bool(evidence.plain) or survey.bare_numerals > survey.traits[Trait.ZERO]
    return has_bare_numbers or len(survey.flags) > 1 or survey.flags.keys() <= PLAIN_FLAGS


def number_conversion(evidence: Evidence, locale: Locale) -> Conversion:
    """How to read a column of numbers, with whatever must be said about that."""
    spec, survey, known = evidence.spec, evidence.survey, evidence.spec.known
    unit = _unit_of_model(spec, survey) if known else find_unit(survey)
    choice = locale.choose_mark(evidence)
    has_both_marks = len(evidence.proven_marks) == 2
    has_points = evidence.has_unsure_points
    grouped = choice.mark == "," and (has_points or Trait.THOUSANDS_POINT in survey.traits)
    flagged = known.flagged if known else bool(survey.flags) and unit.name is None
    # Plain chunks took 1.234 at face value, and every bare number to be in the column's unit.
    may_be_misread = has_both_marks or unit.is_needed or choice.needs_text or (grouped and has_points)
    conversion = Conversion(
        spec,
        new_column(spec, "number", decimal=choice.mark, grouped=grouped, unit=unit.name, flagged=flagged),
        needs_unit=unit.is_needed,
        needs_sure_mark=has_both_marks and not locale.given,
        reread=may_be_misread and bool(evidence.plain) and not spec.as_text,
    )
    if "fraction" in evidence.doubts and locale.is_workbook:
        return replace(conversion, reread=False, ambiguity=_fractions_error(spec, evidence.doubts["fraction"]))
    if known:
        return replace(conversion, ambiguity=unsure_mark_error(evidence)) if choice.is_guess else conversion
    if flagged and _flags_may_be_a_unit(evidence):
        return replace(conversion, ambiguity=_flags_error(spec, survey.examples["flag"]))
    if choice.is_guess:
        return replace(conversion, notice=guessed_mark_notice(evidence, choice.mark))
    return replace(conversion, notice=_flags_notice(spec, survey)) if flagged else conversion


def _unit_of_model(spec: ColumnSpec, survey: Survey) -> Unit:
    """A bare number is in the model's unit, but 0.15 beside 12% may not be."""
    name = spec.known.unit if spec.known else None
    return Unit(name, is_needed=name == "%" and ("", "%") in survey.units and not spec.declared)


def _flags_may_be_a_unit(evidence: Evidence) -> bool:
    """A flagged figure has the decimals of the others. 73 p beside 1.59 is pence."""
    survey = evidence.survey
    are_all_whole = survey.traits[Trait.WHOLE_WITH_FLAG] == survey.flags.total()
    return are_all_whole and bool(evidence.proven_marks) and not evidence.spec.declared


def _flags_error(spec: ColumnSpec, example: Example) -> UnreadableValue:
    return UnreadableValue(
        f"'{spec.name}' holds decimals, but line {example.line:,} has '{example.text}', which may be in another unit. "
        f'Correct the file; or, if the letters are only footnote flags, set types to {{"{spec.name}": "number"}}.',
        spec.name,
        example.line,
        [{"types": {spec.name: "number"}}],
    )


def _flags_notice(spec: ColumnSpec, survey: Survey) -> Notice:
    example, count = survey.examples["flag"], survey.flags.total()
    message = f"Letters after numbers in '{spec.name}', as in '{example.text}', were left aside as footnote flags."
    return Notice(code="flags_ignored", column=spec.name, count=count, line=example.line, message=message)


def _fractions_error(spec: ColumnSpec, example: Example) -> UnreadableValue:
    return UnreadableValue(
        f"The model learned '{spec.name}' in percent, where 12% is 12, but line {example.line:,} has {example.text}, "
        "which may be a fraction. Format the cells as percentages and save as xlsx; or, if they are in percent "
        f'already, set types to {{"{spec.name}": "number"}}.',
        spec.name,
        example.line,
        [{"types": {spec.name: "number"}}],
    )
