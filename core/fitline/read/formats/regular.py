"""CSV text in which every line is one record of the usual length, which Arrow's parser reads.

A column whose first cells prove a decimal mark needs no closer look, so it goes to float64 and never becomes strings.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.csv

from fitline.data.cells import PLAIN_NUMBER
from fitline.read.columns.plain import is_sure_decimal
from fitline.read.formats.pieces import Piece
from fitline.read.strings import with_nulls_for_empty

# The gaps that programs write. Any other fails the parse, and its piece is read again as strings.
_USUAL_GAPS = ["", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "\\N", "-", ".", "?"]


@dataclass(frozen=True)
class Decimals:
    """The columns that are parsed as numbers."""

    places: frozenset[int] = frozenset()
    mark: str = "."

    @classmethod
    def shown_by(cls, first_rows: Sequence[Sequence[str]], as_written: Container[int]) -> Self:
        """A parse takes one mark, so it is the one that more columns prove."""
        columns = list(zip_longest(*first_rows, fillvalue=""))
        wanted = [place for place in range(len(columns)) if place not in as_written]
        choices = [cls(frozenset(place for place in wanted if _proves(columns[place], mark)), mark) for mark in ".,"]
        return max(choices, key=lambda choice: len(choice.places))

    def marks(self, width: int) -> list[str]:
        return [self.mark if place in self.places else "" for place in range(width)]


NO_DECIMALS = Decimals()


def _proves(cells: Sequence[str], mark: str) -> bool:
    if not any(is_sure_decimal(cell, mark) for cell in cells if mark in cell):
        return False
    other_mark = "," if mark == "." else "."
    numbers = [cell for cell in cells if cell not in _USUAL_GAPS]
    return all(other_mark not in cell and PLAIN_NUMBER.fullmatch(cell.replace(mark, ".")) for cell in numbers)


def read_regular(piece: Piece, delimiter: str, fields: int, decimals: Decimals) -> list[pa.Array] | None:
    """The columns, with null for an empty cell. None if the lines are not regular, or a decimal is no number."""
    is_quoted = b'"' in piece.data
    if is_quoted and _pads_quotes(piece.data, delimiter):
        return None
    types = {str(place): pa.float64() if place in decimals.places else pa.string() for place in range(fields)}
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(piece.data),
            pyarrow.csv.ReadOptions(use_threads=False, column_names=list(types), block_size=len(piece.data) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                quote_char='"' if is_quoted else False,
                newlines_in_values=is_quoted,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types, check_utf8=False, null_values=_USUAL_GAPS, decimal_point=decimals.mark
            ),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != piece.count:
        return None
    columns = [cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks() for cells in table.columns]
    return [cells if place in decimals.places else with_nulls_for_empty(cells) for place, cells in enumerate(columns)]


def _pads_quotes(data: bytes, delimiter: str) -> bool:
    """Whether a space comes between a delimiter and a quote, which Arrow would take for part of the cell."""
    array = np.frombuffer(data, np.uint8)
    spaces = np.flatnonzero((array[1:] == ord('"')) & (array[:-1] == ord(" ")))
    before_spaces = array[np.maximum(spaces - 1, 0)]
    return bool(np.isin(before_spaces, list(b" \r\n" + delimiter.encode())).any())
