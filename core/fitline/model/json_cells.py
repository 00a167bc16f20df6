"""One column of JSON values, or of a tensor, read as a model's column was in training."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from struct import Struct
from struct import error as NotNumbers
from types import NoneType
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from fitline.arrays import Indices, Vector
from fitline.data.bounds import MAX_MARKS_IN_A_ROW, excess, expands_too_much
from fitline.data.cells import read_date, read_label, read_number
from fitline.data.rows import Labels
from fitline.data.table import Column
from fitline.errors import TooLarge, UnreadableValue

T = TypeVar("T")
Cells: TypeAlias = Sequence[Any] | NDArray[Any]

_LONGEST_QUOTE = 60  # of a cell in a message
_MANY_CELLS = 16  # among fewer, it is not worth looking for repeats


def finite_doubles(cells: Sequence[Any]) -> Vector | None:
    """As an array, if all are finite numbers. `Struct` is quicker than numpy, and refuses text and None."""
    try:
        values = np.frombuffer(_packer(len(cells)).pack(*cells))
    except (NotNumbers, OverflowError):
        return None
    return values if np.count_nonzero(np.isfinite(values)) == len(values) else None


@lru_cache(maxsize=64)
def _packer(count: int) -> Struct:
    return Struct(f"{count}d")


def holds_only_numbers(array: NDArray[Any]) -> bool:
    """Whether it can be taken as it is. NaN may be among them: an array has no other way to send a gap."""
    return array.dtype.kind in "fiub" and not np.isinf(array).any()


def read_numbers(cells: Cells, column: Column) -> Cells:
    """Of a number or date column. Where no code means a gap, finite numbers are what they seem, and are not read."""
    if column.type == "number" and not column.missing_values:
        numbers = _plain_numbers(cells)
        if numbers is not None:
            return numbers
    values, places = _read_distinct(cells, read_date if column.type == "date" else read_number, column)
    return values if places is None else np.array(values).take(places)


def _plain_numbers(cells: Cells) -> Cells | None:
    """None unless each cell is a finite number or a gap."""
    if isinstance(cells, np.ndarray):
        return np.asarray(cells, float) if holds_only_numbers(cells) else None
    if len(cells) == 1:
        return cells if type(cells[0]) is float and math.isfinite(cells[0]) else None
    if (numbers := finite_doubles(cells)) is not None:
        return numbers
    gaps = [row for row, cell in enumerate(cells) if cell is None]
    filled = list(cells)
    for row in gaps:
        filled[row] = 0.0
    if (numbers := finite_doubles(filled)) is not None:
        numbers = numbers.copy()
        numbers[gaps] = np.nan
    return numbers


def read_labels(cells: Cells, column: Column) -> Labels:
    """Of a category or text column."""
    labels, places = _read_distinct(cells, _read_label, column)
    codes = np.array([place if label else -1 for place, label in enumerate(labels)], np.int32)
    column_of_labels = Labels(codes if places is None else codes.take(places), labels)
    if column.type == "text":
        _refuse_expansion(column_of_labels, column)
    return column_of_labels


def _read_label(cell: object, column: Column) -> str:
    """Empty for a gap."""
    label = cell.strip() if isinstance(cell, str) and column.type == "text" else read_label(cell)
    if column.missing_values and label in map(read_label, column.missing_values):
        return ""
    return label or ""


def _read_distinct(cells: Cells, read: Callable[[Any, Column], T], column: Column) -> tuple[list[T], Indices | None]:
    """What the cells mean, with each repeated one read once; and each row's place among those, unless it is its own."""
    distinct, places = _distinct(cells) if len(cells) >= _MANY_CELLS else (cells, None)
    if isinstance(distinct, np.ndarray):  # an array has no null, so there NaN is the way to send a gap
        distinct = [cell if cell == cell else None for cell in distinct.tolist()]
    values: list[T] = []
    for cell in distinct:
        try:
            if cell != cell:
                raise ValueError("NaN")
            if type(cell) is str and len(cell) > MAX_MARKS_IN_A_ROW and (too_much := excess(cell)):
                row = _first_row(len(values), places)
                raise TooLarge(f"Row {row} has {too_much} for '{column.name}'. Shorten it.", column.name)
            values.append(read(cell, column))
        except (ValueError, OverflowError):
            raise _unreadable(cell, _first_row(len(values), places), column) from None
    return values, places


def _distinct(cells: Cells) -> tuple[Cells, Indices | None]:
    """In the order in which they first appear, so that an error names the first bad row."""
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind not in "fiub":
            return cells, None
        _, first_rows, places = np.unique(cells, return_index=True, return_inverse=True)
        in_order = np.sort(first_rows)
        return cells[in_order], np.searchsorted(in_order, first_rows)[places]
    kinds = set(map(type, cells))
    if not kinds <= {str, NoneType, int, bool}:  # fractions seldom repeat
        return cells, None
    # True equals 1 but is another label, and long whole numbers can be chosen so that their hashes collide.
    keys = cells if kinds <= {str, NoneType} else list(map(repr, cells))
    cell_of = dict(zip(keys, cells, strict=True))
    place_of = {key: place for place, key in enumerate(cell_of)}
    return list(cell_of.values()), np.fromiter(map(place_of.__getitem__, keys), np.intp, len(keys))


def _first_row(place: int, places: Indices | None) -> int:
    return place if places is None else int(np.argmax(places == place))


def _refuse_expansion(texts: Labels, column: Column) -> None:
    if expands_too_much([texts.values[code] for code in texts.codes.tolist() if code >= 0]):
        detail = f"'{column.name}' has too many symbols that each stand for several characters. Send fewer rows."
        raise TooLarge(detail, column.name)


def _unreadable(cell: object, row: int, column: Column) -> UnreadableValue:
    shown = "a list or object" if isinstance(cell, list | dict) else repr(cell)[:_LONGEST_QUOTE]
    if column.type == "number":
        wanted = "a finite number"
    elif column.type == "date":
        wanted = "a date in ISO 8601 (2025-04-03)"
        if column.date_format:
            wanted += f" or as {column.date_format}"
    else:
        wanted = "text or a number"
    return UnreadableValue(f"Row {row} has {shown} for '{column.name}'. Send {wanted}, or null for a gap.", column.name)
