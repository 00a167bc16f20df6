"""Whether effects add or multiply: of two estimates, the one that should have less error on new rows.

The first of the `rivals` adds. Most targets allow no second.
"""

import math
from functools import partial

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.curves.estimate import Estimate
from fitline.design.batch import Batch
from fitline.families.loss import Loss
from fitline.numerics.skewness import skewness

_CLOSE = 0.15  # two whose errors differ by less than this share both get a round of pairs
_CLEARLY_BETTER = 0.998  # effects that add are easier to read, so they win a tie
_SKEWED = 1.0


def best(rivals: list[Estimate]) -> Estimate:
    return rivals[_expected_errors(rivals).argmin()] if len(rivals) > 1 else rivals[0]


def contenders(rivals: list[Estimate]) -> list[Estimate]:
    """Those that could still turn out best."""
    if len(rivals) == 1:
        return rivals
    errors = _expected_errors(rivals)
    return [estimate for estimate, error in zip(rivals, errors, strict=True) if error <= (1 + _CLOSE) * errors.min()]


def _expected_errors(rivals: list[Estimate]) -> Vector:
    errors = np.array([_cross_validated(estimate) for estimate in rivals])
    adding = rivals[0]
    errors[0] *= _CLEARLY_BETTER
    if skewness(adding.data.blocks[0].y) > _SKEWED:
        # Least squares then spends its freedom on the few large rows, and flatters itself about twice as much.
        errors[0] /= adding.unfitted_share**2
    return errors


def _cross_validated(estimate: Estimate) -> float:
    """The squared error by generalised cross-validation, steadied by the absolute error."""
    squared, absolute = estimate.data.reduce(partial(_errors, estimate.loss, estimate.coefficients))
    error = math.sqrt(squared) * absolute / estimate.unfitted_share**2
    return error if math.isfinite(error) else math.inf


def _errors(loss: Loss, coefficients: Matrix, batch: Batch) -> Vector:
    misses = abs(batch.y - loss.mean(batch.eta(coefficients))[0])
    return np.array([batch.total(misses**2), batch.total(misses)])
