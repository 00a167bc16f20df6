"""A short cut for columns whose first cells prove a decimal mark: they go to float64 and never become strings.

Arrow is shown the text itself as an array of strings, in which cells and delimiters take turns, and casts the cells
where they lie. That is a quarter quicker than its CSV reader, which first copies them.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Self

import numpy as np
import pyarrow as pa

from fitline.arrays import Codes, Mask, Matrix
from fitline.read.columns.plain import are_sure_decimals
from fitline.read.columns.spellings import gap_marks
from fitline.read.formats.pieces import Piece
from fitline.read.strings import Bytes, as_mask, is_digit, pack, with_nulls_for_empty

_CELLS_AT_ONCE = 2**16  # so that the work stays in the processor's cache


@dataclass(frozen=True)
class Decimals:
    """The columns that take the short cut."""

    places: frozenset[int] = frozenset()
    mark: str = "."

    @classmethod
    def shown_by(cls, first_rows: Sequence[Sequence[str]], as_written: Container[int]) -> Self:
        """A cast takes one mark, so it is the one that more columns prove."""
        columns = enumerate(zip_longest(*first_rows, fillvalue=""))
        wanted = {place: cells for place, cells in columns if place not in as_written}
        choices = [
            cls(frozenset(place for place, cells in wanted.items() if are_sure_decimals(cells, mark)), mark)
            for mark in ".,"
        ]
        return max(choices, key=lambda choice: len(choice.places))

    def marks(self, width: int) -> list[str]:
        return [self.mark if place in self.places else "" for place in range(width)]


NO_DECIMALS = Decimals()


def split_with_decimals(piece: Piece, delimiter: str, fields: int, decimals: Decimals) -> list[pa.Array] | None:
    """The columns: float64 for the decimals, and strings for the others. None if any cell needs a closer look."""
    if not decimals.places or b'"' in piece.data:
        return None
    text = np.frombuffer(piece.data, np.uint8)
    spans = _spans(text, delimiter, piece.count, fields)
    if spans is None:
        return None

    is_decimal = np.array(decimals.marks(fields)) != ""
    is_number = is_decimal & is_digit(text.take(spans[:, :, 1] - 1))
    is_other = is_decimal & ~is_number
    has_gaps = is_other.any()
    if has_gaps and not as_mask(gap_marks(_strings(text, spans[is_other]))).all():
        return None
    if has_gaps and _has_row_of_marks(spans, is_other):
        return None
    try:
        numbers = _numbers(_with_marks_swapped(text) if decimals.mark == "," else text, spans, is_number)
    except pa.ArrowInvalid:
        return None

    def column(place: int) -> pa.Array:
        if place not in decimals.places:
            return with_nulls_for_empty(_strings(text, spans[:, place]))
        return pa.array(numbers[place], mask=is_other[:, place] if has_gaps else None)

    return list(map(column, range(fields)))


def _spans(text: Bytes, delimiter: str, rows: int, fields: int) -> Codes | None:
    """Where each cell starts and ends (rows x fields x 2), if every line has that many cells and ends in LF or CRLF."""
    is_line_end = text == ord("\n")
    ends = np.flatnonzero(is_line_end | (text == ord(delimiter)))
    line_ends = ends[fields - 1 :: fields]
    if len(ends) != rows * fields or not is_line_end[line_ends].all():
        return None
    spans: Codes = np.zeros((len(ends), 2), np.int32)
    spans[:, 1] = ends
    spans[1:, 0] = spans[:-1, 1] + 1
    spans = spans.reshape(rows, fields, 2)
    spans[:, -1, 1] -= text[line_ends - 1] == ord("\r")
    return spans


def _has_row_of_marks(spans: Codes, is_gap: Mask) -> bool:
    """Such as NA,NA or Oslo,NA. It is data, but with null for its marks it would pass for a blank row or a title."""
    is_written = spans[:, :, 1] > spans[:, :, 0]
    has_mark = (is_written & is_gap).any(axis=1)
    other_cells = np.count_nonzero(is_written & ~is_gap, axis=1)
    return bool((has_mark & (other_cells < 2)).any())


def _strings(text: Bytes, spans: Codes) -> pa.Array:
    """A copy of these cells."""
    return pack(spans.ravel(), text)[::2]


def _numbers(text: Bytes, spans: Codes, is_number: Mask) -> Matrix:
    """Fields x rows. Only the cells that are numbers have a meaning."""
    rows, fields = is_number.shape
    numbers = np.empty((fields, rows))
    step = max(_CELLS_AT_ONCE // fields, 1)
    for first in range(0, rows, step):
        some = slice(first, first + step)
        offsets = spans[some].ravel()
        is_cast = np.zeros(len(offsets), bool)  # what is null is not cast
        is_cast[::2] = is_number[some].ravel()
        _, values = pack(offsets, text, is_cast).cast(pa.float64()).buffers()
        numbers[:, some] = np.frombuffer(values)[::2].reshape(-1, fields).T
    return numbers


def _with_marks_swapped(text: Bytes) -> Bytes:
    """Arrow takes only points. One that was there becomes a comma, so that 1.234 among decimal commas is refused."""
    difference = np.uint8(ord(".") - ord(","))
    swapped: Bytes = text + difference * (text == ord(",")) - difference * (text == ord("."))
    return swapped
