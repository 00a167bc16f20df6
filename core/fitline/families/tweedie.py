"""Amounts that may be zero, whose variance goes as a power of their mean, as R's `glm` with `statmod::tweedie`.

For a power between 1 and 2, such an amount is the total of a Poisson number of Gamma amounts: a year's claims, say.
"""

import math
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.families.family import Family, Fitted
from fitline.families.links import LOG
from fitline.families.loss import Curvatures, Loss

_FARTHEST_ETA = 300.0  # a wild trial step then gives a huge loss, not an overflow


@dataclass(frozen=True)
class TweedieLoss(Loss):
    """mean^(2 - p) / (2 - p) + y * mean^(1 - p) / (p - 1), for y >= 0, mean = exp(eta) and a power 1 < p < 2."""

    link = LOG
    can_separate = True

    power: float = 1.5

    @property
    def extra(self) -> float:
        return self.power

    def evaluate(self, y: Vector, eta: Matrix) -> tuple[Vector, Matrix]:
        rising, falling = self._parts(y, eta[0])
        slope = rising - falling
        rising *= 1 / (2 - self.power)
        falling *= 1 / (self.power - 1)
        rising += falling
        return rising, slope[None]

    def curvatures(self, y: Vector, eta: Matrix) -> Curvatures:
        rising, falling = self._parts(y, eta[0])
        yield 0, 0, (2 - self.power) * rising + (self.power - 1) * falling

    @staticmethod
    def row_slope(y: float, eta: Vector, extra: float) -> None:
        bounded = min(max(eta[0], -_FARTHEST_ETA), _FARTHEST_ETA)
        eta[0] = math.exp((2 - extra) * bounded) - y * math.exp((1 - extra) * bounded)

    def constant(self, y: Vector) -> Vector:
        return -self.saturated(y)

    def saturated(self, y: Vector) -> Vector:
        return np.asarray(y ** (2 - self.power) / ((self.power - 1) * (2 - self.power)))

    def _parts(self, y: Vector, eta: Vector) -> tuple[Vector, Vector]:
        """mean^(2 - p), which rises with eta, and y * mean^(1 - p), which falls."""
        bounded = eta.clip(-_FARTHEST_ETA, _FARTHEST_ETA)
        rising = np.exp((2 - self.power) * bounded)
        if self.power == 1.5:  # each power of the mean is then the other's reciprocal
            return rising, y / rising
        bounded *= 1 - self.power
        return rising, y * np.exp(bounded, out=bounded)


class Tweedie(Family):
    name = "tweedie"
    title = "Regression of amounts with zeros (Tweedie)"
    link = LOG
    requirement = "family=tweedie needs amounts of 0 or more."
    has_dispersion = True

    def loss(self, classes: int) -> Loss:
        return TweedieLoss()

    def draw(self, mean: Vector, rng: np.random.Generator) -> Vector:
        """At a power of 1.5 and a dispersion of 1."""
        claims = rng.poisson(2 * np.sqrt(mean))
        return rng.gamma(claims, np.sqrt(mean) / 2)

    def impossible(self, y: Vector) -> Mask:
        return y < 0

    def fit_scores(self, fit: Fitted) -> dict[str, float]:
        return {"deviance": fit.deviance}
