"""Short writes sent together, once the event loop has done all else that is ready.

uvicorn writes a reply's head and its body apart, and each write is a system call and a packet. Under load, the
answers are also quicker for being made one after another, with no visit to the kernel to empty the processor's caches.
"""

import asyncio
from typing import Any

MOST_HELD_BYTES = 16 * 1024  # so that a long reply still waits for a slow client


class GatheringTransport:
    """Stands in for a transport. Any use but `write` first sends what is held, so none can tell the difference."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport = transport
        self._loop = loop
        self._held = b""

    def write(self, data: bytes) -> None:
        if len(self._held) + len(data) > MOST_HELD_BYTES:
            self.flush()
            self._transport.write(data)
            return
        if not self._held:
            self._loop.call_soon(self.flush)
        self._held += data

    def flush(self) -> None:
        held, self._held = self._held, b""
        if held and not self._transport.is_closing():
            self._transport.write(held)

    def __getattr__(self, name: str) -> Any:
        self.flush()
        return getattr(self._transport, name)
