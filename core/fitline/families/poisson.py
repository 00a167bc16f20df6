"""Counts whose variance is their mean, and on which effects multiply, as R's `glm(family = poisson)`."""

import math
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.families.family import Family
from fitline.families.links import LOG
from fitline.families.loss import FARTHEST_ETA, Curvatures, Loss

_LARGE_COUNT = 30


@dataclass(frozen=True)
class PoissonLoss(Loss):
    """exp(eta) - y * eta + log(y!), for y >= 0."""

    link = LOG
    can_separate = True
    keeps_ridge = True
    is_canonical = True

    def evaluate(self, y: Vector, eta: Matrix) -> tuple[Vector, Matrix]:
        np.minimum(eta, FARTHEST_ETA, out=eta)
        mean = np.exp(eta)
        eta *= y
        values = np.subtract(mean, eta, out=eta)[0]
        mean -= y
        return values, mean

    def curvatures(self, y: Vector, eta: Matrix) -> Curvatures:
        yield 0, 0, np.exp(np.minimum(eta[0], FARTHEST_ETA))

    @staticmethod
    def row_slope(y: float, eta: Vector, extra: float) -> None:
        eta[0] = math.exp(min(eta[0], FARTHEST_ETA)) - y

    def constant(self, y: Vector) -> Vector:
        from scipy.special import gammaln  # only training asks, and the serving process starts sooner without scipy

        return np.asarray(gammaln(y + 1))

    def saturated(self, y: Vector) -> Vector:
        return y - y * self.link.eta(y)


class Poisson(Family):
    name = "poisson"
    title = "Count regression (Poisson)"
    link = LOG
    requirement = "family=poisson needs counts, which start at 0."
    wider_family = "negative_binomial"

    def loss(self, classes: int) -> Loss:
        return PoissonLoss()

    def draw(self, mean: Vector, rng: np.random.Generator) -> Vector:
        return rng.poisson(mean).astype(float)

    def impossible(self, y: Vector) -> Mask:
        return y < 0

    def suits(self, y: Vector) -> bool:
        """Large whole numbers are more often amounts, such as prices, than counts."""
        return bool((y % 1 == 0).all() and (y == 1).any() and np.median(y[y > 0]) <= _LARGE_COUNT)
