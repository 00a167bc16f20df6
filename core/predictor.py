"""The fitted function: coefficients over a blueprint's terms, in the shifted form that loses no digits."""

import base64
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from core.arrays import Matrix, Vector
from core.features.blueprint import Blueprint, Encoded
from core.features.parts import Stored
from core.features.target import Target


class Uncertainty(Stored, frozen=True):
    """What prediction intervals need. The coefficients of `terms` have covariance sigma^2 F F'.

    F is kept, not F F', because x' F F' x cancels badly on ill-conditioned fits. It is upper triangular, and
    `factor` holds that triangle, row by row, as little-endian doubles in base 64.
    """

    sigma: float = Field(ge=0)
    degrees_of_freedom: int = Field(ge=1, le=2**53)
    terms: tuple[int, ...] = Field(min_length=1)
    factor: str

    @classmethod
    def of(cls, sigma: float, degrees_of_freedom: int, terms: list[int], factor: Matrix) -> Self:
        packed = factor[~np.tri(len(terms), k=-1, dtype=bool)].astype("<f8").tobytes()
        text = base64.b64encode(packed).decode()
        return cls(sigma=sigma, degrees_of_freedom=degrees_of_freedom, terms=tuple(terms), factor=text)

    def unpack(self) -> Matrix:
        size, packed = len(self.terms), np.frombuffer(base64.b64decode(self.factor, validate=True), "<f8")
        if len(packed) != size * (size + 1) // 2:
            raise ValueError("the factor does not fit its terms")
        factor = np.zeros((size, size))
        factor[~np.tri(size, k=-1, dtype=bool)] = packed
        return factor


class Product:
    """Multiplies encoded rows by a table that has one row per term."""

    def __init__(self, blueprint: Blueprint, table: Matrix) -> None:
        self.intercept, self.dense = table[0].copy(), table[1 : 1 + blueprint.dense_width].copy()
        self.sparse = [blueprint.with_unseen(index, table) for index in range(len(blueprint.sparse))]

    def __call__(self, encoded: Encoded) -> Matrix:
        result: Matrix = encoded.dense.dot(self.dense)
        result += self.intercept
        for index, entries in enumerate(encoded.sparse):
            result += entries.times(self.sparse[index])
        return result


class Predictor(Stored, frozen=True):
    blueprint: Blueprint
    target: Target
    coefficients: tuple[tuple[float, ...], ...]  # a row per output, a column per term
    means: tuple[float, ...]  # of each term in training: explanations start from the average row
    uncertainty: Uncertainty | None

    @model_validator(mode="after")
    def _has_one_number_per_term(self) -> Self:
        try:
            width = len(self.blueprint.terms)
        except KeyError as error:
            raise ValueError(f"an encoder needs the number {error}, which is not an input") from error
        if [len(row) for row in (*self.coefficients, self.means)] != [width] * (self.target.loss.outputs + 1):
            raise ValueError("coefficients or means do not fit the terms")
        if self.uncertainty and (min(self.uncertainty.terms) < 0 or max(self.uncertainty.terms) >= width):
            raise ValueError("the uncertainty is about terms that do not exist")
        return self

    @cached_property
    def table(self) -> Matrix:
        return np.array(self.coefficients).T

    @cached_property
    def linear(self) -> Product:
        return Product(self.blueprint, self.table)

    @cached_property
    def average_row(self) -> Vector:
        return np.array(self.means)

    @cached_property
    def leverage(self) -> Product:
        """x -> x' F. The squared length of that, times sigma^2, is the variance of the fitted mean at x."""
        assert self.uncertainty
        factor = self.uncertainty.unpack()
        table = np.zeros((len(self.means), len(factor)))
        table[list(self.uncertainty.terms)] = factor
        return Product(self.blueprint, table)
