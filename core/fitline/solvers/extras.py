"""A loss's extra, such as Huber's scale or theta, is fitted by turns with the coefficients, until neither moves.

R's `MASS::rlm` and `MASS::glm.nb` do the same.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.data.quantiles import draw, drawn_from, median
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.families.loss import Loss, OfRows
from fitline.solvers.driver import CLOSE_ENOUGH, Step
from fitline.solvers.problem import Problem

T = TypeVar("T")

_LEFT_BY_A_ROUND = 1e-3  # of the gap at its start. More care is wasted, since the extra will move again


def refit_extra(data: Dataset, loss: Loss, coefficients: Matrix) -> Loss:
    """`loss` with the extra that suits these coefficients; or `loss` itself, if it has none to fit."""
    return loss.refitted(RowsOfFit(data, coefficients))


def by_turns(problem: Problem, theta: Vector, solver: Callable[[Problem, Vector], Iterator[Step]]) -> Iterator[Step]:
    """Rounds of a new extra and some steps of `solver`. Each step carries the problem as it then stood."""
    if theta is problem.null:  # the misses of a fit with no features would say little
        theta = next(solver(problem, theta)).theta
    tried: set[Loss] = set()
    while True:
        before = problem.loss
        loss = refit_extra(problem.data, before, problem.coefficients(theta))
        if loss in tried:  # an extra in round numbers could go to and fro for ever
            loss = before
        tried.add(loss)
        problem = problem.with_loss(loss)

        for taken, step in enumerate(solver(problem, theta)):
            theta = step.theta
            size = max(step.value, problem.least_value)
            gap = loss.gap_after_refit(before, step.gap, size)
            if taken == 0:  # only a round that starts with nothing to gain shows that both have settled
                gap_at_start = gap
            yield step._replace(gap=max(gap, gap_at_start), problem=problem)
            if taken > 0 and loss.gap_after_refit(loss, step.gap, size) <= _LEFT_BY_A_ROUND * gap_at_start:
                break
        else:  # the solver can get no further
            if loss == before or gap_at_start <= 1e-4 * CLOSE_ENOUGH * size:
                return


@dataclass(frozen=True)
class RowsOfFit:
    """A data set's rows and their linear predictor, for a family to ask about."""

    data: Dataset
    coefficients: Matrix

    def gather(self, of_rows: OfRows[T]) -> list[T]:
        return self.data.blocks.gather(self.data.masked(partial(_with_eta, of_rows, self.coefficients)))

    def sample(self, size: int) -> tuple[Vector, Matrix, Vector]:
        of_batch = partial(_drawn_with_eta, draw(self.data.rows, size), self.coefficients)
        y, eta, weights = np.hstack(self.data.blocks.gather(self.data.masked(of_batch)))
        return y, eta[None], weights

    def median_miss(self) -> float:
        return median_over_rows(self.data, partial(_absolute_residuals, self.coefficients))

    def typical_size(self) -> float:
        return median(np.concatenate(self.data.blocks.gather(_sizes_of_y)))


def _with_eta(of_rows: OfRows[T], coefficients: Matrix, batch: Batch) -> T:
    return of_rows(batch.y, batch.eta(coefficients), batch.weigh(np.ones(len(batch))))


def _drawn_with_eta(drawn: Indices, coefficients: Matrix, batch: Batch) -> Matrix:
    """The y, eta and weights of the drawn rows that count. Only the whole block knows the terms of its curves."""
    rows = drawn_from(drawn, batch.start, len(batch))
    weights = batch.weigh(np.ones(len(batch)))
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
            return values_of(batch), np.ones(1)
        counts = batch.weights > 0
        return values_of(batch)[counts], batch.weights[counts]

    parts = data.blocks.gather(data.masked(counted))
    values = np.concatenate([values for values, _ in parts])
    weights = np.concatenate([weights for _, weights in parts])
    if weights.min() == weights.max():
        return median(values)
    order = values.argsort()
    cumulative = weights[order].cumsum()
    around_half = cumulative[-1] * np.array([0.5 - 1e-12, 0.5 + 1e-12])  # two values, if half falls between them
    middle = cumulative.searchsorted(around_half)
    return float(values[order[middle]].mean())
