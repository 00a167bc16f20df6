"""Remarks among the rows: comments, rules of dashes and section titles."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitline.arrays import Indices
from fitline.read.columns.spellings import gap_marks
from fitline.read.layout.kinds import DIGIT_FIRST, cell_kind, says_no_value
from fitline.read.layout.stretch import NO_INDICES, Stretch, rows_equal_to
from fitline.read.strings import as_mask, is_text, matching, trimmed, unpack

_MOST_TITLES = 1000  # different ones, in a chunk
_MOST_TITLE_ROWS = 4  # above a repeated header
_COMPARED_COLUMNS = 8
_PROSE_COMMENT = r"^#+(?: \pL|$)"
_NOTE_MARK = re.compile(
    r"(?:(?:data )?sources?|notes?|quelle|hinweis|anmerkung|stand|fuente|nota|fonte|bron|champ|lecture"
    r"|注|备注|说明|[数据资料]{0,4}来源|制表人?|审核人?|填表人|导出时间)\s?\d?\s?[:：]|\*+ ?[^*]|©|```|\(\d+ rows?",
    re.IGNORECASE,
)


def is_marked_note(text: str) -> bool:
    """Whether it starts as notes do: `Source:`, `注：`, `(24 rows)`."""
    return _NOTE_MARK.match(text) is not None


def _starting_with(stretch: Stretch, characters: bytes) -> Indices:
    if stretch.starts is None:
        return NO_INDICES
    return np.flatnonzero(np.logical_or.reduce([stretch.starts == character for character in characters]))


def _with_one_cell(stretch: Stretch, rows: Indices) -> Indices:
    """Those of the rows that have nothing beyond the first column."""
    return rows_equal_to(stretch.chunk.columns[1:], [], rows)


def _matching(stretch: Stretch, rows: Indices, pattern: str) -> Indices:
    """Those of the rows whose first cell has the pattern."""
    return rows[matching(stretch.chunk.columns[0].take(rows), pattern)] if len(rows) else rows


def sure_comments(stretch: Stretch) -> Indices:
    """Lines such as `# checked`, and any remark under a column of values."""
    marked = _marked_rows(stretch)
    if 0 in stretch.header.value_columns:
        return _remarks(stretch, marked)
    if stretch.width == 1:
        return NO_INDICES
    return _with_one_cell(stretch, _matching(stretch, marked, _PROSE_COMMENT))


def comments(stretch: Stretch) -> Indices:
    """Remarks after a #, and rows of data that were commented out with one."""
    marked = _marked_rows(stretch)
    if not len(marked):
        return marked
    remarks = _remarks(stretch, marked)
    others = np.setdiff1d(marked, remarks)
    return marked if _are_commented_out(stretch, others) else remarks


def _marked_rows(stretch: Stretch) -> Indices:
    """The rows that start with #, but not with an error such as #N/A."""
    rows = _starting_with(stretch, b"#")
    if not len(rows):
        return rows
    return rows[~as_mask(gap_marks(trimmed(stretch.chunk.columns[0].take(rows))))]


def _remarks(stretch: Stretch, marked: Indices) -> Indices:
    """Those of the marked rows that are prose. If labels start with # here, a remark must also stand alone."""
    if not len(marked):
        return marked
    prose = _matching(stretch, marked, _PROSE_COMMENT)
    alone = _with_one_cell(stretch, marked)
    unlike_data = np.union1d(np.setdiff1d(prose, _like_data(stretch, prose)), alone)
    others = np.setdiff1d(marked, unlike_data)
    are_few = 2 * len(marked) <= max(len(stretch), 2)
    if are_few and (not len(others) or _are_commented_out(stretch, others)):
        return unlike_data
    return np.intersect1d(prose, alone)


def _like_data(stretch: Stretch, rows: Indices) -> Indices:
    """Those of the rows in which most other cells suit their column: a value, or a label that other rows have."""
    if not len(rows) or 0 in stretch.header.value_columns:
        return NO_INDICES
    others = stretch.chunk.columns[1:_COMPARED_COLUMNS]
    suited = np.zeros(len(rows), int)
    for column, cells in enumerate(others, 1):
        own = trimmed(cells.take(rows))
        if column in stretch.header.value_columns:
            suited += matching(own, DIGIT_FIRST)
        else:
            elsewhere = trimmed(cells.take(np.delete(np.arange(len(cells)), rows)))
            suited += as_mask(pc.is_in(own, elsewhere.drop_null()))
    return rows[2 * suited > len(others)]


