"""What every encoder takes and gives."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from fitline.arrays import Codes, Indices, Matrix, Vector
from fitline.data.rows import Rows
from fitline.notices import RowNotice


class Term(NamedTuple):
    """One column of the design matrix."""

    name: str
    columns: tuple[str, ...]
    kind: Literal["intercept", "number", "indicator", "word"]  # only a number is penalised per standard deviation
    low: float = 0.0
    high: float = 1.0
    stage: Literal["own", "extra", "calendar"] = "own"
    reference: bool = False  # the level that an unpenalised fit measures the others against


@dataclass(slots=True)
class ImputedRows:
    """A block of rows with its number and date columns gathered as `values`, and their gaps filled."""

    rows: Rows
    values: Matrix
    positions: dict[str, int]
    flags: list[RowNotice] | None  # encoders add to this at prediction; training has no use for it

    def number(self, column: str) -> Vector:
        return self.values[:, self.positions[column]]


@dataclass(slots=True)
class Entries:
    """The non-zero cells of some terms: one a row, or `starts[i]:starts[i + 1]` for row i. No `values` means ones."""

    codes: Codes
    values: Vector | None = None
    starts: Indices | None = None

    def owners(self) -> Indices:
        """The row of each entry."""
        if self.starts is None:
            return np.arange(len(self.codes))
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def times(self, table: Matrix) -> Matrix:
        """These rows times `table`, which has one row per code."""
        if self.starts is None:
            products = table.take(self.codes, axis=0)
            if self.values is not None:
                products *= self.values[:, None]
            return products
        # One output at a time: a product for every word and every class at once could take gigabytes.
        owners, rows = self.owners(), len(self.starts) - 1
        values = 1.0 if self.values is None else self.values
        return np.column_stack([np.bincount(owners, output[self.codes] * values, rows) for output in table.T])
