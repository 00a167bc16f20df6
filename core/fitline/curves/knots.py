"""Where along a number a curve has its knots, and how far apart its prior takes them to be."""

from typing import NamedTuple

import numpy as np

from fitline.arrays import Indices, Vector

_MOST_KNOTS = 64
_LEAST_ROWS_BETWEEN = 5
_LEAST_ROWS_AMONG_OUTLIERS = 15  # of fewer, outliers could by chance be most, and even a robust fit would follow them
_BY_VALUE = 0.25  # how much of the distance between two knots is that of their values; the rest is that of their ranks
_TAIL = 0.002  # the share of rows at each end that may lie far out


class Knots(NamedTuple):
    at: Vector
    distance: Vector  # along the walk, from 0 to 1


def choose_knots(values: Vector, expects_outliers: bool = False) -> Knots:
    """Evenly spaced along a mix of rank and value, so that crowds of rows and sparse tails both get some."""
    distinct, counts = np.unique(values, return_counts=True)
    ranks = counts.cumsum() - counts / 2
    inner_ranks = len(values) * np.array([_TAIL, 1 - _TAIL])
    low, high = distinct[counts.cumsum().searchsorted(inner_ranks)]
    drawn_in = distinct.clip(low, high) if low < high else distinct
    by_rank = (_from_0_to_1(ranks) + np.linspace(0, 1, len(distinct))) / 2  # a value of many rows takes less room
    distance = (1 - _BY_VALUE) * by_rank + _BY_VALUE * _from_0_to_1(drawn_in)
    chosen = np.arange(len(distinct))
    if len(distinct) > _MOST_KNOTS:
        chosen = _nearest(distance, np.linspace(0, 1, _MOST_KNOTS))
    chosen = _with_rows_between(chosen, ranks, _LEAST_ROWS_AMONG_OUTLIERS if expects_outliers else _LEAST_ROWS_BETWEEN)
    return Knots(distinct[chosen], distance[chosen])


def _with_rows_between(chosen: Indices, ranks: Vector, least_rows: int) -> Indices:
    """Both ends, and those others that are some rows from their neighbours. Else a curve could trace single rows."""
    first, *inner, last = chosen.tolist()
    kept = [first]
    for knot in inner:
        if min(ranks[knot] - ranks[kept[-1]], ranks[last] - ranks[knot]) >= least_rows:
            kept.append(knot)
    return np.array([*kept, last])


def _from_0_to_1(rising: Vector) -> Vector:
    return np.asarray((rising - rising[0]) / (rising[-1] - rising[0]))


def _nearest(rising: Vector, wanted: Vector) -> Indices:
    """The place of the nearest to each of `wanted`, without repeats."""
    return np.unique(np.interp(wanted, rising, np.arange(len(rising))).round().astype(np.intp))
