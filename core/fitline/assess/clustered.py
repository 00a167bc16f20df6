"""The middle of the clustered sandwich: the sum, over the clusters, of each one's total gradient times itself.

A cluster's rows may lie in any blocks, so its total is known only at the end of a pass. Where all the totals would not
fit in memory, each pass takes a range of the clusters.
"""

from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement, pairwise

import numpy as np
from scipy.sparse import coo_array, csc_array, csr_array

from fitline.arrays import Codes, Indices, Matrix, Vector
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.executors.merging import merge_blocks
from fitline.families.loss import Loss
from fitline.solvers.problem import Problem

_MOST_CELLS = 2**23  # of the totals in one pass: 64 MiB
_DENSE_SHARE = 0.1  # of cells that are filled, from which a dense product is the quicker


@dataclass(frozen=True)
class _Gradients:
    """Parts of the totals of one pass, whose clusters are numbered from 0. Parts for the same cell add up.

    Both matrices have the terms of one output after another.
    """

    clusters: Codes
    dense: Matrix  # (the constant and the dense terms, those clusters)
    sparse: list[coo_array | csr_array]  # each is (all the pass's clusters, the sparse terms)

    def __len__(self) -> int:
        """In numbers held, by which `merge_blocks` bounds its memory."""
        return self.dense.size + sum(2 * part.nnz for part in self.sparse)


def cluster_products(problem: Problem, theta: Vector, sizes: Indices) -> Matrix:
    """As a matrix over `theta`. `sizes` are the clusters' numbers of rows."""
    data = problem.data
    outputs = np.unique(problem.free_outputs).tolist()  # not the reference class
    size = len(outputs) * data.width
    products = np.zeros((size, size))
    for clusters in _passes(data, len(outputs), sizes):
        of_batch = partial(_gradients, problem.loss, problem.coefficients(theta), outputs, clusters)
        totals = merge_blocks(data.blocks, of_batch, partial(_merged, len(clusters)))
        products += _products(totals)

    places = dict(zip(outputs, _places_of_terms(data, len(outputs)), strict=True))
    pairs = combinations_with_replacement(outputs, 2)
    return problem.assemble({(a, b): products[places[b]].take(places[a], axis=1) for a, b in pairs})


def _places_of_terms(data: Dataset, outputs: int) -> list[Indices]:
    """For each output, where its terms are in the totals. Those hold all the dense terms before any sparse one."""
    first_sparse = outputs * data.dense_end
    dense = np.arange(first_sparse).reshape(outputs, -1)
    sparse = np.arange(first_sparse, outputs * data.width).reshape(outputs, -1)
    return list(np.hstack([dense, sparse]))


def _passes(data: Dataset, outputs: int, sizes: Indices) -> list[range]:
    """Ranges of clusters whose totals fit. A cluster has no more sparse cells than its rows have entries."""
    if outputs * data.width * len(sizes) <= _MOST_CELLS:
        return [range(len(sizes))]
    entries = data.blocks.reduce(lambda batch: len(batch.sparse.terms) if batch.sparse else 0)
    sparse_cells = np.minimum(sizes * (entries / data.rows), data.width - data.dense_end)
    cells_so_far = (outputs * (data.dense_end + 2 * sparse_cells)).cumsum()
    cuts = cells_so_far.searchsorted(np.arange(_MOST_CELLS, cells_so_far[-1], _MOST_CELLS))
    edges = sorted({0, *cuts.tolist(), len(sizes)})
    return [range(first, end) for first, end in pairwise(edges)]


