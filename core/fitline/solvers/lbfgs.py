"""Limited-memory BFGS (Nocedal and Wright, algorithm 7.4), for problems too wide for a Hessian."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

from fitline.arrays import Vector, dot
from fitline.solvers.driver import CLOSE_ENOUGH, Step
from fitline.solvers.problem import Point, Problem
from fitline.solvers.steps import Inverse, backtrack, diagonal_inverse, inverse_at


def lbfgs(problem: Problem, theta: Vector) -> Iterator[Step]:
    inverse = diagonal_inverse(problem.null_diagonal())
    return quasi_newton(problem, theta, inverse, partial(inverse_at, problem), patience=15, method="l-bfgs")


def quasi_newton(
    problem: Problem, theta: Vector, inverse: Inverse, renew: Callable[[Vector], Inverse], patience: int, method: str
) -> Iterator[Step]:
    """Step by `inverse`, corrected by the latest changes in the gradient. It is renewed after `patience` slow steps."""
    memory: deque[tuple[Vector, Vector]] = deque(maxlen=12)
    point = problem.at(theta)
    direction = -inverse(point.gradient)
    gap = best = -dot(point.gradient, direction) / 2
    slow = stalled = 0
    while stalled < 8:
        if (reached := backtrack(problem, point, direction)) is None:
            yield Step(point.theta, point.value, gap, method)
            return
        move, change = reached.theta - point.theta, reached.gradient - point.gradient
        if move @ change > 0:
            memory.append((move, change))
        point, before = reached, gap
        if slow >= patience:
            inverse, slow = renew(point.theta), 0
            memory.clear()
        direction = _direction(point, memory, inverse)
        gap = -dot(point.gradient, direction) / 2
        slow += gap > before / 30
        stalled = stalled + 1 if best <= gap < 1e-4 * CLOSE_ENOUGH * max(point.value, problem.least_value) else 0
        best = min(best, gap)
        yield Step(point.theta, point.value, gap, method)


def _direction(point: Point, memory: deque[tuple[Vector, Vector]], inverse: Inverse) -> Vector:
    direction, shares = -point.gradient, []
    for move, change in reversed(memory):
        shares.append(move @ direction / (move @ change))
        direction -= shares[-1] * change
    direction = inverse(direction)
    if memory:  # scaled to the curvature that the last step met
        move, change = memory[-1]
        direction *= move @ change / (change @ inverse(change))
    for move, change in memory:
        direction += (shares.pop() - change @ direction / (move @ change)) * move
    return direction
