"""The few rows of a chunk at which a section may open, found without visiting each row."""

import string
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitline.arrays import Indices
from fitline.read.columns.spellings import gap_marks
from fitline.read.layout.kinds import are_years
from fitline.read.layout.notes import lone_words
from fitline.read.layout.section import Section
from fitline.read.layout.stretch import NO_INDICES, Stretch
from fitline.read.strings import as_mask, first_bytes, is_text, trimmed

_MOST_OPENINGS = 12  # of each kind, at either end of a chunk
_FEW_TITLES = 4
_VALUE_COLUMNS = 4  # that are searched for names

# By a cell's first byte in UTF-8. Beyond ASCII, only the ranges of signs such as £ and € are no letters.
_STARTS_LETTER = np.isin(np.arange(256), [*string.ascii_letters.encode(), *range(0xC3, 0xE2), *range(0xE3, 0x100)])
_STARTS_NUMBER = np.isin(np.arange(256), list(b"0123456789-+."))


def find_sections(stretch: Stretch) -> Iterator[Section]:
    """In order. Openings among one section's titles and names are part of that one."""
    first_data_row = 0
    for row in _openings(stretch):
        if row >= first_data_row:
            section = Section.at(stretch, row)
            first_data_row = section.first_data_row
            yield section


def _openings(stretch: Stretch) -> list[int]:
    """Rows after a blank one, titles, and rows that may be names."""
    kinds = [_rows_after_blanks(stretch), _titles(stretch), stretch.repeated_header, _rows_with_words(stretch)]
    if not stretch.header.value_columns or are_years(stretch.header.titles[-2:]):
        kinds.append(_rows_with_own_names(stretch))
    openings: set[int] = set()
    for rows in kinds:
        openings.update(rows[:_MOST_OPENINGS].tolist(), rows[-_MOST_OPENINGS:].tolist())
    return sorted(openings)


def _rows_after_blanks(stretch: Stretch) -> Indices:
    if not len(stretch.blank) or stretch.is_spaced_out:
        return NO_INDICES
    return stretch.filled[np.diff(stretch.filled, prepend=-1) > 1]


def _titles(stretch: Stretch) -> Indices:
    """Where lone words are common, they are labels in rows of gaps."""
    rows = lone_words(stretch)
    return rows if len(rows) <= _FEW_TITLES else NO_INDICES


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
