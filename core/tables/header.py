"""Finding the column names among the first rows of a sheet or a text file: under titles, in two rows, or absent.

Names are told from data by being words above columns of numbers or dates.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from core.errors import InvalidOption, UnreadableFile
from core.names import fold
from core.table import Column
from core.tables import subheaders
from core.tables.beside import main_columns
from core.tables.grid import Header, Limits, Lines
from core.tables.head import Head
from core.tables.kinds import cell_kind

_MOST_NAME_ROWS = 3
_MOST_DESCRIPTIONS = 3  # rows of units and the like under the names
_MOST_DETAILS = 12
_LITTLE_WORDS = frozenset({"of", "the", "for", "and", "with", "is", "are", "der", "und", "für", "von"})
_DETAIL = re.compile(r"[^:：]{1,30}(?:: |：)\S")


def find_header(
    rows: Sequence[Sequence[str]],
    lines: Sequence[int],
    header_row: int | None,
    limits: Limits,
    known: Sequence[Column] = (),
) -> Header:
    """`rows` are the file's first, and `lines` their line numbers. `known` are the columns of a model, if any."""
    head = Head(rows)
    if not head.filled:
        raise UnreadableFile("The file is empty. Send a table with a row of column names and rows of data.")
    given = None if header_row is None else _given_row(head, lines, header_row)
    _refuse_unsplit(head)
    columns = main_columns(head, given or 0, known)
    if columns is not None:
        head = Head([row[columns] for row in head.rows])

    names_row = _names_row(head, known) if given is None else given
    if names_row is None:
        name_rows: list[int] = []
        size = _first_row_of_data(head)
        names: list[tuple[str, ...]] = [()] * max(map(len, head.rows[size : size + 20]))
        repeatable = []
    else:
        data_follows = _is_row_for_model(head, names_row, known)
        name_rows = [names_row] if given is not None or data_follows else _rows_of_names(head, names_row)
        size = names_row + 1 if data_follows else _end_of_header(head, name_rows)
        names = _names(head, name_rows)
        repeatable = [head.rows[row] for row in range(name_rows[0], size) if head.has_words(row)]
    limits.check_width(len(names))
    return Header(
        titles=[" ".join(parts) for parts in names],
        aliases=[parts if len(parts) > 1 else () for parts in names],
        line=lines[name_rows[-1]] if name_rows else None,
        rows=repeatable,
        size=size,
        skipped=Lines.of([lines[row] for row in range(size) if row not in name_rows]),
        value_columns=tuple(column for column in head.value_kinds if column < len(names)),
        is_given=given is not None,
        columns=columns,
    )


def _given_row(head: Head, lines: Sequence[int], header_row: int) -> int:
    if header_row not in lines or not head.fill[lines.index(header_row)]:
        raise InvalidOption(f"header_row is {header_row}, but no row of names starts on that line.", line=header_row)
    return lines.index(header_row)


def _refuse_unsplit(head: Head) -> None:
    """A CSV file that was opened with the wrong delimiter and saved again has each row in one cell."""
    if max(head.fill) > 1 or len(head.filled) < 3:
        return
    cells = ["".join(head.rows[row]) for row in head.filled]
    for mark in ",;\t|":
        is_regular = len({cell.count(mark) for cell in cells}) == 1
        if mark in cells[0] and is_regular and cell_kind(cells[0]) == "word":
            raise UnreadableFile(
                f"Every row is a single cell with {mark!r} inside. Split the cells into columns (in Excel: Data, Text "
                "to Columns), or for a CSV file set delimiter and remove any quotation marks around whole rows."
            )


def _first_row_of_data(head: Head) -> int:
    for row in head.filled:
        if (head.is_wide(row) or head.count_values(row)) and not head.is_comment(row):
            return row
    return head.filled[0]


def _names_row(head: Head, known: Sequence[Column]) -> int | None:
    """The main row of names: the one that looks it, unless another has more of the names that a model needs."""
    rows = _without_preamble(head)
    guess = _names_above_values(head, rows) if head.value_kinds else _names_above_labels(head, rows)
    if not known:
        return guess
    wanted = {fold(name) for column in known for name in (column.name, *column.aliases)}

    def count_wanted(row: int | None) -> int:
        return 0 if row is None else len(wanted.intersection(map(fold, head.rows[row])))

    if count_wanted(guess) >= len(known):
        return guess
    best = max(head.filled, key=lambda row: (count_wanted(row), head.is_wide(row)))
    if count_wanted(best) > count_wanted(guess):
        return best
    learned_without_names = all(re.fullmatch(r"column_\d+", column.name) for column in known)
    if learned_without_names and not head.value_kinds and guess is not None and all(head.rows[guess]):
        return None
    return guess


