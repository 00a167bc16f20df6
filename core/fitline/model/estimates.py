"""A table of coefficients that is too long to list, as that of a text model with many classes is."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import model_validator

from fitline.arrays import Vector
from fitline.families.links import LinkName
from fitline.features.target import Label
from fitline.features.terms import INTERCEPT
from fitline.model.results import Coefficient, Figure, figure
from fitline.stored import Stored, Tuple, unpack

MOST_LISTED = 60_000  # a whole vocabulary, for one output
STRONGEST_LISTED = 1000  # of a longer table
_LARGEST_EXPONENT = 709  # above it, exp overflows


class Estimates(Stored, frozen=True):
    """Every term's estimate, for one class after another. So many have no standard errors."""

    terms: Tuple[str]
    classes: Tuple[Label]  # none for a model of one output
    values: str  # packed; NaN for a term that others determine
    link: LinkName

    @model_validator(mode="after")
    def _has_a_value_per_row(self) -> Self:
        if len(self.estimates) != self.count:
            raise ValueError("the estimates do not fit their terms and classes")
        return self

    @cached_property
    def estimates(self) -> Vector:
        return unpack(self.values)

    @property
    def count(self) -> int:
        return len(self.terms) * max(len(self.classes), 1)

    def rows(self, places: Iterable[int]) -> list[Coefficient]:
        return [self._row(place) for place in places]

    def strongest(self, deviations: dict[str, float]) -> list[Coefficient]:
        """The rows that move the answer most, given each term's standard deviation, and the intercepts."""
        spreads = np.array([np.inf if term == INTERCEPT.name else deviations[term] for term in self.terms])
        estimates = abs(self.estimates).reshape(-1, len(self.terms))
        estimates = np.maximum(estimates, 1e-300)  # or an intercept of 0, times its infinite spread, would be NaN
        sizes = np.nan_to_num(estimates * spreads).ravel()
        chosen = np.argsort(-sizes, kind="stable")[:STRONGEST_LISTED]
        return self.rows(sorted(chosen.tolist()))

    def _row(self, place: int) -> Coefficient:
        output, term = divmod(place, len(self.terms))
        estimate = self.estimates[place]
        row = Coefficient(
            term=self.terms[term], estimate=figure(estimate), std_error=None, p_value=None, ci_low=None, ci_high=None
        )
        add_ratios(row, self.link)
        if self.classes:
            row["class"] = self.classes[output]
        return row


def add_ratios(row: Coefficient, link: LinkName) -> None:
    """Where effects multiply, exp of the estimate and of its interval says by how much."""
    if link == "identity":
        return
    ratios = _exp(row["estimate"]), _exp(row["ci_low"]), _exp(row["ci_high"])
    if link == "logit":
        row["odds_ratio"], row["odds_ratio_low"], row["odds_ratio_high"] = ratios
    else:
        row["ratio"], row["ratio_low"], row["ratio_high"] = ratios


def _exp(value: Figure) -> Figure:
    return None if value is None or value > _LARGEST_EXPONENT else math.exp(value)
