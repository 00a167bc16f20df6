"""Two models on one table. They may read different columns, or one column in different ways."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fitline.data import names
from fitline.data.rows import Rows
from fitline.data.table import Column, Table
from fitline.errors import InvalidData, MissingColumn
from fitline.features.target import Target
from fitline.model.file import Model
from fitline.notices import listing


def require_columns(model: Model, table: Table) -> None:
    """All that it takes to score the model on these rows."""
    profiles = {profile.column.name: profile for profile in table.profiles}
    needed = [column.name for column in model.labelled_inputs]
    for name in needed:
        if name not in profiles:
            raise MissingColumn(f"The file has no column '{name}'. An evaluation needs {listing(needed, 20)}.", name)
        if ambiguity := profiles[name].ambiguity:
            raise ambiguity


def why_incomparable(target: Target, other: Target) -> str | None:
    """None if models of these two targets answer the same question. Their families may differ."""
    name = target.column.name
    if names.fold(name) != names.fold(other.column.name):
        return f"one predicts '{name}', and the other '{other.column.name}'"
    if bool(target.classes) != bool(other.classes):
        return f"one predicts '{name}' as classes, and the other as a number"
    if target.classes and sum(target.classes_known_to(other)) < 2:
        return f"one has the classes {listing(target.classes)}, and the other {listing(other.classes)}"
    return None


@dataclass(frozen=True)
class Rival:
    """A second model, and the same rows as it reads them."""

    model: Model
    own_table: Table | None = None  # None if one reading serves both models

    def rows_beside(self, rows: Rows) -> Rows:
        """Its reading of a block of the first model's table, from which rows may have been left out."""
        if self.own_table is None:
            return rows
        blocks = self.own_table.blocks
        places = rows.start + np.arange(len(rows)) if rows.origin is None else rows.origin
        if not len(places):
            return blocks[0].take(places)
        first = bisect_right(self._starts, int(places[0])) - 1
        last = bisect_right(self._starts, int(places[-1])) - 1
        joined = Rows.join([blocks[index] for index in range(first, last + 1)])
        return replace(joined, start=self._starts[first]).take(places - self._starts[first])

    @cached_property
    def _starts(self) -> list[int]:
        """A visit to the blocks cannot start another, so they are fetched one by one."""
        assert self.own_table
        blocks = self.own_table.blocks
        return [blocks[index].start for index in range(len(blocks))]


def read_for_both(model: Model, other: Model, read: Callable[[Sequence[Column]], Table]) -> tuple[Table, Rival]:
    """The table is read a second time only if the models disagree about a column that both use."""
    own = {names.fold(column.name): column for column in model.labelled_inputs}
    if all(own.get(names.fold(column.name), column) == column for column in other.labelled_inputs):
        columns = dict.fromkeys([*model.labelled_inputs, *other.labelled_inputs])
        return read(list(columns)), Rival(other)
    table = read(model.labelled_inputs)
    other_table = read(other.labelled_inputs)
    if (table.rows, table.source) != (other_table.rows, other_table.source):
        raise InvalidData("The two models find different tables in the file. Set sheet or header_row to choose one.")
    return table, Rival(other, other_table)
