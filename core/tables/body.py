"""Rows under the header that are not data: blank rows, comments, repeated names, totals and footnotes."""

import re
from collections.abc import Sequence
from itertools import chain, repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Indices
from core.cells import PADDING
from core.tables.grid import Chunk, Header, Lines
from core.tables.header import cell_kind
from core.tables.spellings import gap_marks
from core.tables.strings import as_mask, first_bytes, is_text, matching, trimmed
from core.tables.totals import total_rows

_MOST_NOTES = 50
_MAY_BE_PADDING = np.isin(np.arange(256), [character.encode()[0] for character in PADDING])
_NOTE = re.compile(
    r"(?:(?:data )?sources?|notes?|quelle|hinweis|anmerkung|stand|fuente|nota|fonte|bron|champ|lecture"
    r"|注|备注|说明|[数据资料]*来源|制表人?|审核人?|填表人|导出时间)\s?\d?\s?[:：]|\*|©|```|\(\d+ rows?",
    re.IGNORECASE,
)


def data_rows(chunk: Chunk, header: Header, last: bool) -> Chunk:
    """The chunk without its other rows, which are counted in `skipped`."""
    blank = _rows_equal_to(chunk.columns, [])
    # Blank rows may run on for many chunks, and then this one holds the table's end.
    last = last or (len(blank) > 0 and blank[-1] == len(chunk) - 1 and len(chunk) > _MOST_NOTES < len(blank))
    others = [blank, _comments(chunk), *(_rows_equal_to(chunk.columns, row) for row in header.rows)]
    if last:
        others.append(_footnotes(chunk, blank))
    chunk = _without(chunk, np.concatenate(others))
    return _without(chunk, total_rows(chunk, last))


def _without(chunk: Chunk, rows: Indices) -> Chunk:
    if not len(rows):
        return chunk
    keep = np.ones(len(chunk), bool)
    keep[rows] = False
    mask, skipped = pa.array(keep), chunk.skipped + Lines.of(chunk.lines[~keep])
    gone = set(chunk.short.first) & set(chunk.lines[~keep].tolist())
    short = Lines(chunk.short.count - len(gone), tuple(line for line in chunk.short.first if line not in gone))
    return Chunk([cells.filter(mask) for cells in chunk.columns], chunk.lines[keep], skipped, short, chunk.marks)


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


def _comments(chunk: Chunk) -> Indices:
    """Lines that start with #, unless that is how a full row's label starts, or an error such as #N/A."""
    first, *rest = chunk.columns
    rows: Indices = np.flatnonzero(first_bytes(first) == ord("#")) if is_text(first) and rest else np.arange(0)
    if not len(rows):
        return rows
    others = [cells.take(rows) for cells in rest]
    alone = np.isin(np.arange(len(rows)), _rows_equal_to(others, []))
    prose = matching(first.take(rows), r"^#+ \pL") & as_mask(others[-1].is_null())
    rows = rows[alone | prose]
    return rows[~as_mask(gap_marks(trimmed(first.take(rows))))]


def _footnotes(chunk: Chunk, blank: Indices) -> Indices:
    """The rows at the end that hold prose and little else."""
    rows = np.setdiff1d(np.arange(len(chunk)), blank, assume_unique=True) if len(blank) else np.arange(len(chunk))
    if len(rows) < 2 or _is_full(chunk, int(rows[-1])):
        return rows[:0]
    tail = rows[1:][-_MOST_NOTES:]
    cells = list(zip(*(trimmed(column.take(tail)).to_pylist() for column in chunk.columns), strict=True))
    gaps = [row for row in blank[-2 * _MOST_NOTES :].tolist() if tail[0] <= row < tail[-1]]
    count = 0
    for row, values in zip(tail[::-1], reversed(cells), strict=True):
        if not _is_note(chunk, values, set_apart=bool(gaps) and gaps[0] < row):
            break
        count += 1
    return tail[len(tail) - count :]


def _is_full(chunk: Chunk, row: int) -> bool:
    """A quick test for the usual last row: one that ends in a number."""
    cell = chunk.columns[-1][row].as_py()
    return cell is not None and len(chunk.columns) > 2 and cell_kind(str(cell)) == "number"


def _is_note(chunk: Chunk, row: Sequence[str | None], set_apart: bool) -> bool:
    filled = [(column, cell) for column, cell in enumerate(row) if cell]
    column, text = filled[0]
    if cell_kind(text) != "word":
        return False
    cells = trimmed(chunk.columns[column])
    if pc.sum(pc.equal(cells, text)).as_py() > 1:
        return False  # a label that other rows have too
    above = [cell_kind(cell) for cell in cells[:20].to_pylist() if cell]
    among_values = 2 * above.count("word") < len(above)
    if _NOTE.match(text) and (set_apart or among_values or 2 * len(filled) <= len(row)):
        return True
    if len(row) == 1:
        return set_apart and among_values
    if len(filled) > 1:
        return set_apart and column == 0 and 2 * len(filled) <= len(row)
    # A lone label may be a row whose other cells are gaps, but not if it reads like a sentence, unlike those above.
    longest = max((len(cell or "") for cell in cells[: min(len(cells) // 2, 200)].to_pylist()), default=0)
    return column < 2 and (set_apart or (among_values and column == 0) or len(text) > 2 * longest)
