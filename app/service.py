"""The parts of one serving process, put together and given a start and an end."""

import asyncio
import gc
import multiprocessing
import signal
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TypeVar

from app import scratch
from app.errors import StoreUnavailable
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
from app.workers.pool import Lane, Pool

T = TypeVar("T")

FILE_TASKS_AT_ONCE = 2
FILE_TASKS_WAITING = 64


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
    def __init__(self, settings: Settings) -> None:
        backend = open_backend(settings.store)
        self.settings = settings
        self.models, self.jobs = ModelStore(backend), JobStore(backend)
        self.cache = ModelCache(self.models, int(settings.cache_mb * MB))
        self.pool = Pool(settings)
        self.trainings = Lane(settings.max_trainings, settings.max_queue)
        self.file_tasks = Lane(FILE_TASKS_AT_ONCE, FILE_TASKS_WAITING)
        self.metrics = Metrics(self._gauges, settings.metrics_dir)
        self.trainer = Trainer(self.pool, self.trainings, self.models, self.jobs, self.metrics)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        scratch.sweep(Path(tempfile.gettempdir()))
        _settle_memory()
        chores = [self.pool.maintain(), self.metrics.keep_sharing(), self._expire_jobs(), compile_if_cold()]
        tasks = [asyncio.create_task(chore) for chore in (*chores, _end_with_supervisor())]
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
            return await self.pool.run(task)

    def _gauges(self) -> dict[str, int]:
        gauges: dict[str, int] = {}
        for name, lane in ("trainings", self.trainings), ("file_tasks", self.file_tasks):
            gauges |= {f"{name}_queued": lane.admitted - lane.running, f"{name}_running": lane.running}
        return gauges

    async def _expire_jobs(self) -> None:
        while True:
            with suppress(StoreUnavailable, OSError):
                await on_store_thread(self.jobs.expire)
            await asyncio.sleep(3600)


def _settle_memory() -> None:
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
