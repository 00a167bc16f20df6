"""Predictions for JSON rows. The gate calls `reply` directly, so all that it does is here and not in dependencies."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import numpy as np
import orjson
from fastapi import Request, Response
from pydantic import BaseModel, Field, SkipValidation
from starlette.types import Receive, Scope

from app.errors import InvalidRequest
from app.http.alike_rows import parse_as_columns
from app.http.arrays import parse_with_arrays
from app.http.bodies import Body
from app.http.openapi import BODY_ERRORS, MODEL_ERRORS, errors, json_body
from app.http.validation import validate
from app.http.workload import Workload
from app.json_text import parse_json
from app.routes.common import RawJsonResponse, ServiceDependency, strict_router
from app.service import Service
from fitline.model.answers import answer
from fitline.model.json_rows import Data
from fitline.model.prediction import PLAIN, PredictOptions
from fitline.notices import Notice

T = TypeVar("T")

PATH = "/predict"
FEW_ROWS = 16
SMALL_BODY = 32 * 1024  # answered in about the time that a hand-over to a thread would take
_EXAMPLE: dict[str, Any] = {"model_id": "salary", "rows": [{"YearsExperience": 4}, {"YearsExperience": 7.5}]}
_BESIDE_ROWS = ("model_id", *PredictOptions.model_fields)

Cell = float | str | bool | None
Label = int | float | str | bool

router = strict_router("Predict")


class PredictRequest(PredictOptions, frozen=True, json_schema_extra={"examples": [_EXAMPLE]}):
    """Rows to answer, as `rows` or as `columns`."""

    model_id: str = Field(description="A model's id, or a name.")
    # The model checks the cells as it reads them; a pass here would double the work.
    rows: Annotated[list[dict[str, Cell]] | None, SkipValidation] = Field(
        default=None, description="One object a row, from column name to value. `null` is a gap."
    )
    columns: Annotated[dict[str, list[Cell]] | None, SkipValidation] = Field(
        default=None, description="In place of `rows`: one list a column, which is quicker for many rows."
    )


class Explanation(BaseModel):
    base: float = Field(description="The linear predictor before any column contributes.")
    contributions: dict[str, float] = Field(description="What each column adds to it.")


class Predictions(BaseModel):
    """One answer a row, in the order sent."""

    model_id: str = Field(description="The id, also when a name was sent.")
    predictions: list[Label] = Field(description="Numbers, or the labels of classes.")
    classes: list[Label] | None = Field(default=None, description="For classes: the order of `probabilities`.")
    probabilities: list[list[float]] | None = Field(default=None, description="For classes: one list a row.")
    intervals: list[list[float]] | None = Field(default=None, description="With `interval`: lower and upper bounds.")
    explanations: list[Explanation] | None = Field(default=None, description="With `explain`.")
    reasons: list[list[str]] | None = Field(
        default=None, description="With `reasons`: for each row, the columns that move its answer most."
    )
    notices: list[Notice] = Field(description="Rows that were extrapolated, filled in, or had a label never seen.")


@router.post(
    PATH,
    response_model=Predictions,
    responses=errors(*BODY_ERRORS, *MODEL_ERRORS),
    openapi_extra=json_body(PredictRequest),
)
async def predict(request: Request, service: ServiceDependency) -> Response:
    """Answers for raw rows, matched to the model's columns by name.

    The example works once `examples/salary.csv` has been trained with `name` set to `salary`.
    """
    return RawJsonResponse(await reply(service, request.scope, request.receive))


async def reply(service: Service, scope: Scope, receive: Receive) -> bytes:
    """The reply's JSON. A small request is answered on the event loop, and a large one on a thread."""
    body = Body(scope, receive, service.settings.json_limit)
    sent = await body.as_sent()
    if not body.is_within(SMALL_BODY):
        return await _reply_to_large(service, body, sent)
    reference, data, options = _parse(parse_json(sent))
    model = service.cache.get_if_current(reference) or await service.cache.get(reference)
    if options is PLAIN and len(data) <= FEW_ROWS:  # the commonest call, which is not worth weighing
        return to_json(answer(model, data, options))
    return await run_within_limits(
        service, Workload.of(model, data, options), lambda: to_json(answer(model, data, options))
    )


async def _reply_to_large(service: Service, body: Body, sent: bytes) -> bytes:
    async with service.turn_to_parse(body):
        reference, data, options = await asyncio.to_thread(_parse_large, body, sent)
        model = await service.cache.get(reference)
        Workload.of(model, data, options).check(service.settings)
        return await asyncio.to_thread(lambda: to_json(answer(model, data, options)))


async def run_within_limits(service: Service, workload: Workload, work: Callable[[], T]) -> T:
    """Work on a small body: refused if it is too much, and on a thread unless it is quick."""
    workload.check(service.settings)
    if workload.is_quick:
        return work()
    return await asyncio.to_thread(work)


def to_json(document: object) -> bytes:
    # orjson passes on to `default` an array whose rows are not contiguous.
    return orjson.dumps(document, np.ascontiguousarray, orjson.OPT_SERIALIZE_NUMPY)


def _parse_large(body: Body, sent: bytes) -> tuple[str, Data, PredictOptions]:
    content = body.unpack(sent)
    return _parse(parse_as_columns(content, _BESIDE_ROWS) or parse_with_arrays(content))


def _parse(fields: Any) -> tuple[str, Data, PredictOptions]:
    """The model's id or name, the rows or columns, and the options."""
    if type(fields) is dict and len(fields) == 2:  # no options to check
        reference, rows = fields.get("model_id"), fields.get("rows")
        if type(reference) is str and type(rows) is list:
            return reference, rows, PLAIN
    request = validate(PredictRequest, fields)
    match request.rows, request.columns:
        case (list(data), None) | (None, dict(data)):
            return request.model_id, data, request
    raise InvalidRequest('Send either "rows", such as [{"x": 4}, {"x": 20}], or "columns", such as {"x": [4, 20]}.')
