"""Which terms can be estimated, and a basis in which they can be estimated accurately.

X' X squares the condition number, so it cannot tell ill-conditioned terms (high powers) from dependent ones. Where
the continuous terms look doubtful, a QR factorisation of the rows decides, and they are replaced by orthogonal ones.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import solve_triangular

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.design.wide_rank import independent_of_many
from fitline.numerics import precise
from fitline.numerics.linalg import condition, factorise, triangle

SMALL_CELLS = 200_000
_MOST_EXPANDED = 500


def is_small(data: Dataset) -> bool:
    """Whether a pass over the rows is so quick that the last digits are worth a few more."""
    return data.moments.rows * data.width <= SMALL_CELLS


def independent(data: Dataset, candidates: Mask) -> Mask:
    """The candidates that earlier ones do not determine. Of very many, only the absent go, which suits a fold."""
    order = data.order[candidates[data.order]]
    if not data.has_gram:
        return candidates & (data.moments.squares > 0)
    gram = data.correlations.take(order, axis=0).take(order, axis=1)
    least = 1e-9 * gram.diagonal() + 1e-13  # of a term's variance, what rounding could leave of a dependent one
    factor = factorise(gram)
    if factor is not None and (factor.diagonal() ** 2 > least).all():
        return candidates
    kept, rows, rank = np.zeros(data.width, bool), np.zeros_like(gram), 0
    for place, term in enumerate(order):  # Cholesky's method, passing over each term that has nothing left
        left = gram[place, place:] - rows[:rank, place] @ rows[:rank, place:]
        if left[0] > least[place]:
            rows[rank, place:], kept[term], rank = left / np.sqrt(left[0]), True, rank + 1
    return kept


def condition_terms(data: Dataset, candidates: Mask) -> tuple[Dataset, Mask, Matrix | None]:
    """Well-conditioned rows, the terms to estimate, and B if the dense terms X were replaced by X B."""
    plain, smooth = data, candidates & ~data.two_valued
    smooth[data.dense_end :] = False
    if _mixes_levels_and_offsets(data, candidates):
        data, smooth = _expanded(data), candidates.copy()
    smooth[0] = False
    terms = data.order[smooth[data.order]]
    if not data.has_gram:
        return plain, independent_of_many(plain, candidates), None
    if condition(data.correlations[terms[:, None], terms]) < (1e3 if is_small(data) else 1e7):
        return plain, independent(plain, candidates), None
    centre, scale = data.scales.centre[terms], data.scales.scale[terms]
    upper = data.reduce(partial(_triangle, terms=terms, centre=centre, scale=scale), _stack)
    upper = upper / np.sqrt(data.moments.weight)
    sizes = np.maximum(abs(data.scales.mean + data.shift)[terms] / scale, 1)
    alive = _independent_columns(upper, sizes)
    while True:
        kept = candidates.copy()
        kept[terms[~alive]] = False
        own = triangle(upper[:, alive])
        if condition(own.T @ own) < 1e3:
            return plain, independent(plain, kept), None
        basis = np.eye(data.dense_end)
        inverse = solve_triangular(own, np.eye(len(own))) / scale[alive, None]
        basis[terms[alive, None], terms[alive]] = inverse
        basis[0, terms[alive]] = -centre[alive] @ inverse
        whitened = _whiten(data, basis, terms[alive])
        kept = independent(whitened, kept)
        if kept[terms[alive]].all():
            return whitened, kept, basis
        alive &= kept[terms]  # levels determine one of them, so it must not stay mixed into the later ones


def _mixes_levels_and_offsets(data: Dataset, candidates: Mask) -> bool:
    """A number far from zero is all but constant, and so all but a sum of levels, wherever its shift cannot come off:
    in a slope per level, or with no intercept. Then the levels must go through QR too."""
    unshifted = data.terms[data.dense_end if data.intercept else 1 :]
    if data.width > _MOST_EXPANDED or not any(term.kind == "number" for term in unshifted):
        return False
    terms = np.flatnonzero(candidates)
    return condition(data.correlations[terms[:, None], terms]) > 1e9


def _expanded(data: Dataset) -> Dataset:
    def expand(batch: Batch) -> Batch:
        return replace(batch, dense=batch.times(np.eye(batch.width)[1:]).T, sparse=None)

    return replace(data.over(data.blocks.map(expand)), dense_end=data.width, without=data.without)


def _triangle(batch: Batch, terms: Indices, centre: Vector, scale: Vector) -> Matrix:
    rows = (batch.dense[:, terms - 1] - centre) / scale
    if batch.weights is not None:
        rows *= np.sqrt(batch.weights)[:, None]
    return triangle(rows)


def _stack(above: Matrix, below: Matrix) -> Matrix:
    return triangle(np.vstack([above, below]))


def _independent_columns(upper: Matrix, sizes: Vector) -> Mask:
    """Gram-Schmidt over the columns of R. `sizes` are the terms' magnitudes in standard deviations.

    A term is dependent if what is left of it could be rounding: in its own cells, or in those that predict it.
    """
    count = upper.shape[1]
    alive, rank = np.zeros(count, bool), 0
    axes, recipes = np.zeros((count, len(upper))), np.zeros((count, count))  # axes = recipes @ columns
    for place, column in enumerate(upper.T):
        recipe = np.eye(1, count, place)[0]
        for _ in range(2):  # once leaves errors as large as what is being measured
            shares = axes[:rank] @ column
            column, recipe = column - shares @ axes[:rank], recipe - shares @ recipes[:rank]
        if (left := np.linalg.norm(column)) > max(1e-9, 1e-14 * abs(recipe) @ sizes):
            axes[rank], recipes[rank], alive[place], rank = column / left, recipe / left, True, rank + 1
    return alive


def _whiten(data: Dataset, basis: Matrix, changed: Indices) -> Dataset:
    def rotate(batch: Batch) -> Batch:
        dense = batch.dense.copy(order="F")
        dense[:, changed - 1] = precise.product(np.column_stack([np.ones(len(batch)), dense]), basis[:, changed])[0]
        return replace(batch, dense=dense)

    terms, shift = list(data.terms), data.shift.copy()
    for term in changed:  # a nominal range: they now have mean 0 and variance 1
        terms[term], shift[term] = terms[term]._replace(low=-4.0, high=4.0), 0
    return replace(data.over(data.blocks.map(rotate)), terms=terms, shift=shift, without=data.without)
