"""One warm worker, more on demand, and the limits on what they run."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from time import monotonic
from typing import TypeVar

from app.errors import QueueFull, TimeLimit, WorkerLost
from app.settings import MB, Settings
from app.threads import detach, finishes_within
from app.workers.messages import Task
from app.workers.process import Worker
from fitline.errors import MemoryLimit
from fitline.workflows.progress import Progress, ignore_progress

T = TypeVar("T")

WATCH_SECONDS = 0.02  # memory grows by some tens of megabytes in this time
IDLE_SECONDS = 30
LIBRARY_BYTES = 96 * MB  # what a worker loads only when first needed, such as compiled kernels; not the task's doing


class WorkQueue:
    """A bounded queue for one kind of work, so that long work of one kind never holds up the other."""

    def __init__(self, max_running: int, max_waiting: int) -> None:
        self._turns = asyncio.Semaphore(max_running)
        self._capacity = max_running + max_waiting
        self.admitted = 0  # those with a place, whether they are being uploaded, waiting or running
        self.running = 0

    @contextmanager
    def reserve_place(self) -> Iterator[None]:
        """Taken before the upload, so that a refusal is quick and the queue also bounds the temporary files."""
        if self.admitted >= self._capacity:
            raise QueueFull("The server's queue is full. Try again shortly.")
        self.admitted += 1
        try:
            yield
        finally:
            self.admitted -= 1

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Wait until fewer than `max_running` are running."""
        async with self._turns:
            self.running += 1
            try:
                yield
            finally:
                self.running -= 1


class Pool:
    """The worker processes. A task gets one to itself."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._workers: set[Worker] = set()
        self._idle: asyncio.LifoQueue[Worker | WorkerLost] = asyncio.LifoQueue()
        self._waiting = 0  # tasks without a worker
        self._starting = 0  # workers that are not warm yet
        self._last_all_busy = monotonic()
        self._closed = False

    async def run(self, task: Task[T], progress: Progress = ignore_progress, grace_seconds: float = 0) -> T:
        """Cancelling this kills the worker, whatever it is in the middle of, unless it finishes within the grace."""
        worker = await self._take()
        result = worker.run(task, progress)
        try:
            await self._enforce_limits(worker, result)
            return result.result()
        except asyncio.CancelledError:
            with suppress(TimeoutError, TimeLimit, MemoryLimit):
                await asyncio.wait_for(self._enforce_limits(worker, result), grace_seconds)
            raise
        finally:
            # On a finished future, cancel() only stops asyncio from logging an error that nobody stayed to hear.
            if result.cancel() or not worker.alive:
                self._retire(worker)
            else:
                self._idle.put_nowait(worker)

    async def maintain(self) -> None:
        """Keep a worker warm, and retire those that a burst left behind."""
        self._start_needed_workers()
        while True:
            await asyncio.sleep(IDLE_SECONDS / 6)
            while self._idle.qsize() > 1 and monotonic() - self._last_all_busy > IDLE_SECONDS:
                worker = self._idle.get_nowait()
                if isinstance(worker, Worker):
                    self._retire(worker)

    def close(self) -> None:
        self._closed = True
        for worker in self._workers:
            worker.stop()

    async def _enforce_limits(self, worker: Worker, result: asyncio.Future[T]) -> None:
        """Watched from outside, since a limit on address space would count what libraries reserve and never use."""
        seconds = self._settings.max_train_seconds
        memory_mb = self._settings.memory_mb
        deadline = monotonic() + seconds
        while not await finishes_within(result, WATCH_SECONDS):
            if monotonic() > deadline:
                raise TimeLimit(
                    f"The work was stopped at the limit of {seconds:g} seconds. Use fewer rows or iterations, "
                    "or raise FITLINE_MAX_TRAIN_SECONDS."
                )
            if worker.grown_bytes() > memory_mb * MB + LIBRARY_BYTES:
                raise MemoryLimit(
                    f"The work needs more than the limit of {memory_mb:g} MB of memory. Use fewer rows, columns or "
                    "terms, clear any far-away cells of a workbook, or raise FITLINE_MEMORY_MB."
                )

    async def _take(self) -> Worker:
        """Whichever comes first: a busy worker that finishes, or a new one."""
        self._waiting += 1
        try:
            while True:
                self._start_needed_workers()
                worker = await self._idle.get()
                if isinstance(worker, WorkerLost):
                    raise worker
                if worker.alive:
                    break
                self._retire(worker)
        finally:
            self._waiting -= 1
        if self._idle.empty():
            self._last_all_busy = monotonic()
        return worker

    def _start_needed_workers(self) -> None:
        while not self._closed and self._lacks_a_worker():
            worker = Worker()
            self._workers.add(worker)
            self._starting += 1
            detach(self._add_when_warm(worker))

    def _lacks_a_worker(self) -> bool:
        available = self._idle.qsize() + self._starting
        return not self._workers or self._waiting > available

    async def _add_when_warm(self, worker: Worker) -> None:
        try:
            await worker.warmed_up()
            self._idle.put_nowait(worker)
        except WorkerLost as error:
            # Not replaced: what cannot start would be started for ever. One who waits for it is told instead.
            worker.stop()
            self._workers.discard(worker)
            if self._waiting >= self._idle.qsize() + self._starting:
                self._idle.put_nowait(error)
        finally:
            self._starting -= 1

    def _retire(self, worker: Worker) -> None:
        worker.stop()
        self._workers.discard(worker)
        self._start_needed_workers()
