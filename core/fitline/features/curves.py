"""A model's curves and pairs: values at the nodes of one axis or of two, with straight lines between the nodes."""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from fitline.arrays import Matrix, Vector
from fitline.features.axes import Axis, CodesOf, LevelAxis, Locator
from fitline.features.blueprint import Blueprint
from fitline.stored import Stored, Tuple, unpack

_CELLS_AT_ONCE = 2**14  # rows times surfaces times outputs, which then stay in the processor's cache


class Surface(Stored, frozen=True):
    """A curve or a pair. It averages zero over the training rows."""

    axes: Tuple[int] = Field(min_length=1, max_length=2)
    values: str  # packed, by the node of the first axis, then of the second, then by output
    errors: str  # the standard error of each value. A date's includes that of its trend


class Curves(Stored, frozen=True):
    """What a curved model adds to the coefficients of its terms."""

    axes: Tuple[Axis]
    surfaces: Tuple[Surface]
    outputs: int = Field(ge=1)
    bounds: str  # packed: the lowest value that each dense term counts as, and then the highest
    ceiling: float | None  # of the linear predictor, where effects multiply and so could run far beyond any target

    @model_validator(mode="after")
    def _has_a_value_for_each_node(self) -> Self:
        if any(not 0 <= axis < len(self.axes) for surface in self.surfaces for axis in surface.axes):
            raise ValueError("a surface has an axis that does not exist")
        for surface in self.surfaces:
            if not np.isfinite([self.values(surface), self.errors(surface)]).all():
                raise ValueError("a surface is not finite")
        lowest, highest = self.dense_bounds
        if not (lowest <= highest).all():
            raise ValueError("the bounds are not in order")
        return self

    def check_fits(self, blueprint: Blueprint, outputs: int) -> None:
        """Raise unless they belong to such a model."""
        if self.outputs != outputs or self.dense_bounds.shape[1] != blueprint.dense_width:
            raise ValueError("the curves do not fit the outputs or the terms")
        for axis in self.axes:
            if isinstance(axis, LevelAxis):
                fits = axis.encoder in blueprint.factors and blueprint.sparse_slices[axis.encoder] == axis.terms
                fits = fits and max(axis.codes) < axis.levels
            else:
                fits = axis.term <= blueprint.dense_width
            if not fits:
                raise ValueError("an axis does not fit its terms")

    def values(self, surface: Surface) -> Matrix:
        """Shaped (nodes of the first axis, nodes of the second or 1, outputs)."""
        return unpack(surface.values).reshape(self._shape(surface))

    def errors(self, surface: Surface) -> Matrix:
        return unpack(surface.errors).reshape(self._shape(surface))

    def columns(self, blueprint: Blueprint) -> list[tuple[str, ...]]:
        """The table's columns that each surface reads, in sort order. Two parts of one date are one column."""
        of_axis = [blueprint.terms[axis.term].columns[0] for axis in self.axes]
        return [tuple(sorted({of_axis[axis] for axis in surface.axes})) for surface in self.surfaces]

    @cached_property
    def dense_bounds(self) -> Matrix:
        return unpack(self.bounds).reshape(2, -1)

    def bounded(self, dense: Matrix) -> Matrix:
        """A value beyond those of training counts as the nearest of them."""
        bounds = self.dense_bounds
        return np.asarray(np.minimum(np.maximum(dense, bounds[:1]), bounds[1:]))

    def capped(self, eta: Matrix) -> Matrix:
        return eta if self.ceiling is None else np.minimum(eta, self.ceiling)

    def effects(self, dense: Matrix, codes_of: CodesOf) -> Matrix:
        """Each surface's value for each row, shaped (surfaces, rows, outputs)."""
        parts = self._in_parts(self._locator(dense, codes_of))
        return np.concatenate([self._interpolator(part) for part in parts], axis=1)

    def total(self, dense: Matrix, codes_of: CodesOf) -> Matrix:
        """The sum of the surfaces, shaped (rows, outputs)."""
        parts = self._in_parts(self._locator(dense, codes_of))
        totals: list[Matrix] = [np.add.reduce(self._interpolator(part)) for part in parts]
        return totals[0] if len(totals) == 1 else np.concatenate(totals)

    def _in_parts(self, positions: Matrix) -> list[Matrix]:
        step = _CELLS_AT_ONCE // (len(self.surfaces) * self.outputs + 1) + 1
        rows = positions.shape[1]
        return [positions] if rows <= step else [positions[:, first : first + step] for first in range(0, rows, step)]

    def _shape(self, surface: Surface) -> tuple[int, int, int]:
        first, *second = (self.axes[axis].nodes for axis in surface.axes)
        return first, second[0] if second else 1, self.outputs

    @cached_property
    def _locator(self) -> Locator:
        return Locator(self.axes)

    @cached_property
    def _interpolator(self) -> "_Interpolator":
        return _Interpolator(self)


class _Interpolator:
    """Reads all surfaces together, so that one row costs a dozen numpy calls however many there are."""

    def __init__(self, curves: Curves) -> None:
        grids = [curves.values(surface) for surface in curves.surfaces]
        self._values = np.concatenate(
            [np.empty((0, curves.outputs)), *(grid.reshape(-1, curves.outputs) for grid in grids)]
        )
        flat = len(curves.axes)  # a `Locator`'s last axis, on which every row is at 0
        self._down = np.array([surface.axes[0] for surface in curves.surfaces], np.intp)
        second_axes = [surface.axes[1] if len(surface.axes) == 2 else flat for surface in curves.surfaces]
        self._across = np.array(second_axes, np.intp)
        self._last_stretch: Vector = np.array([*(axis.nodes - 2 for axis in curves.axes), 0], float)[:, None]

        sizes = np.array([len(grid) * grid.shape[1] for grid in grids], np.intp)
        widths = np.array([grid.shape[1] for grid in grids], np.intp)
        starts = sizes.cumsum() - sizes
        to_the_right = np.minimum(widths - 1, 1)
        self._widths = widths[:, None]
        # Where the four nodes around a surface's first cell are: the two on the left, and the two on the right.
        left = np.array([starts, starts + widths])
        self._corners = np.array([left, left + to_the_right])[..., None]

    def __call__(self, positions: Matrix) -> Matrix:
        before = np.minimum(np.floor(positions), self._last_stretch)
        fractions = (positions - before)[:, :, None]
        nodes = before.astype(np.intp)
        cells = nodes.take(self._down, axis=0) * self._widths + nodes.take(self._across, axis=0)
        corners = self._values.take(self._corners + cells, axis=0)
        left, right = corners[0], corners[1]  # unpacking an array takes several times as long
        between = left + fractions.take(self._across, axis=0) * (right - left)
        top, bottom = between[0], between[1]
        return np.asarray(top + fractions.take(self._down, axis=0) * (bottom - top))
