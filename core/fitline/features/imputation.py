"""The first step of encoding: a model's number and date columns are gathered, and their gaps filled.

They are handled as one matrix, so that a row costs a few numpy calls however wide it is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.data.rows import Rows, columns_at
from fitline.notices import RowNotice
from fitline.stored import Stored


class Span(Stored, frozen=True):
    """What training saw of one number or date column."""

    column: str
    date: bool
    low: float
    high: float
    median: float

    def notices(self, values: Vector) -> Iterator[RowNotice]:
        """About gaps and values out of range. Whoever may predict reads these, so they quote nothing from training."""
        gaps = np.isnan(values)
        gap_count = np.count_nonzero(gaps)
        if gap_count:
            message = f"'{self.column}' is empty, so its median in training stands in."
            yield RowNotice("missing_filled", self.column, gaps, message)
        if gap_count == len(values):
            return
        outside = (values < self.low) | (values > self.high)
        if np.count_nonzero(outside):
            message = f"'{self.column}' is outside the range seen in training, so the answer is less sure."
            yield RowNotice("extrapolation", self.column, outside, message)


@dataclass(slots=True)
class ImputedRows:
    """What every encoder takes: a block of rows, and beside it the model's numbers and dates with no gaps."""

    raw: Rows
    values: Matrix
    positions: dict[str, int]  # each column's place in `values`
    notices: list[RowNotice] | None  # encoders add to this at prediction; training has no use for it

    def number(self, column: str) -> Vector:
        return self.values[:, self.positions[column]]


class Imputer:
    """Gathers a model's number and date columns from a block, and puts the median in their gaps."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self.spans = spans
        self.positions = {span.column: position for position, span in enumerate(spans)}
        self.low = np.array([span.low for span in spans])
        self.high = np.array([span.high for span in spans])
        self.median = np.array([span.median for span in spans])

    def fill(self, rows: Rows, notices: list[RowNotice] | None = None) -> ImputedRows:
        values = rows.numbers
        low, high = rows.extent()
        if rows.positions is not self.positions:  # JSON rows are read straight into the model's order
            places = [rows.positions[column] for column in self.positions]
            values = columns_at(values, places)
            low, high = low[places], high[places]
        in_range = (low >= self.low) & (high <= self.high)  # a gap makes the extent NaN, which fails this too
        if np.count_nonzero(in_range) < len(in_range):
            if notices is not None:
                for position in (~in_range).nonzero()[0].tolist():
                    notices.extend(self.spans[position].notices(values[:, position]))
            if np.count_nonzero(np.isnan(low)):
                values = np.where(np.isnan(values), self.median[None], values)
        return ImputedRows(rows, values, self.positions, notices)
