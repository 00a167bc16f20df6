"""What turns a gradient into a good step: a model of the curvature, and a line search."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from fitline.arrays import Vector, dot
from fitline.numerics.linalg import Cholesky
from fitline.solvers.problem import Point, Problem

Inverse: TypeAlias = Callable[[Vector], Vector]  # multiplies by an approximate inverse Hessian

ENOUGH_DECREASE = 1e-4  # of what the slope promises: Armijo's rule
FAST_SHRINKING = 30  # a gap that one step divides by less than this says that the curvature is stale
_MOST_TERMS_A_CLASS = 300
_MOST_TRIALS = 60


def diagonal_inverse(diagonal: Vector) -> Inverse:
    floor = 1e-12 * diagonal.max() + 1e-300
    return partial(np.multiply, 1 / np.maximum(diagonal, floor))


def inverse_at(problem: Problem, theta: Vector) -> Inverse:
    """The fullest curvature that the problem's size allows: all of it, each class's own, or the diagonal."""
    if problem.has_hessian:
        return Cholesky(problem.hessian(theta))
    if problem.data.width > _MOST_TERMS_A_CLASS:
        return diagonal_inverse(problem.diagonal(theta))
    grams = problem.grams(theta, problem.loss.own_curvatures)
    blocks = []
    for output in range(problem.loss.outputs):
        own = problem.of_output(output)
        if own.stop > own.start:  # a reference class has no coefficients
            curvature = problem.block(grams[output, output], output, output) + np.diag(problem.ridge[own])
            blocks.append((own, Cholesky(curvature)))
    return lambda vector: np.concatenate([solve(vector[own]) for own, solve in blocks])


def hessian_cost(problem: Problem) -> int:
    """Roughly, in gradients; 0 where both are so quick that only the number of steps matters."""
    rows = problem.data.moments.rows
    dense_unknowns = problem.data.dense_end * problem.loss.outputs
    forming, factorising = rows * dense_unknowns**2, problem.size**3
    if forming + factorising < 2e6:
        return 0
    gradient = rows * dense_unknowns
    return 2 + int((dense_unknowns + factorising / gradient) / 30)  # matrix products run some 30 times as fast


def backtrack(problem: Problem, point: Point, direction: Vector) -> Point | None:
    """The first of ever shorter steps that lowers the objective enough, if any does."""
    slope = dot(point.gradient, direction)
    if not slope < 0:
        return None
    noise = 1e-7 * max(abs(point.value), problem.least_value)
    length = 1.0
    for _ in range(_MOST_TRIALS):
        trial = problem.at(point.theta + length * direction)
        rise = trial.value - point.value
        if rise <= ENOUGH_DECREASE * length * slope:
            return trial
        # Near the optimum, rounding hides a fall in the value, but the slope still shows it (Hager and Zhang, 2005).
        if rise <= noise and dot(trial.gradient, direction) <= -0.8 * slope:
            return trial
        bottom_of_parabola = -slope * length / (2 * (rise - slope * length)) if np.isfinite(rise) else 0
        length *= min(max(bottom_of_parabola, 0.1), 0.5)
    return None
