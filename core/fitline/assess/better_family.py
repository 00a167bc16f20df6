"""A skewed target that is never negative may suit another family than `linear`. Held-out rows say whether it does."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitline.arrays import Vector, dot
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.families import FAMILIES, FOR_NUMBERS, Family
from fitline.families.loss import Loss
from fitline.fit.result import Start
from fitline.fit.single import fit_penalised
from fitline.notices import Notice
from fitline.numerics.skewness import skewness
from fitline.options import DESCENT, TrainOptions
from fitline.prepare.training_set import Prepared
from fitline.solvers.penalty import Penalty

_LEAST_SKEWNESS = 0.75
_MANY_ZEROS = 0.25  # as a share of the rows
_MOST_ROWS = 10_000
_ROWS_A_TERM = 10  # with fewer, it would take a tuned penalty to compare the two fairly
_MOST_DENSE = 100  # terms. So rough a fit of more is quicker without a Hessian
_TOL, _MOST_STEPS = 1e-5, 30
_LEAST_GAIN = 0.01  # of the deviance
_SOME_EVIDENCE, _CLEAR_EVIDENCE = 1.5, 3.0  # in standard errors
_MOST_EXTRA_SQUARED_ERROR = 0.1
_HIGH_DISPERSION = 1.5


class _HeldOut(NamedTuple):
    """Some rows, and what each of the two fits predicted without them."""

    y: Vector
    weights: Vector
    linear: Vector
    other: Vector


def better_family(prepared: Prepared, options: TrainOptions) -> Iterator[Notice]:
    """One notice at most. Both families are fitted afresh to a sample, so that the cost is bounded."""
    data, target, folds = prepared.data, prepared.target, prepared.folds
    is_plain = target.family is FOR_NUMBERS and not target.log and data.intercept
    has_rows = folds.scored and min(data.rows, _MOST_ROWS) >= _ROWS_A_TERM * (data.width - 1)
    if not (is_plain and has_rows):
        return
    shape = _lopsided_shape(prepared.sample.y)
    family = _candidate(data, prepared.sample.y) if shape else None
    if family is None:
        return

    loss = family.loss(0)
    loss = loss.given(loss.extra)
    rows = _held_out(data, loss, folds.scored)
    finding = _finding(rows, loss, folds.evidence_a_row)
    if finding is None:
        return
    if family.wider_family and _dispersion(rows) > _HIGH_DISPERSION:
        family = FAMILIES[family.wider_family]

    fix: dict[str, object] = {"family": family.name}
    if options.solver not in ("auto", *DESCENT):
        fix["solver"] = "auto"
    yield Notice(
        code="better_family",
        column=target.name,
        message=f"'{target.name}' is {shape}. With family={family.name}, effects multiply and no prediction is "
        f"negative. On held-out rows, {finding}.",
        fixes=[fix],
    )


def _lopsided_shape(y: Vector) -> str | None:
    """In words, unless the target is of a kind that `linear` suits."""
    if y.min() < 0 or len(np.unique(y)) <= 2:
        return None
    zeros = float(np.mean(y == 0))
    if zeros >= _MANY_ZEROS:
        return "mostly zero" if zeros > 0.5 else "often zero, and never negative"
    return "skewed, and never negative" if skewness(y) > _LEAST_SKEWNESS else None


def _candidate(data: Dataset, some_y: Vector) -> Family | None:
    """The first family that is meant for such values, and that takes every row."""
    lowest = np.array([data.reduce(_lowest_target, min)])
    for family in FAMILIES.values():
        if family.suits(some_y) and not family.impossible(lowest).any():
            return family
    return None


def _lowest_target(batch: Batch) -> float:
    return float(batch.y.min(initial=np.inf))


def _held_out(data: Dataset, loss: Loss, folds: list[int]) -> _HeldOut:
    sample = replace(data.sample(_MOST_ROWS), from_folds=False)
    rows = sample.draw(_MOST_ROWS)
    assert rows.folds is not None
    linear = _cross_predicted(sample, rows, folds, curvature=1.0)
    in_logs = replace(sample, loss=loss, y_centre=0.0, most_dense=_MOST_DENSE)
    curvature = loss.expected_diagonal(in_logs.mean_eta()[:, None]).item()
    other = _cross_predicted(in_logs, rows, folds, curvature)
    is_held_out = np.isin(rows.folds, folds)
    return _HeldOut(rows.y[is_held_out], rows.row_weights[is_held_out], linear[is_held_out], other[is_held_out])


def _cross_predicted(sample: Dataset, rows: Batch, folds: list[int], curvature: float) -> Vector:
    """Each row's mean by a fit without its fold. A ridge as strong as one row keeps a rare level finite."""
    penalty = Penalty(l2=curvature / sample.rows)
    means = np.zeros(len(rows))
    start: Start | None = None
    for fold in folds:
        rest = sample.excluding([fold])
        if rest.moments.rows:
            start = fit_penalised(rest, penalty, _TOL, start, _MOST_STEPS).start
            means = np.where(rows.folds == fold, sample.loss.mean(rows.eta(start.coefficients))[0], means)
    return means


@np.errstate(all="ignore")  # a wild prediction leaves figures that are not finite, and so no finding
def _finding(rows: _HeldOut, loss: Loss, evidence_a_row: float) -> str | None:
    """What speaks for the other family: it predicts better, or as well and with the right kind of noise."""
    if len(rows.y) < _ROWS_A_TERM:
        return None
    linear_error = dot((rows.y - rows.linear) ** 2, rows.weights)
    other_error = dot((rows.y - rows.other) ** 2, rows.weights)
    if not other_error <= (1 + _MOST_EXTRA_SQUARED_ERROR) * linear_error:
        return None

    def deviances(means: Vector) -> Vector:
        return rows.weights * (loss.values(rows.y, np.log(means)[None]) - loss.saturated(rows.y))

    def evidence(values: Vector) -> float:
        """How many standard errors their mean is above zero."""
        return float(values.mean() / values.std() * np.sqrt(len(values) * min(evidence_a_row, 1)))

    # One prediction near zero would decide the linear fit's deviance, so none counts as lower than the other's are.
    of_linear = deviances(np.maximum(rows.linear, np.quantile(rows.other, 0.01)))
    gains = of_linear - deviances(rows.other)
    gain = gains.sum() / of_linear.sum()
    if gain > _LEAST_GAIN and evidence(gains) > _SOME_EVIDENCE:
        return f"its error was {gain:.0%} lower, with each miss weighed against the size expected"

    # A prediction that is far too high makes a large miss of itself, so it is the shortfalls that are asked.
    shortfalls = np.sqrt(rows.weights) * np.maximum(rows.y - rows.linear, 0)
    growth = (shortfalls - shortfalls.mean()) * (rows.linear - rows.linear.mean())
    is_worse = gain < -_LEAST_GAIN and evidence(gains) < -_SOME_EVIDENCE
    if not is_worse and evidence(growth) > _CLEAR_EVIDENCE:
        return "it predicted about as well, and misses grew with the prediction, as that family expects"
    return None


def _dispersion(rows: _HeldOut) -> float:
    """The variance of the misses, over the mean."""
    return dot((rows.y - rows.other) ** 2, rows.weights) / dot(rows.other, rows.weights)
