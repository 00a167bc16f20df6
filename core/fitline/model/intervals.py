"""Prediction intervals: calibrated on held-out rows where the model has that, and otherwise by the classic formula."""

from typing import Literal, TypeAlias

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.data.rows import Rows
from fitline.data.table import Column
from fitline.errors import InvalidOption, UnreadableValue
from fitline.families.stabilisers import stabiliser_of
from fitline.model.predictor import Predictor

AskedMethod: TypeAlias = Literal["auto", "classic"]

_CELLS_AT_ONCE = 2**22  # rows times terms, which bounds the memory that classic intervals take


def check_has_intervals(predictor: Predictor, method: AskedMethod) -> None:
    if predictor.target.classes:
        raise InvalidOption("interval applies to a model of a number, and this one predicts classes. Leave it unset.")
    if predictor.interval_method is None:
        raise InvalidOption(
            "interval needs held-out rows for this model, which has no classic formula. Its training kept too few: "
            "it had validation=none or under 20 rows, held out under 10, or was by an earlier release. "
            "Train it again with validation, on enough rows."
        )
    if method == "classic" and predictor.uncertainty is None:
        raise InvalidOption(
            "interval_method=classic needs a converged linear model with no penalty and more rows than terms. "
            "Leave it unset for an interval from held-out rows."
        )


def is_classic(predictor: Predictor, method: AskedMethod) -> bool:
    return method == "classic" or predictor.calibration is None


def intervals(predictor: Predictor, rows: Rows, eta: Matrix, level: float, method: AskedMethod) -> Matrix:
    """A lower and an upper bound for each row, in the target's own units."""
    if is_classic(predictor, method):
        bounds = _classic(predictor, rows, eta, level)
    else:
        calibration = predictor.calibration
        assert calibration
        weights = _new_weights(rows, predictor.weights, calibration.mean_weight)
        bounds = calibration.bounds(stabiliser_of(predictor.target.family), eta[:, 0], weights, level)
    if exposure := predictor.blueprint.exposure:
        bounds[rows.number(exposure) == 0] = 0
    return np.exp(bounds) if predictor.target.log else bounds


def _classic(predictor: Predictor, rows: Rows, eta: Matrix, level: float) -> Matrix:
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
    return eta + np.outer(margins, [-1, 1])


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
