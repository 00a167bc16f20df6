"""One thread inside BLAS while a training runs. Blocks already keep every core busy, so more would only compete."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


class _SharedLimit:
    """The number of threads belongs to the whole process. So the first training sets it, and the last restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._restore = ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if self._holders == 0:
                self._restore.enter_context(_controller().limit(limits=1))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if self._holders == 0:
                    self._restore.close()

    def forget_other_threads(self) -> None:
        """A forked child has none of the threads that held the limit or its lock."""
        self._lock = threading.Lock()
        self._holders = 0
        self._restore.close()


_limit = _SharedLimit()
single_threaded_blas = _limit.held

if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_limit.forget_other_threads)
