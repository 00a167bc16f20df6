"""The pipeline from a table to a model: prepare, fit, assess, diagnose, assemble. Read it from the top."""

import time
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.arrays import Matrix
from fitline.assess import diagnostics
from fitline.assess.baseline import score_baseline, skill
from fitline.assess.calibration import calibrate
from fitline.assess.coefficients import origins, tabulate
from fitline.assess.inference import as_fitted, fit_scores, infer
from fitline.assess.leaks import leaks
from fitline.assess.logs import mean_factor
from fitline.assess.metrics import Scorer
from fitline.assess.misses import wild_predictions
from fitline.assess.validation import Validation, tally_rows, validate
from fitline.data.table import Table
from fitline.errors import Diverged
from fitline.executors.blas import single_threaded_blas
from fitline.fit.estimator import Estimator
from fitline.fit.result import Fit
from fitline.model.file import Model
from fitline.model.results import Metrics
from fitline.model.sample import Sample
from fitline.notices import Notice
from fitline.options import TrainOptions
from fitline.prepare.training_set import Prepared, prepare
from fitline.workflows.assembly import Assessment, assemble_model, sample_for_charts
from fitline.workflows.progress import Progress, between, ignore_progress

_DEFAULTS = TrainOptions()


class Trained(NamedTuple):
    model: Model
    sample: Sample  # some of the training rows, for charts. The model itself holds none


@single_threaded_blas()
@np.errstate(over="ignore", invalid="ignore")  # a solver's trial step may overflow; the solver then rejects it
def train(table: Table, options: TrainOptions = _DEFAULTS, progress: Progress = ignore_progress) -> Trained:
    """Fit a model to `table`, whose rows are used up. Each step adds to `notices` what the user should know."""
    notices = list(table.notices)

    # 1. Prepare: choose the target, the features and the rows, and encode them as numbers.
    progress("encoding", 0)
    prepared = prepare(table, options, notices)

    # 2. Fit: choose a solver and any penalty, and find the coefficients.
    fitting = partial(between(0.1, 0.6, progress), "fitting")
    fitting(0)
    started = time.perf_counter()
    estimator = Estimator(prepared.data, options, prepared.folds.count, notices)
    fit = estimator.fit(fitting)
    prepared = replace(prepared, data=estimator.data, target=prepared.target.fitted_with(fit.problem.loss))
    seconds = time.perf_counter() - started

    # 3. Assess: scores and standard errors, and the same fit again with some rows held out.
    progress("scoring", 0.6)
    scorer = _scorer(prepared)
    assessment = _assess(prepared, fit, scorer, options)  # first: the folds reuse the curvature that it finds
    validation = _validate(prepared, estimator, fit, scorer, between(0.65, 1, progress), notices)
    metrics = _metrics(prepared, fit, scorer, assessment, validation)
    calibration = calibrate(validation.rows, prepared.target, assessment.uncertainty) if validation else None

    # 4. Diagnose: look for reasons not to trust the model.
    notices += _diagnose_fit(prepared, fit, assessment, options)
    notices += _diagnose_scores(table, prepared, validation, metrics)

    # 5. Assemble: all that users read and that predictions need, as one object that is its own file.
    model = assemble_model(table, options, prepared, fit, assessment, calibration, metrics, notices, seconds)
    return Trained(model, sample_for_charts(prepared, fit, assessment.scorer))


def _scorer(prepared: Prepared) -> Scorer:
    """What compares any predictions with the target: the model's, a fold's or the baseline's."""
    data, target = prepared.data, prepared.target
    # The target's variance is summed about a value among its own. With no intercept, r2 is uncentred.
    centre = None
    if data.intercept:
        eta = data.mean_eta()[:, None]
        mean = np.exp(eta) if target.log else data.loss.mean(eta)
        centre = float(mean[0, 0])
    return Scorer(target, target.loss, centre, data.moments.rows)


def _validate(
    prepared: Prepared, estimator: Estimator, fit: Fit, scorer: Scorer, progress: Progress, notices: list[Notice]
) -> Validation | None:
    """Score each fold by a fit to the other rows. None if no rows are held out."""
    folds = prepared.folds
    if not folds.scored:
        return None

    def fit_without(fold: int) -> Matrix:
        done, count = folds.scored.index(fold), len(folds.scored)
        validating = partial(between(done / count, (done + 1) / count, progress), "validating")
        validating(0)
        return estimator.fit_without(fold, fit, validating)

    try:
        return validate(prepared.data, prepared.blueprint, folds, scorer, fit_without)
    except Diverged:
        message = "At this learning_rate the descent diverged on part of the rows, so there are no held-out scores."
        notices.append(Notice(code="not_validated", message=message))
        return None


def _assess(prepared: Prepared, fit: Fit, scorer: Scorer, options: TrainOptions) -> Assessment:
    data, target, family = prepared.data, prepared.target, prepared.target.family

    factor = mean_factor(data, target, fit.coefficients)
    fit_scorer = replace(scorer, loss=fit.problem.loss, mean_factor=factor)
    tally = tally_rows(data, fit_scorer, fit.coefficients)
    fitted = as_fitted(data, fit, tally)

    to_user = origins(prepared.blueprint)
    inference = infer(family, fit, fitted, to_user, robust=options.standard_errors == "robust")
    coefficients = tabulate(data, fit, target, to_user, inference)
    return Assessment(fit_scorer, tally, fitted, inference, coefficients)


def _metrics(
    prepared: Prepared, fit: Fit, scorer: Scorer, assessment: Assessment, validation: Validation | None
) -> Metrics:
    data, target, family = prepared.data, prepared.target, prepared.target.family
    return Metrics(
        train=assessment.scorer.scores(assessment.tally) | fit_scores(family, fit, assessment.fitted),
        validation=validation.held_out if validation else None,
        baseline=validation.baseline if validation else score_baseline(data, scorer),
        guess=family.guess,
        headline=target.headline_score,
    )


def _diagnose_fit(prepared: Prepared, fit: Fit, assessment: Assessment, options: TrainOptions) -> list[Notice]:
    data, target = prepared.data, prepared.target
    notices: list[Notice] = []
    notices += diagnostics.convergence(fit, options)
    notices += diagnostics.absent_errors(fit, options)
    notices += diagnostics.separation(data, fit)
    notices += diagnostics.collinearity(data, fit)
    notices += leaks(data, prepared.blueprint, prepared.sample, fit.coefficients, target.log)
    notices += diagnostics.overdispersion(target, assessment.fitted, options)
    notices += diagnostics.needless_extra(target)
    if assessment.inference:
        notices += diagnostics.weights_as_counts(target, assessment.fitted, options)
    return notices


def _diagnose_scores(table: Table, prepared: Prepared, validation: Validation | None, metrics: Metrics) -> list[Notice]:
    if validation and validation.wild_misses:  # then the scores say little of the features
        return list(wild_predictions(validation.wild_misses, table.line_of))
    return list(skill(metrics, prepared.folds.evidence_a_row))
