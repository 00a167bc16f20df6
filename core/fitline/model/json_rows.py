"""JSON rows, JSON columns and tensors to typed rows, matched to a model's columns by name."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from struct import Struct
from struct import error as NotNumbers
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fitline.arrays import Matrix, Vector
from fitline.data import names
from fitline.data.bounds import MAX_MARKS_IN_A_ROW, MAX_UNKNOWN_KEYS, excess, expands_too_much
from fitline.data.cells import read_date, read_label, read_number
from fitline.data.rows import Labels, Rows
from fitline.data.table import Column
from fitline.errors import InvalidData, MissingColumn, TooLarge, UnreadableValue
from fitline.features.blueprint import Blueprint
from fitline.notices import listing

Cells: TypeAlias = Sequence[Any] | NDArray[Any]
Records: TypeAlias = list[dict[str, Any]]
Data: TypeAlias = Records | Mapping[str, Cells] | NDArray[Any]

_LONG_ARRAY = 64  # a shorter one is not worth sorting


def _doubles(cells: Sequence[Any]) -> Vector:
    """Cells that are all numbers, as an array. Unlike numpy, this refuses text and None, and is quicker."""
    return np.frombuffer(Struct(f"{len(cells)}d").pack(*cells))


class JsonReader:
    """Reads data for one model. `read` gives the rows, and the names sent that the training file did not have."""

    def __init__(self, blueprint: Blueprint, file_columns: list[str]) -> None:
        self.inputs, self.positions = blueprint.inputs, blueprint.imputer.positions
        self.names = [column.name for column in self.inputs]
        others = set(file_columns).difference(self.names)
        self.candidates: dict[str, list[Column]] = {}  # by loose name, so that a match costs the same at any width
        for column in (*self.inputs, *(Column(name=name, type="text") for name in others)):
            for key in {names.fold(name) for name in (column.name, *column.aliases)}:
                self.candidates.setdefault(key, []).append(column)
        self.exact = others.union(self.names)
        self.numeric = [column for column in self.inputs if column.name in self.positions]
        self.labelled = [column for column in self.inputs if column.name not in self.positions]
        self.plain = all(column.type == "number" and not column.missing_values for column in self.inputs)
        self.cells_of: Callable[[dict[str, Any]], Sequence[Any]] = (
            itemgetter(*self.names) if len(self.names) > 1 else lambda row: [row[name] for name in self.names]
        )

    def read(self, data: Data) -> tuple[Rows, list[str]]:
        if isinstance(data, list):
            return self._records(data)
        if isinstance(data, np.ndarray):
            return self._matrix(data), []
        return self._columns(data)

    def with_optional(self, column: Column, data: Data, rows: Rows) -> Rows:
        """The `rows` read from `data`, and beside them a number column that any row may leave out."""
        if isinstance(data, np.ndarray) or column.name in rows.positions:
            return rows
        sent = dict.fromkeys(chain.from_iterable(data)) if isinstance(data, list) else data
        keys = self._match(sent)[0].get(column.name)
        if not keys:
            return rows
        cells = _cells_under(keys, data) if isinstance(data, list) else data[keys[0]]
        if not isinstance(cells, list | np.ndarray) or len(cells) != len(rows):
            raise InvalidData(f"'{column.name}' must be a list with one value for each row.", column.name)
        numbers = np.column_stack([rows.numbers, _numbers(cells, column)])
        return Rows(numbers, {**rows.positions, column.name: len(rows.positions)}, rows.labels)

    def _records(self, records: Records) -> tuple[Rows, list[str]]:
        try:
            table = list(map(self.cells_of, records))
            ignored = [] if sum(map(len, records)) == len(records) * len(self.names) else self._extras(records)
        except (KeyError, TypeError):
            table, ignored = self._loosely(records)
        if self.plain:
            try:
                numbers = _doubles(table[0] if len(table) == 1 else list(chain.from_iterable(table)))
            except (NotNumbers, OverflowError):
                pass
            else:
                if np.count_nonzero(np.isfinite(numbers)) == len(numbers):
                    return Rows(numbers.reshape(len(table), len(self.names)), self.positions, {}), ignored
        columns = zip(*table, strict=True) if table else [()] * len(self.names)
        return self._typed(dict(zip(self.names, columns, strict=True)), len(table)), ignored

    def _extras(self, records: Records) -> list[str]:
        return self._match(dict.fromkeys(chain.from_iterable(records)))[1]

    def _loosely(self, records: Records) -> tuple[list[Sequence[Any]], list[str]]:
        """The cells of rows that spell some name another way."""
        if not all(isinstance(record, dict) for record in records):
            raise InvalidData('Each of the rows must be an object from column name to value, such as {"x": 4}.')
        spellings, ignored = self._match(dict.fromkeys(chain.from_iterable(records)))
        meaning = {key: name for name, keys in spellings.items() for key in keys}
        table: list[Sequence[Any]] = []
        for record in records:
            # Of two spellings in one row, the exact one counts, or else the first.
            renamed = {meaning[key]: cell for key, cell in reversed(record.items()) if key in meaning}
            try:
                table.append(self.cells_of(renamed | record))
            except KeyError as error:
                raise self._absent(error.args[0], f"Row {len(table)} has") from None
        return table, ignored

    def _columns(self, columns: Mapping[str, Cells]) -> tuple[Rows, list[str]]:
        spellings, ignored = self._match(columns)
        for name in self.names:
            if name not in spellings:
                raise self._absent(name, "The data has")
        found = {name: columns[spellings[name][0]] for name in self.names}
        if not all(isinstance(cells, list | np.ndarray) for cells in found.values()):
            raise InvalidData('Each of the columns must be a list of values, such as {"x": [4, 20]}.')
        count = len(found[self.names[0]])
        for name, cells in found.items():
            if len(cells) != count:
                detail = f"'{name}' has {len(cells)} values and '{self.names[0]}' has {count}. Send one for each row."
                raise InvalidData(detail, name)
        return self._typed(found, count), ignored

    def _matrix(self, matrix: NDArray[Any]) -> Rows:
        if matrix.ndim != 2 or matrix.shape[1] != len(self.names):
            raise InvalidData(f"The tensor must be [rows, {len(self.names)}], with columns {listing(self.names)}.")
        if self.plain and matrix.dtype.kind in "fiub" and not np.isinf(matrix).any():
            return Rows(np.asfortranarray(matrix, float), self.positions, {})
        return self._typed(dict(zip(self.names, matrix.T, strict=True)), len(matrix))

    def _match(self, keys: Collection[str]) -> tuple[dict[str, list[str]], list[str]]:
        """The keys that stand for each column, the exact one first; and the keys that stand for none."""
        if len(keys) > len(self.exact) + MAX_UNKNOWN_KEYS:
            raise TooLarge(f"The rows have over {MAX_UNKNOWN_KEYS:,} keys that the training file had not. Drop them.")
        spellings = {key: [key] for key in keys if key in self.exact}
        ignored = []
        for key in keys:
            if key not in self.exact:
                if too_much := excess(key):
                    raise TooLarge(f"A column's name has {too_much}. Leave it out.")
                if column := names.find(key, self.candidates.get(names.fold(key), ())):
                    spellings.setdefault(column.name, []).append(key)
                else:
                    ignored.append(key)
        return spellings, ignored

    def _absent(self, name: str, who_has: str) -> MissingColumn:
        return MissingColumn(f"{who_has} no '{name}'. Send {listing(self.names, 20)}; use null for a gap.", name)

    def _typed(self, columns: Mapping[str, Cells], count: int) -> Rows:
        numbers: Matrix = np.array([_numbers(columns[column.name], column) for column in self.numeric], float)
        labels = {column.name: _labels(columns[column.name], column) for column in self.labelled}
        return Rows(numbers.reshape(len(self.numeric), count).T, self.positions, labels)


def _cells_under(keys: list[str], records: Records) -> list[Any]:
    """Each row's cell under the first of `keys` that it has, or None."""
    rank = {key: place for place, key in enumerate(keys)}
    cells = []
    for record in records:
        spellings = [key for key in record if key in rank]
        cells.append(record[min(spellings, key=rank.__getitem__)] if spellings else None)
    return cells