def _are_commented_out(stretch: Stretch, rows: Indices) -> bool:
    """Whether these rows are few, and without the # each starts like an unmarked row: #A among A, or #23 among 7."""
    if not len(rows) or 2 * len(rows) > len(stretch):
        return False
    shapes = pc.replace_substring_regex(trimmed(stretch.chunk.columns[0]), r"-?\d+", "0")
    uncommented = pc.utf8_ltrim(shapes.take(rows), "# ")
    return bool(as_mask(pc.is_in(uncommented, pc.unique(shapes))).all())


def ruled_lines(stretch: Stretch) -> Indices:
    """Lines drawn with dashes, as in a printed table. A shorter run of dashes is a gap."""
    rows = _starting_with(stretch, b"-=_+|")
    if not len(rows) or stretch.width == 1:
        return NO_INDICES
    offsets, data = unpack(stretch.chunk.columns[0])
    long = rows[offsets[rows + 1] - offsets[rows] > 3]
    doubled = long[data[offsets[long] + 1] == data[offsets[long] + 2]]  # which rules out nearly all negative numbers
    return _made_of(stretch, doubled, r"^[-=_+| ]*$")


def dashes_for_units(stretch: Stretch) -> Indices:
    """The row under the header, if it has nothing but dashes."""
    if not len(stretch) or stretch.line(0) - 1 != stretch.header.line:
        return NO_INDICES
    return np.arange(1) if set(stretch.cells(0)) <= {"", "-", "--", "---"} else NO_INDICES


def _made_of(stretch: Stretch, rows: Indices, pattern: str) -> Indices:
    """Those of the rows whose cells all have the pattern or are empty."""
    for cells in stretch.chunk.columns:
        if not len(rows):
            break
        rows = rows[matching(trimmed(cells.take(rows)).fill_null(""), pattern)]
    return rows


def lone_words(stretch: Stretch) -> Indices:
    """The rows with a word in the first column and nothing else: titles, or labels whose other cells are gaps."""
    first, *rest = stretch.chunk.columns
    if not rest or not is_text(first) or not all(cells.null_count for cells in rest):
        return NO_INDICES
    rows = _with_one_cell(stretch, np.flatnonzero(as_mask(rest[-1].is_null())))
    rows = _matching(stretch, rows, r"\pL\pL")
    return rows[~as_mask(gap_marks(trimmed(first.take(rows))))]


def section_titles(stretch: Stretch) -> Indices:
    """Lone words directly above a repeated header, or in a column of values."""
    rows = lone_words(stretch)
    return np.union1d(_above_repeated_header(stretch, rows), _titles_among_values(stretch, rows))


def sure_section_titles(stretch: Stretch) -> Indices:
    """In a column of values a single word may be an odd id, so a title needs several."""
    rows = lone_words(stretch)
    phrases = _matching(stretch, rows, r"\S \S|\p{Han}")
    return np.union1d(_above_repeated_header(stretch, rows), _titles_among_values(stretch, phrases))


def _above_repeated_header(stretch: Stretch, rows: Indices) -> Indices:
    """Those of the rows that have only each other and blank rows between them and a repeated header."""
    if not len(rows) or not len(stretch.repeated_header):
        return NO_INDICES
    passable = np.union1d(rows, stretch.blank)
    reached = [stretch.repeated_header]
    for _ in range(_MOST_TITLE_ROWS):
        reached.append(np.intersect1d(reached[-1] - 1, passable))
    return np.concatenate(reached[1:])


def _titles_among_values(stretch: Stretch, rows: Indices) -> Indices:
    if not len(rows) or 0 not in stretch.header.value_columns:
        return NO_INDICES
    texts = stretch.chunk.columns[0].take(rows)
    titles = [text for text in pc.unique(texts)[:_MOST_TITLES].to_pylist() if _reads_as_title(text)]
    return rows[as_mask(pc.is_in(texts, pa.array(titles, pa.string())))]


def _reads_as_title(text: str) -> bool:
    """Unlike a code such as AB12, or a word that stands in for a number."""
    is_code = " " not in text.strip() and text.isascii() and any(map(str.isdigit, text))
    return cell_kind(text) == "word" and not is_code and not says_no_value(text.strip())
