"""Scores on rows that the scored fit never saw, beside those of a model that uses no feature."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import cast

import numpy as np

from core.arrays import Matrix
from core.dataset import Dataset
from core.design import Batch
from core.evaluation.folds import Folds
from core.evaluation.metrics import Judge, Tally, figure
from core.features.blueprint import Blueprint
from core.features.target import Target
from core.features.text import Text
from core.results import HeldOut, Scores


def tally_rows(data: Dataset, judge: Judge, coefficients: Matrix) -> Tally:
    return data.blocks.reduce(lambda batch: judge.tally(batch.y, batch.eta(coefficients), batch.weights))


def baseline_of(data: Dataset, target: Target) -> Matrix:
    """The linear predictor of the baseline. For a log target it gives the mean in the original units."""
    if target.log:
        return np.log([[data.reduce(lambda batch: batch.total(np.exp(batch.y))) / data.moments.weight]])
    return data.mean_eta()[:, None]


def score_baseline(data: Dataset, judge: Judge) -> Scores:
    level = baseline_of(data, judge.target)
    return judge.scores(data.blocks.reduce(lambda batch: judge.tally(batch.y, _flat(batch, level), batch.weights)))


def validate(
    data: Dataset, blueprint: Blueprint, folds: Folds, judge: Judge, fit_without: Callable[[int], Matrix]
) -> tuple[HeldOut, Scores]:
    """The held-out scores and the baseline's, pooled over the folds. `fit_without(fold)` gives coefficients."""
    fitted = []
    for fold in folds.scored:
        rest = data.excluding([fold])
        fitted.append((fold, _absent_as_unseen(rest, blueprint, fit_without(fold)), baseline_of(rest, judge.target)))
    tallies = data.blocks.reduce(
        partial(_tally_folds, judge=judge, fitted=fitted), lambda left, right: list(map(operator.add, left, right))
    )
    own, baseline = tallies[::2], tallies[1::2]
    pooled = reduce(operator.add, own)
    about = {"scheme": folds.scheme, "folds": len(own), "rows": pooled.rows}
    held_out = cast(
        HeldOut, {**about, **judge.scores(pooled), "spread": _spread([judge.scores(tally) for tally in own])}
    )
    flat = judge.scores(reduce(operator.add, baseline))
    if flat.get("auc") is not None:  # it ranks nothing; only its small changes between folds would seem to
        flat["auc"] = 0.5
    return held_out, flat


def _spread(folds: list[Scores]) -> dict[str, float | None]:
    figures = {key: [value for fold in folds if isinstance(value := fold.get(key), float)] for key in folds[0]}
    return {key: figure(float(np.std(values, ddof=1))) for key, values in figures.items() if len(values) > 1}


def _tally_folds(batch: Batch, judge: Judge, fitted: list[tuple[int, Matrix, Matrix]]) -> list[Tally]:
    tallies = []
    for fold, coefficients, level in fitted:
        rows = np.flatnonzero(batch.folds == fold)
        y, weights = batch.y[rows], None if batch.weights is None else batch.weights[rows]
        etas = batch.eta(coefficients), _flat(batch, level)  # on all rows: that is quicker than copying some
        tallies += [judge.tally(y, eta.take(rows, axis=1), weights) for eta in etas]
    return tallies


def _flat(batch: Batch, level: Matrix) -> Matrix:
    return level + (np.zeros(len(batch)) if batch.offset is None else batch.offset)


def _absent_as_unseen(rest: Dataset, blueprint: Blueprint, coefficients: Matrix) -> Matrix:
    """A level that only the held-out rows have gets the mean effect, as it would at prediction."""
    coefficients = coefficients.copy()
    for encoder, span in zip(blueprint.sparse, blueprint.sparse_slices, strict=True):
        whole = rest.whole.moments.squares[span]
        kept = rest.moments.squares[span] / np.where(whole > 0, whole, 1)
        if not isinstance(encoder, Text) and (absent := kept < 1e-9).any() and not absent.all():
            shares = np.array(encoder.shares) * kept * ~absent
            coefficients[:, span][:, absent] = (coefficients[:, span] @ shares / shares.sum())[:, None]
    return coefficients
