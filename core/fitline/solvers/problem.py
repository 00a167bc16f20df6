"""The objective that solvers minimise: the weighted mean loss, plus the penalty.

A solver sees a flat vector `theta` of the free coefficients, on standardised terms, and nothing of blocks or columns.
"""

import copy
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import islice
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.design.batch import Batch
from fitline.design.dataset import MOST_DENSE, Dataset
from fitline.design.scales import standardise
from fitline.families.links import IDENTITY
from fitline.families.loss import CurvatureRule, Loss
from fitline.solvers.penalty import Penalty

Units: TypeAlias = Literal["standard", "scaled", "raw"]  # of `theta`: centred and scaled, scaled only, the user's own
Grams: TypeAlias = dict[tuple[int, int], Matrix]  # X' D X for each pair of outputs, as a mean over rows

_CURVATURES_AT_ONCE = 2**21  # fifty classes have over a thousand for each row


class Point(NamedTuple):
    theta: Vector
    value: float  # the whole objective
    gradient: Vector  # of all but the l1 part, which has none


class Problem:
    """`terms` are those to estimate. `theta` lists them in the data set's order, for one output after another."""

    def __init__(self, data: Dataset, terms: Mask, penalty: Penalty, units: Units = "standard") -> None:
        self.data = data
        self.terms = terms
        self.penalty = penalty
        self.loss = data.loss
        self.units = units
        self.centre, self.scale = _centre_and_scale(data, units)
        self.recent: Grams | None = None  # the loss's curvature where it was last computed
        self._recent_at: Vector | None = None
        self._constant: float | None = None

        is_free = np.tile(terms, (self.loss.outputs, 1))
        if self.loss.outputs > 1:  # only differences between classes matter, so the first class is held at zero
            if penalty.on_all_terms:
                is_free[0, 0] = False  # a penalty pins down all but the intercepts
            else:
                is_free[0] = False
        self.free_outputs, places = np.nonzero(is_free[:, data.order])
        self.free_terms = data.order[places]
        self.size = len(places)

        l1, l2 = penalty.strengths(data.width)
        as_penalised = data.scales.penalty / self.scale  # from theta to the coefficient that the penalty sees
        self.lasso = (l1 * as_penalised)[self.free_terms]
        self.ridge = (l2 * as_penalised**2)[self.free_terms]

    @property
    def has_hessian(self) -> bool:
        """Whether it is small enough for a square matrix over `theta`."""
        return self.data.has_gram and self.size <= MOST_DENSE

    def with_loss(self, loss: Loss) -> "Problem":
        """The same terms and penalty, and the same recent curvature."""
        changed = copy.copy(self)
        if loss != self.loss:
            changed.loss = loss
            changed._recent_at = changed._constant = None
        return changed

    @property
    def constant(self) -> float:
        """The part of the total loss that no coefficient changes. An extra may."""
        if self._constant is None:
            has_none = self.loss.constant(np.ones(1)) is None
            if has_none or self.loss == self.data.loss:
                self._constant = self.data.moments.constant
            else:
                self._constant = self.data.reduce(partial(_total_constant, self.loss))
        return self._constant

    # Between `theta` and coefficients.

    def spread(self, theta: Vector) -> Matrix:
        """`theta` as (outputs, terms), with zeros for what is not free."""
        matrix = np.zeros((*theta.shape[:-1], self.loss.outputs, self.data.width))
        matrix[..., self.free_outputs, self.free_terms] = theta
        return matrix

    def pick(self, matrix: Matrix) -> Vector:
        """The reverse of `spread`."""
        return matrix[self.free_outputs, self.free_terms]

    def coefficients(self, theta: Vector) -> Matrix:
        """The coefficients of the terms as encoded."""
        coefficients = self.spread(theta) / self.scale
        coefficients[..., 0] -= coefficients @ self.centre
        return coefficients

    def theta_of(self, coefficients: Matrix) -> Vector:
        """The reverse of `coefficients`."""
        standard = coefficients * self.scale
        standard[:, 0] += coefficients @ self.centre
        return self.pick(standard)

    @cached_property
    def null(self) -> Vector:
        """The best fit that uses no feature."""
        return self.theta_of(self.data.null_coefficients())

    def of_output(self, output: int) -> slice:
        """Where one output's coefficients are in `theta`."""
        return slice(self._output_starts[output], self._output_starts[output + 1])

    @cached_property
    def _output_starts(self) -> list[int]:
        return list(np.searchsorted(self.free_outputs, np.arange(self.loss.outputs + 1)))

    # The value and the gradient.

    @cached_property
    def least_value(self) -> float:
        """Tolerances are relative to the objective, or to this once a perfect fit takes that to zero."""
        moments = self.data.whole.moments
        if self.loss.link is IDENTITY:  # the loss is in the target's units, squared
            rounding = max(1e-12 * moments.outcome_squares / moments.weight, 1e-17 * self.data.y_centre**2)
        else:
            rounding = 1e-8 * abs(moments.constant) / moments.weight
        all_but_certain = 1e-6 * moments.rate if self.loss.can_separate else 0.0
        return max(rounding, all_but_certain, 1e-200)

    def at(self, theta: Vector) -> Point:
        """One pass over the rows."""
        value, gradient = self._loss_at(theta)
        if self.penalty.l1 or self.penalty.l2:
            value += self.penalty_at(theta)
            gradient = gradient + self.ridge * theta
        return Point(theta, float(value), gradient)

    def penalty_at(self, theta: Vector) -> float:
        return float(self.ridge @ theta**2 / 2 + self.lasso @ abs(theta))

    def total_loss(self, coefficients: Matrix) -> float:
        """Summed over the rows, without the penalty."""
        mean_loss, _ = self._loss_at(self.theta_of(coefficients))
        return mean_loss * self.data.moments.weight

    def _loss_at(self, theta: Vector) -> tuple[float, Vector]:
        moments = self.data.moments
        sums = self.data.reduce(partial(_gradient_then_loss, self.loss, self.coefficients(theta)))
        by_term, total_loss = sums[:-1], sums[-1]
        gradient = standardise(by_term.reshape(self.loss.outputs, -1), self.centre, self.scale)
        return (total_loss + self.constant) / moments.weight, self.pick(gradient) / moments.weight

    # The curvature.

    def hessian(self, theta: Vector) -> Matrix:
        if theta is not self._recent_at:
            self.recent = self.grams(theta, self.loss.curvatures)
            self._recent_at = theta
        return self.recent_hessian()

    def recent_hessian(self) -> Matrix:
        """The Hessian as last computed; before that, at the null fit, where it needs no pass over the rows."""
        if self.recent is None:
            mean_gram = self.data.moments.gram / self.data.moments.weight
            self.recent = {(a, b): curvature * mean_gram for a, b, curvature in self._null_curvatures()}
        return self._with_ridge(self.assemble(self.recent))

    def information(self, theta: Vector, rule: CurvatureRule | None = None) -> Matrix:
        """The expected Hessian, or the one by another rule."""
        if rule is None and self.loss.is_canonical:
            return self.hessian(theta)
        return self._with_ridge(self.assemble(self.grams(theta, rule or self.loss.expected_curvatures)))

    def diagonal(self, theta: Vector) -> Vector:
        """The Hessian's diagonal, for problems too wide for the rest of it."""
        sums, squares = self.data.reduce(partial(_curved_sums_and_squares, self.loss, self.coefficients(theta)))
        return self._standardised_diagonal(sums, squares)

    def null_diagonal(self) -> Vector:
        """The same at the null fit, with no pass over the rows."""
        moments = self.data.moments
        own = [curvature for _, _, curvature in islice(self._null_curvatures(), self.loss.outputs)]
        return self._standardised_diagonal(np.outer(own, moments.sums), np.outer(own, moments.squares))

    def grams(self, theta: Vector, rule: CurvatureRule, power: int = 1) -> Grams:
        """X' D X for each diagonal that `rule(y, eta)` yields, times the row weights to this power."""
        for_one_row = rule(np.ones(1), np.zeros((self.loss.outputs, 1)))
        pairs = [(a, b) for a, b, _ in for_one_row]
        sums = self.data.reduce(partial(_grams, rule, self.coefficients(theta), power, len(pairs)))
        return dict(zip(pairs, sums / self.data.moments.weight, strict=True))

    def assemble(self, grams: Grams) -> Matrix:
        """One matrix over `theta`."""
        if self.loss.outputs == 1:
            return self.block(grams[0, 0], 0, 0)
        matrix = np.zeros((self.size, self.size))
        for (a, b), gram in grams.items():
            rows, columns = self.of_output(a), self.of_output(b)
            matrix[rows, columns] = self.block(gram, a, b)
            matrix[columns, rows] = matrix[rows, columns].T
        return matrix

    def block(self, gram: Matrix, a: int, b: int) -> Matrix:
        """A matrix over all encoded terms, as one over output a's part of `theta` and output b's."""
        rows = self.free_terms[self.of_output(a)]
        columns = self.free_terms[self.of_output(b)]
        on_one_side = standardise(gram, self.centre, self.scale).T[rows]
        return standardise(on_one_side, self.centre, self.scale).take(columns, axis=1)

    def _with_ridge(self, matrix: Matrix) -> Matrix:
        """Changes `matrix`."""
        matrix.flat[:: self.size + 1] += self.ridge  # its diagonal
        return matrix

    def _null_curvatures(self) -> Iterator[tuple[int, int, float]]:
        moments = self.data.moments
        eta = self.data.null_coefficients()[:, :1] + np.log(moments.exposure / moments.weight)
        for a, b, curvature in self.loss.expected_curvatures(eta[0], eta):
            yield a, b, curvature[0]

    def _standardised_diagonal(self, sums: Matrix, squares: Matrix) -> Vector:
        centred_squares = squares - 2 * self.centre * sums + self.centre**2 * sums[:, :1]
        diagonal = self.pick(centred_squares / self.scale**2) / self.data.moments.weight
        return np.maximum(diagonal, 0) + self.ridge


