"""Tables side by side. An empty column parts them, though it may also only space out the columns of one table."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from fitline.data.names import fold
from fitline.data.table import Column
from fitline.notices import Notice
from fitline.read.grid import Header
from fitline.read.layout.head import Head
from fitline.read.layout.kinds import cell_kind

_MOST_COLUMNS = 500


@dataclass(frozen=True)
class _Band:
    """Neighbouring columns between empty ones."""

    columns: range
    rows: list[int]  # that have a cell in these columns
    words: frozenset[str]  # of the first of those that is about full, which should be the names

    @classmethod
    def of(cls, head: Head, columns: range, start: int) -> "_Band":
        cells = {row: head.rows[row][columns.start : columns.stop] for row in head.filled if row >= start}
        rows = [row for row in cells if any(cells[row])]
        full = (row for row in rows if cells[row].count("") < len(columns) / 2)
        names = cells[next(full, rows[0])]
        return cls(columns, rows, frozenset(fold(name) for name in names if cell_kind(name) == "word"))


def main_columns(head: Head, start: int, known: Sequence[Column]) -> slice | None:
    """The columns of the main table from row `start` on, or None if nothing stands beside it."""
    runs = _runs_of_columns(head, start)
    if len(runs) < 2:
        return None
    bands = [_Band.of(head, columns, start) for columns in runs]
    wanted = {fold(column.name) for column in known}
    main = max(bands, key=lambda band: (len(band.words & wanted), len(band.rows) * len(band.columns)))
    apart = [band for band in bands if band is not main and not band.words & wanted and _is_apart(head, band, main)]
    together = [band.columns for band in bands if band not in apart]
    is_apart_on_left = bands[0] in apart
    if not is_apart_on_left and bands[-1] not in apart:
        return None
    # Empty columns at the left edge stay, so that unnamed columns keep their numbers.
    return slice(together[0].start if is_apart_on_left else 0, together[-1].stop)


def _runs_of_columns(head: Head, start: int) -> list[range]:
    """A lone cell in a row is a title or a note, and may lie anywhere."""
    rows = [head.rows[row] for row in head.filled if row >= start and head.fill[row] > 1]
    width = max(map(len, rows), default=0)
    if width > _MOST_COLUMNS:
        return []

    def is_used(column: int) -> bool:
        return any(column < len(row) and row[column] for row in rows)

    runs = []
    for are_used, run in groupby(range(width), key=is_used):
        if are_used:
            columns = list(run)
            runs.append(range(columns[0], columns[-1] + 1))
    return runs


def _is_apart(head: Head, band: _Band, main: _Band) -> bool:
    """Whether a band is a table of its own: it has the same names again, or its rows are not those of the main one."""
    if len(band.columns) < 2:
        return False  # remarks, or a column still to be filled in
    top_cells = head.rows[band.rows[0]][band.columns.start : band.columns.stop]
    is_grouped = "" in top_cells  # under a name that spans its columns
    if len(band.words) > 1 and band.words == main.words and not is_grouped:
        return True
    full_rows = [row for row in main.rows if _count_cells(head, row, main.columns) > len(main.columns) / 2]
    if not full_rows or band.rows[-1] <= full_rows[0]:
        return len(band.rows) == 1 and len(band.words) < len(band.columns)  # a lone figure, and not columns to fill
    own_rows = [row for row in band.rows if _count_cells(head, row, band.columns) > 1]
    is_solid = 2 * len(own_rows) > band.rows[-1] - band.rows[0]  # unlike columns that are mostly gaps
    rows_beyond = sum(row > band.rows[-1] for row in full_rows) + sum(row > main.rows[-1] for row in own_rows)
    return is_solid and rows_beyond > max(len(full_rows) / 5, 2)


def _count_cells(head: Head, row: int, columns: range) -> int:
    return sum(map(bool, head.rows[row][columns.start : columns.stop]))


def beside_notices(header: Header, first_column: int = 0) -> list[Notice]:
    """`first_column` is where the rows that were searched start in their sheet, from 0."""
    if header.columns is None:
        return []
    first = first_column + header.columns.start + 1
    last = first_column + header.columns.stop
    message = (
        f"Only columns {first} to {last} were read: the cells beyond an empty column form another table. "
        "If they belong to the same rows, delete the empty column."
    )
    return [Notice(code="other_table", message=message)]
