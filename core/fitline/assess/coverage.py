"""Whether held-out rows clearly contradict the classic prediction interval."""

import math

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.assess.held_out import HeldOutRows
from fitline.design.moments import FOLDS
from fitline.model.predictor import Uncertainty

_LEAST_ROWS = 50  # in a smaller table, one row of high leverage can pass for evidence
_TAILS = np.array([0.1, 0.025, 0.005])  # of the intervals that are tried: 80%, 95% and 99%
_TOLERANCE = 1.2  # missing so many times more or less often than promised is near enough
_CLEAR = 5.0  # a log likelihood ratio. Some 80 counts are tried, and chance takes one past it in about 1% of tables
_FEW_ROWS = 500
_CLEAR_IN_FEW_ROWS = 7.0  # what would replace the formula is then rough itself, so more evidence is asked

# Parts of the rows, as shares in order of prediction: all, each fifth, and the extremes.
_PARTS = np.array([(0, 1), (0, 0.2), (0.2, 0.4), (0.4, 0.6), (0.6, 0.8), (0.8, 1), (0, 0.05), (0.95, 1)])
_PARTS_BY_WEIGHT = np.array([(0, 0.25), (0.75, 1)])


def contradicts_classic(rows: HeldOutRows, uncertainty: Uncertainty) -> bool:
    """Whether some part of these rows, which are in order of prediction, misses clearly too often or too seldom."""
    from scipy.special import stdtrit  # the serving process starts sooner without scipy

    terms = len(uncertainty.terms)
    training_rows = uncertainty.degrees_of_freedom + terms
    fold_freedom = training_rows * (FOLDS - 1) / FOLDS - terms
    if training_rows < _LEAST_ROWS or fold_freedom < 2:
        return False
    residuals = rows.y - rows.eta
    if abs(residuals).max() <= 1e-12 * abs(rows.y).max():  # an exact fit misses only by rounding
        return False

    # A row's own leverage is not known here. All get the mean, and the few that have far more are excused.
    leverage = terms / (fold_freedom - 1)
    excused = 0.3 * terms / training_rows
    variances = leverage / uncertainty.mean_weight + (1 if rows.weights is None else 1 / rows.weights)
    scores = residuals / np.sqrt(variances)
    margins = -stdtrit(uncertainty.degrees_of_freedom, _TAILS)[:, None] * uncertainty.sigma
    misses = np.vstack([scores < -margins, scores > margins, abs(scores) > margins])
    promised = np.concatenate([_TAILS, _TAILS, 2 * _TAILS])

    evidence = _evidence(misses, _PARTS, promised, excused)
    if rows.weights is not None:
        by_weight = misses.take(rows.weights.argsort(), axis=1)
        evidence = max(evidence, _evidence(by_weight, _PARTS_BY_WEIGHT, promised, excused))
    return evidence > (_CLEAR_IN_FEW_ROWS if training_rows < _FEW_ROWS else _CLEAR)


def _evidence(misses: Matrix, parts: Matrix, promised: Vector, excused: float) -> float:
    """The largest binomial log likelihood ratio, of a part's rate of misses against the nearest tolerable rate."""
    from scipy.special import rel_entr

    rows = misses.shape[1]
    spans = [(math.floor(start * rows), math.ceil(end * rows)) for start, end in parts.tolist()]
    sizes = np.array([[end - start] for start, end in spans])
    rates = np.array([[np.count_nonzero(kind[start:end]) for kind in misses] for start, end in spans]) / sizes
    tolerable = rates.clip(promised / _TOLERANCE - excused, promised * _TOLERANCE + excused)
    return float((sizes * (rel_entr(rates, tolerable) + rel_entr(1 - rates, 1 - tolerable))).max())
