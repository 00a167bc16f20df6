"""The rows of one sheet. Columns of numbers stay numbers; other cells become the text that a CSV file would hold."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any

import pyarrow as pa
from python_calamine import CalamineSheet, CellError, MergedCellsNotLoaded, MergedCellsNotSupported

from fitline.data.table import Column
from fitline.notices import Notice, counted, listing
from fitline.options import ReadOptions
from fitline.read.columns.plain import has_two_readings
from fitline.read.columns.specs import file_columns
from fitline.read.formats.markup import Markup
from fitline.read.grid import Header, Limits, Lines
from fitline.read.layout.head import HEAD_ROWS
from fitline.read.layout.header import find_header

_TOTAL_ROWS = 5  # at the end of a sheet, where a formula most likely sums up its column


@dataclass(frozen=True)
class Sheet:
    """The rectangle of a sheet that holds cells."""

    cells: CalamineSheet
    markup: Markup = field(default_factory=Markup)

    @property
    def top(self) -> int:
        return self.cells.start[0] if self.cells.start else 0

    @property
    def left(self) -> int:
        return self.cells.start[1] if self.cells.start else 0

    def rows(self) -> Iterator[list[Any]]:
        """The rows, with 0.12 as 12% where the sheet shows it so: that is what the same table holds as CSV."""
        if not self.cells.start:
            return
        rows: Iterator[list[Any]] = self.cells.iter_rows(preserve_errors=True, empty_as_none=True)
        for index, row in islice(enumerate(rows), self.top, None):
            for column in self.markup.percents.get(index, ()):
                place = column - self.left
                if 0 <= place < len(row) and type(row[place]) in (int, float):
                    row[place] = _as_percentage(row[place])
            yield row

    def header(self, options: ReadOptions, limits: Limits, known: Sequence[Column]) -> Header:
        first_line = self.top + 1
        unwanted = max((options.header_row or 0) - first_line, 0)
        count = min(unwanted + HEAD_ROWS, self.cells.height)
        head = [[_text(cell) or "" for cell in row] for row in islice(self.rows(), count)]
        return find_header(head, range(first_line, first_line + len(head)), options, limits, known)

    def body(self, header: Header) -> Iterator[list[object]]:
        """The table's rows under the header. A cell merged down a column belongs to every row that it spans."""
        merges = self._merges()
        spanning: list[tuple[int, int, object]] = []  # column, last row, value
        for index, row in enumerate(islice(self.rows(), header.size, None), self.top + header.size):
            if merges:
                spanning = [(column, last, value) for column, last, value in spanning if last >= index]
                spanning += [(column, last, row[column]) for column, last in merges.get(index, ())]
                for column, _, value in spanning:
                    row[column] = value
            yield row if header.columns is None else row[header.columns]

    def _merges(self) -> dict[int, list[tuple[int, int]]]:
        """Cells merged down one column, by their first row: the column and the last row."""
        merges = defaultdict(list)
        with suppress(MergedCellsNotLoaded, MergedCellsNotSupported):
            for (first, column), (last, last_column) in self.cells.merged_cell_ranges:
                if column == last_column and 0 <= column - self.left < self.cells.width:
                    merges[first].append((column - self.left, last))
        return merges

    def notices(self, header: Header) -> list[Notice]:
        """Where the table that is read differs from the one that its author sees."""
        first_column = self.left + (header.columns.start if header.columns else 0)
        names = dict(enumerate((column.name for column in file_columns(header)), first_column))
        first_row = self.top + header.size
        return [*self._hiding_notices(names, first_row), *self._formula_notices(names, first_row)]

    def _hiding_notices(self, names: dict[int, str], first_row: int) -> Iterator[Notice]:
        end = self.top + self.cells.height
        hidden = Lines.of([row + 1 for row in self.markup.hidden_rows if first_row <= row < end])
        if hidden.count:
            message = (
                f"The sheet hides or filters out {counted(hidden.count, 'row')}, read like the others: {hidden}. "
                "To leave them out, copy the visible rows to a new sheet."
            )
            yield Notice(code="hidden_rows", message=message, count=hidden.count, line=hidden.first[0])
        columns = [name for column, name in names.items() if column in self.markup.hidden_columns]
        if columns:
            message = f"The sheet hides {listing(columns)}. Hidden columns are read like the others."
            yield Notice(code="hidden_columns", message=message, columns=columns)

    def _formula_notices(self, names: dict[int, str], first_row: int) -> Iterator[Notice]:
        end = self.top + self.cells.height
        columns = []
        lines = []
        for column, name in names.items():
            rows = [row for row in self.markup.unsaved.get(column, ()) if row >= first_row]
            are_totals = 2 * len(rows) < end - first_row and all(row >= end - _TOTAL_ROWS for row in rows)
            if rows and not are_totals:
                columns.append(name)
                lines.append(min(rows) + 1)
        if columns:
            message = (
                f"Formulas in {listing(columns)} have no saved value, so they read as empty or 0. A program wrote "
                "the workbook without working them out. Open it in Excel or LibreOffice, save it, and send it again."
            )
            yield Notice(code="unsaved_formulas", message=message, columns=columns, line=min(lines))


def _as_percentage(fraction: float) -> str:
    percent = Decimal(f"{fraction:.15g}").scaleb(2)  # in floating point, 0.07 × 100 is not 7
    return f"{_text(float(percent))}%"


def column_cells(cells: Sequence[object]) -> pa.Array:
    """Float64 if all are numbers, and else text."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {float}:
        return pa.array(cells, pa.float64())
    if kinds == {date}:
        return pa.array(cells, pa.date32()).cast(pa.string())
    if kinds == {str} and "" not in cells:
        return pa.array(cells, pa.string())
    return pa.array(list(map(_text, cells)), pa.string())


def _text(cell: object) -> str | None:
    match cell:
        case None | "":
            return None
        case bool():
            return str(cell).lower()
        case float() if cell.is_integer() and abs(cell) < 2**63:
            return str(int(cell))
        case float() if has_two_readings(repr(cell)):
            return f"{cell!r}0"  # the extra zero keeps a typed 1.234 from being taken for a thousand and more
        case date() | time():
            return cell.isoformat().replace("T", " ")
        case timedelta() if cell >= timedelta(0):
            return _duration(cell)
        case CellError():
            return cell.value
    return str(cell)


def _duration(length: timedelta) -> str:
    """Such as 26:03:44 or 00:01:23.456. A workbook keeps thousandths of a second; finer digits are rounding errors."""
    seconds, thousandths = divmod(round(length / timedelta(milliseconds=1)), 1000)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    fraction = f".{thousandths:03}" if thousandths else ""
    return f"{hours:02}:{minutes:02}:{seconds:02}{fraction}"
