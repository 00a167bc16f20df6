"""Telling the boxes ticked in a survey, such as 1,2 and 1,3,4, from numbers with a decimal comma."""

import re
from collections.abc import Collection
from typing import Literal

from fitline.data.numerals import Mark

TICK_LIST = r"^(?:0|[1-9][0-9]?(?:[,，][1-9][0-9]?)*)$"  # 0 is for none
_LONGEST = 80  # characters

Verdict = Literal["ticks", "doubtful", "numbers"]


def may_be_ticks(cells: Collection[str]) -> bool:
    """Whether some of these distinct cells name several boxes, and none names a box twice."""
    if not all(re.match(TICK_LIST, _shortened(cell)) for cell in cells):
        return False
    lists = [_boxes(cell) for cell in cells]
    return any(len(boxes) > 1 for boxes in lists) and all(len(set(boxes)) == len(boxes) for boxes in lists)


def weigh_ticks(cells: Collection[str], *, recur: bool, mark_elsewhere: Mark | None, delimiter: str | None) -> Verdict:
    """What distinct cells that `may_be_ticks` are. `mark_elsewhere` is the decimal mark of the other columns."""
    lists = [_boxes(cell) for cell in cells]
    long_lists = [boxes for boxes in lists if len(boxes) > 2]
    has_chinese_comma = any("，" in cell for cell in cells)  # which no one takes for a decimal mark
    if has_chinese_comma or len(long_lists) > 1:  # a single 1,2,3 may be a slip
        return "ticks"
    are_halves = all(boxes[1:] in ([], [5]) for boxes in lists)
    if are_halves:
        return "doubtful" if mark_elsewhere == "." else "numbers"
    if mark_elsewhere == ".":
        return "ticks"
    if not recur:
        return "numbers"
    if any(boxes != sorted(boxes) for boxes in lists):  # a few survey tools keep the order of the clicks
        return "numbers" if mark_elsewhere == "," else "doubtful"
    # Engines of 1,2 and 1,4 and 2 litres are in rising order too, but there is none of 4.
    ticked_alone = {boxes[0] for boxes in lists if len(boxes) == 1}
    each_is_ticked_alone = all(ticked_alone.issuperset(boxes) for boxes in lists)
    has_no_use_for_commas = mark_elsewhere is None and delimiter == ","
    return "ticks" if each_is_ticked_alone or has_no_use_for_commas else "doubtful"


def first_list(cells: Collection[str]) -> str:
    """An example for a message."""
    return min(cell for cell in cells if len(_boxes(cell)) > 1)


def _shortened(cell: str) -> str:
    return cell[:_LONGEST].replace("，", ",").rstrip(",")


def _boxes(cell: str) -> list[int]:
    return [int(box) for box in _shortened(cell).split(",")]
