"""The fast path: a chunk's column of ordinary numbers goes straight to float64."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitline.arrays import Vector
from fitline.data.cells import PLAIN_NUMBER, is_gap
from fitline.read.columns.spellings import gap_marks
from fitline.read.columns.tick_lists import TICK_LIST
from fitline.read.strings import as_vector, is_text, matching, trimmed, unpack, zone_of

_NOT_A_QUANTITY = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d(?:\.0)?|\d{16,}")  # 20240131, or a card number
EITHER_MARK = "?."  # what a column shows of its decimal mark if every point is as in 1.234
TWO_READINGS = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def read_plain(cells: pa.Array, typed_mark: str = "") -> tuple[Vector, str] | None:
    """The numbers, and what they show of the decimal mark: `.`, `,`, `?.` if all are like 1.234, or nothing.

    None if any cell needs a closer look. Cells that are typed already show `typed_mark`.
    """
    if zone_of(cells):
        return None
    sample = [cell for cell in cells[:4].to_pylist() if cell is not None]
    if sample and _NOT_A_QUANTITY.fullmatch(str(sample[0])):
        return None
    if not is_text(cells):
        return _finite(as_vector(cells), typed_mark)
    # A cast that fails is slow, so it is tried only where the first cells promise success.
    numbers, mark = cast_numbers(cells) if all(map(PLAIN_NUMBER.fullmatch, sample)) else None, "."
    if numbers is None:
        if not all(PLAIN_NUMBER.fullmatch(cell.strip().replace(",", ".")) or is_gap(cell.strip()) for cell in sample):
            return None
        numbers, cells, mark = _cast_untidy(cells)
        if numbers is not None and _may_be_labels(numbers, cells, mark):
            return None
    shown = None if numbers is None else _mark_shown(cells, sample, mark)
    return None if numbers is None or shown is None else _finite(numbers, shown)


def _finite(numbers: Vector, mark: str) -> tuple[Vector, str] | None:
    return None if np.isinf(numbers).any() else (numbers, mark)


def _may_be_labels(numbers: Vector, cells: pa.Array, mark: str) -> bool:
    """Marks with no number among them may be a rating in stars, and 1,2 may be two ticked boxes."""
    if cells.null_count == len(cells):
        return True
    is_small = mark == "," and np.fmax.reduce(numbers) < 20
    return bool(is_small and matching(cells[:64].drop_null(), TICK_LIST).all())


def cast_numbers(cells: pa.Array) -> Vector | None:
    try:
        return as_vector(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def _cast_untidy(cells: pa.Array) -> tuple[Vector | None, pa.Array, str]:
    """Numbers with decimal commas, padding or marks for gaps; also the cells as tidied, and their mark."""
    data = unpack(cells)[1]
    if data.min(initial=255) <= ord(" ") or data.max(initial=0) > ord("9") or _has_short_marks(cells):
        cells = trimmed(cells)
        cells = pc.if_else(gap_marks(cells), pa.scalar(None, pa.string()), cells)
        data = unpack(cells)[1]
    commas = data == ord(",")
    if not commas.any():
        return cast_numbers(cells), cells, "."
    if (data == ord(".")).any():
        return None, cells, ","
    offsets, pointed = unpack(cells)[0], data + np.uint8(ord(".") - ord(",")) * commas
    valid = cells.is_valid().buffers()[1]
    return (
        cast_numbers(pa.StringArray.from_buffers(len(cells), pa.py_buffer(offsets), pa.py_buffer(pointed), valid)),
        cells,
        ",",
    )


def _has_short_marks(cells: pa.Array) -> bool:
    """Whether a cell ends in something below the digits, as the marks `-`, `.` and `/` do."""
    offsets, data = unpack(cells)
    return len(data) > 0 and bool((data[offsets[1:] - 1] < ord("0")).any())


def _mark_shown(cells: pa.Array, sample: list[str], mark: str) -> str | None:
    """None where the cells may not be the numbers they were cast to: 1,234, or a code such as 007."""
    if any(mark in cell and cell[-1].isdigit() and not re.match(TWO_READINGS, cell.strip()) for cell in sample):
        return mark
    offsets, data = unpack(cells)
    if (data == ord(mark)).any():
        marked = cells.filter(pc.match_substring(cells, mark))
        if not matching(marked[:64], TWO_READINGS).all() or not matching(marked, TWO_READINGS).all():
            return mark
        return "?." if mark == "." else None
    starts = offsets[:-1][np.diff(offsets) > 1]
    return None if (data[starts] == ord("0")).any() else ""
