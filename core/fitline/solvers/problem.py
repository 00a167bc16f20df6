"""The objective that solvers minimise: weighted mean loss + l2 / 2 * sum(b^2) + l1 * sum(|b|).

A solver sees a flat vector `theta` of the free coefficients, on standardised terms, and nothing of blocks or columns.
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from fitline.arrays import Mask, Matrix, Vector, dot
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset, standardise
from fitline.families.links import IDENTITY
from fitline.families.loss import CurvatureRule, Loss

Units: TypeAlias = Literal["standard", "scaled", "raw"]  # of `theta`: centred and scaled, scaled only, the user's own
Grams: TypeAlias = dict[tuple[int, int], Matrix]  # X' D X for each pair of outputs, as a mean over rows


@dataclass(frozen=True)
class Penalty:
    l1: float = 0.0
    l2: float = 0.0
    terms: Mask | None = None  # those it falls on; by default, all but the intercept

    @property
    def on_all_terms(self) -> bool:
        return self.terms is None and (self.l1 > 0 or self.l2 > 0)


class Point(NamedTuple):
    theta: Vector
    value: float  # the whole objective
    gradient: Vector  # of all but the l1 part, which has none


class Problem:
    def __init__(self, data: Dataset, terms: Mask, penalty: Penalty, units: Units = "standard") -> None:
        self.data, self.terms, self.penalty, self.loss = data, terms, penalty, data.loss
        self.centre = {"standard": data.scales.centre, "scaled": np.zeros(data.width), "raw": -data.shift}[units]
        self.scale = np.ones(data.width) if units == "raw" else data.scales.scale
        self.units = units
        self.recent: Grams | None = None  # the loss's curvature where it was last computed
        self._recent_at: Vector | None = None

        free = np.tile(terms, (self.loss.outputs, 1))
        if self.loss.outputs > 1:  # only differences between classes matter, unless a penalty pins them down
            free[0, : 1 if penalty.on_all_terms else None] = False
        self.free_outputs, places = np.nonzero(free[:, data.order])
        self.free_terms = data.order[places]
        self.size = len(places)

        seen = data.scales.penalty / self.scale * (True if penalty.terms is None else penalty.terms)
        seen[0] = 0
        self.lasso, self.ridge = penalty.l1 * seen[self.free_terms], penalty.l2 * seen[self.free_terms] ** 2

    def spread(self, theta: Vector) -> Matrix:
        """`theta` as (outputs, terms), with zeros for what is not free."""
        matrix = np.zeros((*theta.shape[:-1], self.loss.outputs, self.data.width))
        matrix[..., self.free_outputs, self.free_terms] = theta
        return matrix

    def pick(self, matrix: Matrix) -> Vector:
        return matrix[self.free_outputs, self.free_terms]

    def coefficients(self, theta: Vector) -> Matrix:
        """The coefficients of the terms as encoded."""
        coefficients = self.spread(theta) / self.scale
        coefficients[..., 0] -= coefficients @ self.centre
        return coefficients

    def theta_of(self, coefficients: Matrix) -> Vector:
        standard = coefficients * self.scale
        standard[:, 0] += coefficients @ self.centre
        return self.pick(standard)

    @cached_property
    def null(self) -> Vector:
        return self.theta_of(self.data.null_coefficients())

    @cached_property
    def least_value(self) -> float:
        """Tolerances are relative to the objective, or to this once a perfect fit takes that to zero."""
        sums = self.data.whole.moments
        certain = 1e-6 * min(sums.cross[:, 0].sum() / sums.weight, 1) if self.loss.can_separate else 0.0
        if self.loss.link is IDENTITY:  # the loss is in the target's units, squared
            rounding = max(1e-12 * sums.outcome_squares / sums.weight, 1e-17 * self.data.y_centre**2)
        else:
            rounding = 1e-8 * abs(sums.constant) / sums.weight
        return max(rounding, certain, 1e-200)

    def with_loss(self, loss: Loss) -> "Problem":
        """The same terms and penalty, and the same recent curvature."""
        changed = copy.copy(self)
        changed.loss = loss
        return changed

    def at(self, theta: Vector) -> Point:
        value, gradient = self._loss_at(theta)
        if self.penalty.l1 or self.penalty.l2:
            value, gradient = value + self.penalty_at(theta), gradient + self.ridge * theta
        return Point(theta, float(value), gradient)

    def penalty_at(self, theta: Vector) -> float:
        return float(self.ridge @ theta**2 / 2 + self.lasso @ abs(theta))

    def total_loss(self, coefficients: Matrix) -> float:
        """Summed over the rows, without the penalty."""
        return self._loss_at(self.theta_of(coefficients))[0] * self.data.moments.weight

    def _loss_at(self, theta: Vector) -> tuple[float, Vector]:
        moments = self.data.moments
        sums = self.data.reduce(partial(_loss_and_gradient, loss=self.loss, coefficients=self.coefficients(theta)))
        gradient = standardise(sums[:-1].reshape(self.loss.outputs, -1), self.centre, self.scale)
        return (sums[-1] + moments.constant) / moments.weight, self.pick(gradient) / moments.weight

    def hessian(self, theta: Vector) -> Matrix:
        if theta is not self._recent_at:
            self.recent, self._recent_at = self.grams(theta, self.loss.curvatures), theta
        return self.recent_hessian()

    def information(self, theta: Vector, rule: CurvatureRule | None = None) -> Matrix:
        """The expected Hessian, or the one by another rule."""
        if rule is None and self.loss.is_canonical:
            return self.hessian(theta)
        information = self.assemble(self.grams(theta, rule or self.loss.expected_curvatures))
        information.flat[:: self.size + 1] += self.ridge
        return information

    def recent_hessian(self) -> Matrix:
        """The Hessian as last computed; before that, at the null fit, where it needs no pass over the rows."""
        if self.recent is None:
            mean = self.data.moments.gram / self.data.moments.weight
            self.recent = {(a, b): each * mean for a, b, each in self._null_curvatures()}
        hessian = self.assemble(self.recent)
        hessian.flat[:: self.size + 1] += self.ridge
        return hessian

    def _null_curvatures(self) -> Iterator[tuple[int, int, float]]:
        moments, eta = self.data.moments, self.data.null_coefficients()[:, :1]
        for a, b, each in self.loss.expected_curvatures(eta[0], eta):
            yield a, b, each[0] * moments.exposure / moments.weight

    def diagonal(self, theta: Vector) -> Vector:
        """The Hessian's diagonal, for problems too wide for the rest of it."""
        return self._centred(
            *self.data.reduce(partial(_diagonal, loss=self.loss, coefficients=self.coefficients(theta)))
        )

    def null_diagonal(self) -> Vector:
        own = [each for *_, each in islice(self._null_curvatures(), self.loss.outputs)]
        return self._centred(np.outer(own, self.data.moments.sums), np.outer(own, self.data.moments.squares))

    def _centred(self, sums: Matrix, squares: Matrix) -> Vector:
        centred = squares - 2 * self.centre * sums + self.centre**2 * sums[:, :1]
        return np.maximum(self.pick(centred / self.scale**2) / self.data.moments.weight, 0) + self.ridge

    def grams(self, theta: Vector, weigh: CurvatureRule, power: int = 1) -> Grams:
        """X' D X for each diagonal that `weigh(y, eta)` yields, times the row weights to this power."""
        coefficients = self.coefficients(theta)
        pairs = [(a, b) for a, b, _ in weigh(np.ones(1), np.zeros((self.loss.outputs, 1)))]
        grams = self.data.reduce(partial(_grams, weigh=weigh, coefficients=coefficients, power=power, count=len(pairs)))
        return dict(zip(pairs, grams / self.data.moments.weight, strict=True))

    def assemble(self, grams: Grams) -> Matrix:
        """One matrix over `theta`."""
        if self.loss.outputs == 1:
            return self.block(grams[0, 0], 0, 0)
        matrix, edges = np.zeros((self.size, self.size)), self.edges
        for (a, b), gram in grams.items():
            rows, columns = slice(edges[a], edges[a + 1]), slice(edges[b], edges[b + 1])
            matrix[rows, columns] = self.block(gram, a, b)
            matrix[columns, rows] = matrix[rows, columns].T
        return matrix

    @cached_property
    def edges(self) -> list[int]:
        """Output a has `theta[edges[a]:edges[a + 1]]`."""
        return list(np.searchsorted(self.free_outputs, np.arange(self.loss.outputs + 1)))

    def block(self, gram: Matrix, a: int, b: int) -> Matrix:
        rows, columns = (self.free_terms[self.edges[output] : self.edges[output + 1]] for output in (a, b))
        return standardise(standardise(gram, self.centre, self.scale)[:, rows].T, self.centre, self.scale)[:, columns]


