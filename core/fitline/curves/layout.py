"""What could bend: the axes that a table's columns offer, with their knots, and the grids that can be built on them."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.curves.basis import FLAT, Basis, level_basis, random_walk_basis, standardised
from fitline.curves.grid import Grid
from fitline.curves.knots import Knots, choose_knots
from fitline.design.batch import Batch
from fitline.features.axes import Axis, LevelAxis, Locator, NumberAxis
from fitline.features.blueprint import Blueprint

_MOST_NUMBERS = 64  # of a wider table, the rest stay straight
_MOST_CATEGORIES = 48
_MOST_LEVELS = 48  # that have an effect of their own in a pair
_LEAST_ROWS_A_LEVEL = 5
_LEAST_KNOTS_FOR_A_LOG = 5
_TWIN_CORRELATION = 0.9998
_ROWS_COMPARED = 5000


@dataclass(frozen=True)
class Layout:
    blueprint: Blueprint
    axes: list[Axis]
    bases: list[Basis]  # along each axis
    positions: Matrix  # of the rows that it was learned from
    twins: list[int]  # the terms of numbers that only repeat an earlier one, and so have no axis

    @classmethod
    def learn(cls, blueprint: Blueprint, rows: Batch, relevance: Vector, expects_outliers: bool) -> "Layout":
        """`relevance` ranks the terms, where there are too many for each to have an axis."""
        terms = _most_relevant(blueprint.lines, relevance, _MOST_NUMBERS)
        values = {term: rows.dense[:, term - 1] for term in terms}
        knots = {term: choose_knots(own, expects_outliers) for term, own in values.items() if np.ptp(own)}
        twins = _twins(knots, rows)
        numbers = {term: own for term, own in knots.items() if term not in twins}
        axes: list[Axis] = [NumberAxis(term=term, knots=tuple(own.at.tolist())) for term, own in numbers.items()]
        distances = [own.distance for own in numbers.values()]
        of_encoders = np.array([relevance[span].sum() for span in blueprint.sparse_slices])
        for encoder in _most_relevant(blueprint.factors, of_encoders, _MOST_CATEGORIES):
            axes += _level_axis(encoder, blueprint.sparse_slices[encoder], rows)

        positions = Locator(axes)(rows.dense, rows.codes_on)
        bases = [random_walk_basis(axis, distance, positions[axis]) for axis, distance in enumerate(distances)]
        for axis in range(len(distances), len(axes)):
            counts = np.bincount(positions[axis].astype(np.intp), minlength=axes[axis].nodes)
            bases.append(level_basis(axis, counts[:-1] / len(rows)))
        return cls(blueprint, axes, bases, positions, twins)

    def spanning(self, lowest: Vector, highest: Vector) -> "Layout":
        """With the outermost knots moved out to these values of the dense terms."""
        axes = list(self.axes)
        for place, axis in self.numbers.items():
            knots = (float(lowest[axis.term - 1]), *axis.knots[1:-1], float(highest[axis.term - 1]))
            axes[place] = NumberAxis(term=axis.term, knots=knots)
        return replace(self, axes=axes)

    @cached_property
    def numbers(self) -> dict[int, NumberAxis]:
        """By their places among the axes."""
        return {place: axis for place, axis in enumerate(self.axes) if isinstance(axis, NumberAxis)}

    def curves(self) -> list[Grid]:
        """One for each number of three or more values."""
        return [self._curve(place, axis) for place, axis in self.numbers.items() if axis.nodes > 2]

    def pair(self, first: int, second: int) -> Grid:
        """Its prior has a smooth and a rough component."""
        down, across = self.bases[first], self.bases[second]
        sizes = np.outer(down.sizes, across.sizes).ravel()
        return Grid(down, across, _each_to_one([sizes**2, sizes]))

    def _curve(self, place: int, axis: NumberAxis) -> Grid:
        """Its prior has a smooth, a rough and a jagged component and, for amounts, a logarithm first."""
        basis = self.bases[place]
        shapes = _each_to_one([basis.sizes**2, basis.sizes, np.sqrt(basis.sizes)])
        knots = np.array(axis.knots)
        is_amount = knots[0] >= 0 and not self.blueprint.shift[axis.term]
        if not is_amount or axis.nodes < _LEAST_KNOTS_FOR_A_LOG:
            return Grid(basis, FLAT, shapes)

        above_zero = knots if knots[0] > 0 else knots + knots[1]
        logs = standardised(np.log(above_zero), self.positions[place])
        with_logs = Basis(place, np.column_stack([logs, basis.values]), np.append(1, basis.sizes))
        shapes = np.pad(shapes, ((1, 0), (1, 0)))  # a new first component, which has only the new first term
        shapes[0, 0] = 1
        return Grid(with_logs, FLAT, shapes)


def _twins(knots: dict[int, Knots], rows: Batch) -> list[int]:
    """Terms that rank the rows as an earlier one does, as a charge does its minutes. Two curves would cancel."""
    if len(knots) < 2:
        return []
    some = rows.dense[:: len(rows) // _ROWS_COMPARED + 1]
    distances = [np.interp(some[:, term - 1], own.at, own.distance) for term, own in knots.items()]
    with np.errstate(invalid="ignore"):  # a rare flag may not vary in these rows
        is_alike = np.abs(np.corrcoef(distances)) > _TWIN_CORRELATION
    has_earlier_twin = np.asarray(np.triu(is_alike, 1).any(axis=0))
    return list(compress(knots, has_earlier_twin))


def _each_to_one(shapes: list[Vector]) -> Matrix:
    return np.array([shape / shape.sum() for shape in shapes])


def _most_relevant(candidates: list[int], relevance: Vector, most: int) -> list[int]:
    ranked = sorted(candidates, key=lambda candidate: -relevance[candidate])
    return sorted(ranked[:most])


def _level_axis(encoder: int, span: slice, rows: Batch) -> list[LevelAxis]:
    """Of the commonest levels; none if there are not two with enough rows."""
    levels = span.stop - span.start
    counts = np.bincount(rows.level_codes(span), minlength=levels)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    codes = sorted(commonest[counts[commonest] >= _LEAST_ROWS_A_LEVEL].tolist())
    if len(codes) < 2:
        return []
    return [LevelAxis(encoder=encoder, term=span.start, levels=levels, codes=tuple(codes))]
