"""Limited-memory BFGS (Nocedal and Wright, algorithm 7.4), for problems too wide for a Hessian."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from fitline.arrays import Vector, dot
from fitline.solvers.driver import CLOSE_ENOUGH, Step
from fitline.solvers.problem import Problem
from fitline.solvers.steps import FAST_SHRINKING, Inverse, backtrack, diagonal_inverse, inverse_at

_MEMORY = 12  # steps
_MOST_STALLED = 8


class _Secant(NamedTuple):
    """One step, and the change in the gradient along it. Together they measure the curvature in that direction."""

    move: Vector
    change: Vector


def lbfgs(problem: Problem, theta: Vector) -> Iterator[Step]:
    return quasi_newton(problem, theta, diagonal_inverse(problem.null_diagonal()), patience=15, method="l-bfgs")


def quasi_newton(problem: Problem, theta: Vector, inverse: Inverse, patience: int, method: str) -> Iterator[Step]:
    """Step by `inverse`, corrected by the latest changes in the gradient. It is renewed after `patience` slow steps."""
    memory: deque[_Secant] = deque(maxlen=_MEMORY)
    point = problem.at(theta)
    direction = -inverse(point.gradient)
    gap = least_gap = -dot(point.gradient, direction) / 2
    slow_steps = stalled_steps = 0
    while stalled_steps < _MOST_STALLED:
        reached = backtrack(problem, point, direction)
        if reached is None:
            yield Step(point.theta, point.value, gap, method)
            return
        secant = _Secant(reached.theta - point.theta, reached.gradient - point.gradient)
        if secant.move @ secant.change > 0:  # else rounding has hidden the curvature
            memory.append(secant)
        point = reached
        if slow_steps >= patience:
            inverse = inverse_at(problem, point.theta)
            memory.clear()
            slow_steps = 0

        direction = _direction(point.gradient, memory, inverse)
        gap_before = gap
        gap = -dot(point.gradient, direction) / 2
        if gap > gap_before / FAST_SHRINKING:
            slow_steps += 1
        is_down_to_rounding = least_gap <= gap < 1e-4 * CLOSE_ENOUGH * max(point.value, problem.least_value)
        stalled_steps = stalled_steps + 1 if is_down_to_rounding else 0
        least_gap = min(least_gap, gap)
        yield Step(point.theta, point.value, gap, method)


def _direction(gradient: Vector, memory: deque[_Secant], inverse: Inverse) -> Vector:
    """The two-loop recursion: back through the remembered steps, through `inverse`, and forward again."""
    direction = -gradient
    shares = []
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
