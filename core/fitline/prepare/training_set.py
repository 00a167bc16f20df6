"""From a table to the data set that solvers see: choose the rows, learn the encoders, and apply them."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np

from fitline.arrays import Indices, Mask
from fitline.data.quantiles import draw, drawn_from
from fitline.data.rows import Rows
from fitline.data.table import Column, Table
from fitline.data.usable import RowTest, UsableRows, any_gap
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.families.links import IDENTITY
from fitline.features.blueprint import Blueprint, exact_centre
from fitline.features.target import Target
from fitline.features.training import check_magnitude
from fitline.model.sample import SAMPLE_POINTS
from fitline.notices import Notice
from fitline.options import TrainOptions
from fitline.prepare.blueprint import learn_blueprint
from fitline.prepare.clusters import Clusters, find_clusters
from fitline.prepare.far_values import far_value_notices
from fitline.prepare.folds import Folds, plan_folds
from fitline.prepare.roles import Roles, assign_roles
from fitline.prepare.target import learn_target

RawCell: TypeAlias = float | str | None

_SAMPLED_CELLS = 1_000_000
_MOST_SAMPLED_ROWS = 10_000  # enough to know a share to a percent
_MOST_CHARTED_INPUTS = 2
_LEAST_RATIO = 1.5  # of the highest amount to the lowest
_WIDE = 100  # terms, above which picking out a fold's rows costs less than their X'X


@dataclass(frozen=True)
class Prepared:
    """All that is learned before the fit, and the encoded rows."""

    roles: Roles
    blueprint: Blueprint
    target: Target
    folds: Folds
    data: Dataset
    sample: Batch  # the rows that charts show
    sampled_inputs: dict[str, list[RawCell]]  # their cells, if a chart can draw them
    sampled_rows: Rows  # more than `sample` has, and not yet encoded
    multiplied_target: Target | None  # the same under a log link, if `shape=auto` may try that
    cluster_sizes: Indices | None  # the rows of each, if errors are to be clustered

    @cached_property
    def typical_rows(self) -> Batch:
        """All the rows of a small table, or else more of them than a chart needs."""
        if self.data.rows <= len(self.sample):
            return self.sample
        return self.data.draw(len(self.sampled_rows))


def prepare(table: Table, options: TrainOptions, notices: list[Notice]) -> Prepared:
    """The table's blocks are given up as they are encoded, so that the rows are held once."""
    roles = assign_roles(table, options, notices)
    usable = _usable_rows(table, roles, options, notices)
    target = learn_target(usable, roles, options, notices)
    sampled_rows = usable.sample(_sample_size(len(table.profiles)))  # while texts are still whole
    blueprint = learn_blueprint(usable, roles, options, notices)
    notices += far_value_notices(usable, blueprint, sampled_rows)
    clusters, cluster_sizes = find_clusters(usable, roles, sampled_rows, notices) if roles.cluster else (None, None)
    folds = plan_folds(usable, roles, blueprint, target, options, sampled_rows, cluster_sizes, notices)
    sampled_inputs = _sampled_inputs(usable, blueprint)
    multiplied = _multiplied_target(usable, target) if options.shape == "auto" else None
    data = _encode(usable, roles, blueprint, target, folds, clusters)
    return Prepared(
        roles=roles,
        blueprint=blueprint,
        target=target,
        folds=folds,
        data=data,
        sample=data.draw(SAMPLE_POINTS),
        sampled_inputs=sampled_inputs,
        sampled_rows=sampled_rows,
        multiplied_target=multiplied,
        cluster_sizes=cluster_sizes,
    )


def _multiplied_target(usable: UsableRows, target: Target) -> Target | None:
    """Effects can multiply on an amount that is never negative. It shows only if the amount varies a good deal."""
    if target.log or target.family.multiplied is None:
        return None
    low, high, _ = usable.summary(target.column.name)
    if low < 0 or high <= _LEAST_RATIO * low:
        return None
    return Target(column=target.column, family_name=target.family_name, multiplies=True)


def _usable_rows(table: Table, roles: Roles, options: TrainOptions, notices: list[Notice]) -> UsableRows:
    all_rows = UsableRows(table.blocks, table.rows, table.line_of)
    reasons = reasons_to_drop(all_rows, roles.target.name, roles.weights, roles.exposure)
    if roles.cluster:
        reasons[f"with no cluster in '{roles.cluster.name}'"] = partial(any_gap, [roles.cluster.name])
    if options.missing == "drop":
        reasons["with a gap in a feature (missing=drop)"] = partial(any_gap, [column.name for column in roles.inputs])
    return all_rows.without(reasons, notices)


