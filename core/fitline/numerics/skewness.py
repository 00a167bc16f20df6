"""How lopsided some values are."""

import numpy as np

from fitline.arrays import Vector


def skewness(values: Vector) -> float:
    """The mean cube of the standardised values; 0 if they do not vary."""
    standardised = (values - values.mean()) / (values.std() or 1)
    return float(np.mean(standardised**2 * standardised))  # a power of 3 takes many times as long
