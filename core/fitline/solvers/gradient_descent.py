"""Batch gradient descent: the textbook's at a given rate, or with steps that it chooses itself."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from fitline.arrays import Vector, dot
from fitline.solvers.driver import Step
from fitline.solvers.problem import Point, Problem
from fitline.solvers.steps import Inverse, backtrack, has_hessian, inverse_at


def at_fixed_rate(problem: Problem, rate: float) -> Iterator[Point]:
    """theta <- theta - rate * gradient, from zero."""
    point = problem.at(np.zeros(problem.size))
    while True:
        yield point
        point = problem.at(point.theta - rate * point.gradient)


def gradient_descent(problem: Problem) -> Iterator[Step]:
    """Plain descent for as long as it makes good progress; then whitened terms and momentum."""
    point = problem.at(problem.null)
    if has_hessian(problem) and problem.size <= 500:
        inverse = inverse_at(problem, point.theta)
        rate = 0.5 / np.linalg.eigvalsh(problem.recent_hessian())[-1]
        gap, before = dot(point.gradient, inverse(point.gradient)) / 2, np.inf
        while gap < 0.7 * before and (reached := backtrack(problem, point, -rate * point.gradient)):
            point, gap, before = reached, dot(reached.gradient, inverse(reached.gradient)) / 2, gap
            yield Step(point.theta, point.value, gap, "gradient descent")
    yield from with_momentum(
        problem, point, lambda point, inverse: -inverse(point.gradient), "preconditioned gradient descent with momentum"
    )


def with_momentum(
    problem: Problem, point: Point, propose: Callable[[Point, Inverse], Vector], method: str
) -> Iterator[Step]:
    """Follow proposed moves, adding the share of the last move that keeps its gains (Hestenes and Stiefel).

    The curvature, which measures the gap and which `propose` may use, is renewed less and less often.
    """
    inverse, move, change = inverse_at(problem, point.theta), np.zeros(problem.size), np.zeros(problem.size)
    for iteration in count(1):
        direction = propose(point, inverse)
        if move @ change > 0:
            direction = direction + max(-dot(change, direction) / dot(move, change), 0) * move
        reached = (
            _line_minimum(problem, point, direction) or backtrack(problem, point, -inverse(point.gradient)) or point
        )
        move, change, point = reached.theta - point.theta, reached.gradient - point.gradient, reached
        if iteration in (1, 2, 4, 8, 16) or iteration % 32 == 0:
            inverse = inverse_at(problem, point.theta)
        yield Step(point.theta, point.value, dot(point.gradient, inverse(point.gradient)) / 2, method)


def _line_minimum(problem: Problem, point: Point, direction: Vector) -> Point | None:
    """A step to where the slope along `direction` would be zero, were it to change evenly."""
    if (trial := backtrack(problem, point, direction)) is None:
        return None
    move = trial.theta - point.theta
    first, last = dot(point.gradient, move), dot(trial.gradient, move)
    if abs(last) <= 0.01 * abs(first) or last <= first:
        return trial
    return backtrack(problem, point, move * min(first / (first - last), 100)) or trial
