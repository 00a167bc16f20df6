"""Number and date columns, handled as one block so that a row costs a few numpy calls however wide it is."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.data.rows import Rows, columns_at
from fitline.features.terms import ImputedRows, Term
from fitline.notices import RowNotice
from fitline.stored import Stored, Tuple


class Span(Stored, frozen=True):
    """What training saw of one number or date column."""

    column: str
    date: bool
    low: float
    high: float
    median: float

    def flags(self, values: Vector) -> Iterator[RowNotice]:
        """Whoever may predict reads these, so they quote no value from training."""
        gaps = np.isnan(values)
        if np.count_nonzero(gaps):
            message = f"'{self.column}' is empty, so its median in training stands in."
            yield RowNotice("missing_filled", self.column, gaps, message)
        outside = (values < self.low) | (values > self.high)
        if np.count_nonzero(outside):
            message = f"'{self.column}' is outside the range seen in training, so the answer is less sure."
            yield RowNotice("extrapolation", self.column, outside, message)


class Imputer:
    """Gathers a model's number and date columns from a block, and puts the median in their gaps."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self.spans = spans
        self.positions = {span.column: position for position, span in enumerate(spans)}
        self.low, self.high, self.median = np.array([(s.low, s.high, s.median) for s in spans]).reshape(-1, 3).T.copy()

    def fill(self, rows: Rows, flags: list[RowNotice] | None) -> ImputedRows:
        values, (low, high) = rows.numbers, rows.extent()
        if rows.positions is not self.positions:
            places = [rows.positions[column] for column in self.positions]
            values, low, high = columns_at(values, places), low[places], high[places]
        usual = (low >= self.low) & (high <= self.high)  # a gap makes the extent NaN, which fails this too
        if np.count_nonzero(usual) < len(usual):
            if flags is not None:
                for position in (~usual).nonzero()[0].tolist():
                    flags.extend(self.spans[position].flags(values[:, position]))
            if np.count_nonzero(np.isnan(low)):
                values = np.where(np.isnan(values), self.median, values)
        return ImputedRows(rows, values, self.positions, flags)


class Plain(Stored, frozen=True):
    """Columns as they are: `x`, or `d (trend)` in days for a date."""

    kind: Literal["plain"] = "plain"
    columns: Tuple[str]

    def terms(self, spans: dict[str, Span]) -> list[Term]:
        return [
            Term(f"{s.column} (trend)" if s.date else s.column, (s.column,), "number", s.low, s.high)
            for s in (spans[column] for column in self.columns)
        ]

    def encode(self, filled: ImputedRows) -> Matrix:
        if len(self.columns) == len(filled.positions):  # both are in file order
            return filled.values
        return columns_at(filled.values, [filled.positions[column] for column in self.columns])


class Gaps(Stored, frozen=True):
    """`x (missing)`: 1 where the cell was empty, so that the median which fills it does no harm."""

    kind: Literal["gaps"] = "gaps"
    columns: Tuple[str]

    def terms(self, spans: dict[str, Span]) -> list[Term]:
        return [Term(f"{column} (missing)", (column,), "indicator") for column in self.columns]

    def encode(self, filled: ImputedRows) -> Matrix:
        rows = filled.rows
        return np.isnan(columns_at(rows.numbers, [rows.positions[column] for column in self.columns])).astype(float)
