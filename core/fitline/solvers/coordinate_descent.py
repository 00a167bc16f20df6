"""The lasso and elastic net: Newton steps whose quadratic is minimised one coordinate at a time, as in glmnet."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fitline.arrays import Matrix, Vector, dot
from fitline.numerics.linalg import Cholesky
from fitline.solvers import kernels
from fitline.solvers.driver import Step
from fitline.solvers.problem import Problem


def coordinate_descent(problem: Problem, theta: Vector) -> Iterator[Step]:
    point, hessian, gap = problem.at(theta), problem.recent_hessian(), np.inf
    fruitless = 0  # steps in a row that did not lower the loss
    while fruitless < 8:
        scale = max(point.value, problem.least_value)
        target = _minimise(np.ascontiguousarray(hessian), point.gradient, point.theta, problem.lasso, 1e-20 * scale)
        move = target - point.theta
        gap, before = -(dot(point.gradient, move) + dot(problem.lasso, abs(target) - abs(point.theta))), gap
        for length in 0.5 ** np.arange(50):
            trial = problem.at(target if length == 1 else point.theta + length * move)  # whole steps keep exact zeros
            if trial.value <= point.value - 1e-4 * length * gap + 1e-12 * scale:
                break
        else:
            trial = point
        fruitless = 0 if trial.value < point.value else fruitless + 1
        stuck, point = trial is point, trial
        yield Step(point.theta, point.value, gap, "coordinate descent")
        if stuck or 0.9 * before <= gap < 1e-9 * scale:
            return
        if length < 1 or gap > before / 30:
            hessian = problem.hessian(point.theta)


def _minimise(hessian: Matrix, gradient: Vector, theta: Vector, lasso: Vector, enough: float) -> Vector:
    """Sweeps soon find which terms are zero, but crawl among correlated ones; a linear solve on the rest does not."""
    theta, gradient = theta.copy(), gradient.copy()
    for _ in range(30):
        if kernels.sweep(hessian, lasso, 20, enough, theta, gradient):
            break
        active = np.flatnonzero((theta != 0) | (lasso == 0))
        own = theta[active]
        curvature = hessian[active[:, None], active]
        move = -Cholesky(curvature)(gradient[active] + lasso[active] * np.sign(own))
        crosses = (own * (own + move) < 0) & (lasso[active] > 0)
        # The solve holds only until a sign changes. Under a slight penalty, going all the way still gains more.
        shortened = move * (-own[crosses] / move[crosses]).min(initial=1)
        move = min(shortened, move, key=partial(_change, curvature, gradient[active], lasso[active], own))
        theta[active] += move
        gradient += move @ hessian[active]
    return theta


def _change(hessian: Matrix, gradient: Vector, lasso: Vector, theta: Vector, move: Vector) -> float:
    """What a move adds to the quadratic and its penalty."""
    return dot(move, gradient + hessian @ move / 2) + dot(lasso, abs(theta + move) - abs(theta))
