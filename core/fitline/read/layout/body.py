"""Which of the rows under the header are data. That depends on what the file is read for.

A total that is taken for data spoils a fit, so training leaves out what is likely not data. A spare answer does no
harm and a lost row does, so scoring leaves out only what cannot be data.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Indices, Mask
from fitline.data.table import Column
from fitline.read.grid import Chunk, Findings, Lines
from fitline.read.layout import notes, totals
from fitline.read.layout.footnotes import footnotes, sure_footnotes
from fitline.read.layout.sections import up_to_next_table, up_to_other_names
from fitline.read.layout.stretch import NO_INDICES, Stretch, without_rows


def rows_to_learn_from(stretch: Stretch) -> Chunk:
    stretch = up_to_next_table(stretch)
    chunk = without_rows(
        stretch.chunk,
        stretch.blank,
        stretch.repeated_header,
        notes.dashes_for_units(stretch),
        notes.ruled_lines(stretch),
        notes.section_titles(stretch),
        notes.comments(stretch),
        footnotes(stretch),
    )
    likely, doubtful = totals.likely_totals(chunk, stretch.ends_table)
    chunk.findings += Findings(doubtful=Lines.of(chunk.lines[doubtful]))
    return without_rows(chunk, likely)


def rows_to_score(stretch: Stretch) -> Chunk:
    stretch = up_to_other_names(stretch)
    chunk = without_rows(
        stretch.chunk,
        stretch.blank if stretch.width > 1 else _line_spacing(stretch),
        stretch.repeated_header,
        notes.ruled_lines(stretch),
        notes.sure_section_titles(stretch),
        notes.sure_comments(stretch),
        sure_footnotes(stretch),
    )
    chunk = without_rows(chunk, totals.proven_totals(chunk, stretch.ends_table))
    if stretch.width == 1 or not len(stretch.blank):
        return chunk
    is_data = np.isin(stretch.chunk.lines, chunk.lines)
    is_data[_rows_of_gaps(stretch, is_data)] = True
    return without_rows(stretch.chunk, np.flatnonzero(~is_data))


def _rows_of_gaps(stretch: Stretch, is_data: Mask) -> Indices:
    """Rows of empty cells among the data, as pandas writes a row of NaN. Without them the answers would shift."""
    # What each filled row is, between what lies before the chunk and what lies after it.
    neighbour_is_data = np.concatenate([[True], is_data[stretch.filled], [not stretch.ends_table]])
    above = np.searchsorted(stretch.filled, stretch.blank)
    among_data = stretch.blank[neighbour_is_data[above] & neighbour_is_data[above + 1]]
    return np.extract(stretch.has_cells(stretch.chunk.lines[among_data]), among_data)


def _line_spacing(stretch: Stretch) -> Indices:
    """In a table of one column a blank line is a gap, unless one follows the name and every row."""
    is_odd = (stretch.chunk.lines - (stretch.header.line or 1)) % 2 == 1
    odd_rows = np.flatnonzero(is_odd)
    is_double_spaced = len(odd_rows) > 1 and np.isin(odd_rows, stretch.blank).all()
    return odd_rows if is_double_spaced else NO_INDICES


@dataclass(frozen=True)
class Purpose:
    """What a file is read for."""

    known: Sequence[Column] = ()  # a model's columns, whose names show which sheet, table and header are meant
    data_rows: Callable[[Stretch], Chunk] = rows_to_learn_from


TRAINING = Purpose()
