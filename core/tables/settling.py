"""From the survey of all rows to each column's type and spelling. Nothing is decided chunk by chunk."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from core.dates import CLOCK, SERIAL, YEAR_FIRST
from core.errors import AmbiguousDate, FitlineError, InvalidOption
from core.notices import Notice
from core.numerals import Mark, is_currency
from core.table import Column, ColumnType
from core.tables.hints import Hint
from core.tables.survey import Survey, Surveys

FEW = 20  # distinct values
_NOTHING = Survey()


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
    hints: list[Hint], survey: Callable[[list[Hint]], Surveys], decimal: Mark | None, delimiter: str | None
) -> list[Plan]:
    """`survey` parses the file: once, unless a late chunk shows that what looked like numbers is something else."""
    while True:
        plans = _settle(hints, survey(hints), decimal, delimiter)
        if not any(plan.reread for plan in plans):
            return plans
        hints = [replace(plan.hint, as_text=True) if plan.reread else plan.hint for plan in plans]


def _settle(hints: Sequence[Hint], surveys: Surveys, decimal: Mark | None, delimiter: str | None) -> list[Plan]:
    plain: dict[int, dict[str, int]] = defaultdict(dict)
    for (place, mark), cells in surveys.plain.items():
        plain[place][mark] = cells
    columns = [(hint, surveys.spelt.get(hint.place, _NOTHING), plain[hint.place]) for hint in hints]
    types = [hint.type or _infer(survey) for hint, survey, _ in columns]
    proofs = Counter(
        mark
        for kind, (_, survey, shown) in zip(types, columns, strict=True)
        for mark in _proven_marks(survey, shown)
        if kind == "number"
    )
    usual: Mark | None = None if proofs["."] == proofs[","] else "." if proofs["."] > proofs[","] else ","
    plans = []
    for kind, (hint, survey, shown) in zip(types, columns, strict=True):
        if kind == "number":
            plan = _number_plan(hint, survey, shown, decimal, usual, delimiter)
        else:
            plan = _date_plan(hint, survey) if kind == "date" else Plan(hint, _column(hint, kind))
        # The survey lacks the chunks that were plain, so it can be trusted only if the others hold bare numbers too.
        is_partial = not hint.known and (survey.units["", ""] < survey.cells or kind != "number")
        plans.append(replace(plan, reread=True) if shown and is_partial else plan)
    return plans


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


def _proven_marks(survey: Survey, plain: dict[str, int]) -> list[Mark]:
    """The decimal marks that some cell proves, the more common first."""
    marks: tuple[Mark, Mark] = (".", ",")
    counts = {mark: count for mark in marks if (count := survey.traits[mark] + plain.get(mark, 0))}
    return sorted(counts, key=counts.__getitem__, reverse=True)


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
    return scale + base or None, needed, bases[""] + (bases[base] if base else 0) - (bare if needed else 0)


def _number_plan(
    hint: Hint, survey: Survey, plain: dict[str, int], given: Mark | None, usual: Mark | None, delimiter: str | None
) -> Plan:
    proven, traits, known = _proven_marks(survey, plain), survey.traits, hint.known
    points, commas = traits["?."] + plain.get("?.", 0), traits["?,"]
    # A model's mark speaks for 1.234 only if its training wrote thousands so.
    trained = known.decimal if known and (commas or known.grouped) else None
    mark = proven[0] if len(proven) == 1 else given or (proven[0] if proven else usual or trained)
    guessed = mark is None and bool(commas or (points and delimiter == ";"))
    mark = mark or ("," if commas and delimiter == ";" else ".")
    unit, needs_unit, _ = (known.unit, False, 0) if known else _unit_of(survey) if survey.cells else (None, False, 0)
    is_clock = known.date_format == CLOCK if known else traits["clock"] > survey.units.total()
    column = _column(
        hint,
        "number",
        decimal=mark,
        grouped=mark == "," and bool(points or traits["grouped"]),
        unit="hours" if is_clock else unit,
        date_format=CLOCK if is_clock else None,
    )
    mixed = len(proven) == 2
    reread = bool(plain) and (mixed or (bool(points) and (mark == "," or guessed)))
    notice = _guessed_mark(column, survey) if guessed and not reread else None
    return Plan(hint, column, needs_unit, mixed and not given, reread, notice=notice)


def _guessed_mark(column: Column, survey: Survey) -> Notice:
    spot, other = survey.first["?"], "." if column.decimal == "," else ","
    return Notice(
        code="decimal_guessed",
        column=column.name,
        line=spot.line,
        message=f"Numbers such as '{spot.text}' in '{column.name}' can be read two ways. They were read with "
        f"'{column.decimal}' as the decimal mark; set decimal to '{other}' if that is wrong.",
        fixes=[{"decimal": other}],
    )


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
