"""The ways to give rows their folds: at random, by their content, by time and by group.

Each depends on the rows and the seed, never on how the file was cut into blocks.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fitline.arrays import Hashes, Indices, Mask, Vector
from fitline.data.quantiles import at_ranks, sorted_sample
from fitline.data.rows import Rows
from fitline.data.table import Column
from fitline.data.usable import UsableRows
from fitline.design.moments import FOLDS
from fitline.errors import InvalidData
from fitline.features.target import Target
from fitline.prepare.copies import hash_rows

FoldNumbers: TypeAlias = NDArray[np.int8]
Assign: TypeAlias = Callable[[Rows, Vector], FoldNumbers]  # from a block and its encoded target

_LONGEST_DECK = 100_000  # rows a fold, over all classes. A larger table goes through its decks more than once
_MOST_WEIGHED = 5000  # groups, for each of which the emptiest fold is looked up


def at_random(usable: UsableRows, target: Target, count: int, rng: np.random.Generator) -> Assign:
    """Each class's rows take their folds in turn from a shuffled deck, so every fold has its share of every class."""
    classes = max(len(target.classes), 1)

    def class_sizes(rows: Rows) -> tuple[int, Indices]:
        y = target.encode(rows).astype(np.intp) if target.classes else np.zeros(len(rows), np.intp)
        return rows.start, np.bincount(y, minlength=classes)

    rows_before = {}  # of each class, by the start of a block
    totals = np.zeros(classes, np.intp)
    for start, sizes in usable.blocks.gather(class_sizes):
        rows_before[start] = totals
        totals = totals + sizes

    decks = []
    dealt = 0  # each deck starts where the last ended, so that small classes do not all fall in the first folds
    for total in totals.tolist():
        cards = rng.permutation(min(total, _LONGEST_DECK // classes * count))
        decks.append(((cards + dealt) % count).astype(np.int8))
        dealt += total

    def assign(rows: Rows, y: Vector) -> FoldNumbers:
        folds = np.empty(len(rows), np.int8)
        for number, (deck, first) in enumerate(zip(decks, rows_before[rows.start], strict=True)):
            of_class = np.flatnonzero(y == number) if target.classes else slice(None)
            turns = np.arange(first, first + len(folds[of_class]))
            folds[of_class] = deck.take(turns, mode="wrap")
        return folds

    return assign


def by_content(sample: Rows, columns: Sequence[Column], target: Target, count: int, seed: int) -> Assign | None:
    """Rows that agree in these columns share a fold. None if there are fewer distinct rows than folds.

    The sample's distinct rows are put in order of class and then of hash, and dealt out in turn. Any other row takes
    the fold of its neighbour in that order.
    """
    by_class = bool(target.classes) and target.column in columns

    def sort_keys(rows: Rows, y: Vector) -> Hashes:
        keys = hash_rows(rows, columns, seed) >> np.uint64(8)  # which leaves the top byte for the class
        if by_class:
            keys |= y.astype(np.uint64) << np.uint64(56)
        return keys

    distinct = np.unique(sort_keys(sample, target.encode(sample)))
    if len(distinct) < count:
        return None

    def assign(rows: Rows, y: Vector) -> FoldNumbers:
        places = distinct.searchsorted(sort_keys(rows, y))
        return (places % count).astype(np.int8)

    return assign


class LatestRows(NamedTuple):
    """The rows from one date on. Rows with no date are never among them."""

    column: str
    first_date: float
    share: float  # of all rows

    def marks(self, rows: Rows) -> Mask:
        return rows.number(self.column) >= self.first_date


def latest_fifth(usable: UsableRows, column: str) -> LatestRows:
    """As near to a fifth of the rows as can be, while the rows of one date stay together."""
    dated = usable.rows - usable.summary(column).gaps
    sample = sorted_sample(usable.blocks, usable.rows, column)
    edge = at_ranks(usable.blocks, column, [dated * 4 // 5], dated, sample)[0] if dated else np.inf
    first_dates = np.array([edge, np.nextafter(edge, np.inf)])
    counts = usable.blocks.reduce(lambda rows: (rows.number(column) >= first_dates[:, None]).sum(axis=1))
    with_edge = LatestRows(column, first_dates[0], counts[0] / usable.rows)
    after_edge = LatestRows(column, first_dates[1], counts[1] / usable.rows)
    is_nearer = abs(after_edge.share - 0.2) < abs(with_edge.share - 0.2)
    if with_edge.share == 1 or (after_edge.share > 0 and is_nearer):
        return after_edge
    return with_edge


def by_time(latest: LatestRows, earlier: Assign) -> Assign:
    """The latest rows are the last fold, and `earlier` shares the others among the rest."""

    def assign(rows: Rows, y: Vector) -> FoldNumbers:
        return np.where(latest.marks(rows), FOLDS - 1, earlier(rows, y))

    return assign


def by_group(usable: UsableRows, column: str, rng: np.random.Generator) -> tuple[Assign, list[int]]:
    """And the size of each fold."""
    group_sizes: Counter[str] = Counter()
    for block_sizes in usable.blocks.gather(partial(_group_sizes, column)):
        group_sizes.update(block_sizes)
    groups = sorted(group for group, size in group_sizes.items() if size)
    if len(groups) < 2:
        raise InvalidData(f"validate_by needs two or more groups in '{column}'. Leave it unset.", column)

    folds, fold_sizes = share_out(np.array([group_sizes[group] for group in groups]), rng)
    fold_of = dict(zip(groups, folds.tolist(), strict=True))

    def assign(rows: Rows, y: Vector) -> FoldNumbers:
        names, codes = _groups(column, rows)
        return np.array([fold_of.get(name, 0) for name in names], np.int8)[codes]

    return assign, fold_sizes


def share_out(sizes: Indices, rng: np.random.Generator) -> tuple[FoldNumbers, list[int]]:
    """The fold of each group of these sizes, and the size of each fold.

    From the largest down, each goes to the fold that has the fewest rows so far. Of very many, the small ones are
    dealt out in turn beforehand.
    """
    count = min(FOLDS, len(sizes))
    shuffled = rng.permutation(len(sizes))
    largest_first = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    large, small = largest_first[:_MOST_WEIGHED], largest_first[_MOST_WEIGHED:]
    folds = np.empty(len(sizes), np.int8)
    folds[small] = np.arange(len(small)) % count
    fold_sizes: list[int] = np.bincount(folds[small], sizes[small], count).astype(int).tolist()
    for group, size in zip(large.tolist(), sizes[large].tolist(), strict=True):
        smallest_fold = fold_sizes.index(min(fold_sizes))
        folds[group] = smallest_fold
        fold_sizes[smallest_fold] += size
    return folds, fold_sizes


def _groups(column: str, rows: Rows) -> tuple[list[str], Indices]:
    """A block's groups, and each row's place among them. Empty cells are one group."""
    if cells := rows.labels.get(column):
        names = ["", *(value.casefold() for value in cells.values)]
        return names, cells.codes.astype(np.intp) + 1
    values, codes = np.unique(rows.number(column), return_inverse=True)
    return [repr(value) for value in values.tolist()], codes


def _group_sizes(column: str, rows: Rows) -> Counter[str]:
    names, codes = _groups(column, rows)
    sizes: Counter[str] = Counter()
    for name, size in zip(names, np.bincount(codes, minlength=len(names)).tolist(), strict=True):
        sizes[name] += size  # a name may repeat
    return sizes
