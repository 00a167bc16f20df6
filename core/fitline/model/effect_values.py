"""The value of an effect at some points, with its standard error. The model's own encoders turn points into terms."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.data.rows import Labels, Rows
from fitline.features.axes import Axis, LevelAxis
from fitline.features.curves import Surface
from fitline.features.cycles import Cycle, phase
from fitline.features.encoders.text import Text
from fitline.features.imputation import ImputedRows
from fitline.features.terms import Entries
from fitline.model.covariances import Block, Covariances, triangles
from fitline.model.parts import Columns, Part, Variable, Variables, variable_of_axis
from fitline.model.predictor import Predictor

# Each variable's value at each point: a number or a date in days (NaN is a gap), or the code of a level, word or phase.
Points: TypeAlias = Mapping[Variable, Vector]

_FIRSTS_OF_MONTHS = np.arange("2001-01", "2002-01", dtype="datetime64[M]").astype("datetime64[D]").astype(float)


class Values(NamedTuple):
    """Each is shaped (points, outputs)."""

    effects: Matrix
    margins: Matrix  # half the width of the 95% band; NaN where there are no valid errors


class _Terms(NamedTuple):
    """Some points as encoded."""

    dense: dict[int, Vector]  # by term
    sparse: dict[int, Entries]  # by encoder


class Evaluator:
    """It encodes only the terms of the effect in hand, so a point costs little however wide the model is."""

    def __init__(self, predictor: Predictor, covariances: Covariances | None) -> None:
        self._predictor = predictor
        self._blueprint = predictor.blueprint
        self._covariances = covariances

    @np.errstate(all="ignore")  # what is not finite becomes null
    def __call__(self, columns: Columns, parts: Sequence[Part], points: Points) -> Values:
        """The sum of these parts of one effect. A date among the `points` gives its cycles too."""
        count = _count(points)
        terms = _Terms({}, {})
        for part in parts:
            rows = self._rows(part.variables, points)
            terms.dense.update(self._dense_terms(part.dense, rows))
            terms.sparse.update({index: self._blueprint.sparse[index].encode(rows) for index in part.sparse})
        effects = self._straight_effects(terms, count)
        variances = self._straight_variances(columns, terms, count)
        for part in parts:
            for surface in part.surfaces:
                values, errors = self._on_surface(surface, points)
                effects += values
                variances += errors**2  # as if independent of the terms
        critical_value = self._covariances.critical_value if self._covariances else np.nan
        return Values(effects, critical_value * np.sqrt(np.maximum(variances, 0)))

    @cached_property
    def _labels(self) -> dict[str, Sequence[str | None]]:
        """What the codes of each category and text stand for."""
        words = {encoder.column: encoder.words for encoder in self._blueprint.sparse if isinstance(encoder, Text)}
        return {**words, **{column: levels.labels for column, levels in self._blueprint.levels.items()}}

    # From points to terms.

    def _rows(self, variables: Variables, points: Points) -> ImputedRows:
        """Every other number is at its median."""
        imputer = self._blueprint.imputer
        numbers = np.tile(imputer.median, (_count(points), 1))
        labels = {}
        given = [variable for variable in variables if variable in points]
        for column in {variable.column for variable in variables}:
            phases = {each.cycle: points[each] for each in given if each.column == column and each.cycle}
            values = _dates_in_phases(phases) if phases else points[Variable(column)]
            if column in self._labels:
                labels[column] = _cells(self._labels[column], values)
            else:
                numbers[:, imputer.positions[column]] = values
        return imputer.fill(Rows(numbers, imputer.positions, labels))

    def _dense_terms(self, terms: list[int], rows: ImputedRows) -> dict[int, Vector]:
        blueprint = self._blueprint
        owners = self._dense_starts.searchsorted(terms, side="right") - 1
        encoded = {owner: blueprint.dense[owner].encode(rows) for owner in set(owners.tolist())}
        values = {}
        for term, owner in zip(terms, owners.tolist(), strict=True):
            values[term] = encoded[owner][:, term - self._dense_starts[owner]] - blueprint.shift[term]
            if curves := self._predictor.curves:
                values[term] = values[term].clip(*curves.dense_bounds[:, term - 1])
        return values

    @cached_property
    def _dense_starts(self) -> Indices:
        """The first term of each dense encoder."""
        widths = [len(group) for group in self._blueprint.groups[: len(self._blueprint.dense)]]
        return np.cumsum([1, *widths])

    # The terms that have coefficients.

    def _straight_effects(self, terms: _Terms, count: int) -> Matrix:
        table, means = self._predictor.table, self._predictor.average_row
        effects = np.zeros((count, table.shape[1]))
        for term, values in terms.dense.items():
            effects += np.outer(values - means[term], table[term])
        for index, entries in terms.sparse.items():
            span = self._blueprint.sparse_slices[index]
            effects += entries.times(self._predictor.linear.sparse[index]) - means[span] @ table[span]
        return effects

    def _straight_variances(self, columns: Columns, terms: _Terms, count: int) -> Matrix:
        shape = count, self._predictor.table.shape[1]
        if not terms.dense and not terms.sparse:
            return np.zeros(shape)
        if columns not in self._blocks:
            return np.full(shape, np.nan)
        block, values = self._blocks[columns]
        if not values.any() and not self._predictor.curves:  # others determine all its terms
            return np.full(shape, np.nan)
        if block.is_of_levels:
            [entries] = terms.sparse.values()
            return _variances_of_levels(entries, values, self._predictor.average_row[block.terms])
        projected = self._centred(block, terms, count) @ triangles(block, values).mT
        return np.asarray((projected**2).sum(axis=2).T)

    @cached_property
    def _blocks(self) -> dict[Columns, tuple[Block, Matrix]]:
        if self._covariances is None:
            return {}
        return self._covariances.by_effect(self._blueprint.terms, self._predictor.table.shape[1])

    def _centred(self, block: Block, terms: _Terms, count: int) -> Matrix:
        """x - m, with a column for each term of the block. The terms of other parts are at their means."""
        means = self._predictor.average_row
        centred = np.zeros((count, len(block.terms)))
        for term, values in terms.dense.items():
            centred[:, block.terms.index(term)] = values - means[term]
        for index, entries in terms.sparse.items():
            span = self._blueprint.sparse_slices[index]
            first, width = block.terms.index(span.start), span.stop - span.start
            indicators = self._blueprint.sparse[index].by_code(np.eye(width))
            centred[:, first : first + width] = entries.times(indicators) - means[span]
        return centred

    # Curves and pairs.

    def _on_surface(self, surface: Surface, points: Points) -> tuple[Matrix, Matrix]:
        """Its values and their errors."""
        curves = self._predictor.curves
        assert curves
        down, *second = (self._node_weights(curves.axes[axis], points) for axis in surface.axes)
        across = second[0] if second else np.ones((len(down), 1))

        def at_points(at_nodes: Matrix) -> Matrix:
            along_across = np.tensordot(down, at_nodes, axes=1)  # (points, nodes across, outputs)
            return np.asarray(np.einsum("pj,pjo->po", across, along_across))

        return at_points(curves.values(surface)), at_points(curves.errors(surface))

    def _node_weights(self, axis: Axis, points: Points) -> Matrix:
        """How much each node counts at each point."""
        rows = self._rows((variable_of_axis(self._blueprint, axis),), points)
        nodes = np.arange(axis.nodes)
        if isinstance(axis, LevelAxis):
            positions = axis.position_of_each_code()[self._blueprint.sparse[axis.encoder].encode(rows).codes]
        else:
            positions = np.interp(self._dense_terms([axis.term], rows)[axis.term], axis.knots, nodes)
        return np.asarray(np.maximum(1 - abs(positions[:, None] - nodes), 0))


def _count(points: Points) -> int:
    return len(next(iter(points.values())))


def _cells(labels: Sequence[str | None], codes: Vector) -> Labels:
    chosen = [labels[int(code)] for code in codes]
    places = [-1 if label is None else place for place, label in enumerate(chosen)]
    return Labels(np.array(places, np.int32), [label or "" for label in chosen])


def _dates_in_phases(phases: Mapping[Cycle, Vector]) -> Vector:
    """Some date for each point that has its month, weekday and hour."""
    zeros = np.zeros_like(next(iter(phases.values())))
    firsts = _FIRSTS_OF_MONTHS[phases.get("month", zeros).astype(np.intp)]
    days_on = (phases.get("weekday", zeros) - phase("weekday", firsts)) % 7
    return np.asarray(firsts + days_on + (phases.get("hour", zeros) + 0.5) / 24)


def _variances_of_levels(entries: Entries, values: Matrix, means: Vector) -> Matrix:
    """v^2 C[k, k] - 2 v (C m)[k] + m' C m, for a value v in the term k. What training never saw has none."""
    diagonal, with_the_mean = np.split(values.T, 2)
    owners = entries.owners()
    count = len(entries.codes) if entries.starts is None else len(entries.starts) - 1
    is_known = (entries.codes < len(means)) & (np.bincount(owners)[owners] == 1)
    codes = entries.codes[is_known]
    sizes = 1.0 if entries.values is None else entries.values[is_known, None]
    variances = np.full((count, len(values)), np.nan)
    variances[owners[is_known]] = sizes**2 * diagonal[codes] - 2 * sizes * with_the_mean[codes] + means @ with_the_mean
    return variances
