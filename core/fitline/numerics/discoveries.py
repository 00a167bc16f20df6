"""Which of many tests to believe. Among twenty of pure noise, one p-value under 0.05 is to be expected."""

import numpy as np

from fitline.arrays import Mask, Vector


def discoveries(p_values: Vector, false_share: float) -> Mask:
    """Benjamini and Hochberg's rule: of those that it picks, about this share at most are chance."""
    ordered = np.sort(p_values)
    limits = false_share * np.arange(1, len(ordered) + 1) / len(ordered)
    cutoff = ordered[ordered <= limits].max(initial=-1)
    return np.asarray(p_values <= cutoff)
