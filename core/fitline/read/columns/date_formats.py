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
from fitline.read.columns.conversion import Conversion, new_column
from fitline.read.columns.specs import ColumnSpec
from fitline.read.columns.survey import Survey, years_of


@dataclass(frozen=True)
class _FormatChoice:
    date_format: str | None
    ambiguity: FitlineError | None = None
    notice: Notice | None = None


def date_conversion(spec: ColumnSpec, survey: Survey) -> Conversion:
    choice = _choose_format(spec, survey)
    first_year, century_notice = _choose_century(spec, survey, choice.date_format)
    zone = spec.known.zone if spec.known else survey.zone
    column = new_column(spec, "date", date_format=choice.date_format, first_year=first_year, zone=zone)
    return Conversion(spec, column, ambiguity=choice.ambiguity, notice=choice.notice or century_notice)


def _choose_format(spec: ColumnSpec, survey: Survey) -> _FormatChoice:
    # Year-first dates are read beside any other format: a sheet's typed dates arrive so, among those typed as text.
    not_year_first = [date_format for date_format in survey.dates if date_format not in YEAR_FIRST]
    cells_in = {date_format: survey.dates[date_format].cells for date_format in not_year_first or survey.dates}
    most = max(cells_in.values(), default=0)
    best = [date_format for date_format in spec.date_formats if cells_in.get(date_format) == most]

    if spec.date_format:
        fitting = survey.dates[spec.date_format].cells if spec.date_format in survey.dates else 0
        is_wrong = fitting < most and bool(not_year_first) and spec.date_format != SERIAL
        return _FormatChoice(spec.date_format, ambiguity=_wrong_format(spec, best) if is_wrong else None)
    trained = spec.known.date_format if spec.known else None
    if not best or trained in best:
        return _FormatChoice(trained)
    if len(best) > 1 and not_year_first and all("%d" in date_format for date_format in best):
        return _choose_order(spec, survey, best, trained)
    looks_like_numbers = best[0] in (SERIAL, "%Y%m")
    return _FormatChoice(best[0], notice=_guessed(spec, best[0], survey) if looks_like_numbers else None)


def _choose_order(spec: ColumnSpec, survey: Survey, formats: Sequence[str], trained: str | None) -> _FormatChoice:
    """Among formats that fit equally many cells, and differ in where they have day, month and year."""
    for date_format in formats:
        if trained and _order(date_format) == _order(trained):
            return _FormatChoice(date_format)
    # Read with day and year swapped, a few months of dates scatter over thirty years.
    spans = {date_format: survey.dates[date_format].high - survey.dates[date_format].low for date_format in formats}
    longest_likely = 4 * min(spans.values()) + 366
    likely = [date_format for date_format in formats if spans[date_format] <= longest_likely]
    year_may_be_first = any(date_format.startswith("%y") for date_format in formats)
    if len(likely) == 1 and "%y" in likely[0] and year_may_be_first:
        return _FormatChoice(likely[0], notice=_guessed(spec, likely[0], survey))
    return _FormatChoice(likely[0], ambiguity=_ambiguous(spec, formats, survey))


def _choose_century(spec: ColumnSpec, survey: Survey, date_format: str | None) -> tuple[int, Notice | None]:
    """The first of the hundred years that two digits stand for. Full years set it too, for the files to be scored."""
    if spec.known:
        return spec.known.first_year, None
    matches = survey.dates.get(date_format or "")
    if matches is None:
        return FIRST_YEAR, None
    if not matches.short_years:
        earliest, latest = years_of(np.array([matches.low, matches.high])).tolist()
        return window_around(earliest, latest), None

    this_year = date.today().year
    years = full_years(matches.short_years, spec.name, this_year)
    earliest, latest = years[0], years[-1]
    first_year = window_around(earliest, latest)
    ends_as_expected = latest <= this_year + USUAL_LOOK_AHEAD or spec.name in DEADLINE_NAMES
    if spec.name in BIRTH_NAMES or (earliest >= FIRST_YEAR and ends_as_expected):
        return first_year, None
    message = f"The years in '{spec.name}' were read as {earliest} to {latest}. Write them in full if that is wrong."
    return first_year, Notice(code="date_guessed", column=spec.name, message=message)


def lacks_years(survey: Survey) -> bool:
    """Mar 15 is a day, not March 2015, if such years would run from 01 to 28 or so."""
    matches = survey.dates.get("%b %y")
    if matches is None:
        return False
    lowest, highest = min(matches.short_years), max(matches.short_years)
    return lowest >= 1 and highest <= 31 and highest - lowest >= 26


def _order(date_format: str) -> list[str]:
    return re.findall("%[dmy]", date_format.lower())


def _formats_as_fixes(spec: ColumnSpec, formats: Sequence[str]) -> list[dict[str, object]]:
    return [{"types": {spec.name: date_format}} for date_format in formats]


def _ambiguous(spec: ColumnSpec, formats: Sequence[str], survey: Survey) -> AmbiguousDate:
    example = survey.examples["date"]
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
    example = survey.examples["date"]
    reading = "a spreadsheet's day numbers" if date_format == SERIAL else date_format
    return Notice(
        code="date_guessed",
        column=spec.name,
        line=example.line,
        message=f"Cells such as '{example.text}' in '{spec.name}' were read as dates ({reading}). "
        "Set types if that is wrong.",
    )
