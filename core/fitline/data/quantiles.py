"""Samples and order statistics of rows that are never all in one place."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.data.rows import Rows, columns_at
from fitline.executors.blocks import Blocks

EXACT_ROWS = 100_000
SAMPLE_ROWS = 20_000
FAR_SPREADS = 10_000  # a value is far if it lies so many times the usual spread from the middle


def draw(rows: int, size: int, seed: int = 0) -> Indices:
    """Up to `size` row numbers in rising order, one at random from each equal stretch, so sorted files are covered."""
    if rows <= size:
        return np.arange(rows)
    edges = np.arange(size + 1) * rows // size
    return np.random.default_rng(seed).integers(edges[:-1], edges[1:], dtype=np.intp)


def drawn_from(drawn: Indices, start: int, length: int) -> Indices:
    """Those of the drawn rows that fall in one block, counted from its start."""
    first, last = np.searchsorted(drawn, [start, start + length])
    return drawn[first:last] - start


def median(values: Vector) -> float:
    """Reorders `values`. numpy's own selects twice, which its vectorised code cannot do."""
    values.partition(middle := len(values) // 2)
    return float(values[middle] if len(values) % 2 else values[:middle].max() / 2 + values[middle] / 2)


def medians(blocks: Blocks[Rows], rows: int, columns: list[str], gaps: list[int]) -> list[float]:
    """Each column's median. Past 100,000 rows, a column with no gaps gets that of a sample: no fit depends on it."""
    drawn = draw(rows, rows if rows <= EXACT_ROWS else SAMPLE_ROWS)

    def sample(block: Rows, names: list[str]) -> Matrix:
        values = columns_at(block.numbers, [block.positions[name] for name in names]).T
        return values if len(drawn) == rows else values.take(drawn_from(drawn, block.start, len(block)), axis=1)

    found = []
    for first in range(0, len(columns), 64):  # so that a wide table is not held twice
        names = columns[first : first + 64]
        values = np.concatenate(blocks.gather(partial(sample, names=names)), axis=1)
        for name, missing, own in zip(names, gaps[first:], values, strict=False):
            count = rows - missing
            if missing and len(drawn) < rows:
                ordered = np.sort(own[~np.isnan(own)])
                low, high = at_ranks(blocks, name, [(count - 1) // 2, count // 2], count, ordered)
                found.append(float(low / 2 + high / 2))
            else:
                found.append(median(own[~np.isnan(own)] if missing else own))
    return found


def sorted_sample(blocks: Blocks[Rows], rows: int, column: str) -> Vector:
    drawn = draw(rows, SAMPLE_ROWS)
    values = np.concatenate(blocks.gather(lambda b: b.number(column)[drawn_from(drawn, b.start, len(b))]))
    return np.sort(values[~np.isnan(values)])


def at_ranks(blocks: Blocks[Rows], column: str, ranks: list[int], count: int, sample: Vector) -> Vector:
    """The exact values at neighbouring ranks (from 0) among a column's `count` numbers, given a sorted sample of them.

    The sample brackets the answer, so only the distinct values inside the bracket are collected.
    """
    middle, margin = int(ranks[0] / count * len(sample)), int(3 * len(sample) ** 0.5) + 2  # six standard errors
    low = sample[middle - margin] if middle >= margin else -np.inf
    high = sample[middle + margin] if middle + margin < len(sample) else np.inf
    below, values, counts = zip(*blocks.gather(_between(column, low, high)), strict=True)
    order = np.argsort(inside := np.concatenate(values))
    reached = sum(below) + np.concatenate(counts)[order].cumsum()
    if sum(below) > ranks[0] or not len(reached) or reached[-1] <= ranks[-1]:
        return at_ranks(blocks, column, ranks, count, sample[:0])
    return np.asarray(inside[order[np.searchsorted(reached, ranks, side="right")]])


def _between(column: str, low: float, high: float) -> Callable[[Rows], tuple[int, Vector, Indices]]:
    def collect(block: Rows) -> tuple[int, Vector, Indices]:
        values = block.number(column)
        distinct, counts = np.unique(values[(values >= low) & (values <= high)], return_counts=True)
        return int(np.count_nonzero(values < low)), distinct, counts

    return collect


def usual_range(sample: Vector) -> tuple[float, float]:
    """The bounds past which a value is far. Each distinct value counts once, however many rows hold a code."""
    distinct = np.unique(sample[~np.isnan(sample)])
    if len(distinct) < 3:
        return -np.inf, np.inf
    left_out = max(len(distinct) // 10, 1)
    if len(distinct) > 4:
        spread = distinct[-1 - left_out] - distinct[left_out]
    else:  # too few to leave out both ends
        spread = min(distinct[-2] - distinct[0], distinct[-1] - distinct[1])
    middle = distinct[len(distinct) // 2]
    return middle - FAR_SPREADS * spread, middle + FAR_SPREADS * spread
