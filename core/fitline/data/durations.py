"""How people and programs write a length of time, beyond a clock's 1:03:44. Like dates, these go by their layout."""

import re
from functools import lru_cache
from typing import Any

from fitline.data.dates import MINUTES, Digits
from fitline.data.numerals import LONGEST, narrow

_AMOUNT = r"[0-9]{1,9}(?:\.[0-9]{1,9}|,[0-9]{1,2})?"
_AND = r"\.?,? ?(?:and |und |et )?"
# Single letters count in lower case only: 5M is five million.
_IN_WORDS = re.compile(
    r"(?P<minus>-)?(?=[0-9])"
    rf"(?:(?P<days>{_AMOUNT}) ?(?:d|天|(?i:days?|tage?|jours?)){_AND})?"
    rf"(?:(?P<hours>{_AMOUNT}) ?(?:h|个?小时|(?i:hrs?|hours?|std|stunden?|heures?)){_AND})?"
    rf"(?:(?P<minutes>{_AMOUNT}) ?(?:m|分钟?|(?i:mins?|minute[ns]?)){_AND})?"
    rf"(?:(?P<seconds>{_AMOUNT}) ?(?:s|秒钟?|(?i:secs?|seconds?|secondes?|sek|sekunden?))\.?)?"
)
_ISO = re.compile(
    rf"(?P<minus>-)?P(?=T?[0-9])(?:(?P<days>{_AMOUNT})D)?"
    rf"(?:T(?:(?P<hours>{_AMOUNT})H)?(?:(?P<minutes>{_AMOUNT})M)?(?:(?P<seconds>{_AMOUNT})S)?)?"
)
_TIME = r"(?P<hours>[0-9]{1,6}):(?P<minutes>[0-9]{2})(?::(?P<seconds>[0-9]{2}(?:\.[0-9]{1,9})?))?"
# Python, pandas and PostgreSQL give the days a sign of their own: "-1 day, 23:00:00" is an hour less than nothing.
_DAYS = r"(?P<minus_days>-)?(?P<days>[0-9]{1,6})(?: days?,? | ?d |天 ?)"
_DAYS_AND_TIME = re.compile(rf"{_DAYS}(?:\+|(?P<minus>-))?{_TIME}")
_SIGNED_TIME = re.compile(rf"(?P<minus>-)?(?:(?P<days>[0-9]{{1,6}})\.(?=[0-9]{{2}}:[0-9]{{2}}:))?{_TIME}")  # .NET's too
_SECONDS_IN = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}


def match_duration(text: str, clock: str) -> re.Match[str] | None:
    """`1h 30m`, `1 day, 2:03:00`, `PT90M`, `-0:30` and the like. `clock` is how the column reads 34:47."""
    if len(text) > LONGEST:
        return None
    text = narrow(text)
    signed = _SIGNED_TIME.fullmatch(text)
    if signed and clock == MINUTES and not signed["seconds"]:
        return None
    return signed or _IN_WORDS.fullmatch(text) or _DAYS_AND_TIME.fullmatch(text) or _ISO.fullmatch(text)


def time_unit(unit: str) -> str | None:
    """Which of days, hours, minutes and seconds a numeral's unit is, if any."""
    found = _IN_WORDS.fullmatch(f"1 {unit}")
    return found.lastgroup if found else None


def from_hours(hours: Any, unit: str | None) -> Any:
    """In a column's unit. Where that is no unit of time, hours stay."""
    return hours * (3600 / _seconds_in(unit))


def duration_of(found: re.Match[str], digits: Digits, unit: str | None) -> Any:
    """The length in a column's unit: of one cell, or of every cell with the same layout."""
    signs = found.groupdict()
    seconds = 0.0
    for part, seconds_in_part in _SECONDS_IN.items():
        if found[part]:
            has_own_sign = part == "days" and "minus_days" in signs
            is_negative = signs["minus_days" if has_own_sign else "minus"]
            length = seconds_in_part * _amount(found, part, digits)
            seconds = seconds - length if is_negative else seconds + length
    return seconds / _seconds_in(unit)


@lru_cache(maxsize=64)
def _seconds_in(unit: str | None) -> int:
    return _SECONDS_IN[time_unit(unit or "") or "hours"]


def _amount(found: re.Match[str], part: str, digits: Digits) -> Any:
    start, end = found.span(part)
    whole, _, fraction = found[part].replace(",", ".").partition(".")
    if not fraction:
        return digits(start, end)
    return digits(start, start + len(whole)) + digits(end - len(fraction), end) / 10 ** len(fraction)
