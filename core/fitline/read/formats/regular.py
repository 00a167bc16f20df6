"""CSV text in which every line is one record of the usual length, which Arrow's reader splits."""

import numpy as np
import pyarrow as pa
import pyarrow.csv

from fitline.read.formats.pieces import Piece


def split_regular(piece: Piece, delimiter: str, fields: int) -> list[pa.Array] | None:
    """The columns as strings, with null for an empty cell. None if the lines are not regular."""
    data = piece.data
    is_quoted = b'"' in data
    if is_quoted and _pads_quotes(data, delimiter):
        return None
    names = list(map(str, range(fields)))
    types = dict.fromkeys(names, pa.string())
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=False, column_names=names, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=is_quoted, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=types, check_utf8=False, null_values=[""], strings_can_be_null=True
            ),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != piece.count:
        return None
    return [cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks() for cells in table.columns]


def _pads_quotes(data: bytes, delimiter: str) -> bool:
    """Whether a space comes between a delimiter and a quote, which Arrow would take for part of the cell."""
    array = np.frombuffer(data, np.uint8)
    spaces = np.flatnonzero((array[1:] == ord('"')) & (array[:-1] == ord(" ")))
    before_spaces = array[np.maximum(spaces - 1, 0)]
    return bool(np.isin(before_spaces, list(b" \r\n" + delimiter.encode())).any())
