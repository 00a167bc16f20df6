from contextlib import AsyncExitStack

from fastapi import Request, Response

from app.errors import InvalidRequest
from app.http.bodies import unless_client_leaves
from app.http.forms import TrainForm, narrowed, parse_form
from app.http.openapi import UPLOAD_ERRORS, Contract
from app.http.uploads import received
from app.routes.common import Serving, made, strict_router
from app.settings import Settings
from app.store.jobs import Job
from app.workers.origins import InSource, Upload
from app.workers.tasks import Train
from fitline.errors import InvalidOption
from fitline.model.results import ModelView
from fitline.options import TrainOptions

router = strict_router("Train")


@router.post("/train", status_code=201)
@Contract(UPLOAD_ERRORS, form=TrainForm, replies={201: ModelView, 202: Job})
async def train(request: Request, service: Serving) -> Response:
    """Fit a model to a table. A file and nothing else is enough: the last column is then the target."""
    async with AsyncExitStack() as held:
        held.enter_context(service.trainings.place())
        upload, fields = await held.enter_async_context(received(request, service.settings))
        form = parse_form(TrainForm, fields)
        task = Train(_origin(upload, form, service.settings), narrowed(form, TrainOptions))
        if form.background:
            job = await service.trainer.start(task, form.name, held)
            return made(request, job.model_dump_json(), f"/jobs/{job.id}", 202)
        new = await unless_client_leaves(request.receive, service.trainer.train(task, form.name))
        return made(request, new.view, f"/models/{new.id}")


def _origin(upload: Upload, form: TrainForm, settings: Settings) -> Upload | InSource:
    if not form.source:
        if form.path or form.table:
            raise InvalidOption("path and table belong to source. With a file, leave them unset.")
        return upload
    if upload.path.stat().st_size:  # a browser sends an empty file for a picker that was left alone
        raise InvalidRequest("The form has both `file` and `source`. Send one of them.")
    return InSource.of(upload.workspace, settings, form.source, form.path, form.table)
