"""Positive amounts whose standard deviation is in proportion to their mean, as R's `glm(family = Gamma("log"))`."""

import math
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.families.family import Family, Fitted
from fitline.families.links import LOG
from fitline.families.loss import FARTHEST_ETA, Curvatures, Loss


@dataclass(frozen=True)
class GammaLoss(Loss):
    """y / mean - log(y / mean) - 1, for y > 0 and mean = exp(eta)."""

    link = LOG

    def evaluate(self, y: Vector, eta: Matrix) -> tuple[Vector, Matrix]:
        np.maximum(eta, -FARTHEST_ETA, out=eta)
        ratio = y * np.exp(-eta)
        eta += ratio
        return eta[0], np.subtract(1, ratio, out=ratio)

    def curvatures(self, y: Vector, eta: Matrix) -> Curvatures:
        yield 0, 0, y * np.exp(-np.maximum(eta[0], -FARTHEST_ETA))

    @staticmethod
    def row_slope(y: float, eta: Vector, extra: float) -> None:
        eta[0] = 1 - y * math.exp(-max(eta[0], -FARTHEST_ETA))

    def constant(self, y: Vector) -> Vector:
        return -np.log(y) - 1


class Gamma(Family):
    name = "gamma"
    title = "Amount regression (Gamma)"
    link = LOG
    requirement = "family=gamma needs amounts above 0. For amounts that can be 0, use family=tweedie."
    has_dispersion = True

    def loss(self, classes: int) -> Loss:
        return GammaLoss()

    def draw(self, mean: Vector, rng: np.random.Generator) -> Vector:
        return rng.gamma(3, mean / 3)

    def impossible(self, y: Vector) -> Mask:
        return y <= 0

    def suits(self, y: Vector) -> bool:
        return True

    def log_likelihood(self, fit: Fitted) -> float:
        """As in R, at a dispersion of the mean deviance."""
        if not fit.deviance:  # an exact fit
            return math.inf
        shape = fit.weight / fit.deviance
        log_amounts = -fit.total_constant - fit.weight
        per_row = shape * math.log(shape) - shape - math.lgamma(shape)
        return fit.weight * per_row - shape * fit.deviance / 2 - log_amounts