def _gradients(loss: Loss, coefficients: Matrix, outputs: list[int], wanted: range, batch: Batch) -> _Gradients:
    """What a block's rows add to the totals of the `wanted` clusters."""
    assert batch.clusters is not None
    clusters = batch.clusters - np.int32(wanted.start)
    is_wanted = (clusters >= 0) & (clusters < len(wanted))
    if not is_wanted.all():
        batch = batch.take(np.flatnonzero(is_wanted))
        clusters = clusters[is_wanted]
    slopes = loss.slopes(batch.y, batch.eta(coefficients))
    slopes = batch.weigh(slopes[outputs])
    sparse = _sparse_gradients(batch, slopes, clusters, len(wanted))

    terms = [np.ones(len(batch)), *batch.dense.T]
    if len(batch) == 0 or np.ptp(clusters) >= len(batch):  # so few rows share a cluster that summing can wait
        return _Gradients(clusters, np.array([slope * term for slope in slopes for term in terms]), sparse)
    present = np.arange(clusters.min(), clusters.max() + 1, dtype=np.int32)
    adders = [_adder(clusters - present[0], len(present), slope) for slope in slopes]
    return _Gradients(present, np.array([adder @ term for adder in adders for term in terms]), sparse)


def _sparse_gradients(batch: Batch, slopes: Matrix, clusters: Codes, count: int) -> list[coo_array | csr_array]:
    """One part for each output, with an entry for each of the block's."""
    if batch.sparse is None:
        return []
    lengths = np.diff(batch.sparse.starts)
    width = batch.width - batch.dense_end
    parts: list[coo_array | csr_array] = []
    for place, slope in enumerate(slopes):
        columns = batch.sparse.terms + np.int32(place * width - batch.dense_end)
        values = slope.repeat(lengths) * batch.sparse.values
        parts.append(coo_array((values, (clusters.repeat(lengths), columns)), (count, len(slopes) * width)))
    return parts


def _adder(clusters: Codes, count: int, factors: Vector) -> csc_array:
    """Times a column, it gives each cluster's sum of factor * value. That is quicker than a product and `bincount`."""
    one_entry_a_row = np.arange(len(clusters) + 1, dtype=np.int32)
    return csc_array((factors, clusters, one_entry_a_row), (count, len(clusters)))


def _merged(count: int, parts: list[_Gradients]) -> _Gradients:
    """One total for each of the pass's `count` clusters."""
    clusters = np.concatenate([part.clusters for part in parts])
    adder = _adder(clusters, count, np.ones(len(clusters)))
    dense = np.empty((len(parts[0].dense), count))
    for term in range(len(dense)):
        dense[term] = adder @ np.concatenate([part.dense[term] for part in parts])
    sparse = [each.tocoo() for part in parts for each in part.sparse]
    return _Gradients(np.arange(count, dtype=np.int32), dense, [_sum_of(sparse)] if sparse else [])


def _sum_of(parts: list[coo_array]) -> csr_array:
    values = np.concatenate([part.data for part in parts])
    rows = np.concatenate([part.row for part in parts])
    columns = np.concatenate([part.col for part in parts])
    entries = coo_array((values, (rows, columns)), parts[0].shape)
    return csr_array(entries.toarray() if _is_crowded(entries) else entries)  # which spares a sort


def _is_crowded(entries: coo_array | csr_array) -> bool:
    cells = entries.shape[0] * entries.shape[1]
    return bool(entries.nnz > _DENSE_SHARE * cells and cells <= _MOST_CELLS)


def _products(totals: _Gradients) -> Matrix:
    """T' T, where T has a row for each cluster: its dense totals, then its sparse ones."""
    dense = totals.dense
    if totals.sparse and not _is_crowded(totals.sparse[0]):
        return _products_with_sparse(dense, totals.sparse[0].tocsr())
    if totals.sparse:
        dense = np.vstack([dense, totals.sparse[0].toarray().T])
    return dense @ dense.T


def _products_with_sparse(dense: Matrix, entries: csr_array) -> Matrix:
    """The totals pass for a block of rows, whose X' X is several times quicker than scipy's product."""
    from fitline.design.sparse import Sparse  # it loads numba, which a table of numbers can do without

    first_sparse = 1 + len(dense)  # a block's first term is its own constant
    count, width = entries.shape
    sparse = Sparse(entries.indptr.astype(np.intp), (entries.indices + first_sparse).astype(np.int32), entries.data)
    return Batch(dense.T, sparse, first_sparse + width, np.zeros(count)).gram(None)[1:, 1:]
