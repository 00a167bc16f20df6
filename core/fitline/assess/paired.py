"""The mean difference between two models' errors on the same rows, with Student's interval."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from fitline.arrays import Matrix, Vector, dot
from fitline.assess.metrics import Scorer


def plain_errors(scorer: Scorer, y: Vector, eta: Matrix) -> Vector:
    """Each row's log loss or squared error, which mean the same in every family."""
    if scorer.target.classes:
        return scorer.row_errors(y, eta)
    actual, predicted = scorer.in_own_units(y, eta)
    return (actual - predicted) ** 2


@dataclass(frozen=True)
class Differences:
    """Sums over rows of weight w and difference d. Those of two blocks add up."""

    rows: int
    sums: Vector  # of w, w d, w^2, w^2 d and (w d)^2

    @classmethod
    def of(cls, differences: Vector, weights: Vector | None) -> "Differences":
        if weights is None:
            weights = np.ones(len(differences))
        weighted = weights * differences
        sums = weights.sum(), weighted.sum(), dot(weights, weights), dot(weights, weighted), dot(weighted, weighted)
        return cls(len(differences), np.array(sums))

    def __add__(self, other: "Differences") -> "Differences":
        return Differences(self.rows + other.rows, self.sums + other.sums)

    @property
    def mean(self) -> float:
        return float(self.sums[1] / self.sums[0])

    @np.errstate(all="ignore")
    def interval(self) -> tuple[float, float]:
        """At 95%. The variance is the sandwich of a weighted mean; with equal weights it is the paired t test's."""
        if self.rows < 2:
            return math.nan, math.nan
        weight, _, squared_weights, products, squares = self.sums
        mean = self.mean
        squares_about_mean = squares - 2 * mean * products + mean * mean * squared_weights
        variance = max(squares_about_mean, 0) / weight**2 * self.rows / (self.rows - 1)
        margin = float(stdtrit(self.rows - 1, 0.975) * np.sqrt(variance))
        return mean - margin, mean + margin
