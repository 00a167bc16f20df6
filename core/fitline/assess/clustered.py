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
from fitline.solvers.problem import Grams, Problem

_MOST_CELLS = 2**23  # of the totals in one pass: 64 MiB


@dataclass(frozen=True)
class _Gradients:
    """Parts of the totals of one pass, whose clusters are numbered from 0. Parts for the same cell add up."""

    clusters: Codes
    dense: Matrix  # (outputs, the constant and the dense terms, those clusters)
    sparse: list[coo_array]  # for each output, (all the pass's clusters, the sparse terms); none if there are no such

    def __len__(self) -> int:
        return self.dense.size + sum(2 * entries.nnz for entries in self.sparse)


def cluster_products(problem: Problem, theta: Vector, sizes: Indices) -> Matrix:
    """As a matrix over `theta`. `sizes` are the clusters' numbers of rows."""
    data = problem.data
    outputs = np.unique(problem.free_outputs).tolist()  # not the reference class
    pairs = list(combinations_with_replacement(range(len(outputs)), 2))
    grams: Grams = {(outputs[a], outputs[b]): np.zeros((data.width, data.width)) for a, b in pairs}
    for clusters in _passes(data, len(outputs), sizes):
        of_batch = partial(_gradients, problem.loss, problem.coefficients(theta), outputs, clusters)
        totals = merge_blocks(data.blocks, of_batch, partial(_merged, len(clusters)))
        sparse = _for_products(totals.sparse)
        for (a, b), gram in zip(pairs, grams.values(), strict=True):
            _add_products(gram, totals.dense, sparse, a, b)
    return problem.assemble(grams)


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
        batch, clusters = batch.take(np.flatnonzero(is_wanted)), clusters[is_wanted]
    slopes = batch.weigh(loss.evaluate(batch.y, batch.eta(coefficients))[1][outputs])

    sparse = []
    if rows := batch.sparse:
        lengths = np.diff(rows.starts)
        cells = clusters.repeat(lengths), rows.terms - np.int32(batch.dense_end)
        shape = len(wanted), batch.width - batch.dense_end
        sparse = [coo_array((slope.repeat(lengths) * rows.values, cells), shape) for slope in slopes]

    terms = [np.ones(len(batch)), *batch.dense.T]
    if len(batch) == 0 or np.ptp(clusters) >= len(batch):  # so few rows share a cluster that summing can wait
        return _Gradients(clusters, slopes[:, None] * terms, sparse)
    present = np.arange(clusters.min(), clusters.max() + 1, dtype=np.int32)
    summers = (_summer(clusters - present[0], len(present), slope) for slope in slopes)
    return _Gradients(present, np.array([[summer @ term for term in terms] for summer in summers]), sparse)


def _summer(clusters: Codes, count: int, factors: Vector) -> csc_array:
    """Times a column, it gives each cluster's sum of factor * value. That is quicker than a product and `bincount`."""
    one_entry_a_row = np.arange(len(clusters) + 1, dtype=np.int32)
    return csc_array((factors, clusters, one_entry_a_row), (count, len(clusters)))


def _merged(count: int, parts: list[_Gradients]) -> _Gradients:
    """One total for each of the pass's `count` clusters."""
    clusters = np.concatenate([part.clusters for part in parts])
    summer = _summer(clusters, count, np.ones(len(clusters)))
    dense = np.empty((*parts[0].dense.shape[:2], count))
    for cell in np.ndindex(dense.shape[:2]):
        dense[cell] = summer @ np.concatenate([part.dense[cell] for part in parts])
    sparse = [_merged_entries(of_output) for of_output in zip(*(part.sparse for part in parts), strict=True)]
    return _Gradients(np.arange(count, dtype=np.int32), dense, sparse)


def _merged_entries(parts: tuple[coo_array, ...]) -> coo_array:
    values, rows, columns = (np.concatenate(each) for each in zip(*((p.data, *p.coords) for p in parts), strict=True))
    entries = coo_array((values, (rows, columns)), parts[0].shape)
    count, width = entries.shape
    has_many_repeats = entries.nnz > count * width
    return coo_array(entries.toarray()) if has_many_repeats else entries.tocsr().tocoo()


def _for_products(sparse: list[coo_array]) -> list[Matrix | csr_array]:
    """Dense matrices multiply far faster, if there is room for them."""
    cells = sum(entries.shape[0] * entries.shape[1] for entries in sparse)
    return [entries.toarray() if cells <= _MOST_CELLS else entries.tocsr() for entries in sparse]


def _add_products(gram: Matrix, dense: Matrix, sparse: list[Matrix | csr_array], a: int, b: int) -> None:
    """With a row for each term of output b, and a column for each term of output a."""
    end = dense.shape[1]
    gram[:end, :end] += dense[b] @ dense[a].T
    if not sparse:
        return
    gram[end:, :end] += sparse[b].T @ dense[a].T
    gram[:end, end:] += (sparse[a].T @ dense[b].T).T
    among_sparse = sparse[b].T @ sparse[a]
    gram[end:, end:] += among_sparse if isinstance(among_sparse, np.ndarray) else among_sparse.toarray()
