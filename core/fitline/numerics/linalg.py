"""Factorisations, straight from LAPACK: on small ones, scipy's checks cost more than the work."""

import numpy as np
from scipy.linalg import lapack

from fitline.arrays import Matrix, Vector


def factorise(matrix: Matrix) -> Matrix | None:
    """Upper triangular R with R' R = matrix, or None if rounding leaves it singular."""
    factor, failed = lapack.dpotrf(matrix)
    return None if failed else np.asarray(factor, float)


def semidefinite_factor(matrix: Matrix) -> Matrix:
    """F with F F' = matrix, and only as many columns as its rank."""
    scale = np.sqrt(np.maximum(matrix.diagonal(), 0))
    divisor = np.where(scale > 0, scale, 1)
    upper, pivots, rank, _ = lapack.dpstrf(matrix / divisor / divisor[:, None])
    factor = np.empty((len(matrix), rank))
    factor[pivots - 1] = np.triu(upper[:rank]).T
    return factor * scale[:, None]


def triangle(rows: Matrix) -> Matrix:
    """The R of rows = Q R."""
    return np.asarray(np.linalg.qr(rows, mode="r"))


def condition(matrix: Matrix) -> float:
    """An estimate of the condition number, once the diagonal is scaled to ones."""
    if len(matrix) < 2:
        return 1.0
    scale = np.sqrt(np.maximum(matrix.diagonal(), 1e-300))
    matrix = matrix / scale / scale[:, None]
    factor = factorise(matrix)
    if factor is None:
        return np.inf
    one_norm = abs(matrix).sum(axis=0).max()
    reciprocal, _ = lapack.dpocon(factor, one_norm)
    return 1 / max(float(reciprocal), 1e-300)


class Cholesky:
    """Solves with a curvature matrix. A singular one is lifted until it is not, which damps the flat directions."""

    def __init__(self, matrix: Matrix) -> None:
        factor = factorise(matrix)
        lift = 1e-14
        while factor is None:
            if not np.isfinite(matrix).all():
                matrix = np.eye(len(matrix))
            diagonal = abs(matrix.diagonal())
            never_zero = diagonal + 1e-6 * (diagonal.max() or 1)
            factor = factorise(matrix + np.diag(lift * never_zero))
            lift *= 100
        self.factor = factor

    def __call__(self, vector: Vector) -> Vector:
        return np.asarray(lapack.dpotrs(self.factor, vector)[0], float)

    def inverse_factor(self) -> Matrix:
        """Upper triangular F with F F' the inverse of the matrix."""
        if not len(self.factor):  # LAPACK would print a complaint
            return self.factor
        return np.asarray(lapack.dtrtri(self.factor)[0], float)

    def inverse_diagonal(self) -> Vector:
        """Of a correlation matrix, these are the variance inflation factors."""
        return np.asarray((self.inverse_factor() ** 2).sum(axis=1))
