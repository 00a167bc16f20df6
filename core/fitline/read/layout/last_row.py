"""A last row that is the sum of the others, with no label to say so. It may be chance, so it is only pointed out."""

from functools import partial

import numpy as np

from fitline.arrays import Indices, Matrix
from fitline.data.rows import Rows
from fitline.executors.blocks import Blocks

_TOLERANCE = 2e-4  # printed figures are rounded
_NEIGHBOURS = 20
_FEWEST_TERMS = 5  # in all the sums together, as 1 + 2 = 3 is in any column of ids


def last_row_sums_the_rest(blocks: Blocks[Rows]) -> bool:
    """Whether it does in half of its columns, or in two. Only a row that outweighs its neighbours costs a pass."""
    end = blocks.only([len(blocks) - 1]).gather(_last_rows)[0]
    last, neighbours = end[-1], end[:-1]
    stated = np.flatnonzero(np.nan_to_num(last))
    outweighs = np.abs(last[stated]) >= (1 - _TOLERANCE) * np.nansum(np.abs(neighbours[:, stated]), axis=0)
    is_enough = min(len(stated) / 2, 2)
    suspects = stated[outweighs]
    if not len(suspects) or len(suspects) < is_enough:
        return False
    totals, counts = blocks.reduce(partial(_totals_and_counts, suspects))
    agrees = np.isclose(totals - last[suspects], last[suspects], rtol=_TOLERANCE, atol=0)
    terms = (counts[agrees] - 1).sum()
    return bool(agrees.sum() >= is_enough and terms >= _FEWEST_TERMS)


def _last_rows(rows: Rows) -> Matrix:
    return np.clip(rows.numbers[-_NEIGHBOURS - 1 :], -1e150, 1e150)


def _totals_and_counts(columns: Indices, rows: Rows) -> Matrix:
    numbers = np.nan_to_num(np.clip(rows.numbers[:, columns], -1e150, 1e150))
    return np.array([numbers.sum(axis=0), np.count_nonzero(numbers, axis=0)])
