"""What turns a gradient into a good step: a model of the curvature, and a line search."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from fitline.arrays import Vector, dot
from fitline.design.dataset import MOST_DENSE
from fitline.numerics.linalg import Cholesky
from fitline.solvers.problem import Point, Problem

Inverse: TypeAlias = Callable[[Vector], Vector]  # multiplies by an approximate inverse Hessian


def has_hessian(problem: Problem) -> bool:
    return problem.data.has_gram and problem.size <= MOST_DENSE


def diagonal_inverse(diagonal: Vector) -> Inverse:
    return partial(np.multiply, 1 / np.maximum(diagonal, 1e-12 * diagonal.max() + 1e-300))


def inverse_at(problem: Problem, theta: Vector) -> Inverse:
    """The fullest curvature that the problem's size allows: all of it, each class's own, or the diagonal."""
    if has_hessian(problem):
        return Cholesky(problem.hessian(theta))
    if problem.data.width > 300:
        return diagonal_inverse(problem.diagonal(theta))
    grams = problem.grams(theta, problem.loss.own_curvatures)
    blocks = [
        (slice(start, end), Cholesky(problem.block(grams[a, a], a, a) + np.diag(problem.ridge[start:end])))
        for a, (start, end) in enumerate(pairwise(problem.edges))
        if end > start
    ]
    return lambda vector: np.concatenate([solve(vector[own]) for own, solve in blocks])


def backtrack(problem: Problem, point: Point, direction: Vector) -> Point | None:
    """The first of ever shorter steps that lowers the objective enough (Armijo), if any does."""
    slope, length = dot(point.gradient, direction), 1.0
    noise = 1e-7 * max(abs(point.value), problem.least_value)
    for _ in range(60 if slope < 0 else 0):
        trial = problem.at(point.theta + length * direction)
        rise = trial.value - point.value
        # Near the optimum, rounding hides a fall in the value, but the slope still shows it (Hager and Zhang, 2005).
        if rise <= 1e-4 * length * slope or (rise <= noise and dot(trial.gradient, direction) <= -0.8 * slope):
            return trial
        parabola = -slope * length / (2 * (rise - slope * length)) if np.isfinite(rise) else 0
        length *= min(max(parabola, 0.1), 0.5)
    return None
