"""Scores, from sums that add across blocks and folds."""

import math
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from fitline.arrays import Matrix, Vector, dot
from fitline.assess.ranking import MOST_RANKED_ROWS, Ranking
from fitline.families.links import LOG
from fitline.families.loss import Loss
from fitline.features.target import Target
from fitline.model.prediction import classify
from fitline.model.results import Scores, figure


@dataclass(frozen=True, slots=True)
class Errors:
    """Weighted sums over the rows. The last two are of the actual values, less a centre."""

    squared: float
    absolute: float
    actual_total: float
    predicted_total: float
    centred: float
    centred_squared: float

    @classmethod
    def of(cls, actual: Vector, predicted: Vector, weights: Vector, centre: float) -> "Errors":
        errors = actual - predicted
        centred = actual - centre
        return cls(
            squared=dot(errors**2, weights),
            absolute=dot(abs(errors), weights),
            actual_total=dot(actual, weights),
            predicted_total=dot(predicted, weights),
            centred=dot(centred, weights),
            centred_squared=dot(centred**2, weights),
        )

    def __add__(self, other: "Errors") -> "Errors":
        return Errors(
            self.squared + other.squared,
            self.absolute + other.absolute,
            self.actual_total + other.actual_total,
            self.predicted_total + other.predicted_total,
            self.centred + other.centred,
            self.centred_squared + other.centred_squared,
        )


@dataclass(slots=True)
class Tally:
    """All that scores need to know of some rows. What does not apply to the target is None."""

    rows: int
    weight: float
    loss: float  # without its constant
    deviance: float = 0.0  # where it is wanted
    errors: Errors | None = None
    log_errors: Errors | None = None
    confusion: Matrix | None = None  # the actual class by row, the predicted one by column
    ranking: Ranking | None = None

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            rows=self.rows + other.rows,
            weight=self.weight + other.weight,
            loss=self.loss + other.loss,
            deviance=self.deviance + other.deviance,
            errors=_add(self.errors, other.errors),
            log_errors=_add(self.log_errors, other.log_errors),
            confusion=_add(self.confusion, other.confusion),
            ranking=_add(self.ranking, other.ranking),
        )


Part = TypeVar("Part", Errors, Matrix, Ranking)


def _add(left: Part | None, right: Part | None) -> Part | None:
    return None if left is None or right is None else left + right


