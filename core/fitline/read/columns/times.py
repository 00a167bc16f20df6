"""Columns of times of day and of durations, which are read as hours."""

from fitline.data.dates import CLOCK, MINUTES
from fitline.errors import UnreadableValue
from fitline.notices import Notice
from fitline.read.columns.column_names import DURATION_NAMES, TIME_OF_DAY_NAMES
from fitline.read.columns.specs import ColumnSpec
from fitline.read.columns.survey import Survey

_MOST_SLOTS = 48  # a day of half hours


def count_times(survey: Survey) -> int:
    """The cells that are times. 45m is one beside 1h 30m or 2h, but among its own kind it is a number with a unit."""
    clocks, timed = survey.traits["clock"], survey.traits["timed"]
    units = {unit for _, unit in survey.units}
    are_all_timed = timed + survey.traits["zero"] == survey.units.total()
    units -= {""}
    mixes_units = are_all_timed and len(units) > 1 and units != {"d", "m"}  # 30d and 6m are days and months
    return clocks + timed if clocks or mixes_units else 0


def is_timetable(name: str, survey: Survey) -> bool:
    """Whether these are a few recurring times of day. As labels, each slot gets an effect of its own."""
    traits, slots = survey.traits, len(survey.values)
    if traits["spelt"] or traits["timed"] or traits["lap"] or traits["to the second"] or name in DURATION_NAMES:
        return False
    latest = max(survey.clocks.values(), default=0)
    recur = slots <= min(_MOST_SLOTS, max(2, survey.cells / 2))
    has_am_or_pm = 0 in survey.clocks
    fills_a_day = slots >= 12 and latest >= 17
    return recur and 6 <= latest <= 24 and (name in TIME_OF_DAY_NAMES or has_am_or_pm or fills_a_day)


def choose_clock(spec: ColumnSpec, survey: Survey) -> tuple[str, UnreadableValue | Notice | None]:
    """Beside 1:03:44, 34:47 is minutes and seconds; beside 14:03:44, 8:30 is a time of day."""
    short, long = survey.clocks.get(1), survey.clocks.get(2)  # the most hours, by the number of colons
    found = MINUTES if survey.traits["lap"] or (short and long and _are_minutes(short, long)) else CLOCK
    clock = spec.known.date_format if spec.known and spec.known.date_format else found
    if not (short and long):
        return clock, None
    example = survey.first[":"]
    times = f"Times in '{spec.name}' such as '{example.text}' on line {example.line:,}"
    if clock == CLOCK and found == MINUTES:
        detail = f"{times} seem to be minutes and seconds, but the model reads hours and minutes. Write all as h:mm:ss."
        return clock, UnreadableValue(detail, spec.name, example.line)
    reading = "minutes and seconds" if clock == MINUTES else "hours and minutes"
    message = f"{times} were read as {reading}. Write all as h:mm:ss if that is wrong."
    return clock, Notice(code="time_guessed", column=spec.name, line=example.line, message=message)


def _are_minutes(short: float, long: float) -> bool:
    """Minutes stay under 60, and go with few hours. The less they could be hours of a day, the more are allowed."""
    most_hours = 24 if short > 24 else 6
    return short < 60 and long < most_hours
