"""Stored models: listing, reading, export, import and deletion."""

import asyncio
from typing import Annotated

import orjson
from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from app.errors import InvalidRequest
from app.http.bodies import Body
from app.http.openapi import MODEL_ERRORS, UPLOAD_ERRORS, errors, json_body
from app.http.uploads import receive_file
from app.ids import MODEL_ID, canonical
from app.routes.common import ModelReference, RawJsonResponse, ServiceDependency, location, strict_router
from app.service import Service
from app.store.cache import Loaded
from app.store.listing import Summary
from app.threads import on_store_thread
from app.workers.tasks import Import
from fitline.model.effect_pages import EffectPage, effect_page
from fitline.model.file import Model
from fitline.model.results import Coefficient, ModelView

router = strict_router("Models")


class ModelPage(BaseModel):
    """Models, newest first."""

    models: list[Summary]
    next: str | None = Field(description="The `cursor` of the next page, if there is one.")


class CoefficientPage(BaseModel):
    """Part of a model's table of coefficients."""

    model_id: str = Field(description="The id, also when a name was sent.")
    coefficient_count: int = Field(description="How many there are in all.")
    coefficients: list[Coefficient]
    next: int | None = Field(description="The `offset` of the next page, if there is one.")


class ModelFile(BaseModel, extra="allow"):
    """A whole model, as `GET /models/{id}/file` gives it. Its inner parts are not an interface."""

    format_version: int = Field(description="Newer releases read older formats.")


@router.get("/models", responses=errors(503))
def list_models(
    service: ServiceDependency,
    limit: Annotated[int, Query(ge=1, le=1000, description="The most models on a page.")] = 50,
    cursor: Annotated[str, Query(description="The `next` of the page before.")] = "",
) -> ModelPage:
    """The stored models, newest first."""
    if cursor and not MODEL_ID.fullmatch(cursor):
        raise InvalidRequest("That is not a cursor. Send the `next` of the page before, or leave it empty.")
    models, following = service.models.page(limit, cursor or None)
    return ModelPage(models=models, next=following)


@router.post(
    "/models",
    status_code=201,
    response_model=ModelView,
    responses=errors(*UPLOAD_ERRORS),
    openapi_extra=json_body(ModelFile),
)
async def import_model(request: Request, service: ServiceDependency) -> Response:
    """Store an exported model file under a new id. It may be as large as an upload."""
    settings = service.settings
    limit = max(settings.upload_limit, settings.json_limit, key=lambda each: each.max_bytes)
    with service.file_tasks.reserve_place():
        async with receive_file(Body(request.scope, request.receive, limit)) as path:
            new = await service.run_file_task(Import(path, settings.json_limit))
    await on_store_thread(service.models.add, new)
    return RawJsonResponse(new.view, 201, location(request, f"/models/{new.id}"))


@router.get("/models/{id}", response_model=ModelView, responses=errors(*MODEL_ERRORS))
async def read_model(reference: ModelReference, service: ServiceDependency) -> Response:
    """The coefficients, scores and notices of a trained model."""
    model = (await _load_current(service, reference)).model
    is_sampled = await on_store_thread(service.models.has_sample, model.id)
    return RawJsonResponse(await asyncio.to_thread(model.view, is_sampled))


@router.get("/models/{id}/coefficients", responses=errors(*MODEL_ERRORS))
async def list_coefficients(
    reference: ModelReference,
    service: ServiceDependency,
    offset: Annotated[int, Query(ge=0, lt=2**31, description="How many to pass over.")] = 0,
    limit: Annotated[int, Query(ge=1, le=10_000, description="The most on a page.")] = 1000,
) -> CoefficientPage:
    """Every coefficient, a page at a time. A very large model lists only its strongest itself."""
    model = (await _load_current(service, reference)).model
    return await asyncio.to_thread(_coefficient_page, model, offset, limit)


@router.get("/models/{id}/effects", response_model=EffectPage, responses=errors(*MODEL_ERRORS))
async def list_effects(
    reference: ModelReference,
    service: ServiceDependency,
    offset: Annotated[int, Query(ge=0, lt=2**31, description="How many to pass over.")] = 0,
    limit: Annotated[int, Query(ge=1, le=1000, description="The most on a page. Many points end it sooner.")] = 100,
    column: Annotated[list[str] | None, Query(description="Only this column's effect. Send two for a pair.")] = None,
) -> Response:
    """What each column and each pair adds to the answer, at points along it, with a 95% band."""
    model = (await _load_current(service, reference)).model
    return RawJsonResponse(await asyncio.to_thread(lambda: orjson.dumps(effect_page(model, offset, limit, column))))


@router.delete("/models/{id}", status_code=204, responses=errors(404, 409, 503))
def delete_model(
    reference: ModelReference,
    service: ServiceDependency,
    name: Annotated[list[str] | None, Query(description="A name of the model's to delete with it. Repeatable.")] = None,
) -> None:
    """Delete a model that no name points to, other than those given."""
    service.models.delete(reference, [canonical(each) for each in name or ()])


@router.get("/models/{id}/file", response_model=ModelFile, responses=errors(*MODEL_ERRORS))
async def export_model(reference: ModelReference, service: ServiceDependency) -> Response:
    """The stored file, which `POST /models` takes on any server. It holds no training rows."""
    loaded = await _load_current(service, reference)
    headers = {"content-disposition": f'attachment; filename="{loaded.model.id}.json"'}
    return RawJsonResponse(loaded.file, headers=headers)


def _coefficient_page(model: Model, offset: int, limit: int) -> CoefficientPage:
    count = model.coefficient_count
    following = offset + limit if offset + limit < count else None
    rows = model.coefficient_page(offset, limit)
    return CoefficientPage(model_id=model.id, coefficient_count=count, coefficients=rows, next=following)


async def _load_current(service: Service, reference: str) -> Loaded:
    """What the reference stands for at this moment, parsed at most once."""
    return await service.cache.by_id(await on_store_thread(service.models.resolve, reference))
