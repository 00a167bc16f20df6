"""Training, while the client waits or as a background job."""

from contextlib import AsyncExitStack

from fastapi import Request, Response

from app.errors import InvalidRequest
from app.http.bodies import unless_client_leaves
from app.http.forms import TrainForm, parse_form
from app.http.openapi import UPLOAD_ERRORS, errors, form_body
from app.http.uploads import receive_form
from app.http.validation import options_from
from app.routes.common import RawJsonResponse, ServiceDependency, location, strict_router
from app.settings import Settings
from app.store.jobs import Job
from app.workers.origins import InSource, Upload
from app.workers.tasks import Train
from fitline.errors import InvalidOption
from fitline.model.results import ModelView
from fitline.options import TrainOptions

router = strict_router("Train")


@router.post(
    "/train",
    status_code=201,
    response_model=ModelView,
    responses={202: {"model": Job}, **errors(*UPLOAD_ERRORS)},
    openapi_extra=form_body(TrainForm),
)
async def train(request: Request, service: ServiceDependency) -> Response:
    """Fit a model to a table. A file and nothing else is enough: the last column is then the target."""
    async with AsyncExitStack() as cleanup:
        cleanup.enter_context(service.trainings.reserve_place())
        upload, fields = await cleanup.enter_async_context(receive_form(request, service.settings))
        form = parse_form(TrainForm, fields)
        task = Train(_origin(upload, form, service.settings), options_from(form, TrainOptions))
        if form.background:
            job = await service.trainer.start(task, form.name, cleanup)
            return RawJsonResponse(job.model_dump_json(), 202, location(request, f"/jobs/{job.id}"))
        new = await unless_client_leaves(request.receive, service.trainer.train(task, form.name))
        return RawJsonResponse(new.view, 201, location(request, f"/models/{new.id}"))


def _origin(upload: Upload, form: TrainForm, settings: Settings) -> Upload | InSource:
    if not form.source:
        if form.path or form.table:
            raise InvalidOption("path and table belong to source. With a file, leave them unset.")
        return upload
    if upload.path.stat().st_size:  # a browser sends an empty file for a picker that was left alone
        raise InvalidRequest("The form has both `file` and `source`. Send one of them.")
    return InSource.of(upload.workspace, settings, form.source, form.path, form.table)
