"""A curve or a pair while it is being fitted: a grid of nodes, with the tensor product of two bases over it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fitline.arrays import Indices, Matrix, Vector
from fitline.curves import kernels
from fitline.curves.basis import FLAT, Basis


@dataclass(frozen=True, eq=False)
class Grid:
    """It has a term for each basis function down times each one across. `positions` are those of a `Locator`."""

    down: Basis
    across: Basis
    shapes: Matrix  # (components, terms): how each component of the prior shares its variance among the terms

    @property
    def width(self) -> int:
        return int(self.shapes.shape[1])

    @property
    def is_pair(self) -> bool:
        return self.across.axis != FLAT.axis

    @property
    def axes(self) -> tuple[int, ...]:
        return (self.down.axis, self.across.axis) if self.is_pair else (self.down.axis,)

    def at_nodes(self, coefficients: Vector) -> Matrix:
        by_function = coefficients.reshape(len(self.down.sizes), -1)
        return np.asarray(self.down.values @ by_function @ self.across.values.T)

    def add_times(self, positions: Matrix, coefficients: Vector, out: Vector) -> None:
        """Add X b."""
        kernels.add_interpolated(*self._located(positions), self.at_nodes(coefficients), out)

    def transposed_times(self, positions: Matrix, vector: Vector) -> Vector:
        """X' v."""
        return np.ravel(self.down.values.T @ self.node_totals(positions, vector) @ self.across.values)

    def squares(self, positions: Matrix, weights: Vector) -> Vector:
        """The diagonal of X' W X, or a little more: the squares are interpolated, and not the terms."""
        down, across = self._squared_bases
        return np.ravel(down.T @ self.node_totals(positions, weights) @ across)

    def rough_sums(self, nodes: NDArray[np.uint8], vector: Vector, weights: Vector) -> Matrix:
        """X' v and the diagonal of X' W X, as two rows, if each row is moved to its nearest node."""
        totals = np.zeros((len(self.down.values), len(self.across.values), 2))
        kernels.add_two_to_nodes(nodes[self.down.axis], nodes[self.across.axis], vector, weights, totals)
        down, across = self._squared_bases
        products = self.down.values.T @ totals[:, :, 0] @ self.across.values
        squares = down.T @ totals[:, :, 1] @ across
        return np.array([products.ravel(), squares.ravel()])

    def fill(self, positions: Matrix, terms: Indices, out: NDArray[np.float32], first_column: int) -> None:
        """Write some columns of X."""
        down, across = np.divmod(terms, len(self.across.sizes))
        down_basis = self.down.values.take(down, axis=1).astype(np.float32)
        across_basis = self.across.values.take(across, axis=1).astype(np.float32)
        kernels.fill_terms(*self._located(positions), down_basis, across_basis, out, first_column)

    @cached_property
    def _squared_bases(self) -> tuple[Matrix, Matrix]:
        return self.down.values**2, self.across.values**2

    def _located(self, positions: Matrix) -> tuple[Vector, Vector]:
        return positions[self.down.axis], positions[self.across.axis]

    def node_totals(self, positions: Matrix, amounts: Vector) -> Matrix:
        totals = np.zeros((len(self.down.values), len(self.across.values)))
        kernels.add_to_nodes(*self._located(positions), amounts, totals)
        return totals
