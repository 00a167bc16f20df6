"""Columns that give the target away, as one does that is recorded after the outcome. Judged on a sample of rows."""

from collections.abc import Iterator

import numpy as np

from core.arrays import Mask, Matrix, Vector
from core.dataset import Dataset
from core.design import Batch
from core.evaluation.diagnostics import columns_of
from core.features.blueprint import Blueprint
from core.features.levels import Category
from core.linalg import triangle
from core.losses import Logistic
from core.notices import Notice, listing

_ALONE, _TOGETHER = 0.99, 0.9999  # shares of the target's variance
_ALONE_OF_CLASSES = 0.95
_MOST_PARTS = 6


def leaks(data: Dataset, blueprint: Blueprint, rows: Batch, coefficients: Matrix) -> Iterator[Notice]:
    features = sum(column.name != blueprint.exposure for column in blueprint.inputs)
    outcomes = data.loss.outcomes(rows.y)
    has_classes, outcomes = len(outcomes) > 1, outcomes - outcomes.mean(axis=1, keepdims=True)
    variance = np.vdot(outcomes, outcomes)
    if features < 2 or len(rows) < 20 or variance == 0:
        return
    x = rows.dense - rows.dense.mean(axis=0)
    x /= np.maximum(np.sqrt((x**2).sum(axis=0)), 1e-300)
    enough = (_ALONE_OF_CLASSES if has_classes else _ALONE) * variance
    alone = ((outcomes @ x) ** 2).sum(axis=0) > enough
    if isinstance(data.loss, Logistic):
        alone |= _splits_the_classes(x, rows.y)
    found = columns_of(data, np.flatnonzero(alone) + 1) + list(_telling_categories(blueprint, rows, outcomes, enough))
    for column in found:
        yield _notice([column], f"'{column}' alone all but gives the target away")
    if not found and not has_classes:
        sizes = abs(coefficients[0] * data.scales.penalty)[1 : data.dense_end]
        parts = columns_of(data, _parts(x, outcomes[0], sizes))
        if 1 < len(parts) < features:
            yield _notice(parts, f"{listing(parts)} together give the target away, like the parts of a total")


def _notice(columns: list[str], finding: str) -> Notice:
    return Notice(
        code="possible_leak",
        column=columns[0] if len(columns) == 1 else None,
        columns=columns,
        message=f"{finding}. If that is not known when you predict, the scores are too good to be true: use exclude.",
        fixes=[{"exclude": columns}],
    )


def _splits_the_classes(x: Matrix, y: Vector) -> Mask:
    """Whether one cut in a number sorts all but 1% of each class, however far from a straight line that is."""
    sides = x[y == 0], x[y == 1]
    if min(map(len, sides)) < 10:
        return np.zeros(x.shape[1], bool)
    (low0, high0), (low1, high1) = (np.sort(side, axis=0)[[len(side) // 100, ~(len(side) // 100)]] for side in sides)
    return np.asarray((high0 < low1) | (high1 < low0))


def _telling_categories(blueprint: Blueprint, rows: Batch, outcomes: Matrix, enough: float) -> Iterator[str]:
    if rows.sparse:
        counts, sums = rows.transposed_times(np.ones((1, len(rows))))[0], rows.transposed_times(outcomes)
        variance = np.vdot(outcomes, outcomes)
    for encoder, span in zip(blueprint.sparse, blueprint.sparse_slices, strict=True):
        if isinstance(encoder, Category) and (levels := np.count_nonzero(counts[span])) <= len(rows) / 2:
            left = variance - (sums[:, span] ** 2 / np.maximum(counts[span], 1)).sum()
            if variance - left * (len(rows) - 1) / (len(rows) - levels) > enough:  # many levels explain much by chance
                yield encoder.column


def _parts(x: Matrix, y: Vector, sizes: Vector) -> list[int]:
    """The fewest of the largest terms that reproduce y, if a handful do."""
    largest = np.argsort(-sizes)[: min(_MOST_PARTS, len(y) // 5)]
    left = triangle(np.column_stack([x[:, largest], y]))[:, -1] ** 2
    unexplained = left[::-1].cumsum()[::-1] / left.sum()  # by the first 0, 1, 2, … of them
    count = int((unexplained < 1 - _TOGETHER).argmax())
    return sorted(largest[:count] + 1)
