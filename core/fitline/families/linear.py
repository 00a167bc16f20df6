"""Least squares: a number with normal noise of even spread, as R's `lm`."""

import math
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.families.family import Family, Fitted
from fitline.families.links import IDENTITY
from fitline.families.loss import Curvatures, Loss
from fitline.families.multiplied import MultipliedLinear


@dataclass(frozen=True)
class SquaredLoss(Loss):
    """(y - eta)^2 / 2."""

    link = IDENTITY
    is_quadratic = True
    is_canonical = True

    def evaluate(self, y: Vector, eta: Matrix) -> tuple[Vector, Matrix]:
        eta -= y
        return eta[0] ** 2 / 2, eta

    def curvatures(self, y: Vector, eta: Matrix) -> Curvatures:
        yield 0, 0, np.ones(len(y))

    @staticmethod
    def row_slope(y: float, eta: Vector, extra: float) -> None:
        eta[0] -= y


class Linear(Family):
    name = "linear"
    title = "Linear regression"
    link = IDENTITY
    exact_solver = "least_squares"
    has_dispersion = True
    has_classic_intervals = True
    headline_score = "rmse"
    multiplied = MultipliedLinear()

    def loss(self, classes: int) -> Loss:
        return SquaredLoss()

    def draw(self, mean: Vector, rng: np.random.Generator) -> Vector:
        return rng.normal(mean, 1.5)

    def dispersion(self, fit: Fitted) -> float | None:
        """Pearson's estimate, which here needs no pass over the rows."""
        freedom = fit.rows - fit.parameters
        return 2 * fit.total_loss / freedom if freedom > 0 else None

    def log_likelihood(self, fit: Fitted) -> float:
        """A row of weight w has variance sigma^2 / w."""
        variance = 2 * fit.total_loss / fit.rows
        if variance <= 0 or fit.rows <= fit.parameters:  # an exact fit
            return math.inf
        log_weights = fit.sum_over_weights(np.log)
        return (log_weights - fit.rows * (math.log(2 * math.pi * variance) + 1)) / 2

    def fit_scores(self, fit: Fitted) -> dict[str, float]:
        variance = self.dispersion(fit)
        spread = math.nan if variance is None else math.sqrt(variance)
        return {**self.likelihood_scores(fit), "residual_std_error": spread}
