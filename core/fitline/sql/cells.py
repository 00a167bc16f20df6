"""Cells of numbers and dates, read as `data/cells.py` reads them. The query cannot know its table's types.

A spelling that only the server reads, such as `1,5 kg`, stops the query: it is never taken for another value.
"""

import re
from itertools import product

from fitline.data.cells import PLAIN_NUMBER, numeric_codes
from fitline.data.dates import ISO, match_date
from fitline.data.table import Column
from fitline.data.zones import find_zone
from fitline.features.cycles import ROUNDING, Cycle
from fitline.features.sql_row import Sql, Value
from fitline.sql.dialects.dialect import Dialect
from fitline.sql.steps import Steps

_MISSING_MARKS = ("", "na", "n/a", "nan", "null")  # the commonest, since each column lists them
_FIELD_WIDTHS = {"%Y": [4], "%m": [1, 2], "%d": [1, 2]}


def read_number(column: Column, dialect: Dialect, steps: Steps) -> Sql:
    """A double, or NULL for a gap."""
    cell = dialect.cell(column.name)
    text_codes = [code for code in column.missing_values if not PLAIN_NUMBER.fullmatch(code)]
    is_filled = _is_filled(cell, text_codes, dialect)
    refusal = _refusal(column, dialect.as_text(cell), dialect)
    number = steps.named("cells", f"{column.name} (cell)", dialect.number(cell, is_filled, refusal))
    if codes := numeric_codes(column.missing_values):
        is_code = dialect.is_among(number, codes)
        unless_coded = dialect.sql("CASE WHEN NOT is_code THEN x END", x=number, is_code=is_code)
        return steps.named("spellings", f"{column.name} (less codes)", unless_coded)
    return number


def read_date(column: Column, dialect: Dialect, steps: Steps) -> Sql:
    """Days since 1970, or NULL for a gap. It is read from its text, which is ISO 8601 for every type of date."""
    cell = dialect.cell(column.name)
    is_filled = _is_filled(cell, list(column.missing_values), dialect)
    trimmed = dialect.sql("CASE WHEN is_filled THEN TRIM(x) END", is_filled=is_filled, x=dialect.as_text(cell))
    written = steps.named("cells", f"{column.name} (cell)", trimmed)
    text = written
    if column.date_format and (rearranged := _in_iso_order(text, column.date_format, dialect)):
        text = steps.named("spellings", f"{column.name} (ISO)", rearranged)
    after_time = dialect.sql("LTRIM(SUBSTRING(x, 11), ' T0123456789:.')", x=text)
    offset = steps.named("offsets", f"{column.name} (offset)", after_time)

    seconds = dialect.seconds(dialect.sql("SUBSTRING(x, 1, LENGTH(x) - LENGTH(tail))", x=text, tail=offset))
    if column.zone:
        seconds = dialect.case(offset, [("", seconds)], _in_zone(seconds, offset, column.zone, dialect))
    template = (
        "COALESCE(CASE WHEN x LIKE '____-__-__%' AND SUBSTRING(tail, 1, 1) IN ('', 'Z', '+', '-') "
        "THEN seconds / 86400 END, CASE WHEN x <> '' THEN refusal END)"
    )
    days = dialect.sql(template, x=text, tail=offset, seconds=seconds, refusal=_refusal(column, written, dialect))
    return steps.named("days", f"{column.name} (days)", days)


def phase(cycle: Cycle, days: Sql, dialect: Dialect) -> Sql:
    """As `cycles.phase`. SQL's % keeps the sign of a date before 1970, so the remainders are written out."""
    if cycle == "hour":
        return dialect.sql("CAST(FLOOR((d + e - FLOOR(d + e)) * 24) AS INT)", d=days, e=ROUNDING)
    if cycle == "weekday":
        return dialect.sql("CAST(FLOOR(d + e) - 7 * FLOOR((d + e) / 7) AS INT)", d=days, e=3 + ROUNDING)
    return dialect.month(days)


