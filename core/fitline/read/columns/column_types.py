"""From the survey of all rows to each column's type and spelling. Nothing is decided chunk by chunk."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from fitline.data.dates import CLOCKS, MINUTES
from fitline.data.numerals import PLAIN_FLAGS, Mark, is_currency, join_unit
from fitline.data.table import Column, ColumnType, Source
from fitline.errors import FitlineError, UnreadableValue
from fitline.notices import Notice
from fitline.read.columns.column_names import AMOUNT_NAMES, CODE_NAMES, ID_NAMES, POSTCODE_NAMES
from fitline.read.columns.date_formats import choose_century, choose_format, lacks_years
from fitline.read.columns.decimal_marks import Evidence, Locale, guessed_mark, unsure_mark
from fitline.read.columns.specs import ColumnSpec
from fitline.read.columns.survey import Example, Survey, Surveys
from fitline.read.columns.tick_lists import are_ticks, may_be_ticks
from fitline.read.columns.times import choose_clock, count_times, is_timetable

FEW = 20  # distinct values
_NOTHING = Survey()
_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Conversion:
    """How to read one column."""

    spec: ColumnSpec
    column: Column
    needs_unit: bool = False  # its unit is not a currency, so a number without it may be on another scale
    needs_sure_mark: bool = False  # it has both decimal marks, so 1,234 cannot be read
    reread: bool = False  # some chunk took it for plain numbers, and its cells are needed as written after all
    identifier: bool = False
    ambiguity: FitlineError | None = None
    notice: Notice | None = None


def infer_types(
    specs: list[ColumnSpec], survey: Callable[[list[ColumnSpec]], Surveys], decimal: Mark | None, source: Source
) -> list[Conversion]:
    """`survey` parses the file: once, unless a late chunk shows that what looked like numbers is something else."""
    while True:
        conversions = _settle(specs, survey(specs), decimal, source)
        if not any(conversion.reread for conversion in conversions):
            return conversions
        specs = [
            replace(conversion.spec, as_text=True) if conversion.reread else conversion.spec
            for conversion in conversions
        ]


def _settle(specs: Sequence[ColumnSpec], surveys: Surveys, decimal: Mark | None, source: Source) -> list[Conversion]:
    plain, doubts = _by_place(surveys.plain), _by_place(surveys.doubts)
    columns = [
        Evidence(spec, surveys.spelt.get(spec.place, _NOTHING), plain[spec.place], doubts[spec.place]) for spec in specs
    ]
    columns = [
        replace(evidence, survey=evidence.survey.without_flags()) if _has_flags(evidence) else evidence
        for evidence in columns
    ]
    tick_lists = _tick_lists(columns)
    kinds: list[ColumnType] = [
        "category" if evidence.spec.place in tick_lists else evidence.spec.type or _infer(evidence)
        for evidence in columns
    ]
    numbers = [evidence for evidence, kind in zip(columns, kinds, strict=True) if kind == "number"]
    locale = Locale.of(numbers, decimal, source)
    conversions = []
    for evidence, kind in zip(columns, kinds, strict=True):
        spec, survey = evidence.spec, evidence.survey
        if kind == "number":
            conversion = _number_plan(evidence, locale)
        elif kind == "date":
            conversion = _date_plan(spec, survey)
        else:
            conversion = _ticks_plan(evidence) if spec.place in tick_lists else Conversion(spec, _column(spec, kind))
        # The survey lacks the chunks that were plain, so it can be trusted only if the others hold bare numbers too.
        has_more_than_numbers = survey.units["", ""] < survey.cells or kind != "number" or _may_be_ticks(evidence)
        needs_text = bool(evidence.plain) and has_more_than_numbers and not spec.known
        conversions.append(replace(conversion, reread=True) if needs_text else conversion)
    return conversions


def _has_flags(evidence: Evidence) -> bool:
    """Letters after numbers are footnote flags if they come and go, or differ. The same ones throughout are a unit."""
    survey, known = evidence.survey, evidence.spec.known
    if known or not survey.flags or count_times(survey):
        return False
    has_bare_numbers = bool(evidence.plain) or survey.units["", ""] > survey.traits["zero"]
    return has_bare_numbers or len(survey.flags) > 1 or survey.flags.keys() <= PLAIN_FLAGS


def _distinct_cells(evidence: Evidence) -> set[str]:
    return evidence.survey.values | evidence.survey.words


def _may_be_ticks(evidence: Evidence) -> bool:
    has_plain_fractions = any(evidence.plain)
    return not evidence.spec.type and not has_plain_fractions and may_be_ticks(_distinct_cells(evidence))


def _tick_lists(columns: Sequence[Evidence]) -> set[int]:
    """The places of the columns that list ticked boxes."""
    suspects = {
        evidence.spec.place: evidence for evidence in columns if evidence.survey.cells and _may_be_ticks(evidence)
    }
    if not suspects:
        return set()
    marks = {mark for evidence in columns if evidence.spec.place not in suspects for mark in evidence.proven}
    places = set()
    for place, evidence in suspects.items():
        cells = _distinct_cells(evidence)
        if are_ticks(cells, repeat=evidence.survey.cells >= 2 * len(cells), points_elsewhere=marks == {"."}):
            places.add(place)
    return places


def _by_place(found: Mapping[tuple[int, str], _T]) -> dict[int, dict[str, _T]]:
    places: dict[int, dict[str, _T]] = defaultdict(dict)
    for (place, key), value in found.items():
        places[place][key] = value
    return places


def _column(spec: ColumnSpec, kind: ColumnType, **spelling: Any) -> Column:
    return Column(name=spec.name, type=kind, aliases=spec.aliases, missing_values=spec.missing_values, **spelling)


def _infer(evidence: Evidence) -> ColumnType:
    """Labels are all `category` here; `identifiers.judge_labels` then tells text from them."""
    survey = evidence.survey
    cells, traits, numerals = survey.cells, survey.traits, survey.units.total()
    if not cells:
        is_rating = traits["stars"] and not evidence.plain
        return "category" if is_rating else "number"
    if _are_dates(survey):
        return "date"
    if _are_times(survey):
        times = count_times(survey)
        is_readable = times + numerals - traits["timed"] == cells or _has_few_strays(survey, times)
        return "number" if is_readable and not is_timetable(evidence.spec.name, survey) else "category"
    if (traits["padded"] and not traits["."] + traits[","]) or traits["long"] == numerals:
        return "category"
    if traits["footnote"] and not (_is_varied(survey, numerals) or _is_measured(survey)):  # grades 2, 2 b and 3*
        return "category"
    in_one_unit = _unit_of(survey)[2]
    if in_one_unit < cells and _names_codes(evidence.spec.name):
        return "category"  # 10001-2345 is no slip among postcodes
    if 2 * traits["worded"] > numerals:  # amounts only if many differ and the words do not
        return "number" if len(survey.values) > FEW and in_one_unit >= 0.9 * cells else "category"
    if len(survey.units) > 8:  # codes such as 12A, and not amounts in a few units
        numerals = in_one_unit
    return "number" if in_one_unit == cells or _has_few_strays(survey, numerals) else "category"


def _names_codes(name: str) -> bool:
    return (name in POSTCODE_NAMES or name in CODE_NAMES or name in ID_NAMES) and name not in AMOUNT_NAMES


def _are_dates(survey: Survey) -> bool:
    dates, numerals = survey.traits["date"], survey.units.total()
    are_all_dates = dates == survey.cells and (not numerals or dates > 2)
    are_mostly_dates = dates > numerals and _has_few_strays(survey, dates)
    return (are_all_dates or are_mostly_dates) and not lacks_years(survey)


def _are_times(survey: Survey) -> bool:
    return count_times(survey) > survey.units.total() - survey.traits["timed"]


def _has_few_strays(survey: Survey, values: int) -> bool:
    """Whether this is many distinct values with some texts among them, as opposed to labels such as 0, 1 and 3+."""
    has_few_words = len(survey.words) <= min(5, len(survey.values) / 2)
    return _is_varied(survey, values) and (_is_measured(survey) or values >= 0.9 * survey.cells or has_few_words)


def _is_varied(survey: Survey, values: int) -> bool:
    distinct = len(survey.values)
    return distinct > FEW or (distinct > 2 and 2 * distinct > values)


def _is_measured(survey: Survey) -> bool:
    """Labels seldom have decimals."""
    return 2 * (survey.traits["."] + survey.traits[","]) > survey.cells


def _unit_of(survey: Survey) -> tuple[str | None, bool, int]:
    """The column's unit, whether every number needs it, and how many numerals then fit."""
    bases: Counter[str] = Counter()
    for (_, unit), cells in survey.units.items():
        bases[unit] += cells
    bare = survey.units["", ""] - survey.traits["zero"]
    base = max(filter(None, bases), key=bases.__getitem__, default="")
    if not is_currency(base) and bases[base] < bare:
        base = ""
    scales = {scale for scale, unit in survey.units if unit in ("", base) and (scale or unit)}
    # 万 throughout is a unit, as % is. Beside other scales or none, it multiplies.
    scale = scales.pop() if len(scales) == 1 and not bare else ""
    needed = bool(base) and not is_currency(base)
    return join_unit(scale, base), needed, bases[""] + (bases[base] if base else 0) - (bare if needed else 0)


