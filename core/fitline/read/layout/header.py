"""The header of a sheet or a text file: its names, in one row, several or none, and where the data starts."""

from collections.abc import Sequence

from fitline.data.names import fold
from fitline.data.table import Column
from fitline.errors import InvalidOption, UnreadableFile
from fitline.options import ReadOptions
from fitline.read.grid import Header, Limits, Lines
from fitline.read.layout import subheaders
from fitline.read.layout.beside import main_columns
from fitline.read.layout.head import Head
from fitline.read.layout.kinds import cell_kind
from fitline.read.layout.names_row import find_names_row, is_note_above_names

_MOST_NAME_ROWS = 3
_MOST_DESCRIPTIONS = 3  # rows of units and the like under the names
_MOST_DETAILS = 12
_WIDTH_ROWS = 20  # that show how wide a table without names is


def find_header(
    rows: Sequence[Sequence[str]],
    lines: Sequence[int],
    options: ReadOptions,
    limits: Limits,
    known: Sequence[Column] = (),
) -> Header:
    """`rows` are the file's first, and `lines` their line numbers. `known` are the columns of a model, if any."""
    missing_values = (*(options.missing_values or ()), *(code for column in known for code in column.missing_values))
    head = Head(rows, missing_values)
    if not head.filled:
        raise UnreadableFile("The file is empty. Send a table with a row of column names and rows of data.")
    given = None if options.header_row is None else _given_row(head, lines, options.header_row)
    _refuse_unsplit(head)
    columns = main_columns(head, given or 0, known)
    if columns is not None:
        head = Head([row[columns] for row in head.rows], missing_values)

    names_row = find_names_row(head, known) if given is None else given
    if names_row is None:
        name_rows: list[int] = []
        size = _first_row_of_data(head)
        names: list[tuple[str, ...]] = [()] * max(map(len, head.rows[size : size + _WIDTH_ROWS]))
        repeatable = []
    else:
        data_follows = _is_row_for_model(head, names_row, known)
        is_only_row = given is not None or data_follows
        name_rows = [names_row] if is_only_row else _rows_of_names(head, names_row)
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
        missing_values=missing_values,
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


def _is_row_for_model(head: Head, names_row: int, known: Sequence[Column]) -> bool:
    """Whether these are a model's names, and the row under them is one to answer or to refuse, however odd it looks."""
    row = names_row + 1
    if not known or row == len(head.rows):
        return False
    places = {fold(name): place for place, name in enumerate(head.rows[names_row])}
    if any(fold(column.name) not in places for column in known):
        return False
    if not head.cell(row, 0) or subheaders.is_survey_row(head, row) or subheaders.is_only_units(head, row):
        return False
    value_places = [places[fold(column.name)] for column in known if column.type in ("number", "date")]
    if all(cell_kind(head.cell(row, place)) != "word" for place in value_places):
        return True
    return not subheaders.tells_columns_apart(head, row) and not subheaders.describes_columns(head, row)


def _rows_of_names(head: Head, main: int) -> list[int]:
    """The main row, and those next to it that are part of the names."""
    if subheaders.continues_names(head, main + 1) or subheaders.numbers_the_groups(head, main + 1):
        rows = [main, main + 1]
    elif _is_under_groups(head, main) or subheaders.is_under_questions(head, main):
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
    return not (head.is_full(row - 1) and is_note_above_names(head, row - 1))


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
    """The parts of each column's name."""
    names = subheaders.joined_names([head.rows[row] for row in name_rows])
    below = name_rows[-1] + 1
    if len(name_rows) > 1 and subheaders.names_the_index(head, below):
        names[0] = (head.cell(below, 0),)
    return names
