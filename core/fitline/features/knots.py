"""Where a spline's knots go: at the ends of a column, and at even quantiles between them."""

import math
from functools import partial

import numpy as np

from fitline.arrays import Vector
from fitline.data.quantiles import at_ranks, sorted_sample
from fitline.data.rows import Rows
from fitline.data.usable import UsableRows
from fitline.errors import InvalidOption
from fitline.features.formulas import MOST_SPLINE_DF
from fitline.notices import counted

_MOST_CHOSEN_DF = 12
_ROUNDING = 1e-13  # of a value: 0.1 + 0.2 and 0.3 are one knot


def place_knots(usable: UsableRows, column: str, df: int | None) -> Vector:
    """The df + 1 knots of a spline with `df` degrees of freedom, its line included. Gaps and weights play no part."""
    low, high, gaps = usable.summary(column)
    filled = usable.rows - gaps
    sample = sorted_sample(usable.blocks, usable.rows, column)
    distinct = _distinct_values(usable, column, np.concatenate([[low], sample, [high]]))
    most_df = len(distinct) - 1
    if most_df < (df or 2):
        raise _too_few_values(column, len(distinct), df)
    df = df or min(_chosen_df(filled), most_df)

    inner = [_quantile(usable, column, part, df, filled, sample) for part in range(1, df)]
    knots = np.array([low, *inner, high])
    has_rows_between = np.diff(distinct.searchsorted(knots, side="right")) > 0
    if len(_without_ties(knots)) == len(knots) and has_rows_between.all():
        return knots
    # So many rows share a value that some pieces would have none of their own. As in mgcv, each value then counts once.
    return np.asarray(np.quantile(distinct, np.linspace(0, 1, df + 1)))


def _chosen_df(rows: int) -> int:
    """3 for 50 rows, 6 for 1,000 and 10 for 10,000. With no penalty, each one more adds its share of noise."""
    return min(max(math.ceil(rows**0.25), 2), _MOST_CHOSEN_DF)


def _quantile(usable: UsableRows, column: str, part: int, parts: int, count: int, sample: Vector) -> float:
    """R's default: between the two values on either side of the rank (count - 1) * part / parts."""
    rank, remainder = divmod((count - 1) * part, parts)
    below, above = at_ranks(usable.blocks, column, [rank, rank + 1], count, sample)
    return float(below + (above - below) * remainder / parts)


def _distinct_values(usable: UsableRows, column: str, sample: Vector) -> Vector:
    """Those of the sorted sample. If they are few, the rare ones matter, and all rows are searched."""
    distinct = _without_ties(sample)
    if len(distinct) > MOST_SPLINE_DF:
        return distinct
    return _without_ties(usable.blocks.reduce(partial(_values_in_block, column), np.union1d))


def _values_in_block(column: str, rows: Rows) -> Vector:
    return np.unique(rows.number(column)[~rows.gaps(column)])


def _without_ties(ordered: Vector) -> Vector:
    is_new = np.diff(ordered, prepend=-np.inf) > _ROUNDING * abs(ordered)
    return ordered[is_new]


def _too_few_values(column: str, distinct: int, df: int | None) -> InvalidOption:
    finding = f"terms: '{column}' has {counted(distinct, 'distinct value')}"
    if distinct < 3:
        return InvalidOption(f"{finding}, and a spline needs 3 or more. Take it out of terms.", column)
    advice = f"Write spline({column}, {distinct - 1}), or leave the number out."
    return InvalidOption(f"{finding}, too few for {df} degrees of freedom. {advice}", column)
