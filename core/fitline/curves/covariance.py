"""The posterior covariance of the terms that stayed straight, in the units in which they are encoded."""

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.curves.estimate import Estimate


class StraightTerms:
    """A line that has a curve counts for nothing here, since the curve's errors include it."""

    def __init__(self, estimate: Estimate) -> None:
        data = estimate.data
        self._posteriors = estimate.posteriors
        self._units = np.sqrt(estimate.dispersion) / data.scales.scale[: data.straight.width]
        curved_lines = list(estimate.line_of_grid.values())
        self._units[curved_lines] = 0

    @property
    def errors(self) -> Matrix:
        """Shaped (outputs, terms)."""
        variances = np.array([posterior.diagonal[: len(self._units)] for posterior in self._posteriors])
        return np.asarray(np.sqrt(variances) * self._units)

    def factorised(self, output: int, terms: Indices) -> tuple[Vector, Matrix]:
        """d and F such that the covariance is diag(d) + F F'."""
        diagonal, places, of_leading = self._posteriors[output].parts(terms)
        factor = np.zeros((len(terms), of_leading.shape[1]))
        factor[places] = of_leading
        units = self._units[terms]
        return diagonal * units**2, factor * units[:, None]
