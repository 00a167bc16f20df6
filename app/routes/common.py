"""What routes share: their router, what they ask for by annotation, and replies that are already JSON."""

from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack
from typing import Annotated, Any, cast

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.openapi.models import Example
from fastapi.routing import APIRoute
from pydantic import BaseModel

from app.http.bodies import Body
from app.http.validation import check_field_names
from app.json_text import parse_json
from app.service import Service
from app.settings import MB, BodyLimit
from fitline.option_errors import unknown_name

SHORT_BODY_BYTES = MB // 4
EXAMPLE_NAME = {"A name": Example(value="salary")}  # Swagger UI fills in only this kind of example


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _exit_stack() -> AsyncIterator[AsyncExitStack]:
    async with AsyncExitStack() as stack:
        yield stack


ServiceDependency = Annotated[Service, Depends(_service)]
CleanupAfterReply = Annotated[AsyncExitStack, Depends(_exit_stack)]
ModelReference = Annotated[str, Path(alias="id", description="A model's id, or a name.", openapi_examples=EXAMPLE_NAME)]


class _ParsedRequest(Request):
    """A request whose body has been read and parsed."""

    def __init__(self, request: Request, content: bytes, fields: object) -> None:
        # FastAPI takes a body for JSON only if it is declared so, which `curl -d` does not do.
        headers = [(b"content-type", b"application/json"), *request.scope["headers"]]
        super().__init__({**request.scope, "headers": headers}, request.receive)
        self._content = content
        self._fields = fields

    async def body(self) -> bytes:
        return self._content

    async def json(self) -> object:
        return self._fields


class StrictRoute(APIRoute):
    """A route that refuses unknown query parameters, and reads a JSON body within limits for FastAPI to validate."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_strictly(request: Request) -> Response:
            self._check_query(request)
            if self.body_field:
                schema = cast(type[BaseModel], self.body_field.field_info.annotation)
                request = await _read_json(request, schema)
            return await handle(request)

        return handle_strictly

    def _check_query(self, request: Request) -> None:
        known = [parameter.alias for parameter in self.dependant.query_params]
        for name in request.query_params:
            if name not in known:
                error = unknown_name("query parameter", name, known)
                if request.method == "POST":
                    error.detail += " Options go in the body."
                raise error


async def _read_json(request: Request, schema: type[BaseModel]) -> _ParsedRequest:
    service = await _service(request)
    limit = BodyLimit(SHORT_BODY_BYTES, setting=None, stall_seconds=service.settings.max_stall_seconds)
    body = Body(request.scope, request.receive, limit)
    content = body.unpack(await body.as_sent())
    fields = parse_json(content)
    check_field_names(schema, fields)
    return _ParsedRequest(request, content, fields)


def strict_router(tag: str) -> APIRouter:
    return APIRouter(tags=[tag], route_class=StrictRoute)


class RawJsonResponse(Response):
    """JSON that a worker or a thread has written, so that a large reply costs the event loop nothing."""

    media_type = "application/json"


def location(request: Request, path: str) -> dict[str, str]:
    """The header that points to what a request has created, under any proxy's prefix."""
    return {"location": request.scope.get("root_path", "") + path}
