"""Scores on rows that the scored fit never saw, beside those of a model that uses no feature."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import NamedTuple, cast

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.assess.baseline import baseline_of, flat_eta
from fitline.assess.held_out import MOST_ROWS, HeldOutRows, sampled, with_drift_in_doubt
from fitline.assess.logs import mean_factor
from fitline.assess.metrics import Scorer, Tally
from fitline.assess.misses import Miss, wild_misses, worst_misses
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.design.solution import Solution
from fitline.executors.blocks import add_each
from fitline.features.blueprint import Blueprint
from fitline.features.target import Target
from fitline.model.first_folds import FirstFolds, checksum
from fitline.model.results import HeldOut, Scores, figure
from fitline.prepare.folds import Folds


class Validation(NamedTuple):
    held_out: HeldOut
    baseline: Scores
    wild_misses: list[Miss]
    rows: HeldOutRows | None  # a sample, from which intervals are calibrated; None for classes
    fits: "list[FoldFit]"
    first_folds: tuple[FirstFolds, ...]


@dataclass(frozen=True)
class FoldFit:
    """What the other folds gave."""

    fold: int
    solution: Solution
    scorer: Scorer  # of its predictions

    @classmethod
    def of(cls, data: Dataset, blueprint: Blueprint, fold: int, solution: Solution, scorer: Scorer) -> "FoldFit":
        """`solution` was fitted to `data` without the fold."""
        rest = data.excluding([fold])
        solution = replace(solution, coefficients=_absent_as_unseen(rest, blueprint, solution.coefficients))
        return cls(fold, solution, replace(scorer, mean_factor=mean_factor(rest, scorer.target, solution)))


class HeldOutFits(NamedTuple):
    """What it takes to predict the held-out rows again."""

    data: Dataset
    fits: list[FoldFit]
    evidence_a_row: float
    solution: Solution  # the final one, of all the rows
    scorer: Scorer  # of its predictions

    @property
    def final_fits(self) -> list[FoldFit]:
        """The final fit, in the place of each fold's."""
        return [FoldFit(fit.fold, self.solution, self.scorer) for fit in self.fits]


@dataclass(frozen=True)
class _FoldTally:
    own: Tally
    baseline: Tally
    misses: list[Miss]
    samples: list[HeldOutRows]
    checksum: int  # of the rows' places

    def __add__(self, other: "_FoldTally") -> "_FoldTally":
        return _FoldTally(
            self.own + other.own,
            self.baseline + other.baseline,
            self.misses + other.misses,
            self.samples + other.samples,
            self.checksum + other.checksum,
        )


def plain_scorer(data: Dataset, target: Target) -> Scorer:
    """What compares any predictions with the target: the model's, a fold's or the baseline's."""
    # The target's variance is summed about a value among its own. With no intercept, r2 is uncentred.
    centre = None
    if data.intercept:
        eta = data.mean_eta()[:, None]
        mean = np.exp(eta) if target.log else data.loss.mean(eta)
        centre = float(mean[0, 0])
    return Scorer(target, target.loss, centre, data.moments.rows)


def tally_rows(data: Dataset, scorer: Scorer, solution: Solution) -> Tally:
    return data.blocks.reduce(lambda batch: scorer.tally(batch.y, solution.eta(batch), batch.weights))


