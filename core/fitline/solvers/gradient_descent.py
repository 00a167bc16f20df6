"""Batch gradient descent: the textbook's at a given rate, or with steps that it chooses itself."""

from collections.abc import Callable, Generator, Iterator
from itertools import count

import numpy as np

from fitline.arrays import Vector, dot
from fitline.solvers.driver import Step
from fitline.solvers.problem import Point, Problem
from fitline.solvers.steps import Inverse, backtrack, inverse_at

_MOST_PLAIN = 500  # unknowns, for which the largest curvature is cheap to find
_GOOD_PROGRESS = 0.7  # the most of the gap that a plain step may leave


def at_fixed_rate(problem: Problem, rate: float) -> Iterator[Point]:
    """theta <- theta - rate * gradient, from zero."""
    point = problem.at(np.zeros(problem.size))
    while True:
        yield point
        point = problem.at(point.theta - rate * point.gradient)


def gradient_descent(problem: Problem) -> Iterator[Step]:
    """Plain descent for as long as it makes good progress; then whitened terms and momentum."""
    point = problem.at(problem.null)
    if problem.has_hessian and problem.size <= _MOST_PLAIN:
        point = yield from _plain_descent(problem, point)
    yield from with_momentum(problem, point, _preconditioned, "preconditioned gradient descent with momentum")


def _plain_descent(problem: Problem, point: Point) -> Generator[Step, None, Point]:
    """Returns the point at which it stopped."""
    inverse = inverse_at(problem, point.theta)
    largest_curvature = np.linalg.eigvalsh(problem.recent_hessian())[-1]
    rate = 0.5 / largest_curvature
    gap = _gap(point, inverse)
    gap_before = np.inf
    while gap < _GOOD_PROGRESS * gap_before:
        reached = backtrack(problem, point, -rate * point.gradient)
        if reached is None:
            break
        point = reached
        gap_before = gap
        gap = _gap(point, inverse)
        yield Step(point.theta, point.value, gap, "gradient descent")
    return point


def with_momentum(
    problem: Problem, point: Point, propose: Callable[[Point, Inverse], Vector], method: str
) -> Iterator[Step]:
    """Follow proposed moves, adding the share of the last move that keeps its gains (Hestenes and Stiefel).

    The curvature, which measures the gap and which `propose` may use, is renewed less and less often.
    """
    inverse = inverse_at(problem, point.theta)
    move = change = np.zeros(problem.size)  # the last step, and the change in the gradient along it
    for iteration in count(1):
        direction = propose(point, inverse)
        if move @ change > 0:
            momentum = max(-dot(change, direction) / dot(move, change), 0)
            direction = direction + momentum * move
        reached = _line_minimum(problem, point, direction)
        if reached is None:  # the proposal leads uphill
            reached = backtrack(problem, point, _preconditioned(point, inverse)) or point
        move = reached.theta - point.theta
        change = reached.gradient - point.gradient
        point = reached
        if iteration in (1, 2, 4, 8, 16) or iteration % 32 == 0:
            inverse = inverse_at(problem, point.theta)
        yield Step(point.theta, point.value, _gap(point, inverse), method)


def _preconditioned(point: Point, inverse: Inverse) -> Vector:
    return -inverse(point.gradient)


def _gap(point: Point, inverse: Inverse) -> float:
    """The loss still to shed, were the curvature the same all the way."""
    return dot(point.gradient, inverse(point.gradient)) / 2


def _line_minimum(problem: Problem, point: Point, direction: Vector) -> Point | None:
    """A step to where the slope along `direction` would be zero, were it to change evenly."""
    trial = backtrack(problem, point, direction)
    if trial is None:
        return None
    move = trial.theta - point.theta
    slope_before, slope_after = dot(point.gradient, move), dot(trial.gradient, move)
    is_level = abs(slope_after) <= 0.01 * abs(slope_before)
    if is_level or slope_after <= slope_before:
        return trial
    stretch = min(slope_before / (slope_before - slope_after), 100)
    return backtrack(problem, point, move * stretch) or trial
