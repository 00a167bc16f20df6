"""Where a table ends and another begins. A blank row, a title or names open a section, which may be either."""

import re
import string
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Indices
from core.errors import UnreadableFile
from core.names import fold
from core.tables.grid import Chunk, Header, Lines
from core.tables.kinds import are_years, cell_kind, says_no_value
from core.tables.notes import footnotes, lone_words
from core.tables.spellings import gap_marks
from core.tables.stretch import NO_INDICES, Stretch
from core.tables.strings import as_mask, first_bytes, is_text, matching, trimmed
from core.tables.summaries import Comparison
from core.tables.sums import MOST_COLUMNS
from core.tables.totals import is_total_label

_MOST_OPENINGS = 12  # of each kind, at either end of a chunk
_MOST_TITLE_ROWS = 4
_LONGEST_SUMMARY = 400  # rows
_SAMPLE_ROWS = 12
_VALUE_COLUMNS = 4  # that are searched for names

# By a cell's first byte in UTF-8. Beyond ASCII, only the ranges of signs such as £ and € are no letters.
_STARTS_LETTER = np.isin(np.arange(256), [*string.ascii_letters.encode(), *range(0xC3, 0xE2), *range(0xE3, 0x100)])
_STARTS_NUMBER = np.isin(np.arange(256), list(b"0123456789-+."))

_SUMMARY = (
    "summary|(?:sub|grand )?totals?|sums?|averages?|means?|statistics|overview|pivot|zusammenfassung|summen?|gesamt"
    "|mittelwerte?|übersicht|auswertung|résumé|synthèse|totaux|moyennes?|resumen|totales"
)
_CHINESE_SUMMARY = "汇总|合计|总计|小计|平均|均值"
_SUMMARY_TITLE = re.compile(
    rf"(?:\w+ )?(?:{_SUMMARY})(?: (?:table|statistics)| (?:by|per|of|for|nach|pro|je|par|por) .*)?:?"
    rf"|.*(?:{_CHINESE_SUMMARY})[表值]?[:：]?"
)
_HINT_OF_SUMMARY = re.compile(rf"\b(?:{_SUMMARY}|by|per|nach|count|annual|quarterly)\b|{_CHINESE_SUMMARY}|统计|按")


def up_to_next_table(stretch: Stretch, *, keeps_sections: bool) -> Stretch:
    """The stretch without any second table. With `keeps_sections`, a summary in the same columns counts as data."""
    sections = _sections(stretch)
    for section in sections:
        section.refuse_rearranged_names()
        if section.has_other_names():
            return _cut(stretch, section)
        if not keeps_sections and section.is_summary():
            return _cut(stretch, section)
    return stretch


def _sections(stretch: Stretch) -> list["_Section"]:
    after_blanks = NO_INDICES
    if len(stretch.blank) and not stretch.is_spaced_out:
        after_blanks = stretch.filled[np.diff(stretch.filled, prepend=-1) > 1]
    openings: set[int] = set()
    kinds = [after_blanks, _titles(stretch), stretch.repeated_header, _rows_with_words(stretch)]
    if not stretch.header.value_columns or are_years(stretch.header.titles[-2:]):
        kinds.append(_rows_with_own_names(stretch))
    for rows in kinds:
        openings.update(rows[:_MOST_OPENINGS].tolist(), rows[-_MOST_OPENINGS:].tolist())
    sections: list[_Section] = []
    for row in sorted(openings):
        if not sections or row >= sections[-1].first_data_row:
            sections.append(_Section.at(stretch, row))
    return sections


def _titles(stretch: Stretch) -> Indices:
    """Where lone words are common, they are labels in rows of gaps, unless they speak of a summary."""
    rows = lone_words(stretch)
    if len(rows) <= _MOST_TITLE_ROWS:
        return rows
    words = pc.utf8_lower(stretch.chunk.columns[0].take(rows))
    return rows[matching(words, _HINT_OF_SUMMARY.pattern)]


def _rows_with_words(stretch: Stretch) -> Indices:
    """The rows that may be names: they have a word in a value column, and no number in any."""
    columns = [stretch.chunk.columns[place] for place in stretch.header.value_columns[:_VALUE_COLUMNS]]
    rows = np.arange(len(stretch))
    has_word = np.zeros(len(stretch), bool)
    for cells in columns:
        if not len(rows):
            break
        if len(rows) < len(cells):
            cells = cells.take(rows)
        if not is_text(cells):
            rows = rows[as_mask(cells.is_null())]
            continue
        starts = first_bytes(cells)
        if (starts == ord(" ")).any():
            starts = first_bytes(trimmed(cells))
        others = np.flatnonzero(~_STARTS_NUMBER.take(starts))
        lettered = others[_STARTS_LETTER.take(starts[others])]
        if len(lettered):
            has_word[rows[lettered]] |= ~as_mask(gap_marks(cells.take(lettered)))
        rows = rows[others]
    return rows[has_word[rows]]


def _rows_with_own_names(stretch: Stretch) -> Indices:
    """The rows that start with one of the table's names. Among labels, or as years, names look like data otherwise."""
    first = stretch.chunk.columns[0]
    if not is_text(first) or stretch.width == 1:
        return NO_INDICES
    return np.flatnonzero(as_mask(pc.is_in(first, pa.array(stretch.header.titles))))


def _cut(stretch: Stretch, section: "_Section") -> Stretch:
    """A smaller table is left out. Of a larger one, only the user can say which is meant."""
    line = stretch.line(section.start if section.names_row is None else section.names_row)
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
    is_table = section.title or section.names_row is not None
    return stretch.above(section.start, replace(skipped, other_table=line) if is_table else skipped)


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
        titles = []
        following = stretch.filled[np.searchsorted(stretch.filled, start) :][: _MOST_TITLE_ROWS + 1].tolist()
        row = start
        for row in following:
            cells = [cell for cell in stretch.cells(row) if cell]
            if len(cells) != 1 or stretch.width == 1 or cell_kind(cells[0]) != "word":
                break
            titles.append(fold(cells[0][:200]))
        title = titles[-1] if titles else ""
        if row in stretch.repeated_header or _could_be_names(stretch.cells(row), stretch.header):
            return cls(stretch, start, title, row, row + 1)
        return cls(stretch, start, title, None, max(row, start + 1) if titles else start)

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
        hints_at_summary = any(_HINT_OF_SUMMARY.search(name) for name in self.names)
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
        if not self.stretch.ends_table or self.rows_to_end >= min(self.rows_above, _LONGEST_SUMMARY):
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
        if _SUMMARY_TITLE.fullmatch(self.title) or all(map(is_total_label, labels)):
            return True
        if self._is_one_of_many():
            return self.rows_to_end == len(self.rows) and self._comparison.repeats_totals
        if self._comparison.repeats_totals:
            return True
        is_unlike = self._has_other_shape or self._comparison.is_out_of_range
        hints_at_summary = bool(_HINT_OF_SUMMARY.search(self.title))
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
