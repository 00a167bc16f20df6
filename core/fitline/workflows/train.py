"""The pipeline, from a table to a model."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from fitline.arrays import Vector
from fitline.assess import diagnostics
from fitline.assess.baseline import score_baseline, skill
from fitline.assess.coefficients import equation, origins, tabulate
from fitline.assess.effects import measure_effects
from fitline.assess.inference import as_fitted, fit_scores, infer
from fitline.assess.leaks import leaks
from fitline.assess.logs import mean_factor
from fitline.assess.metrics import Scorer, Tally
from fitline.assess.misses import wild_predictions
from fitline.assess.spread import input_distributions, number_distribution
from fitline.assess.validation import Validation, tally_rows, validate
from fitline.data.table import Table
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.errors import Diverged
from fitline.families import Family
from fitline.features.target import Target
from fitline.fit.estimator import Estimator
from fitline.fit.single import Fit
from fitline.model.distributions import Distributions
from fitline.model.file import Model
from fitline.model.predictor import Predictor
from fitline.model.results import ColumnSummary, FitSummary, Metrics, RowCounts
from fitline.model.sample import Sample
from fitline.notices import Notice
from fitline.options import TrainOptions
from fitline.prepare.training_set import Prepared, prepare
from fitline.stored import pack

Progress = Callable[[str, float], None]

_DEFAULTS = TrainOptions()


class Trained(NamedTuple):
    model: Model
    sample: Sample


def train(
    table: Table, options: TrainOptions = _DEFAULTS, progress: Progress = lambda stage, fraction: None
) -> Trained:
    """Uses up `table`. `progress(stage, fraction)` is called often, and may raise to cancel."""
    # Blocks already keep every core busy. A solver's trial step may overflow; the solver then rejects it.
    with _blas().limit(limits=1), np.errstate(over="ignore", invalid="ignore"):
        return _train(table, options, progress)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


def _train(table: Table, options: TrainOptions, progress: Progress) -> Trained:
    progress("encoding", 0)
    notices = list(table.notices)
    prepared = prepare(table, options, notices)
    data, target, blueprint = prepared.data, prepared.target, prepared.blueprint

    progress("fitting", 0.1)
    started = time.perf_counter()
    estimator = Estimator(data, target.family, options, prepared.folds.count, notices)
    fit = estimator.fit(lambda fraction: progress("fitting", 0.1 + 0.5 * fraction))
    seconds = time.perf_counter() - started

    progress("scoring", 0.6)
    baseline_scorer = Scorer(target, data.loss, _centre(data, target), data.moments.rows)
    factor = mean_factor(data, target, fit.coefficients)
    scorer = replace(baseline_scorer, loss=fit.problem.loss, mean_factor=factor)
    trained = tally_rows(data, scorer, fit.coefficients)
    to_user = origins(blueprint)
    fitted = as_fitted(data, fit, trained)
    inference = infer(target.family, fit, fitted, to_user, robust=options.standard_errors == "robust")
    validation = _validate(prepared, estimator, fit, baseline_scorer, progress, notices)
    metrics = Metrics(
        train=scorer.scores(trained) | fit_scores(target.family, fit, fitted),
        validation=validation.held_out if validation else None,
        baseline=validation.baseline if validation else score_baseline(data, baseline_scorer),
        guess=target.family.guess,
        headline=target.headline_score,
    )

    notices += diagnostics.convergence(fit, options)
    notices += diagnostics.absent_errors(fit, options)
    notices += diagnostics.separation(data, fit)
    notices += diagnostics.collinearity(data, fit)
    notices += leaks(data, blueprint, prepared.sample, fit.coefficients, target.log)
    notices += diagnostics.overdispersion(target, fitted, options)
    notices += diagnostics.weights_as_counts(target, fitted, options) if inference else ()
    if validation and validation.wild_misses:  # then the scores say little of the features
        notices += wild_predictions(validation.wild_misses, table.line_of)
    else:
        notices += skill(metrics, prepared.folds.evidence_a_row)

    coefficients = tabulate(data, fit, target, to_user, inference)
    larger_sample = prepared.sample if data.rows <= len(prepared.sample) else data.draw(len(prepared.sampled_rows))
    model = Model(
        family=target.family_name,
        target=target.name,
        classes=list(target.classes) or None,
        positive=None if target.positive is None else target.classes[target.positive],
        threshold=target.threshold,
        equation=equation(data, target, coefficients, blueprint.exposure, factor),
        mean_factor=factor if target.log else None,
        coefficients=coefficients.rows,
        effects=measure_effects(blueprint, fit, larger_sample),
        columns=_columns(table, prepared),
        rows=RowCounts(read=table.rows, used=trained.rows),
        source=table.source,
        fit=_fit_summary(fit, options, target.family, trained, seconds),
        metrics=metrics,
        notices=notices,
        options=_settled(options, prepared, notices),
        predictor=Predictor(
            blueprint=blueprint,
            target=target,
            weights=prepared.roles.weights,
            coefficients=pack(fit.coefficients),
            mean_factor=factor,
            means=data.scales.mean.tolist(),
            deviations=data.scales.deviation.tolist(),
            uncertainty=inference.uncertainty if inference else None,
        ),
        all_estimates=coefficients.all_estimates,
        distributions=_distributions(prepared, _fitted(larger_sample, fit, scorer)),
    )
    return Trained(model, _sample(prepared, fit, scorer))


def _centre(data: Dataset, target: Target) -> float | None:
    """A value among the target's own, about which its variance is summed. With no intercept, r2 is uncentred."""
    if not data.intercept:
        return None
    eta = data.mean_eta()[:, None]
    return float((np.exp(eta) if target.log else data.loss.mean(eta))[0, 0])


