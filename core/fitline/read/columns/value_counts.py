"""The two ends of a number column, value by value. The counts of blocks are small, and add up to the column's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fitline.arrays import Indices, Vector
from fitline.data.rows import Rows
from fitline.executors.blocks import Blocks

_END = 64  # distinct values that are kept at each end


@dataclass(frozen=True)
class ValueCounts:
    """`counts[i]` cells hold `values[i]`, which rise. Of a varied column, those in the middle are left out."""

    values: Vector
    counts: Indices
    cells: int  # all of them, without gaps

    @classmethod
    def of(cls, numbers: Vector) -> "ValueCounts":
        filled = numbers[~np.isnan(numbers)]
        values, counts = np.unique(filled, return_counts=True)
        return cls(_ends(values), _ends(counts), len(filled))

    def __add__(self, other: "ValueCounts") -> "ValueCounts":
        values, places = np.unique(np.concatenate([self.values, other.values]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([self.counts, other.counts]), len(values)).astype(np.intp)
        return ValueCounts(_ends(values), _ends(counts), self.cells + other.cells)


def _ends(array: np.ndarray) -> np.ndarray:
    return array if len(array) <= 2 * _END else np.concatenate([array[:_END], array[-_END:]])


def count_values(blocks: Blocks[Rows], names: Sequence[str]) -> dict[str, ValueCounts]:
    if not names:
        return {}
    return blocks.reduce(partial(_count_in_block, names), _add_each)


def _count_in_block(names: Sequence[str], rows: Rows) -> dict[str, ValueCounts]:
    return {name: ValueCounts.of(rows.number(name)) for name in names}


def _add_each(first: dict[str, ValueCounts], second: dict[str, ValueCounts]) -> dict[str, ValueCounts]:
    return {name: first[name] + second[name] for name in first}


def extremes(blocks: Blocks[Rows]) -> tuple[list[float], list[float]]:
    """Each number column's lowest and highest value, by position; NaN if it has none. Nearly free."""
    lows, highs = zip(*blocks.gather(_extremes), strict=True)
    return np.fmin.reduce(lows).tolist(), np.fmax.reduce(highs).tolist()


def _extremes(rows: Rows) -> tuple[Vector, Vector]:
    lows, highs = (end.copy() for end in rows.extent())
    for position in np.flatnonzero(np.isnan(lows)):  # a gap hides the extent
        lows[position] = np.fmin.reduce(rows.numbers[:, position])
        highs[position] = np.fmax.reduce(rows.numbers[:, position])
    return lows, highs