def _numbers(cells: Cells, column: Column) -> Cells:
    if column.type == "date":
        return _each(cells, read_date, column)
    if not column.missing_values:  # then finite numbers are what they seem
        if isinstance(cells, np.ndarray):
            if cells.dtype.kind in "fiub" and not np.isinf(cells).any():
                return np.asarray(cells, float)
        elif len(cells) > 1:
            with suppress(NotNumbers, OverflowError):
                values = _doubles(cells)
                if np.isfinite(values).all():
                    return values
        elif len(cells) and type(cells[0]) is float and math.isfinite(cells[0]):
            return cells
    return _each(cells, read_number, column)


def _labels(cells: Cells, column: Column) -> Labels:
    labels = _each(cells, _label, column)
    if column.type == "text" and expands_too_much([text for text in labels if text]):
        detail = f"'{column.name}' has too many symbols that each stand for several characters. Send fewer rows."
        raise TooLarge(detail, column.name)
    codes: dict[str | None, int] = {None: -1}
    found = [codes.setdefault(label, len(codes) - 1) for label in labels]
    return Labels(np.array(found, np.int32), [label for label in codes if label is not None])


def _label(cell: object, column: Column) -> str | None:
    label = cell.strip() or None if column.type == "text" and isinstance(cell, str) else read_label(cell)
    return None if column.missing_values and label in map(read_label, column.missing_values) else label


