"""Columns that give the target away, as one does that is recorded after the outcome. Judged on a sample of rows."""

from collections.abc import Iterator

import numpy as np

from fitline.arrays import Mask, Matrix, Vector, dot
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.features.blueprint import Blueprint
from fitline.fit.terms import columns_of
from fitline.notices import Notice, listing
from fitline.numerics.linalg import triangle

_ALONE, _TOGETHER = 0.99, 0.9999  # shares of the target's variance
_ALONE_OF_CLASSES = 0.95
_MOST_PARTS = 6


def leaks(data: Dataset, blueprint: Blueprint, rows: Batch, coefficients: Matrix, log: bool) -> Iterator[Notice]:
    features = sum(column.name != blueprint.exposure for column in blueprint.inputs)
    if features < 2 or len(rows) < 20 or np.ptp(rows.y) == 0:
        return
    outcomes, x = data.loss.outcomes(rows.y), _unit_columns(rows.dense)
    has_classes, outcomes = len(outcomes) > 1, outcomes - outcomes.mean(axis=1, keepdims=True)
    enough = (_ALONE_OF_CLASSES if has_classes else _ALONE) * np.vdot(outcomes, outcomes)
    if has_classes:
        alone = np.flatnonzero((((outcomes @ x) ** 2).sum(axis=0) > enough) | _splits_the_classes(x, rows.y)).tolist()
    else:
        alone = list(_tracking_numbers(data, rows, x))
    found = columns_of(data, (place + 1 for place in alone)) + list(
        _telling_categories(blueprint, rows, outcomes, enough)
    )
    for column in found:
        yield _notice([column], f"'{column}' alone all but gives the target away")
    if not found and not has_classes:
        sizes, y = abs(coefficients[0] * data.scales.penalty)[1 : data.dense_end], np.exp(rows.y) if log else rows.y
        parts = columns_of(data, _parts(x, y - y.mean(), sizes))
        if 1 < len(parts) < features:
            yield _notice(parts, f"{listing(parts)} together give the target away, like the parts of a total")


def _unit_columns(matrix: Matrix) -> Matrix:
    centred = matrix - matrix.mean(axis=0)
    return np.asarray(centred / np.maximum(np.sqrt((centred**2).sum(axis=0)), 1e-300))


def _tracking_numbers(data: Dataset, rows: Batch, x: Matrix) -> Iterator[int]:
    """Dense terms that rise and fall with the target where they are filled. Ranks see through logs and outliers."""
    terms = data.terms[1 : data.dense_end]
    gaps = {term.columns: rows.dense[:, place] > 0 for place, term in enumerate(terms) if term.kind == "indicator"}
    closeness = abs(_unit_columns(rows.y) @ x)
    for place in sorted(place for place in np.argsort(-closeness)[:_MOST_PARTS].tolist() if closeness[place] > 0.3):
        filled = ~gaps.get(terms[place].columns, np.zeros(len(rows), bool))
        if terms[place].kind == "number" and np.count_nonzero(filled) >= 20:
            own, target = (_unit_columns(_ranks(values[filled])) for values in (rows.dense[:, place], rows.y))
            if dot(own, target) ** 2 > _ALONE:
                yield place


def _ranks(values: Vector) -> Vector:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[places])


def _notice(columns: list[str], finding: str) -> Notice:
    return Notice(
        code="possible_leak",
        column=columns[0] if len(columns) == 1 else None,
        columns=columns,
        message=f"{finding}. If that is not known when you predict, the scores are too good to be true: use exclude.",
        fixes=[{"exclude": columns}],
    )


def _splits_the_classes(x: Matrix, y: Vector) -> Mask:
    """Whether cuts in a number sort all but 1% of each class, however far from a straight line that is."""
    sides = [side for label in np.unique(y) if len(side := x[y == label]) >= 10]
    if len(sides) < 2 or sum(map(len, sides)) < 0.95 * len(y):
        return np.zeros(x.shape[1], bool)
    ranges = np.array([np.sort(side, axis=0)[[len(side) // 100, ~(len(side) // 100)]] for side in sides])
    lows, highs = np.sort(ranges[:, 0], axis=0), np.sort(ranges[:, 1], axis=0)
    return np.asarray((highs[:-1] < lows[1:]).all(axis=0))


def _telling_categories(blueprint: Blueprint, rows: Batch, outcomes: Matrix, enough: float) -> Iterator[str]:
    if rows.sparse:
        counts, sums = rows.transposed_times(np.ones((1, len(rows))))[0], rows.transposed_times(outcomes)
        variance = np.vdot(outcomes, outcomes)
    for span in blueprint.sparse_slices:
        first = blueprint.terms[span.start]
        is_category = first.kind == "indicator" and first.stage == "own"
        if is_category and (levels := np.count_nonzero(counts[span])) <= len(rows) / 2:
            left = variance - (sums[:, span] ** 2 / np.maximum(counts[span], 1)).sum()
            if variance - left * (len(rows) - 1) / (len(rows) - levels) > enough:  # many levels explain much by chance
                yield first.columns[0]


def _parts(x: Matrix, y: Vector, sizes: Vector) -> list[int]:
    """The fewest of the largest terms that reproduce y, if a handful do."""
    largest = np.argsort(-sizes)[: min(_MOST_PARTS, len(y) // 5)]
    left = triangle(np.column_stack([x[:, largest], y]))[:, -1] ** 2
    unexplained = left[::-1].cumsum()[::-1] / left.sum()  # by the first 0, 1, 2, … of them
    count = int((unexplained < 1 - _TOGETHER).argmax())
    return sorted(largest[:count] + 1)
