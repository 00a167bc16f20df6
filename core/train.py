"""The pipeline, from a table to a model."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from core.coefficients import equation, origins, tabulate
from core.encoding import Prepared, prepare
from core.errors import Diverged
from core.estimation import Estimator
from core.evaluation import diagnostics
from core.evaluation.inference import infer, likelihood
from core.evaluation.leaks import leaks
from core.evaluation.metrics import Judge, Tally
from core.evaluation.validation import baseline_of, score_baseline, tally_rows, validate
from core.fitting import Fit
from core.model import FORMAT_VERSION, Model
from core.notices import Notice
from core.options import TrainOptions
from core.predictor import Predictor
from core.results import ColumnSummary, FitSummary, HeldOut, Metrics, RowCounts, Scores
from core.sample import Sample
from core.table import Table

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
    estimator = Estimator(data, options, prepared.folds.count, notices)
    fit = estimator.fit(lambda fraction: progress("fitting", 0.1 + 0.5 * fraction))
    seconds = time.perf_counter() - started

    progress("scoring", 0.6)
    level = baseline_of(data, target)
    centre = float((np.exp(level) if target.log else data.loss.mean(level))[0, 0]) if options.intercept else None
    judge = Judge(target, fit.problem.loss, centre, data.moments.rows)
    trained = tally_rows(data, judge, fit.coefficients)
    to_user = origins(blueprint)
    inference = infer(fit, to_user, trained, robust=options.standard_errors == "robust")
    held_out, baseline = _validate(prepared, estimator, fit, judge, progress, notices)
    scores = judge.scores(trained) | likelihood(data, fit, target.family, trained)
    metrics = Metrics(train=scores, validation=held_out, baseline=baseline)

    notices += diagnostics.convergence(fit, options)
    notices += diagnostics.separation(data, fit)
    notices += diagnostics.collinearity(data, fit)
    notices += leaks(data, blueprint, prepared.sample, fit.coefficients, target.log)
    notices += diagnostics.overdispersion(data, fit) if target.family == "poisson" else ()
    notices += diagnostics.skill(metrics, target.family)

    coefficients = tabulate(data, fit, target, to_user, inference)
    model = Model(
        format_version=FORMAT_VERSION,
        family=target.family,
        target=target.name,
        classes=list(target.classes) or None,
        positive=None if target.positive is None else target.classes[target.positive],
        threshold=target.threshold,
        equation=equation(data, target, coefficients, blueprint.exposure),
        coefficients=coefficients,
        columns=_columns(table, prepared),
        rows=RowCounts(read=table.rows, used=trained.rows),
        source=table.source,
        fit=_fit_summary(fit, options, target.family, trained, seconds),
        metrics=metrics,
        notices=notices,
        predictor=Predictor(
            blueprint=blueprint,
            target=target,
            coefficients=fit.coefficients.tolist(),
            means=data.scales.mean.tolist(),
            uncertainty=inference.uncertainty if inference else None,
        ),
    )
    return Trained(model, _sample(prepared, fit))


def _validate(
    prepared: Prepared, estimator: Estimator, fit: Fit, judge: Judge, progress: Progress, notices: list[Notice]
) -> tuple[HeldOut | None, Scores]:
    data, folds = prepared.data, prepared.folds

    def fit_without(fold: int) -> np.ndarray:
        def report(fraction: float) -> None:
            progress("validating", 0.65 + 0.35 * (folds.scored.index(fold) + fraction) / len(folds.scored))

        report(0)
        return estimator.fit_without(fold, fit, report)

    try:
        if folds.scored:
            return validate(data, prepared.blueprint, folds, replace(judge, loss=data.loss), fit_without)
    except Diverged:
        message = "At this learning_rate the descent diverged on part of the rows, so there are no held-out scores."
        notices.append(Notice(code="not_validated", message=message))
    return None, score_baseline(data, judge)


def _fit_summary(fit: Fit, options: TrainOptions, family: str, trained: Tally, seconds: float) -> FitSummary:
    problem, last = fit.problem, fit.run.last
    exact = {"linear": "least_squares", "logistic": "logistic", "poisson": "newton", "huber": "irls"}[family]
    # From the residuals themselves: sums of squares lose the last digits of a close fit.
    loss = (trained.loss + problem.data.moments.constant) / trained.weight + problem.penalty_at(last.theta)
    return FitSummary(
        solver=options.solver if options.solver != "auto" else "coordinate_descent" if problem.penalty.l1 else exact,
        method=last.method,
        converged=fit.run.converged,
        iterations=fit.run.iterations,
        loss=loss,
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


def _sample(prepared: Prepared, fit: Fit) -> Sample:
    rows, target = prepared.sample, prepared.target
    actual, fitted = rows.y, target.loss.mean(rows.eta(fit.coefficients)).max(axis=0)
    if target.log:
        actual, fitted = np.exp(actual), np.exp(fitted)
    actual = 1 - actual if target.positive == 0 else actual
    return Sample(actual=actual.tolist(), fitted=fitted.tolist(), columns=prepared.sampled_inputs)
