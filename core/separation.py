"""Separation: some terms predict some rows perfectly, so the loss keeps falling as their coefficients grow."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from core.arrays import Mask, Matrix, Vector
from core.dataset import Dataset
from core.linalg import Cholesky, condition
from core.problem import Problem
from core.solvers.driver import Step
from core.solvers.steps import has_hessian


class Separated(Exception):
    """A solver is running off to infinity along `direction`."""

    def __init__(self, direction: Vector) -> None:
        self.direction = direction


def separating_levels(data: Dataset, terms: Mask) -> Mask:
    """Levels, flags and two-valued numbers on one side of which an outcome never occurs. Counts show these at once.

    A reference level brings in its column's other terms. The intercept is included if it stands for such a side.
    """
    sums, (low, high) = data.moments, data.extent
    totals = np.vstack([sums.sums, sums.cross])  # all rows, then each outcome
    at_high = (totals - low * totals[:, :1]) / np.where(high > low, high - low, 1)

    def lacks_an_outcome(side: Matrix) -> Mask:
        present = side > 1e-12 * totals[:, :1]
        return np.asarray(data.two_valued & present[0] & (~present[1:] & (totals[1:, :1] > 0)).any(axis=0))

    is_dense = np.arange(data.width) < data.dense_end
    on_high, on_low = lacks_an_outcome(at_high), lacks_an_outcome(totals[:, :1] - at_high) & is_dense
    found = (on_high | on_low) & terms
    found[0] = (on_low & terms).any()
    for _, group in (
        groupby(range(data.dense_end, data.width), lambda term: _column_of(data, term)) if on_high.any() else ()
    ):
        first, *others = group
        if on_high[first] and data.terms[first].reference and not terms[first]:
            found[[0, *others]] = True
    return found & terms


def _column_of(data: Dataset, term: int) -> object:
    own = data.terms[term]
    return own.columns, own.stage, own.name.partition("=")[0] if own.stage == "calendar" else ""


def watch(problem: Problem, steps: Iterator[Step]) -> Iterator[Step]:
    """Pass steps on, and raise `Separated` once nothing is left to gain and yet they stay large.

    At a true optimum the steps shrink with the gap. Towards infinity each one sheds the same share of what is left.
    """
    theta, gap, sums = problem.null, np.inf, problem.data.moments
    nothing = 1e-11 * min(sums.cross[:, 0].sum() / sums.weight, 1)  # tiny rates have tiny losses
    plain_classes = len(sums.cross) > 1 and sums.weight == sums.rows and problem.penalty.terms is None
    for step in steps:
        if plain_classes and step.value * sums.rows < 0.01:  # every row is certain
            raise Separated(step.theta)
        if gap / 20 < step.gap < nothing and _is_large(problem, step.theta - theta, step.theta):
            raise Separated(step.theta - theta)
        theta, gap = step.theta, step.gap
        yield step


def confirm(problem: Problem, theta: Vector) -> None:
    """Check an answer with a fresh Hessian. A reused one can pass off a slow drift as convergence, and one bold step
    can land so far out that no curvature is left to show the drift."""
    if not has_hessian(problem):
        return
    hessian = problem.hessian(theta)
    if (flat := hessian.diagonal() < 1e-40).any():
        raise Separated(theta * flat)
    if condition(hessian) > 1e14:
        scale = np.sqrt(hessian.diagonal())
        raise Separated(np.linalg.eigh(hessian / scale / scale[:, None])[1][:, 0] / scale)
    if _is_large(problem, move := -Cholesky(hessian)(problem.at(theta).gradient), theta):
        raise Separated(move)


def _reach(problem: Problem, theta: Vector) -> Vector:
    """The most by which each term can move a row's linear predictor."""
    return np.asarray(abs(problem.spread(theta)).max(axis=0) * np.ptp(problem.data.extent, axis=0) / problem.scale)


def _is_large(problem: Problem, move: Vector, theta: Vector) -> bool:
    return bool((_reach(problem, move) > np.maximum(0.1, 1e-3 * _reach(problem, theta))).any())
