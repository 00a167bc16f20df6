"""Which terms can be estimated, when there are too many to form X' X.

Conjugate gradients on |X v|^2, from a random v, remove every part of v that X can see. What is left, if anything, is a
combination of terms that is zero on every row.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.design.scales import standardise
from fitline.errors import InvalidData

# Random starts. Each can reveal one more dependence.
_FIRST_PROBES = 4
_LATER_PROBES = 64
_MOST_DEPENDENT = 512
_MOST_STEPS = 1000


def independent_of_many(data: Dataset, candidates: Mask) -> Mask:
    """The candidates that earlier ones do not determine."""
    kept = candidates & (data.moments.squares > 0)
    rng = np.random.default_rng(0)
    probes = _FIRST_PROBES
    dropped = 0
    while True:
        more_than_rows = max(int(kept.sum()) - data.moments.rows, 0)  # at least so many are still dependent
        if dropped + more_than_rows > _MOST_DEPENDENT:
            break
        order = data.in_order(kept)
        starts = rng.normal(size=(probes, len(order)))
        combinations = _null_space(_UnitDesign(data, order).gram_times, starts)
        kept[order[_last_terms(combinations)]] = False
        if len(combinations) < probes:
            return kept
        dropped += probes
        probes = _LATER_PROBES
    raise InvalidData(
        f"Over {_MOST_DEPENDENT} of the {np.count_nonzero(candidates):,} terms can be worked out from the others, so "
        "without a penalty their estimates would mean nothing. Set l2=auto, or exclude a column that another contains.",
        fixes=[{"l2": "auto"}],
    )


def unseen_part(data: Dataset, terms: Mask, coefficients: Vector) -> Vector:
    """The part of these terms' coefficients that changes no row's linear predictor."""
    design = _UnitDesign(data, np.flatnonzero(terms))
    left = _conjugate_gradients(design.gram_times, design.vectors(coefficients[None] * terms))
    return np.asarray(design.coefficients(left)[0])


class _UnitDesign:
    """Z: some terms, centred if they are dense, and scaled to length 1. A vector over them is a row of a matrix."""

    def __init__(self, data: Dataset, terms: Indices) -> None:
        self.data = data
        self.terms = terms
        self.centre = data.scales.centre
        moments = data.moments
        squares = moments.squares - 2 * self.centre * moments.sums + self.centre**2 * moments.weight
        varies = squares > 1e-15 * moments.squares
        self.lengths = np.sqrt(np.where(varies, squares, moments.weight))

    def coefficients(self, vectors: Matrix) -> Matrix:
        coefficients = np.zeros((len(vectors), self.data.width))
        coefficients[:, self.terms] = vectors / self.lengths[self.terms]
        coefficients[:, 0] -= coefficients @ self.centre
        return coefficients

    def vectors(self, coefficients: Matrix) -> Matrix:
        centred = coefficients.copy()
        centred[:, 0] += coefficients @ self.centre
        return (centred * self.lengths)[:, self.terms]

    def gram_times(self, vectors: Matrix) -> Matrix:
        """Z' W Z times each vector, in one pass over the rows."""
        products = self.data.reduce(partial(_gram_times, coefficients=self.coefficients(vectors)))
        return standardise(products, self.centre, self.lengths)[:, self.terms]


def _gram_times(batch: Batch, coefficients: Matrix) -> Matrix:
    return batch.transposed_times(batch.weigh(batch.times(coefficients)))


def _null_space(multiply: Callable[[Matrix], Matrix], starts: Matrix) -> Matrix:
    """Orthonormal rows that `multiply` takes to zero, at most one for each start."""
    left = _conjugate_gradients(multiply, starts)
    _, sizes, axes = np.linalg.svd(left, full_matrices=False)
    axes = axes[sizes > 1e-5]
    if not len(axes):
        return axes
    variances, rotation = np.linalg.eigh(multiply(axes) @ axes.T)
    return np.asarray((rotation.T @ axes)[variances < 1e-9])  # the others were only slow to go


def _conjugate_gradients(multiply: Callable[[Matrix], Matrix], starts: Matrix) -> Matrix:
    """Minimise v' A v from each start at once."""
    vectors = starts.copy()
    residuals = -multiply(vectors)
    directions = residuals.copy()
    squares = (residuals**2).sum(axis=1)
    enough = 1e-24 * squares
    for _ in range(_MOST_STEPS):
        going = squares > enough  # past this, rounding would make the steps grow again
        if not going.any():
            break
        products = multiply(directions[going])
        curvatures = (directions[going] * products).sum(axis=1)
        lengths = squares[going] / np.where(curvatures > 0, curvatures, np.inf)
        vectors[going] += lengths[:, None] * directions[going]
        residuals[going] -= lengths[:, None] * products
        new_squares = (residuals[going] ** 2).sum(axis=1)
        directions[going] = residuals[going] + (new_squares / squares[going])[:, None] * directions[going]
        squares[going] = np.where(curvatures > 0, new_squares, 0)
    return vectors


def _last_terms(combinations: Matrix) -> list[int]:
    """One term of each combination, by Gaussian elimination from the last term backwards, as R drops the later one."""
    last_terms = []
    while len(combinations):
        term = int(np.flatnonzero(abs(combinations).max(axis=0) > 1e-5)[-1])
        pivot = int(abs(combinations[:, term]).argmax())
        others = np.delete(combinations, pivot, axis=0)
        others -= np.outer(others[:, term] / combinations[pivot, term], combinations[pivot])
        combinations = others / np.linalg.norm(others, axis=1, keepdims=True)
        last_terms.append(term)
    return last_terms
