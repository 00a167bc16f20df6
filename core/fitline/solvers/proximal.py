"""Accelerated proximal gradient (FISTA; Beck and Teboulle, 2009): the lasso with too many terms for a Hessian."""

from collections.abc import Iterator

import numpy as np

from fitline.arrays import Vector
from fitline.solvers.driver import Step
from fitline.solvers.problem import Problem


def proximal(problem: Problem, theta: Vector) -> Iterator[Step]:
    """Each term's rate is 1 over its own curvature times `stiffness`, which grows until a step is safe."""
    curvatures = problem.diagonal(theta)
    curvatures = np.maximum(curvatures, 1e-9 * curvatures.max())
    point = ahead = problem.at(theta)  # `ahead` is where momentum would carry `point`
    stiffness = 1.0
    streak = 0  # steps since the momentum last started
    while True:
        rates = 1 / (stiffness * curvatures)
        trial = problem.at(_soft_threshold(ahead.theta - rates * ahead.gradient, rates * problem.lasso))
        move = trial.theta - ahead.theta
        assumed_curvature = move @ (move / rates)
        actual_curvature = (trial.gradient - ahead.gradient) @ move
        is_safe = actual_curvature <= assumed_curvature
        if not is_safe and stiffness < 1e30:
            stiffness *= 2
            continue

        # Momentum starts again when it points uphill (O'Donoghue and Candès, 2015).
        advance = trial.theta - point.theta
        streak = 0 if (move / rates) @ advance < 0 else streak + 1
        ahead = problem.at(trial.theta + streak / (streak + 3) * advance) if streak else trial
        point = trial
        stiffness *= 0.95
        yield Step(point.theta, point.value, assumed_curvature * stiffness * (1 + streak), "fista")


def _soft_threshold(values: Vector, thresholds: Vector) -> Vector:
    """Each value moved towards zero by its threshold, and no further than zero."""
    return np.asarray(np.sign(values) * np.maximum(abs(values) - thresholds, 0))
