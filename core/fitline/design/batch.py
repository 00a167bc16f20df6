"""A block of the design matrix X, and the three products that solvers need: X b, X' v and X' D X.

X is a column of ones, then `dense`, then `sparse`. Categories and text are never expanded.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from fitline.arrays import Codes, Indices, Matrix, Vector
from fitline.features.axes import LevelAxis

if TYPE_CHECKING:
    from fitline.design.sparse import Sparse

_PRODUCTS_AT_ONCE = 2**19


@dataclass(slots=True)
class Batch:
    """Some rows: their terms, their target and what else the loss needs of each."""

    dense: Matrix
    sparse: "Sparse | None"
    width: int  # the number of terms
    y: Vector
    weights: Vector | None = None
    offset: Vector | None = None
    folds: NDArray[np.int8] | None = None
    start: int = 0  # how many of the data set's rows come before this block
    origin: Indices | None = None  # each row's place in the table, if some were left out
    clusters: Codes | None = None  # each row's, for standard errors. A copy of some rows has none

    def __len__(self) -> int:
        return len(self.y)

    @property
    def dense_end(self) -> int:
        return 1 + int(self.dense.shape[1])

    def places(self, rows: Indices) -> Indices:
        """Where some of this block's rows stand in the table."""
        return self.start + rows if self.origin is None else self.origin[rows]

    def times(self, coefficients: Matrix) -> Matrix:
        """(outputs, terms) to (outputs, rows)."""
        product: Matrix = coefficients[:, 1 : self.dense_end] @ self.dense.T
        product += coefficients[:, :1]
        if self.sparse:
            self.sparse.add_times(coefficients, product)
        return product

    def eta(self, coefficients: Matrix) -> Matrix:
        """The linear predictor, offset included."""
        eta = self.times(coefficients)
        if self.offset is not None:
            eta += self.offset
        return eta

    def transposed_times(self, vectors: Matrix) -> Matrix:
        """(outputs, rows) to (outputs, terms)."""
        product = np.zeros((len(vectors), self.width))
        product[:, 0] = vectors.sum(axis=1)
        product[:, 1 : self.dense_end] = vectors @ self.dense
        if self.sparse:
            self.sparse.add_transposed_times(vectors, product)
        return product

    def gram(self, diagonal: Vector | None) -> Matrix:
        """X' D X; `None` is the identity."""
        gram = np.zeros((self.width, self.width))
        end = self.dense_end
        if diagonal is None:
            gram[1:end, 1:end] = self.dense.T @ self.dense
            diagonal = np.ones(len(self))
        elif diagonal.min(initial=0) >= 0:
            scaled = self.dense.T * np.sqrt(diagonal)  # a matrix times its own transpose is half the work
            gram[1:end, 1:end] = scaled @ scaled.T
        else:
            gram[1:end, 1:end] = (self.dense.T * diagonal) @ self.dense
        gram[0, 0] = diagonal.sum()
        gram[0, 1:end] = gram[1:end, 0] = diagonal @ self.dense
        if self.sparse:
            self.sparse.add_gram(self.dense, diagonal, gram)
        return gram

    def grams(self, diagonals: Matrix) -> Matrix:
        """X' D X for each row of `diagonals`. With many, each product of two terms is formed once for all."""
        if len(diagonals) < 10:
            return np.array([self.gram(diagonal) for diagonal in diagonals])
        terms = np.vstack([np.ones(len(self)), self.dense.T])
        later, earlier = np.tril_indices(self.dense_end)  # each pair of terms once
        sums = np.zeros((len(diagonals), len(later)))
        rows_at_once = max(_PRODUCTS_AT_ONCE // len(later), 128)
        for first in range(0, len(self), rows_at_once):
            rows = slice(first, first + rows_at_once)
            sums += diagonals[:, rows] @ _products_of_pairs(terms[:, rows]).T
        grams = np.zeros((len(diagonals), self.width, self.width))
        grams[:, later, earlier] = sums
        grams[:, earlier, later] = sums
        if self.sparse:
            for diagonal, gram in zip(diagonals, grams, strict=True):
                self.sparse.add_gram(self.dense, diagonal, gram)
        return grams

    def level_codes(self, span: slice) -> Codes:
        """Each row's level, of a sparse encoder that gives every row one."""
        assert self.sparse
        terms = self.sparse.terms
        return np.asarray(terms[(terms >= span.start) & (terms < span.stop)] - span.start)

    def codes_on(self, axis: LevelAxis) -> Codes:
        return self.level_codes(axis.terms)

    def squared(self) -> "Batch":
        """The same rows with every cell of X squared."""
        return replace(self, dense=self.dense**2, sparse=self.sparse and self.sparse.squared())

    @property
    def row_weights(self) -> Vector:
        """`weights`, or ones if there are none."""
        return np.ones(len(self)) if self.weights is None else self.weights

    def weigh(self, values: Matrix) -> Matrix:
        return values if self.weights is None else values * self.weights

    def total(self, values: Vector | None = None) -> float:
        """The weighted sum of one value per row; by default, of ones."""
        if values is None:
            return float(len(self) if self.weights is None else self.weights.sum())
        return float(values.sum() if self.weights is None else values @ self.weights)

    def dense_range(self) -> Matrix:
        """Two rows: the lowest and the highest value of each dense term, in the rows that have weight."""
        dense = self.counted().dense
        return np.array([dense.min(axis=0, initial=np.inf), dense.max(axis=0, initial=-np.inf)])

    def take(self, rows: Indices | slice) -> "Batch":
        if isinstance(rows, slice):
            dense = self.dense[rows]
        elif self.dense.flags.c_contiguous:
            dense = self.dense.take(rows, axis=0)
        else:  # it is stored a column at a time, and stays so
            dense = self.dense.T.take(rows, axis=1).T
        y, weights, offset, folds = (None if part is None else part[rows] for part in self._per_row())
        assert y is not None
        return Batch(dense, self.sparse and self.sparse.take(rows), self.width, y, weights, offset, folds)

    def counted(self) -> "Batch":
        """The rows that have weight. They are a copy only if some have none."""
        if self.weights is None or self.weights.all():
            return self
        rows = self.take(np.flatnonzero(self.weights))
        return replace(rows, weights=None) if (rows.row_weights == 1).all() else rows

    @staticmethod
    def join(batches: Sequence["Batch"], order: Literal["C", "F"] = "F") -> "Batch":
        """One after another, laid out a column at a time or, for "C", a row at a time."""
        first = batches[0]
        parts = zip(*(batch._per_row() for batch in batches), strict=True)
        y, weights, offset, folds = (None if part[0] is None else np.concatenate(part) for part in parts)
        assert y is not None
        dense = np.empty((len(y), first.dense.shape[1]), order=order)
        np.concatenate([batch.dense for batch in batches], out=dense)
        sparse = first.sparse and first.sparse.join([batch.sparse for batch in batches if batch.sparse])
        return Batch(dense, sparse, first.width, y, weights, offset, folds)

    def _per_row(self) -> tuple[NDArray[Any] | None, ...]:
        return self.y, self.weights, self.offset, self.folds


def _products_of_pairs(terms: Matrix) -> Matrix:
    """From a row for each term, a row for each pair of terms, in the order of `np.tril_indices`."""
    pairs = len(terms) * (len(terms) + 1) // 2
    products = np.empty((pairs, terms.shape[1]))
    done = 0
    for count, term in enumerate(terms, start=1):
        np.multiply(terms[:count], term, out=products[done : done + count])
        done += count
    return products
