"""What textbook descent needs beside its steps: a stopping rule, and a verdict on the rate that it was given."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from fitline.arrays import dot
from fitline.design.batch import Batch
from fitline.errors import Diverged
from fitline.solvers.driver import Step, is_near_optimum
from fitline.solvers.problem import Point, Problem

_WATCHED = 10  # passes


class Textbook:
    """Turns the points of a descent, its start first, into steps whose gap is the last change in the loss.

    `optimum()` gives the least loss there is. It takes an exact fit, so it is asked only where there is doubt.
    """

    def __init__(self, problem: Problem, rate: float, batch_size: float, optimum: Callable[[], float]) -> None:
        self.problem = problem
        self.rate = rate
        self.batch_size = batch_size
        self.optimum = optimum
        self.recent: deque[Point] = deque(maxlen=_WATCHED + 1)
        self.start = self.best = math.inf  # the first loss, and the lowest

    def steps(self, points: Iterator[Point], method: str) -> Iterator[Step]:
        self.recent.append(next(points))
        self.start = self.best = self.recent[0].value
        for point in points:
            change = point.value - self.recent[-1].value
            self.recent.append(point)
            self.best = min(self.best, point.value)
            has_exploded = not point.value < 1e12 * max(self.start, 1e-100)  # true of NaN too
            is_running_away = point.value > 2 * self.start and self._is_growing(_WATCHED)
            if has_exploded or is_running_away:
                raise self._diverged("The loss keeps growing")
            yield Step(point.theta, point.value, abs(change), method)

    def check_end(self) -> None:
        """A descent may run out of passes before its growth is beyond doubt, or jump about without growing."""
        last = self.recent[-1].value
        floor = self.problem.least_value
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
        if not self._has_risen() and last <= self.start:
            return False
        with_no_features = self.problem.at(self.problem.null).value
        return last > 1.25 * with_no_features

    def _diverged(self, finding: str) -> Diverged:
        rate = _down_to_one_digit(min(safe_rate(self.problem, self.batch_size), self.rate / 2))
        return Diverged(
            f"{finding}, so learning_rate={self.rate:g} is too high for this table. "
            f"Try learning_rate={rate:g}, or leave it unset and the solver will choose its own steps.",
            fixes=[{"learning_rate": rate}, {"learning_rate": None}],
        )


def safe_rate(problem: Problem, batch_size: float) -> float:
    """1 / L, where L bounds the curvature that a step can meet: all rows', plus a share of the sharpest row's.

    Curvature is measured at zero, where descent starts, and at the null fit, which it soon passes.
    """
    moments = problem.data.moments
    of_one_row = problem.data.reduce(partial(_sharpest_row, problem), max) * moments.rows / moments.weight
    if not problem.has_hessian:
        return 1 / (of_one_row + float(problem.ridge.max()))
    hessians = [problem.hessian(theta) for theta in (problem.null, np.zeros(problem.size))]
    of_all_rows = max(np.linalg.eigvalsh(hessian)[-1] for hessian in hessians)
    return float(1 / (of_all_rows + of_one_row / batch_size))


def _sharpest_row(problem: Problem, batch: Batch) -> float:
    """The largest of weight * curvature * |x|^2, for x a row in the problem's units."""
    centre = problem.centre
    per_variance = problem.terms / problem.scale**2
    # The sum of ((x - centre) / scale)^2, multiplied out so that sparse rows stay sparse.
    squares = batch.squared().times(per_variance[None])
    products = batch.times((centre * per_variance)[None])
    squared_lengths = squares - 2 * products + centre**2 @ per_variance

    null = problem.data.null_coefficients()
    curvatures = [problem.loss.diagonal(batch.y, batch.eta(at)) for at in (null, np.zeros_like(null))]
    sharpest = np.vstack(curvatures).max(axis=0)
    return float(batch.weigh(squared_lengths * sharpest).max(initial=0))


def _down_to_one_digit(number: float) -> float:
    """0.0372 gives 0.03."""
    unit = 10.0 ** math.floor(math.log10(number))
    return float(f"{math.floor(number / unit) * unit:.0e}")