def _centre_and_scale(data: Dataset, units: Units) -> tuple[Vector, Vector]:
    match units:
        case "standard":
            return data.scales.centre, data.scales.scale
        case "scaled":
            return np.zeros(data.width), data.scales.scale
        case "raw":
            return -data.shift, np.ones(data.width)


def _gradient_then_loss(loss: Loss, coefficients: Matrix, batch: Batch) -> Vector:
    """As one vector, so that blocks' results simply add."""
    values, slopes = loss.evaluate(batch.y, batch.eta(coefficients))
    return np.append(batch.transposed_times(batch.weigh(slopes)), batch.total(values))


def _total_constant(loss: Loss, batch: Batch) -> float:
    return batch.total(loss.constant(batch.y))


def _curved_sums_and_squares(loss: Loss, coefficients: Matrix, batch: Batch) -> Matrix:
    curvatures = batch.weigh(loss.diagonal(batch.y, batch.eta(coefficients)))
    return np.array([batch.transposed_times(curvatures), batch.squared().transposed_times(curvatures)])


def _grams(rule: CurvatureRule, coefficients: Matrix, power: int, count: int, batch: Batch) -> Matrix:
    grams = np.zeros((count, batch.width, batch.width))
    step = max(_CURVATURES_AT_ONCE // count, 1024)
    for first in range(0, len(batch), step):
        rows = batch if len(batch) <= step else batch.take(slice(first, first + step))
        diagonals = np.array([diagonal for _, _, diagonal in rule(rows.y, rows.eta(coefficients))])
        if rows.weights is not None:
            diagonals = diagonals * rows.weights**power
        grams += rows.grams(diagonals)
    return grams
