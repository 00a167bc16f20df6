"""Runs any solver, and owns what they share: when to stop, the history, progress and cancellation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from core.arrays import Vector

MOST_HISTORY = 1000
# A solver that can get no further has still converged if it is this close, relatively.
CLOSE_ENOUGH = 1e-8


class Step(NamedTuple):
    """Where one pass over the rows ended."""

    theta: Vector
    value: float
    gap: float  # an estimate of the loss still to shed; for textbook descent, the last change in it
    method: str


@dataclass(frozen=True)
class Run:
    last: Step
    converged: bool
    history: list[tuple[int, float]]

    @property
    def iterations(self) -> int:
        return self.history[-1][0]


def run(
    steps: Iterator[Step],
    tol: float,
    max_iter: int,
    least_value: float = 0.0,
    progress: Callable[[float], None] | None = None,
) -> Run:
    """Stop when the gap is under `tol` times the loss (never, for 0), at `max_iter`, or when the solver gives up.

    `progress` hears the share of `max_iter` used, and may raise to cancel.
    """
    history: list[tuple[int, float]] = []
    stride, converged = 1, False
    for iteration, step in enumerate(steps, start=1):
        scale = max(abs(step.value), least_value)
        converged = step.gap <= max(tol, CLOSE_ENOUGH) * scale
        if iteration == max_iter or (tol > 0 and step.gap <= tol * scale):
            break
        if (iteration - 1) % stride == 0:
            history.append((iteration, step.value))
            if len(history) == MOST_HISTORY:
                history, stride = history[::2], 2 * stride
        if progress:
            progress(iteration / max_iter)
    if not history or history[-1][0] < iteration:
        history.append((iteration, step.value))
    return Run(step, bool(converged), history)
