"""The server's handle on one worker process.

A thread blocks on the pipe, so a reply is heard at once and on any platform's event loop. (pebble polls, and
multiprocessing starts a helper process and imports the server's own main module again in each worker.)
"""

import asyncio
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any, TypeVar, cast

import psutil

from app.errors import WorkerLost
from app.settings import MB, PREFIX
from app.workers.memory import private_bytes
from app.workers.messages import Step, Task, send
from fitline.errors import FitlineError
from fitline.workflows.progress import Progress, ignore_progress

T = TypeVar("T")

_SECRETS = (f"{PREFIX}API_KEY", f"{PREFIX}PREDICT_KEY", f"{PREFIX}SOURCES")
# Blocks of rows come from one heap, and what parsing frees is used again, which saves page faults. Other C libraries
# ignore this. Not huge pages: pyarrow reserves a whole block's room for each column, and they would make it all real.
_TUNING = {"arena_max": 1, "mmap_threshold": 32 * MB, "trim_threshold": 64 * MB}
_MALLOC = ":".join(f"glibc.malloc.{name}={value}" for name, value in _TUNING.items())

if sys.platform == "win32":
    _LOW_PRIORITY = psutil.BELOW_NORMAL_PRIORITY_CLASS
else:
    _LOW_PRIORITY = os.nice(0) + 10


def _start() -> subprocess.Popen[bytes]:
    """A new worker, which gives way to predictions."""
    # The server's import path, and not the working folder, which may have an app/ or fitline/ of its own.
    program = "import sys; sys.path[:] = sys.argv[1:]; from app.workers.child import main; main()"
    environment = {name: value for name, value in os.environ.items() if name not in _SECRETS}
    # With one allocator for pyarrow and numpy, what either frees the other can use, and all of it can be given back.
    environment.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    environment.setdefault("GLIBC_TUNABLES", _MALLOC)
    process = subprocess.Popen(
        [sys.executable, "-c", program, *sys.path], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
    )
    with suppress(psutil.Error):
        psutil.Process(process.pid).nice(_LOW_PRIORITY)
    return process


def _lost() -> WorkerLost:
    return WorkerLost("The process doing this work died, perhaps for lack of memory. Try again.")


class Worker:
    _measured: psutil.Process

    def __init__(self) -> None:
        self._process = _start()
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="worker")
        self._idle_bytes = 0
        self._stopped = False

    async def warmed_up(self) -> None:
        pid = await asyncio.wrap_future(self._thread.submit(self._exchange, None, ignore_progress))
        try:
            self._measured = psutil.Process(pid)  # on Windows, what was started may be only a launcher
        except psutil.NoSuchProcess as error:
            raise _lost() from error
        self._idle_bytes = self.grown_bytes()

    def run_only_when_idle(self) -> None:
        """At a low priority it would still hold a busy core for milliseconds at a time. There is no way back."""
        if sys.platform == "linux":
            with suppress(OSError):
                os.sched_setscheduler(self._process.pid, os.SCHED_IDLE, os.sched_param(0))

    def run(self, task: Task[T], progress: Progress) -> asyncio.Future[T]:
        """`progress` is called from another thread."""
        return asyncio.wrap_future(self._thread.submit(self._exchange, task, progress))

    @property
    def alive(self) -> bool:
        return not self._stopped and self._process.poll() is None

    def grown_bytes(self) -> int:
        """Memory in use beyond the idle footprint."""
        with suppress(psutil.Error):
            return private_bytes(self._measured) - self._idle_bytes
        return 0

    def stop(self) -> None:
        if not self._stopped:
            self._stopped = True
            self._process.kill()
            self._thread.submit(self._reap)
            self._thread.shutdown(wait=False)

    def _exchange(self, task: Task[T] | None, progress: Progress) -> Any:
        """Send the task, if any, and block until the worker's next result."""
        try:
            if task is not None:
                send(self._requests, task)
            message = pickle.load(self._replies)
            while isinstance(message, Step):
                progress(message.stage, message.fraction)
                message = pickle.load(self._replies)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self._process.kill()
            self._process.wait()
            raise _lost() from error
        if isinstance(message, FitlineError):
            raise message
        return message.result

    def _reap(self) -> None:
        with suppress(OSError), self._process:  # closes the pipes and reaps it
            pass
