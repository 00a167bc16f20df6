"""From a fit in logs back to the target's own units."""

import numpy as np

from fitline.arrays import Vector
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.design.solution import Solution
from fitline.features.target import Target


def mean_factor(data: Dataset, target: Target, solution: Solution) -> float:
    """What turns exp(eta), which is near the median, into the mean: the actual total over the predicted one.

    Duan's smearing estimate would not do: it misses the total where the spread of the logs is uneven. A robust fit is
    asked to ignore far values, which would decide a total, so it has no factor.
    """
    if not target.log or target.family.guess != "mean":
        return 1.0
    highest = data.highest_target()

    def totals(batch: Batch) -> Vector:
        eta = np.minimum(solution.eta(batch)[0], highest)  # or one wild prediction would shrink all the others
        return np.array([batch.total(np.exp(batch.y)), batch.total(np.exp(eta))])

    actual, predicted = data.reduce(totals)
    return float(actual / predicted) if predicted > 1e-100 * actual else 1.0
