"""Held-out rows whose predictions are so wild that they decide the scores."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.assess.metrics import Scorer, Tally
from fitline.notices import Notice, counted

_MOST_MISSES = 5
_TIMES_TYPICAL = 100  # in squared error, so ten times the typical miss


class Miss(NamedTuple):
    squared_error: float  # times the row's weight
    place: int  # among the table's rows
    actual: float
    predicted: float
    overshoots: bool  # whether it is the prediction that lies far out, and not the actual value


@np.errstate(over="ignore", invalid="ignore")
def worst_misses(scorer: Scorer, y: Vector, eta: Matrix, weights: Vector | None, places: Indices) -> list[Miss]:
    """The few largest errors among some rows, for a target of numbers."""
    if scorer.target.classes or not len(y):
        return []
    actual, predicted = scorer.in_own_units(y, eta)
    errors = (actual - predicted) ** 2 * (1 if weights is None else weights)
    worst = errors.argpartition(max(len(y) - _MOST_MISSES, 0))[-_MOST_MISSES:]
    centre = scorer.centre or 0
    overshoots = abs(predicted[worst] - centre) > abs(actual[worst] - centre)
    fields = (errors[worst], places[worst], actual[worst], predicted[worst], overshoots)
    return list(map(Miss, *(field.tolist() for field in fields)))


def wild_misses(misses: list[Miss], own: Tally, baseline: Tally) -> list[Miss]:
    """Those that are far beyond the rest, if together they are most of an error that matters."""
    if not misses or own.rows < 4 * _MOST_MISSES or own.squared_error < 0.05 * baseline.squared_error:
        return []
    worst = sorted(misses, reverse=True)[:_MOST_MISSES]
    typical = (own.squared_error - sum(miss.squared_error for miss in worst)) / (own.rows - len(worst))
    least = max(0.05 * own.squared_error, _TIMES_TYPICAL * typical)
    wild = [miss for miss in worst if miss.overshoots and miss.squared_error >= least]
    return wild if sum(miss.squared_error for miss in wild) >= own.squared_error / 2 else []


def wild_predictions(wild: list[Miss], line_of: Callable[[int], int]) -> Iterator[Notice]:
    if not wild:
        return
    lines = [line_of(miss.place) for miss in wild]
    cases = "; ".join(
        f"line {line:,} got {_amount(miss.predicted)} for an actual {_amount(miss.actual)}"
        for line, miss in zip(lines, wild, strict=True)
    )
    yield Notice(
        code="wild_predictions",
        count=len(wild),
        line=lines[0],
        rows=[miss.place for miss in wild],
        message=f"Most of the held-out error comes from {counted(len(wild), 'row')}: {cases}. Look there for a feature "
        "that lies far from the other rows' values, and correct it or use its log.",
    )


def _amount(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
