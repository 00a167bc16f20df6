"""Telling a column in other units from one that honestly moved.

After an honest move the target follows, so putting the column back on its old scale spoils a model's answers. After a
change of units, that mends them.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitline.assess.bins import NumberBins
from fitline.data.rows import Rows
from fitline.model.distributions import Distribution
from fitline.model.file import Model

_FEWEST_VALUES = 20
_FEWEST_EDGES = 3  # a flag has no scale
_CHANCE = 0.001  # the spread of a few skewed values often doubles by luck
_STRETCHED = 1.5  # times as wide or as narrow. A mile is 1.6 km
_MOST_TRIED_ALONE = 10
# How many times lower the error must get. A column that was only shifted may be a count of years, so more is asked.
_MENDED_IF_STRETCHED, _MENDED_IF_SHIFTED = 1.1, 3.0
_FAR_WIDER = 10.0


class _Move(NamedTuple):
    """From a column's old values to its new ones: times `factor`, plus `offset`."""

    column: str
    factor: float
    offset: float

    @property
    def is_stretch(self) -> bool:
        return max(self.factor, 1 / self.factor) >= _STRETCHED


def in_other_units(model: Model, rows: Rows, error_on: Callable[[Rows], float]) -> list[str]:
    """The numbers that moved far, if the model fits these rows much better once they are moved back."""
    if model.distributions is None:
        return []
    kept = {column.name: each for column, each in zip(model.inputs, model.distributions.inputs, strict=False)}
    matter = model.columns_that_matter | {model.predictor.blueprint.exposure}
    numbers = [column.name for column in model.inputs if column.type == "number" and column.name in matter]
    moves = [move for name in numbers if (move := _far_move(name, kept[name], rows))]
    if not moves:
        return []

    error = error_on(rows)
    mending: dict[float, list[_Move]] = {}
    each_alone = [[move] for move in moves[:_MOST_TRIED_ALONE]]
    for tried in [moves, *each_alone]:
        needed = _MENDED_IF_STRETCHED if all(move.is_stretch for move in tried) else _MENDED_IF_SHIFTED
        error_moved_back = error_on(_moved_back(rows, tried))
        if error_moved_back * needed < error:
            mending[error_moved_back] = tried
    return [move.column for move in mending[min(mending)]] if mending else []


def _far_move(name: str, kept: Distribution, rows: Rows) -> _Move | None:
    """By the outermost edges of the training rows' bins, and the same quantiles of the new rows."""
    values = rows.number(name)[~rows.gaps(name)]
    if len(values) < _FEWEST_VALUES or len(set(kept.edges)) < _FEWEST_EDGES:
        return None
    bins = NumberBins(kept)
    if bins.p_value(bins.count(values).in_bins) > _CHANCE:
        return None
    old_low, old_high = kept.edges[0], kept.edges[-1]
    low, middle, high = np.quantile(values, [kept.shares[0], 0.5, 1 - kept.shares[-1]]).tolist()
    factor = (high - low) / (old_high - old_low)
    if not 0 < factor < np.inf:
        return None
    move = _Move(name, factor, low - factor * old_low)
    return move if move.is_stretch or not old_low <= middle <= old_high else None


def _moved_back(rows: Rows, moves: list[_Move]) -> Rows:
    numbers = rows.numbers.copy(order="K")
    for move in moves:
        numbers[:, rows.positions[move.column]] = (rows.number(move.column) - move.offset) / move.factor
    return replace(rows, numbers=numbers, _extent=None)


def of_another_magnitude(previous: Model, new: Model) -> list[str]:
    """The numbers whose range is far wider or narrower. No one scale mends a mix of units, or a target changed too."""
    widths = {span.column: span.high - span.low for span in previous.predictor.blueprint.spans if not span.date}
    matter = previous.columns_that_matter
    changed = []
    for span in new.predictor.blueprint.spans:
        if span.column in widths and span.column in matter:
            narrow, wide = sorted([widths[span.column], span.high - span.low])
            if wide > _FAR_WIDER * narrow:
                changed.append(span.column)
    return changed
