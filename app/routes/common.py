"""What routes ask for by annotation, and how they answer."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.openapi.models import Example

from app.http.bodies import Body, unknown
from app.service import Service
from app.settings import MB, BodyLimit

SHORT_BODY_BYTES = MB // 4


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _until_sent() -> AsyncIterator[AsyncExitStack]:
    async with AsyncExitStack() as stack:
        yield stack


async def _short_json_body(request: Request) -> bytes:
    settings = (await _service(request)).settings
    limit = BodyLimit(SHORT_BODY_BYTES, setting=None, stall_seconds=settings.max_stall_seconds)
    body = Body(request.scope, request.receive, limit)
    return body.unpack(await body.as_sent())


async def _refuse_unknown_parameters(request: Request) -> None:
    known = [parameter.alias for parameter in request.scope["route"].dependant.query_params]
    for name in request.query_params:
        if name not in known:
            error = unknown("query parameter", name, known)
            if request.method == "POST":
                error.detail += " Options go in the body."
            raise error


EXAMPLE_NAME = {"A name": Example(value="salary")}  # Swagger UI fills in only this kind of example

Serving = Annotated[Service, Depends(_service)]
UntilSent = Annotated[AsyncExitStack, Depends(_until_sent)]
ShortJsonBody = Annotated[bytes, Depends(_short_json_body)]
Reference = Annotated[str, Path(alias="id", description="A model's id, or a name.", openapi_examples=EXAMPLE_NAME)]


def strict_router(tag: str) -> APIRouter:
    return APIRouter(tags=[tag], dependencies=[Depends(_refuse_unknown_parameters)])


def as_json(content: bytes | str, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(content, status, headers, "application/json")


def made(request: Request, content: bytes | str, path: str, status: int = 201) -> Response:
    return as_json(content, status, {"location": request.scope.get("root_path", "") + path})