class GramProblem(Problem):
    """Squared loss needs the rows once: after X' X and X' y, a step costs the same for thirty rows or a million."""

    @cached_property
    def _quadratic(self) -> tuple[Matrix, Vector, Vector]:
        data, free = self.data, self.free_terms
        if self.units == "standard":
            gram = data.correlations.take(free, axis=0).take(free, axis=1)
        else:
            gram = self.block(data.moments.gram / data.moments.weight, 0, 0)
        cross = self.pick(standardise(data.moments.cross / data.moments.weight, self.centre, self.scale))
        return gram, cross, np.where(free == 0, data.y_centre, 0)

    def _loss_at(self, theta: Vector) -> tuple[float, Vector]:
        (gram, cross, origin), moments = self._quadratic, self.data.moments
        theta = theta - origin
        gradient = gram @ theta - cross
        return max((moments.outcome_squares / moments.weight + dot(gradient - cross, theta)) / 2, 0.0), gradient

    def hessian(self, theta: Vector) -> Matrix:
        return self.recent_hessian()

    def recent_hessian(self) -> Matrix:
        hessian = self._quadratic[0].copy()
        hessian.flat[:: self.size + 1] += self.ridge
        return hessian


def pose(data: Dataset, terms: Mask, penalty: Penalty, units: Units = "standard") -> Problem:
    kind = GramProblem if data.loss.is_quadratic and data.has_gram else Problem
    return kind(data, terms, penalty, units)


def _loss_and_gradient(batch: Batch, loss: Loss, coefficients: Matrix) -> Vector:
    values, slopes = loss.evaluate(batch.y, batch.eta(coefficients))
    return np.append(batch.transposed_times(batch.weigh(slopes)), batch.total(values))


def _diagonal(batch: Batch, loss: Loss, coefficients: Matrix) -> Matrix:
    curvatures = batch.weigh(np.array([each for *_, each in loss.own_curvatures(batch.y, batch.eta(coefficients))]))
    return np.array([batch.transposed_times(curvatures), batch.squared().transposed_times(curvatures)])


def _grams(batch: Batch, weigh: CurvatureRule, coefficients: Matrix, power: int, count: int) -> Matrix:
    grams, size = np.zeros((count, batch.width, batch.width)), max(2**21 // count, 1024)
    for first in range(0, len(batch), size):  # fifty classes have over a thousand diagonals, so not all rows at once
        rows = batch if len(batch) <= size else batch.take(slice(first, first + size))
        diagonals = np.array([each for *_, each in weigh(rows.y, rows.eta(coefficients))])
        grams += rows.grams(diagonals if rows.weights is None else diagonals * rows.weights**power)
    return grams
