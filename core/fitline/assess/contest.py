"""Whether a curved model beats the straight one by more than chance: a paired test on the same held-out rows."""

import math
from functools import partial

import numpy as np

from fitline.arrays import Vector
from fitline.assess.validation import FoldFit
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.design.moments import FOLDS

_ENOUGH_ROWS = 1000  # held out, for scores that are worth reporting
_MOST_ROWS = 100_000  # compared in one fold
_TRIMMED = 0.01  # at each end

# In standard errors. Less is asked where the fitted rows themselves leave no doubt of a curve or a pair.
_NEEDED, _NEEDED_WITH_STRUCTURE = 2.3, 1.0
_MARGIN = 1.0  # beyond what is needed, or short of it, to stop before the last fold


class Contest:
    """Folds are added until the answer is clear."""

    def __init__(self, data: Dataset, evidence_a_row: float) -> None:
        self._data = data
        self._evidence_a_row = evidence_a_row
        self._gains = np.empty(0)  # for each row, the straight model's error less the curved one's
        self._structures: list[bool] = []

    def add(self, straight: FoldFit, curved: FoldFit, has_structure: bool) -> None:
        stride = self._data.rows // (FOLDS * _MOST_ROWS) + 1
        gains = self._data.blocks.gather(partial(_gains, straight, curved, stride))
        self._gains = np.concatenate([self._gains, *gains])
        self._structures.append(has_structure)

    @property
    def is_won(self) -> bool:
        return self._lead > 0

    @property
    def is_decided(self) -> bool:
        return len(self._gains) >= _ENOUGH_ROWS and abs(self._lead) > _MARGIN

    @property
    def _lead(self) -> float:
        """The gain in standard errors, less what is needed."""
        has_structure = np.mean(self._structures) >= 0.5
        gain = standard_gain(self._gains) * math.sqrt(self._evidence_a_row)
        return gain - (_NEEDED_WITH_STRUCTURE if has_structure else _NEEDED)


def standard_gain(gains: Vector) -> float:
    """The mean over its standard error.

    A few huge errors can hide a steady gain, so it is also measured with those drawn in. That never turns a loss into
    a gain.
    """
    gains = np.nan_to_num(gains).clip(-1e150, 1e150)
    plain = _mean_over_its_error(gains)
    if plain <= 0:
        return plain
    drawn_in = gains.clip(*np.quantile(gains, [_TRIMMED, 1 - _TRIMMED]))
    return max(plain, _mean_over_its_error(drawn_in))


def _mean_over_its_error(values: Vector) -> float:
    spread = values.std() if len(values) > 1 else 0
    return float(values.mean() / spread * math.sqrt(len(values) - 1)) if spread > 0 else 0.0


def _gains(straight: FoldFit, curved: FoldFit, stride: int, batch: Batch) -> Vector:
    rows = batch.take(np.flatnonzero(batch.folds == straight.fold)[::stride])
    before, after = (fit.scorer.row_errors(rows.y, fit.solution.eta(rows)) for fit in (straight, curved))
    return rows.weigh(before - after)
