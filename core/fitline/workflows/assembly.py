"""The last step of training: what the other steps found, put together as a model."""

from typing import Literal

import numpy as np

from fitline.arrays import Vector
from fitline.assess.pair_shares import count_pairs
from fitline.assess.spread import measure_spread
from fitline.data.table import Column, Table
from fitline.design.batch import Batch
from fitline.model.calibration import Calibration
from fitline.model.file import Model
from fitline.model.predictor import Predictor
from fitline.model.results import ColumnSummary, Metrics, RowCounts
from fitline.model.sample import Sample
from fitline.notices import Notice
from fitline.options import TrainOptions
from fitline.prepare.training_set import Prepared
from fitline.stored import pack
from fitline.workflows.outcome import Outcome

_LARGEST_PREDICTION = 1e300  # in place of infinity, which JSON cannot hold


def assemble_model(
    table: Table,
    options: TrainOptions,
    prepared: Prepared,
    outcome: Outcome,
    calibration: Calibration | None,
    metrics: Metrics,
    notices: list[Notice],
) -> Model:
    target = outcome.scorer.target
    predictor = _predictor(prepared, outcome, calibration)
    return Model(
        family=target.family_name,
        shape="curved" if outcome.solution.curves else "straight",
        target=target.name,
        classes=list(target.classes) or None,
        positive=None if target.positive is None else target.classes[target.positive],
        threshold=target.threshold,
        power=target.named_extra.get("power"),
        theta=target.named_extra.get("theta"),
        equation=outcome.equation,
        mean_factor=outcome.scorer.mean_factor if target.log else None,
        coefficients=outcome.coefficients.rows,
        column_tests=outcome.column_tests,
        clusters=None if prepared.cluster_sizes is None else len(prepared.cluster_sizes),
        effects=outcome.effects,
        columns=_column_summaries(table, prepared),
        rows=RowCounts(read=table.rows, used=prepared.data.rows),
        source=table.source,
        fit=outcome.summary,
        metrics=metrics,
        notices=notices,
        options=_settled_options(options, prepared, notices),
        predictor=predictor,
        covariances=outcome.covariances,
        pair_shares=count_pairs(prepared.blueprint, outcome.solution.curves, prepared.sampled_rows),
        first_folds=outcome.validation.first_folds if outcome.validation else (),
        all_estimates=outcome.coefficients.all_estimates,
        distributions=measure_spread(predictor, prepared.sampled_rows, prepared.data.rows),
    )


def sample_for_charts(prepared: Prepared, outcome: Outcome) -> Sample:
    rows, target = prepared.sample, prepared.target
    actual = np.exp(rows.y) if target.log else rows.y
    if target.positive == 0:  # y is 1 for the positive class, but a chart wants the class's place
        actual = 1 - actual
    predictions = _predictions(rows, outcome)
    return Sample(actual=actual.tolist(), fitted=predictions.tolist(), columns=prepared.sampled_inputs)


def _predictor(prepared: Prepared, outcome: Outcome, calibration: Calibration | None) -> Predictor:
    return Predictor(
        blueprint=prepared.blueprint,
        target=outcome.scorer.target,
        weights=prepared.roles.weights,
        coefficients=pack(outcome.solution.coefficients),
        curves=outcome.solution.curves,
        mean_factor=outcome.scorer.mean_factor,
        means=prepared.data.scales.mean.tolist(),
        deviations=prepared.data.scales.deviation.tolist(),
        uncertainty=outcome.uncertainty,
        calibration=calibration,
    )


def _column_summaries(table: Table, prepared: Prepared) -> list[ColumnSummary]:
    # A column with two roles is shown in the later one.
    roles: dict[str, Literal["feature", "target", "weights", "exposure", "cluster"]] = {}
    if prepared.roles.cluster:
        roles[prepared.roles.cluster.name] = "cluster"
    if prepared.roles.weights:
        roles[prepared.roles.weights.name] = "weights"
    for column in prepared.blueprint.inputs:
        roles[column.name] = "feature"
    if prepared.blueprint.exposure:
        roles[prepared.blueprint.exposure] = "exposure"
    roles[prepared.target.column.name] = "target"

    summaries = []
    for profile in table.profiles:
        column = profile.column
        role = roles.get(column.name, "ignored")
        summaries.append(ColumnSummary(name=column.name, type=column.type, role=role, missing=profile.missing))
    return summaries


def _settled_options(options: TrainOptions, prepared: Prepared, notices: list[Notice]) -> TrainOptions:
    """The options with what was guessed written in, so that they give the same model again."""
    roles, inputs = prepared.roles, prepared.blueprint.inputs
    merged = {notice.column for notice in notices if notice.code == "labels_merged"}
    types: dict[str, str | list[str | int | float]] = {}
    for column in (*inputs, roles.target):
        # A declared category takes its labels as they are spelt, which these were not.
        was_tidied = column.type == "category" and (column.name in merged or column.missing_values)
        if not was_tidied:
            types[column.name] = _as_declared(column)
    used = {column.name for column in inputs}
    features = [column.name for column in roles.features if column.name in used]
    settled = {"target": prepared.target.name, "features": features, "types": types | roles.declared_types}
    return options.model_copy(update=settled)


def _as_declared(column: Column) -> str:
    """What the option `types` would say of the column."""
    if column.type == "date" and column.date_format:
        return column.date_format
    return column.type


def _predictions(rows: Batch, outcome: Outcome) -> Vector:
    """For two classes, the probability of the positive one; for more, that of the likeliest."""
    scorer = outcome.scorer
    eta = outcome.solution.eta(rows)
    if scorer.target.classes:
        return np.asarray(scorer.loss.mean(eta).max(axis=0))
    _, predicted = scorer.in_own_units(rows.y, eta)
    return np.minimum(predicted, _LARGEST_PREDICTION)
