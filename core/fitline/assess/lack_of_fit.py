"""What a spline in one number would add to a fit, and whether chance could give that: a Newton step and an F test."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from fitline.arrays import Matrix, Vector
from fitline.features.encoders.spline import Pieces
from fitline.numerics.linalg import Cholesky

_TRIMMED = 0.01  # of the rows at each end of the number, where a few far ones would tilt the line
_NEGLIGIBLE = 1e-8  # of a term's sum of squares
_LEAST_FREEDOM = 5
_SHRINKAGE_AS_BEND = 0.4
_MOST_LEVERAGE = 0.99


class Residuals(NamedTuple):
    """Of any family, times the rows' weights. For least squares they are y less the prediction, and 1."""

    scores: Vector  # minus the loss's slope in the linear predictor
    curvatures: Vector  # its expected curvature
    least_dispersion: float  # 1 for classes, whose residuals vanish where the model is sure
    are_warped: bool  # by a penalty, through a link: part of the shrinkage then looks like a bend


class Gain(NamedTuple):
    share: float  # of the residuals' variance, less what chance gives
    p_value: float
    spline: Matrix  # its terms, for every row


def spline_gain(
    residuals: Residuals, x: Vector, controls: Matrix, found: list[Matrix], evidence_a_row: float
) -> Gain | None:
    """Beyond a constant, the `controls`, which include the line in x, and the splines `found` in other numbers.

    None if the rows can show no bend.
    """
    ordered = np.sort(x)
    trimmed = int(_TRIMMED * len(x))
    knots = _knots(ordered[trimmed : len(x) - trimmed])
    if len(knots) < 3:
        return None
    spline = Pieces(knots).evaluate(x)
    inside = (knots[0] <= x) & (x <= knots[-1])
    scores = np.where(inside, residuals.scores, 0)
    curvatures = np.where(inside, residuals.curvatures, 0)

    known = _orthonormal(np.column_stack([np.ones(len(x)), _centred(controls, curvatures)]), curvatures)
    shrinkage = np.sum((scores @ known) ** 2) if residuals.are_warped else 0.0  # what lifting the penalty would gain
    if found:
        known = np.hstack([known, _orthonormal(np.hstack(found), curvatures, beyond=known)])
    added = _orthonormal(spline, curvatures, beyond=known)
    both = np.hstack([known, added])
    df = added.shape[1]
    rows = np.count_nonzero(inside)
    freedom = rows - both.shape[1]
    if not df or freedom < _LEAST_FREEDOM:
        return None

    estimates = scores @ added
    left = scores - curvatures * (both @ (scores @ both))
    dispersion = max(left @ left / curvatures.sum() * rows / freedom, residuals.least_dispersion)
    classic = estimates @ estimates / dispersion

    # The sandwich (HC3) allows for uneven spread and outliers. But it is too sure where the noise is skewed and a
    # stretch of rows happens to lack its far values, as with a rare class. So both must agree.
    leverages = np.minimum(curvatures * np.einsum("ij,ij->i", both, both), _MOST_LEVERAGE)
    influence = added * (left / (1 - leverages))[:, None]
    robust = estimates @ Cholesky(influence.T @ influence)(estimates)
    # Where a few rows decide the spline, the sandwich knows the spread only from those (Satterthwaite).
    parts = curvatures * np.einsum("ij,ij->i", added, added)
    robust_freedom = min(df**2 / (parts @ parts), freedom)

    p_values = fdtrc(df, [freedom, robust_freedom], np.array([classic, robust]) * evidence_a_row / df)

    share = (classic - df - _SHRINKAGE_AS_BEND * shrinkage / dispersion) / (classic + freedom)
    return Gain(share, float(p_values.max()), spline)


def _knots(ordered: Vector) -> Vector:
    """From 3 for a dozen rows to 7 for a thousand. Where rows tie, each distinct value counts once."""
    count = min(round(len(ordered) ** 0.25) + 1, 7)
    knots = _evenly_among(ordered, count)
    return knots if len(knots) == count else _evenly_among(np.unique(ordered), count)


def _evenly_among(ordered: Vector, count: int) -> Vector:
    places = np.linspace(0, len(ordered) - 1, count).round().astype(np.intp)
    return np.unique(ordered[places])


def _centred(terms: Matrix, weights: Vector) -> Matrix:
    return np.asarray(terms - weights @ terms / weights.sum())


def _orthonormal(terms: Matrix, weights: Vector, beyond: Matrix | None = None) -> Matrix:
    """Q with Q' W Q = I, which spans the terms; or what they add to other such columns."""
    lengths = np.sqrt(weights @ terms**2)
    terms = terms / np.where(lengths > 0, lengths, 1)
    if beyond is not None:
        terms -= beyond @ (beyond.T @ (terms * weights[:, None]))
    gram = terms.T @ (terms * weights[:, None])
    gram[~np.isfinite(gram)] = 0
    squares, directions = np.linalg.eigh(gram)
    kept = squares > _NEGLIGIBLE
    return np.asarray(terms @ (directions[:, kept] / np.sqrt(squares[kept])))