def _number_plan(evidence: Evidence, locale: Locale) -> Conversion:
    spec, survey, known = evidence.spec, evidence.survey, evidence.spec.known
    if known.date_format in CLOCKS if known else _are_times(survey):
        return _clock_plan(spec, survey, locale.choose(evidence).mark)
    if known:  # a bare number is in the model's unit, but 0.15 beside 12% may not be
        unit, needs_unit = known.unit, known.unit == "%" and ("", "%") in survey.units and not spec.declared
    else:
        unit, needs_unit, _ = _unit_of(survey) if survey.cells else (None, False, 0)
    choice, mixed = locale.choose(evidence), len(evidence.proven) == 2
    grouped = choice.mark == "," and bool(evidence.points or survey.traits["grouped"])
    flagged = known.flagged if known else bool(survey.flags) and unit is None
    column = _column(spec, "number", decimal=choice.mark, grouped=grouped, unit=unit, flagged=flagged)
    reread = bool(evidence.plain) and (mixed or needs_unit or choice.needs_text or (grouped and bool(evidence.points)))
    conversion = Conversion(spec, column, needs_unit, mixed and not locale.given, reread and not spec.as_text)
    if locale.is_workbook and "fraction" in evidence.doubts:
        return replace(conversion, reread=False, ambiguity=_fractions(spec, evidence.doubts["fraction"]))
    if known:
        return replace(conversion, ambiguity=unsure_mark(evidence)) if choice.is_guess else conversion
    if choice.is_guess:
        return replace(conversion, notice=guessed_mark(evidence, choice.mark))
    may_have_been_units = flagged and not survey.flags.keys() <= PLAIN_FLAGS
    return replace(conversion, notice=_ignored_flags(spec, survey)) if may_have_been_units else conversion


