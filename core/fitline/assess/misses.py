"""Held-out rows whose predictions are so wild that they decide the scores."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.assess.metrics import Scorer, Tally
from fitline.families.family import HeadlineScore
from fitline.notices import Notice, counted

_MOST_MISSES = 5
_LEAST_SHARE = 0.05  # of the held-out error, for one row to count
_ROUNDING = 1e-12

# These two are in squared error. An absolute error is held to their roots.
_TIMES_TYPICAL = 100  # so ten times the typical miss
_NEGLIGIBLE = 0.05  # of the baseline's error


class Miss(NamedTuple):
    error: float  # the row's part in `score`, times its weight
    score: HeadlineScore
    place: int  # among the table's rows
    actual: float
    predicted: float
    overshoots: bool  # whether it is the prediction that lies far out, and not the actual value


@np.errstate(over="ignore", invalid="ignore")
def worst_misses(scorer: Scorer, y: Vector, eta: Matrix, weights: Vector | None, places: Indices) -> list[Miss]:
    """The few largest errors among some rows, for a target of numbers, by the score that the model is judged by."""
    if scorer.target.classes or not len(y):
        return []
    score = scorer.target.headline_score
    actual, predicted = scorer.in_own_units(y, eta)
    errors = scorer.row_errors(y, eta)
    if weights is not None:
        errors = errors * weights

    first_of_the_worst = max(len(y) - _MOST_MISSES, 0)
    worst = errors.argpartition(first_of_the_worst)[first_of_the_worst:]
    centre = scorer.centre or 0
    return [
        Miss(
            error=float(errors[row]),
            score=score,
            place=int(places[row]),
            actual=float(actual[row]),
            predicted=float(predicted[row]),
            overshoots=bool(abs(predicted[row] - centre) > abs(actual[row] - centre) + _ROUNDING * abs(actual[row])),
        )
        for row in worst
    ]


def wild_misses(misses: list[Miss], own: Tally, baseline: Tally) -> list[Miss]:
    """Those that are far beyond the rest, if together they are most of an error that matters."""
    if not misses or own.rows < 4 * _MOST_MISSES:
        return []
    score = misses[0].score
    power = 0.5 if score == "mae" else 1
    total = _total_error(own, score)
    if total < _NEGLIGIBLE**power * _total_error(baseline, score):
        return []

    worst = sorted(misses, reverse=True)[:_MOST_MISSES]
    typical = (total - sum(miss.error for miss in worst)) / (own.rows - len(worst))
    least = max(_LEAST_SHARE * total, _TIMES_TYPICAL**power * typical)
    wild = [miss for miss in worst if miss.overshoots and miss.error >= least]
    return wild if sum(miss.error for miss in wild) >= total / 2 else []


def _total_error(tally: Tally, score: HeadlineScore) -> float:
    """The sum of every row's `Miss.error`."""
    if score == "mean_deviance":
        return tally.deviance
    assert tally.errors is not None
    return tally.errors.absolute if score == "mae" else tally.errors.squared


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
