"""A copy of the rows that suits stochastic descent: standardised, a row at a time in memory, and mixed."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from fitline.design.batch import Batch
from fitline.executors.blocks import Blocks
from fitline.solvers.problem import Problem

_MIXED_AT_ONCE = 64


def scatter(problem: Problem, batch_size: int, seed: int | None) -> Blocks[Batch]:
    """Every block but the last is whole batches, and weights have mean 1. With no seed, rows keep their order.

    Real files are sorted, and then shuffling within each block is not enough. So each new block takes an equal random
    share from up to 64 old ones, spread over the whole file.
    """
    return problem.data.blocks.executor.load(_whole_batches(_pieces(problem, seed), batch_size))


def _pieces(problem: Problem, seed: int | None) -> Iterator[list[Batch]]:
    blocks = problem.data.blocks

    def prepare(index: int) -> Batch:
        rng = None if seed is None else np.random.default_rng([seed, index])
        return problem.data.masked(partial(_standardised, problem, rng))(blocks[index])

    groups = len(blocks) if seed is None else -(-len(blocks) // _MIXED_AT_ONCE)
    for group in range(groups):
        kept = blocks.executor.load(partial(prepare, index) for index in range(group, len(blocks), groups))
        sources = [kept[index] for index in range(len(kept))]  # by way of the executor, which may spill them
        for part in range(parts := len(sources)):
            yield [rows.take(slice(len(rows) * part // parts, len(rows) * (part + 1) // parts)) for rows in sources]


def _standardised(problem: Problem, rng: np.random.Generator | None, batch: Batch) -> Batch:
    end, moments = batch.dense_end, problem.data.moments
    rows = np.arange(len(batch)) if batch.weights is None else np.flatnonzero(batch.weights)
    own = replace(batch, folds=None).take(rows if rng is None else rng.permutation(rows))
    own.dense -= problem.centre[1:end]
    own.dense /= problem.scale[1:end]
    own.sparse = own.sparse and own.sparse.divided(problem.scale)
    own.weights = None if own.weights is None else own.weights * (moments.rows / moments.weight)
    return own


def _whole_batches(blocks: Iterator[list[Batch]], batch_size: int) -> Iterator[Callable[[], Batch]]:
    left: list[Batch] = []
    for pieces in blocks:
        pieces, left = left + pieces, []
        spare = sum(map(len, pieces)) % batch_size
        while spare:
            last = pieces.pop()
            cut = max(len(last) - spare, 0)
            pieces += [last.take(slice(cut))] if cut else []
            left.insert(0, last.take(slice(cut, None)))
            spare -= len(last) - cut
        if any(map(len, pieces)):
            yield partial(Batch.join, pieces, "C")
    if left:
        yield partial(Batch.join, left, "C")
