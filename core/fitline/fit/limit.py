"""Separation by some levels, without bias in the other terms.

The ridge that holds a level finite leaves its rows predicting a few cases that they lack, and the other terms make up
for those. As the ridge fades, the level runs off, but the other terms settle: on what R's `glm` reports.
"""

from dataclasses import replace

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.fit.result import Fit, as_encoded
from fitline.numerics.linalg import Cholesky
from fitline.solvers.choice import exact_steps, most_exact_steps
from fitline.solvers.driver import run
from fitline.solvers.problem import Problem

_FADED = 1e-7  # of the ridge. Along a separating direction, about that share of the curvature is then left
_FLAT = 0.01  # a direction that keeps less than this share of its curvature is a separating one
_TOL = 1e-15


def with_limit(fit: Fit) -> Fit:
    """A fit whose separated rows are predicted as by `fit`, and all others as by its `limit`."""
    held = fit.problem
    has_ridge_to_fade = held.penalty.terms is not None and not held.loss.keeps_ridge
    if not (has_ridge_to_fade and held.has_hessian and fit.run.converged):
        return fit
    theta = fit.run.last.theta
    curvature_of_rows = held.hessian(theta) - np.diag(held.ridge)

    faint_ridge = replace(held.penalty, l2=_FADED * held.penalty.l2)
    faded = Problem(held.data, held.terms, faint_ridge, held.units).with_loss(held.loss)
    faded.recent = held.recent
    found = run(exact_steps(faded, theta), _TOL, most_exact_steps(faded), faded.least_value)
    if not found.converged:
        return fit
    limit = Fit.of(faded, found, fit.basis, fit.separating)

    far_theta = found.last.theta
    way_back = _flat_part(theta - far_theta, curvature_of_rows, limit.problem.hessian(far_theta))
    coefficients = as_encoded(held.coefficients(far_theta + way_back), fit.basis)
    return replace(fit, problem=held.with_loss(limit.problem.loss), coefficients=coefficients, limit=limit)


def _flat_part(move: Vector, before: Matrix, after: Matrix) -> Vector:
    """The part of a move that lies along directions whose curvature `after` is nothing beside that `before`.

    Where a share s of the curvature is left, a round keeps _FLAT / (_FLAT + s) of the move: nearly all, or nearly none.
    """
    slight = _FLAT * before
    solve = Cholesky(after + slight)
    for _ in range(3):
        move = solve(slight @ move)
    return move
