"""Damped Newton (Boyd and Vandenberghe, 9.5). On many rows a Hessian costs several gradients, so it is reused."""

from collections.abc import Iterator

import numpy as np

from fitline.arrays import Vector
from fitline.data.quantiles import SAMPLE_ROWS
from fitline.numerics.linalg import Cholesky, factorise
from fitline.solvers.driver import Step, run
from fitline.solvers.lbfgs import quasi_newton
from fitline.solvers.problem import Problem
from fitline.solvers.separation import Separated, confirm, watch
from fitline.solvers.steps import hessian_cost

_LARGEST_SAMPLE = 250_000  # rows; it is held in this process, wherever the others are
_SAMPLED_ROWS_A_TERM = 30


def newton(problem: Problem, theta: Vector) -> Iterator[Step]:
    inverse = Cholesky(problem.recent_hessian())
    return quasi_newton(problem, theta, inverse, patience=hessian_cost(problem), method="newton")


def solve_a_sample(problem: Problem) -> Vector | None:
    """The optimum of a small sample of the rows, whose Hessian becomes the problem's recent one.

    That is most of the way for a fraction of one pass. None if the table is small, or the sample is untypical
    or separated. Otherwise the whole table cannot be separated either.
    """
    size = _sample_size(problem)
    if 4 * size > problem.data.moments.rows or size > _LARGEST_SAMPLE:
        return None
    sample = Problem(problem.data.sample(size), problem.terms, problem.penalty, problem.units)
    if not _is_typical(sample, problem):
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


def _sample_size(problem: Problem) -> int:
    """Enough rows for each unknown, and for the rarest level."""
    data = problem.data
    low, high = data.extent[:, data.two_valued]
    means = data.moments.sums[data.two_valued] / data.moments.weight
    shares = (means - low) / (high - low)
    rarest = max(np.minimum(shares, 1 - shares).min(initial=1), 1e-9)
    return max(SAMPLE_ROWS, _SAMPLED_ROWS_A_TERM * problem.size, int(_SAMPLED_ROWS_A_TERM / rarest))


def _is_typical(sample: Problem, whole: Problem) -> bool:
    """Whether the sample has a third of the whole's curvature in every direction. Else a term lives in other rows."""
    sample_gram = sample.data.moments.gram / sample.data.moments.weight
    whole_gram = whole.data.moments.gram / whole.data.moments.weight
    last = whole.loss.outputs - 1
    surplus = whole.block(3 * sample_gram - whole_gram, last, last)
    return factorise(surplus + np.diag(whole.ridge[whole.of_output(last)])) is not None
