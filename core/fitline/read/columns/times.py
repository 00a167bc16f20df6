"""Columns of times of day and of durations, which are read as numbers."""

import re
from collections import Counter

from fitline.data.dates import CLOCK, MINUTES
from fitline.data.durations import time_unit
from fitline.data.numerals import Mark, narrow
from fitline.errors import UnreadableValue
from fitline.notices import Notice
from fitline.read.columns.column_names import DURATION_NAMES, TIME_OF_DAY_NAMES
from fitline.read.columns.conversion import Conversion, new_column
from fitline.read.columns.specs import ColumnSpec
from fitline.read.columns.survey import FEW, Survey
from fitline.read.columns.traits import Trait

_MOST_SLOTS = 48  # a day of half hours
_RATIO = re.compile(r"([1-9][0-9]?):([1-9][0-9])")


def are_times(survey: Survey) -> bool:
    other_numerals = survey.numerals - survey.traits[Trait.TIME_UNIT]
    return count_times(survey) > other_numerals


def count_times(survey: Survey) -> int:
    """The cells that are times. 45m is one beside 1h 30m or 2h, but among its own kind it is a number with a unit."""
    clocks, with_unit = survey.traits[Trait.TIME], survey.traits[Trait.TIME_UNIT]
    if clocks or (with_unit and _mixes_time_units(survey)):
        return clocks + with_unit
    return 0


def _mixes_time_units(survey: Survey) -> bool:
    if survey.traits[Trait.TIME_UNIT] + survey.traits[Trait.ZERO] < survey.numerals:
        return False
    units = {unit for _, unit in survey.units if unit}
    may_be_months = "m" in units and all(time_unit(unit) == "days" for unit in units - {"m"})  # 3 m beside 7 days
    return len(units) > 1 and not may_be_months


def are_labels(name: str, survey: Survey) -> bool:
    """Whether cells that read as times are better left as they are written."""
    only_for_durations = (Trait.SPELT_TIME, Trait.TIME_UNIT, Trait.LAP_TIME, Trait.TO_THE_SECOND)
    if any(survey.traits[trait] for trait in only_for_durations) or name in DURATION_NAMES:
        return False
    return _is_timetable(name, survey) or _are_ratios(survey)


def _is_timetable(name: str, survey: Survey) -> bool:
    """Whether these are a few recurring times of day. As labels, each slot gets an effect of its own."""
    slots = len(survey.values)
    latest_hour = max(survey.most_hours.values(), default=0)
    recur = slots <= min(_MOST_SLOTS, max(2, survey.cells / 2))
    has_am_or_pm = 0 in survey.most_hours
    fills_a_day = slots >= 12 and latest_hour >= 17
    return recur and 6 <= latest_hour <= 24 and (name in TIME_OF_DAY_NAMES or has_am_or_pm or fills_a_day)


def _are_ratios(survey: Survey) -> bool:
    """A few dilutions or scales, such as 1:10 and 1:50, or splits, such as 70:30 and 50:50."""
    matches = [_RATIO.fullmatch(narrow(cell)) for cell in survey.values]
    pairs = [(int(match[1]), int(match[2])) for match in matches if match]
    if len(pairs) < len(matches) or len(pairs) > FEW:
        return False
    return all(left == 1 for left, _ in pairs) or all(left + right == 100 for left, right in pairs)


def time_conversion(spec: ColumnSpec, survey: Survey, mark: Mark) -> Conversion:
    """How to read a column of times, with a word on 34:47 where it stands beside 1:03:44."""
    known = spec.known
    likely_clock = _likely_clock(survey)
    if known:
        clock = known.date_format
        column = new_column(spec, "number", decimal=mark, unit=known.unit, date_format=clock, zone=known.zone)
    else:
        clock = likely_clock
        column = new_column(spec, "number", decimal=mark, unit=_usual_unit(survey), date_format=clock)
    # Beside 8:30 a bare 8 is hours, but beside 1h 30m or 1:02.5 it may be minutes or seconds.
    has_units = bool(survey.traits[Trait.SPELT_TIME] or survey.traits[Trait.TIME_UNIT])
    needs_unit = not known and (clock == MINUTES or has_units)
    if not _has_both_lengths(survey):
        return Conversion(spec, column, needs_unit)

    example = survey.examples["short time"]
    times = f"Times in '{spec.name}' such as '{example.text}' on line {example.line:,}"
    if clock == CLOCK and likely_clock == MINUTES:
        detail = f"{times} seem to be minutes and seconds, but the model reads hours and minutes. Write all as h:mm:ss."
        return Conversion(spec, column, ambiguity=UnreadableValue(detail, spec.name, example.line))
    reading = "minutes and seconds" if clock == MINUTES else "hours and minutes"
    message = f"{times} were read as {reading}. Write all as h:mm:ss if that is wrong."
    notice = Notice(code="time_guessed", column=spec.name, line=example.line, message=message)
    return Conversion(spec, column, needs_unit, notice=notice)


def _usual_unit(survey: Survey) -> str:
    """The unit that most cells are written in, or else hours. A later bare number is taken to be in it."""
    cells_in: Counter[str | None] = Counter()
    for (_, unit), cells in survey.units.items():
        cells_in[time_unit(unit)] += cells
    for name, cells in cells_in.items():
        if name and cells > count_times(survey) / 2:
            return name
    return "hours"


def _has_both_lengths(survey: Survey) -> bool:
    """Whether some times have one colon, and some two."""
    return bool(survey.most_hours.get(1) and survey.most_hours.get(2))


def _likely_clock(survey: Survey) -> str:
    """Beside 1:03:44, 34:47 is minutes and seconds; beside 14:03:44, 8:30 is a time of day."""
    if survey.traits[Trait.LAP_TIME]:
        return MINUTES
    if not _has_both_lengths(survey):
        return CLOCK
    # Minutes stay under 60, and go with few hours. The less they could be hours of a day, the more are allowed.
    minutes, hours = survey.most_hours[1], survey.most_hours[2]
    hours_allowed = 24 if minutes > 24 else 6
    return MINUTES if minutes < 60 and hours < hours_allowed else CLOCK