def reasons_to_drop(
    usable: UsableRows, target: str, weights: Column | None, exposure: Column | None
) -> dict[str, RowTest]:
    """Rows that cannot be fitted or scored. A weight or exposure that is impossible, not just absent, is refused."""
    reasons: dict[str, RowTest] = {f"with no '{target}'": partial(any_gap, [target])}
    if weights:
        usable.refuse(weights.name, lambda rows: rows.number(weights.name) < 0, "weights cannot be negative.")
        largest = max(usable.summary(weights.name).high, 0)
        check_magnitude(weights.name, weights.name, 0, largest)
        reasons[f"whose weight in '{weights.name}' is 0 or empty"] = lambda rows: ~(rows.number(weights.name) > 0)
    if exposure:
        _refuse_impossible_exposures(usable, target, exposure.name)
        reasons[f"with no exposure in '{exposure.name}'"] = lambda rows: ~(rows.number(exposure.name) > 0)
    return reasons


def _refuse_impossible_exposures(usable: UsableRows, target: str, exposure: str) -> None:
    """An exposure of 0 gives a mean of 0. Beside a target of 0 that says nothing, and beside any other it is wrong."""

    def has_outcome_from_nothing(rows: Rows) -> Mask:
        if target in rows.labels:  # refused later, for holding no numbers
            return np.zeros(len(rows), bool)
        return np.asarray((rows.number(exposure) == 0) & (abs(rows.number(target)) > 0))

    way_out = "Correct the cell, or empty it to leave the row out."
    usable.refuse(exposure, lambda rows: rows.number(exposure) < 0, f"an exposure cannot be negative. {way_out}")
    usable.refuse(
        exposure, has_outcome_from_nothing, f"'{target}' is not 0 there, which takes some exposure. {way_out}"
    )


def _sample_size(columns: int) -> int:
    """Fewer rows of a wide table, but never fewer than charts show."""
    affordable = _SAMPLED_CELLS // columns
    return min(max(affordable, SAMPLE_POINTS), _MOST_SAMPLED_ROWS)


def _sampled_inputs(usable: UsableRows, blueprint: Blueprint) -> dict[str, list[RawCell]]:
    """The cells of the rows that charts show, if the model has so few inputs that a chart can draw them."""
    inputs = blueprint.inputs
    if len(inputs) > _MOST_CHARTED_INPUTS:
        return {}
    drawn = draw(usable.rows, SAMPLE_POINTS)

    def drawn_cells(rows: Rows) -> dict[str, list[RawCell]]:
        taken = rows.take(drawn_from(drawn, rows.start, len(rows)))
        return {column.name: _cells(taken, column) for column in inputs}

    blocks = usable.blocks.gather(drawn_cells)
    return {column.name: [cell for block in blocks for cell in block[column.name]] for column in inputs}


def _cells(rows: Rows, column: Column) -> list[RawCell]:
    if column.type == "text":  # no chart shows it, so the user's words are not kept
        return [None] * len(rows)
    if column.type == "category":
        labels = rows.labels[column.name]
        return [None if code < 0 else labels.values[code] for code in labels.codes.tolist()]
    return [None if math.isnan(value) else value for value in rows.number(column.name).tolist()]


def _encode(
    usable: UsableRows, roles: Roles, blueprint: Blueprint, target: Target, folds: Folds, clusters: Clusters | None
) -> Dataset:
    y_centre = _target_centre(usable, target) if blueprint.centred else 0.0  # while the raw blocks are still there
    weights = roles.weights.name if roles.weights else None
    encode_block = partial(_batch, blueprint=blueprint, target=target, weights=weights, folds=folds, clusters=clusters)
    return Dataset(
        blocks=usable.blocks.map(encode_block, release=True),
        rows=usable.rows,
        terms=blueprint.terms,
        order=blueprint.order,
        shift=blueprint.shift,
        dense_end=1 + blueprint.dense_width,
        loss=target.loss,
        intercept=blueprint.centred,
        y_centre=y_centre,
        from_folds=len(folds.scored) > 1 and len(blueprint.terms) > _WIDE,
    )


def _target_centre(usable: UsableRows, target: Target) -> float:
    """What can be taken off the target with no rounding. Only under the identity link does the intercept absorb it."""
    if target.family.link is not IDENTITY:
        return 0.0
    low, high, _ = usable.summary(target.column.name)
    if target.log:
        low, high = np.log([low, high])
    return float(exact_centre(low, high))


def _batch(
    rows: Rows, blueprint: Blueprint, target: Target, weights: str | None, folds: Folds, clusters: Clusters | None
) -> Batch:
    encoded = blueprint.encode(rows)
    y = target.encode(rows)
    cluster_of_row = clusters.of(rows) if clusters else None
    sparse = None
    if encoded.sparse:
        from fitline.design.sparse import Sparse  # it loads numba, which a table of numbers can do without

        sparse = Sparse.of(encoded.sparse, [span.start for span in blueprint.sparse_slices], len(rows))
    return Batch(
        encoded.dense,
        sparse,
        len(blueprint.terms),
        y,
        weights=rows.number(weights).copy() if weights else None,
        offset=np.log(rows.number(blueprint.exposure)) if blueprint.exposure else None,
        folds=folds.of(rows, y, cluster_of_row) if len(rows) else np.empty(0, np.int8),
        start=rows.start,
        origin=rows.origin,
        clusters=cluster_of_row,
    )
