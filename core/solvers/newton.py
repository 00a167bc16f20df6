"""Damped Newton (Boyd and Vandenberghe, 9.5). On many rows a Hessian costs several gradients, so it is reused."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from core.arrays import Vector
from core.linalg import Cholesky
from core.problem import Problem
from core.quantiles import SAMPLE_ROWS
from core.solvers.driver import Step, run
from core.solvers.lbfgs import quasi_newton
from core.solvers.steps import inverse_at

_LARGEST_SAMPLE = 250_000  # rows; it is held in this process, wherever the others are


def newton(problem: Problem, theta: Vector) -> Iterator[Step]:
    inverse = Cholesky(problem.recent_hessian())
    return quasi_newton(problem, theta, inverse, partial(inverse_at, problem), _hessian_cost(problem), "newton")


def _hessian_cost(problem: Problem) -> int:
    """Roughly, in gradients; 0 where both are so quick that only the number of steps matters."""
    rows, dense = problem.data.moments.rows, problem.data.dense_end * problem.loss.outputs
    if rows * dense**2 + problem.size**3 < 2e6:
        return 0
    return 2 + int((dense + problem.size**3 / (rows * dense)) / 30)


def solve_a_sample(problem: Problem) -> Vector | None:
    """The optimum of a small sample of the rows, whose Hessian becomes the problem's recent one.

    That is most of the way for a fraction of one pass. None if the table is small, or a sample would not be typical.
    """
    data, sums = problem.data, problem.data.moments
    share = ((sums.sums / sums.weight - data.extent[0]) / np.maximum(np.ptp(data.extent, axis=0), 1e-300))[
        data.two_valued
    ]
    rarest = np.minimum(share, 1 - share).min(initial=1)
    size = max(SAMPLE_ROWS, 30 * problem.size, int(30 / max(rarest, 1e-9)))
    if 4 * size > sums.rows or size > _LARGEST_SAMPLE:
        return None
    sample = Problem(data.sample(size), problem.terms, problem.penalty, problem.units)
    found = run(newton(sample, sample.null), tol=1e-9, max_iter=25)
    if not found.converged or found.history[-1][1] < 1e-3 * found.history[0][1]:  # the sample is separated
        return None
    sample.hessian(found.last.theta)
    problem.recent = sample.recent
    return problem.theta_of(sample.coefficients(found.last.theta))
