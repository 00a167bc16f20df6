"""Request bodies, read within their limits of size and time."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Iterator
from time import monotonic
from typing import Any, TypeVar

from starlette.types import Message, Receive, Scope

from app.errors import ClientGone, UploadStalled
from app.http.compression import Inflater, is_compressed
from app.settings import MB, BodyLimit
from fitline.errors import TooLarge

T = TypeVar("T")

ARRIVED = "fitline.body_arrived"  # in the scope once the whole body is here, so reading it needs no timer
STEP_BYTES = 4096
MAX_PACKING = 400  # sorted rows may pack 150 times, copies of one row 350 times, and one repeated byte 1,000 times
FREELY_UNPACKED_BYTES = 8 * MB


def header(scope: Scope, wanted: bytes) -> bytes | None:
    headers: list[tuple[bytes, bytes]] = scope["headers"]
    for name, value in headers:
        if name == wanted:
            return value
    return None


class Body:
    """A request's body. One that declares more than its limit is refused before any is read."""

    __slots__ = ("_has_more", "_inflater", "_limit", "_receive", "_received", "_scope", "_unpacked", "_waited")

    def __init__(self, scope: Scope, receive: Receive, limit: BodyLimit) -> None:
        self._scope = scope
        self._receive = receive
        self._limit = limit
        self._received = 0
        self._unpacked = 0
        self._waited = 0.0  # for the latest STEP_BYTES
        self._inflater: Inflater | None = None
        self._has_more = True
        for name, value in scope["headers"]:
            if name == b"content-length" and float(value) > limit.max_bytes:
                raise limit.exceeded()
            if name == b"content-encoding" and is_compressed(value):
                self._inflater = Inflater()

    def is_within(self, size: int) -> bool:
        """Whether what has been received is known to hold fewer bytes than this."""
        return self._received < size and self._inflater is None

    async def as_sent(self) -> bytes:
        """All of it, for `unpack`, which may take a while."""
        chunks = [await self._next_chunk()]
        while self._has_more:
            chunks.append(await self._next_chunk())
        return b"".join(chunks)

    def unpack(self, sent: bytes) -> bytes:
        """Into memory, to be parsed. A few kilobytes must not become a gigabyte of objects."""
        if self._inflater is None:
            return sent
        pieces = []
        for piece in self._inflate(self._inflater, sent):
            self.check_packing(self._unpacked)
            pieces.append(piece)
        return b"".join(pieces)

    def unpack_binary(self, sent: bytes) -> bytes:
        """At any ratio, since numbers as bytes make no objects. Call `check_packing` for the part that does."""
        if self._inflater is None:
            return sent
        return b"".join(self._inflate(self._inflater, sent))

    def check_packing(self, parsed_bytes: int) -> None:
        """Refuse to parse far more than was sent."""
        if parsed_bytes > max(MAX_PACKING * self._received, FREELY_UNPACKED_BYTES):
            raise TooLarge(f"The body unpacks to over {MAX_PACKING} times its size. Send it plain, or send less.")

    async def stream(self) -> AsyncIterator[bytes]:
        """Unpacked, in pieces."""
        while self._has_more:
            chunk = await self._next_chunk()
            if self._inflater is None:
                yield chunk
                continue
            pieces = filter(None, self._inflate(self._inflater, chunk))
            while piece := await asyncio.to_thread(next, pieces, b""):
                yield piece

    async def _next_chunk(self) -> bytes:
        message = await (self._receive() if ARRIVED in self._scope else self._receive_in_time())
        if message["type"] == "http.disconnect":
            raise ClientGone("The client hung up before the end of its request.")
        chunk: bytes = message.get("body", b"")
        self._received += len(chunk)
        if self._received > self._limit.max_bytes:
            raise self._limit.exceeded()
        self._has_more = message.get("more_body", False)
        return chunk

    async def _receive_in_time(self) -> Message:
        """A client has `stall_seconds` for each STEP_BYTES, so a byte now and then does not keep its place."""
        seconds = self._limit.stall_seconds
        started = monotonic()
        try:
            async with asyncio.timeout(seconds - self._waited):
                message = await self._receive()
        except TimeoutError:
            raise UploadStalled(f"Almost nothing arrived for {seconds:g} seconds. Send the request again.") from None
        completes_step = self._received % STEP_BYTES + len(message.get("body", b"")) >= STEP_BYTES
        if completes_step:
            self._waited = 0.0
        else:
            self._waited += monotonic() - started
        return message

    def _inflate(self, inflater: Inflater, chunk: bytes) -> Iterator[bytes]:
        for piece in inflater.pieces(chunk):
            self._unpacked += len(piece)
            if self._unpacked > self._limit.max_bytes:
                raise self._limit.exceeded()
            yield piece
        if not self._has_more:
            inflater.finish()


async def unless_client_leaves(receive: Receive, work: Coroutine[Any, Any, T]) -> T:
    """Wait for `work`, and cancel it if the client hangs up. The body must have been read."""
    task = asyncio.ensure_future(work)
    hang_up = asyncio.ensure_future(receive())
    either: list[asyncio.Future[Any]] = [task, hang_up]
    try:
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
    finally:
        hang_up.cancel()
        if task.cancel():
            await asyncio.wait([task])
    if task.cancelled():
        raise ClientGone("The client hung up before its answer was ready.")
    return task.result()
