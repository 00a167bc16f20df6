"""Whether two sets of counts differ, and by how much. `old` are the training rows in each bin, and `new` the later."""

import numpy as np
from scipy.special import chdtrc, xlogy

from fitline.arrays import Mask, Matrix, Vector

_LEAST_EXPECTED = 5  # rows in a bin, for χ² to hold


def stability_index(old: Vector, new: Vector) -> float:
    """The sum of (q - p) log(q / p) over the bins' shares. An empty bin counts as half a row, which keeps it finite."""
    if not old.sum() or not new.sum():
        return 0.0
    is_used = (old > 0) | (new > 0)
    p = old[is_used] / old.sum()
    q = new[is_used] / new.sum()
    # Half a row of a small file can be more than the other side's whole share.
    p = np.where(p > 0, p, np.minimum(0.5 / old.sum(), q))
    q = np.where(q > 0, q, np.minimum(0.5 / new.sum(), p))
    return float(((q - p) * np.log(q / p)).sum())


def share_p_value(old: float, old_rows: float, new: float, new_rows: float) -> float:
    """The chance of two shares so far apart, if both sets of rows are of one kind."""
    return _least_p_value(np.array([old]), old_rows, np.array([new]), new_rows)


def ordered_p_value(old: Vector, new: Vector) -> float:
    """For the bins of a number. Each run of neighbouring bins is tried, which finds a shift and a change of spread."""
    ends, starts = np.tril_indices(len(old), k=-1)
    old_below = old.cumsum() - old
    new_below = new.cumsum() - new
    in_old = old_below[ends] - old_below[starts]
    in_new = new_below[ends] - new_below[starts]
    return _least_p_value(in_old, old.sum(), in_new, new.sum())


def labelled_p_value(old: Vector, new: Vector, is_unnamed: Mask) -> float:
    """For labels: each alone, and all together. Rare ones are pooled with those that training did not name."""
    old_rows, new_rows = old.sum(), new.sum()
    if not old_rows or not new_rows:
        return 1.0
    alone = _least_p_value(old[~is_unnamed], old_rows, new[~is_unnamed], new_rows)

    expected_of_fewer = (old + new) * min(old_rows, new_rows) / (old_rows + new_rows)
    is_pooled = is_unnamed | (expected_of_fewer < _LEAST_EXPECTED)
    counts = np.array([np.append(side[~is_pooled], side[is_pooled].sum()) for side in (old, new)])
    freedom = np.count_nonzero(counts.sum(axis=0)) - 1
    expected = np.outer([old_rows, new_rows], counts.sum(axis=0)) / (old_rows + new_rows)
    together = chdtrc(freedom, _deviance(counts, expected).sum()) if freedom else 1.0
    return min(2 * min(alone, float(together)), 1.0)


def _least_p_value(old: Vector, old_rows: float, new: Vector, new_rows: float) -> float:
    """Of several 2 x 2 tables, times their number (Bonferroni). Each has the G-test, with Yates's correction."""
    if not old_rows or not new_rows or not len(old):
        return 1.0
    both = np.clip((old + new) / (old_rows + new_rows), 0, 1)
    expected = np.array([both * old_rows, (1 - both) * old_rows, both * new_rows, (1 - both) * new_rows])
    excess = np.array([old, old_rows - old, new, new_rows - new]) - expected
    corrected = expected + np.sign(excess) * np.maximum(abs(excess) - 0.5, 0)
    return min(len(old) * float(chdtrc(1, _deviance(corrected, expected).max())), 1.0)


def _deviance(observed: Matrix, expected: Matrix) -> Vector:
    """For each column, 2 sum(o log(o / e))."""
    ratios = np.divide(observed, expected, out=np.ones_like(expected), where=expected > 0)
    return np.asarray(np.maximum(2 * xlogy(observed, ratios).sum(axis=0), 0))
