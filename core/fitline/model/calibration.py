"""How far outcomes fell from held-out predictions, stored as a table of quantiles, and the bounds that it gives."""

import math
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from fitline.arrays import Matrix, Vector
from fitline.families.stabilisers import Stabiliser
from fitline.stored import Stored, Tuple, unpack

# The probabilities whose quantiles are stored, as log-odds: in those, an exponential tail is a straight line.
LOG_ODDS: Vector = np.concatenate([[-10, -8, -7], np.linspace(-6, 6, 25), [7, 8, 10]])

_STEEPEST = 3.0  # how many times faster than the prediction a bound may move, beyond the knots
_SLOPES_AT = 3.0  # the log-odds of a 90% interval. All levels take its slopes, so that their bounds never cross


def noise_factor(relative_weights: Vector | float, weighted_share: float) -> Vector:
    """The spread of a row's noise over that of a row of mean weight, if weight divides this share of the variance."""
    return np.asarray(np.sqrt(1 - weighted_share + weighted_share / relative_weights))


class Calibration(Stored, frozen=True):
    """At each knot, a quantile of the outcome is the knot + its centre + `noise_factor` * a quantile of the noise.

    All are on the scale of the family's `Stabiliser`. Between knots they are interpolated.
    """

    knots: Tuple[float] = Field(min_length=1)  # predictions, rising
    centres: Tuple[float]  # the typical residual at each knot
    quantiles: str  # packed: a row per knot, a column for each of LOG_ODDS
    weighted_share: float = Field(ge=0, le=1)
    mean_weight: float = Field(gt=0)  # taken for a new row that brings no weight
    is_whole: bool  # then the quantiles are of the count plus a uniform fraction
    is_never_negative: bool

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if len(self.centres) != len(self.knots) or not np.isfinite(self.table).all():
            raise ValueError("centres or quantiles do not fit the knots")
        knots = np.array(self.knots)
        if (knots[1:] <= knots[:-1]).any() or (self.table[:, 1:] < self.table[:, :-1]).any():
            raise ValueError("knots or quantiles do not rise")
        return self

    @cached_property
    def table(self) -> Matrix:
        return unpack(self.quantiles).reshape(len(self.knots), len(LOG_ODDS))

    def bounds(self, stabiliser: Stabiliser, eta: Vector, weights: Vector | float, level: float) -> Matrix:
        """A lower and an upper bound for each row, with an equal chance of a miss on either side."""
        knots = np.array(self.knots)
        predicted = stabiliser.of_eta(eta)
        within = predicted.clip(knots[0], knots[-1])
        above = np.maximum(predicted - within, 0)
        below = np.maximum(within - predicted, 0)
        middle = within + np.interp(within, knots, self.centres)
        factor = noise_factor(weights / self.mean_weight, self.weighted_share)

        log_odds = math.log((1 + level) / (1 - level))
        lower = middle + factor * np.interp(within, knots, self._noise_at(-log_odds))
        upper = middle + factor * np.interp(within, knots, self._noise_at(log_odds))

        # Beyond the knots an outcome may follow the prediction, or go on as it was going. The bounds allow for both.
        first, last = self._end_slopes(-_SLOPES_AT)
        lower += above * np.clip(last.min(), 0, 1) - below * np.clip(first.max(), 1, _STEEPEST)
        first, last = self._end_slopes(_SLOPES_AT)
        upper += above * np.clip(last.max(), 1, _STEEPEST) - below * np.clip(first.min(), 0, 1)

        bounds = stabiliser.inverse(np.column_stack([lower, upper]))
        if self.is_never_negative:
            bounds = np.maximum(bounds, 0)
        return np.floor(bounds) if self.is_whole else bounds

    def _noise_at(self, log_odds: float) -> Vector:
        """One quantile for each knot. Past the table's ends, its last step goes on."""
        left = int(LOG_ODDS[1:-1].searchsorted(log_odds))
        fraction = (log_odds - LOG_ODDS[left]) / (LOG_ODDS[left + 1] - LOG_ODDS[left])
        return np.asarray(self.table[:, left] + fraction * (self.table[:, left + 1] - self.table[:, left]))

    def _end_slopes(self, log_odds: float) -> tuple[Vector, Vector]:
        """How fast a quantile rises with the prediction, between each end and each of the three knots nearest to it."""
        if len(self.knots) == 1:
            return np.ones(1), np.ones(1)
        knots = np.array(self.knots)
        bound = knots + self.centres + self._noise_at(log_odds)
        first = (bound[1:4] - bound[0]) / (knots[1:4] - knots[0])
        last = (bound[-1] - bound[-4:-1]) / (knots[-1] - knots[-4:-1])
        return first, last
