"""Separation: some terms predict some rows perfectly, so the loss keeps falling as their coefficients grow."""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.design.wide_rank import unseen_part
from fitline.numerics.linalg import Cholesky, condition
from fitline.solvers.driver import Step
from fitline.solvers.problem import Problem

_CERTAINTIES = (1e-2, 1e-5)  # shares of the usual curvature, under which a row's outcome is all but certain
_STRETCH = 1000


class Separated(Exception):
    """A solver is running off to infinity along `direction`."""

    def __init__(self, direction: Vector) -> None:
        self.direction = direction


def watch(problem: Problem, steps: Iterator[Step]) -> Iterator[Step]:
    """Pass steps on, and raise `Separated` once nothing is left to gain and yet they stay large.

    At a true optimum the steps shrink with the gap. Towards infinity each one sheds the same share of what is left.
    """
    moments = problem.data.moments
    negligible = 1e-11 * moments.rate
    has_plain_classes = problem.loss.is_of_classes and moments.weight == moments.rows and problem.penalty.terms is None
    theta_before, gap_before = problem.null, np.inf
    for step in steps:
        if has_plain_classes and step.value * moments.rows < 0.01:  # every row is certain
            raise Separated(step.theta)
        move = step.theta - theta_before
        shrinks_slowly = gap_before / 20 < step.gap < negligible
        if shrinks_slowly and _is_large(problem, move, step.theta):
            raise Separated(move)
        theta_before, gap_before = step.theta, step.gap
        yield step


def confirm(problem: Problem, theta: Vector) -> None:
    """Check an answer with a fresh Hessian.

    A reused one can pass off a slow drift as convergence, and one bold step can land so far out that no curvature is
    left to show the drift.
    """
    if not problem.has_hessian:
        _confirm_without_a_hessian(problem, theta)
        return
    hessian = problem.hessian(theta)
    is_flat = hessian.diagonal() < 1e-40
    if is_flat.any():
        raise Separated(theta * is_flat)
    if condition(hessian) > 1e14:
        scale = np.sqrt(hessian.diagonal())
        _, axes = np.linalg.eigh(hessian / scale / scale[:, None])
        raise Separated(axes[:, 0] / scale)  # the flattest
    newton_step = -Cholesky(hessian)(problem.at(theta).gradient)
    if _is_large(problem, newton_step, theta):
        raise Separated(newton_step)


def _confirm_without_a_hessian(problem: Problem, theta: Vector) -> None:
    """Take the part of the fit that only all but certain rows feel. If far more of it costs nothing, it separates."""
    if problem.data.without:  # too dear to repeat for each fold
        return
    coefficients = problem.coefficients(theta)
    value = problem.at(theta).value
    for output, certainty in product(range(problem.loss.outputs), _CERTAINTIES):
        in_doubt = _rows_in_doubt(problem, coefficients, output, certainty)
        if in_doubt is None:
            continue
        move = _unseen_by(in_doubt, problem, coefficients, output)
        moves_some_row = _reach(problem, move).max() > 1
        if moves_some_row and problem.at(theta + _STRETCH * move).value <= value * (1 + 1e-12):
            raise Separated(move)


def _rows_in_doubt(problem: Problem, coefficients: Matrix, output: int, certainty: float) -> Dataset | None:
    """The rows whose curvature in this output is over `certainty` times that of the null fit. None if all are."""
    loss = problem.loss

    def curvature(y: Vector, eta: Matrix) -> Vector:
        _, _, of_output = next(islice(loss.own_curvatures(y, eta), output, None))  # no later output is worked out
        return of_output

    null_eta = problem.data.null_coefficients()[:, :1]
    least = certainty * float(curvature(null_eta[0], null_eta)[0])

    def is_in_doubt(batch: Batch) -> Mask:
        return curvature(batch.y, batch.eta(coefficients)) > least

    if all(problem.data.blocks.gather(lambda batch: is_in_doubt(batch).all())):
        return None
    return problem.data.where(is_in_doubt)


def _unseen_by(rows: Dataset, problem: Problem, coefficients: Matrix, output: int) -> Vector:
    """The part of one output's unpenalised coefficients that these rows do not feel, as a move in `theta`."""
    unpenalised = problem.terms.copy()
    if problem.penalty.terms is not None:
        unpenalised[1:] &= ~problem.penalty.terms[1:]
    has_classes = len(coefficients) > 1
    if rows.moments.weight:
        own = coefficients[output]
        if has_classes:
            own = own - np.delete(coefficients, output, axis=0).mean(axis=0)
        direction = np.zeros_like(coefficients)
        direction[output] = unseen_part(rows, unpenalised, own)
    else:
        direction = coefficients * unpenalised
    if has_classes:  # `theta` measures each against the first
        direction = direction - direction[0]
    return problem.theta_of(direction)


def _reach(problem: Problem, theta: Vector) -> Vector:
    """The most by which each term can move a row's linear predictor."""
    largest = abs(problem.spread(theta)).max(axis=0)
    return np.asarray(largest * np.ptp(problem.data.extent, axis=0) / problem.scale)


def _is_large(problem: Problem, move: Vector, theta: Vector) -> bool:
    """Whether it moves some row by 0.1, and by a thousandth of what that term does already."""
    return bool((_reach(problem, move) > np.maximum(0.1, 1e-3 * _reach(problem, theta))).any())
