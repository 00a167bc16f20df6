"""Where a table ends and another begins. A blank row, a title or names open a section, which may be either."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from fitline.arrays import Indices
from fitline.data.names import fold
from fitline.errors import UnreadableFile
from fitline.read.grid import Chunk, Findings, Header, Lines
from fitline.read.layout.kinds import are_years, cell_kind, says_no_value
from fitline.read.layout.notes import footnotes
from fitline.read.layout.openings import HINT_OF_SUMMARY, SUMMARY_TITLE, find_openings
from fitline.read.layout.stretch import Stretch
from fitline.read.layout.summaries import Comparison
from fitline.read.layout.sums import MOST_COLUMNS
from fitline.read.layout.totals import is_total_label
from fitline.read.strings import is_text

_MOST_TITLE_ROWS = 4
_LONGEST_SUMMARY = 400  # rows
_LONGEST_TITLE = 200  # characters that are looked at
_SAMPLE_ROWS = 12


def up_to_next_table(stretch: Stretch, *, keeps_sections: bool) -> Stretch:
    """The stretch without any second table. With `keeps_sections`, a summary in the same columns counts as data."""
    for section in _sections(stretch):
        section.refuse_rearranged_names()
        if section.has_other_names():
            return _cut(stretch, section)
        if not keeps_sections and section.is_summary():
            return _cut(stretch, section)
    return stretch


def _sections(stretch: Stretch) -> list["_Section"]:
    sections: list[_Section] = []
    for row in find_openings(stretch):
        if not sections or row >= sections[-1].first_data_row:
            sections.append(_Section.at(stretch, row))
    return sections


def _cut(stretch: Stretch, section: "_Section") -> Stretch:
    """A smaller table is left out. Of a larger one, only the user can say which is meant."""
    line = stretch.line(section.start if section.names_row is None else section.names_row)
    if section.is_followed_by_header:
        detail = f"Another table starts on line {line:,}, between two parts of the first. Delete it, or move it away."
        raise UnreadableFile(detail, line=line)
    if not stretch.ends_table:
        detail = f"Another table starts on line {line:,}. Save each table as a file or a sheet of its own."
        raise UnreadableFile(detail, line=line)
    if section.rows_to_end >= section.rows_above and not stretch.header.is_given:
        lines = [stretch.header.line, line] if stretch.header.line else [line]
        raise UnreadableFile(
            f"Another table starts on line {line:,}. Set header_row to the line of names of the table that you want.",
            line=line,
            fixes=[{"header_row": choice} for choice in lines],
        )
    skipped = Lines.of(stretch.chunk.lines[section.start :])
    other_tables = Lines() if section.names_row is None else Lines.of([line])
    return stretch.above(section.start, Findings(skipped, other_tables=other_tables))


@dataclass(frozen=True)
class _Section:
    stretch: Stretch
    start: int
    title: str  # folded, and empty if there is none
    names_row: int | None
    first_data_row: int

    @classmethod
    def at(cls, stretch: Stretch, start: int) -> "_Section":
        """Titles come first, then perhaps names, then rows."""
        filled = stretch.filled
        following = filled[np.searchsorted(filled, start) :]
        title, row = "", start
        for row in following[: _MOST_TITLE_ROWS + 1].tolist():
            if not _is_title(stretch, row):
                break
            title = fold("".join(stretch.cells(row))[:_LONGEST_TITLE])
        if row in stretch.repeated_header or _could_be_names(stretch.cells(row), stretch.header):
            return cls(stretch, start, title, names_row=row, first_data_row=row + 1)
        first_data_row = max(row, start + 1) if title else start
        return cls(stretch, start, title, names_row=None, first_data_row=first_data_row)

    @cached_property
    def names(self) -> list[str]:
        return [] if self.names_row is None else list(map(fold, self.stretch.cells(self.names_row)))

    @cached_property
    def _own_names(self) -> list[list[str]]:
        """Each row of the table's header, in the same form."""
        width = len(self.names)
        return [list(map(fold, [*row, *[""] * width][:width])) for row in self.stretch.header.rows]

    @cached_property
    def rows(self) -> Indices:
        """Its rows of data, up to the next blank row."""
        occupied = self.stretch.occupied
        rows = occupied[np.searchsorted(occupied, self.first_data_row) :]
        jumps = np.flatnonzero(np.diff(rows) > 1)
        return rows[: jumps[0] + 1] if len(jumps) and not self.stretch.is_spaced_out else rows

    @property
    def rows_to_end(self) -> int:
        filled = self.stretch.filled
        return len(filled) - int(np.searchsorted(filled, self.first_data_row))

    @property
    def rows_above(self) -> int:
        """Counted in lines, since most of them may lie in other chunks."""
        return self.stretch.line(self.start) - (self.stretch.header.line or 0) - 1

    @property
    def is_followed_by_header(self) -> bool:
        """Whether the first table goes on further down, for more rows than this section has."""
        repeats = self.stretch.repeated_header
        later = repeats[repeats > self.first_data_row]
        if not len(later):
            return False
        rows_further_down = int(np.count_nonzero(self.stretch.occupied > later[0]))
        return rows_further_down > 2 * len(self.rows)

    @property
    def is_set_apart(self) -> bool:
        follows_blank = self.start - 1 in self.stretch.blank and not self.stretch.is_spaced_out
        return follows_blank or bool(self.title)

    @cached_property
    def _earlier_rows(self) -> Indices:
        occupied = self.stretch.occupied
        return occupied[: np.searchsorted(occupied, self.start)]

    @cached_property
    def _kinds_below(self) -> list[set[str]]:
        return _kinds_by_column(self.stretch, self.rows[:_SAMPLE_ROWS])

    @cached_property
    def _has_other_shape(self) -> bool:
        """Whether a column that had only values has none, or one that had only words has only values."""
        spread = self._earlier_rows[:: len(self._earlier_rows) // _SAMPLE_ROWS + 1]
        for above, below in zip(_kinds_by_column(self.stretch, spread), self._kinds_below, strict=False):
            if above == {"value"} and "value" not in below:
                return True
            if above == {"word"} and below == {"value"}:
                return True
        return False

    @property
    def _has_values(self) -> bool:
        return any("value" in kinds for kinds in self._kinds_below)

    def refuse_rearranged_names(self) -> None:
        """Files that were joined end to end may have their columns in different orders."""
        if self.names_row is None or self.names in self._own_names or not len(self.rows):
            return
        written = set(self.names) - {""}
        for own in self._own_names:
            moved = [name for name, place in zip(self.names, own, strict=True) if name and name != place]
            is_reordered = written == set(own) - {""}
            # A column may also have been added or dropped, unless the rows are few enough to be a summary.
            is_altered = 2 * len(written & set(own)) > len(written) and 2 * self.rows_to_end > self.rows_above
            if moved and (is_reordered or (is_altered and not self.stretch.header.is_given)):
                line = self.stretch.line(self.names_row)
                raise UnreadableFile(
                    f"Line {line:,} names the columns again, but not as the header does. Give the rows under it the "
                    "same columns in the same order, or save them as a file of their own.",
                    line=line,
                )

    def has_other_names(self) -> bool:
        """Whether it opens with names of its own, and not with a row of data that has stray words."""
        if self.names_row is None or self.names in self._own_names:
            return False
        if not len(self._earlier_rows) or not len(self.rows) or self._names_are_labels():
            return False
        if not self._has_values and not (self.is_set_apart and self.stretch.header.value_columns):
            return False
        unnamed = [kinds for name, kinds in zip(self.names[1:], self._kinds_below[1:], strict=True) if not name]
        if any("value" in kinds for kinds in unnamed):
            return False
        value_columns = [place for place in self.stretch.header.value_columns if place < len(self.names)]
        words = sum(bool(self.names[place]) for place in value_columns)
        shares_a_name = any(name and name in own for own in self._own_names for name in self.names)
        hints_at_summary = any(HINT_OF_SUMMARY.search(name) for name in self.names)
        signs = [self.is_set_apart, bool(self.title), words > 1, shares_a_name, hints_at_summary]
        if len(self.rows) > 1 and self._has_other_shape:
            return bool(words) or any(signs)
        return bool(words) and (sum(signs) > 1 or self._comparison.repeats_totals)

    def _names_are_labels(self) -> bool:
        """Whether one of them is also a cell of the table, in the same column."""
        assert self.names_row is not None
        for cells, name in zip(self.stretch.chunk.columns, self.stretch.cells(self.names_row), strict=False):
            above = cells[: self.start].take(self._earlier_rows)
            if name and is_text(cells) and pc.any(pc.equal(above, name)).as_py():
                return True
        return False

    @cached_property
    def _comparison(self) -> Comparison:
        earlier = self._earlier_rows
        rows = np.concatenate([earlier, self.rows[:_LONGEST_SUMMARY]])
        chunk = self.stretch.chunk
        both = Chunk([cells.take(rows) for cells in chunk.columns[:MOST_COLUMNS]], chunk.lines[rows])
        return Comparison(both, len(earlier))

    def is_summary(self) -> bool:
        """Whether a short section in the same columns sums up the rows above. In doubt, the user is asked."""
        is_near_end = self.stretch.ends_table and self.rows_to_end < min(self.rows_above, _LONGEST_SUMMARY)
        if not is_near_end and not (SUMMARY_TITLE.fullmatch(self.title) and self.is_followed_by_header):
            return False
        if 2 * len(self.rows) > len(self._earlier_rows):
            return False
        has_names = self.names_row is not None
        fewest_rows = 1 if has_names else 2  # a single row is for `totals` to judge
        if len(self.rows) < fewest_rows or not self._has_values or not (has_names or self.is_set_apart):
            return False
        if self.rows[0] in footnotes(self.stretch):
            return False
        labels = (next(filter(None, self.stretch.cells(row))) for row in self.rows)
        if SUMMARY_TITLE.fullmatch(self.title) or all(map(is_total_label, labels)):
            return True
        if self._is_one_of_many():
            return self.rows_to_end == len(self.rows) and self._comparison.repeats_totals
        if self._comparison.repeats_totals:
            return True
        is_unlike = self._has_other_shape or self._comparison.is_out_of_range
        hints_at_summary = bool(HINT_OF_SUMMARY.search(self.title))
        if is_unlike and hints_at_summary:
            return True
        has_heading = has_names or bool(self.title)
        if hints_at_summary or self._comparison.is_out_of_range or (is_unlike and has_heading):
            line = self.stretch.line(self.start)
            raise UnreadableFile(
                f"The rows from line {line:,} on may be a summary of those above. Delete them if so. If they are "
                "data, delete the blank row, title or names above them.",
                line=line,
            )
        return False

    def _is_one_of_many(self) -> bool:
        """Whether the table came in sections before, of which this one is no shorter than a third."""
        earlier = self._earlier_rows
        follows_break = np.diff(earlier, prepend=-2) > 1
        lengths = np.diff(np.flatnonzero(follows_break), append=len(earlier))
        lengths = lengths[lengths > 1]
        return len(lengths) > 1 and 3 * len(self.rows) >= np.median(lengths)


def _is_title(stretch: Stretch, row: int) -> bool:
    """One word or phrase in the first or second column."""
    cells = stretch.cells(row)
    text = "".join(cells)
    return stretch.width > 1 and text in cells[:2] and cell_kind(text) == "word"


def _could_be_names(cells: list[str], header: Header) -> bool:
    """Two or more different words and nothing else; or years, after the table's own first name."""
    names = [cell for cell in cells if cell]
    if len(names) < 2 or len(set(names)) < len(names):
        return False
    if cells[0] == header.titles[0] and are_years(cells[1:]) and are_years(header.titles[-2:]):
        return True
    return all(cell_kind(name) == "word" and not says_no_value(name) for name in names)


def _kinds_by_column(stretch: Stretch, rows: Indices) -> list[set[str]]:
    """Which of `value`, `word` and `gap` each column has in these rows."""
    columns = zip(*map(stretch.cells, rows.tolist()), strict=True)
    return [{kind if kind in ("word", "gap") else "value" for kind in map(cell_kind, cells)} for cells in columns]
