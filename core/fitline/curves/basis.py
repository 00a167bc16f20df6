"""The basis functions that a curve is a sum of, from the broadest to the finest, and how large each is expected to be.

They are the principal components of a random walk along the axis, over the training rows (a Karhunen–Loève basis).
So they average zero and are uncorrelated, and a ridge on each is a penalty on roughness.
"""

from dataclasses import dataclass

import numpy as np

from fitline.arrays import Matrix, Vector


@dataclass(frozen=True, eq=False)
class Basis:
    """Along one axis."""

    axis: int  # its place among the axes
    values: Matrix  # (nodes, functions)
    sizes: Vector  # each function's share of the walk's variance


FLAT = Basis(axis=-1, values=np.ones((1, 1)), sizes=np.ones(1))  # the second axis of a curve


def random_walk_basis(axis: int, distance: Vector, positions: Vector) -> Basis:
    """Two points of a random walk have as covariance the distance that they share."""
    nodes = len(distance)
    products = _mean_products(positions, nodes)
    centring = np.eye(nodes) - products.sum(axis=0)
    covariance = centring @ np.minimum.outer(distance, distance) @ centring.T
    return Basis(axis, *_principal_components(covariance, products, nodes - 1))


def level_basis(axis: int, shares: Vector) -> Basis:
    """Levels are in no order, so each has an effect of its own. The last node, for all others, has none."""
    count = len(shares)
    centring = np.eye(count) - shares / shares.sum()
    values, sizes = _principal_components(centring @ centring.T, np.diag(shares), count - 1)
    return Basis(axis, np.vstack([values, np.zeros(count - 1)]), sizes)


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
    largest = slice(None, -count - 1, -1)  # the last `count`, backwards
    sizes = np.maximum(variances[largest], 1e-12 * variances[-1])
    return np.linalg.solve(root.T, directions[:, largest]), sizes / sizes.sum()
