"""The fastest path: CSV text that holds only numbers goes through pandas, which never builds the strings.

Without the strings, what they would have shown is checked in other ways. In any doubt the answer is None, and the
chunk takes the usual path.
"""

import io
import re

import numpy as np
import pyarrow as pa

from fitline.arrays import Matrix
from fitline.data.cells import PLAIN_NUMBER
from fitline.read.columns.plain import TWO_READINGS
from fitline.read.formats.pieces import TILE

_SAMPLE_LINES = 16


def read_numeric(data: bytes, delimiter: str, height: int, width: int) -> tuple[list[pa.Array], list[str]] | None:
    """Float64 columns, and for each `.` if a cell proves that mark or else nothing."""
    head = data[: _SAMPLE_LINES * 32 * width].decode("latin-1").splitlines()[:-1][:_SAMPLE_LINES]
    sample = [line.split(delimiter) for line in head]
    if not sample or any(len(row) != width for row in sample) or b'"' in data:
        return None
    marks = [_mark_in(cells) for cells in zip(*sample, strict=True)]
    if None in marks or (not all(marks) and _has_leading_zero(data, delimiter)):
        return None
    numbers = _parse(data, delimiter)
    if numbers is None or numbers.shape != (height, width):
        return None
    gappy = np.isnan(numbers.min(axis=0))
    if gappy[-1] and data.count(delimiter.encode()) != height * (width - 1):  # pandas pads a short row in silence
        return None
    for place in (place for place, mark in enumerate(marks) if not mark):
        fractional = numbers[:, place][numbers[:, place] != np.floor(numbers[:, place])]
        if (np.abs(fractional) < 1).any():
            marks[place] = "."
        elif not np.isnan(fractional).all():
            return None
    columns = [pa.array(column, from_pandas=gaps) for column, gaps in zip(numbers.T, gappy.tolist(), strict=True)]
    return columns, [mark or "" for mark in marks]


def _mark_in(cells: tuple[str, ...]) -> str | None:
    """What a column's first cells show of the decimal mark; None if they are not plain numbers with one reading."""
    shown: str | None = ""
    for cell in filter(None, cells):
        if not PLAIN_NUMBER.fullmatch(cell):
            return None
        if "." in cell:
            if not re.match(TWO_READINGS, cell):
                return "."
            shown = None
    return shown


def _has_leading_zero(data: bytes, delimiter: str) -> bool:
    """Whether any cell starts like 007."""
    array = np.frombuffer(data, np.uint8)
    for start in range(0, len(array), TILE):
        tile = array[start : start + TILE + 2]
        opens = (tile[:-2] == ord(delimiter)) | (tile[:-2] <= ord(" "))
        if (opens & (tile[1:-1] == ord("0")) & (tile[2:] - np.uint8(ord("0")) < 10)).any():
            return True
    return re.match(rb"0\d", data) is not None


def _parse(data: bytes, delimiter: str) -> Matrix | None:
    import pandas as pd

    try:
        frame = pd.read_csv(
            io.BytesIO(data), sep=delimiter, header=None, keep_default_na=False, na_values=[""], low_memory=False
        )
    except (ValueError, OverflowError):
        return None
    return frame.to_numpy(np.float64) if all(dtype.kind in "if" for dtype in frame.dtypes) else None
