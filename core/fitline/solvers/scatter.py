"""A copy of the rows that suits stochastic descent: standardised, a row at a time in memory, and mixed."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from fitline.design.batch import Batch
from fitline.executors.blocks import Blocks
from fitline.solvers.problem import Problem

_MIXED_AT_ONCE = 64  # blocks


def scatter(problem: Problem, batch_size: int, seed: int | None) -> Blocks[Batch]:
    """Every block but the last is whole batches, and weights have mean 1. With no seed, rows keep their order.

    Real files are sorted, and then shuffling within each block is not enough. So each new block takes an equal random
    share from up to 64 old ones, spread over the whole file.
    """
    tasks = _join_into_whole_batches(_pieces_of_new_blocks(problem, seed), batch_size)
    return problem.data.blocks.executor.load(tasks)


def _pieces_of_new_blocks(problem: Problem, seed: int | None) -> Iterator[list[Batch]]:
    blocks = problem.data.blocks

    def prepare(index: int) -> Batch:
        rng = None if seed is None else np.random.default_rng([seed, index])
        standardise = problem.data.masked(partial(_standardised, problem, rng))
        return standardise(blocks[index])

    groups = len(blocks) if seed is None else math.ceil(len(blocks) / _MIXED_AT_ONCE)
    for group in range(groups):
        members = range(group, len(blocks), groups)
        loaded = blocks.executor.load(partial(prepare, index) for index in members)  # the executor may spill them
        sources = [loaded[index] for index in range(len(loaded))]
        for part in range(len(sources)):
            yield [_equal_part(rows, part, len(sources)) for rows in sources]


def _equal_part(rows: Batch, part: int, parts: int) -> Batch:
    start = len(rows) * part // parts
    stop = len(rows) * (part + 1) // parts
    return rows.take(slice(start, stop))


def _standardised(problem: Problem, rng: np.random.Generator | None, batch: Batch) -> Batch:
    """A copy of the rows that have weight, shuffled if there is an `rng`."""
    order = np.arange(len(batch)) if batch.weights is None else np.flatnonzero(batch.weights)
    if rng is not None:
        order = rng.permutation(order)
    rows = replace(batch, folds=None).take(order)

    dense_terms = slice(1, batch.dense_end)
    rows.dense -= problem.centre[dense_terms]
    rows.dense /= problem.scale[dense_terms]
    if rows.sparse:
        rows.sparse = rows.sparse.divided(problem.scale)
    if rows.weights is not None:
        moments = problem.data.moments
        rows.weights = rows.weights * (moments.rows / moments.weight)
    return rows


def _join_into_whole_batches(blocks: Iterator[list[Batch]], batch_size: int) -> Iterator[Callable[[], Batch]]:
    """A task for each block. The rows that would not fill a last batch are carried over to the next block."""
    carried: list[Batch] = []
    for own_pieces in blocks:
        pieces = carried + own_pieces
        spare_rows = sum(len(piece) for piece in pieces) % batch_size
        pieces, carried = _split_off_end(pieces, spare_rows)
        if any(len(piece) for piece in pieces):
            yield partial(Batch.join, pieces, "C")
    if carried:
        yield partial(Batch.join, carried, "C")


def _split_off_end(pieces: list[Batch], rows: int) -> tuple[list[Batch], list[Batch]]:
    """The pieces without their last `rows` rows, and those rows."""
    front = pieces.copy()
    end: list[Batch] = []
    while rows:
        last = front.pop()
        staying = max(len(last) - rows, 0)
        if staying:
            front.append(last.take(slice(staying)))
        end.insert(0, last.take(slice(staying, None)))
        rows -= len(last) - staying
    return front, end
