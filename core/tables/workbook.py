"""Excel workbooks. Columns of numbers stay numbers; other cells become the text that a CSV file would hold."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotLoaded,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from core.errors import FitlineError, InvalidOption, UnreadableFile
from core.names import fold
from core.notices import Notice, listing
from core.options import ReadOptions
from core.table import Source
from core.tables.archive import Archive, check_extent
from core.tables.body import data_rows
from core.tables.grid import Chunk, Grid, Header, Limits, Task
from core.tables.header import HEAD_ROWS, find_header
from core.tables.percents import Percents, percent_cells

_TWO_READINGS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def open_workbook(path: Path, options: ReadOptions, limits: Limits, scoring: bool) -> Grid:
    limits.check_size(path.stat().st_size)
    with _refusing_damage():
        archive = Archive.open(path, limits)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
            wanted = [_named_sheet(options.sheet, names)] if options.sheet else [n for n in names if n in shown]
            sheet = _first_table(book, wanted, archive)
        percents = percent_cells(archive, sheet.name) if archive else {}
    limits.check_width(sheet.width)
    first_line = sheet.start[0] + 1 if sheet.start else 1
    count = min(max((options.header_row or 0) - first_line, 0) + HEAD_ROWS, sheet.height)
    with _refusing_damage():
        head = [[_text(cell) or "" for cell in row] for row in islice(_shown(sheet, percents), count)]
    header = find_header(head, range(first_line, first_line + len(head)), options.header_row, limits)
    size = limits.rows_per_block(8 * sheet.width)

    def chunks(as_written: bool) -> Iterator[tuple[Task, float]]:
        rows, done = _unmerged(sheet, _shown(sheet, percents), header.size), header.size
        with _refusing_damage():
            # A short remainder joins the last chunk, so that totals stay with the rows above them.
            while batch := list(islice(rows, size if sheet.height - done > 1.5 * size else None)):
                line, done = first_line + done, done + len(batch)
                yield partial(_chunk, batch, line, header, done >= sheet.height, scoring), done / sheet.height

    source = Source(format="xlsx" if archive else "xls", sheet=sheet.name, header_row=header.line)
    others = [] if options.sheet else [name for name in wanted if name != sheet.name]
    return Grid(header, [chunks], lambda: source, [_other_sheets(sheet.name, others)] if others else [])


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except PasswordError:
        raise UnreadableFile("The workbook has a password. Save a copy without one, and send that.") from None
    except BaseException as error:
        # Damage surfaces as errors of zip, zlib, XML and calamine, and as Rust panics, which are not Exceptions.
        is_damage = isinstance(error, Exception) or type(error).__name__ == "PanicException"
        if not is_damage or isinstance(error, FitlineError | MemoryError):
            raise
        raise UnreadableFile("The workbook is cut short or damaged. Save it again as xlsx or CSV.") from None


def _named_sheet(wanted: str, names: list[str]) -> str:
    matches = [name for name in names if name == wanted] or [name for name in names if fold(name) == fold(wanted)]
    matches += [name for number, name in enumerate(names, 1) if str(number) == wanted.strip()]
    if not matches:
        raise InvalidOption(f"The workbook has no sheet {listing([wanted])}. It has {listing(names, 20)}.")
    return matches[0]


def _first_table(book: CalamineWorkbook, names: list[str], archive: Archive | None) -> CalamineSheet:
    """The first sheet that is more than a cover of a few lines; failing that, the fullest."""
    small = []
    for name in names:
        if archive:
            archive.check_sheet(name)
        sheet = book.get_sheet_by_name(name, load_merged_cells=archive is None or bool(archive.members))
        if sheet.height * sheet.width > 10**6:
            filled = sum(len(row) - row.count(None) for row in islice(_rows(sheet), 10**6 // sheet.width))
            check_extent(name, sheet.height, sheet.width, filled * sheet.height * sheet.width // 10**6)
        if sheet.height > 5 and sheet.width > 1:
            return sheet
        small.append(sheet)
    if not small:
        raise UnreadableFile("The workbook has no visible sheet of cells. Set sheet to read a hidden one.")
    return max(small, key=lambda sheet: (sheet.width > 1 and sheet.height > 2, sheet.height * sheet.width))


def _other_sheets(read: str, others: list[str]) -> Notice:
    message = f"The sheet '{read}' was read. Set sheet to read another: {listing(others)}."
    return Notice(code="other_sheets", message=message, fixes=[{"sheet": name} for name in others[:20]])


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """The rows from the first that holds a cell."""
    if not sheet.start:
        return iter(())
    return islice(sheet.iter_rows(preserve_errors=True, empty_as_none=True), sheet.start[0], None)


def _shown(sheet: CalamineSheet, percents: Percents) -> Iterator[list[Any]]:
    """The rows, with 0.12 as 12% where the sheet shows it so: that is what the same table holds as CSV."""
    top, left = sheet.start or (0, 0)
    for index, row in enumerate(_rows(sheet), top):
        for column in percents.get(index, ()):
            if 0 <= column - left < len(row) and type(cell := row[column - left]) in (int, float):
                row[column - left] = f"{_text(float(Decimal(f'{cell:.15g}').scaleb(2)))}%"  # 0.07 × 100 is not 7
        yield row


def _unmerged(sheet: CalamineSheet, rows: Iterator[list[Any]], skip: int) -> Iterator[list[object]]:
    """The rows after the first `skip`. A cell merged down a column belongs to every row that it spans."""
    top, left = sheet.start or (0, 0)
    merges: dict[int, list[tuple[int, int]]] = defaultdict(list)  # by first row: the column and the last row
    with suppress(MergedCellsNotLoaded, MergedCellsNotSupported):
        for (first, column), (last, last_column) in sheet.merged_cell_ranges:
            if column == last_column and 0 <= column - left < sheet.width:
                merges[first].append((column - left, last))
    spanning: list[tuple[int, int, object]] = []
    for index, row in enumerate(islice(rows, skip, None), top + skip):
        if merges:
            spanning = [span for span in spanning if span[1] >= index]
            spanning += [(column, last, row[column]) for column, last in merges.get(index, ())]
            for column, _, value in spanning:
                row[column] = value
        yield row


def _chunk(rows: list[list[object]], line: int, header: Header, last: bool, scoring: bool) -> Chunk:
    columns = [_cells(cells) for cells in zip(*rows, strict=True)]
    return data_rows(Chunk(columns, np.arange(line, line + len(rows))), header, last, scoring)


def _cells(cells: Sequence[object]) -> pa.Array:
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {float}:
        return pa.array(cells, pa.float64())
    if kinds == {date}:
        return pa.array(cells, pa.date32()).cast(pa.string())
    return pa.array(cells if kinds == {str} and "" not in cells else list(map(_text, cells)), pa.string())


def _text(cell: object) -> str | None:
    match cell:
        case None | "":
            return None
        case bool():
            return str(cell).lower()
        case float() if cell.is_integer() and abs(cell) < 2**63:
            return str(int(cell))
        case float():  # the extra zero keeps a typed 1.234 from being taken for a thousand and more
            return repr(cell) + "0" * bool(_TWO_READINGS.fullmatch(repr(cell)))
        case date() | time():
            return cell.isoformat().replace("T", " ")
        case timedelta() if cell >= timedelta(0):
            minutes, seconds = divmod(round(cell.total_seconds()), 60)
            return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
        case CellError():
            return cell.value
    return str(cell)
