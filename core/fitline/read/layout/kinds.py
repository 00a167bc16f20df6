"""What a cell or a row looks like, before any column has a type."""

import re
from collections.abc import Sequence
from functools import lru_cache

import pyarrow as pa

from fitline.data import names
from fitline.data.cells import PADDING, PLAIN_NUMBER, is_gap
from fitline.data.dates import CLOCK, FORMATS, match_date
from fitline.data.numerals import LONGEST, is_currency, narrow, parse_numeral

_SAMPLE_CELLS = 20
_UNIT = re.compile(
    r"[(\[（].*[)\]）]|[-=:+]{3,}|-|%|‰|units?|einheit|unité|单位.*|in .{1,12}|°.?|℃|㎡|\S{1,5}/\S{1,5}"
    r"|[kcmµμ]?(?:m[23²³]?|g|l|s)|[kmg]wh?|[hk]pa|hz|ppm|ppb|mph|mpg|rpm|bar|lbs?|ft|sq ?ft|min|hrs?|pcs|stück|t|h"
    r"|(?:year|month|week|day|hour|minute|second|euro|dollar|point)s?|jahre|monate|tage|ans|mois|jours|percent|count"
    r"|<\w{2,6}>|numeric|number|integer|int|float|double|string|continuous|discrete|\d\d?[snd]"  # types and formats
    r"|avg|smp|tot|deg ?[cfk]|volts?|[mk]?[vaw]"
    r"|[百千万亿]*(?:元|美元|人|户|个|件|吨|米|平方米|公里|公斤|千克|岁|年|天|小时|次)",
    re.IGNORECASE,
)
_NO_VALUE = re.compile(
    r"none|nil|missing|unknown|undefined|pending|error|tbd|n\.?[ars]\.?|no data|not \w+|keine?|fehlt|unbekannt|inconnu"
    r"|[无空缺]|未知|未填|不详",
    re.IGNORECASE,
)
DIGIT_FIRST = r"^\W{0,3}\d"
_DIGIT_FIRST = re.compile(DIGIT_FIRST)
_COMMENT = re.compile(r"[#%!](?:\s|$)|##|//|```")
_COLUMN_NUMBER = re.compile(r"[(\[](\d+)[)\]](?: ?=.*)?")


@lru_cache(maxsize=4096)
def _kind_of_short_text(cell: str) -> str:
    """Remembered, since the rules for a header ask about the same cells many times."""
    numeral = parse_numeral(cell)
    if numeral and not numeral.is_worded:
        has_unit = numeral.unit and not is_currency(numeral.unit)
        return "amount" if has_unit else "number"
    is_date = any(match_date(cell, date_format) for date_format in (*FORMATS, CLOCK))
    return "date" if is_date else "word"


def cell_kind(cell: str) -> str:
    """`gap`, `number`, `amount` (a number with a unit), `date` or `word`."""
    cell = cell.strip(PADDING)
    if PLAIN_NUMBER.fullmatch(cell):
        return "number"
    if is_gap(cell):
        return "gap"
    if len(cell) > LONGEST or not re.search(r"[-\d]", cell):
        return "word"
    return _kind_of_short_text(cell)


def starts_with_digit(cell: str) -> bool:
    """A quick and rough sign of a number or a date. Signs and a currency may come first."""
    return _DIGIT_FIRST.match(cell) is not None


def is_comment_line(text: str) -> bool:
    return _COMMENT.match(text) is not None


def are_values(cells: pa.Array) -> bool:
    """Whether most of the first cells are numbers or dates, so that a word among them is out of place."""
    kinds = [cell_kind(cell) for cell in cells[:_SAMPLE_CELLS].to_pylist() if cell]
    return 2 * kinds.count("word") < len(kinds)


def is_unit(cell: str) -> bool:
    return _UNIT.fullmatch(cell) is not None or is_currency(cell)


def says_no_value(cell: str) -> bool:
    """Words that stand in for a number. They are not gaps, as None may mean zero, but neither are they names."""
    return _NO_VALUE.fullmatch(cell) is not None


def gap_words(missing_values: Sequence[str]) -> set[str]:
    """The codes in that option, for whichever column: rows are told apart before the columns have names."""
    return {item.rpartition("=")[2] for item in names.expand(missing_values, [])}


def shape_of(label: str) -> str:
    """What codes of one series share: A0 for both A7 and A12."""
    return re.sub(r"\d+", "0", label)


def are_years(cells: Sequence[str]) -> bool:
    return len(cells) > 1 and all(len(cell) == 4 and cell.isdecimal() and 1800 <= int(cell) <= 2100 for cell in cells)


def numbers_the_columns(row: Sequence[str]) -> bool:
    """Official tables number their columns: (1), (2), (3) = (1) + (2); or in China 甲, 1, 2."""
    cells = [narrow(cell) for cell in row if cell]
    if cells[:1] in (["甲"], ["栏次"]) and len(cells) > 3:
        return cells[1:] == [str(number) for number in range(1, len(cells))]
    if len(cells) > 2 and not row[0] and cells == [f"-{number}" for number in range(1, len(cells) + 1)]:
        return True  # what a spreadsheet makes of (1)
    numbers = [int(found[1]) for cell in cells if (found := _COLUMN_NUMBER.fullmatch(cell[:LONGEST]))]
    return len(numbers) >= max(len(cells) - 1, 2) and numbers == list(range(1, len(numbers) + 1))
