"""The clusters within which errors may depend on one another, numbered from 0 across all blocks."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np

from fitline.arrays import Codes, Hashes, Indices, Vector
from fitline.data.rows import Rows
from fitline.data.usable import UsableRows
from fitline.errors import InvalidData
from fitline.executors.merging import merge_blocks
from fitline.notices import Notice
from fitline.prepare.levels import merged_labels
from fitline.prepare.roles import Roles


@dataclass(frozen=True)
class Clusters:
    """A cluster's number is the place of its key."""

    column: str
    exact_case: bool
    keys: Vector | Hashes  # rising: the numbers or dates themselves, or hashes of the labels

    def of(self, rows: Rows) -> Codes:
        """Each row's cluster."""
        keys, places = _keys(self.column, self.exact_case, rows)
        rising = keys.argsort()  # among very many keys, a search in order is several times quicker
        clusters = np.empty(len(keys), np.int32)
        clusters[rising] = self.keys.searchsorted(keys[rising])
        return clusters.take(places)


@dataclass(frozen=True)
class _Sizes:
    keys: Vector | Hashes
    rows: Vector  # for each key

    def __len__(self) -> int:
        """In numbers held, by which `merge_blocks` bounds its memory."""
        return 2 * len(self.keys)


def find_clusters(usable: UsableRows, roles: Roles, sample: Rows, notices: list[Notice]) -> tuple[Clusters, Indices]:
    """And how many rows each has. No usable row has a gap in the column."""
    assert roles.cluster
    name = roles.cluster.name
    exact_case = name in roles.exact_case or _is_told_apart_by_case(roles, sample, notices)
    sizes = merge_blocks(usable.blocks, partial(_sizes_in_block, name, exact_case), _merged)
    if len(sizes.keys) < 2:
        raise InvalidData(f"cluster needs two or more groups, but '{name}' is the same in every usable row.", name)
    return Clusters(name, exact_case, sizes.keys), sizes.rows.astype(np.intp)


def _is_told_apart_by_case(roles: Roles, sample: Rows, notices: list[Notice]) -> bool:
    """By the rule for a feature's labels. Where spellings are merged, the notice is a feature's too."""
    assert roles.cluster
    name = roles.cluster.name
    if name not in sample.labels:
        return False
    cells = sample.labels[name]
    counts = Counter(cells.values[code] for code in cells.codes.tolist())
    if len({label.casefold() for label in counts}) == len(counts):
        return False
    has_its_notice = roles.cluster in roles.inputs
    merged = merged_labels(name, counts, exact=False, notices=[] if has_its_notice else notices)
    return len(merged) == len(counts)


def _keys(column: str, exact_case: bool, rows: Rows) -> tuple[Vector | Hashes, Indices | Codes]:
    """A block's keys, which may repeat or go unused, and each row's place among them."""
    import pandas as pd  # slow to load, and no other training needs it

    cells = rows.labels.get(column)
    if cells is None:
        places, numbers = pd.factorize(rows.number(column))
        return numbers, places
    labels = cells.values if exact_case else list(map(str.casefold, cells.values))
    # With 64 bits, two of a million labels share a hash once in 37 million tables.
    return pd.util.hash_array(np.array(labels, object), categorize=False), cells.codes


def _sizes_in_block(column: str, exact_case: bool, rows: Rows) -> _Sizes:
    keys, places = _keys(column, exact_case, rows)
    sizes = np.bincount(places, minlength=len(keys)).astype(float)
    return _Sizes(keys[sizes > 0], sizes[sizes > 0])


def _merged(parts: list[_Sizes]) -> _Sizes:
    import pandas as pd

    places, keys = pd.factorize(np.concatenate([part.keys for part in parts]), sort=True)
    rows = np.concatenate([part.rows for part in parts])
    return _Sizes(np.asarray(keys), np.bincount(places, rows).astype(float))
