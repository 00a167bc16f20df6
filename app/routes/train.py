"""Training, while the client waits or as a background job."""

from contextlib import AsyncExitStack

from fastapi import Request, Response

from app.errors import InvalidRequest
from app.http.bodies import unless_client_leaves
from app.http.forms import RetrainForm, TrainForm, TrainingFields, parse_form
from app.http.openapi import MODEL_ERRORS, UPLOAD_ERRORS, errors, form_body
from app.http.uploads import receive_form
from app.http.validation import options_from
from app.ids import MODEL_ID, canonical, is_name
from app.routes.common import ModelReference, RawJsonResponse, ServiceDependency, location, strict_router
from app.settings import Settings
from app.store.jobs import Job
from app.store.models import ModelStore
from app.store.names import expect
from app.threads import on_store_thread
from app.training import Naming
from app.workers.origins import InSource, Upload
from app.workers.tasks import Retrain, Train
from fitline.errors import InvalidOption
from fitline.model.results import ModelView
from fitline.model.retraining import RetrainedView, RetrainOptions, stored_options, with_promotion
from fitline.options import TrainOptions

router = strict_router("Train")


@router.post(
    "/train",
    status_code=201,
    response_model=ModelView,
    responses={202: {"model": Job}, **errors(*UPLOAD_ERRORS, 409)},
    openapi_extra=form_body(TrainForm),
)
async def train(request: Request, service: ServiceDependency) -> Response:
    """Fit a model to a table. A file and nothing else is enough: the last column is then the target."""
    async with AsyncExitStack() as cleanup:
        cleanup.enter_context(service.trainings.reserve_place())
        upload, fields = await cleanup.enter_async_context(receive_form(request, service.settings))
        form = parse_form(TrainForm, fields)
        task = Train(_origin(upload, form, service.settings), options_from(form, TrainOptions))
        naming = await _naming(form, service.models)
        if form.background:
            return _accepted(request, await service.trainer.start(task, naming, cleanup))
        new = await unless_client_leaves(request.receive, service.trainer.train(task, naming))
        view = with_promotion(new.view, new.promotion) if new.promotion else new.view
        return RawJsonResponse(view, 201, location(request, f"/models/{new.id}"))


@router.post(
    "/models/{id}/retrain",
    status_code=201,
    response_model=RetrainedView,
    responses={202: {"model": Job}, **errors(*UPLOAD_ERRORS, *MODEL_ERRORS, 409)},
    openapi_extra=form_body(RetrainForm),
)
async def retrain(reference: ModelReference, request: Request, service: ServiceDependency) -> Response:
    """Fit a new model with this one's options. A field that is left empty keeps the model's own value.

    Called by a name with `promote=unless_worse`, it moves the name unless the new model is clearly worse.
    """
    # From the store, since the cache may not yet have heard that another process moved the name.
    previous = await service.cache.by_id(await on_store_thread(service.models.resolve, reference))
    stored_options(previous.model)  # a model without any is refused before the upload
    async with AsyncExitStack() as cleanup:
        cleanup.enter_context(service.trainings.reserve_place())
        upload, fields = await cleanup.enter_async_context(receive_form(request, service.settings))
        form = parse_form(RetrainForm, fields)
        origin = _origin(upload, form, service.settings)
        task = Retrain(origin, options_from(form, RetrainOptions), previous.file, _name_at_stake(reference, form))
        naming = await _naming(form, service.models)
        if form.background:
            return _accepted(request, await service.trainer.start(task, naming, cleanup))
        new = await unless_client_leaves(request.receive, service.trainer.train(task, naming))
        return RawJsonResponse(with_promotion(new.view, new.promotion), 201, location(request, f"/models/{new.id}"))


async def _naming(form: TrainingFields, models: ModelStore) -> Naming:
    """A name that has already moved is refused now, before the work is spent."""
    if form.only_from is None:
        return Naming(form.name, None)
    if form.name is None:
        raise InvalidOption("only_from applies to a name. Set name too.")
    if form.only_from != "none" and not MODEL_ID.fullmatch(form.only_from):
        raise InvalidOption("only_from is the id that the name has now, or none if it is free.")
    holder = "" if form.only_from == "none" else form.only_from  # an empty field would count as unset
    expect(await on_store_thread(models.names), form.name, holder)
    return Naming(form.name, holder)


def _name_at_stake(reference: str, form: RetrainForm) -> str | None:
    if form.promote == "never":
        return None
    name = canonical(reference)
    if not is_name(name):
        raise InvalidOption("promote moves a name, so call the model by its name and not by its id.")
    if form.name:
        raise InvalidOption("name would move a name whatever the verdict, so it cannot come with promote. Send one.")
    if form.only_from:
        raise InvalidOption("promote takes the name only from the model that is retrained. Leave only_from unset.")
    return name


def _accepted(request: Request, job: Job) -> Response:
    return RawJsonResponse(job.model_dump_json(), 202, location(request, f"/jobs/{job.id}"))


def _origin(upload: Upload, form: TrainingFields, settings: Settings) -> Upload | InSource:
    if not form.source:
        if form.path or form.table:
            raise InvalidOption("path and table belong to source. With a file, leave them unset.")
        return upload
    if upload.path.stat().st_size:  # a browser sends an empty file for a picker that was left alone
        raise InvalidRequest("The form has both `file` and `source`. Send one of them.")
    return InSource.of(upload.workspace, settings, form.source, form.path, form.table)
