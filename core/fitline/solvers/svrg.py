"""Stochastic variance-reduced gradient (Johnson and Zhang, 2013): stochastic descent that converges.

A batch's gradient is taken relative to its value at the start of the pass, and the full gradient there is added. The
noise then vanishes at the optimum, which a constant rate would otherwise circle for ever.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.design.batch import Batch
from fitline.numerics.linalg import Cholesky
from fitline.solvers.driver import Step
from fitline.solvers.gradient_descent import with_momentum
from fitline.solvers.problem import Point, Problem
from fitline.solvers.steps import Inverse
from fitline.solvers.stochastic import Passes

MOST_WHITENED = 501  # terms
_FULL_STEPS_A_PASS = 2.0  # the steps of a pass add up to about this many whitened full-gradient steps
_CELLS_AT_ONCE = 2**19


def svrg(problem: Problem, batch_size: int, seed: int | None) -> Iterator[Step]:
    one_pass = _OnePass(problem, Passes(problem, batch_size, seed))
    method = "svrg on whitened terms with momentum" if one_pass.whitens else "svrg with momentum"
    return with_momentum(problem, problem.at(problem.null), one_pass, method)


@dataclass(frozen=True)
class _Coordinates:
    """Those in which a pass descends. They make the curvature even, so that one step size suits every direction.

    `rate` and `ridge` have a row for each output. `axes` has one for each whitened term, over the problem's terms.
    """

    rate: Matrix
    ridge: Matrix
    axes: Matrix | None = None


class _OnePass:
    """Proposes where one pass of SVRG would move."""

    def __init__(self, problem: Problem, passes: Passes) -> None:
        self.whitens = problem.data.width <= MOST_WHITENED
        self._problem = problem
        self._passes = passes
        self._step = min(_FULL_STEPS_A_PASS * passes.batch_size / problem.data.moments.rows, 1.0)
        self._measured_with: Inverse | None = None

    def __call__(self, point: Point, inverse: Inverse) -> Vector:
        problem = self._problem
        if inverse is not self._measured_with:  # the caller found that the curvature has changed
            self._measured_with = inverse
            choose_coordinates = _whitened if self.whitens else _scaled
            self._coordinates = choose_coordinates(problem, point.theta, self._step)

        start = problem.spread(point.theta)
        gradient = problem.spread(point.gradient)
        axes = self._coordinates.axes
        if axes is None:
            return problem.pick(self._descend(start, gradient, _CELLS_AT_ONCE))

        # Whitened, the first class's intercept cannot be held at zero. It moves, and all intercepts are then put back
        # by as much, which changes no probability.
        moves_all_intercepts = problem.loss.outputs > 1 and problem.penalty.on_all_terms and problem.terms[0]
        if moves_all_intercepts:
            gradient[0, 0] = -gradient[:, 0].sum()
        whitened_move = self._descend(start, _with_idle_constant(gradient @ axes.T), _CELLS_AT_ONCE // len(axes))
        move = whitened_move[:, 1:] @ axes
        if moves_all_intercepts:
            move[:, 0] -= move[0, 0]
        return problem.pick(move)

    def _descend(self, start: Matrix, full_gradient: Matrix, most_rows: int) -> Matrix:
        """The move from `start`, in the present coordinates."""
        coordinates = self._coordinates
        move = np.zeros_like(full_gradient)
        for rows, slopes_at_start in self._passes.one_pass(partial(self._relative_to, start), most_rows):
            self._passes.descend(rows, move, coordinates.rate, coordinates.ridge, full_gradient, slopes_at_start)
        return move

    def _relative_to(self, start: Matrix, rows: Batch) -> tuple[Batch, Matrix]:
        """The rows as functions of a move from `start`, and their slopes there."""
        loss = self._problem.loss
        coordinates = self._coordinates
        eta = rows.eta(start)
        if coordinates.axes is not None:
            whitened = np.ascontiguousarray(rows.times(coordinates.axes).T)
            rows = replace(rows, dense=whitened, sparse=None)

        # A row of high leverage would overshoot, so it counts for less. The optimum stays put: there, nothing moves.
        leverage = rows.squared().times(coordinates.rate) * loss.diagonal(rows.y, eta)
        overshoot = rows.weigh(leverage).max(axis=0) / self._passes.batch_size
        weights = rows.weigh(1 / np.maximum(overshoot, 1))

        slopes = loss.slopes(rows.y, eta.copy())
        return replace(rows, weights=weights, offset=eta), slopes


def _scaled(problem: Problem, theta: Vector, step: float) -> _Coordinates:
    """Each term at a rate of its own. Sparse rows stay sparse."""
    rates = step / np.maximum(problem.diagonal(theta), 1e-12)
    return _Coordinates(problem.spread(rates), problem.spread(problem.ridge))


def _whitened(problem: Problem, theta: Vector, step: float) -> _Coordinates:
    """Axes along which the outputs' mean curvature is the identity, rotated so that the penalty is diagonal too."""
    outputs = problem.loss.outputs
    last = outputs - 1  # every term is free in the last output
    terms = problem.free_terms[problem.of_output(last)]
    ridge = np.diag(problem.ridge[problem.of_output(last)])

    grams = problem.grams(theta, problem.loss.own_curvatures)
    mean_gram = np.mean(list(grams.values()), axis=0)
    curvature = problem.block(mean_gram, last, last) + ridge
    jitter = np.diag(1e-12 * curvature.diagonal() + 1e-300)
    whitening = Cholesky(curvature + jitter).inverse_factor()
    ridge_by_axis, rotation = np.linalg.eigh(whitening.T @ ridge @ whitening)
    axes = np.zeros((len(terms), problem.data.width))
    axes[:, terms] = (whitening @ rotation).T

    rates = np.full((outputs, len(terms)), step)
    has_reference_class = outputs > 1 and not problem.penalty.on_all_terms
    if has_reference_class:
        rates[0] = 0
    ridges = np.tile(ridge_by_axis, (outputs, 1))
    return _Coordinates(_with_idle_constant(rates), _with_idle_constant(ridges), axes)


def _with_idle_constant(by_axis: Matrix) -> Matrix:
    """A batch always has a constant as its first term. The axes already hold it, so it gets a column of zeros."""
    return np.pad(by_axis, ((0, 0), (1, 0)))
