"""The reply to `/predict`: raw JSON rows in, and plain values out."""

from typing import Any

from fitline.data.rows import Labels, Rows
from fitline.model.file import Model
from fitline.model.json_rows import Data
from fitline.model.prediction import PLAIN, Prediction, PredictOptions, predict
from fitline.notices import MOST_LISTED, Notice, RowNotice, listing


def answer(model: Model, data: Data, options: PredictOptions = PLAIN) -> dict[str, Any]:
    """The reply to `/predict`, with numbers left in numpy arrays."""
    rows, ignored = read_rows(model, data, options)
    reply = as_reply(model, predict(model.predictor, rows, options))
    if ignored:
        reply["notices"].append(_ignored_columns(ignored, len(rows)))
    return reply


def read_rows(model: Model, data: Data, options: PredictOptions) -> tuple[Rows, list[str]]:
    """With their weights, if an interval needs those; and the names sent that the training file did not have."""
    rows, ignored = model.reader.read(data)
    if options.interval is not None and model.weights:
        rows = model.reader.with_optional(model.weights, data, rows)
    return rows, ignored


def as_reply(model: Model, prediction: Prediction) -> dict[str, Any]:
    reply: dict[str, Any] = {"model_id": model.id, "predictions": prediction.values}
    classes = model.classes
    if classes and prediction.choices is not None:
        reply["predictions"] = [classes[choice] for choice in prediction.choices.tolist()]
        reply["classes"] = classes
        reply["probabilities"] = prediction.probabilities
    if prediction.intervals is not None:
        reply["intervals"] = prediction.intervals
    if prediction.explanations is not None:
        reply["explanations"] = prediction.explanations
    if prediction.reasons is not None:
        reply["reasons"] = _reasons_by_row(prediction.reasons)
    reply["notices"] = list(map(_as_json, prediction.notices)) if prediction.notices else []
    return reply


def _reasons_by_row(reasons: list[Labels]) -> list[list[str]]:
    codes_by_row = zip(*(reason.codes.tolist() for reason in reasons), strict=True)
    return [
        [reason.values[code] for reason, code in zip(reasons, codes, strict=True) if code >= 0]
        for codes in codes_by_row
    ]


def _as_json(notice: RowNotice) -> dict[str, Any]:
    rows = notice.rows.nonzero()[0]
    return {
        "code": notice.code,
        "message": notice.message,
        "column": notice.column,
        "count": len(rows),
        "rows": rows[:MOST_LISTED].tolist(),
    }


def _ignored_columns(names: list[str], row_count: int) -> dict[str, Any]:
    message = f"The training file had no {listing(names)}, so the model takes no notice of it."
    rows = list(range(min(row_count, MOST_LISTED)))
    notice = Notice(code="ignored_columns", message=message, columns=names[:MOST_LISTED], count=row_count, rows=rows)
    return notice.model_dump()
