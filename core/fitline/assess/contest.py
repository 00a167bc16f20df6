"""Whether a curved model beats the straight one by more than chance: a paired test on the same held-out rows."""

import math
from functools import partial

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.assess.validation import FoldFit
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.design.moments import FOLDS

_ENOUGH_ROWS = 1000  # held out, for scores that are worth reporting
_MOST_ROWS = 100_000  # compared in one fold
_TRIMMED = 0.01  # at each end

# Where the fitted rows leave no doubt of a curve or a pair, any held-out gain will do. Elsewhere a gain is only that of
# shrinking, which nearly every table allows a little of, and it must be large to be worth the p-values that it costs.
_NEEDED_OF_SHRINKING = 3.0  # in standard errors
_WORTHWHILE = 0.02  # of the straight model's error
_MARGIN = 2.0  # standard errors beyond what is needed, or short of it, to stop before the last fold

# A few huge errors may decide the total. A steady gain outweighs them if they could be chance and cost at most this.
_CHANCE_LOSS = -1.0  # in standard errors
_BEARABLE_LOSS = 0.3  # of the straight model's error


class Contest:
    """Folds are added until the answer is clear."""

    def __init__(self, data: Dataset, evidence_a_row: float, is_straight_crowded: bool) -> None:
        """A straight model with too many terms for its rows has no sound p-values to lose, so any gain will do."""
        self._data = data
        self._evidence_a_row = evidence_a_row
        self._is_straight_crowded = is_straight_crowded
        self._errors = np.empty((2, 0))  # for each row, the straight model's and the curved one's
        self._structures: list[bool] = []

    def add(self, straight: FoldFit, curved: FoldFit, has_structure: bool) -> None:
        stride = self._data.rows // (FOLDS * _MOST_ROWS) + 1
        errors = self._data.blocks.gather(partial(_errors, straight, curved, stride))
        self._errors = np.hstack([self._errors, *errors])
        self._structures.append(has_structure)

    @property
    def is_won(self) -> bool:
        return self._lead > 0

    @property
    def is_decided(self) -> bool:
        return self._errors.shape[1] >= _ENOUGH_ROWS and abs(self._lead) > _MARGIN

    @property
    def _lead(self) -> float:
        """The gain in standard errors, less what is needed."""
        before, after = self._errors
        gain = standard_gain(before, after) * math.sqrt(self._evidence_a_row)
        most_have_structure = 2 * self._structures.count(True) >= len(self._structures)
        if self._is_straight_crowded or most_have_structure:
            return gain
        is_worthwhile = after.sum() < (1 - _WORTHWHILE) * before.sum()
        return (gain if is_worthwhile else min(gain, 0)) - _NEEDED_OF_SHRINKING


def standard_gain(before: Vector, after: Vector) -> float:
    """The mean fall in the rows' errors, over its standard error.

    A few huge errors can hide a steady gain, so it is also measured with those drawn in.
    """
    gains = np.nan_to_num(before - after).clip(-1e150, 1e150)
    plain = _mean_over_its_error(gains)
    is_clear_loss = plain < _CHANCE_LOSS or after.sum() > (1 + _BEARABLE_LOSS) * before.sum()
    if is_clear_loss or not len(gains):
        return plain
    low, high = np.quantile(gains, [_TRIMMED, 1 - _TRIMMED])
    steady = _mean_over_its_error(gains.clip(low, high))
    return max(plain, steady)


def _mean_over_its_error(values: Vector) -> float:
    spread = values.std() if len(values) > 1 else 0
    return float(values.mean() / spread * math.sqrt(len(values) - 1)) if spread > 0 else 0.0


def _errors(straight: FoldFit, curved: FoldFit, stride: int, batch: Batch) -> Matrix:
    rows = batch.take(np.flatnonzero(batch.folds == straight.fold)[::stride])
    errors = [_row_errors(fit, rows) for fit in (straight, curved)]
    return rows.weigh(np.array(errors))


def _row_errors(fit: FoldFit, rows: Batch) -> Vector:
    """A log target is judged in logs, as it is fitted. In its own units, its few largest rows would decide."""
    eta = fit.solution.eta(rows)
    if fit.scorer.target.log:
        return fit.scorer.loss.values(rows.y, eta)
    return fit.scorer.row_errors(rows.y, eta)
