"""Counts that vary more than Poisson's do, with a variance of mean + mean^2 / theta, as R's `MASS::glm.nb`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fitline.arrays import Mask, Matrix, Vector, dot
from fitline.families.family import Family
from fitline.families.links import LOG
from fitline.families.loss import FARTHEST_ETA, Curvatures, FittedRows, Loss

_LEAST_THETA = 1e-8
_MOST_THETA = 1e8  # counts that vary no more than Poisson's would take it to infinity
_LARGE_THETA = 1e3  # above it, a difference of gamma functions loses more digits than Stirling's series does
_NUDGE = 1e-4  # in log(theta), to measure the likelihood's curvature
_LONGEST_STEP = 3.0  # in log(theta)
_MOST_STEPS = 60


@dataclass(frozen=True)
class NegativeBinomialLoss(Loss):
    """(y + theta) * log(1 + mean / theta) - y * eta + a constant, for y >= 0 and mean = exp(eta)."""

    link = LOG
    can_separate = True

    theta: float = 1.0
    fits_extra: bool = True

    @property
    def extra(self) -> float:
        return self.theta

    def given(self, extra: float) -> Loss:
        return NegativeBinomialLoss(extra, fits_extra=False)

    def refitted(self, rows: FittedRows) -> Loss:
        return replace(self, theta=_likeliest_theta(rows, self.theta)) if self.fits_extra else self

    def evaluate(self, y: Vector, eta: Matrix) -> tuple[Vector, Matrix]:
        np.minimum(eta, FARTHEST_ETA, out=eta)
        mean = np.exp(eta[0])
        excess = mean / self.theta  # the variance is the mean times 1 + this
        values = (y + self.theta) * np.log1p(excess) - y * eta[0]
        mean -= y
        mean /= 1 + excess
        return values, mean[None]

    def curvatures(self, y: Vector, eta: Matrix) -> Curvatures:
        mean = np.exp(np.minimum(eta[0], FARTHEST_ETA))
        yield 0, 0, mean * (1 + y / self.theta) / (1 + mean / self.theta) ** 2

    @staticmethod
    def row_slope(y: float, eta: Vector, extra: float) -> None:
        mean = math.exp(min(eta[0], FARTHEST_ETA))
        eta[0] = (mean - y) / (1 + mean / extra)

    def constant(self, y: Vector) -> Vector:
        return _for_each_count(partial(_constant, self.theta), y)

    def saturated(self, y: Vector) -> Vector:
        return (y + self.theta) * np.log1p(y / self.theta) - y * self.link.eta(y)


class NegativeBinomial(Family):
    name = "negative_binomial"
    title = "Count regression (negative binomial)"
    link = LOG
    requirement = "family=negative_binomial needs counts, which start at 0."
    extra_name = "theta"

    def loss(self, classes: int) -> Loss:
        return NegativeBinomialLoss()

    def draw(self, mean: Vector, rng: np.random.Generator) -> Vector:
        """At a theta of 2."""
        return rng.poisson(rng.gamma(2, mean / 2)).astype(float)

    def impossible(self, y: Vector) -> Mask:
        return y < 0

    def allows_extra(self, extra: float) -> bool:
        return _LEAST_THETA <= extra <= _MOST_THETA

    def plainer_family(self, loss: Loss) -> str | None:
        return "poisson" if loss.extra >= _MOST_THETA else None


def _likeliest_theta(rows: FittedRows, theta: float) -> float:
    """Newton's method on log(theta), from `theta`. A step that passes an earlier guess is replaced by bisection."""
    too_low, too_high = 0.0, math.inf
    for _ in range(_MOST_STEPS):
        score, nudged_score = np.sum(rows.gather(partial(_scores, theta)), axis=0)
        if score > 0:
            too_low = theta
        elif score < 0:
            too_high = theta
        else:  # as when every count is 0
            break
        curvature = (score - nudged_score) / _NUDGE
        is_short = curvature * _LONGEST_STEP > abs(score)
        step = score / curvature if is_short else math.copysign(_LONGEST_STEP, score)
        guess = min(max(theta * math.exp(step), _LEAST_THETA), _MOST_THETA)
        if math.isclose(guess, theta, rel_tol=1e-8):
            break
        if abs(step) < _NUDGE:  # what is left is about the square of that
            return guess
        theta = guess if too_low < guess < too_high else math.sqrt(too_low * too_high)
    return theta


def _scores(theta: float, y: Vector, eta: Matrix, weights: Vector) -> list[float]:
    """The log-likelihood's slope in log(theta), at `theta` and a nudge above it."""
    mean = np.exp(np.minimum(eta[0], FARTHEST_ETA))
    scores = []
    for at in (theta, theta * math.exp(_NUDGE)):
        slopes = _for_each_count(partial(_digamma_rise, at), y) - np.log1p(mean / at) + (mean - y) / (mean + at)
        scores.append(at * dot(slopes, weights))
    return scores


def _constant(theta: float, y: Vector) -> Vector:
    """log(y! * theta^y * Gamma(theta) / Gamma(theta + y))."""
    from scipy.special import gammaln  # only training asks, and the serving process starts sooner without scipy

    if theta < _LARGE_THETA:
        rise = gammaln(theta + y) - gammaln(theta) - y * math.log(theta)
    else:
        rise = (theta + y - 0.5) * np.log1p(y / theta) - y - y / (12 * theta * (theta + y))
    return np.asarray(gammaln(y + 1) - rise)


def _digamma_rise(theta: float, y: Vector) -> Vector:
    """digamma(theta + y) - digamma(theta)."""
    from scipy.special import digamma

    if theta < _LARGE_THETA:
        return np.asarray(digamma(theta + y) - digamma(theta))
    fall = y / (theta * (theta + y))  # 1 / theta - 1 / (theta + y)
    return np.asarray(np.log1p(y / theta) + fall / 2 + fall * (2 / theta - fall) / 12)


def _for_each_count(function: Callable[[Vector], Vector], y: Vector) -> Vector:
    """`function(y)`. Small whole counts repeat, so each is worked out once."""
    highest = y.max(initial=0)
    if highest < len(y):
        counts = y.astype(np.intp)
        if (counts == y).all():
            return function(np.arange(highest + 1)).take(counts)
    return function(y)
