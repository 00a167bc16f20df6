from typing import Annotated

from fastapi import Path, Response
from pydantic import BaseModel, Field

from app.http.bodies import checked
from app.http.forms import valid_name
from app.http.openapi import BODY_ERRORS, Contract
from app.json_text import parse_json
from app.routes.common import EXAMPLE_NAME, Serving, ShortJsonBody, as_json, strict_router

router = strict_router("Names")

Name = Annotated[
    str,
    Path(
        description="Up to 64 letters of any script, digits, `-` and `_`; not `m_` first.",
        openapi_examples=EXAMPLE_NAME,
    ),
]


class Names(BaseModel):
    """Every name, and the id it points to."""

    names: dict[str, str]


class NameTarget(BaseModel, extra="forbid"):
    model_id: str = Field(description="A model's id, or another name, which stands for its model at this moment.")


class Named(BaseModel):
    """A name, and the id it now points to."""

    name: str
    model_id: str


@router.get("/names")
@Contract((503,), replies={200: Names})
def list_names(service: Serving) -> Response:
    """A name works wherever an id does, so clients need not change when a model does."""
    return as_json(Names(names=service.models.names()).model_dump_json())


@router.put("/names/{name}")
@Contract((*BODY_ERRORS, 404, 503, 507), body=NameTarget, replies={200: Named})
def point_name(name: Name, content: ShortJsonBody, service: Serving) -> Response:
    """Make or move a name, in one atomic step: a release or a rollback."""
    name = valid_name(name)
    model_id = service.models.point(name, checked(NameTarget, parse_json(content)).model_id)
    return as_json(Named(name=name, model_id=model_id).model_dump_json())


@router.delete("/names/{name}", status_code=204)
@Contract((404, 503, 507))
def delete_name(name: Name, service: Serving) -> None:
    """Forget a name. Its model stays."""
    service.models.drop_name(name)
