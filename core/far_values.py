"""Cells such as 99999999999 among numbers near 1. Beside one of them, the rest of its column is lost in rounding."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from core.arrays import Indices, Mask, Matrix, Vector
from core.dataset import Dataset
from core.design import Batch
from core.features.blueprint import Blueprint
from core.notices import Notice
from core.rows import Rows
from core.usable import Usable

_TIMES_THE_SPREAD = 10_000
_SAMPLE_ROWS = 2000


def usual_range(sample: Vector) -> tuple[float, float]:
    """The bounds past which a value is far. Each distinct value counts once, however many rows hold a code."""
    distinct = np.unique(sample[~np.isnan(sample)])
    if len(distinct) < 3:
        return -np.inf, np.inf
    left_out = max(len(distinct) // 10, 1)
    if len(distinct) > 4:
        spread = distinct[-1 - left_out] - distinct[left_out]
    else:  # too few to leave out both ends
        spread = min(distinct[-2] - distinct[0], distinct[-1] - distinct[1])
    middle = distinct[len(distinct) // 2]
    return middle - _TIMES_THE_SPREAD * spread, middle + _TIMES_THE_SPREAD * spread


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


def far_value_notices(used: Usable, blueprint: Blueprint, sample: Rows) -> Iterator[Notice]:
    """A notice for each feature that enters the fit as it is, and has such a cell."""
    plain = {term.name for term in blueprint.terms[: 1 + blueprint.dense_width]}
    for span in blueprint.spans:
        if span.column not in plain or _is_plainly_near(sample.number(span.column)[:3], span.high - span.low):
            continue
        low, high = usual_range(sample.number(span.column))
        if low <= span.low and span.high <= high:
            continue
        if cell := used.first(span.column, partial(_is_outside, span.column, low, high)):
            yield Notice(
                code="far_value",
                column=span.column,
                line=cell.line,
                message=f"'{span.column}' holds {cell.text} on line {cell.line:,}, so far from its other values that "
                "this row can decide the slope alone. If it is a slip or a code for a gap, correct it or set "
                "missing_values; if it is real, fit the column's log.",
            )


def _is_plainly_near(some: Vector, whole_range: float) -> bool:
    """A quick test that spares most columns a sort: no two of three values are close beside the range."""
    if len(some) < 3:
        return True
    lowest, middle, highest = sorted(some.tolist())
    return bool(min(middle - lowest, highest - middle) * _TIMES_THE_SPREAD > whole_range)


def _is_outside(column: str, low: float, high: float, rows: Rows) -> Mask:
    return (rows.number(column) < low) | (rows.number(column) > high)
