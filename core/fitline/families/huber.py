"""Huber's robust regression, as R's `MASS::rlm`: least squares for most rows, and less pull for the far ones."""

from dataclasses import dataclass

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.families.family import Family, Fitted
from fitline.families.links import IDENTITY
from fitline.families.loss import CurvatureRule, Curvatures, Loss, ScaledLoss

_THRESHOLD = 1.345  # in standard deviations: 95% as efficient as least squares on normal errors


@dataclass(frozen=True)
class HuberLoss(ScaledLoss):
    """r^2 / 2 for a residual r within a threshold k of zero, and k * (|r| - k / 2) beyond."""

    link = IDENTITY

    scale: float = 1e200  # least squares, until a scale is known

    @property
    def threshold(self) -> float:
        return _THRESHOLD * self.scale

    def with_scale(self, scale: float) -> "HuberLoss":
        return HuberLoss(scale)

    def evaluate(self, y: Vector, eta: Matrix) -> tuple[Vector, Matrix]:
        eta -= y
        slope = eta.clip(-self.threshold, self.threshold)
        return (slope * (eta - slope / 2))[0], slope

    def curvatures(self, y: Vector, eta: Matrix) -> Curvatures:
        """The weights of reweighted least squares. The true curvature could leave the Hessian singular."""
        yield 0, 0, self.threshold / np.maximum(abs(eta[0] - y), self.threshold)

    def true_curvatures(self, y: Vector, eta: Matrix) -> Curvatures:
        yield 0, 0, self.is_within(y, eta)

    def is_within(self, y: Vector, eta: Matrix) -> Vector:
        """1 for a row that is fitted as by least squares, and 0 for an outlier."""
        return np.asarray(abs(y - eta[0]) <= self.threshold, float)


class Huber(Family):
    name = "huber"
    title = "Robust regression (Huber)"
    link = IDENTITY
    exact_solver = "irls"
    takes_descent = False
    takes_penalty = False
    headline_score = "mae"
    guess = "median"

    def loss(self, classes: int) -> Loss:
        return HuberLoss()

    def draw(self, mean: Vector, rng: np.random.Generator) -> Vector:
        return mean + rng.standard_t(3, len(mean))

    def observations(self, fit: Fitted) -> float:
        """A whole weight is so many repeated rows. Other weights cannot be counts, so their scale must not matter."""
        has_fractions = fit.sum_over_weights(lambda weights: weights % 1) > 0
        return fit.rows if has_fractions else fit.weight

    def dispersion(self, fit: Fitted) -> float | None:
        """That of `summary.rlm`, with Huber's (1981) correction for small samples."""
        loss = fit.loss
        observations = self.observations(fit)
        assert isinstance(loss, HuberLoss)
        if observations <= fit.parameters:
            return None
        squared_slopes = fit.sum_over_rows(lambda y, eta, weights: weights * loss.evaluate(y, eta)[1][0] ** 2)
        within = fit.sum_over_rows(lambda y, eta, weights: weights * loss.is_within(y, eta)) / fit.weight
        correction = 1 + fit.parameters / (observations - 1) * (1 - within) / within
        return squared_slopes / (observations - fit.parameters) * (correction / within) ** 2

    def sandwich_curvatures(self, loss: Loss) -> CurvatureRule:
        assert isinstance(loss, HuberLoss)
        return loss.true_curvatures

    def fit_scores(self, fit: Fitted) -> dict[str, float]:
        """There is no likelihood."""
        assert isinstance(fit.loss, HuberLoss)
        return {"residual_std_error": fit.loss.scale}