def validate(data: Dataset, folds: Folds, scorer: Scorer, fits: list[FoldFit], target: Target) -> Validation:
    """The held-out scores and the baseline's, pooled over the folds. `target` is as the final model has it."""
    scorer = scorer.reporting_as(target)
    fits = [replace(fit, scorer=fit.scorer.reporting_as(target)) for fit in fits]
    rests = [data.excluding([fit.fold]) for fit in fits]
    baselines = [baseline_of(rest, scorer.target) for rest in rests]
    held_out_rows = sum(data.moments.rows - rest.moments.rows for rest in rests)
    sampled_share = MOST_ROWS / max(held_out_rows, 1)
    tally_folds = partial(_tally_folds, scorer, fits, baselines, target, sampled_share)
    tallies = data.blocks.reduce(tally_folds, add_each)
    *fewer, pooled = accumulate(tallies)

    about = {"scheme": folds.scheme, "folds": len(tallies), "rows": pooled.own.rows}
    spread = _spread([scorer.scores(tally.own) for tally in tallies])
    scores = scorer.scores(pooled.own)
    held_out = cast(HeldOut, {**about, **scores, "spread": spread})
    first_folds = [FirstFolds.of(tally.own.rows, tally.checksum, scorer.scores(tally.own)) for tally in fewer]
    first_folds.append(FirstFolds.of(pooled.own.rows, pooled.checksum, scores))
    if pooled.own.ranking and scorer.target.threshold is not None:
        held_out["thresholds"] = pooled.own.ranking.decisions(scorer.target.threshold)
    if ranking := pooled.baseline.ranking:  # it ranks nothing; only its small changes between folds would seem to
        pooled.baseline.ranking = ranking.pooled()
    baseline = scorer.scores(pooled.baseline)
    sample = HeldOutRows.join(pooled.samples) if pooled.samples else None
    if sample and folds.scheme == "time":
        sample = with_drift_in_doubt(sample, target.family)
    misses = wild_misses(pooled.misses, pooled.own, pooled.baseline)
    return Validation(held_out, baseline, misses, sample, fits, tuple(first_folds))


def _spread(folds: list[Scores]) -> dict[str, float | None]:
    """Each score's standard deviation between the folds that have it."""
    spread = {}
    for name in folds[0]:
        values = [fold.get(name) for fold in folds]
        numbers = [value for value in values if isinstance(value, float)]
        if len(numbers) > 1:
            spread[name] = figure(float(np.std(numbers, ddof=1)))
    return spread


def _tally_folds(
    scorer: Scorer, fits: list[FoldFit], baselines: list[Matrix], target: Target, sampled_share: float, batch: Batch
) -> list[_FoldTally]:
    tallies = []
    lowest = float(batch.y.min(initial=np.inf))
    for fit, baseline in zip(fits, baselines, strict=True):
        rows = np.flatnonzero(batch.folds == fit.fold)
        places = batch.places(rows)
        y = batch.y[rows]
        weights = None if batch.weights is None else batch.weights[rows]
        eta = fit.solution.eta_of(batch, rows)
        baseline_eta = flat_eta(batch, baseline).take(rows, axis=1)
        samples = []
        if not target.classes:
            held_out = HeldOutRows(y, _relinked(eta[0], fit.scorer.target, target), weights, lowest)
            samples.append(sampled(held_out, batch.start + rows, sampled_share))
        tallies.append(
            _FoldTally(
                own=fit.scorer.tally(y, eta, weights),
                baseline=scorer.tally(y, baseline_eta, weights),
                misses=worst_misses(fit.scorer, y, eta, weights, places),
                samples=samples,
                checksum=checksum(places),
            )
        )
    return tallies


def _relinked(eta: Vector, fitted: Target, wanted: Target) -> Vector:
    """A copy. Each fold chooses for itself whether effects multiply, so its link may not be the final model's."""
    own, other = fitted.family.link, wanted.family.link
    return eta.copy() if own is other else other.eta(own.mean(eta))


def _absent_as_unseen(rest: Dataset, blueprint: Blueprint, coefficients: Matrix) -> Matrix:
    """A level that only the held-out rows have gets the mean effect, as it would at prediction."""
    coefficients = coefficients.copy()
    for encoder, span in zip(blueprint.sparse, blueprint.sparse_slices, strict=True):
        level_shares = encoder.level_shares()
        if not level_shares:
            continue
        in_all_folds = rest.whole.moments.squares[span]  # for a level, the weight of its rows
        kept = rest.moments.squares[span] / np.where(in_all_folds > 0, in_all_folds, 1)
        absent = kept < 1e-9
        if absent.any() and not absent.all():
            shares = np.where(absent, 0, np.array(level_shares) * kept)
            effects = coefficients[:, span].T  # a view
            effects[absent] = encoder.stand_ins(effects, absent, shares)
    return coefficients
