from contextlib import suppress
from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from app.errors import InvalidRequest
from app.http.bodies import parse_json
from app.http.openapi import MODEL_ERRORS, Contract
from app.ids import MODEL_ID
from app.routes.common import JsonBody, Reference, Serving, as_json, made, strict_router
from app.store.listing import Summary
from app.store.models import NewModel
from core.errors import InvalidModel, UnreadableValue
from core.model import Model
from core.results import ModelView

router = strict_router("Models")


class ModelPage(BaseModel):
    """Models, newest first."""

    models: list[Summary]
    next: str | None = Field(description="The `cursor` of the next page, if there is one.")


class ModelFile(BaseModel, extra="allow"):
    """A whole model, as `GET /models/{id}/file` gives it. Its inner parts are not an interface."""

    format_version: int = Field(description="Newer releases read older formats.")


@router.get("/models")
@Contract((503,), replies={200: ModelPage})
def list_models(
    service: Serving,
    limit: Annotated[int, Query(ge=1, le=1000, description="The most models on a page.")] = 50,
    cursor: Annotated[str, Query(description="The `next` of the page before.")] = "",
) -> Response:
    """The stored models, newest first."""
    if cursor and not MODEL_ID.fullmatch(cursor):
        raise InvalidRequest("That is not a cursor. Send the `next` of the page before, or leave it empty.")
    models, following = service.models.page(limit, cursor or None)
    return as_json(ModelPage(models=models, next=following).model_dump_json())


@router.post("/models", status_code=201)
@Contract((400, 413, 503, 507), body=ModelFile, replies={201: ModelView})
def import_model(content: JsonBody, request: Request, service: Serving) -> Response:
    """Store an exported model file under a new id."""
    try:
        new = NewModel.of(Model.read(content))
    except InvalidModel:
        with suppress(UnreadableValue):
            parse_json(content)  # what is not JSON at all is a malformed body
        raise
    service.models.add(new)
    return made(request, new.view, f"/models/{new.id}")


@router.get("/models/{id}")
@Contract(MODEL_ERRORS, replies={200: ModelView})
def read_model(reference: Reference, service: Serving) -> Response:
    """The coefficients, scores and notices of a trained model."""
    model, _ = service.models.load(reference)
    return as_json(model.view(service.models.has_sample(model.id)))


@router.delete("/models/{id}", status_code=204)
@Contract((404, 409, 503))
def delete_model(reference: Reference, service: Serving) -> None:
    """Delete a model that no name points to."""
    service.models.delete(reference)


@router.get("/models/{id}/file")
@Contract(MODEL_ERRORS, replies={200: ModelFile})
def export_model(reference: Reference, service: Serving) -> Response:
    """The stored file, which `POST /models` takes on any server. It holds no training rows."""
    model, content = service.models.load(reference)
    return as_json(content, headers={"content-disposition": f'attachment; filename="{model.id}.json"'})
