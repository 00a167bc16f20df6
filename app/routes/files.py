"""Quick work on an uploaded file. It has a queue of its own, so it never waits for trainings."""

from contextlib import AsyncExitStack
from typing import TypeVar
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import FileResponse, HTMLResponse
from pydantic import BaseModel

from app.http.bodies import unless_client_leaves
from app.http.forms import DriftForm, EvaluateForm, ScoreForm, parse_form
from app.http.openapi import MODEL_ERRORS, UPLOAD_ERRORS, errors, form_body
from app.http.uploads import receive_form
from app.http.validation import options_from
from app.routes.common import CleanupAfterReply, ModelReference, RawJsonResponse, ServiceDependency, strict_router
from app.routes.pages import report_response
from app.service import Service
from app.settings import MB
from app.workers.messages import Task
from app.workers.origins import Upload
from app.workers.tasks import CheckDrift, Evaluate, Inspect, Score
from fitline.model.drift import Drift
from fitline.model.evaluation import EvaluateOptions, Evaluation
from fitline.model.inspection import Inspection
from fitline.model.prediction import PredictOptions
from fitline.model.scored import ScoredFile
from fitline.options import ReadOptions

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

router = strict_router("Files")


class CsvResponse(FileResponse):
    media_type = "text/csv"
    chunk_size = MB


@router.post(
    "/inspect", response_model=Inspection, responses=errors(*UPLOAD_ERRORS), openapi_extra=form_body(ReadOptions)
)
async def inspect_file(request: Request, service: ServiceDependency) -> Response:
    """How a file would be read: its columns and their types, ten rows, and anything that is ambiguous."""
    async with AsyncExitStack() as cleanup:
        upload, options = await _receive(request, service, cleanup, ReadOptions)
        return RawJsonResponse(await _run(request, service, Inspect(upload, options)))


@router.post(
    "/models/{id}/predict",
    response_class=CsvResponse,
    status_code=200,
    responses=errors(*UPLOAD_ERRORS, *MODEL_ERRORS),
    openapi_extra=form_body(ScoreForm),
)
async def score_file(
    reference: ModelReference, request: Request, service: ServiceDependency, cleanup: CleanupAfterReply
) -> Response:
    """The file as CSV, with the answers added. A bad file fails before the first byte is sent."""
    model_file = await _model_file(service, reference)
    upload, form = await _receive(request, service, cleanup, ScoreForm)
    read_options = options_from(form, ReadOptions)
    predict_options = options_from(form, PredictOptions)
    task = Score(upload, read_options, model_file, form.keep, predict_options, form.keep_format)
    scored = await _run(request, service, task)
    return CsvResponse(scored.path, headers=_scoring_headers(scored), media_type="text/csv", filename="predictions.csv")


@router.post(
    "/models/{id}/evaluate",
    response_model=Evaluation,
    responses=errors(*UPLOAD_ERRORS, *MODEL_ERRORS),
    openapi_extra=form_body(EvaluateForm),
)
async def evaluate_model(reference: ModelReference, request: Request, service: ServiceDependency) -> Response:
    """The model's scores on a file that has its target column: beside a guess, by group, or against another model."""
    model_file = await _model_file(service, reference)
    async with AsyncExitStack() as cleanup:
        upload, form = await _receive(request, service, cleanup, EvaluateForm)
        other_file = await _model_file(service, form.against) if form.against else None
        task = Evaluate(upload, options_from(form, EvaluateOptions), model_file, other_file)
        return RawJsonResponse(await _run(request, service, task))


@router.post(
    "/models/{id}/drift",
    response_model=Drift,
    responses={200: {"content": {HTMLResponse.media_type: {}}}, **errors(*UPLOAD_ERRORS, *MODEL_ERRORS)},
    openapi_extra=form_body(DriftForm),
)
async def check_drift(reference: ModelReference, request: Request, service: ServiceDependency) -> Response:
    """Which of a file's columns differ from the model's training rows, and whether the predictions do."""
    model_file = await _model_file(service, reference)
    async with AsyncExitStack() as cleanup:
        upload, form = await _receive(request, service, cleanup, DriftForm)
        task = CheckDrift(upload, options_from(form, ReadOptions), model_file, form.report)
        reply = await _run(request, service, task)
    return report_response(reply) if form.report else RawJsonResponse(reply)


def _scoring_headers(scored: ScoredFile) -> dict[str, str]:
    headers = {"Fitline-Rows-Scored": str(scored.rows_scored), "Fitline-Rows-Skipped": str(scored.rows_skipped)}
    if scored.sheet is not None:
        headers["Fitline-Sheet"] = quote(scored.sheet, safe="")  # a header holds only ASCII
    return headers


async def _model_file(service: Service, reference: str) -> bytes:
    return (await service.cache.loaded(reference)).file


async def _receive(request: Request, service: Service, cleanup: AsyncExitStack, form: type[M]) -> tuple[Upload, M]:
    """Take a place in the queue, then the upload. `cleanup` gives up both."""
    cleanup.enter_context(service.file_tasks.reserve_place())
    upload, fields = await cleanup.enter_async_context(receive_form(request, service.settings))
    return upload, parse_form(form, fields)


async def _run(request: Request, service: Service, task: Task[T]) -> T:
    return await unless_client_leaves(request.receive, service.run_file_task(task))
