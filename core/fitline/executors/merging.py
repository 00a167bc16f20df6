"""Sums by key over all blocks, in memory that goes with the number of keys and not with the number of rows."""

from collections.abc import Callable, Sized
from functools import partial
from typing import TypeVar

from fitline.executors.blocks import Blocks

T = TypeVar("T")
Part = TypeVar("Part", bound=Sized)

_SMALL = 2**22  # numbers, of which so many may always wait


def merge_blocks(blocks: Blocks[T], of_block: Callable[[T], Part], merge: Callable[[list[Part]], Part]) -> Part:
    """`merge` of every block's part. A part's length is how many numbers it holds.

    To merge after each block would go through all the keys each time. So parts wait until they outweigh the total.
    """
    return merge(blocks.reduce(lambda block: [of_block(block)], partial(_pile_up, merge)))


def _pile_up(merge: Callable[[list[Part]], Part], earlier: list[Part], later: list[Part]) -> list[Part]:
    parts = earlier + later
    total, *waiting = parts
    if sum(map(len, waiting)) > max(len(total), _SMALL):
        return [merge(parts)]
    return parts
