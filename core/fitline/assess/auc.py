"""The area under the ROC curve, from parts that add across blocks and folds."""

from dataclasses import dataclass

import numpy as np

from fitline.arrays import Matrix, Vector

EXACT_AUC_ROWS = 100_000

# Past that many rows, scores fall in equal bins of asinh(log-odds), which are 0.001 wide where most rows are.
_BINS = 2**14
_OUTERMOST = 8.0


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

    def auc(self) -> float | None:
        """The share of (negative, positive) pairs that are in order; a tie counts half. None if there are no pairs."""
        negatives, positives = self.weights
        if self.scores is not None:
            _, ranks = np.unique(self.scores, return_inverse=True)
            negatives, positives = np.bincount(ranks, negatives), np.bincount(ranks, positives)
        pairs = positives.sum() * negatives.sum()
        negatives_below = negatives.cumsum() - negatives / 2
        return float(positives @ negatives_below / pairs) if pairs > 0 else None