def _is_row_for_model(head: Head, names_row: int, known: Sequence[Column]) -> bool:
    """Whether these are a model's names, and the row under them is one that it can answer, however odd it looks."""
    row = names_row + 1
    places = {fold(name): place for place, name in enumerate(head.rows[names_row])}
    if not known or row == len(head.rows) or any(fold(column.name) not in places for column in known):
        return False
    if not head.cell(row, 0) or subheaders.is_survey_row(head, row) or subheaders.is_only_units(head, row):
        return False
    value_places = [places[fold(column.name)] for column in known if column.type in ("number", "date")]
    return all(cell_kind(head.cell(row, place)) != "word" for place in value_places)


def _without_preamble(head: Head) -> list[int]:
    """Export details or a summary may form a small table on top. The real one starts with new names after a gap."""
    first_half = head.filled[1 : len(head.filled) // 2 + 1]
    for row in reversed(first_half):
        if row > head.sample[-1] or not _opens_a_table(head, row):
            continue
        above = [other for other in head.filled if other < row]
        is_repeat = any(_folded(head, other) == _folded(head, row) for other in above)
        if not is_repeat and not _holds_the_same_table(head, above):
            return head.filled[len(above) :]
    return head.filled


def _folded(head: Head, row: int) -> set[str]:
    return set(map(fold, head.rows[row]))


def _opens_a_table(head: Head, row: int) -> bool:
    """A full row of words after a blank row or a title."""
    if head.fill[row - 1] >= min(head.usual_fill, 2) or not head.is_full(row):
        return False
    if head.count_values(row) or not head.count_words(row) or subheaders.is_only_units(head, row):
        return False
    return not head.count_recurring(row) and not subheaders.has_strays(head, row)


def _holds_the_same_table(head: Head, rows: list[int]) -> bool:
    """Whether these rows have names, and under them a row like the data."""
    wide = [row for row in rows if head.is_wide(row) and not head.is_comment(row)]
    names = next((row for row in wide if head.count_words(row) and not head.count_values(row)), None)
    if names is None:
        return False
    return any(row > names and head.count_values(row) and not head.count_words(row) for row in wide)


def _names_above_values(head: Head, rows: list[int]) -> int | None:
    candidates: dict[int, int] = {}  # each row of words above the data, and how many it has
    for row in rows:
        values, words = head.count_values(row), head.count_words(row)
        is_above_data = not any(map(head.count_values, candidates)) and row - 1 <= max(candidates, default=row)
        if is_above_data and _is_under_questions(head, row):
            return row - 1
        if values and subheaders.numbers_the_groups(head, row):
            return row - 1
        if values and not words and not head.is_comment(row):
            is_fullest = head.fill[row] > max(candidates.values(), default=0)
            if is_fullest and head.is_wide(row) and _numbers_are_names(head, row, is_first=not candidates):
                return row
            if head.is_full(row):
                break
        if words and (head.is_wide(row) or not head.cell(row, 0)):
            candidates[row] = head.fill[row] - values
    uncommented = [row for row in candidates if not head.is_comment(row)] or list(candidates)[-1:]
    if not uncommented:
        return None
    if head.usual_fill == 1:  # titles and the name look alike, so take the nearest
        return uncommented[-1]
    # The first complete row wins, or else a row of data with stray words could be taken for a better one.
    for row in uncommented:
        if candidates[row] >= head.usual_fill and not _is_note_above_names(head, row):
            return row
    return max(uncommented, key=candidates.__getitem__)


def _names_above_labels(head: Head, rows: list[int]) -> int | None:
    """With no numbers to go by, the first row that is about full; unless its words recur below, as labels do."""
    wide = (row for row in rows if head.is_wide(row) and head.fill[row] >= head.usual_fill - 1)
    names = next((row for row in wide if not _is_note_above_names(head, row)), rows[0])
    is_data = head.count_recurring(names) > head.fill[names] / 2
    return None if is_data else names


def _is_note_above_names(head: Head, row: int) -> bool:
    """Whether a row as wide as the table is a sentence or a list of details, with a better row of names to follow."""
    names = _next_row_of_names(head, row)
    if names is None:
        return False
    cells = [cell for cell in head.rows[row] if cell]
    is_marked = head.is_comment(row) or bool(_DETAIL.match(cells[0]))
    if not head.value_kinds:  # the first row of data passes for names too, so more proof is needed
        is_set_apart = names > row + 1
        is_narrower = head.fill[row] < head.fill[names]
        signs = [is_set_apart, is_marked, is_narrower, _is_prose(cells)]
        return sum(signs) > 1
    is_misfit = len(head.rows[row]) != len(head.rows[names])
    facts = [cell for cell in cells if cell_kind(cell) in ("number", "date")]
    return is_marked or is_misfit or len(facts) == 1 or _is_prose(cells)


def _next_row_of_names(head: Head, row: int) -> int | None:
    """The first row below that fits the table and has only words; None if data comes first."""
    for below in head.filled:
        if below <= row or not head.is_full(below) or head.fill[below] > head.width:
            continue
        if head.count_recurring(below) or (head.count_values(below) and not head.count_words(below)):
            return None
        is_stray = bool(head.value_kinds) and subheaders.has_strays(head, below)
        if is_stray or subheaders.is_only_units(head, below) or not head.has_rows_after(below):
            return None
        if not head.count_values(below):
            return below
    return None


def _is_prose(cells: list[str]) -> bool:
    """A sentence that has been split at its commas or its spaces: `Sales by region, monthly, in euros`."""
    first, *rest = cells
    runs_on = " " in first and not first.islower() and all(cell[0].islower() for cell in rest)
    return runs_on or not _LITTLE_WORDS.isdisjoint(rest[:-1])


def _numbers_are_names(head: Head, row: int, *, is_first: bool) -> bool:
    """Whether a row of numbers is names after all: 2021, 2022, 2023, or the 0, 1, 2 of an unnamed data frame."""
    cells = head.value_cells(row)
    is_in_order = sorted(set(cells)) in (cells, cells[::-1])
    if len(cells) > 2 and is_in_order and head.has_years(row):
        return True
    series = _even_series(cells)
    others = [other for other in head.sample if head.cell(other, 0) != head.cell(row, 0)]  # names may be repeated
    if not series or any(_even_series(head.value_cells(other)) for other in others):
        return False
    counts_columns = series[:2] in ([0, 1], [1, 2]) and (len(series) > 2 or not head.cell(row, 0))
    return head.has_years(row) or (counts_columns and is_first)


def _even_series(cells: list[str]) -> list[int]:
    """The first cells as numbers, if they are small whole ones at equal steps; else nothing."""
    first = cells[:24]
    if not all(cell.isdecimal() and len(cell) < 5 for cell in first):
        return []
    numbers = list(map(int, first))
    steps = {after - before for before, after in pairwise(numbers)}
    return numbers if len(steps) == 1 and steps != {0} else []


def _rows_of_names(head: Head, main: int) -> list[int]:
    """The main row, and those next to it that are part of the names."""
    if subheaders.continues_names(head, main + 1) or subheaders.numbers_the_groups(head, main + 1):
        rows = [main, main + 1]
    elif _is_under_groups(head, main) or _is_under_questions(head, main):
        rows = [main - 1, main]
    else:
        return [main]
    # A third row makes long names, so it joins them only if two leave some columns with the same name.
    names = [parts for parts in _names(head, rows) if parts]
    is_ambiguous = len(set(names)) < len(names)
    if is_ambiguous and _is_under_groups(head, rows[0]):
        return [rows[0] - 1, *rows]
    lacks_names = len(names) < head.usual_fill
    below = rows[-1] + 1
    is_more_names = subheaders.continues_names(head, below) or subheaders.numbers_the_groups(head, below)
    if (is_ambiguous or lacks_names) and is_more_names:
        return [*rows, below]
    return rows


def _is_under_groups(head: Head, row: int) -> bool:
    if not row or not subheaders.names_groups(head, row - 1):
        return False
    return not (head.is_full(row - 1) and _is_note_above_names(head, row - 1))


def _is_under_questions(head: Head, row: int) -> bool:
    return row > 0 and head.fill[row - 1] > 1 and subheaders.is_survey_row(head, row)


def _end_of_header(head: Head, name_rows: list[int]) -> int:
    """The row at which the data starts."""
    row = name_rows[-1] + 1
    if len(name_rows) > 1 and subheaders.names_the_index(head, row):
        return row + 1
    if 1 < len(name_rows) < _MOST_NAME_ROWS and subheaders.continues_names(head, row):
        row += 1
    if len(name_rows) > 1:
        row = _after_details(head, row)
    for _ in range(_MOST_DESCRIPTIONS):
        following = next((other for other in head.filled if other >= row), None)
        if following is None or not subheaders.describes_columns(head, following):
            break
        row = following + 1
    return row


def _after_details(head: Head, start: int) -> int:
    """A header of many rows may go on to describe each series, with captions such as Unit above a column of dates."""
    for row in range(start, min(start + _MOST_DETAILS, len(head.rows))):
        has_caption = 0 in head.value_kinds and cell_kind(head.cell(row, 0)) == "word"
        if not has_caption or head.count_values(row):
            return row
    return start


def _names(head: Head, name_rows: list[int]) -> list[tuple[str, ...]]:
    names = subheaders.joined_names([head.rows[row] for row in name_rows])
    below = name_rows[-1] + 1
    if len(name_rows) > 1 and subheaders.names_the_index(head, below):
        names[0] = (head.cell(below, 0),)
    return names
