"""How well two classes are ranked: AUC, average precision and lift, from parts that add across blocks and folds."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from fitline.arrays import Matrix, Vector
from fitline.model.results import Decisions, Scores

MOST_RANKED_ROWS = 100_000

# Past that many rows, scores fall in equal bins of asinh(log-odds), which are 0.001 wide where most rows are.
_BINS = 2**14
_OUTERMOST = 8.0

_EDGES = np.linspace(0, 1, 11)  # of the tenths
_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99)


@dataclass(frozen=True, slots=True)
class Ranking:
    """The weight of negative and of positive cases at each score. With no `scores`, in each bin."""

    weights: Matrix  # two rows: negative, positive
    scores: Vector | None = None

    @classmethod
    def of(cls, y: Vector, log_odds: Vector, weights: Vector, binned: bool) -> "Ranking":
        if not binned:
            return cls(np.array([weights * (1 - y), weights * y]), log_odds.copy())
        place = (np.arcsinh(log_odds) + _OUTERMOST) * (_BINS / 2 / _OUTERMOST)
        bins = place.clip(0, _BINS - 1).astype(np.intp)
        cells = y.astype(np.intp) * _BINS + bins
        return cls(np.bincount(cells, weights, 2 * _BINS).astype(float).reshape(2, _BINS))

    def __add__(self, other: "Ranking") -> "Ranking":
        if self.scores is None or other.scores is None:
            return Ranking(self.weights + other.weights)
        return Ranking(np.hstack([self.weights, other.weights]), np.concatenate([self.scores, other.scores]))

    def measure(self) -> Scores:
        """Rows of one score are never told apart, so their order in the file does not matter."""
        negatives, positives = self._from_the_likeliest()
        if not positives.any():
            return {"auc": None, "average_precision": None, "lift": None}
        found = positives.cumsum()
        flagged = found + negatives.cumsum()
        return {
            "auc": _auc(negatives, positives, found),
            "average_precision": float(positives @ (found / flagged) / found[-1]),
            "lift": _lift(flagged, found),
        }

    def decisions(self, own_threshold: float) -> list[Decisions]:
        """At the usual thresholds and the model's own. A bin's rows are taken to lie at its middle."""
        middles = np.sinh((np.arange(_BINS) + 0.5) * (2 * _OUTERMOST / _BINS) - _OUTERMOST)
        chances = expit(middles if self.scores is None else self.scores)
        negatives, positives = self.weights / self.weights.sum()
        table: list[Decisions] = []
        for threshold in sorted({*_THRESHOLDS, own_threshold}):
            flagged = chances > threshold
            table.append(
                {
                    "threshold": threshold,
                    "true_positives": _share(positives[flagged]),
                    "false_positives": _share(negatives[flagged]),
                    "false_negatives": _share(positives[~flagged]),
                }
            )
        return table

    def pooled(self) -> "Ranking":
        """The same rows, all at one score."""
        return Ranking(self.weights.sum(axis=1, keepdims=True))

    def _from_the_likeliest(self) -> Matrix:
        """The two rows of `weights`, with a column for each score that has any."""
        weights = self.weights
        if self.scores is not None:
            _, ranks = np.unique(self.scores, return_inverse=True)
            weights = np.array([np.bincount(ranks, of_class) for of_class in weights])
        return np.asarray(weights.compress(weights.any(axis=0), axis=1)[:, ::-1])


def _share(parts: Vector) -> float:
    return round(float(parts.sum()), 10)  # or rounding could take it past 1


def _auc(negatives: Vector, positives: Vector, found: Vector) -> float | None:
    """The share of (negative, positive) pairs that are in order; a tie counts half. None if there are no pairs."""
    pairs = found[-1] * negatives.sum()
    positives_above = found - positives / 2
    return float(negatives @ positives_above / pairs) if pairs > 0 else None


def _lift(flagged: Vector, found: Vector) -> list[float]:
    """Each tenth's share of the positives, times ten. Tied rows that straddle an edge are shared in proportion."""
    found_by_edge = np.interp(_EDGES * flagged[-1], np.append(0, flagged), np.append(0, found))
    lift = np.diff(found_by_edge) / found[-1] * 10
    return [round(value, 12) for value in lift.tolist()]  # so that a guess gets 1, and not 0.9999999999999998
