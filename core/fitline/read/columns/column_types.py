"""From the survey of all rows to each column's type and spelling. Nothing is decided chunk by chunk."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from fitline.data.dates import CLOCKS
from fitline.data.numerals import Mark
from fitline.data.table import ColumnType, Source
from fitline.read.columns import times
from fitline.read.columns.conversion import Conversion, new_column, type_notice
from fitline.read.columns.date_formats import date_conversion, lacks_years
from fitline.read.columns.decimal_marks import Evidence, Locale, usual_mark
from fitline.read.columns.specs import ColumnSpec
from fitline.read.columns.survey import FEW, Survey, Surveys
from fitline.read.columns.tick_lists import Verdict, first_list, may_be_ticks, weigh_ticks
from fitline.read.columns.traits import Trait
from fitline.read.columns.units import find_unit, has_flags, number_conversion

_MOST_UNITS = 8  # more are the letters of codes such as 12A
_NO_CELLS = Survey()
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def infer_types(
    specs: list[ColumnSpec], survey: Callable[[list[ColumnSpec]], Surveys], decimal: Mark | None, source: Source
) -> list[Conversion]:
    """`survey` parses the file: once, unless a late chunk shows that what looked like numbers is something else."""
    while True:
        conversions = _conversions(_gather_evidence(specs, survey(specs)), decimal, source)
        places_to_reread = {conversion.spec.place for conversion in conversions if conversion.reread}
        if not places_to_reread:
            return conversions
        specs = [replace(spec, as_text=True) if spec.place in places_to_reread else spec for spec in specs]


def _gather_evidence(specs: Sequence[ColumnSpec], surveys: Surveys) -> list[Evidence]:
    plain, doubts = _by_place(surveys.plain), _by_place(surveys.doubts)
    columns = []
    for spec in specs:
        evidence = Evidence(spec, surveys.spelt.get(spec.place, _NO_CELLS), plain[spec.place], doubts[spec.place])
        if has_flags(evidence):
            evidence = replace(evidence, survey=evidence.survey.without_flags())
        columns.append(evidence)
    return columns


def _by_place(found: Mapping[tuple[int, _Key], _Value]) -> dict[int, dict[_Key, _Value]]:
    places: dict[int, dict[_Key, _Value]] = defaultdict(dict)
    for (place, key), value in found.items():
        places[place][key] = value
    return places


def _conversions(columns: Sequence[Evidence], decimal: Mark | None, source: Source) -> list[Conversion]:
    tick_lists = _weigh_tick_lists(columns, decimal, source)
    kinds: list[ColumnType] = []
    for evidence in columns:
        are_ticks = tick_lists.get(evidence.spec.place) == "ticks"
        kinds.append("category" if are_ticks else evidence.spec.type or _infer_type(evidence))
    numbers = [evidence for evidence, kind in zip(columns, kinds, strict=True) if kind == "number"]
    locale = Locale.of(numbers, decimal, source)

    conversions = []
    for evidence, kind in zip(columns, kinds, strict=True):
        conversion = _conversion(evidence, kind, locale)
        verdict = tick_lists.get(evidence.spec.place)
        if verdict:
            conversion = _with_tick_notice(conversion, evidence.survey, verdict)
        # The survey lacks the chunks that were plain, so it can be trusted only if the others hold bare numbers too.
        survey = evidence.survey
        has_more_than_numbers = kind != "number" or survey.bare_numerals < survey.cells or verdict is not None
        if evidence.plain and has_more_than_numbers and not evidence.spec.known:
            conversion = replace(conversion, reread=True)
        conversions.append(conversion)
    return conversions


def _conversion(evidence: Evidence, kind: ColumnType, locale: Locale) -> Conversion:
    spec, survey = evidence.spec, evidence.survey
    if kind == "date":
        return date_conversion(spec, survey)
    if kind != "number":
        return Conversion(spec, new_column(spec, kind))
    if _holds_times(evidence):
        return times.time_conversion(spec, survey, locale.choose_mark(evidence).mark)
    return number_conversion(evidence, locale)


def _holds_times(evidence: Evidence) -> bool:
    if evidence.spec.known:
        return evidence.spec.known.date_format in CLOCKS
    return evidence.survey.cells > 0 and times.are_times(evidence.survey)


def _weigh_tick_lists(columns: Sequence[Evidence], decimal: Mark | None, source: Source) -> dict[int, Verdict]:
    """By place, for the columns that may list ticked boxes."""
    suspects = {evidence.spec.place: evidence.survey for evidence in columns if _may_be_ticks(evidence)}
    if not suspects:
        return {}
    others = [evidence for evidence in columns if evidence.spec.place not in suspects]
    mark = decimal or usual_mark(others)
    verdicts = {}
    for place, survey in suspects.items():
        cells = survey.values | survey.words
        recur = survey.cells >= 2 * len(cells)
        verdicts[place] = weigh_ticks(cells, recur=recur, mark_elsewhere=mark, delimiter=source.delimiter)
    return verdicts


def _may_be_ticks(evidence: Evidence) -> bool:
    survey = evidence.survey
    if not survey.cells or evidence.spec.type:
        return False
    has_plain_fractions = any(mark != "" for mark in evidence.plain)
    return not has_plain_fractions and may_be_ticks(survey.values | survey.words)


def _with_tick_notice(conversion: Conversion, survey: Survey, verdict: Verdict) -> Conversion:
    name = conversion.spec.name
    cells = f"Cells such as '{first_list(survey.values | survey.words)}' in '{name}'"
    if verdict == "ticks":
        message = f"{cells} were read as lists of choices."
        return replace(conversion, notice=type_notice("read_as_labels", name, message, "number"))
    if verdict == "doubtful" and conversion.column.type == "number":
        message = f"{cells} may be lists of choices, but were read as decimals."
        return replace(conversion, notice=type_notice("maybe_codes", name, message, "category"))
    return conversion


def _infer_type(evidence: Evidence) -> ColumnType:
    """Labels are all `category` here; `labels.refine_labels` then tells text from them."""
    survey = evidence.survey
    if not survey.cells:
        is_rating = survey.traits.get(Trait.STARS) and not evidence.plain
        return "category" if is_rating else "number"
    if _are_dates(survey):
        return "date"
    if times.are_times(survey):
        are_numbers = _are_readable_times(survey) and not times.are_labels(evidence.spec.name, survey)
    else:
        are_numbers = not _are_spelt_as_codes(survey) and _are_numbers(survey)
    return "number" if are_numbers else "category"


def _are_dates(survey: Survey) -> bool:
    dates = survey.traits[Trait.DATE]
    are_all_dates = dates == survey.cells and (not survey.numerals or dates > 2)
    are_mostly_dates = dates > survey.numerals and _has_few_strays(survey, dates)
    return (are_all_dates or are_mostly_dates) and not lacks_years(survey)


def _are_readable_times(survey: Survey) -> bool:
    count = times.count_times(survey)
    other_numerals = survey.numerals - survey.traits[Trait.TIME_UNIT]
    return count + other_numerals == survey.cells or _has_few_strays(survey, count)


def _are_spelt_as_codes(survey: Survey) -> bool:
    """Such as 007, card numbers, or the grades 2, 2 b and 3*."""
    traits = survey.traits
    are_padded = traits[Trait.LEADING_ZERO] > 0 and not survey.decimals
    are_all_long = traits[Trait.LONG_DIGITS] == survey.numerals
    are_grades = traits[Trait.FOOTNOTE] > 0 and not (_is_varied(survey, survey.numerals) or _is_measured(survey))
    return are_padded or are_all_long or are_grades


def _are_numbers(survey: Survey) -> bool:
    in_one_unit = find_unit(survey).cells
    if survey.traits[Trait.AFTER_WORD] > survey.numerals / 2:  # amounts only if many differ and the words do not
        return len(survey.values) > FEW and in_one_unit >= 0.9 * survey.cells
    amounts = in_one_unit if len(survey.units) > _MOST_UNITS else survey.numerals
    return in_one_unit == survey.cells or _has_few_strays(survey, amounts)


def _has_few_strays(survey: Survey, value_cells: int) -> bool:
    """Whether this is many distinct values with some texts among them, as opposed to labels such as 0, 1 and 3+."""
    has_few_words = len(survey.words) <= min(5, len(survey.values) / 2)
    are_nearly_all_values = value_cells >= 0.9 * survey.cells
    return _is_varied(survey, value_cells) and (_is_measured(survey) or are_nearly_all_values or has_few_words)


def _is_varied(survey: Survey, value_cells: int) -> bool:
    distinct = len(survey.values)
    return distinct > FEW or distinct > max(2, value_cells / 2)


def _is_measured(survey: Survey) -> bool:
    """Labels seldom have decimals."""
    return survey.decimals > survey.cells / 2
