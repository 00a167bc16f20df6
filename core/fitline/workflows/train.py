"""The pipeline from a table to a model: prepare, fit, assess, diagnose, assemble. Read it from the top."""

from typing import NamedTuple

import numpy as np

from fitline.assess.baseline import score_baseline, skill
from fitline.assess.bends import bends
from fitline.assess.calibration import calibrate
from fitline.assess.leaks import leaks
from fitline.assess.misses import wild_predictions
from fitline.assess.validation import HeldOutFits, Validation
from fitline.data.table import Table
from fitline.executors.blas import single_threaded_blas
from fitline.model.file import Model
from fitline.model.results import Metrics
from fitline.model.sample import Sample
from fitline.notices import Notice
from fitline.options import TrainOptions
from fitline.prepare.training_set import Prepared, prepare
from fitline.workflows.assembly import assemble_model, sample_for_charts
from fitline.workflows.outcome import Outcome
from fitline.workflows.progress import Progress, between, ignore_progress
from fitline.workflows.straight import Straight

_DEFAULTS = TrainOptions()


class Trained(NamedTuple):
    model: Model
    sample: Sample  # some of the training rows, for charts. The model itself holds none


def train(table: Table, options: TrainOptions = _DEFAULTS, progress: Progress = ignore_progress) -> Trained:
    """Fit a model to `table`, whose rows are used up."""
    trained, _ = train_keeping_folds(table, options, progress)
    return trained


@single_threaded_blas()
@np.errstate(over="ignore", invalid="ignore")  # a solver's trial step may overflow; the solver then rejects it
def train_keeping_folds(table: Table, options: TrainOptions, progress: Progress) -> tuple[Trained, HeldOutFits | None]:
    """The model, and the fits that scored its held-out rows. Each step adds to `notices` what the user should know."""
    notices = list(table.notices)

    # 1. Prepare: choose the target, the features and the rows, and encode them as numbers.
    progress("encoding", 0)
    prepared = prepare(table, options, notices)

    # 2. Fit the straight model: choose a solver and any penalty, and find the coefficients.
    fitted_at = 0.6 if options.shape == "straight" else 0.2
    straight = Straight(prepared, options, between(0.1, fitted_at, progress))
    prepared = straight.prepared

    # 3. Assess it, or a curved one that beats it: scores and errors, and the same fit with some rows held out.
    outcome = _best_shape(straight, options, between(fitted_at, 1, progress), notices)
    validation = outcome.validation
    metrics = _metrics(straight, outcome)
    calibration = calibrate(validation.rows, outcome.scorer.target, outcome.uncertainty) if validation else None

    # 4. Diagnose: look for reasons not to trust the model.
    notices += outcome.notices
    notices += leaks(prepared.data, prepared.blueprint, prepared.sample, straight.fit.coefficients, prepared.target.log)
    notices += bends(prepared, straight.fit, options)
    notices += _diagnose_scores(table, prepared, validation, metrics)

    # 5. Assemble: all that users read and that predictions need, as one object that is its own file.
    model = assemble_model(table, options, prepared, outcome, calibration, metrics, notices)
    held_out = None
    if validation:
        evidence_a_row = prepared.folds.evidence_a_row
        held_out = HeldOutFits(prepared.data, validation.fits, evidence_a_row, outcome.solution, outcome.scorer)
    return Trained(model, sample_for_charts(prepared, outcome)), held_out


def _best_shape(straight: Straight, options: TrainOptions, progress: Progress, notices: list[Notice]) -> Outcome:
    if options.shape == "straight":
        return straight.outcome(progress)
    from fitline.workflows.curved import try_curves  # it loads numba, which a straight fit of numbers can do without

    curved = try_curves(straight, options, between(0, 0.9, progress), notices)
    return curved or straight.outcome(between(0.9, 1, progress))


def _metrics(straight: Straight, outcome: Outcome) -> Metrics:
    data, target = straight.prepared.data, straight.prepared.target
    validation = outcome.validation
    plain_scorer = straight.scorer.reporting_as(outcome.scorer.target)
    return Metrics(
        train=outcome.train_scores,
        validation=validation.held_out if validation else None,
        baseline=validation.baseline if validation else score_baseline(data, plain_scorer),
        guess=target.family.guess,
        headline=target.headline_score,
    )


def _diagnose_scores(table: Table, prepared: Prepared, validation: Validation | None, metrics: Metrics) -> list[Notice]:
    if validation and validation.wild_misses:  # then the scores say little of the features
        return list(wild_predictions(validation.wild_misses, table.line_of))
    return list(skill(metrics, prepared.folds.evidence_a_row))
