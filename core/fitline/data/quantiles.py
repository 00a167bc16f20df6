"""Samples and order statistics of rows that are never all in one place."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.data.rows import Rows, columns_at
from fitline.executors.blocks import Blocks

EXACT_ROWS = 100_000  # up to which every median is exact
SAMPLE_ROWS = 20_000
FAR_SPREADS = 10_000  # a value is far if it lies so many times the usual spread from the middle
_COLUMNS_AT_ONCE = 64  # so that a wide table is not held twice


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
    middle = len(values) // 2
    values.partition(middle)
    if len(values) % 2 == 1:
        return float(values[middle])
    return float(values[:middle].max() / 2 + values[middle] / 2)


def medians(blocks: Blocks[Rows], rows: int, columns: list[str], gaps: list[int]) -> list[float]:
    """Each column's median. Past 100,000 rows, a column with no gaps gets that of a sample: no fit depends on it."""
    is_sampled = rows > EXACT_ROWS
    drawn = draw(rows, SAMPLE_ROWS if is_sampled else rows)

    def drawn_values(block: Rows, names: list[str]) -> Matrix:
        """Shaped (columns, rows)."""
        values = columns_at(block.numbers, [block.positions[name] for name in names]).T
        return values.take(drawn_from(drawn, block.start, len(block)), axis=1) if is_sampled else values

    found = []
    for first in range(0, len(columns), _COLUMNS_AT_ONCE):
        some = slice(first, first + _COLUMNS_AT_ONCE)
        table = np.concatenate(blocks.gather(partial(drawn_values, names=columns[some])), axis=1)
        for name, gap_count, values in zip(columns[some], gaps[some], table, strict=True):
            if not gap_count:
                found.append(median(values))
            elif is_sampled:
                found.append(_exact_median(blocks, name, rows - gap_count, np.sort(_without_gaps(values))))
            else:
                found.append(median(_without_gaps(values)))
    return found


def _exact_median(blocks: Blocks[Rows], column: str, count: int, sample: Vector) -> float:
    low, high = at_ranks(blocks, column, [(count - 1) // 2, count // 2], count, sample)
    return float(low / 2 + high / 2)


def _without_gaps(values: Vector) -> Vector:
    return values[~np.isnan(values)]


def sorted_sample(blocks: Blocks[Rows], rows: int, column: str) -> Vector:
    """A column's values in rows from all through the table, without gaps."""
    drawn = draw(rows, SAMPLE_ROWS)
    parts = blocks.gather(lambda block: block.number(column)[drawn_from(drawn, block.start, len(block))])
    return np.sort(_without_gaps(np.concatenate(parts)))


def at_ranks(blocks: Blocks[Rows], column: str, ranks: list[int], count: int, sample: Vector) -> Vector:
    """The exact values at neighbouring ranks (from 0) among a column's `count` numbers, given a sorted sample of them.

    The sample brackets the answer, so only the distinct values inside the bracket are collected.
    """
    middle = int(ranks[0] / count * len(sample))
    margin = int(3 * len(sample) ** 0.5) + 2  # six standard errors
    low = sample[middle - margin] if middle >= margin else -np.inf
    high = sample[middle + margin] if middle + margin < len(sample) else np.inf

    parts = blocks.gather(partial(_bracketed, column, low, high))
    below = sum(part.below for part in parts)
    values = np.concatenate([part.values for part in parts])
    counts = np.concatenate([part.counts for part in parts])
    is_in_bracket = below <= ranks[0] and ranks[-1] < below + counts.sum()
    if not is_in_bracket:  # the sample misled. An empty one brackets everything
        return at_ranks(blocks, column, ranks, count, sample[:0])

    order = np.argsort(values)
    rows_up_to_each = below + counts[order].cumsum()
    return np.asarray(values[order[np.searchsorted(rows_up_to_each, ranks, side="right")]])


class _Bracketed(NamedTuple):
    below: int  # how many values lie under the bracket
    values: Vector  # the distinct ones inside it
    counts: Indices


def _bracketed(column: str, low: float, high: float, block: Rows) -> _Bracketed:
    values = block.number(column)
    distinct, counts = np.unique(values[(values >= low) & (values <= high)], return_counts=True)
    return _Bracketed(int(np.count_nonzero(values < low)), distinct, counts)


def usual_range(sample: Vector) -> tuple[float, float]:
    """The bounds past which a value is far. Each distinct value counts once, however many rows hold a code."""
    distinct = np.unique(_without_gaps(sample))
    if len(distinct) < 3:
        return -np.inf, np.inf
    left_out = max(len(distinct) // 10, 1)  # at each end
    if len(distinct) > 4:
        spread = distinct[-1 - left_out] - distinct[left_out]
    else:  # too few to leave out both ends
        spread = min(distinct[-2] - distinct[0], distinct[-1] - distinct[1])
    middle = distinct[len(distinct) // 2]
    return middle - FAR_SPREADS * spread, middle + FAR_SPREADS * spread
