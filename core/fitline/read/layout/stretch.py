"""Rows under the header as they were parsed, before those that are not data are taken out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitline.arrays import Indices, Mask
from fitline.data.cells import PADDING
from fitline.read.grid import Chunk, Findings, Header, Lines
from fitline.read.strings import Bytes, as_mask, first_bytes, is_text, trimmed

NO_INDICES: Indices = np.arange(0)
_MAY_BE_PADDING = np.isin(np.arange(256), [character.encode()[0] for character in PADDING])  # by a cell's first byte
_MOST_COLUMNS = 60  # of a row that is looked at cell by cell
_LONG_BLANK = 50  # rows


@dataclass(frozen=True)
class Stretch:
    """Rows count from 0 within the chunk."""

    chunk: Chunk
    header: Header
    is_last: bool  # of the file's chunks
    is_whole_table: bool
    # Which of some lines have cells, though perhaps empty ones. In CSV, `,,` has three and an empty line has none.
    has_cells: Callable[[Indices], Mask] = lambda lines: np.ones(len(lines), bool)
    overfull: Indices = field(default_factory=NO_INDICES.copy)  # the lines that had values beyond the last column

    def __len__(self) -> int:
        return len(self.chunk)

    @property
    def width(self) -> int:
        return len(self.chunk.columns)

    @cached_property
    def starts(self) -> Bytes | None:
        """The first byte of each row, which rules out nearly all rows for most rules. None for typed numbers."""
        first = self.chunk.columns[0]
        return first_bytes(first) if is_text(first) else None

    @cached_property
    def blank(self) -> Indices:
        return self._rows_equal_to([])

    def _rows_equal_to(self, row: Sequence[str]) -> Indices:
        first_cell = row[0] if row else ""
        return rows_equal_to(self.chunk.columns, row, self._rows_that_may_start_with(first_cell))

    def _rows_that_may_start_with(self, cell: str) -> Indices:
        if self.starts is None:
            may_be_empty = not cell and self.chunk.columns[0].null_count
            return np.arange(len(self)) if may_be_empty else NO_INDICES
        may_match = _MAY_BE_PADDING.copy()  # which includes 0, for an empty cell
        for spelling in (cell, cell.lower(), cell.upper()):
            may_match[list(spelling.encode()[:1])] = True
        return np.flatnonzero(may_match.take(self.starts))

    @cached_property
    def filled(self) -> Indices:
        return np.delete(np.arange(len(self)), self.blank)

    @cached_property
    def repeated_header(self) -> Indices:
        """The rows that repeat one of the header's."""
        repeats = [self._rows_equal_to(row) for row in self.header.rows]
        return np.unique(np.concatenate([NO_INDICES, *repeats]))

    @cached_property
    def occupied(self) -> Indices:
        """The rows that are neither blank nor a repeat of the header."""
        return np.delete(np.arange(len(self)), np.concatenate([self.blank, self.repeated_header]))

    @cached_property
    def ends_table(self) -> bool:
        """Blank rows may run on for many chunks, and then the table ends in the first of those."""
        tail = self.blank[-_LONG_BLANK:]
        ends_blank = len(tail) == _LONG_BLANK and tail[0] == len(self) - _LONG_BLANK
        return self.is_last or bool(ends_blank)

    @cached_property
    def is_spaced_out(self) -> bool:
        """Whether blank rows are so common that they set nothing apart."""
        gaps = int(np.count_nonzero(np.diff(self.filled) > 1))
        return 2 * gaps >= len(self.filled)

    def cells(self, row: int) -> list[str]:
        """A row's first cells as trimmed text."""
        cells = (column[row].as_py() for column in self.chunk.columns[:_MOST_COLUMNS])
        return [_as_written(cell) for cell in cells]

    def line(self, row: int) -> int:
        return int(self.chunk.lines[row])

    def above(self, row: int, findings: Findings) -> "Stretch":
        """The table, if it ends before this row."""
        columns = [cells[:row] for cells in self.chunk.columns]
        chunk = replace(
            self.chunk, columns=columns, lines=self.chunk.lines[:row], findings=self.chunk.findings + findings
        )
        return replace(self, chunk=chunk, is_last=True)


def _as_written(cell: object) -> str:
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return "" if cell is None else str(cell).strip(PADDING)


def without_rows(chunk: Chunk, *groups: Indices) -> Chunk:
    """The chunk less these rows, which are counted in `skipped`."""
    rows = np.concatenate(groups)
    if not len(rows):
        return chunk
    keep = np.ones(len(chunk), bool)
    keep[rows] = False
    mask = pa.array(keep)
    columns = [cells.filter(mask) for cells in chunk.columns]
    skipped = Lines.of(chunk.lines[~keep]).merged(chunk.findings.skipped)
    return replace(chunk, columns=columns, lines=chunk.lines[keep], findings=replace(chunk.findings, skipped=skipped))


def rows_equal_to(columns: Sequence[pa.Array], row: Sequence[str], rows: Indices) -> Indices:
    """Those of the rows that have just these cells, in upper or lower case."""
    for cells, text in zip(columns, chain(row, repeat("")), strict=False):
        if not len(rows):
            break
        if not text and not is_text(cells):
            rows = rows[as_mask(cells.is_null())[rows]]
        elif is_text(cells):
            written = pc.utf8_lower(trimmed(cells.take(rows)))
            rows = rows[as_mask(pc.equal(written, pc.utf8_lower(text)), null=not text)]
        else:
            return NO_INDICES
    return rows
