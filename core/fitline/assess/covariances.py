"""From a fit's covariance, the little that a model keeps for the bands of its effects."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.special import ndtri, stdtrit

from fitline.arrays import Indices, Matrix, Vector
from fitline.design.dataset import Dataset
from fitline.model.covariances import Covariances, blocks
from fitline.numerics.linalg import triangle
from fitline.solvers.problem import Problem
from fitline.stored import pack

# From an output and some terms, d and F such that the covariance of their coefficients is diag(d) + F F'.
Factorised: TypeAlias = Callable[[int, Indices], tuple[Vector, Matrix]]


def covariances_of_fit(problem: Problem, errors: Matrix, factor: Matrix, freedom: int | None) -> Covariances:
    """Of a straight fit, where each output's covariance is its `factor` times the transpose."""

    def factorised(output: int, terms: Indices) -> tuple[Vector, Matrix]:
        return np.zeros(len(terms)), factor[output, terms]

    valid = errors.copy()
    if problem.penalty.terms is not None:  # these are shrunk
        valid[:, problem.penalty.terms] = np.nan
    return keep_covariances(problem.data, valid, factorised, freedom)


def keep_covariances(data: Dataset, errors: Matrix, factorised: Factorised, freedom: int | None = None) -> Covariances:
    """`errors` are of the encoded terms, and NaN where not valid. Bands take Student's t if `freedom` is given."""
    kept = [np.empty((len(errors), 0))]
    for _, block in blocks(data.terms):
        if len(block.terms) == 1 and not block.is_of_levels:
            kept.append(errors[:, block.terms])
            continue
        terms = np.array(block.terms)
        values = np.full((len(errors), block.span.stop - block.span.start), np.nan)
        if not np.isnan(errors[:, terms]).any():
            for output in range(len(errors)):
                diagonal, factor = factorised(output, terms)
                if block.is_of_levels:
                    values[output] = _of_levels(diagonal, factor, data.scales.mean[terms])
                else:
                    values[output] = _triangle(diagonal, factor)
        kept.append(values)
    critical_value = stdtrit(freedom, 0.975) if freedom else ndtri(0.975)
    return Covariances(critical_value=critical_value, values=pack(np.hstack(kept)))


def _of_levels(diagonal: Vector, factor: Matrix, means: Vector) -> Vector:
    variances = diagonal + np.einsum("ij,ij->i", factor, factor)
    with_the_mean = diagonal * means + factor @ (means @ factor)
    return np.concatenate([variances, with_the_mean])


def _triangle(diagonal: Vector, factor: Matrix) -> Vector:
    upper = triangle(np.vstack([factor.T, np.diag(np.sqrt(diagonal))]))
    return upper[np.triu_indices(len(diagonal))]
