"""Separation: some terms predict some rows perfectly, so the loss keeps falling as their coefficients grow."""

from collections.abc import Iterator
from itertools import groupby, islice, product
from typing import NamedTuple

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.design.wide_rank import unseen_part
from fitline.numerics.linalg import Cholesky, condition
from fitline.solvers.driver import Step
from fitline.solvers.problem import Problem
from fitline.solvers.steps import has_hessian


class Separated(Exception):
    """A solver is running off to infinity along `direction`."""

    def __init__(self, direction: Vector) -> None:
        self.direction = direction


class _Sides(NamedTuple):
    """For each two-valued term: the share of the weight at its high value, and which side lacks an outcome."""

    high_share: Vector
    high_lacks: Mask
    low_lacks: Mask


def _sides(data: Dataset) -> _Sides:
    sums, (low, high) = data.moments, data.extent
    totals = np.vstack([sums.sums, sums.cross])  # all rows, then each outcome
    at_high = (totals - low * totals[:, :1]) / np.where(high > low, high - low, 1)

    def lacks_an_outcome(side: Matrix) -> Mask:
        present = side > 1e-12 * totals[:, :1]
        return np.asarray(data.two_valued & present[0] & (~present[1:] & (totals[1:, :1] > 0)).any(axis=0))

    is_dense = np.arange(data.width) < data.dense_end
    return _Sides(
        at_high[0] / sums.weight, lacks_an_outcome(at_high), lacks_an_outcome(totals[:, :1] - at_high) & is_dense
    )


def separating_shares(data: Dataset) -> Vector:
    """The share of the rows in each level, or on each side of a flag, that lacks an outcome."""
    share, high_lacks, low_lacks = _sides(data)
    return np.concatenate([share[high_lacks], 1 - share[low_lacks]])


def separating_levels(data: Dataset, terms: Mask) -> Mask:
    """Levels, flags and two-valued numbers on one side of which an outcome never occurs. Counts show these at once.

    A reference level brings in its column's other terms. The intercept is included if it stands for such a side.
    """
    _, on_high, on_low = _sides(data)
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
    nothing = 1e-11 * _rate(problem.data)
    plain_classes = problem.loss.is_of_classes and sums.weight == sums.rows and problem.penalty.terms is None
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
        _confirm_without_a_hessian(problem, theta)
        return
    hessian = problem.hessian(theta)
    if (flat := hessian.diagonal() < 1e-40).any():
        raise Separated(theta * flat)
    if condition(hessian) > 1e14:
        scale = np.sqrt(hessian.diagonal())
        raise Separated(np.linalg.eigh(hessian / scale / scale[:, None])[1][:, 0] / scale)
    if _is_large(problem, move := -Cholesky(hessian)(problem.at(theta).gradient), theta):
        raise Separated(move)


def _confirm_without_a_hessian(problem: Problem, theta: Vector) -> None:
    """Take the part of the fit that only all but certain rows feel. If far more of it costs nothing, it separates."""
    if problem.data.without:  # too dear to repeat for each fold
        return
    coefficients, value = problem.coefficients(theta), problem.at(theta).value
    unpenalised = problem.terms.copy()
    if problem.penalty.terms is not None:
        unpenalised[1:] &= ~problem.penalty.terms[1:]
    for output, certainty in product(range(problem.loss.outputs), (1e-2, 1e-5)):
        if (in_doubt := _rows_in_doubt(problem, coefficients, output, certainty)) is None:
            continue
        direction = np.zeros_like(coefficients)
        if in_doubt.moments.weight:
            others = np.delete(coefficients, output, axis=0)
            own = coefficients[output] - others.mean(axis=0) if len(others) else coefficients[output]
            direction[output] = unseen_part(in_doubt, unpenalised, own)
        else:
            direction = coefficients * unpenalised
        move = problem.theta_of(direction - direction[0] if len(direction) > 1 else direction)
        if _reach(problem, move).max() > 1 and problem.at(theta + 1000 * move).value <= value * (1 + 1e-12):
            raise Separated(move)


def _rows_in_doubt(problem: Problem, coefficients: Matrix, output: int, certainty: float) -> Dataset | None:
    """The rows whose curvature in this output is over `certainty` times that of the null fit. None if all are."""
    loss, null = problem.loss, problem.data.null_coefficients()[:, :1]

    def curvature(y: Vector, eta: Matrix) -> Vector:
        return next(islice(loss.own_curvatures(y, eta), output, None))[2]

    def in_doubt(batch: Batch) -> Mask:
        return curvature(batch.y, batch.eta(coefficients)) > least

    least = certainty * float(curvature(null[0], null)[0])
    return (
        None if all(problem.data.blocks.gather(lambda batch: in_doubt(batch).all())) else problem.data.where(in_doubt)
    )


def _rate(data: Dataset) -> float:
    """1, or the mean count if that is less: tiny rates have tiny losses."""
    return float(min(data.moments.cross[:, 0].sum() / data.moments.weight, 1))


def _reach(problem: Problem, theta: Vector) -> Vector:
    """The most by which each term can move a row's linear predictor."""
    return np.asarray(abs(problem.spread(theta)).max(axis=0) * np.ptp(problem.data.extent, axis=0) / problem.scale)


def _is_large(problem: Problem, move: Vector, theta: Vector) -> bool:
    return bool((_reach(problem, move) > np.maximum(0.1, 1e-3 * _reach(problem, theta))).any())
