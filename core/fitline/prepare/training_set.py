"""From a table to the data set that solvers see: choose the rows, learn the encoders, and apply them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fitline.arrays import Mask
from fitline.data.quantiles import draw, drawn_from
from fitline.data.rows import Rows
from fitline.data.table import Column, Table
from fitline.data.usable import UsableRows, any_gap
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
from fitline.prepare.far_values import far_value_notices
from fitline.prepare.folds import Folds, plan_folds
from fitline.prepare.roles import Roles, assign_roles
from fitline.prepare.target import learn_target


@dataclass(frozen=True)
class Prepared:
    roles: Roles
    blueprint: Blueprint
    target: Target
    folds: Folds
    data: Dataset
    sample: Batch
    sampled_inputs: dict[str, list[float | str | None]]
    sampled_rows: Rows  # more than `sample` has, and not yet encoded


def prepare(table: Table, options: TrainOptions, notices: list[Notice]) -> Prepared:
    """The table's blocks are given up as they are encoded, so that the rows are held once."""
    roles = assign_roles(table, options, notices)
    used = _usable_rows(table, roles, options, notices)
    target = learn_target(used, roles, options, notices)
    sampled_rows = used.sample(_sample_size(len(table.profiles)))  # while texts are still whole
    blueprint = learn_blueprint(used, roles, options, notices)
    notices += far_value_notices(used, blueprint, sampled_rows)
    folds = plan_folds(used, roles, blueprint, target, options, sampled_rows, notices)
    sampled = _sampled_inputs(used, blueprint)

    y_centre = 0.0
    if options.intercept and target.family.link is IDENTITY:
        low, high, _ = used.summary(target.column.name)
        y_centre = exact_centre(*np.log([low, high])) if target.log else exact_centre(low, high)
    weights = roles.weights.name if roles.weights else None
    blocks = used.blocks.map(
        partial(_batch, blueprint=blueprint, target=target, weights=weights, folds=folds), release=True
    )
    shape = (blueprint.terms, blueprint.order, blueprint.shift, 1 + blueprint.dense_width)
    from_folds = len(folds.scored) > 1 and len(blueprint.terms) > 100  # picking out rows must cost less than X' X
    data = Dataset(blocks, used.rows, *shape, target.loss, options.intercept, float(y_centre), from_folds)
    return Prepared(roles, blueprint, target, folds, data, data.draw(SAMPLE_POINTS), sampled, sampled_rows)


def _sample_size(columns: int) -> int:
    """Enough rows to know a share to a percent, and fewer of a wide table."""
    return min(max(1_000_000 // columns, SAMPLE_POINTS), 10_000)


def _sampled_inputs(used: UsableRows, blueprint: Blueprint) -> dict[str, list[float | str | None]]:
    """The cells of the rows that charts show, if the model has so few inputs that a chart can draw them."""
    inputs, drawn = blueprint.inputs, draw(used.rows, SAMPLE_POINTS)
    if len(inputs) > 2:
        return {}
    blocks = used.blocks.gather(lambda rows: _cells(rows.take(drawn_from(drawn, rows.start, len(rows))), inputs))
    return {column.name: [cell for block in blocks for cell in block[place]] for place, column in enumerate(inputs)}


def reasons_to_drop(
    used: UsableRows, target: str, weights: Column | None, exposure: Column | None
) -> dict[str, Callable[[Rows], Mask]]:
    """Rows that cannot be fitted or scored. A weight or exposure that is impossible, not just absent, is refused."""
    reasons: dict[str, Callable[[Rows], Mask]] = {f"with no '{target}'": partial(any_gap, [target])}
    if weights:
        name = weights.name
        used.refuse(name, lambda rows: rows.number(name) < 0, "weights cannot be negative.")
        check_magnitude(name, name, 0, max(used.summary(name)[1], 0))
        reasons[f"whose weight in '{name}' is 0 or empty"] = lambda rows: ~(rows.number(name) > 0)
    if exposure:
        span = exposure.name
        used.refuse(span, lambda rows: rows.number(span) <= 0, "an exposure must be above 0.")
        reasons[f"with no exposure in '{span}'"] = partial(any_gap, [span])
    return reasons


def _usable_rows(table: Table, roles: Roles, options: TrainOptions, notices: list[Notice]) -> UsableRows:
    used = UsableRows(table.blocks, table.rows, table.line_of)
    reasons = reasons_to_drop(used, roles.target.name, roles.weights, roles.exposure)
    if options.missing == "drop":
        reasons["with a gap in a feature (missing=drop)"] = partial(any_gap, [column.name for column in roles.inputs])
    return used.without(reasons, notices)


def _batch(rows: Rows, blueprint: Blueprint, target: Target, weights: str | None, folds: Folds) -> Batch:
    dense, entries = blueprint.encode(rows)
    y = target.encode(rows)
    sparse = None
    if entries:
        from fitline.design.sparse import Sparse  # it loads numba, which a table of numbers can do without

        sparse = Sparse.of(entries, [span.start for span in blueprint.sparse_slices], len(rows))
    return Batch(
        dense,
        sparse,
        len(blueprint.terms),
        y,
        weights=rows.number(weights).copy() if weights else None,
        offset=np.log(rows.number(blueprint.exposure)) if blueprint.exposure else None,
        folds=folds.assign(rows, y) if len(rows) else np.empty(0, np.int8),
        start=rows.start,
        origin=rows.origin,
    )


def _cells(rows: Rows, columns: tuple[Column, ...]) -> list[list[float | str | None]]:
    found: list[list[float | str | None]] = []
    for column in columns:
        if column.type == "category":
            labels = rows.labels[column.name]
            found.append([None if code < 0 else labels.values[code] for code in labels.codes.tolist()])
        elif column.type == "text":  # no chart shows it, so the user's words are not kept
            found.append([None] * len(rows))
        else:
            found.append([value if value == value else None for value in rows.number(column.name).tolist()])
    return found
