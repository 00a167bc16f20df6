"""Scores on rows that the scored fit never saw, beside those of a model that uses no feature."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import NamedTuple, cast

import numpy as np

from fitline.arrays import Matrix
from fitline.assess.baseline import baseline_of, flat_eta
from fitline.assess.held_out import MOST_ROWS, HeldOutRows, sampled, with_drift_in_doubt
from fitline.assess.logs import mean_factor
from fitline.assess.metrics import Scorer, Tally
from fitline.assess.misses import Miss, wild_misses, worst_misses
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.features.blueprint import Blueprint
from fitline.model.results import HeldOut, Scores, figure
from fitline.prepare.folds import Folds


class Validation(NamedTuple):
    held_out: HeldOut
    baseline: Scores
    wild_misses: list[Miss]
    rows: HeldOutRows | None  # a sample, from which intervals are calibrated; None for classes


@dataclass(frozen=True)
class _FoldFit:
    """What the other folds gave."""

    fold: int
    coefficients: Matrix
    mean_factor: float
    baseline: Matrix


@dataclass(frozen=True)
class _FoldTally:
    own: Tally
    baseline: Tally
    misses: list[Miss]
    samples: list[HeldOutRows]

    def __add__(self, other: "_FoldTally") -> "_FoldTally":
        return _FoldTally(
            self.own + other.own,
            self.baseline + other.baseline,
            self.misses + other.misses,
            self.samples + other.samples,
        )


def tally_rows(data: Dataset, scorer: Scorer, coefficients: Matrix) -> Tally:
    return data.blocks.reduce(lambda batch: scorer.tally(batch.y, batch.eta(coefficients), batch.weights))


def validate(
    data: Dataset, blueprint: Blueprint, folds: Folds, scorer: Scorer, fit_without: Callable[[int], Matrix]
) -> Validation:
    """The held-out scores and the baseline's, pooled over the folds. `fit_without(fold)` gives coefficients."""
    fits = []
    held_out_rows = 0
    for fold in folds.scored:
        rest = data.excluding([fold])
        coefficients = _absent_as_unseen(rest, blueprint, fit_without(fold))
        factor = mean_factor(rest, scorer.target, coefficients)
        fits.append(_FoldFit(fold, coefficients, factor, baseline_of(rest, scorer.target)))
        held_out_rows += data.moments.rows - rest.moments.rows
    sampled_share = MOST_ROWS / max(held_out_rows, 1)
    tallies = data.blocks.reduce(
        partial(_tally_folds, scorer=scorer, fits=fits, sampled_share=sampled_share), _add_each
    )
    pooled = reduce(operator.add, tallies)

    about = {"scheme": folds.scheme, "folds": len(tallies), "rows": pooled.own.rows}
    spread = _spread([scorer.scores(tally.own) for tally in tallies])
    held_out = cast(HeldOut, {**about, **scorer.scores(pooled.own), "spread": spread})
    baseline = scorer.scores(pooled.baseline)
    if baseline.get("auc") is not None:  # it ranks nothing; only its small changes between folds would seem to
        baseline["auc"] = 0.5
    sample = HeldOutRows.join(pooled.samples) if pooled.samples else None
    if sample and folds.scheme == "time":
        sample = with_drift_in_doubt(sample, scorer.target.family)
    return Validation(held_out, baseline, wild_misses(pooled.misses, pooled.own, pooled.baseline), sample)


def _spread(folds: list[Scores]) -> dict[str, float | None]:
    """Each score's standard deviation between the folds that have it."""
    spread = {}
    for name in folds[0]:
        values = [fold.get(name) for fold in folds]
        numbers = [value for value in values if isinstance(value, float)]
        if len(numbers) > 1:
            spread[name] = figure(float(np.std(numbers, ddof=1)))
    return spread


def _tally_folds(batch: Batch, scorer: Scorer, fits: list[_FoldFit], sampled_share: float) -> list[_FoldTally]:
    tallies = []
    lowest = float(batch.y.min(initial=np.inf))
    for fit in fits:
        rows = np.flatnonzero(batch.folds == fit.fold)
        y = batch.y[rows]
        weights = None if batch.weights is None else batch.weights[rows]
        eta = batch.eta(fit.coefficients).take(rows, axis=1)  # on all rows: that is quicker than copying some
        baseline_eta = flat_eta(batch, fit.baseline).take(rows, axis=1)
        own_scorer = replace(scorer, mean_factor=fit.mean_factor)
        samples = []
        if not scorer.target.classes:
            samples.append(sampled(HeldOutRows(y, eta[0].copy(), weights, lowest), batch.start + rows, sampled_share))
        tallies.append(
            _FoldTally(
                own=own_scorer.tally(y, eta, weights),
                baseline=scorer.tally(y, baseline_eta, weights),
                misses=worst_misses(own_scorer, y, eta, weights, batch.places(rows)),
                samples=samples,
            )
        )
    return tallies


def _add_each(left: list[_FoldTally], right: list[_FoldTally]) -> list[_FoldTally]:
    return list(map(operator.add, left, right))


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
