"""JSON rows, JSON columns and tensors to typed rows, matched to a model's columns by name."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fitline.arrays import Matrix
from fitline.data import names
from fitline.data.bounds import MAX_UNKNOWN_KEYS, excess
from fitline.data.rows import Rows
from fitline.data.table import Column
from fitline.errors import InvalidData, MissingColumn, TooLarge
from fitline.features.blueprint import Blueprint
from fitline.model.json_cells import Cells, finite_doubles, holds_only_numbers, read_labels, read_numbers
from fitline.notices import listing

Record: TypeAlias = dict[str, Any]
Records: TypeAlias = list[Record]
Data: TypeAlias = Records | Mapping[str, Cells] | NDArray[Any]


class _Matches(NamedTuple):
    """What the keys that were sent stand for."""

    keys_of_column: dict[str, list[str]]  # the exact spelling first
    ignored: list[str]  # those that stand for no column of the training file


class JsonReader:
    """Reads the data of a prediction for one model."""

    def __init__(self, blueprint: Blueprint, file_columns: list[str]) -> None:
        inputs = blueprint.inputs
        self.names = [column.name for column in inputs]
        self._positions = blueprint.imputer.positions
        self._number_columns = [column for column in inputs if column.name in self._positions]
        self._label_columns = [column for column in inputs if column.name not in self._positions]
        self._cells_of = _cell_getter(self.names)

        # Numbers that need no reading can be packed straight into an array: whole rows, if there are no labels.
        self._has_plain_numbers = all(
            each.type == "number" and not each.missing_values for each in self._number_columns
        )
        self.plain = self._has_plain_numbers and not self._label_columns

        # The file's other columns may be sent too, and are passed over with no notice.
        unused = [Column(name=name, type="text") for name in set(file_columns).difference(self.names)]
        self._exact_names = {*self.names, *file_columns}
        self._by_loose_name: dict[str, list[Column]] = {}  # so that a match costs the same at any width
        for column in (*inputs, *unused):
            for loose_name in {names.fold(name) for name in (column.name, *column.aliases)}:
                self._by_loose_name.setdefault(loose_name, []).append(column)

    def read(self, data: Data) -> tuple[Rows, list[str]]:
        """The rows, and the names sent that the training file did not have."""
        if isinstance(data, list):
            return self._from_records(data)
        if isinstance(data, np.ndarray):
            return self._from_matrix(data), []
        return self._from_columns(data)

    def with_optional(self, column: Column, data: Data, rows: Rows) -> Rows:
        """The `rows` read from `data`, and beside them a number column that any row may leave out."""
        if isinstance(data, np.ndarray) or column.name in rows.positions:
            return rows
        sent = _all_keys(data) if isinstance(data, list) else data
        keys = self._match(sent).keys_of_column.get(column.name)
        if not keys:
            return rows
        cells = _cells_under(keys, data) if isinstance(data, list) else data[keys[0]]
        if not isinstance(cells, list | np.ndarray) or len(cells) != len(rows):
            raise InvalidData(f"'{column.name}' must be a list with one value for each row.", column.name)
        numbers = np.column_stack([rows.numbers, read_numbers(cells, column)])
        positions = {**rows.positions, column.name: len(rows.positions)}
        return Rows(numbers, positions, rows.labels)

    def _from_records(self, records: Records) -> tuple[Rows, list[str]]:
        width = len(self.names)
        try:
            table = list(map(self._cells_of, records))
            has_other_keys = sum(map(len, records)) != len(records) * width
            ignored = self._match(_all_keys(records)).ignored if has_other_keys else []
        except (KeyError, TypeError):
            table, ignored = self._cells_by_loose_names(records)
        if self.plain:
            cells = table[0] if len(table) == 1 else list(chain.from_iterable(table))
            numbers = finite_doubles(cells)
            if numbers is not None:
                return Rows(numbers.reshape(len(table), width), self._positions, {}), ignored
        columns = zip(*table, strict=True) if table else [()] * width
        return self._read_cells(dict(zip(self.names, columns, strict=True)), len(table)), ignored

    def _cells_by_loose_names(self, records: Records) -> tuple[list[Sequence[Any]], list[str]]:
        """The cells of rows that spell some name another way, and the keys that are ignored."""
        if not all(isinstance(record, dict) for record in records):
            raise InvalidData('Each of the rows must be an object from column name to value, such as {"x": 4}.')
        keys_of_column, ignored = self._match(_all_keys(records))
        column_of_key = {key: name for name, keys in keys_of_column.items() for key in keys}
        table = []
        for row, record in enumerate(records):
            # Of two spellings in one row, the exact one counts, or else the first.
            renamed = {column_of_key[key]: cell for key, cell in reversed(record.items()) if key in column_of_key}
            try:
                table.append(self._cells_of(renamed | record))
            except KeyError as error:
                raise self._missing_column(error.args[0], f"Row {row}") from None
        return table, ignored

    def _from_columns(self, columns: Mapping[str, Cells]) -> tuple[Rows, list[str]]:
        keys_of_column, ignored = self._match(columns)
        for name in self.names:
            if name not in keys_of_column:
                raise self._missing_column(name, "The data")
        inputs = {name: columns[keys_of_column[name][0]] for name in self.names}
        if not all(isinstance(cells, list | np.ndarray) for cells in inputs.values()):
            raise InvalidData('Each of the columns must be a list of values, such as {"x": [4, 20]}.')
        count = len(inputs[self.names[0]])
        for name, cells in inputs.items():
            if len(cells) != count:
                detail = f"'{name}' has {len(cells)} values and '{self.names[0]}' has {count}. Send one for each row."
                raise InvalidData(detail, name)
        return self._read_cells(inputs, count), ignored

    def _from_matrix(self, matrix: NDArray[Any]) -> Rows:
        if matrix.ndim != 2 or matrix.shape[1] != len(self.names):
            raise InvalidData(f"The tensor must be [rows, {len(self.names)}], with columns {listing(self.names)}.")
        if self.plain and holds_only_numbers(matrix):
            return Rows(np.asfortranarray(matrix, float), self._positions, {})
        return self._read_cells(dict(zip(self.names, matrix.T, strict=True)), len(matrix))

    def _match(self, keys: Collection[str]) -> _Matches:
        if len(keys) > len(self._exact_names) + MAX_UNKNOWN_KEYS:
            raise TooLarge(f"The rows have over {MAX_UNKNOWN_KEYS:,} keys that the training file had not. Drop them.")
        keys_of_column = {key: [key] for key in keys if key in self._exact_names}
        ignored = []
        for key in keys:
            if key in self._exact_names:
                continue
            if too_much := excess(key):
                raise TooLarge(f"A column's name has {too_much}. Leave it out.")
            candidates = self._by_loose_name.get(names.fold(key), ())
            if column := names.find(key, candidates):
                keys_of_column.setdefault(column.name, []).append(key)
            else:
                ignored.append(key)
        return _Matches(keys_of_column, ignored)

    def _missing_column(self, name: str, where: str) -> MissingColumn:
        return MissingColumn(f"{where} has no '{name}'. Send {listing(self.names, 20)}; use null for a gap.", name)

    def _read_cells(self, columns: Mapping[str, Cells], count: int) -> Rows:
        numbers = self._read_numbers(columns, count)
        labels = {column.name: read_labels(columns[column.name], column) for column in self._label_columns}
        return Rows(numbers, self._positions, labels)

    def _read_numbers(self, columns: Mapping[str, Cells], count: int) -> Matrix:
        if count == 1 and self._has_plain_numbers:  # one row is packed at once, which saves a call for each column
            row = finite_doubles([columns[name][0] for name in self._positions])
            if row is not None:
                return row[None]
        numbers = [read_numbers(columns[column.name], column) for column in self._number_columns]
        return np.array(numbers, float).reshape(len(numbers), count).T


def _cell_getter(keys: list[str]) -> Callable[[Record], Sequence[Any]]:
    """From a row to its cells under these keys. `itemgetter` is the quickest, but gives a lone cell unwrapped."""
    return itemgetter(*keys) if len(keys) > 1 else partial(_cells_one_by_one, keys)


def _cells_one_by_one(keys: list[str], record: Record) -> list[Any]:
    return [record[key] for key in keys]


def _all_keys(records: Records) -> Collection[str]:
    """Each once, in the order in which they first appear."""
    return dict.fromkeys(chain.from_iterable(records))


def _cells_under(keys: list[str], records: Records) -> list[Any]:
    """Each row's cell under the first of `keys` that it has, or None."""
    rank = {key: place for place, key in enumerate(keys)}
    cells = []
    for record in records:
        spellings = [key for key in record if key in rank]
        cells.append(record[min(spellings, key=rank.__getitem__)] if spellings else None)
    return cells
