"""The rows of a fit as a family asks about them, in passes over the blocks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.data.quantiles import draw, drawn_from, median
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.families.loss import OfRows

T = TypeVar("T")


@dataclass(frozen=True)
class RowsOfFit:
    """A data set's rows and their linear predictor, for a family to ask about."""

    data: Dataset
    coefficients: Matrix

    def gather(self, of_rows: OfRows[T]) -> list[T]:
        return self.data.gather(partial(_with_eta, of_rows, self.coefficients))

    def sample(self, size: int) -> tuple[Vector, Matrix, Vector]:
        of_batch = partial(_drawn_with_eta, draw(self.data.rows, size), self.coefficients)
        y, eta, weights = np.hstack(self.data.gather(of_batch))
        return y, eta[None], weights

    def median_miss(self) -> float:
        return median_over_rows(self.data, partial(_absolute_residuals, self.coefficients))

    def typical_size(self) -> float:
        return median(np.concatenate(self.data.blocks.gather(_sizes_of_y)))


def _with_eta(of_rows: OfRows[T], coefficients: Matrix, batch: Batch) -> T:
    return of_rows(batch.y, batch.eta(coefficients), batch.row_weights)


def _drawn_with_eta(drawn: Indices, coefficients: Matrix, batch: Batch) -> Matrix:
    """The y, eta and weights of the drawn rows that count. Only the whole block knows the terms of its curves."""
    rows = drawn_from(drawn, batch.start, len(batch))
    weights = batch.row_weights
    rows = rows[weights[rows] > 0]
    return np.array([batch.y[rows], batch.eta(coefficients)[0, rows], weights[rows]])


def _sizes_of_y(batch: Batch) -> Vector:
    """Of about a thousand rows, leaving out zeros. The tiny last value serves if all are zero."""
    stride = len(batch) // 1000 + 1
    sizes = abs(batch.y[::stride])
    return np.append(sizes[sizes > 0], 1e-100)


def _absolute_residuals(coefficients: Matrix, batch: Batch) -> Vector:
    return np.asarray(abs(batch.y - batch.eta(coefficients)[0]))


def median_over_rows(data: Dataset, values_of: Callable[[Batch], Vector]) -> float:
    """The median that repeating each row by its weight would give."""

    def counted(batch: Batch) -> tuple[Vector, Vector]:
        if batch.weights is None:
            return values_of(batch), np.ones(1)  # one stands for all, since equal weights are not used
        counts = batch.weights > 0
        return values_of(batch)[counts], batch.weights[counts]

    parts = data.gather(counted)
    values = np.concatenate([values for values, _ in parts])
    weights = np.concatenate([weights for _, weights in parts])
    if weights.min() == weights.max():
        return median(values)
    order = values.argsort()
    cumulative = weights[order].cumsum()
    around_half = cumulative[-1] * np.array([0.5 - 1e-12, 0.5 + 1e-12])  # two values, if half falls between them
    middle = cumulative.searchsorted(around_half)
    return float(values[order[middle]].mean())
