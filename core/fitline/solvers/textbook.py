"""What textbook descent needs beside its steps: a stopping rule, and a verdict on the rate that it was given."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from fitline.arrays import dot
from fitline.design.batch import Batch
from fitline.errors import Diverged
from fitline.solvers.driver import Step, is_near_optimum
from fitline.solvers.problem import Point, Problem
from fitline.solvers.steps import has_hessian

_WATCHED = 10  # passes


class Textbook:
    """Turns the points of a descent, its start first, into steps whose gap is the last change in the loss.

    `optimum()` gives the least loss there is. It takes an exact fit, so it is asked only where there is doubt.
    """

    def __init__(self, problem: Problem, rate: float, batch_size: float, optimum: Callable[[], float]) -> None:
        self.problem, self.rate, self.batch_size, self.optimum = problem, rate, batch_size, optimum
        self.recent: deque[Point] = deque(maxlen=_WATCHED + 1)
        self.start = self.best = math.inf

    def steps(self, points: Iterator[Point], method: str) -> Iterator[Step]:
        self.recent.append(next(points))
        self.start = self.best = self.recent[0].value
        for point in points:
            change = point.value - self.recent[-1].value
            self.recent.append(point)
            self.best = min(self.best, point.value)
            has_exploded = not point.value < 1e12 * max(self.start, 1e-100)
            if has_exploded or (point.value > 2 * self.start and self._is_growing(_WATCHED)):
                raise self._diverged("The loss keeps growing")
            yield Step(point.theta, point.value, abs(change), method)

    def check_end(self) -> None:
        """A descent may run out of passes before its growth is beyond doubt, or jump about without growing."""
        last, floor = self.recent[-1].value, self.problem.least_value
        is_growing = last > 2 * self.best + floor and self._is_growing(min(5, len(self.recent) - 1))
        if is_growing or last > 100 * self.start + floor:
            raise self._diverged("The loss keeps growing")
        is_batch = self.batch_size >= self.problem.data.moments.rows
        jumps_about = self._overshoots() if is_batch else self._is_lost_in_noise()
        if jumps_about and not is_near_optimum(last, self.optimum(), floor):
            raise self._diverged("Each step overshoots, and the loss does not settle")

    def _changes(self) -> list[float]:
        return [after.value - before.value for before, after in pairwise(self.recent)]

    def _is_growing(self, passes: int) -> bool:
        """Whether the loss rose, and by more each time. The noise of a stochastic solver does not do that for long."""
        rises = self._changes()[-passes:]
        return len(rises) == passes and rises[0] > 0 and rises == sorted(rises)

    def _has_risen(self) -> bool:
        return max(self._changes()) > 1e-12 * self.recent[-1].value + self.problem.least_value

    def _overshoots(self) -> bool:
        """At a sound rate every full step lowers the loss. At the limit, each lands as far beyond the optimum."""
        before, last = self.recent[-2], self.recent[-1]
        promised = self.rate * dot(before.gradient, before.gradient)
        turned_back = dot(before.gradient, last.gradient) < 0
        return self._has_risen() or (turned_back and before.value - last.value < 0.01 * promised)

    def _is_lost_in_noise(self) -> bool:
        """A stochastic loss always jitters. The rate is too high if that leaves it clearly worse than a plain guess."""
        last = self.recent[-1].value
        return (self._has_risen() or last > self.start) and last > 1.25 * self.problem.at(self.problem.null).value

    def _diverged(self, finding: str) -> Diverged:
        rate = min(safe_rate(self.problem, self.batch_size), self.rate / 2)
        digit = 10.0 ** math.floor(math.log10(rate))
        rate = float(f"{math.floor(rate / digit) * digit:.0e}")
        return Diverged(
            f"{finding}, so learning_rate={self.rate:g} is too high for this table. "
            f"Try learning_rate={rate:g}, or leave it unset and the solver will choose its own steps.",
            fixes=[{"learning_rate": rate}, {"learning_rate": None}],
        )


def safe_rate(problem: Problem, batch_size: float) -> float:
    """1 / L, where L bounds the curvature that a step can meet: all rows', plus a share of the sharpest row's."""
    loss, moments, coefficients = problem.loss, problem.data.moments, problem.data.null_coefficients()
    centre, inverse = problem.centre, problem.terms / problem.scale**2

    def sharpest(batch: Batch) -> float:
        lengths = batch.squared().times(inverse[None]) - 2 * batch.times((centre * inverse)[None]) + centre**2 @ inverse
        etas = batch.eta(coefficients), batch.eta(0 * coefficients)
        curvature = np.max([each for eta in etas for *_, each in loss.own_curvatures(batch.y, eta)], axis=0)
        return float(batch.weigh(lengths * curvature).max(initial=0))

    row = problem.data.reduce(sharpest, max) * moments.rows / moments.weight
    if not has_hessian(problem):
        return 1 / (row + float(problem.ridge.max()))
    whole = max(np.linalg.eigvalsh(problem.hessian(theta))[-1] for theta in (problem.null, 0 * problem.null))
    return float(1 / (whole + row / batch_size))
