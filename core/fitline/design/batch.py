"""A block of the design matrix X, and the three products that solvers need: X b, X' v and X' D X.

X is a column of ones, then `dense`, then `sparse`. Categories and text are never expanded.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from fitline.arrays import Indices, Matrix, Vector

if TYPE_CHECKING:
    from fitline.design.sparse import Sparse


@dataclass(slots=True)
class Batch:
    dense: Matrix
    sparse: "Sparse | None"
    width: int  # the number of terms
    y: Vector
    weights: Vector | None = None
    offset: Vector | None = None
    folds: NDArray[np.int8] | None = None
    start: int = 0  # how many of the data set's rows come before this block
    origin: Indices | None = None  # each row's place in the table, if some were left out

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
        gram, end = np.zeros((self.width, self.width)), self.dense_end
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
        grams, end = np.zeros((len(diagonals), self.width, self.width)), self.dense_end
        terms = np.vstack([np.ones(len(self)), self.dense.T])
        lower, upper = np.tril_indices(end)
        sums, size = np.zeros((len(diagonals), len(lower))), max(2**19 // len(lower), 128)
        for first in range(0, len(self), size):
            own = terms[:, first : first + size]
            products = np.empty((len(lower), own.shape[1]))
            for term in range(end):
                np.multiply(own[: term + 1], own[term], out=products[term * (term + 1) // 2 :][: term + 1])
            sums += diagonals[:, first : first + size] @ products.T
        grams[:, lower, upper] = grams[:, upper, lower] = sums
        if self.sparse:
            for diagonal, gram in zip(diagonals, grams, strict=True):
                self.sparse.add_gram(self.dense, diagonal, gram)
        return grams

    def squared(self) -> "Batch":
        """The same rows with every cell of X squared."""
        return replace(self, dense=self.dense**2, sparse=self.sparse and self.sparse.squared())

    def weigh(self, values: Matrix) -> Matrix:
        return values if self.weights is None else values * self.weights

    def total(self, values: Vector | None = None) -> float:
        """The weighted sum of one value per row; by default, of ones."""
        if values is None:
            return float(len(self) if self.weights is None else self.weights.sum())
        return float(values.sum() if self.weights is None else values @ self.weights)

    def take(self, rows: Indices | slice) -> "Batch":
        if isinstance(rows, slice):
            dense = self.dense[rows]
        else:  # along whichever axis is contiguous
            dense = (
                self.dense.take(rows, axis=0) if self.dense.flags.c_contiguous else self.dense.T.take(rows, axis=1).T
            )
        y, weights, offset, folds = (None if part is None else part[rows] for part in self._per_row())
        assert y is not None
        return Batch(dense, self.sparse and self.sparse.take(rows), self.width, y, weights, offset, folds)

    @staticmethod
    def join(batches: Sequence["Batch"], order: Literal["C", "F"] = "F") -> "Batch":
        """One after another, laid out a column at a time or, for "C", a row at a time."""
        first = batches[0]
        parts = zip(*(batch._per_row() for batch in batches), strict=True)
        y, weights, offset, folds = (None if part[0] is None else np.concatenate(part) for part in parts)
        assert y is not None
        dense = np.concatenate([b.dense for b in batches], out=np.empty((len(y), first.dense.shape[1]), order=order))
        sparse = first.sparse and first.sparse.join([batch.sparse for batch in batches if batch.sparse])
        return Batch(dense, sparse, first.width, y, weights, offset, folds)

    def _per_row(self) -> tuple[NDArray[Any] | None, ...]:
        return self.y, self.weights, self.offset, self.folds
