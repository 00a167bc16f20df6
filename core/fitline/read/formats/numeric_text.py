"""The fastest path: CSV text that holds only numbers goes through pandas, which never builds the strings.

Without the strings, what they would have shown is checked in other ways. In any doubt the answer is None, and the
chunk takes the usual path.
"""

import io
import re

import numpy as np
import pyarrow as pa

from fitline.arrays import Matrix, Vector
from fitline.data.cells import PLAIN_NUMBER
from fitline.read.columns.plain import TWO_READINGS
from fitline.read.formats.pieces import TILE

_SAMPLE_LINES = 16
_CELL_BYTES = 32  # enough for any float


def read_numeric(data: bytes, delimiter: str, height: int, width: int) -> tuple[list[pa.Array], list[str]] | None:
    """Float64 columns, and for each `.` if a cell proves that mark or else nothing."""
    sample = _first_rows(data, delimiter, width)
    if not sample or any(len(row) != width for row in sample) or b'"' in data:
        return None
    first_marks = [_mark_in(cells) for cells in zip(*sample, strict=True)]
    if None in first_marks or ("" in first_marks and _has_leading_zero(data, delimiter)):
        return None
    numbers = _parse(data, delimiter)
    if numbers is None or numbers.shape != (height, width):
        return None
    has_gaps = np.isnan(numbers.min(axis=0)).tolist()
    if has_gaps[-1] and data.count(delimiter.encode()) != height * (width - 1):  # pandas pads a short row in silence
        return None
    columns, marks = [], []
    for column, first_mark, is_gappy in zip(numbers.T, first_marks, has_gaps, strict=True):
        mark = first_mark or _mark_of_values(column)
        if mark is None:
            return None
        columns.append(pa.array(column, from_pandas=is_gappy))
        marks.append(mark)
    return columns, marks


def _first_rows(data: bytes, delimiter: str, width: int) -> list[list[str]]:
    head = data[: _SAMPLE_LINES * width * _CELL_BYTES].decode("latin-1")
    whole_lines = head.splitlines()[:-1]
    return [line.split(delimiter) for line in whole_lines[:_SAMPLE_LINES]]


def _mark_of_values(numbers: Vector) -> str | None:
    """0.123 proves its point, and whole numbers have none. None if all the fractions may have been like 1.234."""
    fractions_and_gaps = numbers[numbers != np.floor(numbers)]
    if (np.abs(fractions_and_gaps) < 1).any():
        return "."
    return "" if np.isnan(fractions_and_gaps).all() else None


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
        before, first, second = tile[:-2], tile[1:-1], tile[2:]
        starts_cell = (before == ord(delimiter)) | (before <= ord(" "))
        is_digit_next = second - np.uint8(ord("0")) < 10
        if (starts_cell & (first == ord("0")) & is_digit_next).any():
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
