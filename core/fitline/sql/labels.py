"""Cells of a category, matched to its levels as `features/levels.py` matches them.

No database folds case or accents as Python does. So the query lowers A to Z, and lists a label's other spellings.
The model's own lookup says which level each of those means.
"""

import re
import unicodedata
from collections.abc import Iterator

from fitline.data.cells import PADDING, read_label
from fitline.data.table import Column
from fitline.features.levels import Levels, as_number
from fitline.features.sql_row import Sql, Value
from fitline.sql.dialects.dialect import LONGEST_CASE, Dialect
from fitline.sql.steps import Steps

BLANK = ""  # stands for the level of empty cells
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(128) if chr(code).isalnum()}
# What a word processor or a keyboard puts for a plain character, and the one capital that lowers to two characters.
_REPLACED = {"\u00a0": " ", "\u3000": " ", "’": "'", "–": "-", "İ": "i̇"}
_BOOLEAN_WORDS = {"true": ("yes", "y", "t", "on"), "false": ("no", "n", "f", "off")}  # as PostgreSQL's input has them
_TIME = re.compile(r"([0-9]{1,2})(:[0-9]{2})(:[0-9]{2})?(?:\.0+)?")


def padding(dialect: Dialect) -> Sql:
    """What is trimmed off a label, by the characters' numbers, since none can be seen."""
    characters = [dialect.sql("CHR(code)", code=ord(character)) for character in PADDING.replace("\0", "")]
    return dialect.joined(characters)


def is_named_by_label(levels: Levels) -> bool:
    """Few levels go through the query as their labels, which read well. Many go as codes, which index an array."""
    return len(levels.labels) <= LONGEST_CASE


def read_level(column: Column, levels: Levels, spaces: Sql, dialect: Dialect, steps: Steps) -> Sql:
    """The level's label, or NULL if training never saw it; or else its code."""
    gaps = [BLANK, *filter(None, map(read_label, column.missing_values))]
    labels = [label for label in levels.lookup if label not in gaps]
    as_written = _as_in_the_file(dialect.cell(column.name), levels, gaps, dialect)
    text = steps.named("cells", f"{column.name} (cell)", as_written)
    trimmed = dialect.sql("COALESCE(TRIM(x, spaces), '')", x=text, spaces=spaces)
    if labels and is_named_by_label(levels):  # trimming takes longer than all else, and few cells need it
        trimmed = dialect.case(None, [(dialect.is_among(text, labels), text)], trimmed)
    cell = steps.named("trimmed", f"{column.name} (trimmed)", trimmed)
    if any(as_number(label) is not None or label.lower() in ("true", "false") for label in (*labels, *gaps)):
        template = "CASE WHEN is_decimal THEN RTRIM(RTRIM(x, '0'), '.') ELSE x END"
        shortest = dialect.sql(template, is_decimal=dialect.is_decimal(cell), x=cell)
        cell = steps.named("spellings", f"{column.name} (label)", shortest)

    loose_codes = _loose_codes(column, levels)
    loose = dialect.sql("LOWER(x)", x=_replaced(cell, "\n".join(loose_codes), dialect))
    if is_named_by_label(levels):
        branches: list[tuple[Value, Value]] = [(dialect.is_among(cell, gaps), BLANK)]
        if labels:
            branches.append((dialect.is_among(cell, labels), cell))
        loosely = dialect.case(loose, [(key, levels.labels[code] or BLANK) for key, code in loose_codes.items()])
        return steps.named("inputs", column.name, dialect.case(None, branches, loosely))

    unseen_code = len(levels.labels)
    blank_code = unseen_code - 1 if levels.labels[-1] is None else unseen_code
    exactly = dialect.find(cell, levels.lookup | dict.fromkeys(gaps, blank_code))
    loosely = dialect.find(steps.named("lower case", f"{column.name} (lower case)", loose), loose_codes)
    code = dialect.sql("COALESCE(exactly, loosely, unseen)", exactly=exactly, loosely=loosely, unseen=unseen_code)
    return steps.named("inputs", column.name, code)


