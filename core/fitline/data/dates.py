"""How people write dates. A format finds where a cell's fields lie; one formula turns the fields into days.

The formula takes integers or arrays of them, so one JSON cell and a file's whole column give the same bits.
`strptime` would not do: it knows only the process's language, and takes one cell at a time.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeAlias

from fitline.data.numerals import LONGEST, narrow
from fitline.data.zones import offset_at, offsets_at

# The integer between two positions: of one cell, or of every cell with the same layout.
Digits: TypeAlias = Callable[[int, int], Any]

ISO = "%Y-%m-%d"
CLOCK = "%H:%M"  # a time with no date; the hours may pass 24, as in a duration
MINUTES = "%M:%S"  # a duration whose hours are left out when there are none: 34:47, 1:03:44
CLOCKS = (CLOCK, MINUTES)
SERIAL = "serial"  # a spreadsheet's count of days
SERIAL_OF_1970 = 25569
LAST_SERIAL = 1e6  # in the year 4637
FIRST_YEAR = 1950  # of the hundred that two digits stand for, unless a column says otherwise
_DAYS_TO_1970 = 719_468  # from 1 March of the year 0

# English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_NAMES = (
    "jan january januar jän jänner janv janvier ene enero gen gennaio janeiro januari",
    "feb february februar fév févr février febrero febbraio fev fevereiro februari",
    "mar march mär märz mrz mars marzo março mrt maart",
    "apr april avr avril abr abril aprile",
    "may mai mayo mag maggio maio mei",
    "jun june juni juin junio giu giugno junho",
    "jul july juli juil juillet julio lug luglio julho",
    "aug august aoû août ago agosto augustus",
    "sep sept september septembre septiembre set settembre setembro",
    "oct october okt oktober octobre octubre ott ottobre out outubro",
    "nov november novembre noviembre novembro",
    "dec december dez dezember déc décembre dic diciembre dicembre dezembro",
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_MONTH = rf"(?P<name>{'|'.join(_MONTHS)})\.?"
_HALF = r"[ap]\.?m\.?|上午|下午"
# A zone given by name is left aside, since CST is both Chicago and China.
_OFFSET = r"(?P<east>[-+])(?P<zone_hour>\d\d)(?::?(?P<zone_minute>\d\d))?"
_ZONE = rf"(?:(?P<utc>z|utc|gmt)|[a-z]{{2,3}}t|(?:utc|gmt)?{_OFFSET})"
_TIME = (
    r"(?P<early>上午|下午)? ?(?P<hour>\d{1,2})[:.h时点](?P<minute>\d\d)"
    r"(?:[:.分](?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?[分秒]?"
    rf" ?(?P<half>{_HALF})? ?{_ZONE}?"
)
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun|die|mit|don|fre|sam|son|lun|mer|jeu|ven|dim)[a-z]*\.?|mardi"
_DIRECTIVES = {
    "Y": r"(?P<year>\d{4})",
    "y": r"(?P<short_year>\d\d)",
    "m": r"(?P<month>\d{1,2})",
    "d": r"(?P<day>\d{1,2})(?:st|nd|rd|th|er)?",
    "b": _MONTH,
    "B": _MONTH,
    "q": r"(?P<quarter>[\d一二三四])",
    "H": r"(?P<hour>\d{1,2})",
    "I": r"(?P<hour>\d{1,2})",
    "M": r"(?P<minute>\d\d)",
    "S": r"(?P<second>\d\d)",
    "f": r"(?P<fraction>\d{1,9})",
    "p": rf"(?P<half>{_HALF})",
    "z": _ZONE,
    "Z": "(?P<utc_name>utc|gmt)",
    "a": r"[^\W\d]++\.?",
    "A": r"[^\W\d]++",
}
_LITERALS = {
    " ": r"(?:[-/., ]++(?:de )?|(?<=\d)(?=[^\W\d])|(?<=[^\W\d])(?=\d))",
    ".": r"\. ?",
    "日": "[日号]?+",
    "第": "第?+",
}

YEAR_FIRST = (ISO, "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日")  # no one writes these with the day in the middle
FORMATS = (
    *YEAR_FIRST,
    *(order.replace(" ", mark) for order in ("%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y") for mark in "/.-"),
    *("%y/%m/%d", "%y-%m-%d", "%y年%m月%d日", "%Y%m%d", "%Y%m%dT%H%M%S", "%Y%m%dT%H%M%S%z"),
    *("%d-%m月-%y", "%d-%m月-%Y", "%a %b %d %H:%M:%S %z %Y"),
    *("%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y", "%a %b %d %H:%M:%S %Y"),
    *("%Y-%m", "%Y/%m", "%m/%Y", "%m-%Y", "%Y年%m月", "%YM%m", "%b %Y", "%Y %b", "%b %y"),
    *("%Y Q%q", "Q%q %Y", "%Y年第%q季度"),
)
# These look like numbers, so they are tried only on a column that is known to hold dates.
NUMBER_LIKE = ("%Y", "%Y年", "%Y%m", "%Y.%m", "%m.%Y", "%Y%m%d%H%M%S")


@lru_cache(maxsize=256)
def pattern_of(date_format: str) -> re.Pattern[str]:
    """The expression for a `strftime` format. Unless the format has a time, any time of day may follow the date."""
    if date_format == CLOCK:
        with_long_hours = _TIME.replace("{1,2}", "{1,4}", 1)
        return re.compile(rf"(?=.*:){with_long_hours}", re.IGNORECASE)
    if date_format == MINUTES:
        return re.compile(r"(?:(?P<hour>\d{1,4}):)?(?P<minute>\d\d?):(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?")
    tokens = re.findall("%.?|.", narrow(date_format), re.DOTALL)
    body = "".join(map(_token_pattern, tokens))
    # Fields that touch have no room for a short one, and 2024.1 may be what a spreadsheet left of 2024.10.
    if re.search("%[YymdHM]%[YymdHM]", date_format) or date_format == "%Y.%m":
        body = body.replace("{1,2}", "{2}")
    if "<hour>" not in body:
        body = rf"(?:(?:{_WEEKDAY}),? )?{body}(?: ?(?:星期|周)[一二三四五六日天])?(?:(?:t|,? +|(?<=日)){_TIME})?"
    try:
        return re.compile(body, re.IGNORECASE)
    except re.error:
        raise ValueError("it has the same field twice") from None


def _token_pattern(token: str) -> str:
    if not token.startswith("%"):
        return _LITERALS.get(token, re.escape(token))
    if token[1:] not in _DIRECTIVES:
        raise ValueError(f"{token} is not part of a date format")
    return _DIRECTIVES[token[1]]


def match_date(text: str, date_format: str) -> re.Match[str] | None:
    return pattern_of(date_format).fullmatch(narrow(text)) if len(text) <= LONGEST else None


def days_of(found: re.Match[str], digits: Digits, zone: str | None, first_year: int) -> tuple[Any, Any]:
    """Days since 1970, and whether the calendar has that moment.

    The clock is the one written. Only given a `zone` is a time that says its offset moved to that zone's clock.
    """
    text = {name: value for name, value in found.groupdict().items() if value}
    field = {name: digits(*found.span(name)) for name, value in text.items() if value.isdigit()}
    day, is_real_day = _calendar_day(text, field, first_year)

    hour, minute, second = field.get("hour", 0), field.get("minute", 0), field.get("second", 0)
    is_real_time = (minute < 60) & (second <= 60)  # 60 is a leap second
    if "year" in found.re.groupindex or "short_year" in field:  # with no date, the hours may pass 24
        is_real_time = is_real_time & (hour * 3600 + minute * 60 + second <= 86400)
    half_of_day = text.get("half") or text.get("early")
    if half_of_day:
        is_after_noon = (half_of_day[0] in "pP下") | (hour > 12)
        hour = hour % 12 + 12 * is_after_noon  # arithmetic, so that it serves one cell and many alike

    seconds = day * 86400 + hour * 3600 + minute * 60 + second
    if zone and text.keys() & {"east", "utc", "utc_name"}:
        offset = field.get("zone_hour", 0) * 3600 + field.get("zone_minute", 0) * 60
        utc = seconds + offset if text.get("east") == "-" else seconds - offset
        seconds = utc + (offset_at(zone, utc) if isinstance(utc, int) else offsets_at(zone, utc))
    fraction = field.get("fraction", 0) / 10 ** len(text.get("fraction", ""))
    return (seconds + fraction) / 86400, is_real_day & is_real_time


def _calendar_day(text: dict[str, str], field: dict[str, Any], first_year: int) -> tuple[Any, Any]:
    """Whole days since 1970, and whether the calendar has that day. `field` holds those of `text` that are digits."""
    year, month, day = field.get("year", 1970), field.get("month", 1), field.get("day", 1)
    if "short_year" in field:
        year = first_year + (field["short_year"] - first_year) % 100
    if "quarter" in text:
        quarter = field.get("quarter", "一二三四".find(text["quarter"]) + 1)
        month = 3 * quarter - 2
    if "name" in text:
        month = _MONTHS.get(text["name"].lower(), 0)
    first = _first_of_month(year, month)
    days_in_month = _first_of_month(year, month + 1) - first
    is_real = (year >= 1000) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= days_in_month)
    return first + day - 1, is_real


def _first_of_month(year: Any, month: Any) -> Any:
    """Days from 1970. Counting years from March puts the leap day last, and five months then take 153 days."""
    years, months_after_march = divmod(12 * year + month - 3, 12)
    leap_days = years // 4 - years // 100 + years // 400
    return 365 * years + leap_days + (153 * months_after_march + 2) // 5 - _DAYS_TO_1970


def digits_of(found: re.Match[str]) -> Digits:
    """For the one cell that was matched."""
    return lambda start, end: int(found.string[start:end])


def parse_date(text: str, date_format: str, zone: str | None = None, first_year: int = FIRST_YEAR) -> float | None:
    """Days since 1970, if the trimmed cell is a real date in that format."""
    found = match_date(text, date_format)
    if not found:
        return None
    days, valid = days_of(found, digits_of(found), zone, first_year)
    return float(days) if valid else None
