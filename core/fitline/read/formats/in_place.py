"""A short cut for columns whose first cells are sure to be plain numbers: they go to float64 and never become strings.

Arrow is shown the text itself as an array of strings, in which cells and delimiters take turns, and casts the cells
where they lie. That takes less time and memory than its CSV reader, which first copies them.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fitline.arrays import Codes, Mask, Matrix
from fitline.read.columns.plain import are_sure_decimals, are_whole_numbers
from fitline.read.columns.spellings import gap_marks
from fitline.read.formats.pieces import TILE, Piece
from fitline.read.strings import Bytes, as_mask, is_digit, pack, with_nulls_for_empty

_LEAST_SHARE = 0.75  # of the columns. The others' strings come quicker from Arrow's reader
# The least whole number that is written with so many digits.
_LEAST_OF_LENGTH = np.array([0, 0, *10.0 ** np.arange(1, 20)])


@dataclass(frozen=True)
class NumberColumns:
    """The places of the columns that take the short cut."""

    decimals: frozenset[int] = frozenset()
    whole: frozenset[int] = frozenset()
    mark: str = "."

    @classmethod
    def shown_by(cls, first_rows: Sequence[Sequence[str]], as_written: Container[int]) -> "NumberColumns":
        columns = list(zip_longest(*first_rows, fillvalue=""))
        wanted = {place: cells for place, cells in enumerate(columns) if place not in as_written}
        whole = frozenset(place for place, cells in wanted.items() if are_whole_numbers(cells))

        def proving(mark: str) -> "NumberColumns":
            decimals = frozenset(place for place, cells in wanted.items() if are_sure_decimals(cells, mark))
            return cls(decimals, whole, mark)

        # A cast takes one mark, so it is the one that more columns prove.
        best = max(map(proving, ".,"), key=lambda choice: len(choice.decimals))
        return best if len(best.decimals | whole) >= _LEAST_SHARE * len(columns) else NO_NUMBERS

    def marks(self, width: int) -> list[str]:
        return [self.mark if place in self.decimals else "" for place in range(width)]


NO_NUMBERS = NumberColumns()


class _Tile(NamedTuple):
    """Some lines of a piece. Each array has a row for each line."""

    numbers: Matrix  # a column for each field. Only the cells that were cast have a meaning
    is_gap: Mask  # likewise
    string_spans: Codes  # of the other fields


def split_in_place(piece: Piece, delimiter: str, fields: int, columns: NumberColumns) -> list[pa.Array] | None:
    """Float64 for those columns, and strings for the others. None if any cell needs a closer look."""
    if columns == NO_NUMBERS or b'"' in piece.data:
        return None
    text = np.frombuffer(piece.data, np.uint8)
    is_whole = np.array([place in columns.whole for place in range(fields)])
    is_numeric = is_whole | [place in columns.decimals for place in range(fields)]
    numbers = np.empty((fields, piece.count))
    is_gap = np.empty((piece.count, fields), bool)
    string_spans = np.empty((piece.count, np.count_nonzero(~is_numeric), 2), np.int32)
    done = 0
    for start, end in _tiles(piece.data):
        tile = _read_tile(text[start:end], delimiter, is_numeric, is_whole, columns.mark)
        if tile is None:
            return None
        rows = slice(done, done + len(tile.numbers))
        numbers[:, rows] = tile.numbers.T
        is_gap[rows] = tile.is_gap
        string_spans[rows] = start + tile.string_spans
        done = rows.stop
    if done != piece.count:  # some line ends in a lone CR
        return None

    has_gaps = is_gap.any()
    strings = (with_nulls_for_empty(_strings(text, spans)) for spans in string_spans.swapaxes(0, 1))
    return [
        pa.array(numbers[place], mask=is_gap[:, place] if has_gaps else None) if is_numeric[place] else next(strings)
        for place in range(fields)
    ]


def _tiles(data: bytes) -> Iterator[tuple[int, int]]:
    """Stretches of whole lines that stay in the processor's cache from one step to the next."""
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + TILE) + 1 or len(data)
        yield start, end
        start = end


def _read_tile(text: Bytes, delimiter: str, is_numeric: Mask, is_whole: Mask, mark: str) -> _Tile | None:
    spans = _spans(text, delimiter, len(is_numeric))
    if spans is None:
        return None
    is_number = is_numeric & is_digit(text.take(spans[:, :, 1] - 1))
    is_gap = is_numeric & ~is_number
    if is_gap.any() and not _are_ordinary_gaps(text, spans, is_gap):
        return None
    try:
        numbers = _cast(_with_marks_swapped(text) if mark == "," else text, spans, is_number)
    except pa.ArrowInvalid:
        return None
    if is_whole.any() and _hides_characters(numbers, spans, is_number & is_whole):
        return None
    return _Tile(numbers, is_gap, spans[:, ~is_numeric])


def _spans(text: Bytes, delimiter: str, fields: int) -> Codes | None:
    """Where each cell starts and ends (rows x fields x 2), if every line has that many cells and ends in LF or CRLF."""
    is_line_end = text == ord("\n")
    ends = np.flatnonzero(is_line_end | (text == ord(delimiter)))
    rows = int(np.count_nonzero(is_line_end))
    line_ends = ends[fields - 1 :: fields]
    if not rows or len(ends) != rows * fields or not is_line_end[line_ends].all():
        return None
    spans: Codes = np.zeros((len(ends), 2), np.int32)
    spans[:, 1] = ends
    spans[1:, 0] = ends[:-1] + 1
    spans = spans.reshape(rows, fields, 2)
    spans[:, -1, 1] -= text[line_ends - 1] == ord("\r")
    return spans


def _are_ordinary_gaps(text: Bytes, spans: Codes, is_gap: Mask) -> bool:
    """A row such as NA,NA or Oslo,NA is data, but with null for its marks it would pass for a blank row or a title."""
    is_written = spans[:, :, 1] > spans[:, :, 0]
    is_mark = is_written & is_gap
    if not is_mark.any():
        return True
    other_cells = np.count_nonzero(is_written & ~is_gap, axis=1)
    has_row_of_marks = (is_mark.any(axis=1) & (other_cells < 2)).any()
    return not has_row_of_marks and bool(as_mask(gap_marks(_strings(text, spans[is_mark]))).all())


def _hides_characters(numbers: Matrix, spans: Codes, is_whole: Mask) -> bool:
    """Whether a cell that should be whole is longer than its number's digits, as 007 and 1.000 are."""
    digits = spans[:, :, 1] - spans[:, :, 0] - (numbers < 0)
    is_too_small = abs(numbers) < _LEAST_OF_LENGTH.take(digits, mode="clip")
    return bool((is_too_small & is_whole).any())


def _strings(text: Bytes, spans: Codes) -> pa.Array:
    """A copy of these cells."""
    return pack(spans.ravel(), text)[::2]


def _cast(text: Bytes, spans: Codes, is_number: Mask) -> Matrix:
    """Arrow skips what is null: the delimiters, and the cells that are no numbers."""
    is_cast = np.zeros(spans.size, bool)
    is_cast[::2] = is_number.ravel()
    _, values = pack(spans.ravel(), text, is_cast).cast(pa.float64()).buffers()
    return np.frombuffer(values)[::2].reshape(is_number.shape)


def _with_marks_swapped(text: Bytes) -> Bytes:
    """Arrow takes only points. One that was there becomes a comma, so that 1.234 among decimal commas is refused."""
    difference = np.uint8(ord(".") - ord(","))
    swapped: Bytes = text + difference * (text == ord(",")) - difference * (text == ord("."))
    return swapped
