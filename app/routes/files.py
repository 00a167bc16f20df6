"""Quick work on an uploaded file. It has a queue of its own, so it never waits for trainings."""

from contextlib import AsyncExitStack
from typing import TypeVar
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel

from app.http.bodies import unless_client_leaves
from app.http.forms import ScoreForm, narrowed, parse_form
from app.http.openapi import MODEL_ERRORS, UPLOAD_ERRORS, Contract
from app.http.uploads import received
from app.routes.common import Reference, Serving, UntilSent, as_json, strict_router
from app.service import Service
from app.settings import MB
from app.workers.messages import Task
from app.workers.origins import Upload
from app.workers.tasks import Evaluate, Inspect, Score
from fitline.model.inspection import Inspection
from fitline.model.prediction import PredictOptions
from fitline.model.results import Evaluation
from fitline.model.scored import ScoredFile
from fitline.options import ReadOptions

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

router = strict_router("Files")


class CsvResponse(FileResponse):
    media_type = "text/csv"
    chunk_size = MB


@router.post("/inspect")
@Contract(UPLOAD_ERRORS, form=ReadOptions, replies={200: Inspection})
async def inspect_file(request: Request, service: Serving) -> Response:
    """How a file would be read: its columns and their types, ten rows, and anything that is ambiguous."""
    async with AsyncExitStack() as held:
        upload, options = await _receive(request, service, held, ReadOptions)
        return as_json(await _run(request, service, Inspect(upload, options)))


@router.post("/models/{id}/predict", response_class=CsvResponse, status_code=200)
@Contract(UPLOAD_ERRORS + MODEL_ERRORS, form=ScoreForm)
async def score_file(reference: Reference, request: Request, service: Serving, held: UntilSent) -> Response:
    """The file as CSV, with the answers added. A bad file fails before the first byte is sent."""
    model_file = await _model_file(service, reference)
    upload, form = await _receive(request, service, held, ScoreForm)
    task = Score(upload, narrowed(form, ReadOptions), model_file, form.keep, narrowed(form, PredictOptions))
    scored = await _run(request, service, task)
    return CsvResponse(scored.path, headers=_scoring_headers(scored), media_type="text/csv", filename="predictions.csv")


@router.post("/models/{id}/evaluate")
@Contract(UPLOAD_ERRORS + MODEL_ERRORS, form=ReadOptions, replies={200: Evaluation})
async def evaluate_model(reference: Reference, request: Request, service: Serving) -> Response:
    """The model's scores on a file that has its target column."""
    model_file = await _model_file(service, reference)
    async with AsyncExitStack() as held:
        upload, options = await _receive(request, service, held, ReadOptions)
        return as_json(await _run(request, service, Evaluate(upload, options, model_file)))


def _scoring_headers(scored: ScoredFile) -> dict[str, str]:
    headers = {"Fitline-Rows-Scored": str(scored.rows_scored), "Fitline-Rows-Skipped": str(scored.rows_skipped)}
    if scored.sheet is not None:
        headers["Fitline-Sheet"] = quote(scored.sheet, safe="")  # a header holds only ASCII
    return headers


async def _model_file(service: Service, reference: str) -> bytes:
    return (await service.cache.loaded(reference)).file


async def _receive(request: Request, service: Service, held: AsyncExitStack, form: type[M]) -> tuple[Upload, M]:
    held.enter_context(service.file_tasks.place())
    upload, fields = await held.enter_async_context(received(request, service.settings))
    return upload, parse_form(form, fields)


async def _run(request: Request, service: Service, task: Task[T]) -> T:
    return await unless_client_leaves(request.receive, service.run_file_task(task))