def _validate(
    prepared: Prepared, estimator: Estimator, fit: Fit, scorer: Scorer, progress: Progress, notices: list[Notice]
) -> Validation | None:
    data, folds = prepared.data, prepared.folds

    def fit_without(fold: int) -> np.ndarray:
        def report(fraction: float) -> None:
            progress("validating", 0.65 + 0.35 * (folds.scored.index(fold) + fraction) / len(folds.scored))

        report(0)
        return estimator.fit_without(fold, fit, report)

    if not folds.scored:
        return None
    try:
        return validate(data, prepared.blueprint, folds, scorer, fit_without)
    except Diverged:
        message = "At this learning_rate the descent diverged on part of the rows, so there are no held-out scores."
        notices.append(Notice(code="not_validated", message=message))
        return None


def _fit_summary(fit: Fit, options: TrainOptions, family: Family, trained: Tally, seconds: float) -> FitSummary:
    problem, last = fit.problem, fit.run.last
    chosen = "coordinate_descent" if problem.penalty.l1 else family.exact_solver
    # From the residuals themselves: sums of squares lose the last digits of a close fit.
    loss = (trained.loss + problem.data.moments.constant) / trained.weight + problem.penalty_at(last.theta)
    return FitSummary(
        solver=chosen if options.solver == "auto" else options.solver,
        method=last.method,
        converged=fit.run.converged,
        iterations=fit.run.iterations,
        loss=loss,
        learning_rate=options.learning_rate,
        l1=problem.penalty.l1,
        l2=problem.penalty.l2,
        seconds=seconds,
        history=[
            {"iteration": step, "loss": value} for step, value in [*fit.run.history[:-1], (fit.run.iterations, loss)]
        ],
    )


def _columns(table: Table, prepared: Prepared) -> list[ColumnSummary]:
    roles: dict[str, Literal["feature", "target", "weights", "exposure"]]
    roles = {prepared.roles.weights.name: "weights"} if prepared.roles.weights else {}
    roles |= {column.name: "feature" for column in prepared.blueprint.inputs}
    roles |= {prepared.blueprint.exposure: "exposure"} if prepared.blueprint.exposure else {}
    roles[prepared.target.column.name] = "target"
    return [
        ColumnSummary(
            name=p.column.name, type=p.column.type, role=roles.get(p.column.name, "ignored"), missing=p.missing
        )
        for p in table.profiles
    ]


def _settled(options: TrainOptions, prepared: Prepared, notices: list[Notice]) -> TrainOptions:
    """The options with what was guessed written in, so that they give the same model again."""
    roles, inputs = prepared.roles, prepared.blueprint.inputs
    merged = {notice.column for notice in notices if notice.code == "labels_merged"}
    types: dict[str, str | list[str | int | float]] = {}
    for column in (*inputs, roles.target):
        # A declared category takes its labels as they are spelt, which these were not.
        was_tidied = column.type == "category" and (column.name in merged or column.missing_values)
        if not was_tidied:
            types[column.name] = (column.type == "date" and column.date_format) or column.type
    used = {column.name for column in inputs}
    features = [column.name for column in roles.features if column.name in used]
    settled = {"target": prepared.target.name, "features": features, "types": types | roles.declared_types}
    return options.model_copy(update=settled)


def _fitted(rows: Batch, fit: Fit, scorer: Scorer) -> Vector:
    """The prediction; for two classes the probability of the positive one; for more, that of the likeliest."""
    eta = rows.eta(fit.coefficients)
    if scorer.target.classes:
        return np.asarray(scorer.loss.mean(eta).max(axis=0))
    return np.minimum(scorer.in_own_units(rows.y, eta)[1], 1e300)


def _distributions(prepared: Prepared, fitted: Vector) -> Distributions:
    return Distributions(
        rows=len(fitted),
        inputs=input_distributions(prepared.blueprint, prepared.sampled_rows),
        prediction=number_distribution(fitted),
        mean_prediction=float(fitted.mean()),
    )


def _sample(prepared: Prepared, fit: Fit, scorer: Scorer) -> Sample:
    rows, target = prepared.sample, prepared.target
    actual = np.exp(rows.y) if target.log else rows.y
    if target.positive == 0:
        actual = 1 - actual
    return Sample(actual=actual.tolist(), fitted=_fitted(rows, fit, scorer).tolist(), columns=prepared.sampled_inputs)
