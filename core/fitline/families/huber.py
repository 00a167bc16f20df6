"""Huber's robust regression, as R's `MASS::rlm`: least squares for most rows, and less pull for the far ones."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.families.family import Family, Fitted
from fitline.families.links import IDENTITY
from fitline.families.loss import CurvatureRule, Curvatures, FittedRows, Loss

_THRESHOLD = 1.345  # in standard deviations: 95% as efficient as least squares on normal errors
_MAD_OF_A_NORMAL = 0.6744897501960817
_LEAST_SCALE = 1e-13  # of a typical y: the median miss is 0 if over half the rows fit exactly


@dataclass(frozen=True)
class HuberLoss(Loss):
    """r^2 / 2 for a residual r within a threshold k of zero, and k * (|r| - k / 2) beyond."""

    link = IDENTITY
    is_robust = True

    scale: float = 1e200  # least squares, until a scale is known
    fits_extra: bool = True
    typical: float = 0.0  # the size of a typical y. Floors and tolerances come from it: one wild value swamps any sum
    wanted_move: float = 0.0  # in log(scale), at the last refit
    share: float = 1.0  # of that move, which was made

    @property
    def extra(self) -> float:
        return self.scale

    @property
    def threshold(self) -> float:
        return _THRESHOLD * self.scale

    def given(self, extra: float) -> Loss:
        return HuberLoss(extra, fits_extra=False)

    def refitted(self, rows: FittedRows) -> Loss:
        if not self.fits_extra:
            return self
        typical = self.typical or rows.typical_size()
        wanted = max(rows.median_miss() / _MAD_OF_A_NORMAL, _LEAST_SCALE * typical)
        move = math.log(wanted) - math.log(self.scale)
        # Under a lasso, a larger scale lets more terms in, which shrinks the misses. Whole moves then swing for ever.
        swings_back = move * self.wanted_move < 0 and abs(move) > abs(self.wanted_move) / 2
        share = self.share / 2 if swings_back else min(1.25 * self.share, 1)
        scale = wanted * math.exp((share - 1) * move)
        return replace(self, scale=scale, typical=typical, wanted_move=move, share=share)

    def gap_after_refit(self, before: Loss, gap: float, value: float) -> float:
        """Judged against the scale, since one wild value can make the loss any size."""
        fits_exactly = self.scale == before.extra == _LEAST_SCALE * self.typical
        if fits_exactly:
            return 0.0
        move = min(abs(self.scale - before.extra) / self.share, self.scale)
        rounding = (1e-15 * self.typical) ** 2
        beyond_rounding = max(gap, 0.01 * move**2) - rounding
        return max(beyond_rounding, 0) / self.scale**2 * value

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
        squared_slopes = fit.sum_over_rows(lambda y, eta, weights: weights * loss.slopes(y, eta)[0] ** 2)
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
