"""Rows that are copies of others, as a doubled export or oversampling leaves them.

A held-out row whose copy was fitted is not unseen, so copies must share a fold. Rows that coincide by chance, as they
do when all features are categories, are separate evidence and must not.
"""

from collections.abc import Sequence

import numpy as np

from core.arrays import Hashes
from core.rows import Rows
from core.table import Column

_LEAST_SHARE = 0.02  # fewer copies cannot move a score
_DOUBLED_SHARE = 0.45
_TIMES_CHANCE = 20


def hash_rows(rows: Rows, columns: Sequence[Column], seed: int = 0) -> Hashes:
    """One number a row, the same for rows that agree in these columns."""
    hashes = np.full(len(rows), seed, np.uint64)
    for column in columns:
        hashes = _mix(hashes ^ _keys(rows, column))
    return _mix(_mix(hashes))


def share_of_copies(sample: Rows, table_rows: int, features: Sequence[Column], target: Column) -> float:
    """The share of the table's rows that repeat an earlier one; 0 if they are few, or no more than chance gives."""
    hashes = hash_rows(sample, [*features, target])
    pairs = _equal_pairs(hashes)
    if not pairs:
        return 0.0
    all_pairs = len(sample) * (len(sample) - 1) / 2
    pairs_by_chance = all_pairs
    for column in features:
        chance = 0.0 if column.type == "text" else _equal_pairs(_keys(sample, column)) / all_pairs
        pairs_by_chance *= chance
    if pairs < _TIMES_CHANCE * pairs_by_chance:
        return 0.0
    if len(sample) == table_rows:
        share = 1 - len(np.unique(hashes)) / table_rows
    else:  # as if every row had the same number of copies
        copies_of_a_row = pairs / all_pairs * (table_rows - 1)
        share = copies_of_a_row / (1 + copies_of_a_row)
    # Look-alikes, such as passengers of one age and fare, often differ in their outcome. Copies never do.
    outcomes_agree = pairs >= 0.9 * _equal_pairs(hash_rows(sample, features))
    return share if share >= (_LEAST_SHARE if outcomes_agree else _DOUBLED_SHARE) else 0.0


def _keys(rows: Rows, column: Column) -> Hashes:
    if cells := rows.labels.get(column.name):
        return np.append(cells.checksums(), np.uint64(0))[cells.codes]
    numbers = np.fmin(rows.number(column.name), np.inf) + 0.0  # one pattern of bits for all gaps, and for both zeros
    return numbers.view(np.uint64)


def _mix(keys: Hashes) -> Hashes:
    """One to one, and each bit bears on the others."""
    return (keys ^ (keys >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)


def _equal_pairs(keys: Hashes) -> float:
    counts = np.unique(keys, return_counts=True)[1]
    return float(counts @ (counts - 1) / 2)
