"""Least squares and ridge in closed form, and the refinement that recovers their last digits."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from fitline.arrays import Matrix
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.numerics import precise
from fitline.numerics.linalg import Cholesky
from fitline.solvers.driver import Step
from fitline.solvers.problem import Problem


def least_squares(problem: Problem) -> Iterator[Step]:
    """Solve (X' W X + penalty) b = X' W y. `fitline.design.rank` has already made the terms well-conditioned."""
    theta = problem.null - Cholesky(problem.recent_hessian())(problem.at(problem.null).gradient)
    yield Step(theta, problem.at(theta).value, 0.0, "cholesky")


def refine(data: Dataset, coefficients: Matrix, factor: Matrix, *, extended: bool) -> Matrix:
    """Correct `coefficients` by (X' W X)^-1 X' W r, for their residuals r and F F' = (X' W X)^-1 (Björck, 1967).

    When residuals are large, rounding in r and X' r limits the digits won; `extended` computes both more precisely.
    """
    for _ in range(2 if extended else 1):
        parts = data.blocks.gather(data.masked(partial(_extended if extended else _plain, coefficients=coefficients)))
        gradient = np.array([math.fsum(term) for term in np.vstack(parts).T.tolist()])  # the parts nearly cancel
        coefficients = coefficients + factor @ (gradient @ factor)
    return coefficients


def _plain(batch: Batch, coefficients: Matrix) -> Matrix:
    return batch.transposed_times(batch.weigh(batch.y - batch.times(coefficients)))


def _extended(batch: Batch, coefficients: Matrix) -> Matrix:
    if batch.sparse:
        return _plain(batch, coefficients)
    table = np.column_stack([np.ones(len(batch)), batch.dense, batch.y])
    residuals, remainders = precise.product(table, np.append(-coefficients, 1)[:, None])
    return np.vstack([*precise.product(batch.weigh(residuals.T), table), batch.weigh(remainders.T) @ table])[:, :-1]
