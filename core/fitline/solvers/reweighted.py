"""An M-estimate, as in R's `MASS::rlm`: fit, measure the residuals' scale, and fit again until neither moves."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.data.quantiles import median
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.families.loss import ScaledLoss
from fitline.solvers.driver import Step
from fitline.solvers.lbfgs import lbfgs
from fitline.solvers.newton import newton
from fitline.solvers.problem import Problem

_MAD_OF_A_NORMAL = 0.6744897501960817


def reweighted(problem: Problem, theta: Vector) -> Iterator[Step]:
    """Each step carries the scale at which it was taken."""
    loss = problem.loss
    assert isinstance(loss, ScaledLoss)
    solver = newton if problem.has_hessian else lbfgs
    if not problem.data.without:  # a fold starts from the whole fit; the whole fit, from least squares
        theta = next(solver(problem, theta)).theta
    # Floors and tolerances come from a typical row: one wild value would swamp any sum.
    typical = median(np.concatenate(problem.data.blocks.gather(_sizes_of_y)))
    least_scale = 1e-13 * typical  # the MAD is 0 if over half the rows fit exactly
    rounding = (1e-15 * typical) ** 2
    scale = 0.0
    while True:
        scale_before = scale
        deviation = median_over_rows(problem.data, partial(_absolute_residuals, problem.coefficients(theta)))
        scale = max(deviation / _MAD_OF_A_NORMAL, least_scale)
        problem = problem.with_loss(loss.with_scale(scale))
        *_, step = islice(solver(problem, theta), 2)  # two steps are enough, since the scale will move again
        theta = step.theta
        gap_in_scale = 0.01 * (scale - scale_before) ** 2
        gap = max(step.gap, gap_in_scale) - rounding
        fits_exactly = scale == scale_before == least_scale
        if gap < 0 or fits_exactly:
            gap = 0
        relative_gap = gap / scale**2
        yield Step(theta, step.value, relative_gap * max(step.value, problem.least_value), "irls", scale)


def _sizes_of_y(batch: Batch) -> Vector:
    """Of about a thousand rows, leaving out zeros. The tiny last value serves if all are zero."""
    stride = len(batch) // 1000 + 1
    sizes = abs(batch.y[::stride])
    return np.append(sizes[sizes > 0], 1e-100)


def _absolute_residuals(coefficients: Matrix, batch: Batch) -> Vector:
    return np.asarray(abs(batch.y - batch.eta(coefficients)[0]))


def median_over_rows(data: Dataset, values_of: Callable[[Batch], Vector]) -> float:
    """The median that repeating each row by its weight would give."""

    def counted(batch: Batch) -> tuple[Vector, Vector]:
        if batch.weights is None:
            return values_of(batch), np.ones(1)
        counts = batch.weights > 0
        return values_of(batch)[counts], batch.weights[counts]

    parts = data.blocks.gather(data.masked(counted))
    values = np.concatenate([values for values, _ in parts])
    weights = np.concatenate([weights for _, weights in parts])
    if weights.min() == weights.max():
        return median(values)
    order = values.argsort()
    cumulative = weights[order].cumsum()
    around_half = cumulative[-1] * np.array([0.5 - 1e-12, 0.5 + 1e-12])  # two values, if half falls between them
    middle = cumulative.searchsorted(around_half)
    return float(values[order[middle]].mean())
