"""Names, which stand for models and can be moved."""

from typing import Annotated

from fastapi import Path, Query
from pydantic import BaseModel, Field

from app.http.forms import valid_name
from app.http.openapi import BODY_ERRORS, errors
from app.ids import canonical
from app.routes.common import EXAMPLE_NAME, ServiceDependency, strict_router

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
    only_from: str | None = Field(
        default=None, description="The id that the name must have now, or empty if it must be free. Else a 409."
    )
    replaces: str | None = Field(
        default=None, description="A name that the model gives up in the same step. A 409 if it no longer has it."
    )


class Named(BaseModel):
    """A name, and the id it now points to."""

    name: str
    model_id: str


@router.get("/names", responses=errors(503))
def list_names(service: ServiceDependency) -> Names:
    """A name works wherever an id does, so clients need not change when a model does."""
    return Names(names=service.models.names())


@router.put("/names/{name}", responses=errors(*BODY_ERRORS, 404, 409, 503, 507))
def point_name(name: Name, target: NameTarget, service: ServiceDependency) -> Named:
    """Make or move a name, in one atomic step: a release or a rollback."""
    name = valid_name(name)
    replaced = canonical(target.replaces) if target.replaces else None
    model_id = service.models.point(name, target.model_id, target.only_from, replaced)
    return Named(name=name, model_id=model_id)


@router.post("/names/{name}/rollback", responses=errors(404, 409, 422, 500, 503, 507))
def roll_back(name: Name, service: ServiceDependency) -> Named:
    """Move a name to the model that its own was retrained from. Each call goes one model further back."""
    name = valid_name(name)
    return Named(name=name, model_id=service.models.roll_back(name))


@router.delete("/names/{name}", status_code=204, responses=errors(404, 409, 503, 507))
def delete_name(
    name: Name,
    service: ServiceDependency,
    only_from: Annotated[str, Query(description="The id that the name must have now. Else a 409.")] = "",
) -> None:
    """Forget a name. Its model stays."""
    service.models.drop_name(name, only_from or None)
