"""Rows under the header that are not data: blank rows, comments, repeated names, totals and footnotes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise, repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Indices
from core.cells import PADDING
from core.tables.grid import Chunk, Header, Lines
from core.tables.kinds import are_values, cell_kind
from core.tables.spellings import gap_marks
from core.tables.strings import as_mask, first_bytes, is_text, matching, trimmed
from core.tables.totals import total_rows

_MOST_NOTES = 50
_LONGEST_STRAY = 10  # characters; a longer text under a column of numbers is a remark
_MAY_BE_PADDING = np.isin(np.arange(256), [character.encode()[0] for character in PADDING])
_NOTE = re.compile(
    r"(?:(?:data )?sources?|notes?|quelle|hinweis|anmerkung|stand|fuente|nota|fonte|bron|champ|lecture"
    r"|注|备注|说明|[数据资料]*来源|制表人?|审核人?|填表人|导出时间)\s?\d?\s?[:：]|\*|©|```|\(\d+ rows?",
    re.IGNORECASE,
)


def data_rows(chunk: Chunk, header: Header, last: bool, scoring: bool) -> Chunk:
    """The chunk without its other rows, which are counted in `skipped`.

    A scored file has no notice of skipped rows, and a spare answer does no harm. So `scoring` keeps what could be data.
    """
    blank = _rows_equal_to(chunk.columns, [])
    # Blank rows may run on for many chunks, and then this one holds the table's end.
    last = last or (len(blank) > 0 and blank[-1] == len(chunk) - 1 and len(chunk) > _MOST_NOTES < len(blank))
    others = [blank, _comments(chunk, scoring), *(_rows_equal_to(chunk.columns, row) for row in header.rows)]
    if last:
        others.append(_footnotes(chunk, blank, scoring))
    chunk = _without(chunk, np.concatenate(others))
    totals, doubtful = total_rows(chunk, last, scoring)
    return replace(_without(chunk, totals), doubtful=Lines.of(chunk.lines[doubtful]))


def _without(chunk: Chunk, rows: Indices) -> Chunk:
    if not len(rows):
        return chunk
    keep = np.ones(len(chunk), bool)
    keep[rows] = False
    mask, skipped = pa.array(keep), chunk.skipped + Lines.of(chunk.lines[~keep])
    return Chunk([cells.filter(mask) for cells in chunk.columns], chunk.lines[keep], skipped, marks=chunk.marks)


def _rows_equal_to(columns: Sequence[pa.Array], row: Sequence[str]) -> Indices:
    """The rows with just these cells. The first byte of the first column rules out nearly all others."""
    rows = np.arange(len(columns[0]))
    if is_text(columns[0]):
        first = first_bytes(columns[0])
        wanted = row[0].encode()[0] if row and row[0] else 0
        rows = np.flatnonzero((first == wanted) | _MAY_BE_PADDING[first])
    elif (row and row[0]) or not columns[0].null_count:
        return rows[:0]
    for cells, text in zip(columns, chain(row, repeat("")), strict=False):
        if not len(rows):
            break
        if is_text(cells):
            rows = rows[as_mask(pc.equal(trimmed(cells.take(rows)), text), null=not text)]
        else:
            rows = rows[as_mask(cells.is_null())[rows] & (not text)]
    return rows


def _comments(chunk: Chunk, scoring: bool) -> Indices:
    """Lines that start with #, unless that is how labels start here, or an error such as #N/A."""
    first, *rest = chunk.columns
    rows: Indices = np.flatnonzero(first_bytes(first) == ord("#")) if is_text(first) and rest else np.arange(0)
    if not len(rows):
        return rows
    rows = rows[~as_mask(gap_marks(trimmed(first.take(rows))))]
    others = [cells.take(rows) for cells in rest]
    prose = matching(first.take(rows), r"^#+ \pL")
    alone = np.isin(np.arange(len(rows)), _rows_equal_to(others, []))
    if scoring and not are_values(first[:20].to_pylist()):
        return rows[alone & prose]
    return rows if (alone | prose).all() and 2 * len(rows) <= max(len(chunk), 2) else rows[alone & prose]


def _footnotes(chunk: Chunk, blank: Indices, scoring: bool) -> Indices:
    """The rows at the end that hold prose and little else. Less proof is needed of those under a blank row."""
    rows = np.setdiff1d(np.arange(len(chunk)), blank, assume_unique=True) if len(blank) else np.arange(len(chunk))
    proven = 0
    blanks_are_rare = 2 * int(np.count_nonzero(np.diff(rows) > 1)) < len(rows)
    for count, (row, before) in enumerate(islice(pairwise(map(int, rows[::-1])), _MOST_NOTES), 1):
        if not _is_note(chunk, row, scoring, set_apart=blanks_are_rare):
            break
        if before < row - 1 or (proven == count - 1 and _is_note(chunk, row, scoring, set_apart=False)):
            proven = count
    return rows[len(rows) - proven :]


def _is_note(chunk: Chunk, row: int, scoring: bool, set_apart: bool) -> bool:
    written = (str(cells[row].as_py()).strip(PADDING) if cells[row].is_valid else "" for cells in chunk.columns)
    filled, width = list(islice(((column, cell) for column, cell in enumerate(written) if cell), 9)), len(chunk.columns)
    if not 0 < len(filled) < 9:
        return False
    kinds = [cell_kind(cell) for _, cell in filled]
    if kinds[0] != "word" and kinds != ["gap", "word"]:  # a legend explains the mark for a gap
        return False
    column, text = filled[0]
    if len(filled) > max(width / 2, 2) and not _NOTE.match(text):
        return False
    cells = trimmed(chunk.columns[column])
    if pc.sum(pc.equal(cells, text)).as_py() > 1:
        return False  # a label that other rows have too
    in_full_rows = cells.filter(chunk.columns[0 if column else min(1, width - 1)].is_valid())
    has_numbers, among_values = "number" in kinds, are_values(in_full_rows[:20].to_pylist())
    is_bare = len(filled) == 1 < width - 1 if scoring else len(filled) < width and not has_numbers
    if _NOTE.match(text) and (set_apart or among_values or is_bare or text == "```"):
        return True
    if scoring and not (among_values and not has_numbers and (set_apart or len(text) > _LONGEST_STRAY)):
        return False
    if width == 1:
        return set_apart and among_values
    if len(filled) > 1:
        is_sparse = 2 * len(filled) <= width or (len(filled) == 2 < width and not has_numbers)
        return set_apart and column == 0 and is_sparse
    # A lone label may be a row whose other cells are gaps, but not if it is far longer than those higher up.
    longest = pc.max(pc.utf8_length(in_full_rows[: len(in_full_rows) // 2 + 1])).as_py() or 0
    return column < 2 and (set_apart or (among_values and column == 0) or len(text) > 2 * longest)
