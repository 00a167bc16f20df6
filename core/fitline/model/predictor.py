"""The fitted function: coefficients over a blueprint's terms, in the shifted form that loses no digits."""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from fitline.arrays import Mask, Matrix, Vector
from fitline.data.table import Column
from fitline.features.blueprint import Blueprint, Encoded
from fitline.features.curves import Curves
from fitline.features.target import Target
from fitline.model.calibration import Calibration
from fitline.model.results import IntervalMethod
from fitline.stored import Stored, Tuple, pack, unpack


class Uncertainty(Stored, frozen=True):
    """What classic intervals need. The coefficients of `terms` have covariance sigma^2 F F'.

    F is kept, not F F', because x' F F' x cancels badly on ill-conditioned fits. It is upper triangular, and
    `factor` holds that triangle, packed. A row of weight w has noise of variance sigma^2 / w.
    """

    sigma: float = Field(ge=0)
    degrees_of_freedom: int = Field(ge=1, le=2**53)
    terms: Tuple[int] = Field(min_length=1)
    factor: str
    mean_weight: float = Field(gt=0)  # taken for a new row that brings no weight

    def unpack_factor(self) -> Matrix:
        size = len(self.terms)
        triangle = unpack(self.factor)
        if len(triangle) != size * (size + 1) // 2:
            raise ValueError("the factor does not fit its terms")
        factor = np.zeros((size, size))
        factor[_upper_triangle(size)] = triangle
        return factor


def pack_triangle(factor: Matrix) -> str:
    return pack(factor[_upper_triangle(len(factor))])


def _upper_triangle(size: int) -> Mask:
    return ~np.tri(size, k=-1, dtype=bool)


class LinearMap:
    """Multiplies encoded rows by a table that has one row per term."""

    def __init__(self, blueprint: Blueprint, table: Matrix) -> None:
        self.intercept = table[0].copy()
        self.dense = table[1 : 1 + blueprint.dense_width].copy()
        self.sparse = [blueprint.rows_by_code(index, table) for index in range(len(blueprint.sparse))]

    def __call__(self, encoded: Encoded) -> Matrix:
        # For one row, numpy takes three times as long to add in place, or to add a vector to a matrix.
        result: Matrix = encoded.dense.dot(self.dense) + self.intercept[None]
        for index, entries in enumerate(encoded.sparse):
            result = result + entries.times(self.sparse[index])
        return result


class Predictor(Stored, frozen=True):
    """All that a prediction needs."""

    blueprint: Blueprint
    target: Target
    weights: Column | None  # the training rows' weights, which a new row may bring for its interval
    coefficients: str  # packed: a row per output, a column per term
    curves: Curves | None
    mean_factor: float = Field(gt=0)  # for a log target, a prediction is this times exp(eta)
    means: Tuple[float]  # of each term in training: explanations start from the average row
    deviations: Tuple[float]  # and its standard deviation, by which reports rank terms
    uncertainty: Uncertainty | None
    calibration: Calibration | None  # where there is one, intervals come from it

    @model_validator(mode="after")
    def _has_one_number_per_term(self) -> Self:
        try:
            width = len(self.blueprint.terms)
        except KeyError as error:
            raise ValueError(f"an encoder needs the number {error}, which is not an input") from error
        if len(self.means) != width or len(self.deviations) != width:
            raise ValueError("means or deviations do not fit the terms")
        if len(self.table) != width or not np.isfinite(self.table).all():
            raise ValueError("coefficients are not one finite number for each term")
        if self.weights and self.weights.type != "number":
            raise ValueError("the weights are not numbers")
        if self.uncertainty and (min(self.uncertainty.terms) < 0 or max(self.uncertainty.terms) >= width):
            raise ValueError("the uncertainty is about terms that do not exist")
        if self.curves:
            self.curves.check_fits(self.blueprint, self.target.loss.outputs)
        if self.calibration and self.target.classes:
            raise ValueError("classes have no intervals to calibrate")
        return self

    @property
    def interval_method(self) -> IntervalMethod | None:
        if self.calibration:
            return "calibrated"
        return "classic" if self.uncertainty else None

    @cached_property
    def table(self) -> Matrix:
        """The coefficients, with a row per term and a column per output."""
        return unpack(self.coefficients).reshape(self.target.loss.outputs, -1).T

    @cached_property
    def linear(self) -> LinearMap:
        """x -> x' b."""
        return LinearMap(self.blueprint, self.table)

    def eta(self, encoded: Encoded) -> Matrix:
        """The linear predictor, less any offset, shaped (rows, outputs)."""
        curves = self.curves
        if curves is None:
            return self.linear(encoded)
        return curves.capped(self.linear(self.bounded(encoded)) + curves.total(encoded.dense, encoded.codes_on))

    def bounded(self, encoded: Encoded) -> Encoded:
        """The terms as the coefficients meet them. A curved model does not follow them beyond their training range."""
        return Encoded(self.curves.bounded(encoded.dense), encoded.sparse) if self.curves else encoded

    @cached_property
    def average_row(self) -> Vector:
        return np.array(self.means)

    @cached_property
    def leverage(self) -> LinearMap:
        """x -> x' F. The squared length of that, times sigma^2, is the variance of the fitted mean at x."""
        assert self.uncertainty
        factor = self.uncertainty.unpack_factor()
        table = np.zeros((len(self.means), len(factor)))
        table[list(self.uncertainty.terms)] = factor
        return LinearMap(self.blueprint, table)
