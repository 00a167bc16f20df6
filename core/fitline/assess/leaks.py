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

# The share of the target's variance that is suspicious: explained by one column, or by a few together.
_ALONE = 0.99
_ALONE_OF_CLASSES = 0.95
_TOGETHER = 0.9999

_MOST_SUSPECTS = 6
_LEAST_CORRELATION = 0.3  # for ranks to be worth a look
_LEAST_ROWS = 20


def leaks(data: Dataset, blueprint: Blueprint, rows: Batch, coefficients: Matrix, log: bool) -> Iterator[Notice]:
    """`log` says that `rows.y` is the log of the target. A table's only feature is what the user means to fit."""
    features = len([column for column in blueprint.inputs if column.name != blueprint.exposure])
    if features < 2 or len(rows) < _LEAST_ROWS or np.ptp(rows.y) == 0:
        return
    outcomes = data.loss.outcomes(rows.y)  # a row for each class, or one of numbers
    outcomes = outcomes - outcomes.mean(axis=1, keepdims=True)
    has_classes = len(outcomes) > 1
    variance = float(np.vdot(outcomes, outcomes))
    suspicious = variance * (_ALONE_OF_CLASSES if has_classes else _ALONE)
    x = _unit_columns(rows.dense)

    if has_classes:
        explained = ((outcomes @ x) ** 2).sum(axis=0)
        places = np.flatnonzero((explained > suspicious) | _splits_the_classes(x, rows.y)).tolist()
    else:
        places = list(_tracking_numbers(data, rows, x))
    alone = columns_of(data, (place + 1 for place in places))  # the constant is term 0
    by_category = _explained_by_categories(blueprint, rows, outcomes)
    alone += [column for column, explained in by_category if explained > suspicious]
    for column in alone:
        yield _notice([column], f"'{column}' alone all but gives the target away")
    if alone or has_classes:
        return

    y = np.exp(rows.y) if log else rows.y
    strengths = abs(coefficients[0] * data.scales.penalty)[1 : data.dense_end]
    parts = columns_of(data, _parts_of_a_total(x, y - y.mean(), strengths))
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


def _unit_columns(matrix: Matrix) -> Matrix:
    """Centred and of length 1, so that the product of two is their correlation."""
    centred = matrix - matrix.mean(axis=0)
    lengths = np.sqrt((centred**2).sum(axis=0))
    return np.asarray(centred / np.maximum(lengths, 1e-300))


def _tracking_numbers(data: Dataset, rows: Batch, x: Matrix) -> Iterator[int]:
    """Dense terms that rise and fall with the target where they are filled. Ranks see through logs and outliers."""
    terms = data.terms[1 : data.dense_end]
    gap_flags = {term.columns: place for place, term in enumerate(terms) if term.kind == "indicator"}
    correlations = abs(_unit_columns(rows.y) @ x)
    closest = np.argsort(-correlations)[:_MOST_SUSPECTS]
    for place in sorted(closest.tolist()):
        term = terms[place]
        if term.kind != "number" or not correlations[place] > _LEAST_CORRELATION:
            continue
        filled = np.ones(len(rows), bool)
        if term.columns in gap_flags:
            filled = rows.dense[:, gap_flags[term.columns]] <= 0
        if filled.sum() >= _LEAST_ROWS and _rank_correlation(rows.dense[filled, place], rows.y[filled]) ** 2 > _ALONE:
            yield place


def _rank_correlation(a: Vector, b: Vector) -> float:
    """Spearman's."""
    return dot(_unit_columns(_ranks(a)), _unit_columns(_ranks(b)))


def _ranks(values: Vector) -> Vector:
    """Equal values share their middle rank."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[places])


def _splits_the_classes(x: Matrix, y: Vector) -> Mask:
    """Whether cuts in a number sort all but 1% of each class, however far from a straight line that is."""
    by_class = [x[y == label] for label in np.unique(y)]
    by_class = [rows for rows in by_class if len(rows) >= 10]
    if len(by_class) < 2 or sum(len(rows) for rows in by_class) < 0.95 * len(y):
        return np.zeros(x.shape[1], bool)
    lows, highs = [], []
    for rows in by_class:
        ordered = np.sort(rows, axis=0)
        trimmed = len(rows) // 100
        lows.append(ordered[trimmed])
        highs.append(ordered[-1 - trimmed])
    ends_before_the_next = np.sort(highs, axis=0)[:-1] < np.sort(lows, axis=0)[1:]
    return np.asarray(ends_before_the_next.all(axis=0))


def _explained_by_categories(blueprint: Blueprint, rows: Batch, outcomes: Matrix) -> Iterator[tuple[str, float]]:
    """The variance that each category's level means explain, less what so many levels would explain by chance."""
    if not rows.sparse:
        return
    counts = rows.transposed_times(np.ones((1, len(rows))))[0]
    sums = rows.transposed_times(outcomes)
    variance = np.vdot(outcomes, outcomes)
    for span in blueprint.sparse_slices:
        first = blueprint.terms[span.start]
        is_category = first.kind == "indicator" and first.stage == "own"
        levels = np.count_nonzero(counts[span])
        if not is_category or levels > len(rows) / 2:
            continue
        between_levels = (sums[:, span] ** 2 / np.maximum(counts[span], 1)).sum()
        unexplained = (variance - between_levels) * (len(rows) - 1) / (len(rows) - levels)  # as in adjusted r2
        yield first.columns[0], variance - unexplained


def _parts_of_a_total(x: Matrix, y: Vector, strengths: Vector) -> list[int]:
    """The fewest of the strongest terms that reproduce y, if a handful do."""
    strongest = np.argsort(-strengths)[: min(_MOST_SUSPECTS, len(y) // 5)]
    # In the R of a QR factorisation, y's column holds what each term adds to those before it, and last the rest.
    squares = triangle(np.column_stack([x[:, strongest], y]))[:, -1] ** 2
    unexplained = squares[::-1].cumsum()[::-1] / squares.sum()  # by the first 0, 1, 2, … terms
    enough = np.flatnonzero(unexplained < 1 - _TOGETHER)
    return sorted(strongest[: enough[0]] + 1) if len(enough) else []
