"""One column of JSON values, or of a tensor, read as a model's column was in training."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from struct import Struct
from struct import error as NotNumbers
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fitline.arrays import Vector
from fitline.data.bounds import MAX_MARKS_IN_A_ROW, excess, expands_too_much
from fitline.data.cells import read_date, read_label, read_number
from fitline.data.rows import Labels
from fitline.data.table import Column
from fitline.errors import TooLarge, UnreadableValue

Cells: TypeAlias = Sequence[Any] | NDArray[Any]

_LONGEST_QUOTE = 60  # of a cell in a message
_LONG_ARRAY = 64  # a shorter one is not worth sorting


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
    if column.type == "date":
        return _read_each(cells, read_date, column)
    if column.missing_values:
        return _read_each(cells, read_number, column)
    if isinstance(cells, np.ndarray):
        if holds_only_numbers(cells):
            return np.asarray(cells, float)
    elif len(cells) == 1:
        if type(cells[0]) is float and math.isfinite(cells[0]):
            return cells
    elif (values := finite_doubles(cells)) is not None:
        return values
    return _read_each(cells, read_number, column)


def read_labels(cells: Cells, column: Column) -> Labels:
    """Of a category or text column."""
    labels = _read_each(cells, _read_label, column)
    if column.type == "text" and expands_too_much([text for text in labels if text]):
        detail = f"'{column.name}' has too many symbols that each stand for several characters. Send fewer rows."
        raise TooLarge(detail, column.name)
    code_of: dict[str | None, int] = {None: -1}
    # A new label takes the next code. The entry for gaps is not counted.
    codes = [code_of.setdefault(label, len(code_of) - 1) for label in labels]
    return Labels(np.array(codes, np.int32), [label for label in code_of if label is not None])


def _read_label(cell: object, column: Column) -> str | None:
    is_free_text = column.type == "text" and isinstance(cell, str)
    label = (str(cell).strip() or None) if is_free_text else read_label(cell)
    if column.missing_values and label in map(read_label, column.missing_values):
        return None
    return label


def _read_each(cells: Cells, read: Callable[[Any, Column], Any], column: Column) -> list[Any]:
    """Read every cell. Of a long array of numbers, each distinct one is read once."""
    if not isinstance(cells, np.ndarray):
        return _read_rows(enumerate(cells), read, column)
    if cells.dtype.kind not in "fiub" or len(cells) < _LONG_ARRAY:
        return _read_rows(enumerate(_as_json(cells)), read, column)
    _, first_rows, places = np.unique(cells, return_index=True, return_inverse=True)
    in_order = np.sort(first_rows)  # so that an error names the first bad row
    values = _read_rows(zip(in_order.tolist(), _as_json(cells[in_order]), strict=True), read, column)
    value_of_place = np.array(values, object)[np.searchsorted(in_order, first_rows)]
    return list(value_of_place[places])


def _as_json(array: NDArray[Any]) -> list[Any]:
    """An array has no null, so there NaN is the way to send a gap."""
    return [cell if cell == cell else None for cell in array.tolist()]


def _read_rows(cells: Iterable[tuple[int, Any]], read: Callable[[Any, Column], Any], column: Column) -> list[Any]:
    """Read cells that come with their rows, each distinct text or whole number once."""
    known: dict[str | int, Any] = {}
    values = []
    for row, cell in cells:
        try:
            if cell != cell:
                raise ValueError("NaN")
            if type(cell) is not str and type(cell) is not int:
                values.append(read(cell, column))
                continue
            if cell not in known:
                if type(cell) is str and len(cell) > MAX_MARKS_IN_A_ROW:  # no shorter text can pass a limit
                    _refuse_excess(cell, row, column)
                known[cell] = read(cell, column)
            values.append(known[cell])
        except (ValueError, OverflowError):
            raise _unreadable(cell, row, column) from None
    return values


def _refuse_excess(text: str, row: int, column: Column) -> None:
    if too_much := excess(text):
        raise TooLarge(f"Row {row} has {too_much} for '{column.name}'. Shorten it.", column.name)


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
