"""The ASGI entrance: every request is checked for access, then timed and counted.

It is plain ASGI, and it calls the two prediction handlers directly, because FastAPI's middleware, routing and
dependencies cost several times a one-row prediction.
"""

from asyncio import CancelledError
from http import HTTPMethod
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from app.http.access import Access
from app.http.problems import reply_to, route_path, route_template
from app.routes import inference, predict
from app.service import Service

_JSON = (b"content-type", b"application/json")
_METHODS = frozenset(HTTPMethod)


class Gate:
    def __init__(self, api: ASGIApp, service: Service) -> None:
        self.api, self._service, self._access = api, service, Access(service.settings)
        # Only redirects need the scheme that a proxy was called by, so predictions do not pay for it.
        self._behind_proxy: ASGIApp = ProxyHeadersMiddleware(api, service.settings.trusted_proxies)  # type: ignore[arg-type, assignment]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.api(scope, receive, send)
        started, path, method = perf_counter(), route_path(scope), scope["method"]
        try:
            self._access.check(scope, path)
            if path == "/predict" and method == "POST" and not scope["query_string"]:
                scope["route"] = predict.ROUTE
                status, reply = 200, await predict.reply(self._service, scope, receive)
                headers = [_JSON, (b"content-length", b"%d" % len(reply))]
                await send({"type": "http.response.start", "status": status, "headers": headers})
                await send({"type": "http.response.body", "body": reply})
            elif method == "POST" and (found := inference.ROUTE.path_regex.fullmatch(path)):
                scope["route"] = inference.ROUTE
                model = await self._service.cache.get(found["name"])
                status, response = 200, await inference.reply(self._service, scope, receive, found["name"], model)
                await response(scope, receive, send)
            else:
                status = await self._through_api(scope, receive, send)
        except (Exception, CancelledError) as error:
            response = reply_to(scope, error)
            status = response.status_code
            await response(scope, receive, send)
        method = method if method in _METHODS else "other"
        return self._service.metrics.count_request(method, route_template(scope), status, perf_counter() - started)

    async def _through_api(self, scope: Scope, receive: Receive, send: Send) -> int:
        status = 0

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._behind_proxy(scope, receive, noting_status)
        except (Exception, CancelledError):
            # Starlette raises again what it has already answered, and uvicorn would log the message, cells and all.
            if not status:
                raise
        return status
