"""The solvers' inner loops, in which each step needs the one before, so numpy cannot vectorise them."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import njit, types

import fitline.design.sparse  # noqa: F401  (so that `warm` compiles its kernels too)
from fitline.arrays import Codes, Indices, Matrix, Vector
from fitline.families import FAMILIES
from fitline.numerics.compiled import CSR, MATRIX, OUT_MATRIX, OUT_VECTOR, VECTOR, function_pointer, kernel

_SLOPE = types.void(types.float64, OUT_VECTOR, types.float64)
_ROWS = (MATRIX, *CSR, VECTOR, VECTOR, MATRIX, MATRIX)


@cache
def compiled_slope(row_slope: Callable[[float, Vector, float], None]) -> Any:
    """A loss's `row_slope` as a function pointer. As a value of one fixed type, it leaves `descend` cacheable."""
    return function_pointer(_SLOPE, row_slope)


def warm() -> None:
    """Compile every kernel into the cache, so that no training waits for the compiler."""
    for family in FAMILIES.values():
        class_counts = (0, 2, 3) if family.takes_classes else (0,)
        if family.takes_descent:
            for classes in class_counts:
                compiled_slope(family.loss(classes).row_slope)


@njit(inline="always")  # type: ignore[untyped-decorator]
def _catch_up(theta: Matrix, shrink: Matrix, drift: Matrix, term: int, steps: int) -> None:
    """Apply theta <- shrink * theta - drift to one term, `steps` times at once."""
    if steps == 0:
        return
    for output in range(len(theta)):
        keep = shrink[output, term]
        if keep == 1:
            theta[output, term] -= steps * drift[output, term]
        else:
            kept = keep**steps
            theta[output, term] = kept * theta[output, term] - drift[output, term] * (1 - kept) / (1 - keep)


@kernel(types.FunctionType(_SLOPE), types.float64, *_ROWS, types.intp, MATRIX, MATRIX, MATRIX, OUT_MATRIX)
def descend(
    slope: Callable[[float, Vector, float], None],
    extra: float,
    dense: Matrix,
    starts: Indices,
    terms: Codes,
    values: Vector,
    y: Vector,
    weights: Vector,
    offset: Matrix,
    anchor: Matrix,
    batch_size: int,
    rate: Matrix,
    shrink: Matrix,
    drift: Matrix,
    theta: Matrix,
) -> None:
    """For each batch of rows in turn: theta <- shrink * theta - drift - rate * mean((slope - anchor) * weight * x).

    `starts`, `weights`, `offset` and `anchor` may be empty. A sparse term takes its shrink and drift only when a row
    needs it, so a step costs what its rows hold, not what the vocabulary holds.
    """
    outputs = len(theta)
    width = dense.shape[1]
    has_sparse = len(starts) > 0
    is_pulled = shrink.min() < 1 or drift.any()
    eta = np.empty(outputs)
    errors = np.empty((min(batch_size, len(y)), outputs))
    step = 0
    taken = np.zeros(theta.shape[1], np.intp)  # for each sparse term, the steps of shrink and drift that it has had
    for first in range(0, len(y), batch_size):
        size = min(batch_size, len(y) - first)

        # Each row's error, at the coefficients as they stand.
        for place in range(size):
            row = first + place
            for output in range(outputs):
                total = theta[output, 0] + (offset[output, row] if len(offset) else 0.0)
                for column in range(width):
                    total += theta[output, column + 1] * dense[row, column]
                eta[output] = total
            if has_sparse:
                for entry in range(starts[row], starts[row + 1]):
                    term = terms[entry]
                    _catch_up(theta, shrink, drift, term, step - taken[term])
                    taken[term] = step
                    for output in range(outputs):
                        eta[output] += theta[output, term] * values[entry]
            slope(y[row], eta, extra)  # overwrites eta
            share = (weights[row] if len(weights) else 1.0) / size
            for output in range(outputs):
                errors[place, output] = (eta[output] - (anchor[output, row] if len(anchor) else 0.0)) * share

        # The part of the step that does not depend on the rows.
        step += 1
        if is_pulled:
            for output in range(outputs):
                for term in range(width + 1):
                    theta[output, term] = shrink[output, term] * theta[output, term] - drift[output, term]

        # The part that does.
        for place in range(size):
            row = first + place
            for output in range(outputs):
                error = errors[place, output]
                theta[output, 0] -= rate[output, 0] * error
                for column in range(width):
                    theta[output, column + 1] -= rate[output, column + 1] * dense[row, column] * error
            if has_sparse:
                for entry in range(starts[row], starts[row + 1]):
                    term = terms[entry]
                    _catch_up(theta, shrink, drift, term, step - taken[term])
                    taken[term] = step
                    for output in range(outputs):
                        theta[output, term] -= rate[output, term] * values[entry] * errors[place, output]

    for term in range(width + 1, theta.shape[1]):
        _catch_up(theta, shrink, drift, term, step - taken[term])


@kernel(MATRIX, VECTOR, types.intp, types.float64, OUT_VECTOR, OUT_VECTOR)
def sweep(hessian: Matrix, lasso: Vector, sweeps: int, enough: float, theta: Vector, gradient: Vector) -> bool:
    """Minimise a quadratic plus lasso @ |theta| one coordinate at a time, keeping `gradient` up to date.

    Returns whether a whole sweep gained less than `enough`.
    """
    for _ in range(sweeps):
        gained = 0.0
        for j in range(len(theta)):
            curvature = hessian[j, j]
            if curvature > 0:
                pull = theta[j] * curvature - gradient[j]
                soft_thresholded = max(pull - lasso[j], 0.0) + min(pull + lasso[j], 0.0)
                best = soft_thresholded / curvature
                move = best - theta[j]
                if move != 0:
                    theta[j] = best
                    gained += curvature * move**2 / 2
                    for k in range(len(theta)):
                        gradient[k] += hessian[j, k] * move
        if gained <= enough:
            return True
    return False
