"""Answers for rows: values or classes, intervals, explanations and notices."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from fitline.arrays import Indices, Matrix, Vector
from fitline.data.rows import Rows
from fitline.data.table import Column
from fitline.errors import InvalidOption, Overflow, StrictRefusal, UnreadableValue
from fitline.families.links import IDENTITY, sigmoid, softmax
from fitline.features.blueprint import Encoded
from fitline.features.target import Target
from fitline.model.explanation import explain
from fitline.model.predictor import Predictor
from fitline.notices import RowNotice

_SIGNS = np.array([[1.0, -1.0], [-1.0, 1.0]])  # by the positive class's place: log-odds to those of each class
_CELLS_AT_ONCE = 2**22  # rows times terms, which bounds the memory that intervals take


class PredictOptions(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """What is wanted beside the predictions."""

    interval: float | None = Field(
        default=None, gt=0, lt=1, description="The level of a prediction interval, such as 0.95. Unpenalised `linear`."
    )
    threshold: float | None = Field(
        default=None, ge=0, le=1, description="Two classes: replaces the model's threshold."
    )
    explain: bool = Field(default=False, description="Add what each column contributes to each row's answer.")
    strict: bool = Field(default=False, description="Refuse rather than answer with a notice about the rows.")


PLAIN = PredictOptions()  # the predictions alone. Callers pass this very object, so that it is known without a look


@dataclass(slots=True)
class Prediction:
    """`values` for a number; for classes, `choices` (places among the classes) and `probabilities`."""

    notices: list[RowNotice]
    values: Vector | None = None
    choices: Indices | None = None
    probabilities: Matrix | None = None
    intervals: Matrix | None = None
    explanations: list[dict[str, Any]] | None = None


@np.errstate(all="ignore")  # whatever is not finite is refused below
def predict(predictor: Predictor, rows: Rows, options: PredictOptions = PLAIN) -> Prediction:
    target = predictor.target
    prediction = Prediction([])
    if options is not PLAIN:
        _check_options(predictor, options)
    encoded, eta = linear_predictor(predictor, rows, prediction.notices)
    if target.classes:
        prediction.probabilities = _probabilities(target, eta)
        prediction.choices = classify(target, eta, options.threshold)
    elif target.log:
        prediction.values = _require_finite(predictor.mean_factor * np.exp(eta[:, 0]), rows)
    elif target.loss.link is IDENTITY:
        prediction.values = eta[:, 0]
    else:
        prediction.values = _require_finite(target.loss.mean(eta[:, 0]), rows)
    if options.interval is not None:
        prediction.intervals = _require_finite(_intervals(predictor, rows, eta, options.interval), rows)
    if options.explain:
        prediction.explanations = explain(predictor, rows, encoded, prediction.choices)
    if options.strict and prediction.notices:
        raise _strict_refusal(prediction.notices[0], rows)
    return prediction


def linear_predictor(predictor: Predictor, rows: Rows, notices: list[RowNotice]) -> tuple[Encoded, Matrix]:
    """The encoded rows, and their linear predictor shaped (rows, outputs). It adds to `notices`."""
    blueprint = predictor.blueprint
    encoded = blueprint.encode(rows, notices)
    eta = predictor.linear(encoded)
    if blueprint.exposure is not None:
        eta += np.log(_exposure(rows, blueprint.exposure))[:, None]
        # A rate holds for any exposure, so none is out of range.
        notices[:] = [notice for notice in notices if notice.column != blueprint.exposure]
    if np.count_nonzero(np.isfinite(eta)) < eta.size:
        blueprint.refuse_undefined(rows)
        _require_finite(eta, rows)
    if len(notices) > 1:  # a column that two encoders read gets a notice from both
        distinct = {(notice.code, notice.column): notice for notice in notices}
        notices[:] = distinct.values()
    return encoded, eta


def classify(target: Target, eta: Matrix, threshold: float | None = None) -> Indices:
    """The place of the class to predict."""
    if target.positive is None or target.threshold is None:
        return np.asarray(eta.argmax(axis=1))
    if threshold is None:
        threshold = target.threshold
    is_positive = sigmoid(eta[:, 0]) > threshold
    is_second_class = is_positive if target.positive == 1 else ~is_positive
    return is_second_class.astype(np.intp)


def _probabilities(target: Target, eta: Matrix) -> Matrix:
    if target.positive is None:
        return np.ascontiguousarray(softmax(eta.T).T)
    return sigmoid(eta * _SIGNS[target.positive])


def _check_options(predictor: Predictor, options: PredictOptions) -> None:
    if options.threshold is not None and predictor.target.positive is None:
        raise InvalidOption("threshold applies to a model of two classes. Leave it unset.")
    if options.interval is not None and predictor.uncertainty is None:
        raise InvalidOption(
            "interval needs a converged linear model with no penalty and more rows than terms. Leave it unset."
        )


def _intervals(predictor: Predictor, rows: Rows, eta: Matrix, level: float) -> Matrix:
    """eta ± t * sigma * sqrt(1 / w + x' (X'WX)^-1 x), for a new row of weight w."""
    from scipy.special import stdtrit  # few callers ask for intervals, and the server starts sooner without scipy

    uncertainty = predictor.uncertainty
    assert uncertainty
    leverage = np.empty(len(rows))
    step = max(1, _CELLS_AT_ONCE // len(uncertainty.terms))
    for start in range(0, len(rows), step):
        end = min(start + step, len(rows))
        part = rows if len(rows) <= step else rows.take(np.arange(start, end))
        whitened = predictor.leverage(predictor.blueprint.encode(part))
        leverage[start:end] = np.einsum("ij,ij->i", whitened, whitened)  # each row's squared length
    t = -stdtrit(uncertainty.degrees_of_freedom, (1 - level) / 2)
    weights = _new_weights(rows, predictor.weights, uncertainty.mean_weight)
    margins = t * uncertainty.sigma * np.sqrt(1 / weights + leverage)
    bounds: Matrix = eta + np.outer(margins, [-1, 1])
    return np.exp(bounds) if predictor.target.log else bounds


def _new_weights(rows: Rows, column: Column | None, mean_weight: float) -> Vector | float:
    """Each row's own weight. An empty one, or the 0 that leaves a row out of training, counts as the mean."""
    if column is None or column.name not in rows.positions:
        return mean_weight
    weights = rows.number(column.name)
    negative = weights < 0
    if negative.any():
        row = rows.place(int(negative.argmax()))
        raise UnreadableValue(f"Row {row} has a negative weight in '{column.name}'. Send one above 0.", column.name)
    return np.where(weights > 0, weights, mean_weight)


def _exposure(rows: Rows, column: str) -> Vector:
    values = rows.number(column)
    valid = values > 0
    if not valid.all():
        row = rows.place(int(valid.argmin()))
        raise UnreadableValue(f"Row {row} needs a number above 0 for the exposure '{column}'.", column)
    return values


def _require_finite(values: Matrix, rows: Rows) -> Matrix:
    """The values, one or several a row, if all are finite."""
    finite = np.isfinite(values)
    if not finite.all():
        finite_rows = finite.reshape(len(values), -1).all(axis=1)
        row = rows.place(int(finite_rows.argmin()))
        raise Overflow(f"The answer for row {row} is too large to be a number. Check its values and their units.")
    return values


def _strict_refusal(notice: RowNotice, rows: Rows) -> StrictRefusal:
    row = rows.place(int(notice.rows.argmax()))
    return StrictRefusal(f"Row {row}, {notice.code}: {notice.message} Leave strict off to be answered.", notice.column)
