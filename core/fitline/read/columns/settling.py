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
from fitline.read.columns.hints import Hint
from fitline.read.columns.marks import Customs, Seen, guessed_mark, unsure_mark
from fitline.read.columns.survey import Spot, Survey, Surveys
from fitline.read.columns.tick_lists import are_ticks, may_be_ticks
from fitline.read.columns.times import choose_clock, count_times, is_timetable

FEW = 20  # distinct values
_NOTHING = Survey()
_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Plan:
    """How to read one column."""

    hint: Hint
    column: Column
    needs_unit: bool = False  # its unit is not a currency, so a number without it may be on another scale
    needs_sure_mark: bool = False  # it has both decimal marks, so 1,234 cannot be read
    reread: bool = False  # some chunk took it for plain numbers, and its cells are needed as written after all
    identifier: bool = False
    ambiguity: FitlineError | None = None
    notice: Notice | None = None


def settle_fully(
    hints: list[Hint], survey: Callable[[list[Hint]], Surveys], decimal: Mark | None, source: Source
) -> list[Plan]:
    """`survey` parses the file: once, unless a late chunk shows that what looked like numbers is something else."""
    while True:
        plans = _settle(hints, survey(hints), decimal, source)
        if not any(plan.reread for plan in plans):
            return plans
        hints = [replace(plan.hint, as_text=True) if plan.reread else plan.hint for plan in plans]


def _settle(hints: Sequence[Hint], surveys: Surveys, decimal: Mark | None, source: Source) -> list[Plan]:
    plain, doubts = _by_place(surveys.plain), _by_place(surveys.doubts)
    columns = [
        Seen(hint, surveys.spelt.get(hint.place, _NOTHING), plain[hint.place], doubts[hint.place]) for hint in hints
    ]
    columns = [replace(seen, survey=seen.survey.without_flags()) if _has_flags(seen) else seen for seen in columns]
    tick_lists = _tick_lists(columns)
    kinds: list[ColumnType] = [
        "category" if seen.hint.place in tick_lists else seen.hint.type or _infer(seen) for seen in columns
    ]
    numbers = [seen for seen, kind in zip(columns, kinds, strict=True) if kind == "number"]
    customs = Customs.of(numbers, decimal, source)
    plans = []
    for seen, kind in zip(columns, kinds, strict=True):
        hint, survey = seen.hint, seen.survey
        if kind == "number":
            plan = _number_plan(seen, customs)
        elif kind == "date":
            plan = _date_plan(hint, survey)
        else:
            plan = _ticks_plan(seen) if hint.place in tick_lists else Plan(hint, _column(hint, kind))
        # The survey lacks the chunks that were plain, so it can be trusted only if the others hold bare numbers too.
        has_more_than_numbers = survey.units["", ""] < survey.cells or kind != "number" or _may_be_ticks(seen)
        needs_text = bool(seen.plain) and has_more_than_numbers and not hint.known
        plans.append(replace(plan, reread=True) if needs_text else plan)
    return plans


def _has_flags(seen: Seen) -> bool:
    """Letters after numbers are footnote flags if they come and go, or differ. The same ones throughout are a unit."""
    survey, known = seen.survey, seen.hint.known
    if known or not survey.flags or count_times(survey):
        return False
    has_bare_numbers = bool(seen.plain) or survey.units["", ""] > survey.traits["zero"]
    return has_bare_numbers or len(survey.flags) > 1 or survey.flags.keys() <= PLAIN_FLAGS


def _distinct_cells(seen: Seen) -> set[str]:
    return seen.survey.values | seen.survey.words


def _may_be_ticks(seen: Seen) -> bool:
    has_plain_fractions = any(seen.plain)
    return not seen.hint.type and not has_plain_fractions and may_be_ticks(_distinct_cells(seen))


def _tick_lists(columns: Sequence[Seen]) -> set[int]:
    """The places of the columns that list ticked boxes."""
    suspects = {seen.hint.place: seen for seen in columns if seen.survey.cells and _may_be_ticks(seen)}
    if not suspects:
        return set()
    marks = {mark for seen in columns if seen.hint.place not in suspects for mark in seen.proven}
    places = set()
    for place, seen in suspects.items():
        cells = _distinct_cells(seen)
        if are_ticks(cells, repeat=seen.survey.cells >= 2 * len(cells), points_elsewhere=marks == {"."}):
            places.add(place)
    return places


def _by_place(found: Mapping[tuple[int, str], _T]) -> dict[int, dict[str, _T]]:
    places: dict[int, dict[str, _T]] = defaultdict(dict)
    for (place, key), value in found.items():
        places[place][key] = value
    return places


def _column(hint: Hint, kind: ColumnType, **spelling: Any) -> Column:
    return Column(name=hint.name, type=kind, aliases=hint.aliases, missing_values=hint.missing_values, **spelling)


