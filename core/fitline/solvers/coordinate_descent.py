"""The lasso and elastic net: Newton steps whose quadratic is minimised one coordinate at a time, as in glmnet."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fitline.arrays import Matrix, Vector, dot
from fitline.numerics.linalg import Cholesky
from fitline.solvers import kernels
from fitline.solvers.driver import Step
from fitline.solvers.problem import Point, Problem
from fitline.solvers.steps import ENOUGH_DECREASE, FAST_SHRINKING, hessian_cost

_MOST_FRUITLESS = 8  # steps in a row that do not lower the loss
_MOST_PATIENCE = 3  # slow steps with an old Hessian. Huber's are slow even with a fresh one
_ROUNDS, _SWEEPS_A_ROUND = 30, 20


def coordinate_descent(problem: Problem, theta: Vector) -> Iterator[Step]:
    point = problem.at(theta)
    hessian = problem.recent_hessian()
    patience = min(hessian_cost(problem), _MOST_PATIENCE)
    gap = np.inf
    fruitless_steps = slow_steps = 0
    while fruitless_steps < _MOST_FRUITLESS:
        scale = max(point.value, problem.least_value)
        target = _minimise(np.ascontiguousarray(hessian), point.gradient, point.theta, problem.lasso, 1e-20 * scale)
        gap_before = gap
        gap = -(dot(point.gradient, target - point.theta) + dot(problem.lasso, abs(target) - abs(point.theta)))
        reached, length = _step_towards(problem, point, target, gap, scale)
        fruitless_steps = 0 if reached.value < point.value else fruitless_steps + 1
        point = reached
        yield Step(point.theta, point.value, gap, "coordinate descent")

        is_down_to_rounding = 0.9 * gap_before <= gap < 1e-9 * scale
        if length == 0 or is_down_to_rounding:
            return
        if gap > gap_before / FAST_SHRINKING:
            slow_steps += 1
        if length < 1 or slow_steps > patience:
            hessian = problem.hessian(point.theta)
            slow_steps = 0


def _step_towards(problem: Problem, point: Point, target: Vector, gap: float, scale: float) -> tuple[Point, float]:
    """The point that the longest good step reaches, and its length: 1, 1/2, 1/4, … or 0 if none is good."""
    for length in 0.5 ** np.arange(50):
        theta = target if length == 1 else point.theta + length * (target - point.theta)  # `target` has exact zeros
        trial = problem.at(theta)
        if trial.value <= point.value - ENOUGH_DECREASE * length * gap + 1e-12 * scale:
            return trial, length
    return point, 0


def _minimise(hessian: Matrix, gradient: Vector, theta: Vector, lasso: Vector, enough: float) -> Vector:
    """Sweeps soon find which terms are zero, but crawl among correlated ones; a linear solve on the rest does not."""
    theta, gradient = theta.copy(), gradient.copy()
    for _ in range(_ROUNDS):
        has_settled = kernels.sweep(hessian, lasso, _SWEEPS_A_ROUND, enough, theta, gradient)
        if has_settled:
            break
        active = np.flatnonzero((theta != 0) | (lasso == 0))
        move = _solve_active(hessian[active[:, None], active], gradient[active], lasso[active], theta[active])
        theta[active] += move
        gradient += move @ hessian[active]
    return theta


def _solve_active(hessian: Matrix, gradient: Vector, lasso: Vector, theta: Vector) -> Vector:
    """The move to the minimum over terms that are not zero, on the assumption that none changes its sign."""
    move = -Cholesky(hessian)(gradient + lasso * np.sign(theta))
    changes_sign = (theta * (theta + move) < 0) & (lasso > 0)
    shares_to_zero = -theta[changes_sign] / move[changes_sign]
    up_to_the_first_zero = move * shares_to_zero.min(initial=1)
    # Under a slight penalty, going all the way gains more even though the assumption fails.
    return min(up_to_the_first_zero, move, key=partial(_change, hessian, gradient, lasso, theta))


def _change(hessian: Matrix, gradient: Vector, lasso: Vector, theta: Vector, move: Vector) -> float:
    """What a move adds to the quadratic and its penalty."""
    return dot(move, gradient + hessian @ move / 2) + dot(lasso, abs(theta + move) - abs(theta))
