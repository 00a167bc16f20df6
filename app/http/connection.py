"""One client's connection: uvicorn's HTTP/1.1 protocol, with the limits that only this layer can see.

uvicorn takes a request's head at any size and any pace, waits for ever on a client that does not read, and loses the
body of a request that offers to upgrade, as Java's client does.
"""

import asyncio
import sys
from functools import cache
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.errors import HeadTooLarge, MalformedBody, Problem, UploadStalled
from app.http.bodies import ARRIVED
from app.http.gathering import GatheringTransport
from app.http.problems import MEDIA_TYPE
from app.logs import log
from app.settings import Settings
from fitline.errors import FitlineError

MAX_HEAD_BYTES = 64 * 1024  # the URL and the headers
MAX_HEADERS = 200
MAX_PIPELINED = 200  # requests sent ahead of their turn
CHECKS_PER_TIMEOUT = 20


@cache
def _stall_seconds() -> float:
    return Settings().max_stall_seconds


def _bytes_in_kernel(transport: asyncio.Transport) -> int:
    """Written, but not yet received by the client. Linux takes no more until megabytes of these have gone."""
    if sys.platform != "linux":
        return 0
    import fcntl
    import termios

    count = fcntl.ioctl(transport.get_extra_info("socket").fileno(), termios.TIOCOUTQ, bytes(4))
    return int.from_bytes(count, sys.byteorder)


def _head_too_large() -> HeadTooLarge:
    return HeadTooLarge(
        f"A request may have {MAX_HEADERS} headers, and {MAX_HEAD_BYTES // 1024} kB of them with its URL. Send less."
    )


class Connection(HttpToolsProtocol):
    """A periodic check enforces every time limit, so that a request pays for no timer."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._in_head = False
        self._pending_bytes = 0  # received since the last complete head or piece of a body
        self._refused = False
        self._progress = 0  # rises with each request begun, each reply made, and each drained write buffer
        self._last_state: object = None
        self._unchanged_since = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._gathering = GatheringTransport(transport, self.loop)
        self.transport = cast(asyncio.Transport, self._gathering)
        self._check_pace()

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        super().connection_lost(exc)

    def eof_received(self) -> None:
        self._gathering.flush()  # the event loop is about to close the connection, though the client may still read

    def data_received(self, data: bytes) -> None:
        while data and not self._refused:
            self._pending_bytes += len(data)
            try:
                self.parser.feed_data(data)
            except httptools.HttpParserUpgrade as offer:
                data = self._decline_upgrade() + data[offer.args[0] :]
                continue
            except httptools.HttpParserError as error:
                cause = error.__context__  # what a callback below raised
                self._refuse(cause if isinstance(cause, FitlineError) else MalformedBody("This is not valid HTTP."))
            else:
                if self._pending_bytes > MAX_HEAD_BYTES:
                    self._refuse(_head_too_large())
            return

    def on_message_begin(self) -> None:
        HttpToolsProtocol.on_message_begin(self)  # super() would add a fiftieth to a one-row prediction
        self._in_head = True
        self._progress += 1

    def on_headers_complete(self) -> None:
        if len(self.headers) > MAX_HEADERS or (self._pending_bytes > MAX_HEAD_BYTES and self._head_is_too_long()):
            raise _head_too_large()
        if len(self.pipeline) >= MAX_PIPELINED:
            raise MalformedBody("Too many requests were sent without waiting for their replies.")
        self._pending_bytes = 0
        if not self.parser.should_upgrade():
            self._in_head = False
            HttpToolsProtocol.on_headers_complete(self)
        elif self.parser.get_method() == b"CONNECT":
            raise MalformedBody("This server is not a proxy.")

    def on_body(self, body: bytes) -> None:
        self._pending_bytes = 0
        HttpToolsProtocol.on_body(self, body)

    def on_message_complete(self) -> None:
        if not self._in_head:  # else it is an offer to upgrade, which is about to be read again
            self.scope[ARRIVED] = True  # type: ignore[literal-required]
            self.cycle.more_body = False
            self.cycle.message_event.set()

    def on_response_complete(self) -> None:
        self._progress += 1
        if self.pipeline:
            super().on_response_complete()
            self._unset_keepalive_if_required()
        else:
            self.server_state.total_requests += 1
            if self.flow.read_paused and not self.transport.is_closing():
                self.flow.resume_reading()

    def resume_writing(self) -> None:
        self._progress += 1
        super().resume_writing()

    def _head_is_too_long(self) -> bool:
        return len(self.url) + sum(len(name) + len(value) for name, value in self.headers) > MAX_HEAD_BYTES

    def _decline_upgrade(self) -> bytes:
        """The head again without its offer, which a server may ignore (RFC 9110, 7.8), for a new parser."""
        lines = [b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())]
        lines += [name + b": " + value for name, value in self.headers if name != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn sets it
        return b"\r\n".join(lines) + b"\r\n\r\n"

    @property
    def _is_answering(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _refuse(self, error: FitlineError) -> None:
        problem = Problem.of(error)
        log("error", error, route="other", status=problem.status, code=problem.code)
        self._refused = True
        self._in_head = False
        if self.transport.is_closing():
            return
        if self.pipeline or (self._is_answering and self.cycle.response_started):
            self.transport.abort()  # a reply here would be taken for part of another
            return
        content = problem.model_dump_json().encode()
        headers = f"content-type: {MEDIA_TYPE}\r\ncontent-length: {len(content)}\r\nconnection: close\r\n\r\n"
        self.transport.write(STATUS_LINE[problem.status] + headers.encode() + content)
        if self._is_answering or not self.transport.can_write_eof():
            self.transport.close()
        else:
            self.transport.write_eof()  # closing on unread input would reset the connection, and lose the reply

    def _check_pace(self) -> None:
        """End a connection that has waited too long on its client. A `Body` keeps its own time."""
        self._next_check = self.loop.call_later(_stall_seconds() / CHECKS_PER_TIMEOUT, self._check_pace)
        unsent_bytes = self.transport.get_write_buffer_size()
        state = (self._progress, unsent_bytes, _bytes_in_kernel(self.transport) if unsent_bytes else 0)
        if state != self._last_state:
            self._last_state = state
            self._unchanged_since = self.loop.time()
        waited = self.loop.time() - self._unchanged_since
        if unsent_bytes or self._refused:
            if waited > _stall_seconds():
                self.transport.abort()  # close() would first wait for the client to read
        elif self._is_answering:
            return
        elif self._in_head:
            if waited > _stall_seconds():
                self._refuse(UploadStalled(f"The headers took over {_stall_seconds():g} seconds. Send them again."))
        elif waited > self.timeout_keep_alive:
            self.transport.close()
