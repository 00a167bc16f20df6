"""Stochastic and mini-batch descent: the textbook's at a given rate, or variance-reduced so that it converges."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.design.batch import Batch
from fitline.executors.blocks import in_order
from fitline.numerics.linalg import Cholesky
from fitline.solvers import kernels
from fitline.solvers.driver import Step
from fitline.solvers.gradient_descent import with_momentum
from fitline.solvers.problem import Point, Problem
from fitline.solvers.scatter import scatter
from fitline.solvers.steps import Inverse

T = TypeVar("T")

MOST_WHITENED = 501
_REACH = 2.0  # a pass adds up to about this many whitened full-gradient steps
_CELLS_AT_ONCE = 2**19
_NOTHING = np.empty(0)
_NO_ENTRIES = (np.empty(0, np.intp), np.empty(0, np.int32), _NOTHING)


class Passes:
    """The rows in a fresh order for each pass."""

    def __init__(self, problem: Problem, batch_size: int, seed: int | None) -> None:
        self.batch_size, self.blocks = batch_size, scatter(problem, batch_size, seed)
        self.rng = None if seed is None else np.random.default_rng(seed)
        self.slope = kernels.compiled_slope(problem.loss.row_slope)

    def __call__(self, prepare: Callable[[Batch], T], most_rows: int = 2**62) -> Iterator[T]:
        """One pass, in pieces of whole batches. Other cores shuffle and prepare the next while this one descends."""
        count, size = len(self.blocks), -(-most_rows // self.batch_size) * self.batch_size
        indices = range(count) if self.rng is None else self.rng.permutation(count).tolist()

        def tasks() -> Iterator[Callable[[], T]]:
            for index in indices:
                block = self.blocks[index]
                order = None if self.rng is None else self.rng.permutation(len(block))
                for first in range(0, len(block), size):
                    rows = slice(first, first + size)
                    yield partial(_piece, prepare, block, rows if order is None else order[rows])

        return in_order(tasks())

    def descend(self, rows: Batch, theta: Matrix, rate: Matrix, ridge: Matrix, pull: Matrix, anchor: Matrix) -> None:
        """Each batch takes rate * (mean((slope - anchor) * x) + ridge * theta + pull) off `theta`."""
        entries = (rows.sparse.starts, rows.sparse.terms, rows.sparse.values) if rows.sparse else _NO_ENTRIES
        weights = _NOTHING if rows.weights is None else rows.weights
        offset = np.empty((0, 0)) if rows.offset is None else np.atleast_2d(rows.offset)
        table = (rows.dense, *entries, rows.y, weights, offset, anchor)
        kernels.descend(self.slope, *table, self.batch_size, rate, 1 - rate * ridge, rate * pull, theta)


def _piece(prepare: Callable[[Batch], T], block: Batch, rows: Indices | slice) -> T:
    return prepare(block.take(rows))


def at_fixed_rate(problem: Problem, rate: float, batch_size: int, seed: int | None) -> Iterator[Point]:
    """theta <- theta - rate * the mean gradient of a batch, from zero. Yields the start, then after each pass."""
    passes, theta = Passes(problem, batch_size, seed), problem.spread(np.zeros(problem.size))
    rates, ridge, pull = problem.spread(np.full(problem.size, rate)), problem.spread(problem.ridge), 0 * theta
    while True:
        yield problem.at(problem.pick(theta))
        for rows in passes(lambda rows: rows):
            passes.descend(rows, theta, rates, ridge, pull, np.empty((0, 0)))


def svrg(problem: Problem, batch_size: int, seed: int | None) -> Iterator[Step]:
    """Stochastic variance-reduced gradient (Johnson and Zhang, 2013).

    A batch's gradient is taken relative to its value at the start of the pass, and the full gradient there is added.
    The noise then vanishes at the optimum, which a constant rate would otherwise circle for ever.
    """
    passes = Passes(problem, batch_size, seed)
    whiten = problem.data.width <= MOST_WHITENED
    method = f"svrg{' on whitened terms' if whiten else ''} with momentum"
    return with_momentum(problem, problem.at(problem.null), _Pass(problem, passes, whiten), method)


class _Pass:
    """Proposes where one pass of SVRG would move."""

    def __init__(self, problem: Problem, passes: Passes, whiten: bool) -> None:
        self.problem, self.passes, self.whiten = problem, passes, whiten
        self.step = min(_REACH * passes.batch_size / problem.data.moments.rows, 1.0)
        self.measured_with: Inverse | None = None

    def _rescale(self, theta: Vector) -> None:
        """Choose coordinates in which the curvature is even. Whitened ones keep the penalty diagonal too."""
        problem = self.problem
        if not self.whiten:
            self.rate = problem.spread(self.step / np.maximum(problem.diagonal(theta), 1e-12))
            self.ridge = problem.spread(problem.ridge)
            return
        last, outputs = problem.loss.outputs - 1, problem.loss.outputs
        terms, ridge = problem.free_terms[problem.edges[last] :], np.diag(problem.ridge[problem.edges[last] :])
        grams = problem.grams(theta, problem.loss.own_curvatures)
        curvature = problem.block(np.mean(list(grams.values()), axis=0), last, last) + ridge
        whitening = Cholesky(curvature + np.diag(1e-12 * curvature.diagonal() + 1e-300)).inverse_factor()
        penalties, rotation = np.linalg.eigh(whitening.T @ ridge @ whitening)
        axes = whitening @ rotation
        self.axes = np.zeros((len(terms), problem.data.width))
        self.axes[:, terms] = axes.T
        self.rate = np.pad(np.full((outputs, len(terms)), self.step), ((0, 0), (1, 0)))
        self.rate[0] *= outputs == 1 or problem.penalty.on_all_terms  # else the first class is the reference
        self.ridge = np.tile(np.append(0, penalties), (outputs, 1))

    def __call__(self, point: Point, inverse: Inverse) -> Vector:
        problem, passes = self.problem, self.passes
        if inverse is not self.measured_with:
            self.measured_with = inverse
            self._rescale(point.theta)
        start, pull = problem.spread(point.theta), problem.spread(point.gradient)
        shifts_all = self.whiten and problem.loss.outputs > 1 and problem.penalty.on_all_terms and problem.terms[0]
        if shifts_all:  # whitened, the first class's intercept moves too; raising all classes alike changes nothing
            pull[0, 0] = -pull[:, 0].sum()
        if self.whiten:
            pull = np.pad(pull @ self.axes.T, ((0, 0), (1, 0)))
        move = np.zeros_like(pull)
        most_rows = _CELLS_AT_ONCE // len(self.axes) if self.whiten else _CELLS_AT_ONCE
        for rows, anchor in passes(partial(self._prepare, start), most_rows):
            passes.descend(rows, move, self.rate, self.ridge, pull, anchor)
        if self.whiten:
            move = move[:, 1:] @ self.axes
        if shifts_all:
            move[:, 0] -= move[0, 0]
        return problem.pick(move)

    def _prepare(self, start: Matrix, rows: Batch) -> tuple[Batch, Matrix]:
        """The rows as functions of a move from `start`, and their slopes there."""
        loss, eta = self.problem.loss, rows.eta(start)
        if self.whiten:
            rows = replace(rows, dense=np.ascontiguousarray(rows.times(self.axes).T), sparse=None)
        curvature = np.array([each for *_, each in loss.own_curvatures(rows.y, eta)])
        # A row of high leverage would overshoot, so it counts for less. The optimum stays put: there, nothing moves.
        overshoot = rows.weigh(rows.squared().times(self.rate) * curvature).max(axis=0) / self.passes.batch_size
        rows = replace(rows, weights=rows.weigh(1 / np.maximum(overshoot, 1)), offset=eta)
        return rows, loss.evaluate(rows.y, eta.copy())[1]
