"""Which terms can be estimated, and a basis in which they can be estimated accurately.

X' X squares the condition number, so it cannot tell ill-conditioned terms (high powers) from dependent ones. Where
the continuous terms look doubtful, a QR factorisation of the rows decides, and they are replaced by orthogonal ones.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.design.wide_rank import independent_of_many
from fitline.numerics import precise
from fitline.numerics.linalg import condition, factorise, triangle

_SMALL_CELLS = 200_000
_MOST_EXPANDED = 500  # terms
_WELL_CONDITIONED = 1e3
_FAIRLY_CONDITIONED = 1e7  # enough where another pass over the rows is dear


class Conditioned(NamedTuple):
    data: Dataset  # well-conditioned rows
    terms: Mask  # those to estimate
    basis: Matrix | None  # B, if the dense terms X were replaced by X B


def is_small(data: Dataset) -> bool:
    """Whether a pass over the rows is so quick that the last digits are worth a few more."""
    return data.moments.rows * data.width <= _SMALL_CELLS


def independent(data: Dataset, candidates: Mask) -> Mask:
    """The candidates that earlier ones do not determine. Of very many, only the absent go, which suits a fold."""
    if not data.has_gram:
        return candidates & (data.moments.squares > 0)
    order = data.in_order(candidates)
    gram = data.correlations.take(order, axis=0).take(order, axis=1)
    least = 1e-9 * gram.diagonal() + 1e-13  # of a term's variance, what rounding could leave of a dependent one
    factor = factorise(gram)
    if factor is not None and (factor.diagonal() ** 2 > least).all():
        return candidates

    # Cholesky's method by hand, so as to pass over each term that has nothing left.
    kept = np.zeros(data.width, bool)
    factor = np.zeros_like(gram)
    rank = 0
    for place, term in enumerate(order):
        left = gram[place, place:] - factor[:rank, place] @ factor[:rank, place:]
        if left[0] > least[place]:
            factor[rank, place:] = left / np.sqrt(left[0])
            kept[term] = True
            rank += 1
    return kept


def condition_terms(data: Dataset, candidates: Mask) -> Conditioned:
    """The candidates that can be estimated, over rows on which that loses few digits."""
    if not data.has_gram:
        return Conditioned(data, independent_of_many(data, candidates), None)
    if _mixes_levels_and_offsets(data, candidates):
        dense_data = _expanded(data)
        is_continuous = candidates.copy()
    else:
        dense_data = data
        is_continuous = candidates & ~data.two_valued
        is_continuous[data.dense_end :] = False
    is_continuous[0] = False
    continuous = data.in_order(is_continuous)
    enough = _WELL_CONDITIONED if is_small(data) else _FAIRLY_CONDITIONED
    if condition(dense_data.correlations[continuous[:, None], continuous]) < enough:
        return Conditioned(data, independent(data, candidates), None)
    return _orthogonalised(data, dense_data, candidates, continuous)


def _orthogonalised(data: Dataset, dense_data: Dataset, candidates: Mask, continuous: Indices) -> Conditioned:
    """`dense_data` is `data`, perhaps with its levels written out, and `continuous` are terms of that."""
    scales = dense_data.scales
    centre, scale = scales.centre[continuous], scales.scale[continuous]
    upper = dense_data.reduce(partial(_triangle, terms=continuous, centre=centre, scale=scale), _stack)
    upper = upper / np.sqrt(dense_data.moments.weight)
    magnitudes = np.maximum(abs(scales.mean + dense_data.shift)[continuous] / scale, 1)
    is_independent = _independent_columns(upper, magnitudes)
    while True:
        kept = candidates.copy()
        kept[continuous[~is_independent]] = False
        own_upper = triangle(upper[:, is_independent])
        if condition(own_upper.T @ own_upper) < _WELL_CONDITIONED:  # it was the dependent terms that did the harm
            return Conditioned(data, independent(data, kept), None)

        changed = continuous[is_independent]
        inverse = solve_triangular(own_upper, np.eye(len(own_upper))) / scale[is_independent, None]
        basis = np.eye(dense_data.dense_end)
        basis[changed[:, None], changed] = inverse
        basis[0, changed] = -centre[is_independent] @ inverse
        whitened = _whiten(dense_data, basis, changed)
        kept = independent(whitened, kept)
        if kept[changed].all():
            return Conditioned(whitened, kept, basis)
        is_independent &= kept[continuous]  # levels determine one of them, so it must not stay mixed into later ones


def _mixes_levels_and_offsets(data: Dataset, candidates: Mask) -> bool:
    """Whether the levels must go through QR too.

    A number far from zero is all but constant, and so all but a sum of levels, wherever its shift cannot come off: in
    a slope per level, or with no intercept.
    """
    first_unshifted = data.dense_end if data.intercept else 1
    if data.width > _MOST_EXPANDED or not data.is_number[first_unshifted:].any():
        return False
    terms = np.flatnonzero(candidates)
    return condition(data.correlations[terms[:, None], terms]) > 1e9


def _expanded(data: Dataset) -> Dataset:
    """The same rows with every term dense."""

    def expand(batch: Batch) -> Batch:
        return replace(batch, dense=batch.times(np.eye(batch.width)[1:]).T, sparse=None)

    return replace(data.over(data.blocks.map(expand)), dense_end=data.width, without=data.without)


def _triangle(batch: Batch, terms: Indices, centre: Vector, scale: Vector) -> Matrix:
    rows = (batch.dense[:, terms - 1] - centre) / scale
    if batch.weights is not None:
        rows *= np.sqrt(batch.weights)[:, None]
    return triangle(rows)


def _stack(above: Matrix, below: Matrix) -> Matrix:
    """The R of two blocks of rows together, from the R of each."""
    return triangle(np.vstack([above, below]))


def _independent_columns(upper: Matrix, magnitudes: Vector) -> Mask:
    """Gram-Schmidt over the columns of R. `magnitudes` are the terms' sizes in standard deviations.

    A term is dependent if what is left of it could be rounding: in its own cells, or in those that predict it.
    """
    count = upper.shape[1]
    is_independent = np.zeros(count, bool)
    axes = np.zeros((count, len(upper)))
    recipes = np.zeros((count, count))  # axes = recipes @ columns
    rank = 0
    for place, column in enumerate(upper.T):
        recipe = np.eye(1, count, place)[0]
        for _ in range(2):  # once leaves errors as large as what is being measured
            shares = axes[:rank] @ column
            column = column - shares @ axes[:rank]
            recipe = recipe - shares @ recipes[:rank]
        left = np.linalg.norm(column)
        rounding = 1e-14 * abs(recipe) @ magnitudes
        if left > max(1e-9, rounding):
            axes[rank] = column / left
            recipes[rank] = recipe / left
            is_independent[place] = True
            rank += 1
    return is_independent


def _whiten(data: Dataset, basis: Matrix, changed: Indices) -> Dataset:
    """The rows with the `changed` terms replaced by their combinations in `basis`."""

    def rotate(batch: Batch) -> Batch:
        dense = batch.dense.copy(order="F")
        with_constant = np.column_stack([np.ones(len(batch)), dense])
        dense[:, changed - 1], _ = precise.product(with_constant, basis[:, changed])
        return replace(batch, dense=dense)

    terms = list(data.terms)
    for term in changed:  # a nominal range: they now have mean 0 and variance 1
        terms[term] = terms[term]._replace(low=-4.0, high=4.0)
    shift = data.shift.copy()
    shift[changed] = 0
    return replace(data.over(data.blocks.map(rotate)), terms=terms, shift=shift, without=data.without)
