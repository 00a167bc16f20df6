"""The guess that a model must beat: the best one that uses no feature, by the model's own headline score."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fitline.arrays import Matrix
from fitline.assess.metrics import Scorer
from fitline.data.rows import Rows
from fitline.data.usable import UsableRows
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.design.fitted_rows import median_over_rows
from fitline.families.family import HeadlineScore
from fitline.features.target import Target
from fitline.features.terms import INTERCEPT
from fitline.fit.single import fit_intercept
from fitline.model.results import Metrics, Scores
from fitline.notices import Notice

# In twice the log-likelihood of the held-out rows. One column of noise gains more than the first about once in 20.
_SOME_EVIDENCE, _STRONG_EVIDENCE = 3, 10
_SLIGHT_GAIN = 0.002


def baseline_of(data: Dataset, target: Target) -> Matrix:
    """The baseline's linear predictor. It gives the mean in the target's own units, or the median."""
    if target.family.guess == "median":
        return np.array([[median_over_rows(data, lambda batch: batch.y)]])
    if target.log:
        total = data.reduce(lambda batch: batch.total(np.exp(batch.y)))
        return np.log([[total / data.moments.weight]])
    if data.intercept:  # with an exposure, only Poisson's best rate is the ratio of the totals
        return fit_intercept(data, target.loss).coefficients[:, :1]
    return data.mean_eta()[:, None]


def flat_eta(batch: Batch, level: Matrix) -> Matrix:
    """The baseline's linear predictor for each row, exposure included."""
    return level + (np.zeros(len(batch)) if batch.offset is None else batch.offset)


def score_baseline(data: Dataset, scorer: Scorer) -> Scores:
    level = baseline_of(data, scorer.target)
    tally = data.blocks.reduce(lambda batch: scorer.tally(batch.y, flat_eta(batch, level), batch.weights))
    return scorer.scores(tally)


def score_baseline_of_rows(used: UsableRows, scorer: Scorer, weights: str | None, exposure: str | None) -> Scores:
    """The same for rows that were never encoded. With an exposure, the guess is the ratio of the totals."""

    def without_features(rows: Rows) -> Batch:
        offset = np.log(rows.number(exposure)) if exposure else None
        row_weights = rows.number(weights) if weights else None
        return Batch(np.empty((len(rows), 0)), None, 1, scorer.target.encode(rows), row_weights, offset)

    blocks = used.blocks.map(without_features)
    constant = np.zeros(1, np.intp)
    data = Dataset(blocks, used.rows, [INTERCEPT], constant, np.zeros(1), 1, scorer.loss, intercept=False)
    return score_baseline(data, replace(scorer, mean_factor=1.0))


def skill(metrics: Metrics, evidence_a_row: float) -> Iterator[Notice]:
    """A notice if the held-out rows do not show that the features help. A row that has copies is less evidence."""
    score = metrics.headline
    if metrics.validation is None:
        return
    own = metrics.validation.get(score)
    baseline = metrics.baseline.get(score)
    if not isinstance(own, float) or not isinstance(baseline, float):
        return
    independent_rows = metrics.validation["rows"] * evidence_a_row
    if own < baseline and _is_clear_gain(score, own, baseline, independent_rows):
        return
    chance = " So small a gain could be chance." if own < baseline else ""
    yield Notice(
        code="no_better_than_baseline",
        message=f"On held-out rows, {score} is {own:.4g}, against {baseline:.4g} for ignoring the features.{chance} "
        "They say little about the target, or the model needs more rows or fewer terms.",
    )


def _is_clear_gain(score: HeadlineScore, own: float, baseline: float, rows: float) -> bool:
    """Judged by how much more likely the model makes the held-out rows than the baseline does."""
    if own < baseline / 2:
        return True
    gain_a_row = math.log(baseline / own)
    if score == "log_loss":
        gain_a_row = baseline - own
    elif score == "mean_deviance":  # like a squared error, and unlike its root
        gain_a_row /= 2
    is_slight = own > (1 - _SLIGHT_GAIN) * baseline
    return 2 * rows * gain_a_row > (_STRONG_EVIDENCE if is_slight else _SOME_EVIDENCE)
