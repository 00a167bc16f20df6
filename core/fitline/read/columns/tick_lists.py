"""Telling the boxes ticked in a survey, such as 1,2 and 1,3,4, from numbers with a decimal comma."""

import re
from collections.abc import Collection

TICK_LIST = r"^(?:0|[1-9][0-9]?(?:,[1-9][0-9]?)*)$"  # 0 is for none
_LONGEST = 80  # characters


def may_be_ticks(cells: Collection[str]) -> bool:
    """Whether some of these distinct cells name several boxes, and none names a box twice."""
    if not any("," in cell for cell in cells):
        return False
    if not all(re.match(TICK_LIST, cell[:_LONGEST].rstrip(",")) for cell in cells):
        return False
    return all(len(set(boxes)) == len(boxes) for boxes in _boxes(cells))


def are_ticks(cells: Collection[str], *, repeat: bool, points_elsewhere: bool) -> bool:
    """Whether cells that may be ticks are.

    `repeat` says that they recur down the column; `points_elsewhere`, that the file's numbers have decimal points.
    """
    lists = _boxes(cells)
    if sum(len(boxes) > 2 for boxes in lists) > 1:  # a single 1,2,3 may be a slip
        return True
    firsts = {boxes[0] for boxes in lists}
    seconds = {boxes[1] for boxes in lists if len(boxes) > 1}
    if not seconds:  # the only commas ended their cells
        return False
    are_halves = seconds == {5}
    names_other_boxes = max(seconds) > max(firsts) + 1  # as German marks do: 1,3 and 2,7
    if are_halves or names_other_boxes:
        return False
    in_order = all(boxes == sorted(boxes) for boxes in lists)
    return points_elsewhere or (in_order and repeat)


def _boxes(cells: Collection[str]) -> list[list[int]]:
    return [[int(box) for box in cell[:_LONGEST].rstrip(",").split(",")] for cell in cells]