def _is_filled(cell: Sql, codes: list[str], dialect: Dialect) -> Sql:
    # Some databases lower every letter, and some only A to Z.
    lowered = [spelling for code in codes for spelling in (code.lower(), code.encode().lower().decode())]
    marks = list(dict.fromkeys([*_MISSING_MARKS, *lowered]))
    text = dialect.sql("LOWER(TRIM(x))", x=dialect.as_text(cell))
    return dialect.sql("NOT is_mark", is_mark=dialect.is_among(text, marks))


def _refusal(column: Column, text: Sql, dialect: Dialect) -> Sql:
    complaint = f"Not a plain {column.type} in {column.name}: "
    return dialect.refusal(dialect.sql("a || b", a=complaint, b=text))


def _in_iso_order(text: Sql, date_format: str, dialect: Dialect) -> Sql | None:
    """For a format of numbers alone, such as 31/01/2024, 1/2/2024 or 202401. Any other text stays as it is."""
    tokens = re.findall("%.?|.", date_format, re.DOTALL)
    is_known = all(token in _FIELD_WIDTHS or token in "-/. 年月日" for token in tokens)
    if not is_known or "%Y" not in tokens or date_format == ISO:
        return None
    branches = []
    for widths in product(*(_FIELD_WIDTHS.get(token, [1]) for token in tokens)):
        layout = list(zip(tokens, widths, strict=True))
        example = "".join("1" * width if token in _FIELD_WIDTHS else token for token, width in layout)
        if match_date(example, date_format):  # fields that touch have no short form
            branches.append(_rearranged(text, layout, dialect))
    return dialect.case(None, branches, text)


def _rearranged(text: Sql, layout: list[tuple[str, int]], dialect: Dialect) -> tuple[Sql, Sql]:
    """Whether the text has a format's tokens at these widths, and if so its ISO form."""
    pattern = ""
    fields: dict[str, Value] = {"%m": "01", "%d": "01"}
    for token, width in layout:
        if token in _FIELD_WIDTHS:
            digits = dialect.sql("SUBSTRING(x, place, size)", x=text, place=len(pattern) + 1, size=width)
            fields[token] = dialect.sql("'0' || x", x=digits) if width == 1 else digits
        pattern += "_" * width if token in _FIELD_WIDTHS else token
    rest = dialect.sql("SUBSTRING(x, place)", x=text, place=len(pattern) + 1)
    iso = dialect.sql("y || '-' || m || '-' || d || rest", y=fields["%Y"], m=fields["%m"], d=fields["%d"], rest=rest)

    fits = dialect.sql("x LIKE alone OR x LIKE with_time", x=text, alone=pattern, with_time=f"{pattern} %")
    if set(pattern) == {"_"}:  # no format of bare digits may take 2024-01 for one of its own
        fits = dialect.sql("fits AND NOT x LIKE '%-%'", fits=fits, x=text)
    return fits, iso


def _in_zone(seconds: Sql, offset: Sql, zone: str, dialect: Dialect) -> Sql:
    """From a clock that is `offset` from UTC, written as Z, +02, +0530 or +05:30, to the zone's."""
    digits = dialect.sql("REPLACE(REPLACE(tail, 'Z', '+00'), ':', '') || '00'", tail=offset)
    template = (
        "clock - 3600 * CAST(SUBSTRING(hhmm, 1, 3) AS INT) "
        "- 60 * CAST(SUBSTRING(hhmm, 1, 1) || SUBSTRING(hhmm, 4, 2) AS INT)"
    )
    utc = dialect.sql(template, clock=seconds, hhmm=digits)
    rules = find_zone(zone)
    fixed_offset = rules.utcoffset(None) if rules else None
    if fixed_offset is None:
        return dialect.in_zone(utc, zone)
    return dialect.sql("utc + ahead", utc=utc, ahead=fixed_offset.total_seconds())
