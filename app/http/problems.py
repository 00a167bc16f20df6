"""Any exception as a reply and a log line."""

from asyncio import CancelledError
from collections.abc import Mapping
from http import HTTPMethod
from typing import cast

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from pydantic_core import ErrorDetails
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Match
from starlette.types import Scope

from app.errors import TITLES, Problem, as_fitline_error, server_stopped
from app.logs import log
from fitline.errors import FitlineError
from fitline.option_errors import invalid_field

MEDIA_TYPE = "application/problem+json"
TEMPLATE = "fitline.route_template"  # in the scope of a request that skips FastAPI's router
_HEADERS: dict[int, Mapping[str, str]] = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    415: {"Accept-Encoding": "gzip, deflate"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "5"},
}


class ProtocolError(BaseModel):
    """An error, as the Open Inference Protocol describes."""

    error: str


def route_path(scope: Scope) -> str:
    """The path as routes know it, without a proxy's prefix."""
    path: str = scope["path"]
    root = scope.get("root_path")
    if root and path.startswith(f"{root}/"):
        return path.removeprefix(root)
    return path


def route_template(scope: Scope) -> str:
    """For logs and metrics: never the path itself, which is the client's text and has no bound."""
    template: str = scope.get(TEMPLATE) or getattr(scope.get("route"), "path", "other")
    return template


def _is_inference_protocol(path: str) -> bool:
    return path == "/v2" or path.startswith("/v2/")


def reply_to(scope: Scope, raised: BaseException) -> Response:
    """Log the error, and give it in the form that the route's clients expect."""
    error: BaseException
    if isinstance(raised, HTTPException):
        error = raised
        problem = _routing_problem(raised)
        headers = {"Allow": _allowed_methods(scope)} if problem.status == 405 else raised.headers
    else:
        error = _request_error(raised)
        problem = Problem.of(error)
        headers = _HEADERS.get(problem.status)
    log("error", error, method=scope["method"], route=route_template(scope), status=problem.status, code=problem.code)
    if _is_inference_protocol(route_path(scope)):
        return JSONResponse(ProtocolError(error=problem.detail).model_dump(), problem.status, headers)
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)


async def handle(request: Request, raised: Exception) -> Response:
    return reply_to(request.scope, raised)


def _request_error(raised: BaseException) -> FitlineError:
    if isinstance(raised, RequestValidationError):
        # Each location starts with the part of the request, such as "query", which is no part of the field's name.
        faults = [{**fault, "loc": fault["loc"][1:]} for fault in raised.errors()]
        return invalid_field(cast(list[ErrorDetails], faults))
    if isinstance(raised, CancelledError):  # only shutdown cancels a request
        return server_stopped()
    return as_fitline_error(raised)


def _allowed_methods(scope: Scope) -> str:
    """The router names only the methods of the first route that has the path."""
    if "app_root_path" in scope:  # within a folder of static files
        return "GET, HEAD"
    routes = scope["app"].routes
    allowed = [
        method
        for method in HTTPMethod
        if any(route.matches({**scope, "method": method})[0] == Match.FULL for route in routes)
    ]
    return ", ".join(sorted(allowed))


def _routing_problem(raised: HTTPException) -> Problem:
    title = TITLES[raised.status_code]
    code = title.lower().replace(" ", "_")
    return Problem(title=title, status=raised.status_code, code=code, detail=f"{title}. /docs lists every route.")
