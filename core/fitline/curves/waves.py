"""The shapes that a curve is a sum of, from the broadest wave to the finest, and how large each is expected to be.

They are the principal components of a random walk along the axis, over the training rows (a Karhunen–Loève basis).
So they average zero and are uncorrelated, and a ridge on each is a penalty on roughness.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fitline.arrays import Indices, Matrix, Vector

_MOST_KNOTS = 64
_LEAST_ROWS_BETWEEN = 5
_LEAST_ROWS_AMONG_OUTLIERS = 15  # of fewer, outliers could by chance be most, and even a robust fit would follow them
_BY_VALUE = 0.25  # how much of the distance between two knots is that of their values; the rest is that of their ranks
_TAIL = 0.002  # the share of rows at each end that may lie far out


@dataclass(frozen=True, eq=False)
class Waves:
    """Along one axis."""

    axis: int  # its place among the axes
    values: Matrix  # (nodes, waves)
    sizes: Vector  # each wave's share of the walk's variance


FLAT = Waves(axis=-1, values=np.ones((1, 1)), sizes=np.ones(1))  # the second axis of a curve


class Knots(NamedTuple):
    at: Vector
    distance: Vector  # along the walk, from 0 to 1


def choose_knots(values: Vector, expects_outliers: bool = False) -> Knots:
    """Evenly spaced along a mix of rank and value, so that crowds of rows and sparse tails both get some."""
    distinct, counts = np.unique(values, return_counts=True)
    ranks = counts.cumsum() - counts / 2
    low, high = distinct[counts.cumsum().searchsorted(len(values) * np.array([_TAIL, 1 - _TAIL]))]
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


def walk_waves(axis: int, distance: Vector, positions: Vector) -> Waves:
    """Two points of a random walk have as covariance the distance that they share."""
    nodes = len(distance)
    products = _mean_products(positions, nodes)
    centring = np.eye(nodes) - products.sum(axis=0)
    covariance = centring @ np.minimum.outer(distance, distance) @ centring.T
    return Waves(axis, *_principal_components(covariance, products, nodes - 1))


def level_waves(axis: int, shares: Vector) -> Waves:
    """Levels are in no order, so each has an effect of its own. The last node, for all others, has none."""
    count = len(shares)
    centring = np.eye(count) - shares / shares.sum()
    values, sizes = _principal_components(centring @ centring.T, np.diag(shares), count - 1)
    return Waves(axis, np.vstack([values, np.zeros(count - 1)]), sizes)


def standardised(at_nodes: Vector, positions: Vector) -> Vector:
    """A curve, moved and scaled to a mean of 0 and a variance of 1 over the rows."""
    at_rows = np.interp(positions, np.arange(len(at_nodes)), at_nodes)
    return np.asarray((at_nodes - at_rows.mean()) / at_rows.std())


def _mean_products(positions: Vector, nodes: int) -> Matrix:
    """M such that f' M g is the mean over the rows of f times g, for any two curves given at the nodes."""
    before = np.minimum(positions.astype(np.intp), nodes - 2)
    onward = positions - before
    back = 1 - onward
    own = np.bincount(before, back**2, nodes) + np.bincount(before + 1, onward**2, nodes)
    shared = np.bincount(before, back * onward, nodes - 1)
    return np.asarray((np.diag(own) + np.diag(shared, 1) + np.diag(shared, -1)) / len(positions))


def _principal_components(covariance: Matrix, products: Matrix, count: int) -> tuple[Matrix, Vector]:
    """The first `count`, each of mean square 1 over the rows, and their shares of the variance."""
    root = np.linalg.cholesky(products + 1e-6 * np.eye(len(products)))  # a node may have no row near it
    variances, directions = np.linalg.eigh(root.T @ covariance @ root)
    largest = slice(None, -count - 1, -1)
    sizes = np.maximum(variances[largest], 1e-12 * variances[-1])
    return np.linalg.solve(root.T, directions[:, largest]), sizes / sizes.sum()
