"""What the OpenAPI document needs beyond FastAPI's own: fitline's errors, its key, and bodies that routes stream."""

from typing import Any, TypeAlias

from fastapi import FastAPI
from fastapi.routing import APIRoute
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from app.errors import Problem
from app.http.access import is_open
from app.http.forms import form_schema
from app.http.problems import MEDIA_TYPE, ProtocolError

Responses: TypeAlias = dict[int | str, dict[str, Any]]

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
_COMMON_ERRORS = (401, 403, 422)
BODY_ERRORS = (400, 408, 413, 415)
UPLOAD_ERRORS = (*BODY_ERRORS, 429, 503, 507)
MODEL_ERRORS = (404, 500, 503)


def errors(*statuses: int) -> Responses:
    """A route's `responses`: these errors, and those of every route that needs a key."""
    return _error_responses(statuses, Problem, MEDIA_TYPE)


def protocol_errors(*statuses: int) -> Responses:
    """As `errors`, for a route of the Open Inference Protocol."""
    return _error_responses(statuses, ProtocolError, "application/json")


def form_body(form: type[BaseModel]) -> dict[str, Any]:
    """The `openapi_extra` of a route that streams an upload, which FastAPI would first have read whole."""
    return _request_body("multipart/form-data", form_schema(form))


def json_body(model: type[BaseModel]) -> dict[str, Any]:
    """The `openapi_extra` of a route that parses its own JSON, for speed or in a worker."""
    return _request_body("application/json", _reference(model) | {"$defs": _definitions(model)})


def operation_id(route: APIRoute) -> str:
    return route.name


def document(api: FastAPI) -> dict[str, Any]:
    """FastAPI's document, with the key and the schemas that the functions above refer to."""
    if api.openapi_schema:
        return api.openapi_schema
    spec = FastAPI.openapi(api)
    spec["components"]["securitySchemes"] = {"key": _KEY}
    schemas = spec["components"]["schemas"]
    schemas |= _definitions(Problem, ProtocolError)
    for path, operations in spec["paths"].items():
        for operation in operations.values():
            if not is_open(path):
                operation["security"] = [{"key": []}, {}]  # the second is a server with no key set
            _share_body_schemas(operation, schemas)
            _describe_replies(operation, schemas)
    return spec


def _share_body_schemas(operation: dict[str, Any], schemas: dict[str, Any]) -> None:
    """Move what `json_body` brought along to the document's components, where its references point."""
    if "requestBody" in operation:
        for content in operation["requestBody"]["content"].values():
            schemas |= content["schema"].pop("$defs", {})


def _describe_replies(operation: dict[str, Any], schemas: dict[str, Any]) -> None:
    """In order of status, and each with its model's docstring in place of "Successful Response"."""
    operation["responses"] = dict(sorted(operation["responses"].items()))
    for status, reply in operation["responses"].items():
        schema = reply.get("content", {}).get("application/json", {}).get("schema", {})
        if status.startswith("2") and "$ref" in schema:
            model = schemas[schema["$ref"].rpartition("/")[-1]]
            reply["description"] = model.get("description", reply["description"]).partition("\n")[0]


def _error_responses(statuses: tuple[int, ...], model: type[BaseModel], media_type: str) -> Responses:
    content = {media_type: {"schema": _reference(model)}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in (*_COMMON_ERRORS, *statuses)}


def _request_body(media_type: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}


def _reference(model: type[BaseModel]) -> dict[str, Any]:
    return {"$ref": _REFERENCE.format(model=model.__name__)}


def _definitions(*models: type[BaseModel]) -> dict[str, Any]:
    """The schemas of these models and of all that they hold, by name."""
    _, schema = models_json_schema([(model, "validation") for model in models], ref_template=_REFERENCE)
    return dict(schema["$defs"])
