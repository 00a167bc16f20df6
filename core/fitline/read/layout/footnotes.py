"""Notes under a table: the closing rows that hold prose and little else."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitline.arrays import Indices
from fitline.read.layout.kinds import are_values, cell_kind
from fitline.read.layout.notes import is_marked_note, ruled_lines
from fitline.read.layout.stretch import NO_INDICES, Stretch
from fitline.read.strings import trimmed

_MOST_FOOTNOTES = 50
_MOST_FOOTNOTE_CELLS = 8
_LONGEST_STRAY = 10  # characters; a longer text under a column of numbers is a remark


@dataclass(frozen=True)
class _EndRow:
    """A row near the table's end that starts with text and has few cells."""

    stretch: Stretch
    column: int  # of its first cell
    cells: list[str]  # those that are filled

    @classmethod
    def of(cls, stretch: Stretch, row: int) -> "_EndRow | None":
        """None if the row is plainly data."""
        written = stretch.cells(row)
        cells = [cell for cell in written if cell]
        if not 0 < len(cells) <= _MOST_FOOTNOTE_CELLS:
            return None
        is_legend = list(map(cell_kind, cells[:3])) == ["gap", "word"]  # it explains the mark for a gap
        if cell_kind(cells[0]) != "word" and not is_legend and not is_marked_note(cells[0]):
            return None
        found = cls(stretch, written.index(cells[0]), cells)
        if len(cells) > max(stretch.width / 2, 2) and not found.is_marked:
            return None
        return None if found.is_shared_label else found

    @property
    def text(self) -> str:
        return self.cells[0]

    @property
    def is_marked(self) -> bool:
        return is_marked_note(self.text)

    @property
    def has_numbers(self) -> bool:
        return "number" in map(cell_kind, self.cells)

    @cached_property
    def _column_cells(self) -> pa.Array:
        return trimmed(self.stretch.chunk.columns[self.column])

    @property
    def is_shared_label(self) -> bool:
        return bool(pc.sum(pc.equal(self._column_cells, self.text)).as_py() > 1)

    @cached_property
    def _cells_of_data(self) -> pa.Array:
        """Its column, in the rows that have a neighbouring cell too."""
        neighbour = 0 if self.column else min(1, self.stretch.width - 1)
        return self._column_cells.filter(self.stretch.chunk.columns[neighbour].is_valid())

    @property
    def is_under_values(self) -> bool:
        return are_values(self._cells_of_data)

    @property
    def is_longer_than_labels(self) -> bool:
        upper_half = self._cells_of_data[: len(self._cells_of_data) // 2 + 1]
        longest = pc.max(pc.utf8_length(upper_half)).as_py() or 0
        return len(self.text) > 2 * longest


def _is_footnote(row: _EndRow, set_apart: bool) -> bool:
    """A marked note, or words in a row that is too sparse for data."""
    width = row.stretch.width
    fill = len(row.cells)
    is_bare = fill < width and not row.has_numbers
    if row.is_marked and (set_apart or is_bare or row.is_under_values or row.text == "```"):
        return True
    if width == 1:
        return set_apart and row.is_under_values
    if fill > 1:
        is_sparse = 2 * fill <= width or (fill == 2 and is_bare)
        return set_apart and row.column == 0 and is_sparse
    # A lone label may be a row whose other cells are gaps, but not if it is far longer than those higher up.
    is_out_of_place = row.column == 0 and row.is_under_values
    return row.column < 2 and (set_apart or is_out_of_place or row.is_longer_than_labels)


def _is_sure_footnote(row: _EndRow, set_apart: bool) -> bool:
    """A marked note, or a remark where a number or a date would have to be."""
    is_alone = len(row.cells) == 1 and row.stretch.width > 2
    if row.is_marked and (set_apart or is_alone or row.is_under_values or row.text == "```"):
        return True
    is_prose = cell_kind(row.text) == "word" and not row.has_numbers
    is_remark = is_prose and (set_apart or len(row.text) > _LONGEST_STRAY)
    return is_remark and row.is_under_values and _is_footnote(row, set_apart)


def footnotes(stretch: Stretch) -> Indices:
    return _closing_rows(stretch, _is_footnote)


def sure_footnotes(stretch: Stretch) -> Indices:
    """The footnotes that cannot be rows with gaps."""
    return _closing_rows(stretch, _is_sure_footnote)


def _closing_rows(stretch: Stretch, is_note: Callable[[_EndRow, bool], bool]) -> Indices:
    """Going up from the end while rows pass for notes. Less proof is needed of those under a blank or a rule."""
    if not stretch.ends_table:
        return NO_INDICES
    ruled = set(ruled_lines(stretch).tolist())
    last_rows = [row for row in stretch.filled[-_MOST_FOOTNOTES - 1 :].tolist() if row not in ruled]
    start = len(stretch)
    is_unbroken = True  # whether every row below is known to be a note
    for row, above in pairwise(reversed(last_rows)):
        end_row = _EndRow.of(stretch, row)
        if end_row is None or not is_note(end_row, not stretch.is_spaced_out):
            break
        is_set_apart = above < row - 1
        is_unbroken = is_set_apart or (is_unbroken and is_note(end_row, False))
        if is_unbroken:
            start = above + 1
    return np.arange(start, len(stretch))
