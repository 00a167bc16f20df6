"""Whether some closing rows sum up the rows above them, by their numbers alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.arrays import Mask, Matrix
from fitline.read.grid import Chunk
from fitline.read.layout.sums import rough_numbers
from fitline.read.strings import trimmed

_FEWEST_ROWS = 6  # above; among fewer, sums agree by chance
_MOST_GROUPS = 200
_KEY_COLUMNS = 3
_ROUNDING = 0.03  # in standard deviations. A printed statistic misses by less, and a row of data by about one


@dataclass(frozen=True)
class Comparison:
    chunk: Chunk
    split: int  # the first of the closing rows

    @cached_property
    def _numbers(self) -> tuple[Matrix, Matrix]:
        """The rows above and the closing rows, in the columns where both have numbers that are not all the same."""
        numbers = rough_numbers(self.chunk, np.arange(len(self.chunk)) >= self.split)
        above, below = np.split(numbers, [self.split])
        varies = np.nanmax(above, axis=0) > np.nanmin(above, axis=0)
        usable = varies & ~np.isnan(below).all(axis=0)
        return above[:, usable], below[:, usable]

    @cached_property
    def is_out_of_range(self) -> bool:
        """Whether in most columns, the closing rows lie farther from the others than those are spread."""
        if self.split < _FEWEST_ROWS:
            return False
        above, below = self._numbers
        low, high = np.nanmin(above, axis=0), np.nanmax(above, axis=0)
        distances = np.maximum(below - high, low - below)
        is_far = np.median(distances, axis=0) > high - low  # never with a gap, as a summary has none
        is_far &= distances.min(axis=0) > (high - low) / 2  # a trend leaves the range step by step
        # The end of a sorted column is extreme anyway.
        is_sorted = ~(np.diff(np.vstack([above, below]), axis=0) < 0).any(axis=0)
        if not is_sorted.all():
            is_far = is_far[~is_sorted]
        return bool(is_far.any() and 2 * is_far.sum() >= len(is_far))

    @cached_property
    def repeats_totals(self) -> bool:
        """Whether the closing rows add up to the same as those above, or each is the mean of a group of them."""
        if self.split < _FEWEST_ROWS or not 0 < len(self.chunk) - self.split <= _MOST_GROUPS:
            return False
        above, below = self._numbers
        totals = np.nansum(above, axis=0)
        # A grand total under the closing rows doubles their sum.
        agrees = np.isclose(below.sum(axis=0), [totals, 2 * totals], rtol=1e-4, atol=0).any(axis=0)
        # Rows that sum up others are larger than those, whereas small counts can add up alike by chance.
        is_larger = np.nanmax(np.abs(below), axis=0) > 1.2 * np.nanmax(np.abs(above), axis=0)
        are_sums = agrees & is_larger & (totals != 0)
        # A column with one value may number a group, and group 3 adds up to groups 1 and 2. Alone, it proves nothing.
        is_constant = (below == below[0]).all(axis=0) & (len(below) > 1)
        if _most(are_sums & ~is_constant) or (len(are_sums) > 1 and are_sums.all()):
            return True
        return any(self._are_group_means(column) for column in range(min(len(self.chunk.columns), _KEY_COLUMNS)))

    def count_statistics(self) -> int:
        """How many different statistics of the rows above are among the closing rows, under whatever labels."""
        if self.split < _FEWEST_ROWS:
            return 0
        above, below = self._numbers
        counts = np.count_nonzero(~np.isnan(above), axis=0)
        spread = np.nanstd(above, axis=0)
        sample_spread = spread * np.sqrt(counts / (counts - 1))
        computed = [
            np.nanmean(above, axis=0),
            spread,
            sample_spread,
            sample_spread**2,
            np.nansum(above, axis=0),
            counts,
        ]
        quartiles = np.nanpercentile(above, [0, 25, 50, 75, 100], axis=0)
        statistics = np.vstack([*computed, *quartiles])

        # Closing rows x statistics x columns
        agrees = np.abs(below[:, None] - statistics) <= _ROUNDING * spread
        stated = np.count_nonzero(~np.isnan(below), axis=1)[:, None]
        matches = (agrees.sum(axis=2) >= 0.75 * stated) & (stated > 0)
        # Where a column has few different values, rows of data equal its quartiles too.
        if not matches[:, : len(computed)].any():
            return 0
        return int(min(matches.any(axis=1).sum(), matches.any(axis=0).sum()))

    def _are_group_means(self, key_column: int) -> bool:
        keys = trimmed(self.chunk.columns[key_column]).fill_null("").dictionary_encode().indices.to_numpy()
        keys_above, keys_below = np.split(keys, [self.split])
        if len(set(keys_below)) < max(len(keys_below), 2):
            return False
        above, below = self._numbers
        means, spreads = [], []
        for key in keys_below:
            group = np.ma.masked_invalid(above[keys_above == key])
            if len(group) < 2:
                return False
            means.append(group.mean(axis=0).filled(np.nan))
            spreads.append(group.std(axis=0).filled(np.nan))
        agrees = np.abs(below - np.array(means)) < _ROUNDING * np.array(spreads)
        return _most(agrees.all(axis=0))


def _most(agrees: Mask) -> bool:
    """Whether half the columns agree, not counting one, which may number the groups."""
    return bool(agrees.any() and 2 * agrees.sum() >= len(agrees) - 1)
