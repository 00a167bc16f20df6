"""Choosing a date column's format and century from the survey of its cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from fitline.data.dates import FIRST_YEAR, SERIAL, YEAR_FIRST
from fitline.errors import AmbiguousDate, FitlineError, InvalidOption
from fitline.notices import Notice
from fitline.read.columns.centuries import USUAL_LOOK_AHEAD, full_years, window_around
from fitline.read.columns.column_names import BIRTH_NAMES, DEADLINE_NAMES
from fitline.read.columns.specs import ColumnSpec
from fitline.read.columns.survey import Survey, years_of


@dataclass(frozen=True)
class FormatChoice:
    date_format: str | None
    ambiguity: FitlineError | None = None
    notice: Notice | None = None


def choose_format(spec: ColumnSpec, survey: Survey) -> FormatChoice:
    # Year-first dates are read beside any other format: a sheet's typed dates arrive so, among those typed as text.
    others = {key: fit for key, fit in survey.dates.items() if key not in YEAR_FIRST}
    fits = others or survey.dates
    most = max((fit.cells for fit in fits.values()), default=0)
    best = [key for key in spec.date_formats if key in fits and fits[key].cells == most]
    trained = spec.known.date_format if spec.known else None

    if spec.date_format:
        fitting = survey.dates[spec.date_format].cells if spec.date_format in survey.dates else 0
        is_wrong = fitting < most and bool(others) and spec.date_format != SERIAL
        return FormatChoice(spec.date_format, ambiguity=_wrong_format(spec, best) if is_wrong else None)
    if not best or trained in best:
        return FormatChoice(trained)
    if len(best) == 1 or not others or not all("%d" in key for key in best):
        looks_like_numbers = best[0] in (SERIAL, "%Y%m")
        return FormatChoice(best[0], notice=_guessed(spec, best[0], survey) if looks_like_numbers else None)
    if alike := [key for key in best if trained and _order(key) == _order(trained)]:
        return FormatChoice(alike[0])
    # Read with day and year swapped, a few months of dates scatter over thirty years.
    spans = {key: fits[key].high - fits[key].low for key in best}
    likely = [key for key in best if spans[key] <= 4 * min(spans.values()) + 366]
    if len(likely) == 1 and "%y" in likely[0] and any(key.startswith("%y") for key in best):
        return FormatChoice(likely[0], notice=_guessed(spec, likely[0], survey))
    return FormatChoice(likely[0], ambiguity=_ambiguous(spec, best, survey))


def choose_century(spec: ColumnSpec, survey: Survey, date_format: str | None) -> tuple[int, Notice | None]:
    """The first of the hundred years that two digits stand for. Full years set it too, for the files to be scored."""
    if spec.known:
        return spec.known.first_year, None
    fit = survey.dates.get(date_format or "")
    if fit is None:
        return FIRST_YEAR, None
    if not fit.short_years:
        earliest, latest = years_of(np.array([fit.low, fit.high])).tolist()
        return window_around(earliest, latest), None
    this_year = date.today().year
    years = full_years(fit.short_years, spec.name, this_year)
    first_year = window_around(years[0], years[-1])
    is_usual = years[0] >= FIRST_YEAR and years[-1] <= this_year + USUAL_LOOK_AHEAD
    if is_usual or spec.name in BIRTH_NAMES or (spec.name in DEADLINE_NAMES and years[0] >= FIRST_YEAR):
        return first_year, None
    message = f"The years in '{spec.name}' were read as {years[0]} to {years[-1]}. Write them in full if that is wrong."
    return first_year, Notice(code="date_guessed", column=spec.name, message=message)


def lacks_years(survey: Survey) -> bool:
    """Mar 15 is a day, not March 2015, if such years would run from 01 to 28 or so."""
    fit = survey.dates.get("%b %y")
    if fit is None:
        return False
    lowest, highest = min(fit.short_years), max(fit.short_years)
    return lowest >= 1 and highest <= 31 and highest - lowest >= 26


def _order(date_format: str) -> list[str]:
    return re.findall("%[dmy]", date_format.lower())


def _formats_as_fixes(spec: ColumnSpec, formats: Sequence[str]) -> list[dict[str, object]]:
    return [{"types": {spec.name: date_format}} for date_format in formats]


def _ambiguous(spec: ColumnSpec, formats: Sequence[str], survey: Survey) -> AmbiguousDate:
    example = survey.first["date"]
    return AmbiguousDate(
        f"The dates in '{spec.name}', such as '{example.text}' on line {example.line:,}, can be read as "
        f'{" or as ".join(formats)}. Say which with types, for example {{"{spec.name}": "{formats[0]}"}}.',
        spec.name,
        example.line,
        _formats_as_fixes(spec, formats),
    )


def _wrong_format(spec: ColumnSpec, formats: Sequence[str]) -> InvalidOption:
    return InvalidOption(
        f"types gives '{spec.name}' the format {spec.date_format}, but more of its dates fit {' or '.join(formats)}.",
        spec.name,
        fixes=_formats_as_fixes(spec, formats),
    )


def _guessed(spec: ColumnSpec, date_format: str, survey: Survey) -> Notice:
    example = survey.first["date"]
    reading = "a spreadsheet's day numbers" if date_format == SERIAL else date_format
    return Notice(
        code="date_guessed",
        column=spec.name,
        line=example.line,
        message=f"Cells such as '{example.text}' in '{spec.name}' were read as dates ({reading}). "
        "Set types if that is wrong.",
    )
