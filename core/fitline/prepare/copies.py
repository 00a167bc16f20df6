"""Rows that belong in one fold: the copies that a doubled export or oversampling leaves, and cells of counts.

A held-out row whose copy was fitted is not unseen. Rows that coincide by chance, as they do when all features are
categories, are separate evidence, and are left apart.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fitline.arrays import Hashes, Indices
from fitline.data.rows import Rows
from fitline.data.table import Column
from fitline.data.usable import UsableRows

_LEAST_SHARE = 0.02  # fewer copies cannot move a score
_DOUBLED_SHARE = 0.45  # nearly every row has a copy, as in a file that was exported twice
_COUNTED_ROWS = 100_000  # of a larger table, about so many hashes are collected
_TIMES_CHANCE = 20  # so many more matches than chance gives are no accident
_TIMES_CHANCE_IF_OUTCOMES_AGREE = 3
_LEAST_REPEATED = 15  # distinct rows, for their numbers of repeats to show a pattern
_LEAST_PARENT_RATE = 1.5  # times that of whole rows. A column that all but names its row seems to determine any other
_MOST_RELATED = 30  # columns; any more count as independent
_MOST_DISAGREEMENT = 0.35  # between the outcomes of rows with equal features, as a share of that between any two rows


@dataclass(frozen=True)
class Copies:
    share: float  # of the rows, those that repeat an earlier one
    per_row: float  # how many rows the average row is equal to, itself included


def hash_rows(rows: Rows, columns: Sequence[Column], seed: int = 0) -> Hashes:
    """One number a row, the same for rows that agree in these columns."""
    hashes = np.full(len(rows), seed, np.uint64)
    for column in columns:
        hashes = _mix(hashes ^ _keys(rows, column))
    return _mix(_mix(hashes))  # so that the last column is as well mixed in as the first


def find_copies(usable: UsableRows, sample: Rows, features: Sequence[Column], target: Column) -> Copies | None:
    """None if the rows that repeat another are few, or no more than chance gives. Each rate is a share of pairs."""
    columns = [*features, target]
    hashes = hash_rows(sample, columns)
    equal_rows = _match_rate(hashes)
    if not equal_rows:
        return None
    equal_features = _match_rate(hash_rows(sample, features))
    equal_targets = _match_rate(_keys(sample, target))

    # Look-alikes, such as passengers of one age and fare, often differ in their outcome. Copies never do.
    disagreement = 1 - equal_rows / equal_features
    outcomes_agree = disagreement <= _MOST_DISAGREEMENT * (1 - equal_targets)
    outcomes_coincide = equal_rows >= _TIMES_CHANCE * equal_features * equal_targets

    by_chance = equal_targets * math.prod(_chance_of_a_match(sample, column) for column in features)
    times_chance = _TIMES_CHANCE_IF_OUTCOMES_AGREE if outcomes_agree else _TIMES_CHANCE
    if equal_rows < times_chance * by_chance:
        return None
    if outcomes_agree and is_named_by_a_level(sample, features, hashes):  # a price list, looked up for each sale
        return None

    repeats, share_counted = _count_repeats(usable, columns)
    share = 1 - len(repeats) / share_counted / usable.rows
    least_share = _LEAST_SHARE if outcomes_agree or outcomes_coincide else _DOUBLED_SHARE
    if share < least_share:
        return None
    if _repeat_alike(repeats) or equal_rows >= times_chance * _chance_if_related(sample, columns, equal_rows):
        return Copies(share, per_row=1 + equal_rows * (usable.rows - 1))
    return None


def is_table_of_counts(sample: Rows, features: Sequence[Column], target: Column) -> bool:
    """Whether weighted rows are cells: each class of each pattern of features once, as in R's `UCBAdmissions`.

    Holding out one cell would leave only the opposite outcome of its pattern to learn from.
    """
    cells = len(np.unique(hash_rows(sample, [*features, target])))
    patterns = len(np.unique(hash_rows(sample, features)))
    return cells == len(sample) and cells >= 1.5 * patterns


def is_named_by_a_level(sample: Rows, features: Sequence[Column], hashes: Hashes) -> bool:
    """Whether a category has about a level for each hash, so that to hold a hash out is to hide its level."""
    levels = [len(np.unique(_keys(sample, column))) for column in features if column.type == "category"]
    return 1.5 * max(levels, default=0) > len(np.unique(hashes))


def _count_repeats(usable: UsableRows, columns: Sequence[Column]) -> tuple[Indices, float]:
    """How often each distinct row occurs, and what share of them were counted: those whose hash is below a bound."""
    share = min(_COUNTED_ROWS / usable.rows, 1)
    bound = np.uint64(min(int(share * 2**64), 2**64 - 1))
    hashes, counts = zip(*usable.blocks.gather(partial(_hashes_up_to, bound, columns)), strict=True)
    _, distinct_row = np.unique(np.concatenate(hashes), return_inverse=True)
    return np.bincount(distinct_row, np.concatenate(counts)).astype(np.intp), share


def _hashes_up_to(bound: np.uint64, columns: Sequence[Column], rows: Rows) -> tuple[Hashes, Indices]:
    hashes = hash_rows(rows, columns)
    return np.unique(hashes[hashes <= bound], return_counts=True)


def _repeat_alike(repeats: Indices) -> bool:
    """Whether, of many rows that repeat, most do so equally often. Copying does that, and chance does not.

    Chance does give many more pairs than triples, but then most rows have no twin at all.
    """
    times, rows = np.unique(repeats[repeats > 1], return_counts=True)
    if rows.sum() < _LEAST_REPEATED:
        return False
    commonest = rows.argmax()
    rivals = len(repeats) if times[commonest] == 2 else rows.sum()
    return bool(rows[commonest] > rivals / 2)


def _chance_if_related(sample: Rows, columns: Sequence[Column], equal_rows: float) -> float:
    """The chance that two rows agree in all these columns, given that rows of one town agree in its region too.

    As in a tree of Chow and Liu, each column's match depends on one in the earlier column that says most about it.
    """
    chance = 1.0
    parents: list[tuple[float, Hashes]] = []
    for place, column in enumerate(sorted(columns, key=partial(_chance_of_a_match, sample))):
        keys = _keys(sample, column)
        own_rate = _chance_of_a_match(sample, column)
        if place >= _MOST_RELATED:
            chance *= own_rate
            continue
        rates = [own_rate]
        for parent_rate, parent_keys in parents:
            both = _match_rate(_mix(parent_keys) ^ keys)
            rates.append((both - equal_rows) / (parent_rate - equal_rows))  # among pairs that cannot be copies
        chance *= max(rates)
        if own_rate >= _LEAST_PARENT_RATE * equal_rows:
            parents.append((own_rate, keys))
    return chance


def _chance_of_a_match(sample: Rows, column: Column) -> float:
    return 0.0 if column.type == "text" else _match_rate(_keys(sample, column))


def _keys(rows: Rows, column: Column) -> Hashes:
    """One number a row, the same for equal cells of this column."""
    if cells := rows.labels.get(column.name):
        key_of_code = np.append(cells.checksums(), np.uint64(0))  # the last is for code -1, an empty cell
        return key_of_code[cells.codes]
    numbers = np.fmin(rows.number(column.name), np.inf) + 0.0  # one pattern of bits for all gaps, and for both zeros
    return numbers.view(np.uint64)


def _mix(keys: Hashes) -> Hashes:
    """One to one, and each bit bears on the others. The multiplier is 2^64 over the golden ratio."""
    return (keys ^ (keys >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)


def _match_rate(keys: Hashes) -> float:
    """The chance that two different rows have the same key."""
    _, counts = np.unique(keys, return_counts=True)
    matching_pairs = float(counts @ (counts - 1))
    all_pairs = len(keys) * (len(keys) - 1)
    return matching_pairs / all_pairs
