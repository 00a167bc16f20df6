"""The parts of one serving process, put together and given a start and an end."""

import asyncio
import gc
import multiprocessing
import signal
import tempfile
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from pathlib import Path
from typing import TypeVar

from app import scratch
from app.errors import StoreUnavailable
from app.http.bodies import Body
from app.metrics import Metrics
from app.settings import MB, Settings
from app.store.backend import Backend
from app.store.cache import ModelCache
from app.store.folder import Folder
from app.store.jobs import JobStore
from app.store.models import ModelStore
from app.threads import on_store_thread
from app.training import Trainer
from app.workers.kernels import compile_if_cold
from app.workers.messages import Task
from app.workers.pool import Pool, WorkQueue

T = TypeVar("T")

FILE_TASKS_AT_ONCE = 2
FILE_TASKS_WAITING = 64
FILE_TASK_GRACE_SECONDS = 10  # to finish after its client has left, which is cheaper than a new worker
LONG_BODY_BYTES = 2 * MB
LONG_BODIES_AT_ONCE = 2
TIDY_SECONDS = 3600


def open_backend(location: str) -> Backend:
    if location.startswith("s3://"):
        try:
            from app.store.s3 import Bucket
        except ModuleNotFoundError as error:
            raise StoreUnavailable('A store on S3 needs the extra `s3`: pip install ".[s3]".') from error
        return Bucket(location)
    if "://" in location:
        raise StoreUnavailable("The store must be a folder or s3://bucket/prefix.")
    return Folder(Path(location).expanduser())


class Service:
    """What routes work with: the stores, the cache of models, the workers with their queues, and the metrics."""

    def __init__(self, settings: Settings) -> None:
        backend = open_backend(settings.store)
        self.settings = settings
        self.models = ModelStore(backend)
        self.jobs = JobStore(backend, self.models)
        self.cache = ModelCache(self.models, int(settings.cache_mb * MB))
        self.pool = Pool(settings)
        self.trainings = WorkQueue(settings.max_trainings, settings.max_queue)
        self.file_tasks = WorkQueue(FILE_TASKS_AT_ONCE, FILE_TASKS_WAITING)
        self._long_bodies = asyncio.Semaphore(LONG_BODIES_AT_ONCE)
        self.metrics = Metrics(self._gauges, settings.metrics_dir)
        self.trainer = Trainer(self.pool, self.trainings, self.models, self.jobs, self.metrics)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        scratch.sweep(Path(tempfile.gettempdir()))
        _tune_memory()
        # The loop hears of a change before it hears that the thread has finished, and so before the reply is sent.
        loop = asyncio.get_running_loop()
        self.models.on_change = lambda *change: loop.call_soon_threadsafe(self.cache.note_change, *change)
        chores = [
            self.pool.maintain(),
            self.metrics.keep_sharing(),
            self.cache.follow_other_processes(),
            self._tidy_store(),
            compile_if_cold(),
            _end_with_supervisor(),
        ]
        tasks = [asyncio.create_task(chore) for chore in chores]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            self.pool.close()
            await self.trainer.close()
            await asyncio.wait(tasks)

    async def run_file_task(self, task: Task[T]) -> T:
        """In its turn among the work that is not training. The caller holds a place in `file_tasks`."""
        async with self.file_tasks.turn():
            return await self.pool.run(task, grace_seconds=FILE_TASK_GRACE_SECONDS)

    def turn_to_parse(self, body: Body) -> AbstractAsyncContextManager[object]:
        """Parsed JSON may take fifteen times the room of its text, so long bodies wait for each other as they came."""
        return nullcontext() if body.is_within(LONG_BODY_BYTES) else self._long_bodies

    def _gauges(self) -> dict[str, int]:
        gauges: dict[str, int] = {}
        for name, queue in ("trainings", self.trainings), ("file_tasks", self.file_tasks):
            gauges[f"{name}_queued"] = queue.admitted - queue.running
            gauges[f"{name}_running"] = queue.running
        return gauges

    async def _tidy_store(self) -> None:
        while True:
            with suppress(StoreUnavailable, OSError):
                await on_store_thread(self.jobs.expire)
                await on_store_thread(self.models.remove_orphaned_samples)
            await asyncio.sleep(TIDY_SECONDS)


def _tune_memory() -> None:
    gc.freeze()  # what start-up made is permanent; the collector would walk it in the middle of requests
    # glibc hands freed memory back to the system, only to fault it in again for the next chunk of a large body,
    # until it has seen a block this large freed (mallopt(3), M_MMAP_THRESHOLD). The block is never touched.
    bytes(31 * MB)


async def _end_with_supervisor() -> None:
    """uvicorn leaves its serving processes running, and holding the port, when their supervisor is killed."""
    if supervisor := multiprocessing.parent_process():
        while supervisor.is_alive():
            await asyncio.sleep(0.5)
        signal.raise_signal(signal.SIGTERM)
