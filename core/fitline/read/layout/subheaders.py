"""The rows of a header beside the main row of names: groups above it; sub-names, questions and units below it."""

import re
from collections import Counter
from collections.abc import Sequence

from fitline.data.cells import is_gap
from fitline.data.names import fold
from fitline.read.layout.head import Head
from fitline.read.layout.kinds import is_unit, numbers_the_columns, says_no_value, shape_of

# What SurveyMonkey writes under a question that has one column.
_SURVEY_FILLER = re.compile(
    r"(?:open-ended )?response|antwort|offene antwort|réponse(?: ouverte)?|respuesta(?: abierta)?|resposta", re.I
)
_QUALTRICS_CODE = re.compile(r"""\{["']ImportId["']""")
_CLOSING_BRACKETS = re.compile(r"[(\[（](.{1,20})[)\]）]$")
_LONGEST_GROUP_NAME = 40
_MOST_STRAY_WORDS = 3  # different ones in a row of data; a row of names has one for each column
_FEWEST_LABEL_ROWS = 10


def continues_names(head: Head, row: int) -> bool:
    """Whether a row directly under names holds more names."""
    if not head.has_rows_after(row) or head.rows[row] == head.rows[row - 1]:
        return False
    if is_survey_row(head, row):
        return True
    if head.count_values(row) or _has_gap_marks(head, row) or head.count_recurring(row):
        return False
    if _has_units(head, row) and not tells_columns_apart(head, row):
        return False
    # One word alone is more likely a stray text in the first row of data, which must be reported.
    words = head.count_words(row)
    if words > 1:
        return not has_strays(head, row) and _cannot_be_data(head, row)
    return words + _count_foreign_labels(head, row) > 1


def tells_columns_apart(head: Head, row: int) -> bool:
    """Whether the row above is not enough for names: it spans columns, or is the top of a data frame's header."""
    return _is_spanned(head, row) or names_the_index(head, row + 1)


def _cannot_be_data(head: Head, row: int) -> bool:
    """Whether a row of words under names is more than a row of data with words for numbers: North,trace,ND."""
    label = head.cell(row, 0)
    if not label or head.is_keyed or tells_columns_apart(head, row):
        return True
    if len(set(head.value_cells(row))) > _MOST_STRAY_WORDS:
        return True
    if head.has_rows_after(row) and describes_columns(head, row + 1):
        return True
    return any(_explains_name(head.cell(row, column), head.cell(row - 1, column)) for column in head.value_kinds)


def _explains_name(cell: str, name: str) -> bool:
    """A question, a caption with a unit in brackets, or the name spelt out: `Height in cm` under `height`."""
    bracketed = _CLOSING_BRACKETS.search(cell)
    if bracketed and is_unit(bracketed[1]):
        return True
    spells_out = len(name) > 2 and fold(cell).startswith(fold(name))
    return spells_out or cell.endswith(("?", "？"))


def is_survey_row(head: Head, row: int) -> bool:
    """SurveyMonkey's answer choices, which leave the respondent's id blank; or Qualtrics' questions above its codes."""
    if head.count_values(row):
        return False
    if not head.cell(row, 0) and (any(map(_SURVEY_FILLER.fullmatch, head.rows[row])) or _lists_choices(head, row)):
        return True
    return head.has_rows_after(row) and _has_survey_codes(head, row + 1) and row > 0 and head.is_wide(row - 1)


def is_under_questions(head: Head, row: int) -> bool:
    """Whether a row is the second of a survey's header."""
    return row > 0 and head.fill[row - 1] > 1 and is_survey_row(head, row)


def _lists_choices(head: Head, row: int) -> bool:
    """Whether the row names columns that the one above leaves blank, and has nothing in the value columns."""
    if 0 not in head.value_kinds or head.value_cells(row) or not head.count_words(row - 1):
        return False
    return any(cell and not head.cell(row - 1, column) for column, cell in enumerate(head.rows[row]))


def _has_survey_codes(head: Head, row: int) -> bool:
    return bool(_QUALTRICS_CODE.match(head.cell(row, 0)))


def _has_gap_marks(head: Head, row: int) -> bool:
    """N/A is written in data, and never in names. A dash is written in both."""
    return any(is_gap(cell) and cell.strip("-—") for cell in head.value_cells(row))


def _count_foreign_labels(head: Head, row: int) -> int:
    """In how many columns of a few repeated labels the row has something else, such as a question."""
    below = [other for other in head.filled if other > row and head.is_wide(other)]
    if len(below) < _FEWEST_LABEL_ROWS:
        return 0
    columns = [column for column in head.outer_columns if head.cell(row, column) and column not in head.value_kinds]
    return sum(_is_foreign_label(head, row, column, below) for column in columns)


def _is_foreign_label(head: Head, row: int, column: int, below: list[int]) -> bool:
    labels = Counter(head.cell(other, column) for other in below)
    del labels[""]
    if not labels or min(labels.values()) < 2:
        return False
    cell = head.cell(row, column)
    is_long = len(cell) > 2 * max(map(len, labels))
    return is_long or cell.endswith(("?", "？")) or not head.cell(row, 0)


