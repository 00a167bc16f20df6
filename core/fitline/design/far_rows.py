"""Rows with a value so far from the rest that, beside it, the others of its term are lost in rounding."""

import numpy as np

from fitline.arrays import Indices, Mask, Matrix
from fitline.data.quantiles import usual_range
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset

_SAMPLE_ROWS = 2000


def without_far_rows(data: Dataset) -> tuple[Dataset, Indices] | None:
    """The rows that have no far value, and the terms in which the others do. None if there are no others."""
    sample = data.draw(_SAMPLE_ROWS)
    bounds = np.array([usual_range(values) for values in sample.dense.T]).reshape(-1, 2).T
    counts = data.reduce(lambda batch: batch.weigh(_is_far(batch, bounds).T.astype(float)).sum(axis=1))
    if not counts.any():
        return None
    near = data.where(lambda batch: np.asarray(~_is_far(batch, bounds).any(axis=1)))
    return near, 1 + np.flatnonzero(counts)


def _is_far(batch: Batch, bounds: Matrix) -> Mask:
    return np.asarray((batch.dense < bounds[0]) | (batch.dense > bounds[1]))
