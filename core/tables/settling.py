"""From the survey of all rows to each column's type and spelling. Nothing is decided chunk by chunk."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from core.dates import CLOCK, CLOCKS, MINUTES, SERIAL, YEAR_FIRST
from core.errors import AmbiguousDate, FitlineError, InvalidOption, UnreadableValue
from core.notices import Notice
from core.numerals import Mark, is_currency, join_unit
from core.table import Column, ColumnType, Source
from core.tables.hints import Hint
from core.tables.marks import Customs, Seen, guessed_mark, unsure_mark
from core.tables.survey import Spot, Survey, Surveys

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
    typed = [(seen.hint.type or _infer(seen.survey), seen) for seen in columns]
    customs = Customs.of([seen for kind, seen in typed if kind == "number"], decimal, source)
    plans = []
    for kind, seen in typed:
        hint, survey = seen.hint, seen.survey
        if kind == "number":
            plan = _number_plan(seen, customs)
        else:
            plan = _date_plan(hint, survey) if kind == "date" else Plan(hint, _column(hint, kind))
        # The survey lacks the chunks that were plain, so it can be trusted only if the others hold bare numbers too.
        is_partial = not hint.known and (survey.units["", ""] < survey.cells or kind != "number")
        plans.append(replace(plan, reread=True) if seen.plain and is_partial else plan)
    return plans


def _by_place(found: Mapping[tuple[int, str], _T]) -> dict[int, dict[str, _T]]:
    places: dict[int, dict[str, _T]] = defaultdict(dict)
    for (place, key), value in found.items():
        places[place][key] = value
    return places


def _column(hint: Hint, kind: ColumnType, **spelling: Any) -> Column:
    return Column(name=hint.name, type=kind, aliases=hint.aliases, missing_values=hint.missing_values, **spelling)


def _infer(survey: Survey) -> ColumnType:
    """Labels are all `category` here; `identifiers.judge_labels` then tells text from them."""
    cells, traits, numerals = survey.cells, survey.traits, survey.units.total()
    if not cells:
        return "number"
    if traits["date"] == cells and (not numerals or cells > 2) and not _lacks_years(survey):
        return "date"
    if traits["date"] > numerals and _has_few_strays(survey, traits["date"]) and not _lacks_years(survey):
        return "date"
    if traits["clock"] > numerals:
        return "number" if len(survey.values) > 48 and _has_few_strays(survey, traits["clock"]) else "category"
    if (traits["padded"] and not traits["."] + traits[","]) or traits["long"] == numerals:
        return "category"
    if 2 * traits["worded"] > numerals:  # amounts only if many differ and the words do not
        return "number" if len(survey.values) > FEW and _unit_of(survey)[2] >= 0.9 * cells else "category"
    if len(survey.units) > 8:  # codes such as 12A, and not amounts in a few units
        numerals = _unit_of(survey)[2]
    return "number" if _unit_of(survey)[2] == cells or _has_few_strays(survey, numerals) else "category"


def _has_few_strays(survey: Survey, values: int) -> bool:
    """Whether this is many distinct values with some texts among them, as opposed to labels such as 0, 1 and 3+."""
    distinct = len(survey.values)
    varied = distinct > FEW or (distinct > 2 and 2 * distinct > values)
    measured = 2 * (survey.traits["."] + survey.traits[","]) > survey.cells  # labels seldom have decimals
    return varied and (measured or values >= 0.9 * survey.cells or len(survey.words) <= min(5, distinct / 2))


def _lacks_years(survey: Survey) -> bool:
    """Mar 15 is a day, not March 2015, if such years would run from 01 to 28."""
    fit = survey.dates.get("%b %y")
    return fit is not None and fit.high - fit.low > 26 * 365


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
    if known.date_format in CLOCKS if known else survey.traits["clock"] > survey.units.total():
        return _clock_plan(hint, survey, customs.choose(seen).mark)
    if known:  # a bare number is in the model's unit, but 0.15 beside 12% may not be
        unit, needs_unit = known.unit, known.unit == "%" and ("", "%") in survey.units and not hint.declared
    else:
        unit, needs_unit, _ = _unit_of(survey) if survey.cells else (None, False, 0)
    choice, mixed = customs.choose(seen), len(seen.proven) == 2
    grouped = choice.mark == "," and bool(seen.points or survey.traits["grouped"])
    column = _column(hint, "number", decimal=choice.mark, grouped=grouped, unit=unit)
    reread = bool(seen.plain) and (mixed or needs_unit or choice.needs_text or (grouped and bool(seen.points)))
    plan = Plan(hint, column, needs_unit, mixed and not customs.given, reread and not hint.as_text)
    if customs.is_workbook and "fraction" in seen.doubts:
        return replace(plan, reread=False, ambiguity=_fractions(hint, seen.doubts["fraction"]))
    if not choice.is_guess:
        return plan
    return (
        replace(plan, ambiguity=unsure_mark(seen)) if known else replace(plan, notice=guessed_mark(seen, choice.mark))
    )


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
    """Times in hours. Beside 1:03:44, 34:47 is minutes and seconds; beside 14:03:44, 8:30 is a time of day."""
    short, long = survey.clocks.get(1), survey.clocks.get(2)
    found = MINUTES if short and long and short < 60 and long < (24 if short > 24 else 6) else CLOCK
    clock = hint.known.date_format if hint.known else found
    plan = Plan(hint, _column(hint, "number", decimal=mark, unit="hours", date_format=clock))
    if not (short and long):
        return plan
    spot = survey.first[":"]
    times = f"Times in '{hint.name}' such as '{spot.text}' on line {spot.line:,}"
    if (clock, found) == (CLOCK, MINUTES):
        detail = f"{times} seem to be minutes and seconds, but the model reads hours and minutes. "
        return replace(plan, ambiguity=UnreadableValue(detail + "Write all as h:mm:ss.", hint.name, spot.line))
    reading = "minutes and seconds" if clock == MINUTES else "hours and minutes"
    message = f"{times} were read as {reading}. Write all as h:mm:ss if that is wrong."
    return replace(plan, notice=Notice(code="time_guessed", column=hint.name, line=spot.line, message=message))


def _date_plan(hint: Hint, survey: Survey) -> Plan:
    # Year-first dates are read beside any other format: a sheet's typed dates arrive so, among those typed as text.
    fits = {key: fit for key, fit in survey.dates.items() if key not in YEAR_FIRST} or survey.dates
    most = max((fit.cells for fit in fits.values()), default=0)
    best = [key for key in hint.date_formats if key in fits and fits[key].cells == most]
    trained = hint.known.date_format if hint.known else None

    def plan(date_format: str | None, **outcome: Any) -> Plan:
        return Plan(hint, _column(hint, "date", date_format=date_format), **outcome)

    if hint.date_format:
        fitting = survey.dates[hint.date_format].cells if hint.date_format in survey.dates else 0
        is_wrong = fitting < most and fits is not survey.dates and hint.date_format != SERIAL
        return plan(hint.date_format, ambiguity=_wrong_format(hint, best) if is_wrong else None)
    if not best or trained in best:
        return plan(trained)
    if len(best) == 1 or not all("%d" in key for key in best) or fits is survey.dates:
        return plan(best[0], notice=_guessed_dates(hint, best[0], survey) if best[0] in (SERIAL, "%Y%m") else None)
    if alike := [key for key in best if trained and _order(key) == _order(trained)]:
        return plan(alike[0])
    # Read with day and year swapped, a few months of dates scatter over thirty years.
    spans = {key: fits[key].high - fits[key].low for key in best}
    likely = [key for key in best if spans[key] <= 4 * min(spans.values()) + 366]
    if len(likely) == 1 and "%y" in likely[0] and any(key.startswith("%y") for key in best):
        return plan(likely[0], notice=_guessed_dates(hint, likely[0], survey))
    return plan(likely[0], ambiguity=_ambiguous(hint, best, survey))


def _order(date_format: str) -> list[str]:
    return re.findall("%[dmy]", date_format.lower())


def _formats_as_fixes(hint: Hint, formats: Sequence[str]) -> list[dict[str, object]]:
    return [{"types": {hint.name: date_format}} for date_format in formats]


def _ambiguous(hint: Hint, formats: Sequence[str], survey: Survey) -> AmbiguousDate:
    spot = survey.first["date"]
    return AmbiguousDate(
        f"The dates in '{hint.name}', such as '{spot.text}' on line {spot.line:,}, can be read as "
        f'{" or as ".join(formats)}. Say which with types, for example {{"{hint.name}": "{formats[0]}"}}.',
        hint.name,
        spot.line,
        _formats_as_fixes(hint, formats),
    )


def _wrong_format(hint: Hint, formats: Sequence[str]) -> InvalidOption:
    return InvalidOption(
        f"types gives '{hint.name}' the format {hint.date_format}, but more of its dates fit {' or '.join(formats)}.",
        hint.name,
        fixes=_formats_as_fixes(hint, formats),
    )


def _guessed_dates(hint: Hint, date_format: str, survey: Survey) -> Notice:
    spot = survey.first["date"]
    reading = "a spreadsheet's day numbers" if date_format == SERIAL else date_format
    return Notice(
        code="date_guessed",
        column=hint.name,
        line=spot.line,
        message=f"Cells such as '{spot.text}' in '{hint.name}' were read as dates ({reading}). "
        "Set types if that is wrong.",
    )
