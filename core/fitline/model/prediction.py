"""Answers for rows: values or classes, intervals, explanations, reasons and notices."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field
from pydantic_core import PydanticCustomError

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.data.rows import Labels, Rows
from fitline.errors import InvalidOption, Overflow, StrictRefusal
from fitline.families.links import IDENTITY, sigmoid, softmax
from fitline.features.blueprint import Encoded
from fitline.features.target import Target
from fitline.model.explanation import explain, reasons
from fitline.model.exposure import log_exposure, read_exposure
from fitline.model.intervals import AskedMethod, check_has_intervals, intervals
from fitline.model.predictor import Predictor
from fitline.notices import RowNotice

MOST_REASONS = 20
_SIGNS = np.array([[1.0, -1.0], [-1.0, 1.0]])  # by the positive class's place: log-odds to those of each class


def _refuse_percent(level: object) -> object:
    try:
        percent = float(str(level).removesuffix("%"))
    except ValueError:
        return level
    if 1 < percent < 100:
        raise PydanticCustomError("percent", f"It is a share, so for {percent:g}% send {percent / 100:g}")
    return level


class PredictOptions(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """What is wanted beside the predictions."""

    interval: Annotated[float | None, Field(gt=0, lt=1), BeforeValidator(_refuse_percent)] = Field(
        default=None, description="For a number: the level of a prediction interval, such as 0.95."
    )
    interval_method: AskedMethod = Field(
        default="auto", description="`classic` insists on R's formula, even where held-out rows contradict it."
    )
    threshold: float | None = Field(
        default=None, ge=0, le=1, description="Two classes: replaces the model's threshold."
    )
    explain: bool = Field(default=False, description="Add what each column contributes to each row's answer.")
    reasons: int = Field(
        default=0, ge=0, le=MOST_REASONS, description="Name this many columns that move each row's answer most."
    )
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
    reasons: list[Labels] | None = None  # every row's first reason, then every row's second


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
    elif target.loss.link is IDENTITY and not target.log:
        prediction.values = eta[:, 0]
    else:
        prediction.values = _require_finite(means_of(predictor, eta)[:, 0], rows)
    if options.interval is not None:
        bounds = intervals(predictor, rows, eta, options.interval, options.interval_method)
        prediction.intervals = _require_finite(bounds, rows)
    if options.explain:
        prediction.explanations = explain(predictor, rows, encoded, prediction.choices)
    if options.reasons:
        prediction.reasons = reasons(predictor, rows, encoded, prediction.choices, options.reasons)
    if options.strict and prediction.notices:
        raise _strict_refusal(prediction.notices[0], rows)
    return prediction


def linear_predictor(predictor: Predictor, rows: Rows, notices: list[RowNotice]) -> tuple[Encoded, Matrix]:
    """The encoded rows, and their linear predictor shaped (rows, outputs). It adds to `notices`."""
    blueprint = predictor.blueprint
    encoded = blueprint.encode(rows, notices)
    eta = predictor.eta(encoded)
    if predictor.curves and predictor.curves.ceiling is not None:
        notices += _capped_notices(predictor.target, eta[:, 0] >= predictor.curves.ceiling)
    if blueprint.exposure is not None:
        eta += log_exposure(read_exposure(rows, blueprint.exposure))[:, None]
        # A rate holds for any exposure, so none is out of range.
        notices[:] = [notice for notice in notices if notice.column != blueprint.exposure]
    if np.count_nonzero(np.isfinite(eta)) < eta.size:
        blueprint.refuse_undefined(rows)
        _require_finite(eta, rows)
    return encoded, eta


def means_of(predictor: Predictor, eta: Matrix) -> Matrix:
    """Shaped as `eta` is: the predicted number, or the probability of the positive class, or that of each class."""
    if predictor.target.log:
        return predictor.mean_factor * np.exp(eta)
    return predictor.target.loss.mean(eta.T).T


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
    if options.interval is not None:
        check_has_intervals(predictor, options.interval_method)
    elif options.interval_method != "auto":
        raise InvalidOption("interval_method applies to an interval. Set interval too, such as to 0.95.")


def _capped_notices(target: Target, is_capped: Mask) -> list[RowNotice]:
    if not np.count_nonzero(is_capped):
        return []
    name = target.column.name
    message = (
        f"The effects multiply to more than any '{name}' seen in training, so the answer is held near the highest."
    )
    return [RowNotice("extrapolation", name, is_capped, message)]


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
