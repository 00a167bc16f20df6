"""The reply to `/predict`: raw JSON rows in, and plain values out."""

from typing import Any

from fitline.model.file import Model
from fitline.model.json_rows import Data
from fitline.model.prediction import PLAIN, Prediction, PredictOptions, predict
from fitline.notices import Notice, RowNotice, listing


def answer(model: Model, data: Data, asked: PredictOptions = PLAIN) -> dict[str, Any]:
    """The reply to `/predict`, with numbers left in numpy arrays."""
    rows, ignored = model.reader.read(data)
    if asked.interval is not None and model.weights:
        rows = model.reader.with_optional(model.weights, data, rows)
    reply = as_reply(model, predict(model.predictor, rows, asked))
    if ignored:
        message = f"The training file had no {listing(ignored)}, so the model takes no notice of it."
        notice = Notice(code="ignored_columns", message=message, columns=ignored[:100], count=len(rows))
        reply["notices"].append({**notice.model_dump(), "rows": list(range(min(len(rows), 100)))})
    return reply


def as_reply(model: Model, found: Prediction) -> dict[str, Any]:
    reply: dict[str, Any] = {"model_id": model.id, "predictions": found.values}
    if found.choices is not None and (classes := model.classes):
        reply["predictions"] = [classes[choice] for choice in found.choices.tolist()]
        reply["classes"], reply["probabilities"] = classes, found.probabilities
    if found.intervals is not None:
        reply["intervals"] = found.intervals
    if found.explanations is not None:
        reply["explanations"] = found.explanations
    reply["notices"] = [_notice(flag) for flag in found.notices] if found.notices else []
    return reply


def _notice(flag: RowNotice) -> dict[str, Any]:
    rows = flag.rows.nonzero()[0]
    return {
        "code": flag.code,
        "message": flag.message,
        "column": flag.column,
        "count": len(rows),
        "rows": rows[:100].tolist(),
    }
