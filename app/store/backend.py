"""All that the store needs from a place to keep bytes. Every call may block, so none runs on the event loop."""

from contextlib import AbstractContextManager
from typing import Protocol

LOCK_WAIT_SECONDS = 20


class Backend(Protocol):
    """Keys look like `m_1.json` or `jobs/j_1.json`. A place that cannot be reached raises StoreUnavailable."""

    def read(self, key: str) -> bytes | None: ...

    def read_start(self, key: str, size: int) -> bytes | None:
        """The first `size` bytes, or all if there are fewer."""

    def read_end(self, key: str, size: int) -> bytes | None:
        """The last `size` bytes, or all if there are fewer."""

    def exists(self, key: str) -> bool: ...

    def write(self, key: str, content: bytes, *, durable: bool = True) -> None:
        """Readers see the old content or the new, never a part. If `durable`, it has outlived a power cut on return."""

    def delete(self, key: str) -> None:
        """An absent key is no error."""

    def names_in(self, folder: str) -> list[str]:
        """The names directly under `folder`, which is empty or ends in a slash."""

    def lock(self, key: str) -> AbstractContextManager[object]:
        """Exclusive among all threads, processes and replicas, and freed if its holder dies."""
