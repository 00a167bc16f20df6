"""The part of a Tweedie density that has no closed form, for a power between 1 and 2 (Dunn and Smyth, 2005).

An amount y > 0 is the total of some number of Gamma amounts, so its density is a series with a term for each number.
The largest term is near `peak` = y^(2 - power) / ((2 - power) * dispersion), and

    log density = log_series(log(peak)) - log(y) - deviance / (2 * dispersion).
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import gammaln, logsumexp

from fitline.arrays import Vector

# Below these logs of the peak, the first term is the whole series. Above them, the terms form a normal curve.
_LOWEST, _HIGHEST = -18.0, 14.0
_KNOTS = 1025
_TERMS = 80


@lru_cache(maxsize=128)
def log_series(power: float) -> Callable[[Vector], Vector]:
    """As a function of log(peak). It is smooth, and straight at both ends, so one small table serves any rows."""
    knots = np.linspace(_LOWEST, _HIGHEST, _KNOTS)
    spline = CubicSpline(knots, _summed(knots, power))

    def at(log_peaks: Vector) -> Vector:
        within = log_peaks.clip(_LOWEST, _HIGHEST)
        slopes_beyond = np.where(log_peaks < _LOWEST, 1 / (power - 1), 0.5)
        return np.asarray(spline(within) + slopes_beyond * (log_peaks - within))

    return at


def _summed(log_peaks: Vector, power: float) -> Vector:
    """Where many terms matter, their curve is smooth, and every so many of them give the sum."""
    shape = (2 - power) / (power - 1)  # of each Gamma amount
    peaks = np.exp(log_peaks)
    width = np.sqrt(peaks / (1 + shape))  # the standard deviation of the terms' curve
    stride = np.maximum(width // 2, 1)
    first = np.maximum(peaks.round() - stride * (_TERMS // 2), 1)
    numbers = first + stride * np.arange(_TERMS)[:, None]
    log_base = (1 + shape) * log_peaks + shape * np.log(shape)
    log_terms = numbers * log_base - gammaln(numbers + 1) - gammaln(numbers * shape)
    return np.asarray(logsumexp(log_terms, axis=0) + np.log(stride) - (1 + shape) * peaks)