def has_strays(head: Head, row: int) -> bool:
    """Whether a row with words for numbers is data all the same: A0, None, None."""
    cells = head.value_cells(row)
    if not head.gap_words.isdisjoint(cells):
        return True
    label = head.cell(row, 0)
    non_values = sum(map(says_no_value, cells))
    if not label or tells_columns_apart(head, row):
        return non_values == len(cells)
    label_shapes = {shape_of(head.cell(other, 0)) for other in head.sample if other != row}
    is_code = any(map(str.isdigit, label)) and shape_of(label) in label_shapes
    is_one_word_repeated = len(cells) > 1 and len(set(cells)) == 1
    return is_code or is_one_word_repeated or 2 * non_values >= len(cells)


def _is_spanned(head: Head, row: int) -> bool:
    """Whether the row above leaves some of this row's value columns without a name of their own."""
    above = [head.cell(row - 1, column) for column in head.value_kinds if head.cell(row, column)]
    return any(above) and len(set(above) - {""}) < len(above)


def numbers_the_groups(head: Head, row: int) -> bool:
    """Whether a row of numbers is the lower half of the names: 2020, 2021 under Population, and again under GDP."""
    if not row or not head.has_rows_after(row) or numbers_the_columns(head.rows[row]):
        return False
    above = row - 1
    if head.fill[above] < 2 or head.is_comment(above) or head.count_values(above):
        return False
    data_has_labels = all(head.cell(other, 0) for other in head.sample if other > row)
    lacks_label = data_has_labels and head.cell(row, 0) in ("", head.cell(above, 0))
    is_spanned = _is_spanned(head, row)
    cells = head.value_cells(row)
    distinct = len(set(cells))
    if lacks_label and is_spanned and all(map(str.isdecimal, cells)) and 1 < distinct <= len(cells) / 2:
        return True
    repeats_in_groups = is_spanned and distinct < len(cells)
    return (lacks_label or repeats_in_groups) and head.has_years(row)


def names_the_index(head: Head, row: int) -> bool:
    """Under a header of two rows, pandas gives the first column's name a row of its own."""
    if row >= len(head.rows) or head.fill[row] != 1 or not head.cell(row, 0):
        return False
    return 0 in head.value_kinds and head.has_words(row)


def names_groups(head: Head, row: int) -> bool:
    """Whether a row has names that span several columns, as merged cells leave them; not a title or a detail."""
    cells = head.rows[row]
    columns = [column for column, cell in enumerate(cells) if cell]
    if not columns or head.is_comment(row) or len(cells) < head.usual_fill:
        return False
    if any(":" in cell or "：" in cell or len(cell) > _LONGEST_GROUP_NAME for cell in cells):
        return False
    is_title_or_detail = columns in ([0], [0, 1])
    is_in_the_corner = len(columns) == 1 and columns[0] >= head.usual_fill - 1
    return not is_title_or_detail and not is_in_the_corner


def describes_columns(head: Head, row: int) -> bool:
    """Whether a row is units, types, column numbers, a rule of dashes, survey codes or Eurostat's GEO (Labels)."""
    if not head.has_rows_after(row):
        return False
    is_caption = head.cell(row, 0).endswith(("(Labels)", "(Codes)")) and not head.value_cells(row)
    if is_caption or numbers_the_columns(head.rows[row]) or _has_survey_codes(head, row):
        return True
    return _has_units(head, row) and not head.count_values(row) and not head.count_recurring(row)


def is_only_units(head: Head, row: int) -> bool:
    """Whether a row can only describe columns. `name, years` could also name them."""
    first = head.cell(row, 0)
    return describes_columns(head, row) and (not first or is_unit(first) or not _has_units(head, row))


def _has_units(head: Head, row: int) -> bool:
    """N/A has the form of a unit, and a dash may stand for none. As gaps, they count only beside real units."""
    cells = head.value_cells(row)
    if not head.gap_words.isdisjoint(cells):
        return False
    units = [cell for cell in cells if is_unit(cell)]
    return 2 * len(units) >= len(cells) and not all(map(is_gap, units))


def joined_names(rows: Sequence[Sequence[str]]) -> list[tuple[str, ...]]:
    """The parts of each column's name, from the top. A name covers the columns to its right that are named below."""
    tidy = [[" ".join(cell.split()) for cell in row] for row in rows]
    width = max(map(len, rows))
    for row in tidy:
        row += [""] * (width - len(row))
        row[0] = re.sub(r"^[#%]+ (?!of )", "", row[0])  # as numpy and MATLAB mark a line of names
    names: list[tuple[str, ...]] = []
    previous: Sequence[str] = [""] * len(rows)
    for cells in zip(*tidy, strict=True):
        top = next((level for level, cell in enumerate(cells) if cell), 0)
        previous = [*previous[:top], *cells[top:]]
        parts = list(dict.fromkeys(filter(None, previous)))
        if len(parts) > 1 and _SURVEY_FILLER.fullmatch(parts[-1]) and not tidy[-1][0]:
            parts.pop()
        names.append(tuple(parts))
    return names
