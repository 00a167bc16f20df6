"""A smooth curve through a few noisy estimates, which bends only as far as they give evidence for."""

import numpy as np

from fitline.arrays import Vector

_PRIOR_VARIANCES = np.append(0, np.logspace(-3, 4, 22))


def smooth(at: Vector, estimates: Vector, variances: Vector) -> Vector:
    """The posterior mean of a Gaussian process at the rising places `at`, for estimates of about unit size.

    The kernel is Matérn's 3/2. Its variance is the likeliest of several, of which the first gives a constant.
    """
    if len(at) == 1:
        return estimates
    mean = np.average(estimates, weights=1 / variances)
    distances = 3 * abs(at[:, None] - at) / (at[-1] - at[0])
    kernel = (1 + distances) * np.exp(-distances)

    # In these coordinates the noise is independent with variance 1, and so each is shrunk on its own.
    errors = np.sqrt(variances)
    eigenvalues, eigenvectors = np.linalg.eigh(kernel / np.outer(errors, errors))
    coordinates = (estimates - mean) / errors @ eigenvectors
    totals = 1 + np.outer(_PRIOR_VARIANCES, np.maximum(eigenvalues, 0))
    deviances = (np.log(totals) + coordinates**2 / totals).sum(axis=1)
    kept = 1 - 1 / totals[deviances.argmin()]
    return np.asarray(mean + errors * (eigenvectors @ (kept * coordinates)))
