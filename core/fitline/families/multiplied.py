"""`family=linear` where `shape=auto` finds that effects multiply. Users cannot ask for it by name."""

import numpy as np

from fitline.arrays import Vector
from fitline.families.family import Family
from fitline.families.links import LOG
from fitline.families.loss import Loss
from fitline.families.tweedie import Tweedie, TweedieLoss

# The variance is taken to grow as this power of the mean. A fit in logs would take 2, and so neglect the large
# amounts, which decide the squared error; least squares would take 0, and be led by their noise.
_POWER = 1.25


class MultipliedLinear(Family):
    name = "linear"
    title = "Regression with effects that multiply"
    link = LOG
    has_dispersion = True
    headline_score = "rmse"

    def loss(self, classes: int) -> Loss:
        return TweedieLoss(_POWER)

    def draw(self, mean: Vector, rng: np.random.Generator) -> Vector:
        return Tweedie().draw(mean, rng)
