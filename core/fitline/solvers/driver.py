"""Runs any solver, and owns what they share: when to stop, the history, progress and cancellation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from fitline.arrays import Vector
from fitline.solvers.problem import Problem

Progress: TypeAlias = Callable[[float], None]  # hears the share of the work done, and may raise to cancel

MOST_HISTORY = 1000
# A solver that can get no further has still converged if it is this close, relatively.
CLOSE_ENOUGH = 1e-8


class Step(NamedTuple):
    """Where one pass over the rows ended."""

    theta: Vector
    value: float
    gap: float  # an estimate of the loss still to shed; for textbook descent, the last change in it
    method: str
    problem: Problem | None = None  # as it then stood, if its loss has an extra that is being fitted


@dataclass(frozen=True)
class Run:
    last: Step
    converged: bool
    history: list[tuple[int, float]]
    stalled_above: float | None = None  # if it met its stopping rule short of the optimum: the loss there

    @property
    def iterations(self) -> int:
        return self.history[-1][0]

    @property
    def is_jittering(self) -> bool:
        """Whether the loss was going up and down at the end, as a stochastic descent's does around the optimum."""
        return any(after > before for (_, before), (_, after) in pairwise(self.history[-10:]))


def is_near_optimum(value: float, optimum: float, least_value: float, tol: float = 0.0) -> bool:
    """Whether a descent that ended at this loss has, for any practical purpose, arrived."""
    return value - optimum <= max(tol, 1e-4) * abs(optimum) + least_value


class _History:
    """The lowest and highest loss in each stretch of passes. Keeping every n-th would hide a loss that alternates."""

    def __init__(self) -> None:
        self.points: list[tuple[int, float]] = []  # the pass and the loss
        self.stretch = 2

    def add(self, iteration: int, value: float) -> None:
        self.points.append((iteration, value))
        if len(self.points) >= 4 * MOST_HISTORY:
            self.thin()

    def thin(self) -> None:
        """Down to `MOST_HISTORY` points, the first and the last among them."""
        if len(self.points) <= MOST_HISTORY:
            return
        first, last = self.points[0], self.points[-1]
        passes = last[0]
        while 2 * (passes // self.stretch + 2) > MOST_HISTORY:  # two points for each stretch, and the two ends
            self.stretch *= 2
        kept = {first, last}
        for _, group in groupby(self.points, lambda point: point[0] // self.stretch):
            by_loss = sorted(group, key=itemgetter(1))
            kept |= {by_loss[0], by_loss[-1]}
        self.points = sorted(kept)


def run(
    steps: Iterator[Step],
    tol: float,
    max_iter: int,
    least_value: float = 0.0,
    progress: Progress | None = None,
) -> Run:
    """Stop when the gap is under `tol` times the loss (never, for 0), at `max_iter`, or when the solver gives up."""
    history = _History()
    converged = False
    for iteration, step in enumerate(steps, start=1):
        history.add(iteration, step.value)
        scale = max(abs(step.value), least_value)
        converged = step.gap <= max(tol, CLOSE_ENOUGH) * scale
        is_within_tol = tol > 0 and step.gap <= tol * scale
        if is_within_tol or iteration == max_iter:
            break
        if progress:
            progress(iteration / max_iter)
    history.thin()
    return Run(step, bool(converged), history.points)
