"""The OpenAPI document. Routes that read their own bodies, for speed or to bound them, declare them through here."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from app.errors import Problem
from app.http.access import is_open
from app.http.forms import form_schema
from app.http.problems import MEDIA_TYPE, speaks_v2

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

_KEY = {"type": "http", "scheme": "bearer", "description": "Needed only if the server has a key set."}
_REFERENCE = "#/components/schemas/{model}"
_MEANINGS = {
    400: "The body is malformed.",
    401: "The key is missing or wrong.",
    403: "The caller or the key may not use this route.",
    404: "There is no such model, name or job.",
    408: "The body stopped arriving.",
    409: "A name points to the model.",
    413: "The body, the file once unpacked, or the reply would be over its limit.",
    415: "The body's Content-Encoding is neither gzip nor deflate.",
    422: "The data or an option is wrong; `detail` says how.",
    429: "The queue is full; see `Retry-After`.",
    500: "The model's stored file is damaged, or a newer release wrote it.",
    503: "The store, a source or the cluster cannot be reached, or the worker was lost.",
    507: "The disk is full.",
}
BODY_ERRORS = (400, 408, 413, 415)
UPLOAD_ERRORS = (*BODY_ERRORS, 429, 503, 507)
MODEL_ERRORS = (404, 500, 503)


class ProtocolError(BaseModel):
    """An error, as the Open Inference Protocol describes."""

    error: str


@dataclass(frozen=True)
class Contract:
    """Decorates a route with its form or JSON body, its replies, and the errors it adds to those of every route."""

    errors: tuple[int, ...] = ()
    form: type[BaseModel] | None = None
    body: type[BaseModel] | None = None
    replies: dict[int, type[BaseModel]] = field(default_factory=dict)

    def __call__(self, endpoint: Endpoint) -> Endpoint:
        _DECLARED[endpoint.__name__] = self
        return endpoint


_DECLARED: dict[str, Contract] = {}


def operation_id(route: APIRoute) -> str:
    return route.name


def document(api: FastAPI) -> dict[str, Any]:
    """Made when first asked for, which keeps start-up short."""
    if api.openapi_schema:
        return api.openapi_schema
    spec = get_openapi(title=api.title, version=api.version, description=api.description, routes=api.routes)
    models: list[type[BaseModel]] = [Problem, ProtocolError]
    for contract in _DECLARED.values():
        models += filter(None, [contract.body, *contract.replies.values()])
    _, schemas = models_json_schema([(model, "validation") for model in models], ref_template=_REFERENCE)
    spec["components"] = {"schemas": schemas["$defs"], "securitySchemes": {"key": _KEY}}
    for path, operations in spec["paths"].items():
        for operation in operations.values():
            _complete(operation, path, _DECLARED.get(operation["operationId"], Contract()))
    api.openapi_schema = spec
    return spec


def _complete(operation: dict[str, Any], path: str, contract: Contract) -> None:
    if contract.form:
        content = {"multipart/form-data": {"schema": form_schema(contract.form)}}
        operation["requestBody"] = {"required": True, "content": content}
    if contract.body:
        operation["requestBody"] = {"required": True, "content": _content(contract.body)}
    responses = operation["responses"]
    for status, model in contract.replies.items():
        responses[str(status)] = {"description": (model.__doc__ or "").partition("\n")[0], "content": _content(model)}
    if not is_open(path):
        operation["security"] = [{"key": []}, {}]
        content = _content(ProtocolError) if speaks_v2(path) else _content(Problem, MEDIA_TYPE)
        for status in sorted({401, 403, 422, *contract.errors}):
            responses[str(status)] = {"description": _MEANINGS[status], "content": content}
    operation["responses"] = dict(sorted(responses.items()))


def _content(model: type[BaseModel], media_type: str = "application/json") -> dict[str, Any]:
    return {media_type: {"schema": {"$ref": _REFERENCE.format(model=model.__name__)}}}
