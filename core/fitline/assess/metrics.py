"""Scores, from sums that add across blocks and folds."""

import math
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Matrix, Vector, dot
from fitline.families.loss import Loss
from fitline.features.target import Target
from fitline.model.prediction import classify
from fitline.model.results import Scores, figure

EXACT_AUC_ROWS = 100_000
_BINS, _REACH = 2**14, 8.0  # equal bins of asinh(log-odds) between -8 and 8: 0.001 wide where most rows are


def _ratio(part: float, whole: float) -> float | None:
    return figure(part / whole) if whole > 0 else None


@dataclass(slots=True)
class Tally:
    rows: int
    weight: float
    loss: float  # without its constant
    saturated: float  # the least that that could be, where the deviance is wanted
    sums: Matrix  # numbers: a row of `_error_sums`, and for a log target one more in logs; classes: the confusion
    ranking: Matrix  # two classes: log-odds or their bins, and each class's weight at each, in rows

    @property
    def squared_error(self) -> float:
        return float(self.sums[0, 0])

    def __add__(self, other: "Tally") -> "Tally":
        binned = len(self.ranking) == 2
        ranking = self.ranking + other.ranking if binned else np.hstack([self.ranking, other.ranking])
        return Tally(
            rows=self.rows + other.rows,
            weight=self.weight + other.weight,
            loss=self.loss + other.loss,
            saturated=self.saturated + other.saturated,
            sums=self.sums + other.sums,
            ranking=ranking,
        )


@dataclass(frozen=True)
class Scorer:
    """Scores predictions in the target's own units, weighted as the fit was."""

    target: Target
    loss: Loss
    centre: float | None  # near the target's mean, so that its variance does not cancel; None for an uncentred r2
    rows: int
    mean_factor: float = 1.0

    def in_own_units(self, y: Vector, eta: Matrix) -> tuple[Vector, Vector]:
        """The actual and the predicted values of a target of numbers."""
        if self.target.log:
            return np.exp(y), self.mean_factor * np.exp(eta[0])
        return y, self.loss.mean(eta)[0]

    @np.errstate(over="ignore", invalid="ignore")  # a wild held-out prediction makes its score null
    def tally(self, y: Vector, eta: Matrix, weights: Vector | None) -> Tally:
        """`y` as the target encodes it, and `eta` shaped (outputs, rows)."""
        each = np.ones(len(y)) if weights is None else weights
        if self.target.classes:
            sums, ranking = self._confusion(y, eta, each), self._ranking(y, eta, each)
        else:
            sums, ranking = self._errors(y, eta, each), np.empty((0, 0))
        loss = dot(self.loss.evaluate(y, eta.copy())[0], each)
        saturated = dot(self.loss.saturated(y), each) if self._has_deviance else 0.0
        return Tally(len(y), float(each.sum()), loss, saturated, sums, ranking)

    @property
    def _has_deviance(self) -> bool:
        return self.target.headline_score == "mean_deviance"

    def _errors(self, y: Vector, eta: Matrix, weights: Vector) -> Matrix:
        sums = [_error_sums(*self.in_own_units(y, eta), weights, self.centre or 0)]
        if self.target.log:
            sums.append(_error_sums(y, eta[0], weights, math.log(self.centre or 1)))
        return np.array(sums)

    def _confusion(self, y: Vector, eta: Matrix, weights: Vector) -> Matrix:
        count, actual = len(self.target.classes), (1 - y if self.target.positive == 0 else y).astype(np.intp)
        cells = actual * count + classify(self.target, eta.T)
        return np.bincount(cells, weights, count**2).astype(float).reshape(count, count)

    def _ranking(self, y: Vector, eta: Matrix, weights: Vector) -> Matrix:
        if self.target.positive is None:
            return np.empty((0, 0))
        if self.rows <= EXACT_AUC_ROWS:
            return np.array([eta[0], weights * (1 - y), weights * y])
        bins = ((np.arcsinh(eta[0]) + _REACH) * (_BINS / 2 / _REACH)).clip(0, _BINS - 1).astype(np.intp)
        return np.bincount(bins + _BINS * y.astype(np.intp), weights, 2 * _BINS).astype(float).reshape(2, _BINS)

    def scores(self, tally: Tally) -> Scores:
        return self._class_scores(tally) if self.target.classes else self._number_scores(tally)

    def _number_scores(self, tally: Tally) -> Scores:
        means = (tally.sums / tally.weight).tolist()
        mse, mae = means[0][:2]
        scores: Scores = {
            "r2": self._r2(means[0]),
            "mse": figure(mse),
            "rmse": figure(math.sqrt(mse)),
            "mae": figure(mae),
        }
        if self.target.log:
            scores["log_r2"] = self._r2(means[1])
        if self._has_deviance:
            scores["mean_deviance"] = figure(max(2 * (tally.loss - tally.saturated) / tally.weight, 0))
        return scores

    def _r2(self, means: list[float]) -> float | None:
        mse, _, mean, square = means
        variance = square if self.centre is None else square - mean * mean
        return figure(1 - mse / variance) if variance > 1e-14 * square else None

    def _class_scores(self, tally: Tally) -> Scores:
        confusion = tally.sums
        scores: Scores = {
            "accuracy": _ratio(confusion.trace(), confusion.sum()),
            "log_loss": figure(tally.loss / tally.weight),
            "confusion": [
                [int(cell) if cell.is_integer() and cell < 2**53 else cell for cell in row]
                for row in confusion.tolist()
            ],
        }
        if (positive := self.target.positive) is not None:
            hits, actual, called = (
                confusion[positive, positive],
                confusion[positive].sum(),
                confusion[:, positive].sum(),
            )
            scores["auc"] = _auc(tally.ranking)
            scores["precision"], scores["recall"] = _ratio(hits, called), _ratio(hits, actual)
            scores["f1"] = _ratio(2 * hits, actual + called)
        return scores


def _error_sums(actual: Vector, predicted: Vector, weights: Vector, centre: float) -> list[float]:
    """The weighted sums of squared errors, of absolute errors, and of the actual values and their squares."""
    errors, spread = actual - predicted, actual - centre
    return [dot(part, weights) for part in (errors**2, abs(errors), spread, spread**2)]


def _auc(ranking: Matrix) -> float | None:
    """The share of (negative, positive) pairs that are in order; a tie counts half."""
    if len(ranking) == 3:
        ranks = np.unique(ranking[0], return_inverse=True)[1]
        ranking = np.array([np.bincount(ranks, weights) for weights in ranking[1:]])
    negatives, positives = ranking
    return _ratio(positives @ (negatives.cumsum() - negatives / 2), positives.sum() * negatives.sum())