def _as_in_the_file(cell: Sql, levels: Levels, gaps: list[str], dialect: Dialect) -> Sql:
    """The cell's text. A loader that guesses types makes true of yes, and 7 of 007, which would be unseen labels."""
    text = dialect.as_text(cell)
    branches: list[tuple[Value, Value]] = []
    truths = _truths(levels)
    is_boolean = dialect.is_boolean(cell)
    if truths and is_boolean:
        branches.append((is_boolean, dialect.case(text, truths.items(), text)))
    if width := _padded_width(levels):
        whole = dialect.sql("CASE WHEN x LIKE '%.0' THEN SUBSTRING(x, 1, LENGTH(x) - 2) ELSE x END", x=text)
        padded = dialect.sql("SUBSTRING(zeros, LENGTH(x) + 1) || x", zeros="0" * width, x=whole)
        template = "NOT is_text AND LTRIM(x, '0123456789') = '' AND NOT is_gap"
        is_code = dialect.sql(template, is_text=dialect.is_text(cell), x=whole, is_gap=dialect.is_among(whole, gaps))
        branches.append((is_code, padded))
    return dialect.as_text(dialect.case(None, branches, text)) if branches else text


def _truths(levels: Levels) -> dict[str, str]:
    """The labels that a boolean's true and false stand for, where the model has no such labels itself."""
    truths = {}
    for truth, words in _BOOLEAN_WORDS.items():
        labels = [label for label in levels.lookup if label.lower() in words]
        if len(labels) == 1 and levels.lookup[truth] == levels.lookup.unknown:
            truths[truth] = labels[0]
    return truths


def _padded_width(levels: Levels) -> int | None:
    """That of codes such as 02139 and 10001, which have one length, and so can be given their zeros back."""
    codes = [label for label in levels.lookup if as_number(label) is not None]
    widths = {len(code) for code in codes}
    has_zeros = any(code.startswith("0") and code != "0" for code in codes)
    return widths.pop() if has_zeros and len(widths) == 1 and all(map(str.isdigit, codes)) else None


def _loose_codes(column: Column, levels: Levels) -> dict[str, int]:
    """The code of each spelling that leaves no doubt, with A to Z lowered."""
    lookup = levels.lookup
    written = column.name + "".join(lookup)
    is_east_asian = any(unicodedata.east_asian_width(character) == "W" for character in set(written))
    spellings = [spelling for label in lookup for spelling in _spellings(label, is_east_asian)]
    codes = {}
    for spelling in (*spellings, "true", "false", "1", "0"):
        code = lookup.__missing__(read_label(spelling) or BLANK)  # its loose match, even where one is exact
        if code != lookup.unknown:
            plain = spelling.replace("İ", _REPLACED["İ"])
            codes[plain.encode().lower().decode()] = code  # as bytes, only A to Z are lowered
    if "0" in codes:
        codes.setdefault("-0", codes["0"])  # what is left of -0.0
    return codes


def _spellings(label: str, in_full_width: bool) -> Iterator[str]:
    for cased in (label, label.lower(), label.upper(), label.title(), label.capitalize(), label.casefold()):
        yield cased
        yield unicodedata.normalize("NFD", cased)
    if in_full_width:
        yield label.translate(_FULL_WIDTH)
        yield label.lower().translate(_FULL_WIDTH)
    if time := _TIME.fullmatch(label):
        hours, minutes, seconds = time.groups(default=":00")
        for start in (f"{int(hours)}{minutes}", f"{hours:0>2}{minutes}"):
            yield from (start, start + seconds, f"{start}{seconds}.000000")


def _replaced(text: Sql, labels: str, dialect: Dialect) -> Sql:
    """With plain characters for their look-alikes, where a label has such a character."""
    for odd, plain in _REPLACED.items():
        if plain in labels:
            text = dialect.sql("REPLACE(x, CHR(odd), plain)", x=text, odd=ord(odd), plain=plain)
    return text
