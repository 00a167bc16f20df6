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
    solve = Cholesky(problem.recent_hessian())
    theta = problem.null - solve(problem.at(problem.null).gradient)  # on a quadratic, one Newton step is exact
    yield Step(theta, problem.at(theta).value, 0.0, "cholesky")


def refine(data: Dataset, coefficients: Matrix, factor: Matrix, *, extended: bool) -> Matrix:
    """Correct `coefficients` by (X' W X)^-1 X' W r, for their residuals r and F F' = (X' W X)^-1 (Björck, 1967).

    When residuals are large, rounding in r and X' r limits the digits won; `extended` computes both more precisely.
    """
    times_residuals, rounds = (_extended, 2) if extended else (_plain, 1)
    for _ in range(rounds):
        parts = data.gather(partial(times_residuals, coefficients=coefficients))
        gradient = np.array([math.fsum(term) for term in np.vstack(parts).T.tolist()])  # the parts nearly cancel
        coefficients = coefficients + factor @ (gradient @ factor)
    return coefficients


def _plain(batch: Batch, coefficients: Matrix) -> Matrix:
    """X' W r."""
    residuals = batch.y - batch.times(coefficients)
    return batch.transposed_times(batch.weigh(residuals))


def _extended(batch: Batch, coefficients: Matrix) -> Matrix:
    """X' W r as three rows whose exact sum is precise to about twice the usual digits."""
    if batch.sparse:
        return _plain(batch, coefficients)
    table = np.column_stack([np.ones(len(batch)), batch.dense, batch.y])
    residuals, remainders = precise.product(table, np.append(-coefficients, 1)[:, None])
    leading, trailing = precise.product(batch.weigh(residuals.T), table)
    of_remainders = batch.weigh(remainders.T) @ table
    return np.vstack([leading, trailing, of_remainders])[:, :-1]  # the last column is y's
