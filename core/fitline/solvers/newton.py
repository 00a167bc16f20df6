"""Damped Newton (Boyd and Vandenberghe, 9.5). On many rows a Hessian costs several gradients, so it is reused."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fitline.arrays import Vector
from fitline.data.quantiles import SAMPLE_ROWS
from fitline.numerics.linalg import Cholesky, factorise
from fitline.solvers.driver import Step, run
from fitline.solvers.lbfgs import quasi_newton
from fitline.solvers.problem import Problem
from fitline.solvers.separation import Separated, confirm, watch
from fitline.solvers.steps import inverse_at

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

    That is most of the way for a fraction of one pass. None if the table is small, or the sample is untypical
    or separated. Otherwise the whole table cannot be separated either.
    """
    data, sums = problem.data, problem.data.moments
    low, high = data.extent[:, data.two_valued]
    shares = (sums.sums[data.two_valued] / sums.weight - low) / (high - low)
    size = max(SAMPLE_ROWS, 30 * problem.size, int(30 / max(np.minimum(shares, 1 - shares).min(initial=1), 1e-9)))
    if 4 * size > sums.rows or size > _LARGEST_SAMPLE:
        return None
    sample = Problem(data.sample(size), problem.terms, problem.penalty, problem.units)
    own, whole = (each.data.moments.gram / each.data.moments.weight for each in (sample, problem))
    surplus = problem.block(3 * own - whole, problem.loss.outputs - 1, problem.loss.outputs - 1)
    if factorise(surplus + np.diag(problem.ridge[-len(surplus) :])) is None:  # some term lives in rows that it missed
        return None
    try:
        found = run(watch(sample, newton(sample, sample.null)), tol=1e-12, max_iter=50)
        confirm(sample, found.last.theta)  # which leaves its Hessian there as the recent one
    except Separated:
        return None
    if not found.last.gap < 1e-11:
        return None
    problem.recent = sample.recent
    return problem.theta_of(sample.coefficients(found.last.theta))
