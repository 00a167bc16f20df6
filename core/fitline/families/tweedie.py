"""Amounts that may be zero, whose variance goes as a power of their mean, as R's `glm` with `statmod::tweedie`.

For a power between 1 and 2, such an amount is the total of a Poisson number of Gamma amounts: a year's claims, say.
"""

import math
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from fitline.arrays import Mask, Matrix, Vector, dot
from fitline.families.family import Family, Fitted
from fitline.families.links import LOG
from fitline.families.loss import FARTHEST_ETA, Curvatures, FittedRows, Loss

_LEAST_POWER, _MOST_POWER = 1.05, 1.95  # of those tried. Nearer to 1, the density is a row of spikes
_POWER_STEPS = (0.08, 0.04, 0.02, 0.01)
_ROWS_FOR_POWER = 50_000  # they give it to about 0.01, even if nine in ten are zero
_BINS_A_UNIT = 512  # of a log


@dataclass(frozen=True)
class TweedieLoss(Loss):
    """mean^(2 - p) / (2 - p) + y * mean^(1 - p) / (p - 1), for y >= 0, mean = exp(eta) and a power 1 < p < 2."""

    link = LOG
    can_separate = True
    has_units = True

    power: float = 1.5
    fits_extra: bool = False

    @property
    def extra(self) -> float:
        return self.power

    def given(self, extra: float) -> Loss:
        return TweedieLoss(extra)

    def refitted(self, rows: FittedRows) -> Loss:
        return replace(self, power=_likeliest_power(rows, self.power)) if self.fits_extra else self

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
        bounded = min(max(eta[0], -FARTHEST_ETA), FARTHEST_ETA)
        eta[0] = math.exp((2 - extra) * bounded) - y * math.exp((1 - extra) * bounded)

    def constant(self, y: Vector) -> Vector:
        return -self.saturated(y)

    def saturated(self, y: Vector) -> Vector:
        return np.asarray(y ** (2 - self.power) / ((self.power - 1) * (2 - self.power)))

    def _parts(self, y: Vector, eta: Vector) -> tuple[Vector, Vector]:
        """mean^(2 - p), which rises with eta, and y * mean^(1 - p), which falls."""
        bounded = eta.clip(-FARTHEST_ETA, FARTHEST_ETA)
        rising = np.exp((2 - self.power) * bounded)
        if self.power == 1.5:  # each power of the mean is then the other's reciprocal
            return rising, y / rising
        bounded *= 1 - self.power
        return rising, y * np.exp(bounded, out=bounded)


class Tweedie(Family):
    name = "tweedie"
    title = "Amount regression with zeros (Tweedie)"
    link = LOG
    requirement = "family=tweedie needs amounts of 0 or more."
    extra_name = "power"
    default_extra = 1.5
    has_dispersion = True

    def loss(self, classes: int) -> Loss:
        return TweedieLoss(fits_extra=True)

    def draw(self, mean: Vector, rng: np.random.Generator) -> Vector:
        """At a power of 1.5 and a dispersion of 1."""
        claims = rng.poisson(2 * np.sqrt(mean))
        return rng.gamma(claims, np.sqrt(mean) / 2)

    def impossible(self, y: Vector) -> Mask:
        return y < 0

    def suits(self, y: Vector) -> bool:
        return True

    def allows_extra(self, extra: float) -> bool:
        return 1 < extra < 2

    def log_likelihood(self, fit: Fitted) -> float:
        """At the likeliest dispersion, so that fits at different powers compare. R's `glm` gives none."""
        power = fit.loss.extra
        if power < _LEAST_POWER:
            return math.nan
        return _log_likelihood(fit.all_rows.gather(partial(_Positives.of, power)), power, fit.deviance)


@dataclass(frozen=True)
class _Positives:
    """All that the likelihood needs of the amounts above zero. A row of weight w has the dispersion over w."""

    log_peaks: Vector  # at a dispersion of 1, in fine bins; `numerics/compound_poisson.py` says what they are
    counts: Vector  # of rows in each bin
    log_amounts: float  # the sum of log(y)

    @classmethod
    def of(cls, power: float, y: Vector, eta: Matrix, weights: Vector) -> "_Positives":
        is_positive = (y > 0) & (weights > 0)
        logs = np.log(y[is_positive])
        if not len(logs):
            return cls(logs, logs, 0.0)
        log_peaks = (2 - power) * logs + np.log(weights[is_positive] / (2 - power))

        # Each row is shared between the two bins around it, so that a straight function's sum stays exact.
        lowest = log_peaks.min()
        places = (log_peaks - lowest) * _BINS_A_UNIT
        below = places.astype(np.intp)
        share_above = places - below
        counts = np.bincount(below + 1, share_above).astype(float)
        counts[:-1] += np.bincount(below, 1 - share_above)
        filled = np.flatnonzero(counts)
        return cls(lowest + filled / _BINS_A_UNIT, counts[filled], float(logs.sum()))


def _log_likelihood(blocks: list[_Positives], power: float, deviance: float) -> float:
    """The most that any dispersion gives."""
    # Only training asks, and the serving process starts sooner without scipy.
    from scipy.optimize import minimize_scalar

    from fitline.numerics.compound_poisson import log_series

    log_peaks = np.concatenate([block.log_peaks for block in blocks])
    counts = np.concatenate([block.counts for block in blocks])
    if not deviance > 0 or not len(counts):  # an exact fit
        return math.inf
    series = log_series(power)

    def cost(log_dispersion: float) -> float:
        return deviance / (2 * math.exp(log_dispersion)) - dot(series(log_peaks - log_dispersion), counts)

    rough = math.log(deviance / counts.sum())  # which is right if every peak is large
    best = minimize_scalar(cost, bounds=(rough - 6, rough + 2), method="bounded")
    return -float(best.fun) - sum(block.log_amounts for block in blocks)


def _likeliest_power(rows: FittedRows, power: float) -> float:
    """To two decimals, by a climb from `power` in ever shorter steps."""
    y, eta, weights = rows.sample(_ROWS_FOR_POWER)

    @cache
    def log_likelihood(power: float) -> float:
        loss = TweedieLoss(power)
        deviance = 2 * dot(loss.values(y, eta) - loss.saturated(y), weights)
        return _log_likelihood([_Positives.of(power, y, eta, weights)], power, deviance)

    def best_beside(power: float, step: float) -> float:
        lower = max(round(power - step, 2), _LEAST_POWER)
        higher = min(round(power + step, 2), _MOST_POWER)
        return max(power, lower, higher, key=log_likelihood)

    if best_beside(power, _POWER_STEPS[-1]) == power:  # as in every round but the first
        return power
    for step in _POWER_STEPS:
        while (better := best_beside(power, step)) != power:
            power = better
    return power