def _listed(cells: Cells) -> Sequence[Any]:
    """An array has no null, so there NaN is the way to send a gap."""
    if not isinstance(cells, np.ndarray):
        return cells
    return [cell if cell == cell else None for cell in cells.tolist()]


def _each(cells: Cells, read: Callable[[Any, Column], Any], column: Column) -> list[Any]:
    """Read every cell. Of a long array of numbers, each distinct one is read once."""
    if not isinstance(cells, np.ndarray) or cells.dtype.kind not in "fiub" or len(cells) < _LONG_ARRAY:
        return _read_rows(enumerate(_listed(cells)), read, column)
    _, first_rows, places = np.unique(cells, return_index=True, return_inverse=True)
    in_order = np.sort(first_rows)  # so that an error names the first bad row
    values = _read_rows(zip(in_order.tolist(), _listed(cells[in_order]), strict=True), read, column)
    value_of_place = np.array(values, object)[np.searchsorted(in_order, first_rows)]
    return list(value_of_place[places])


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
            elif cell in known:
                values.append(known[cell])
            else:
                if type(cell) is str and len(cell) > MAX_MARKS_IN_A_ROW and (too_much := excess(cell)):
                    raise TooLarge(f"Row {row} has {too_much} for '{column.name}'. Shorten it.", column.name)
                values.append(known.setdefault(cell, read(cell, column)))
        except (ValueError, OverflowError):
            raise _unreadable(cell, row, column) from None
    return values


def _unreadable(cell: object, row: int, column: Column) -> UnreadableValue:
    shown = "a list or object" if isinstance(cell, list | dict) else repr(cell)[:60]
    formats = f"ISO 8601 (2025-04-03){f' or as {column.date_format}' if column.date_format else ''}"
    wanted = {"number": "a finite number", "date": f"a date in {formats}"}.get(column.type, "text or a number")
    return UnreadableValue(f"Row {row} has {shown} for '{column.name}'. Send {wanted}, or null for a gap.", column.name)
