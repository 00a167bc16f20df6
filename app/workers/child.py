"""A worker's life: warm up, say so, then run one task after another until the server's pipe closes."""

import gc
import os
import pickle
import signal
import sys
import tempfile
import threading
from queue import SimpleQueue
from time import monotonic
from typing import IO

import pyarrow

from app.arrow_setup import keep_arrow_from_loading_pandas
from app.errors import as_fitline_error
from app.workers.messages import Done, Step, Task, send
from app.workers.tasks import rehearse
from fitline.errors import FitlineError, MemoryLimit

REPORT_SECONDS = 0.1
LARGE_TASK_SECONDS = 0.1
_STDIN, _STDOUT = 0, 1


class _Reporter:
    """Passes on progress at a pace that costs the task nothing. Any of its threads may call."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe = pipe
        self._stage = ""
        self._due = 0.0

    def __call__(self, stage: str, fraction: float) -> None:
        now = monotonic()
        if now > self._due or stage != self._stage:
            self._stage = stage
            self._due = now + REPORT_SECONDS
            send(self._pipe, Step(stage, float(fraction)))


def _listen(pipe: IO[bytes], tasks: "SimpleQueue[Task[object]]") -> None:
    """The pipe closes however the server ends, and this thread hears it in the middle of any task."""
    try:
        while True:
            tasks.put(pickle.load(pipe))
    finally:
        os._exit(0)


def _run(task: Task[object], replies: IO[bytes]) -> Done[object] | FitlineError:
    tempfile.tempdir = str(task.folder) if task.folder else None
    try:
        return Done(task(_Reporter(replies)))
    except MemoryError:
        return MemoryLimit("The machine ran out of memory. Use fewer rows, columns or terms.")
    except BaseException as error:  # a panic in a Rust library is no Exception
        return as_fitline_error(error)


def _give_back_memory() -> None:
    """Otherwise each large table would be read beside the remains of the last, and count them towards its limit."""
    gc.collect()
    pyarrow.default_memory_pool().release_unused()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the server, which first finishes its requests
    requests = os.fdopen(os.dup(_STDIN), "rb")
    replies = os.fdopen(os.dup(_STDOUT), "wb")
    # Libraries must not meet the pipes: a stray print would corrupt a reply, and on Windows loading one can hang
    # while another thread reads standard input.
    os.dup2(os.open(os.devnull, os.O_RDONLY), _STDIN)
    os.dup2(sys.stderr.fileno(), _STDOUT)
    tasks: SimpleQueue[Task[object]] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, tasks), daemon=True).start()
    keep_arrow_from_loading_pandas()
    rehearse()
    gc.freeze()
    send(replies, Done(os.getpid()))
    while True:
        task = tasks.get()
        started = monotonic()
        send(replies, _run(task, replies))
        if monotonic() - started > LARGE_TASK_SECONDS:
            _give_back_memory()
