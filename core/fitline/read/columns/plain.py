"""The fast path: a chunk's column of ordinary numbers goes straight to float64."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitline.arrays import Vector
from fitline.data.cells import PLAIN_NUMBER, is_gap
from fitline.read.columns.spellings import gap_marks
from fitline.read.columns.tick_lists import TICK_LIST
from fitline.read.strings import (
    as_mask,
    as_vector,
    is_digit,
    is_text,
    last_bytes,
    matching,
    pack,
    trimmed,
    unpack,
    zone_of,
)

TWO_READINGS = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
EITHER_MARK = "?."  # what a column shows of its decimal mark if every point is as in 1.234

_HAS_TWO_READINGS = re.compile(TWO_READINGS)
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]*")
_NOT_A_QUANTITY = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d(?:\.0)?|\d{16,}")  # 20240131, or a card number
_TO_FLOAT = pc.CastOptions.safe(pa.float64())  # made once: in a wide table, that costs more than a cast
_FIRST_CELLS = 4
_SAMPLE = 64  # cells that are searched before all are
_MOST_BOXES = 20  # of a survey's question


def read_plain(cells: pa.Array, typed_mark: str = "") -> tuple[Vector, str] | None:
    """The numbers, and what they show of the decimal mark: `.`, `,`, `EITHER_MARK` or nothing.

    None if any cell needs a closer look. Cells that are typed already show `typed_mark`.
    """
    is_typed = not is_text(cells)
    if is_typed and zone_of(cells):
        return None
    first_cells = [cell for cell in cells[:_FIRST_CELLS].to_pylist() if cell is not None]
    if first_cells and _NOT_A_QUANTITY.fullmatch(str(first_cells[0])):
        return None
    read = (as_vector(cells), typed_mark) if is_typed else _read_text(cells, first_cells)
    if read is None or np.isinf(read[0]).any():
        return None
    return read


def _read_text(cells: pa.Array, first_cells: list[str]) -> tuple[Vector, str] | None:
    # A cast that fails is slow, so it is tried only where the first cells promise success.
    numbers = cast_numbers(cells) if all(map(PLAIN_NUMBER.fullmatch, first_cells)) else None
    mark = "."
    if numbers is None:
        if not all(map(_is_nearly_plain, first_cells)):
            return None
        cells = _tidied(cells)
        numbers, mark = _cast_with_either_mark(cells)
        if numbers is None or _may_be_labels(numbers, cells, mark):
            return None
    shown = _mark_shown(cells, first_cells, mark)
    return None if shown is None else (numbers, shown)


def cast_numbers(cells: pa.Array) -> Vector | None:
    try:
        return as_vector(pc.call_function("cast", [cells], _TO_FLOAT))
    except pa.ArrowInvalid:
        return None


def _is_nearly_plain(cell: str) -> bool:
    text = cell.strip()
    return PLAIN_NUMBER.fullmatch(text.replace(",", ".")) is not None or is_gap(text)


def _tidied(cells: pa.Array) -> pa.Array:
    """With no padding, and with null for marks such as NA."""
    _, data = unpack(cells)
    may_be_padded = len(data) and (data.min() <= ord(" ") or data.max() > ord("~"))
    if may_be_padded:
        cells = trimmed(cells)
    suspects = np.flatnonzero(as_mask(cells.is_valid()) & ~is_digit(last_bytes(cells)))
    if not len(suspects):
        return cells
    is_mark = np.zeros(len(cells), bool)
    is_mark[suspects] = as_mask(gap_marks(cells.take(suspects)))
    return pc.if_else(is_mark, pa.scalar(None, pa.string()), cells)


def _cast_with_either_mark(cells: pa.Array) -> tuple[Vector | None, str]:
    """The numbers, and their decimal mark. Cells with both marks are not read."""
    offsets, data = unpack(cells)
    is_comma = data == ord(",")
    if not is_comma.any():
        return cast_numbers(cells), "."
    if (data == ord(".")).any():
        return None, ","
    with_points = data + np.uint8(ord(".") - ord(",")) * is_comma  # several times faster than np.where
    return cast_numbers(pack(offsets, with_points, as_mask(cells.is_valid()))), ","


def _may_be_labels(numbers: Vector, cells: pa.Array, mark: str) -> bool:
    """Marks with no number among them may be a rating in stars, and 1,2 may be two ticked boxes."""
    if cells.null_count == len(cells):
        return True
    is_small = mark == "," and np.fmax.reduce(numbers) < _MOST_BOXES
    return bool(is_small and matching(cells[:_SAMPLE].drop_null(), TICK_LIST).all())


def are_sure_decimals(first_cells: Sequence[str], mark: str) -> bool:
    """Whether a column's first cells are numbers or gaps, and one proves this mark and is no list of ticked boxes."""
    proofs = (cell for cell in first_cells if _proves(cell, mark) and not re.match(TICK_LIST, cell))
    return any(proofs) and all(map(_is_nearly_plain, first_cells))


def are_whole_numbers(first_cells: Sequence[str]) -> bool:
    """Whether a column's first cells are gaps and whole numbers, none of which may be a code or a date."""
    if not all(_WHOLE_NUMBER.fullmatch(cell) or is_gap(cell) for cell in first_cells):
        return False
    return any(map(_WHOLE_NUMBER.fullmatch, first_cells)) and not any(map(_NOT_A_QUANTITY.fullmatch, first_cells))


def _proves(cell: str, mark: str) -> bool:
    return mark in cell and cell[-1].isdigit() and not has_two_readings(cell.strip())


def has_two_readings(cell: str) -> bool:
    """Whether its mark may be decimal or may group thousands, as in 1.234."""
    return _HAS_TWO_READINGS.match(cell) is not None


def _mark_shown(cells: pa.Array, first_cells: list[str], mark: str) -> str | None:
    """None where the cells may not be the numbers they were cast to: 1,234, or a code such as 007."""
    if any(_proves(cell, mark) for cell in first_cells):
        return mark
    offsets, data = unpack(cells)
    if (data == ord(mark)).any():
        if not (_are_all_unsure(cells[:_SAMPLE], mark) and _are_all_unsure(cells, mark)):
            return mark
        return EITHER_MARK if mark == "." else None
    starts, ends = offsets[:-1], offsets[1:]
    has_leading_zero = (data[starts[ends - starts > 1]] == ord("0")).any()
    return None if has_leading_zero else ""


def _are_all_unsure(cells: pa.Array, mark: str) -> bool:
    """Whether all that have the mark are like 1.234. With 9 for each digit but 0, few distinct cells remain."""
    offsets, data = unpack(cells)
    is_one_to_nine = is_digit(data) & (data != ord("0"))
    with_nines = np.maximum(data, is_one_to_nine * np.uint8(ord("9")))
    outlines = pc.unique(pack(offsets, with_nines, as_mask(cells.is_valid())))
    marked = outlines.filter(pc.match_substring(outlines, mark))
    return bool(matching(marked, TWO_READINGS).all())
