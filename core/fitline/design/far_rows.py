"""Rows with a value so far from the rest that, beside it, the others of its term are lost in rounding."""

import numpy as np

from fitline.arrays import Indices, Mask, Vector
from fitline.data.quantiles import usual_range
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset

_SAMPLE_ROWS = 2000


def without_far_rows(data: Dataset) -> tuple[Dataset, Indices] | None:
    """The rows that have no far value, and the terms in which the others do. None if there are no others."""
    sample = data.draw(_SAMPLE_ROWS)
    ranges = [usual_range(values) for values in sample.dense.T]
    low, high = np.array(ranges).reshape(-1, 2).T

    def far_cells(batch: Batch) -> Mask:
        return np.asarray((batch.dense < low) | (batch.dense > high))

    def far_weight_by_term(batch: Batch) -> Vector:
        return np.asarray(batch.weigh(far_cells(batch).T.astype(float)).sum(axis=1))

    def is_near(batch: Batch) -> Mask:
        return np.asarray(~far_cells(batch).any(axis=1))

    far_terms = 1 + np.flatnonzero(data.reduce(far_weight_by_term))  # the constant is term 0
    return (data.where(is_near), far_terms) if len(far_terms) else None
