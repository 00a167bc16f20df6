"""Accelerated proximal gradient (FISTA; Beck and Teboulle, 2009): the lasso with too many terms for a Hessian."""

from collections.abc import Iterator

import numpy as np

from fitline.arrays import Vector
from fitline.solvers.driver import Step
from fitline.solvers.problem import Problem


def proximal(problem: Problem, theta: Vector) -> Iterator[Step]:
    diagonal, lasso = problem.diagonal(theta), problem.lasso
    diagonal = np.maximum(diagonal, 1e-9 * diagonal.max())
    point = ahead = problem.at(theta)
    stiffness, run = 1.0, 0
    while True:
        rate = 1 / (stiffness * diagonal)
        free = ahead.theta - rate * ahead.gradient
        trial = problem.at(np.sign(free) * np.maximum(abs(free) - rate * lasso, 0))
        move = trial.theta - ahead.theta
        length = move @ (move / rate)
        if not (trial.gradient - ahead.gradient) @ move <= length and stiffness < 1e30:  # the step was too bold
            stiffness *= 2
            continue
        # Momentum starts again when it points uphill (O'Donoghue and Candès, 2015).
        run = 0 if (move / rate) @ (trial.theta - point.theta) < 0 else run + 1
        ahead = problem.at(trial.theta + run / (run + 3) * (trial.theta - point.theta)) if run else trial
        point, stiffness = trial, stiffness * 0.95
        yield Step(point.theta, point.value, length * stiffness * (1 + run), "fista")
