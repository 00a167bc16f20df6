"""What one cell means: a number, a date, a label or a gap. JSON rows and files share these rules."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import lru_cache
from itertools import combinations
from numbers import Integral, Real
from string import ascii_lowercase

from fitline.data.bounds import normalised
from fitline.data.dates import (
    CLOCKS,
    LAST_SERIAL,
    SERIAL,
    SERIAL_OF_1970,
    YEAR_FIRST,
    digits_of,
    match_date,
    parse_date,
)
from fitline.data.durations import duration_of, from_hours, match_duration
from fitline.data.numerals import PLAIN_FLAGS, Mark, Numeral, narrow, parse_numeral
from fitline.data.table import Column

# In lower case. They are gaps among numbers and dates; among labels, most may be answers.
MISSING_MARKS = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan", "nat", "null", "(null)", "\\n", "?", "-", "--", "---"}
    | {".", "..", "...", "…", "—", "——", "/", ":", "k.a.", "k. a.", "n.d.", "n/d", "n.v.", "缺失", "暂无", "暂无数据"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!", "#error!"}
    | {"#nv", "#wert!", "#bezug!", "#zahl!", "#valeur!", "#nom?", "#nombre!", "#n/d", "#¡div/0!", "#¡valor!"}
    | {"#valore!", "#rif!", "#n/b", "#waarde!", "#deel/0!", "0000-00-00", "0000-00-00 00:00:00"}
    | {"(na)", "[x]", "[z]"}
    | {f".{letter}" for letter in ascii_lowercase}  # Stata and SAS
    | {f": {''.join(flags)}" for count in (1, 2) for flags in combinations("bcdenpuz", count)}  # Eurostat
    | {":c", ":u", ":z", ": @c"}
    | {sign * length for sign in "*#" for length in range(1, 33)}  # withheld, or too wide for its cell
    | {"#" * 255}  # as Excel saves a date that it cannot show
)
TRUTHS = {"false": 0.0, "true": 1.0, "falsch": 0.0, "wahr": 1.0, "faux": 0.0, "vrai": 1.0}
PADDING = " \t\r\n\v\f\0\u00a0\u2007\u2009\u202f\u3000\u200b\u200e\u200f\u202a\u202c\u202d\ufeff"
PLAIN_NUMBER = re.compile(r"[-+]?(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")

_ISO_DAY = re.compile(r"[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}")
_ORDINAL_OF_1970 = date(1970, 1, 1).toordinal()
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+|(?:\.[0-9]+)?(?P<exponent>[eE][-+][0-9]{1,2}))")
# NFKC would also rewrite m² and Chinese punctuation, and labels are shown to users.
_PLAIN_LETTERS = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code).isalnum()},  # full width
    **dict.fromkeys(map(ord, "\u00a0\u2007\u2009\u202f\u3000"), ord(" ")),
    ord("’"): ord("'"),  # as word processors replace them
    ord("–"): ord("-"),
}


def is_gap(text: str, codes: tuple[str, ...] = ()) -> bool:
    """Whether a trimmed cell of a number or date column says that there is no value."""
    return narrow(text).lower() in MISSING_MARKS or text in codes


@lru_cache(maxsize=1024)
def numeric_codes(codes: tuple[str, ...]) -> tuple[float, ...]:
    """Missing codes match by value, so that -999 also covers -999.0."""
    return tuple(float(code) for code in codes if PLAIN_NUMBER.fullmatch(code))


def read_number(cell: object, column: Column) -> float:
    """NaN for a gap. A string is in plain form or spelt as in training; anything else is a ValueError."""
    if cell is None:
        return math.nan
    if isinstance(cell, str):
        text = cell.strip(PADDING)
        if is_gap(text, column.missing_values):
            return math.nan
        value = _spelt_number(text, column)
    elif isinstance(cell, (float, int, Real)):  # the abstract check is slow, so it comes last
        overflows = isinstance(cell, int) and cell.bit_length() > 1023
        value = math.inf if overflows else float(cell)
    elif isinstance(cell, timedelta):
        value = from_hours(cell.total_seconds() / 3600, column.unit)
    else:
        raise ValueError("not a number")
    if not math.isfinite(value):
        raise ValueError("not a finite number")
    return math.nan if value in numeric_codes(column.missing_values) else value


def _spelt_number(text: str, column: Column) -> float:
    """NaN if it is no number."""
    is_plain = PLAIN_NUMBER.fullmatch(text) is not None
    # 1.234 is a thousand and more only where training wrote its thousands so.
    if is_plain and not (column.decimal == "," and column.grouped):
        return float(text)
    duration = _duration(text, column) if column.date_format in CLOCKS else None
    if duration is not None:
        return duration
    if numeral := parse_numeral(text):
        return _value(without_flag(numeral, column), column.decimal, column.unit)
    return float(text) if is_plain else TRUTHS.get(text.lower(), math.nan)


def _value(numeral: Numeral, mark: Mark, unit: str | None) -> float:
    spelt = numeral.spell(mark, unit)
    return float("".join(character for character, _ in spelt)) if spelt else math.nan


def without_flag(numeral: Numeral, column: Column) -> Numeral:
    """The numeral with no unit, if in this column its letters are a footnote flag."""
    is_flag = numeral.may_be_flagged and column.unit is None and (column.flagged or numeral.unit in PLAIN_FLAGS)
    return replace(numeral, unit="") if is_flag else numeral


def _duration(text: str, column: Column) -> float | None:
    """None if it is not written as a time, and NaN if no clock shows it."""
    clock = str(column.date_format)
    if match_date(text, clock):
        days = parse_date(text, clock, column.zone)
        return math.nan if days is None else from_hours(days * 24, column.unit)
    found = match_duration(text, clock)
    return float(duration_of(found, digits_of(found), column.unit)) if found else None


def read_date(cell: object, column: Column) -> float:
    """Days since 1970, or NaN for a gap. The cell is in the column's format or ISO 8601; else a ValueError."""
    if isinstance(cell, str):
        text = cell.strip(PADDING)
    elif isinstance(cell, date):
        text = cell.isoformat()
    else:
        text = read_label(cell) or ""
    if is_gap(text, column.missing_values):
        return math.nan
    if _ISO_DAY.fullmatch(text) and "%Y-%d" not in str(column.date_format):  # nearly every date in JSON
        with suppress(ValueError):
            return float(date.fromisoformat(text).toordinal() - _ORDINAL_OF_1970)
    numeral = parse_numeral(text) if column.date_format == SERIAL else None
    if numeral:
        serial = _value(numeral, ".", None)
        if 0 < serial < LAST_SERIAL:
            return serial - SERIAL_OF_1970
    for date_format in date_formats(column):
        days = parse_date(text, date_format, column.zone, column.first_year)
        if days is not None:
            return days
    raise ValueError("not a date")


