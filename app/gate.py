"""The ASGI entrance: every request is checked for access, then timed and counted.

It is plain ASGI, and it calls the two prediction handlers directly, because FastAPI's middleware, routing and
dependencies cost several times a one-row prediction.
"""

from asyncio import CancelledError
from http import HTTPMethod
from time import perf_counter

from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from app.http.access import Access
from app.http.problems import TEMPLATE, reply_to, route_path, route_template
from app.routes import inference, predict
from app.service import Service

_JSON = (b"content-type", b"application/json")
_METHODS = frozenset(HTTPMethod)
_INFER_PATTERN = compile_path(inference.PATH)[0]


class Gate:
    def __init__(self, api: ASGIApp, service: Service) -> None:
        self.api = api
        self._service = service
        self._access = Access(service.settings)
        # Only redirects need the scheme that a proxy was called by, so predictions do not pay for it.
        self._behind_proxy: ASGIApp = ProxyHeadersMiddleware(api, service.settings.trusted_proxies)  # type: ignore[arg-type, assignment]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.api(scope, receive, send)
            return
        started = perf_counter()
        path = route_path(scope)
        method = scope["method"]
        status = 200
        try:
            self._access.check(scope, path)
            if method == "POST" and path == predict.PATH and not scope["query_string"]:
                scope[TEMPLATE] = predict.PATH
                reply = await predict.reply(self._service, scope, receive)
                headers = [_JSON, (b"content-length", b"%d" % len(reply))]
                await send({"type": "http.response.start", "status": status, "headers": headers})
                await send({"type": "http.response.body", "body": reply})
            elif method == "POST" and (match := _INFER_PATTERN.fullmatch(path)):
                scope[TEMPLATE] = inference.PATH
                await self._infer(match["name"], scope, receive, send)
            else:
                status = await self._through_api(scope, receive, send)
        except (Exception, CancelledError) as error:
            response = reply_to(scope, error)
            status = response.status_code
            await response(scope, receive, send)
        counted_method = method if method in _METHODS else "other"
        self._service.metrics.count_request(counted_method, route_template(scope), status, perf_counter() - started)

    async def _infer(self, name: str, scope: Scope, receive: Receive, send: Send) -> None:
        model = await self._service.cache.get(name)
        response = await inference.reply(self._service, scope, receive, name, model)
        await response(scope, receive, send)

    async def _through_api(self, scope: Scope, receive: Receive, send: Send) -> int:
        """Let FastAPI answer, and return the status that it sent."""
        status = 0

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._behind_proxy(scope, receive, send_noting_status)
        except (Exception, CancelledError):
            # Starlette raises again what it has already answered, and uvicorn would log the message, cells and all.
            if not status:
                raise
        return status