def _infer(seen: Seen) -> ColumnType:
    """Labels are all `category` here; `identifiers.judge_labels` then tells text from them."""
    survey = seen.survey
    cells, traits, numerals = survey.cells, survey.traits, survey.units.total()
    if not cells:
        is_rating = traits["stars"] and not seen.plain
        return "category" if is_rating else "number"
    if _are_dates(survey):
        return "date"
    if _are_times(survey):
        times = count_times(survey)
        is_readable = times + numerals - traits["timed"] == cells or _has_few_strays(survey, times)
        return "number" if is_readable and not is_timetable(seen.hint.name, survey) else "category"
    if (traits["padded"] and not traits["."] + traits[","]) or traits["long"] == numerals:
        return "category"
    if traits["footnote"] and not (_is_varied(survey, numerals) or _is_measured(survey)):  # grades 2, 2 b and 3*
        return "category"
    in_one_unit = _unit_of(survey)[2]
    if in_one_unit < cells and _names_codes(seen.hint.name):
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


def _number_plan(seen: Seen, customs: Customs) -> Plan:
    hint, survey, known = seen.hint, seen.survey, seen.hint.known
    if known.date_format in CLOCKS if known else _are_times(survey):
        return _clock_plan(hint, survey, customs.choose(seen).mark)
    if known:  # a bare number is in the model's unit, but 0.15 beside 12% may not be
        unit, needs_unit = known.unit, known.unit == "%" and ("", "%") in survey.units and not hint.declared
    else:
        unit, needs_unit, _ = _unit_of(survey) if survey.cells else (None, False, 0)
    choice, mixed = customs.choose(seen), len(seen.proven) == 2
    grouped = choice.mark == "," and bool(seen.points or survey.traits["grouped"])
    flagged = known.flagged if known else bool(survey.flags) and unit is None
    column = _column(hint, "number", decimal=choice.mark, grouped=grouped, unit=unit, flagged=flagged)
    reread = bool(seen.plain) and (mixed or needs_unit or choice.needs_text or (grouped and bool(seen.points)))
    plan = Plan(hint, column, needs_unit, mixed and not customs.given, reread and not hint.as_text)
    if customs.is_workbook and "fraction" in seen.doubts:
        return replace(plan, reread=False, ambiguity=_fractions(hint, seen.doubts["fraction"]))
    if known:
        return replace(plan, ambiguity=unsure_mark(seen)) if choice.is_guess else plan
    if choice.is_guess:
        return replace(plan, notice=guessed_mark(seen, choice.mark))
    may_have_been_units = flagged and not survey.flags.keys() <= PLAIN_FLAGS
    return replace(plan, notice=_ignored_flags(hint, survey)) if may_have_been_units else plan


def _fractions(hint: Hint, spot: Spot) -> UnreadableValue:
    return UnreadableValue(
        f"The model learned '{hint.name}' in percent, where 12% is 12, but line {spot.line:,} has {spot.text}, which "
        "may be a fraction. Format the cells as percentages and save as xlsx; or, if they are in percent already, "
        f'set types to {{"{hint.name}": "number"}}.',
        hint.name,
        spot.line,
        [{"types": {hint.name: "number"}}],
    )


def _clock_plan(hint: Hint, survey: Survey, mark: Mark) -> Plan:
    clock, remark = choose_clock(hint, survey)
    zone = hint.known.zone if hint.known else None
    column = _column(hint, "number", decimal=mark, unit="hours", date_format=clock, zone=zone)
    # Beside 8:30 a bare 8 is hours, but beside 1h 30m or 1:02.5 it may be minutes or seconds.
    needs_unit = not hint.known and (clock == MINUTES or bool(survey.traits["spelt"] or survey.traits["timed"]))
    if isinstance(remark, FitlineError):
        return Plan(hint, column, ambiguity=remark)
    return Plan(hint, column, needs_unit, notice=remark)


def _date_plan(hint: Hint, survey: Survey) -> Plan:
    choice = choose_format(hint, survey)
    first_year, guessed_century = choose_century(hint, survey, choice.date_format)
    zone = hint.known.zone if hint.known else survey.zone
    column = _column(hint, "date", date_format=choice.date_format, first_year=first_year, zone=zone)
    return Plan(hint, column, ambiguity=choice.ambiguity, notice=choice.notice or guessed_century)


def _ticks_plan(seen: Seen) -> Plan:
    name, example = seen.hint.name, min(cell for cell in _distinct_cells(seen) if "," in cell)
    message = f"Cells such as '{example}' in '{name}' were read as lists of choices. Set types if they are numbers."
    notice = Notice(code="read_as_labels", column=name, message=message, fixes=[{"types": {name: "number"}}])
    return Plan(seen.hint, _column(seen.hint, "category"), notice=notice)


def _ignored_flags(hint: Hint, survey: Survey) -> Notice:
    spot = survey.first["flag"]
    message = f"Letters after numbers in '{hint.name}', as in '{spot.text}', were left aside as footnote flags."
    return Notice(code="flags_ignored", column=hint.name, count=survey.flags.total(), line=spot.line, message=message)