@dataclass(frozen=True)
class Scorer:
    """Scores predictions in the target's own units, weighted as the fit was."""

    target: Target
    loss: Loss
    centre: float | None  # near the target's mean, so that its variance does not cancel; None for an uncentred r2
    rows: int  # in the whole table
    mean_factor: float = 1.0
    final_target: Target | None = None  # the model's own, where these predictions may have another link

    def reporting_as(self, final_target: Target) -> "Scorer":
        """With the scores of the final model. Each fold chooses for itself whether effects multiply."""
        return replace(self, final_target=final_target)

    # From rows to a tally.

    @np.errstate(all="ignore")  # a wild held-out prediction makes its score null
    def tally(self, y: Vector, eta: Matrix, weights: Vector | None) -> Tally:
        """`y` as the target encodes it, and `eta` shaped (outputs, rows)."""
        if weights is None:
            weights = np.ones(len(y))
        losses = self.loss.values(y, eta.copy())
        tally = Tally(rows=len(y), weight=float(weights.sum()), loss=dot(losses, weights))
        if self._has_deviance:
            tally.deviance = dot(self._deviances(y, eta, losses), weights)

        if self.target.classes:
            tally.confusion = self._confusion(y, eta, weights)
        else:
            actual, predicted = self.in_own_units(y, eta)
            tally.errors = Errors.of(actual, predicted, weights, self.centre or 0)
        if self.target.log:
            tally.log_errors = Errors.of(y, eta[0], weights, math.log(self.centre or 1))
        if self.target.positive is not None:
            tally.ranking = Ranking.of(y, eta[0], weights, binned=self.rows > MOST_RANKED_ROWS)
        return tally

    @np.errstate(over="ignore", invalid="ignore")
    def row_errors(self, y: Vector, eta: Matrix) -> Vector:
        """Each row's part in the headline score, unweighted. For rmse it is the squared error."""
        score = self.target.headline_score
        if score in ("log_loss", "mean_deviance"):
            losses = self.loss.values(y, eta.copy())
            return losses if score == "log_loss" else self._deviances(y, eta, losses)
        actual, predicted = self.in_own_units(y, eta)
        return abs(actual - predicted) if score == "mae" else (actual - predicted) ** 2

    def in_own_units(self, y: Vector, eta: Matrix) -> tuple[Vector, Vector]:
        """The actual and the predicted values of a target of numbers."""
        if self.target.log:
            return np.exp(y), self.mean_factor * np.exp(eta[0])
        return y, self.loss.mean(eta)[0]

    @property
    def _has_deviance(self) -> bool:
        return self._multiplies or self.target.headline_score == "mean_deviance"

    @property
    def _multiplies(self) -> bool:
        target = self.final_target or self.target
        return target.log or target.family.link is LOG

    def _deviances(self, y: Vector, eta: Matrix, losses: Vector) -> Vector:
        """Of each row, by the final model's loss. Under a log link, a prediction below zero has none."""
        if self.target.log:
            return np.asarray((y - eta[0]) ** 2)
        loss = self.loss
        if self.final_target and self.final_target.loss.link is not loss.link:
            loss = self.final_target.loss
            losses = loss.values(y, np.log(self.loss.mean(eta)))
        return 2 * (losses - loss.saturated(y))

    def _confusion(self, y: Vector, eta: Matrix, weights: Vector) -> Matrix:
        classes = len(self.target.classes)
        actual = 1 - y if self.target.positive == 0 else y  # of two classes, y is 1 for the positive one
        cells = actual.astype(np.intp) * classes + classify(self.target, eta.T)
        return np.bincount(cells, weights, classes**2).astype(float).reshape(classes, classes)

    # From a tally to scores.

    def scores(self, tally: Tally) -> Scores:
        if tally.confusion is not None:
            return self._class_scores(tally, tally.confusion)
        assert tally.errors is not None
        return self._number_scores(tally, tally.errors)

    def _number_scores(self, tally: Tally, errors: Errors) -> Scores:
        mse = errors.squared / tally.weight
        scores: Scores = {
            "r2": self._r2(errors, tally.weight),
            "mse": figure(mse),
            "rmse": figure(math.sqrt(mse)),
            "mae": figure(errors.absolute / tally.weight),
        }
        if tally.log_errors:
            scores["log_r2"] = self._r2(tally.log_errors, tally.weight)
        if self._has_deviance:
            mean_deviance = figure(tally.deviance / tally.weight)
            scores["mean_deviance"] = None if mean_deviance is None else max(mean_deviance, 0.0)
        if self._multiplies:
            scores["total_ratio"] = _ratio(errors.predicted_total, errors.actual_total)
        return scores

    def _r2(self, errors: Errors, weight: float) -> float | None:
        """None if the actual values do not vary."""
        mean = errors.centred / weight
        mean_square = errors.centred_squared / weight
        variance = mean_square if self.centre is None else mean_square - mean * mean
        if not variance > 1e-14 * mean_square:
            return None
        return figure(1 - errors.squared / weight / variance)

    def _class_scores(self, tally: Tally, confusion: Matrix) -> Scores:
        scores: Scores = {
            "accuracy": _ratio(confusion.trace(), confusion.sum()),
            "log_loss": figure(tally.loss / tally.weight),
            "confusion": [[_as_count(cell) for cell in row] for row in confusion.tolist()],
        }
        positive = self.target.positive
        if positive is not None and tally.ranking:
            true_positives = confusion[positive, positive]
            actual_positives = confusion[positive].sum()
            predicted_positives = confusion[:, positive].sum()
            scores |= tally.ranking.measure()
            scores["precision"] = _ratio(true_positives, predicted_positives)
            scores["recall"] = _ratio(true_positives, actual_positives)
            scores["f1"] = _ratio(2 * true_positives, actual_positives + predicted_positives)
            if costs := self.target.costs:
                false_positives = confusion[1 - positive, positive]
                false_negatives = confusion[positive, 1 - positive]
                total_cost = costs.false_positive * false_positives + costs.false_negative * false_negatives
                scores["cost"] = _ratio(total_cost, tally.weight)
        return scores


def _ratio(part: float, whole: float) -> float | None:
    return figure(part / whole) if whole > 0 else None


def _as_count(weight: float) -> float:
    """An `int` where it is one, so that JSON shows 12 and not 12.0."""
    return int(weight) if weight.is_integer() and weight < 2**53 else weight
