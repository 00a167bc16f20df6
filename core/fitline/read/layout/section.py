"""A section of the rows under the header, and how it compares with the rows above. `sections` decides by that."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

import numpy as np
import pyarrow.compute as pc

from fitline.arrays import Indices
from fitline.data.names import fold
from fitline.read.grid import Chunk
from fitline.read.layout.footnotes import footnotes
from fitline.read.layout.kinds import are_years, cell_kind, gap_words, says_no_value
from fitline.read.layout.stretch import Stretch
from fitline.read.layout.summaries import Comparison
from fitline.read.layout.sums import MOST_COLUMNS
from fitline.read.strings import is_text

_MOST_TITLE_ROWS = 4
_LONGEST_TITLE = 200  # characters that are looked at
_MOST_COMPARED_ROWS = 400
_SAMPLE_ROWS = 12
_WIDEST_STEP = 10  # between years that name neighbouring columns


@dataclass(frozen=True)
class Section:
    """Titles come first, then perhaps names, then rows. Rows count from 0 within the stretch."""

    stretch: Stretch
    start: int
    title: str  # folded, and empty if there is none
    names_row: int | None  # a row that could be names
    first_data_row: int

    @classmethod
    def at(cls, stretch: Stretch, start: int) -> "Section":
        filled = stretch.filled
        following = filled[np.searchsorted(filled, start) :]
        title, row = "", start
        for row in following[: _MOST_TITLE_ROWS + 1].tolist():
            if not _is_title(stretch, row):
                break
            title = fold("".join(stretch.cells(row))[:_LONGEST_TITLE])
        if row in stretch.repeated_header or _has_only_words(stretch, row) or _has_years_for_names(stretch, row):
            return cls(stretch, start, title, names_row=row, first_data_row=row + 1)
        first_data_row = max(row, start + 1) if title else start
        return cls(stretch, start, title, names_row=None, first_data_row=first_data_row)

    # Where it lies

    @property
    def line(self) -> int:
        """Of its names, or else of its start."""
        return self.stretch.line(self.start if self.names_row is None else self.names_row)

    @cached_property
    def rows(self) -> Indices:
        """Its rows of data, up to the next blank row."""
        occupied = self.stretch.occupied
        rows = occupied[np.searchsorted(occupied, self.first_data_row) :]
        jumps = np.flatnonzero(np.diff(rows) > 1)
        return rows[: jumps[0] + 1] if len(jumps) and not self.stretch.is_spaced_out else rows

    @cached_property
    def earlier_rows(self) -> Indices:
        occupied = self.stretch.occupied
        return occupied[: np.searchsorted(occupied, self.start)]

    @property
    def rows_to_end(self) -> int:
        filled = self.stretch.filled
        return len(filled) - int(np.searchsorted(filled, self.first_data_row))

    @property
    def rows_above(self) -> int:
        """Counted in lines, since most of them may lie in other chunks."""
        return self.stretch.line(self.start) - (self.stretch.header.line or 0) - 1

    @property
    def is_set_apart(self) -> bool:
        follows_blank = self.start - 1 in self.stretch.blank and not self.stretch.is_spaced_out
        return follows_blank or bool(self.title)

    @property
    def has_heading(self) -> bool:
        return self.names_row is not None or bool(self.title)

    @property
    def is_footnote(self) -> bool:
        return self.rows[0] in footnotes(self.stretch)

    @property
    def is_followed_by_header(self) -> bool:
        """Whether the first table goes on further down, for more rows than this section has."""
        repeats = self.stretch.repeated_header
        later = repeats[repeats > self.first_data_row]
        if not len(later):
            return False
        rows_further_down = int(np.count_nonzero(self.stretch.occupied > later[0]))
        return rows_further_down > 2 * len(self.rows)

    @cached_property
    def is_one_of_many(self) -> bool:
        """Whether the table came in sections before, of which this one is no shorter than a third."""
        follows_break = np.diff(self.earlier_rows, prepend=-2) > 1
        lengths = np.diff(np.flatnonzero(follows_break), append=len(self.earlier_rows))
        lengths = lengths[lengths > 1]
        return len(lengths) > 1 and bool(3 * len(self.rows) >= np.median(lengths))

    # Its names

    @cached_property
    def _written_names(self) -> list[str]:
        return [] if self.names_row is None else self.stretch.cells(self.names_row)

    @cached_property
    def names(self) -> list[str]:
        return list(map(fold, self._written_names))

    @cached_property
    def header_names(self) -> list[list[str]]:
        """Each row of the table's header, folded and as wide as `names`."""
        width = len(self.names)
        padding = [""] * width
        return [list(map(fold, (row + padding)[:width])) for row in self.stretch.header.rows]

    @property
    def has_new_names(self) -> bool:
        return self.names_row is not None and self.names not in self.header_names

    @property
    def shares_a_name(self) -> bool:
        return not set(filter(None, self.names)).isdisjoint(chain(*self.header_names))

    @property
    def has_years_for_names(self) -> bool:
        return self.names_row is not None and _has_years_for_names(self.stretch, self.names_row)

    @property
    def is_wider(self) -> bool:
        """Whether its names and its first row both run past the table's columns."""
        titles = self.stretch.header.titles
        last_named = max(column for column, name in enumerate(self.names) if name)
        is_spare_column = not any(titles[last_named:]) and self._kinds_above[last_named] == {"gap"}
        if is_spare_column and self._sample_below[0][last_named]:
            return True
        return bool(np.isin([self.line, self.stretch.line(self.rows[0])], self.stretch.overfull).all())

    @cached_property
    def words_for_values(self) -> dict[int, str]:
        """The names that stand in the table's value columns, by column."""
        value_columns = self.stretch.header.value_columns
        return {column: name for column, name in enumerate(self._written_names) if name and column in value_columns}

    @cached_property
    def may_open_with_names(self) -> bool:
        """Whether nothing shows its new names to be a row of data."""
        if not self.has_new_names or not len(self.earlier_rows) or not len(self.rows) or self._names_recur():
            return False
        if not self.has_values and not (self.is_set_apart and self.stretch.header.value_columns):
            return False
        # Only the first column of a table may lack a name.
        unnamed = [kinds for name, kinds in zip(self.names[1:], self._kinds_below[1:], strict=True) if not name]
        return not any("value" in kinds for kinds in unnamed)

    def _names_recur(self) -> bool:
        """Whether one of them is also a cell: above it in the same column, or below it in place of a value."""
        for cells, name in zip(self.stretch.chunk.columns, self._written_names, strict=False):
            if name and is_text(cells) and pc.any(pc.equal(cells.take(self.earlier_rows), name)).as_py():
                return not self.has_years_for_names
        below = {row[column] for row in self._sample_below for column in self.words_for_values}
        return not below.isdisjoint(self.words_for_values.values())

    # Its rows

    @cached_property
    def labels(self) -> list[str]:
        """The first filled cell of each row."""
        rows = self.rows[:_MOST_COMPARED_ROWS].tolist()
        return [next(filter(None, self.stretch.cells(row)), "") for row in rows]

    @property
    def has_one_row_per_label(self) -> bool:
        return len(set(self.labels)) == len(self.labels)

    @cached_property
    def _sample_below(self) -> list[list[str]]:
        return [self.stretch.cells(row) for row in self.rows[:_SAMPLE_ROWS].tolist()]

    @cached_property
    def _kinds_above(self) -> list[set[str]]:
        step = len(self.earlier_rows) // _SAMPLE_ROWS + 1
        return _kinds_by_column([self.stretch.cells(row) for row in self.earlier_rows[::step].tolist()])

    @cached_property
    def _kinds_below(self) -> list[set[str]]:
        return _kinds_by_column(self._sample_below)

    @property
    def has_values(self) -> bool:
        return any("value" in kinds for kinds in self._kinds_below)

    @cached_property
    def has_other_shape(self) -> bool:
        """Whether a column that had only values has words or is gone, or one that had only words has only values."""
        for column, (above, below) in enumerate(zip(self._kinds_above, self._kinds_below, strict=False)):
            is_gone = below == {"gap"} and column not in self.words_for_values
            has_words_instead = "word" in below and "value" not in below
            if above == {"value"} and (is_gone or has_words_instead):
                return True
            if above == {"word"} and below == {"value"}:
                return True
        return False

    @cached_property
    def comparison(self) -> Comparison:
        rows = np.concatenate([self.earlier_rows, self.rows[:_MOST_COMPARED_ROWS]])
        chunk = self.stretch.chunk
        both = Chunk([cells.take(rows) for cells in chunk.columns[:MOST_COLUMNS]], chunk.lines[rows])
        return Comparison(both, split=len(self.earlier_rows))


