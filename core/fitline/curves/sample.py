"""The rows on which the search begins: all those of a small table, or a sample of a large one."""

from dataclasses import replace
from functools import partial

import numpy as np

from fitline.arrays import Matrix
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.executors.blocks import Threads

_MOST_ROWS = 20_000
_LEAST_ROWS = 3000
_MOST_CELLS = 2_000_000  # rows times dense terms times outputs


def first_sample(data: Dataset) -> Dataset:
    """Rows of the folds that are not left out, as one block in this process.

    It has the table's far values too. A line that was fitted without one could overflow when it came to it.
    """
    rows = data.draw(_size(data))
    if np.count_nonzero(rows.row_weights) < data.moments.rows:
        far = far_ends(rows.dense_range(), data.dense_range)
        if not np.isnan(far).all():
            of_each_block = data.gather(partial(_first_rows_at, far))
            rows = Batch.join([rows, _first_rows_at(far, Batch.join(of_each_block))])
    rows = rows.counted()
    return replace(data.over(Threads().load([lambda: rows])), rows=len(rows), most_dense=0, from_folds=False)


def far_ends(inner: Matrix, outer: Matrix) -> Matrix:
    """The ends of the `outer` ranges that lie beyond the `inner` ones by more than their width. The others are NaN."""
    lowest, highest = inner
    return np.where(abs(outer - inner) > highest - lowest, outer, np.nan)


def _size(data: Dataset) -> int:
    affordable = _MOST_CELLS // (data.dense_end * data.loss.outputs)
    return min(max(affordable, _LEAST_ROWS), _MOST_ROWS)


def _first_rows_at(ends: Matrix, batch: Batch) -> Batch:
    """For each of the ends that is not NaN, the first counted row that has it, if any does."""
    is_counted = batch.row_weights > 0
    found = []
    for end, term in np.argwhere(~np.isnan(ends)):
        is_at_end = batch.dense[:, term] == ends[end, term]
        found.append(np.flatnonzero(is_at_end & is_counted)[:1])
    return batch.take(np.unique(np.concatenate(found)))