def _fractions(spec: ColumnSpec, example: Example) -> UnreadableValue:
    return UnreadableValue(
        f"The model learned '{spec.name}' in percent, where 12% is 12, but line {example.line:,} has {example.text}, "
        "which may be a fraction. Format the cells as percentages and save as xlsx; or, if they are in percent already, "
        f'set types to {{"{spec.name}": "number"}}.',
        spec.name,
        example.line,
        [{"types": {spec.name: "number"}}],
    )


def _clock_plan(spec: ColumnSpec, survey: Survey, mark: Mark) -> Conversion:
    clock, remark = choose_clock(spec, survey)
    zone = spec.known.zone if spec.known else None
    column = _column(spec, "number", decimal=mark, unit="hours", date_format=clock, zone=zone)
    # Beside 8:30 a bare 8 is hours, but beside 1h 30m or 1:02.5 it may be minutes or seconds.
    needs_unit = not spec.known and (clock == MINUTES or bool(survey.traits["spelt"] or survey.traits["timed"]))
    if isinstance(remark, FitlineError):
        return Conversion(spec, column, ambiguity=remark)
    return Conversion(spec, column, needs_unit, notice=remark)


def _date_plan(spec: ColumnSpec, survey: Survey) -> Conversion:
    choice = choose_format(spec, survey)
    first_year, guessed_century = choose_century(spec, survey, choice.date_format)
    zone = spec.known.zone if spec.known else survey.zone
    column = _column(spec, "date", date_format=choice.date_format, first_year=first_year, zone=zone)
    return Conversion(spec, column, ambiguity=choice.ambiguity, notice=choice.notice or guessed_century)


def _ticks_plan(evidence: Evidence) -> Conversion:
    name, example = evidence.spec.name, min(cell for cell in _distinct_cells(evidence) if "," in cell)
    message = f"Cells such as '{example}' in '{name}' were read as lists of choices. Set types if they are numbers."
    notice = Notice(code="read_as_labels", column=name, message=message, fixes=[{"types": {name: "number"}}])
    return Conversion(evidence.spec, _column(evidence.spec, "category"), notice=notice)


def _ignored_flags(spec: ColumnSpec, survey: Survey) -> Notice:
    example = survey.first["flag"]
    message = f"Letters after numbers in '{spec.name}', as in '{example.text}', were left aside as footnote flags."
    return Notice(
        code="flags_ignored", column=spec.name, count=survey.flags.total(), line=example.line, message=message
    )
