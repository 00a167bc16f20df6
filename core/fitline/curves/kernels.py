"""The loops over rows for one grid. `across` and `down` are the rows' positions on its two axes."""

import numpy as np
from numba import njit, types
from numpy.typing import NDArray

from fitline.arrays import Matrix, Vector
from fitline.numerics.compiled import MATRIX, OUT_MATRIX, OUT_VECTOR, VECTOR, kernel

_SINGLE = types.Array(types.float32, 2, "C", readonly=True)
_NODES = types.Array(types.uint8, 1, "C", readonly=True)


@njit(inline="always")  # type: ignore[untyped-decorator]
def _between(position: float, nodes: int) -> tuple[np.uint64, np.uint64, float]:
    """The nodes on either side, and how far along from the first. Unsigned indices spare each access a test."""
    before = max(min(int(position), nodes - 2), 0)
    return np.uint64(before), np.uint64(min(before + 1, nodes - 1)), position - before


@kernel(VECTOR, VECTOR, MATRIX, OUT_VECTOR)
def add_interpolated(down: Vector, across: Vector, values: Matrix, out: Vector) -> None:
    """Add to each row the grid's value at its position."""
    height, width = values.shape
    if width == 1:
        for row in range(len(out)):
            top, bottom, lower = _between(down[row], height)
            out[row] += values[top, 0] + lower * (values[bottom, 0] - values[top, 0])
        return
    for row in range(len(out)):
        top, bottom, lower = _between(down[row], height)
        left, right, further = _between(across[row], width)
        along_top = values[top, left] + further * (values[top, right] - values[top, left])
        along_bottom = values[bottom, left] + further * (values[bottom, right] - values[bottom, left])
        out[row] += along_top + lower * (along_bottom - along_top)


@kernel(VECTOR, VECTOR, VECTOR, OUT_MATRIX)
def add_to_nodes(down: Vector, across: Vector, amounts: Vector, out: Matrix) -> None:
    """The transpose of `add_interpolated`: share each row's amount among the nodes around it."""
    height, width = out.shape
    if width == 1:
        for row in range(len(amounts)):
            top, bottom, lower = _between(down[row], height)
            out[top, 0] += amounts[row] * (1 - lower)
            out[bottom, 0] += amounts[row] * lower
        return
    for row in range(len(amounts)):
        top, bottom, lower = _between(down[row], height)
        left, right, further = _between(across[row], width)
        to_bottom = amounts[row] * lower
        to_top = amounts[row] - to_bottom
        out[top, left] += to_top - to_top * further
        out[top, right] += to_top * further
        out[bottom, left] += to_bottom - to_bottom * further
        out[bottom, right] += to_bottom * further


@kernel(_NODES, _NODES, VECTOR, VECTOR, types.float64[:, :, ::1])
def add_two_to_nodes(
    down: NDArray[np.uint8], across: NDArray[np.uint8], firsts: Vector, seconds: Vector, out: Matrix
) -> None:
    """A two-way table of two amounts at once. Each row is on a node, so this takes a quarter of the additions."""
    for row in range(len(down)):
        out[down[row], across[row], 0] += firsts[row]
        out[down[row], across[row], 1] += seconds[row]


@kernel(VECTOR, VECTOR, _SINGLE, _SINGLE, types.float32[:, ::1], types.intp)
def fill_terms(
    down: Vector,
    across: Vector,
    down_basis: NDArray[np.float32],
    across_basis: NDArray[np.float32],
    out: NDArray[np.float32],
    first_column: int,
) -> None:
    """Write out terms as columns. Term t is the product of column t of each basis, which has a row for each node."""
    terms = down_basis.shape[1]
    for row in range(len(out)):
        top, bottom, lower = _between(down[row], len(down_basis))
        left, right, further = _between(across[row], len(across_basis))
        cells = out[row, first_column:]
        for term in range(terms):
            first = down_basis[top, term] + np.float32(lower) * (down_basis[bottom, term] - down_basis[top, term])
            rise = across_basis[right, term] - across_basis[left, term]
            cells[term] = first * (across_basis[left, term] + np.float32(further) * rise)
