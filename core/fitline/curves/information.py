"""How much the rows say of each coefficient, and so how sure a penalised fit is of it.

A model may have tens of thousands of terms, but few matter much. Those, the leading terms, get their whole block of
X' W X. The rest get only its diagonal, which bounds time and memory on any table.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fitline.arrays import Indices, Matrix, Vector
from fitline.curves.rows import CurvedBatch, CurvedData
from fitline.design.batch import Batch
from fitline.design.scales import Scales
from fitline.executors.blocks import add_each
from fitline.families.links import IDENTITY
from fitline.families.loss import Loss
from fitline.numerics.linalg import Cholesky

_MOST_LEADING = 400
_LEAST_SIGNAL = 0.05  # prior variance over sampling variance, below which a term hardly bears on the others
_SINGLE_ROUNDING = 2e-6  # X' W X is summed in single precision, for twice the speed; this covers its error


@dataclass(frozen=True)
class Information:
    """Of one output, over the standardised terms."""

    diagonal: Vector
    leading: Indices
    gram: Matrix  # of the leading terms


def measure_information(
    data: CurvedData, sample: CurvedData, loss: Loss, coefficients: Matrix, prior: Vector
) -> list[Information]:
    """For each output. `prior` is each term's variance over the noise's. The Gram matrices come from `sample`."""
    diagonals = _diagonals(data, data.scales, loss, coefficients)
    sampled = diagonals if sample is data else _diagonals(sample, data.scales, loss, coefficients)
    most = int(_MOST_LEADING / len(coefficients) ** (1 / 3))  # so that the work is the same for any number of classes
    signals = np.where(sampled > 0, prior * diagonals, 0)
    leading = [_leading_terms(of_output, most) for of_output in signals]
    grams = sample.reduce(partial(_grams, data.scales, loss, coefficients, leading), add_each)

    found = []
    for diagonal, in_sample, terms, gram in zip(diagonals, sampled, leading, grams, strict=True):
        to_all_rows = np.sqrt(diagonal[terms] / in_sample[terms])
        found.append(Information(diagonal, terms, gram * to_all_rows * to_all_rows[:, None]))
    return found


class Posterior:
    """The inverse of X' W X plus a ridge, for one output. Times the dispersion, it is the coefficients' covariance."""

    def __init__(self, information: Information, ridge: Vector) -> None:
        is_live = information.diagonal[information.leading] > _LEAST_SIGNAL * ridge[information.leading]
        self.leading = information.leading[is_live]
        curvature = information.gram[is_live][:, is_live]
        curvature.flat[:: len(curvature) + 1] += ridge[self.leading] + _SINGLE_ROUNDING * curvature.diagonal()
        self.factor = Cholesky(curvature.T).inverse_factor()  # F F' is the inverse

        self.diagonal = 1 / (information.diagonal + ridge)
        self.freedom = 1 - ridge / (ridge + information.diagonal)
        self.diagonal[self.leading] = np.einsum("ij,ij->i", self.factor, self.factor)
        self.freedom[self.leading] = np.maximum(1 - (ridge * self.diagonal)[self.leading], 1e-9)

    def __call__(self, vector: Vector) -> Vector:
        solved = vector * self.diagonal
        solved[self.leading] = self.factor @ (vector[self.leading] @ self.factor)
        return solved

    def parts(self, terms: Indices) -> tuple[Vector, Indices, Matrix]:
        """The inverse's block for some terms is a diagonal, and F F' at some places: the diagonal, the places and F."""
        _, places, among_leading = np.intersect1d(terms, self.leading, return_indices=True)
        diagonal = self.diagonal[terms]
        diagonal[places] = 0
        return diagonal, places, self.factor[among_leading]


def row_information(loss: Loss, batch: Batch, eta: Matrix) -> Matrix:
    """Each row's weight times its curvature in each output. Classes are treated one at a time."""
    # A robust loss needs the true miss to weigh a row.
    curvatures = loss.diagonal(batch.y, eta) if loss.link is IDENTITY else loss.expected_diagonal(eta)
    return batch.weigh(curvatures)


def _diagonals(data: CurvedData, scales: Scales, loss: Loss, coefficients: Matrix) -> Matrix:
    return np.asarray(data.reduce(partial(_weighted_squares, scales, loss, coefficients)))


def _weighted_squares(scales: Scales, loss: Loss, coefficients: Matrix, batch: Batch) -> Matrix:
    assert isinstance(batch, CurvedBatch)
    weights = row_information(loss, batch, batch.eta(coefficients))
    straight = Batch(_standardised(batch.dense, scales), batch.sparse, batch.width, batch.y)
    squares = straight.squared().transposed_times(weights)
    squares[:, batch.dense_end :] /= scales.scale[batch.dense_end :] ** 2
    for grid, span in batch.grids:
        squares[:, span] = [grid.squares(batch.positions, own) for own in weights]
    return squares


def _standardised(dense: Matrix, scales: Scales) -> Matrix:
    terms = slice(1, 1 + dense.shape[1])
    return np.asarray((dense - scales.centre[terms]) / scales.scale[terms])


def _leading_terms(signals: Vector, most: int) -> Indices:
    strongest = np.argsort(-signals)[:most]
    return np.sort(strongest[signals[strongest] > _LEAST_SIGNAL])


def _grams(scales: Scales, loss: Loss, coefficients: Matrix, leading: list[Indices], batch: Batch) -> list[Matrix]:
    assert isinstance(batch, CurvedBatch)
    grams = []
    for weights, terms in zip(row_information(loss, batch, batch.eta(coefficients)), leading, strict=True):
        typical = weights.mean() or 1  # weights may be beyond the range of single precision
        columns = _columns(batch, scales, terms)
        columns *= np.sqrt(weights / typical).astype(np.float32)[:, None]
        grams.append((columns.T @ columns).astype(float) * typical)
    return grams


def _columns(batch: CurvedBatch, scales: Scales, terms: Indices) -> NDArray[np.float32]:
    """Some standardised terms, written out."""
    columns = np.zeros((len(batch), len(terms)), np.float32)
    columns[:, terms == 0] = 1
    first, last = terms.searchsorted([1, batch.dense_end])
    dense = terms[first:last]
    columns[:, first:last] = (batch.dense[:, dense - 1] - scales.centre[dense]) / scales.scale[dense]
    if sparse := batch.sparse:
        column_of_term = np.full(batch.width, -1)
        column_of_term[terms] = np.arange(len(terms))
        places = column_of_term[sparse.terms]
        wanted = np.flatnonzero(places >= 0)
        rows = sparse.row_of_each_entry()
        columns[rows[wanted], places[wanted]] = sparse.values[wanted] / scales.scale[sparse.terms[wanted]]
    for grid, span in batch.grids:
        first, last = terms.searchsorted([span.start, span.stop])
        if first < last:
            grid.fill(batch.positions, terms[first:last] - span.start, columns, first)
    return columns