def date_formats(column: Column) -> tuple[str, ...]:
    """The formats that a date column accepts, its own first."""
    own = () if column.date_format in (None, SERIAL) else (str(column.date_format),)
    return tuple(dict.fromkeys((*own, *YEAR_FIRST, "%Y-%m", "%Y%m%d", "%d %b %Y", "%b %d %Y")))


def write_date(days: float) -> str:
    """ISO 8601, to the millisecond; the date alone at midnight."""
    moment = datetime.max if days > 0 else datetime.min
    with suppress(OverflowError):
        moment = datetime(1970, 1, 1) + timedelta(milliseconds=round(days * 86_400_000))
    return moment.isoformat(timespec="milliseconds").removesuffix(".000").removesuffix("T00:00:00")


def read_label(cell: object) -> str | None:
    """The one spelling of a label, or None for an empty cell: 1, 1.0 and " 1.0" are all "1", and "007" stays."""
    if isinstance(cell, str):
        return _text_label(cell)
    if cell is None:
        return None
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, Integral):
        return str(cell)
    if not isinstance(cell, Real) or not math.isfinite(cell):
        raise ValueError("not a label")
    value = float(cell)
    return str(int(value)) if value.is_integer() and abs(value) < 1e22 else repr(value)


def _text_label(cell: str) -> str | None:
    text = cell.strip(PADDING)
    if not text.isascii():
        text = normalised(text.translate(_PLAIN_LETTERS))
    decimal = _DECIMAL.fullmatch(text)
    if not decimal:
        return text or None
    if decimal["exponent"]:
        return read_label(float(text)) if math.isfinite(float(text)) else text
    text = text.rstrip("0").removesuffix(".")
    return "0" if text == "-0" else text
