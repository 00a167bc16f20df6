"""What textbook descent needs beside its steps: a stopping rule, and a watch for a rate that is too high."""

import math
from collections import deque
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from core.design import Batch
from core.errors import Diverged
from core.problem import Point, Problem, own_curvatures
from core.solvers.driver import Step
from core.solvers.steps import has_hessian


class Textbook:
    """Turns the points of a descent, its start first, into steps whose gap is the last change in the loss."""

    def __init__(self, problem: Problem, rate: float, batch_size: float) -> None:
        self.problem, self.rate, self.batch_size = problem, rate, batch_size
        self.values: deque[float] = deque(maxlen=11)
        self.start = self.best = math.inf

    def steps(self, points: Iterator[Point], method: str) -> Iterator[Step]:
        self.start = self.best = next(points).value
        self.values.append(self.start)
        for point in points:
            change = point.value - self.values[-1]
            self.values.append(point.value)
            self.best = min(self.best, point.value)
            if not point.value < 1e12 * max(self.start, 1e-100) or (point.value > 2 * self.start and self._growing(10)):
                raise self._diverged()
            yield Step(point.theta, point.value, abs(change), method)

    def check_end(self) -> None:
        """A descent may run out of passes before its growth is beyond doubt, or jump about without growing."""
        last, floor = self.values[-1], self.problem.least_value
        if last > 100 * self.start + floor or (
            last > 2 * self.best + floor and self._growing(min(5, len(self.values) - 1))
        ):
            raise self._diverged()

    def _growing(self, passes: int) -> bool:
        """Whether the loss rose, and by more each time. The noise of a stochastic solver does not do that for long."""
        rises = [after - before for before, after in pairwise(self.values)][-passes:]
        return len(rises) == passes and rises[0] > 0 and rises == sorted(rises)

    def _diverged(self) -> Diverged:
        rate = min(safe_rate(self.problem, self.batch_size), self.rate / 2)
        digit = 10.0 ** math.floor(math.log10(rate))
        rate = float(f"{math.floor(rate / digit) * digit:.0e}")
        return Diverged(
            f"The loss keeps growing, so learning_rate={self.rate:g} is too high for this table. "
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
        curvature = np.max([each for eta in etas for *_, each in own_curvatures(loss, batch.y, eta)], axis=0)
        return float(batch.weigh(lengths * curvature).max(initial=0))

    row = problem.data.reduce(sharpest, max) * moments.rows / moments.weight
    if not has_hessian(problem):
        return 1 / (row + float(problem.ridge.max()))
    whole = max(np.linalg.eigvalsh(problem.hessian(theta))[-1] for theta in (problem.null, 0 * problem.null))
    return float(1 / (whole + row / batch_size))
