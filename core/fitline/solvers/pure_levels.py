"""Separation that counts show at once: a level, a flag or one side of a two-valued number that lacks an outcome."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.design.dataset import Dataset


class _Sides(NamedTuple):
    """For each two-valued term: the share of the weight at its high value, and which side lacks an outcome."""

    high_share: Vector
    high_lacks: Mask
    low_lacks: Mask


def pure_levels(data: Dataset, terms: Mask) -> Mask:
    """Which of `terms` would run off to infinity on that account.

    A reference level brings in its column's other terms. The intercept is included if it stands for such a side.
    """
    sides = _sides(data)
    found = (sides.high_lacks | sides.low_lacks) & terms
    found[0] = (sides.low_lacks & terms).any()
    if not sides.high_lacks.any():
        return found & terms
    for _, levels in groupby(range(data.dense_end, data.width), lambda term: _column_of(data, term)):
        first, *others = levels
        is_reference = data.terms[first].reference and not terms[first]
        if is_reference and sides.high_lacks[first]:
            found[[0, *others]] = True
    return found & terms


def pure_shares(data: Dataset) -> Vector:
    """The share of the rows in each level, or on each side of a flag, that lacks an outcome."""
    sides = _sides(data)
    low_share = 1 - sides.high_share
    return np.concatenate([sides.high_share[sides.high_lacks], low_share[sides.low_lacks]])


def _sides(data: Dataset) -> _Sides:
    moments = data.moments
    low, high = data.extent
    sums = np.vstack([moments.sums, moments.cross])  # over all rows, then over each outcome's
    totals = sums[:, :1]
    at_high = (sums - low * totals) / np.where(high > low, high - low, 1)
    at_low = totals - at_high

    def lacks_an_outcome(side: Matrix) -> Mask:
        is_present = side > 1e-12 * totals
        has_rows = is_present[0]
        is_lacking = ~is_present[1:] & (totals[1:] > 0)  # an outcome that no row has at all is not the term's doing
        return np.asarray(data.two_valued & has_rows & is_lacking.any(axis=0))

    is_dense = np.arange(data.width) < data.dense_end  # a level's low side is other levels, which speak for themselves
    return _Sides(
        high_share=at_high[0] / moments.weight,
        high_lacks=lacks_an_outcome(at_high),
        low_lacks=lacks_an_outcome(at_low) & is_dense,
    )


def _column_of(data: Dataset, term: int) -> object:
    own = data.terms[term]
    return own.columns, own.factor
