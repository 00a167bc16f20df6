"""The last step of training: what the other steps found, put together as a model."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fitline.arrays import Vector
from fitline.assess.coefficients import CoefficientTable
from fitline.assess.effects import measure_effects
from fitline.assess.equation import equation
from fitline.assess.inference import Inference
from fitline.assess.metrics import Scorer, Tally
from fitline.assess.spread import input_distributions, number_distribution
from fitline.data.table import Column, Table
from fitline.design.batch import Batch
from fitline.families import Family
from fitline.families.family import Fitted
from fitline.fit.result import Fit
from fitline.model.calibration import Calibration
from fitline.model.distributions import Distributions
from fitline.model.file import Model
from fitline.model.predictor import Predictor, Uncertainty
from fitline.model.results import ColumnSummary, FitSummary, Metrics, RowCounts
from fitline.model.sample import Sample
from fitline.notices import Notice
from fitline.options import TrainOptions
from fitline.prepare.training_set import Prepared
from fitline.stored import pack

_LARGEST_PREDICTION = 1e300  # in place of infinity, which JSON cannot hold


@dataclass(frozen=True)
class Assessment:
    """How good a fit is, and how sure its coefficients are."""

    scorer: Scorer  # of this fit's predictions
    tally: Tally  # the sums behind its scores on the training rows
    fitted: Fitted
    inference: Inference | None  # None where standard errors would be invalid
    coefficients: CoefficientTable

    @property
    def uncertainty(self) -> Uncertainty | None:
        return self.inference.uncertainty if self.inference else None


def assemble_model(
    table: Table,
    options: TrainOptions,
    prepared: Prepared,
    fit: Fit,
    assessment: Assessment,
    calibration: Calibration | None,
    metrics: Metrics,
    notices: list[Notice],
    seconds: float,
) -> Model:
    data, target, blueprint = prepared.data, prepared.target, prepared.blueprint
    mean_factor = assessment.scorer.mean_factor
    typical_rows = _typical_rows(prepared)
    return Model(
        family=target.family_name,
        target=target.name,
        classes=list(target.classes) or None,
        positive=None if target.positive is None else target.classes[target.positive],
        threshold=target.threshold,
        power=target.named_extra.get("power"),
        theta=target.named_extra.get("theta"),
        equation=equation(data, target, assessment.coefficients, blueprint.exposure, mean_factor),
        mean_factor=mean_factor if target.log else None,
        coefficients=assessment.coefficients.rows,
        effects=measure_effects(blueprint, fit, typical_rows),
        columns=_column_summaries(table, prepared),
        rows=RowCounts(read=table.rows, used=assessment.tally.rows),
        source=table.source,
        fit=_fit_summary(fit, options, target.family, assessment.tally, seconds),
        metrics=metrics,
        notices=notices,
        options=_settled_options(options, prepared, notices),
        predictor=_predictor(prepared, fit, assessment, calibration),
        all_estimates=assessment.coefficients.all_estimates,
        distributions=_distributions(prepared, _predictions(typical_rows, fit, assessment.scorer)),
    )


def sample_for_charts(prepared: Prepared, fit: Fit, scorer: Scorer) -> Sample:
    rows, target = prepared.sample, prepared.target
    actual = np.exp(rows.y) if target.log else rows.y
    if target.positive == 0:  # y is 1 for the positive class, but a chart wants the class's place
        actual = 1 - actual
    predictions = _predictions(rows, fit, scorer)
    return Sample(actual=actual.tolist(), fitted=predictions.tolist(), columns=prepared.sampled_inputs)


def _typical_rows(prepared: Prepared) -> Batch:
    """All the rows of a small table, or else more of them than a chart needs."""
    if prepared.data.rows <= len(prepared.sample):
        return prepared.sample
    return prepared.data.draw(len(prepared.sampled_rows))


def _predictor(prepared: Prepared, fit: Fit, assessment: Assessment, calibration: Calibration | None) -> Predictor:
    return Predictor(
        blueprint=prepared.blueprint,
        target=prepared.target,
        weights=prepared.roles.weights,
        coefficients=pack(fit.coefficients),
        mean_factor=assessment.scorer.mean_factor,
        means=prepared.data.scales.mean.tolist(),
        deviations=prepared.data.scales.deviation.tolist(),
        uncertainty=assessment.uncertainty,
        calibration=calibration,
    )


def _fit_summary(fit: Fit, options: TrainOptions, family: Family, tally: Tally, seconds: float) -> FitSummary:
    problem, run = fit.problem, fit.run
    solver: str = options.solver
    if solver == "auto":
        solver = "coordinate_descent" if problem.penalty.l1 else family.exact_solver
    # From the residuals themselves: sums of squares lose the last digits of a close fit.
    mean_loss = (tally.loss + problem.constant) / tally.weight
    loss = mean_loss + problem.penalty_at(run.last.theta)
    history = [*run.history[:-1], (run.iterations, loss)]
    return FitSummary(
        solver=solver,
        method=run.last.method,
        converged=run.converged,
        iterations=run.iterations,
        loss=loss,
        learning_rate=options.learning_rate,
        l1=problem.penalty.l1,
        l2=problem.penalty.l2,
        seconds=seconds,
        history=[{"iteration": iteration, "loss": value} for iteration, value in history],
    )


def _column_summaries(table: Table, prepared: Prepared) -> list[ColumnSummary]:
    # A column with two roles is shown in the later one.
    roles: dict[str, Literal["feature", "target", "weights", "exposure"]] = {}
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


def _predictions(rows: Batch, fit: Fit, scorer: Scorer) -> Vector:
    """For two classes, the probability of the positive one; for more, that of the likeliest."""
    eta = rows.eta(fit.coefficients)
    if scorer.target.classes:
        return np.asarray(scorer.loss.mean(eta).max(axis=0))
    _, predicted = scorer.in_own_units(rows.y, eta)
    return np.minimum(predicted, _LARGEST_PREDICTION)


def _distributions(prepared: Prepared, predictions: Vector) -> Distributions:
    return Distributions(
        rows=len(predictions),
        inputs=input_distributions(prepared.blueprint, prepared.sampled_rows),
        prediction=number_distribution(predictions),
        mean_prediction=float(predictions.mean()),
    )
