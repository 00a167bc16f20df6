"""What is added to the mean loss to keep coefficients small."""

from dataclasses import dataclass

import numpy as np

from fitline.arrays import Mask, Vector


@dataclass(frozen=True)
class Penalty:
    """The sum over terms of m * (l2 / 2 * b^2 + l1 * |b|), for b a standardised coefficient and m its multiplier.

    The intercept is always free.
    """

    l1: float = 0.0
    l2: float = 0.0
    terms: Mask | None = None  # if it only holds some terms back, as under separation, and the rest stay unbiased
    multipliers: Vector | None = None  # for each term, so that a group of terms can have a strength of its own

    @property
    def on_all_terms(self) -> bool:
        """Then every level and class has a coefficient, and none has a standard error."""
        return self.terms is None and (self.l1 > 0 or self.l2 > 0)

    def strengths(self, width: int) -> tuple[Vector, Vector]:
        """Each term's l1, and each term's l2."""
        multipliers = np.ones(width) if self.multipliers is None else self.multipliers.copy()
        if self.terms is not None:
            multipliers[~self.terms] = 0
        multipliers[0] = 0
        return self.l1 * multipliers, self.l2 * multipliers
