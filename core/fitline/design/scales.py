"""Standardising as algebra on sums and coefficients, so that the rows stay as they are and sparse stays sparse."""

from dataclasses import dataclass

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.design.moments import Moments

_ROUNDING = 1e-15  # a variance under this share of the mean square is no variance


@dataclass(frozen=True)
class Scales:
    """For each term. Standardised, it is (x - centre) / scale."""

    mean: Vector
    deviation: Vector
    centre: Vector  # the mean of a dense term, if there is an intercept to absorb it; else 0
    scale: Vector  # 1 for a level or a word
    penalty: Vector  # a coefficient times this is what the penalty sees

    @classmethod
    def of(cls, moments: Moments, is_number: Mask, dense_end: int, intercept: bool) -> "Scales":
        mean = moments.sums / moments.weight
        mean_square = moments.squares / moments.weight
        variance = mean_square - mean**2
        deviation = np.sqrt(np.where(variance > _ROUNDING * mean_square, variance, 0))
        centre = np.zeros(len(mean))
        if intercept:
            centre[1:dense_end] = mean[1:dense_end]
        spread = deviation if intercept else np.sqrt(mean_square)
        scale = np.where(is_number & (spread > 0), spread, 1)
        return cls(mean, deviation, centre, scale, penalty=np.where(is_number, deviation, 1))

    def correlations(self, moments: Moments) -> Matrix:
        """The mean products of the standardised terms."""
        # Centring takes c h' + h c' off the Gram matrix. As one matrix product, that needs no second square array.
        half_centred = moments.sums - moments.weight * self.centre / 2
        products: Matrix = np.array([self.centre, half_centred]).T @ -np.array([half_centred, self.centre])
        products += moments.gram
        products /= self.scale * moments.weight
        products /= self.scale[:, None]
        return products


def standardise(products: Matrix, centre: Vector, scale: Vector) -> Matrix:
    """v' X to v' Z, for Z = (X - centre) / scale. The first term is the constant."""
    standardised: Matrix = products[:, :1] * -centre
    standardised += products
    standardised /= scale
    return standardised
