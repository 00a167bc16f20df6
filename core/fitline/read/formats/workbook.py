"""Excel workbooks: which sheet to read, and its rows in chunks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from fitline.data.names import fold
from fitline.data.table import Column, Source
from fitline.errors import FitlineError, InvalidOption, UnreadableFile
from fitline.notices import Notice, listing
from fitline.options import ReadOptions
from fitline.read.columns.specs import column_specs
from fitline.read.formats.archive import Archive, check_extent
from fitline.read.formats.markup import Markup, read_markup
from fitline.read.formats.sheets import Sheet, column_cells
from fitline.read.grid import CELL_BYTES, Chunk, Grid, Header, Limits, Places, Task
from fitline.read.layout.beside import beside_notices
from fitline.read.layout.body import Purpose
from fitline.read.layout.stretch import Stretch

_SAMPLE_CELLS = 10**6


def open_workbook(path: Path, options: ReadOptions, limits: Limits, purpose: Purpose) -> Grid:
    limits.check_size(path.stat().st_size)
    with _refusing_damage():
        archive = Archive.open(path, limits)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            candidates = _candidates(book, options.sheet)
            loaded = (_load(book, name, archive) for name in candidates)
            cells = _choose_sheet(loaded, partial(_share_known, options, limits, purpose.known))
        limits.check_width(cells.width)
        sheet = Sheet(cells, read_markup(archive, cells.name) if archive else Markup())
        header = sheet.header(options, limits, purpose.known)
    size = limits.rows_per_block(CELL_BYTES * cells.width)

    def chunks(as_written: Places) -> Iterator[tuple[Task, float]]:
        rows = sheet.body(header)
        done = header.size
        with _refusing_damage():
            while batch := list(islice(rows, _batch_size(size, cells.height - done))):
                line = sheet.top + done + 1
                is_first = done == header.size
                done += len(batch)
                is_last = done >= cells.height
                yield partial(_chunk, batch, line, header, is_first, is_last, purpose), done / cells.height

    source = Source(format="xlsx" if archive else "xls", sheet=cells.name, header_row=header.line)
    others = [name for name in candidates if name != cells.name]
    notices = [_other_sheets(cells.name, others)] if others else []
    notices += beside_notices(header, sheet.left) + sheet.notices(header)
    return Grid(header, [chunks], lambda: source, notices)


def _batch_size(usual: int, remaining: int) -> int | None:
    """None for all the rest. A short remainder joins the last chunk, so that totals stay with the rows above them."""
    return usual if remaining > 1.5 * usual else None


def _candidates(book: CalamineWorkbook, wanted: str | None) -> list[str]:
    """The sheet that was asked for, or else all that are visible."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted:
        return [_named_sheet(wanted, [sheet.name for sheet in sheets])]
    return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]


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
    """By its exact name, its name in any case, or its number."""
    matches = [name for name in names if name == wanted]
    matches += [name for name in names if fold(name) == fold(wanted)]
    matches += [name for number, name in enumerate(names, 1) if str(number) == wanted.strip()]
    if not matches:
        message = f"The workbook has no sheet {listing([wanted])}. It has {listing(names, 20)}."
        raise InvalidOption(message, fixes=[{"sheet": name} for name in names[:20]])
    return matches[0]


def _load(book: CalamineWorkbook, name: str, archive: Archive | None) -> CalamineSheet:
    if archive:
        archive.check_sheet(name)
    cells = book.get_sheet_by_name(name, load_merged_cells=archive is None or bool(archive.members))
    if cells.height * cells.width > _SAMPLE_CELLS:
        sample = islice(Sheet(cells).rows(), _SAMPLE_CELLS // cells.width)
        filled = sum(len(row) - row.count(None) for row in sample)
        likely_filled = filled * cells.height * cells.width // _SAMPLE_CELLS
        check_extent(name, cells.height, cells.width, likely_filled)
    return cells


def _choose_sheet(sheets: Iterable[CalamineSheet], share_known: Callable[[CalamineSheet], float]) -> CalamineSheet:
    """The first that has a model's columns, or with no model the first table. Failing that, the best of them."""
    best = None
    best_merit = (-1.0, False, False, 0)
    for cells in sheets:
        share = share_known(cells)
        is_table = cells.height > 5 and cells.width > 1  # more than a cover of a few lines
        if share == 1 and is_table:
            return cells
        is_small_table = cells.height > 2 and cells.width > 1
        merit = (share, is_table, is_small_table, cells.height * cells.width)
        if merit > best_merit:
            best = cells
            best_merit = merit
    if best is None:
        raise UnreadableFile("The workbook has no visible sheet of cells. Set sheet to read a hidden one.")
    return best


def _share_known(options: ReadOptions, limits: Limits, known: Sequence[Column], cells: CalamineSheet) -> float:
    """The share of a model's columns that the sheet has, with a row under them; 1 if there is no model."""
    if not known:
        return 1
    try:
        limits.check_width(cells.width)
        header = Sheet(cells).header(options, limits, known)
    except FitlineError:  # an empty sheet, or one that is no table
        return 0
    if header.size == cells.height:
        return 0
    specs = column_specs(header, ReadOptions(), known)
    return sum(spec.known is not None for spec in specs) / len(known)


def _other_sheets(read: str, others: list[str]) -> Notice:
    message = f"The sheet '{read}' was read. Set sheet to read another: {listing(others)}."
    return Notice(code="other_sheets", message=message, fixes=[{"sheet": name} for name in others[:20]])


def _chunk(
    rows: list[list[object]], line: int, header: Header, is_first: bool, is_last: bool, purpose: Purpose
) -> Chunk:
    columns = [column_cells(cells) for cells in zip(*rows, strict=True)]
    chunk = Chunk(columns, np.arange(line, line + len(rows)))
    return purpose.data_rows(Stretch(chunk, header, is_last, is_whole_table=is_first and is_last))
