"""Least squares as a problem over the rows' sums, and the choice between it and the general one."""

from functools import cached_property

import numpy as np

from fitline.arrays import Mask, Matrix, Vector, dot
from fitline.design.dataset import Dataset
from fitline.design.scales import standardise
from fitline.solvers.penalty import Penalty
from fitline.solvers.problem import Problem, Units


class GramProblem(Problem):
    """Squared loss needs the rows once: after X' X and X' y, a step costs the same for thirty rows or a million."""

    @cached_property
    def _gram(self) -> Matrix:
        if self.units == "standard":
            return self.data.correlations.take(self.free_terms, axis=0).take(self.free_terms, axis=1)
        return self.block(self.data.moments.gram / self.data.moments.weight, 0, 0)

    @cached_property
    def _cross(self) -> Vector:
        moments = self.data.moments
        return self.pick(standardise(moments.cross / moments.weight, self.centre, self.scale))

    @cached_property
    def _origin(self) -> Vector:
        """The moments are of y less its centre, so `theta` is measured from an intercept of that centre."""
        return np.where(self.free_terms == 0, self.data.y_centre, 0)

    def _loss_at(self, theta: Vector) -> tuple[float, Vector]:
        moments = self.data.moments
        theta = theta - self._origin
        gradient = self._gram @ theta - self._cross
        mean_squared_error = moments.outcome_squares / moments.weight + dot(gradient - self._cross, theta)
        return max(mean_squared_error / 2, 0.0), gradient

    def hessian(self, theta: Vector) -> Matrix:
        return self.recent_hessian()

    def recent_hessian(self) -> Matrix:
        return self._with_ridge(self._gram.copy())


def pose(data: Dataset, terms: Mask, penalty: Penalty, units: Units = "standard") -> Problem:
    """The quickest kind of problem that suits the loss and the width."""
    kind = GramProblem if data.loss.is_quadratic and data.has_gram else Problem
    return kind(data, terms, penalty, units)