def _is_title(stretch: Stretch, row: int) -> bool:
    """One word or phrase in the first or second column."""
    cells = stretch.cells(row)
    text = "".join(cells)
    return stretch.width > 1 and text in cells[:2] and cell_kind(text) == "word"


def _has_only_words(stretch: Stretch, row: int) -> bool:
    """Two or more different words, of which none stands for a gap."""
    cells = [cell for cell in stretch.cells(row) if cell]
    if len(cells) < 2 or len(set(cells)) < len(cells):
        return False
    if not all(cell_kind(cell) == "word" and not says_no_value(cell) for cell in cells):
        return False
    return gap_words(stretch.header.missing_values).isdisjoint(cells)


def _has_years_for_names(stretch: Stretch, row: int) -> bool:
    """Region,2022,2023: years in order after a word, in columns where the rows around have none.

    In a table that is itself named by years, its own first name before them is proof enough.
    """
    label, *cells = stretch.cells(row)
    years = {column: cell.removesuffix("年") for column, cell in enumerate(cells, 1) if cell}
    if not are_years(list(years.values())) or cell_kind(label) not in ("word", "gap"):
        return False
    titles = stretch.header.titles
    if label == titles[0] and are_years(titles[-2:]):
        return True
    steps = [int(later) - int(earlier) for earlier, later in pairwise(years.values())]
    is_in_order = min(steps) > 0 or max(steps) < 0
    if not is_in_order or max(map(abs, steps)) > _WIDEST_STEP:
        return False
    around = range(max(row - _SAMPLE_ROWS, 0), min(row + _SAMPLE_ROWS, len(stretch)))
    neighbours = [stretch.cells(other) for other in around if other != row]
    return not any(_is_like_year(other[column]) for other in neighbours for column in years)


def _is_like_year(cell: str) -> bool:
    """A whole number of the same size, among which a year would not stand out."""
    return len(cell) == 4 and cell.isdecimal() and cell[0] in "12"


def _kinds_by_column(rows: list[list[str]]) -> list[set[str]]:
    """Which of `value`, `word` and `gap` each column has."""
    columns = zip(*rows, strict=True)
    return [{kind if kind in ("word", "gap") else "value" for kind in map(cell_kind, cells)} for cells in columns]
