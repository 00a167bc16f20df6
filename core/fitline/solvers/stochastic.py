"""Passes of stochastic or mini-batch descent over shuffled rows, and the textbook's solver at a given rate."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np

from fitline.arrays import Indices, Matrix
from fitline.design.batch import Batch
from fitline.executors.blocks import in_order
from fitline.solvers import kernels
from fitline.solvers.problem import Point, Problem
from fitline.solvers.scatter import scatter

T = TypeVar("T")

# A kernel takes no None, so what is absent is an empty array.
_NO_VECTOR = np.empty(0)
_NO_MATRIX = np.empty((0, 0))
_NO_SPARSE_TERMS = (np.empty(0, np.intp), np.empty(0, np.int32), _NO_VECTOR)


def at_fixed_rate(problem: Problem, rate: float, batch_size: int, seed: int | None) -> Iterator[Point]:
    """theta <- theta - rate * the mean gradient of a batch, from zero. Yields the start, then after each pass."""
    passes = Passes(problem, batch_size, seed)
    theta = problem.spread(np.zeros(problem.size))
    rates = problem.spread(np.full(problem.size, rate))
    ridge = problem.spread(problem.ridge)
    no_pull = np.zeros_like(theta)
    while True:
        yield problem.at(problem.pick(theta))
        for rows in passes.one_pass(lambda rows: rows):
            passes.descend(rows, theta, rates, ridge, no_pull)


class Passes:
    """The rows in a fresh order for each pass. With no seed, in the file's order."""

    def __init__(self, problem: Problem, batch_size: int, seed: int | None) -> None:
        self.batch_size = batch_size
        self._blocks = scatter(problem, batch_size, seed)
        self._rng = None if seed is None else np.random.default_rng(seed)
        self._slope = kernels.compiled_slope(problem.loss.row_slope)
        self._extra = problem.loss.extra

    def one_pass(self, prepare: Callable[[Batch], T], most_rows: int = 2**62) -> Iterator[T]:
        """In pieces of whole batches. Other cores shuffle and prepare the next piece while this one descends."""
        piece_size = math.ceil(most_rows / self.batch_size) * self.batch_size
        return in_order(self._tasks(prepare, piece_size))

    def _tasks(self, prepare: Callable[[Batch], T], piece_size: int) -> Iterator[Callable[[], T]]:
        rng = self._rng
        count = len(self._blocks)
        indices = range(count) if rng is None else rng.permutation(count).tolist()
        for index in indices:
            block = self._blocks[index]
            order = None if rng is None else rng.permutation(len(block))
            for first in range(0, len(block), piece_size):
                piece = slice(first, first + piece_size)
                rows = piece if order is None else order[piece]
                yield partial(_take_and_prepare, prepare, block, rows)

    def descend(
        self, rows: Batch, theta: Matrix, rate: Matrix, ridge: Matrix, pull: Matrix, anchor: Matrix = _NO_MATRIX
    ) -> None:
        """Each batch takes rate * (mean((slope - anchor) * x) + ridge * theta + pull) off `theta`, in place."""
        sparse = (rows.sparse.starts, rows.sparse.terms, rows.sparse.values) if rows.sparse else _NO_SPARSE_TERMS
        weights = _NO_VECTOR if rows.weights is None else rows.weights
        offset = _NO_MATRIX if rows.offset is None else np.atleast_2d(rows.offset)
        table = (rows.dense, *sparse, rows.y, weights, offset, anchor)
        shrink = 1 - rate * ridge
        drift = rate * pull
        kernels.descend(self._slope, self._extra, *table, self.batch_size, rate, shrink, drift, theta)


def _take_and_prepare(prepare: Callable[[Batch], T], block: Batch, rows: Indices | slice) -> T:
    return prepare(block.take(rows))
