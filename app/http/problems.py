"""Any exception as a reply and a log line."""

from asyncio import CancelledError
from collections.abc import Mapping
from http import HTTPMethod
from typing import cast

from fastapi.exceptions import RequestValidationError
from pydantic_core import ErrorDetails
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Match
from starlette.types import Scope

from app.errors import TITLES, Problem, planned
from app.http.bodies import refusal
from app.logs import log
from app.store.jobs import cut_off
from fitline.errors import FitlineError

MEDIA_TYPE = "application/problem+json"
_HEADERS: dict[int, Mapping[str, str]] = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    415: {"Accept-Encoding": "gzip, deflate"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "5"},
}


def route_path(scope: Scope) -> str:
    """The path as routes know it, without a proxy's prefix."""
    path: str = scope["path"]
    root = scope.get("root_path")
    return path[len(root) :] if root and path.startswith(f"{root}/") else path


def route_template(scope: Scope) -> str:
    """For logs and metrics: never the path itself, which is the client's text and has no bound."""
    return getattr(scope.get("route"), "path", "other")


def speaks_v2(path: str) -> bool:
    return path == "/v2" or path.startswith("/v2/")


def reply_to(scope: Scope, raised: BaseException) -> Response:
    error: BaseException
    if isinstance(raised, HTTPException):
        error, problem, headers = raised, _of_routing(raised), raised.headers
        if problem.status == 405:
            headers = {"Allow": _allowed_methods(scope)}
    else:
        error = _ours(raised)
        problem = Problem.of(error)
        headers = _HEADERS.get(problem.status)
    log("error", error, method=scope["method"], route=route_template(scope), status=problem.status, code=problem.code)
    if speaks_v2(route_path(scope)):
        return JSONResponse({"error": problem.detail}, problem.status, headers)
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)


async def handle(request: Request, raised: Exception) -> Response:
    return reply_to(request.scope, raised)


def _ours(raised: BaseException) -> FitlineError:
    if isinstance(raised, RequestValidationError):
        return refusal([cast(ErrorDetails, {**fault, "loc": fault["loc"][1:]}) for fault in raised.errors()])
    if isinstance(raised, CancelledError):  # only shutdown cancels a request
        return cut_off()
    return planned(raised)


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


def _of_routing(raised: HTTPException) -> Problem:
    title = TITLES[raised.status_code]
    code = title.lower().replace(" ", "_")
    return Problem(title=title, status=raised.status_code, code=code, detail=f"{title}. /docs lists every route.")
