"""A training from its place in the queue to the stored model, while the client waits or as a background job."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from dataclasses import replace
from time import monotonic
from typing import NamedTuple

from app.errors import JobNotFound, StoreUnavailable, as_fitline_error, server_stopped
from app.logs import log
from app.metrics import Metrics
from app.store.jobs import SILENCE_SECONDS, Job, JobStore
from app.store.models import ModelStore, NewModel
from app.threads import finishes_within, on_store_thread
from app.workers.messages import Task
from app.workers.pool import Pool, WorkQueue
from fitline.workflows.progress import Progress, ignore_progress

TICK_SECONDS = 0.2  # how soon progress reaches the record
HEARTBEAT_SECONDS = SILENCE_SECONDS / 8  # and how soon a cancellation made elsewhere is heard
PERSIST_SECONDS = 3600  # how long to keep trying to record how a job ended
FIRST_TICK_SECONDS = 0.01
CLOSING_SECONDS = 3  # at shutdown, to record that the jobs were stopped


class Naming(NamedTuple):
    """The name that the new model is to have, if any. `only_from` is as for `ModelStore.point`."""

    name: str | None
    only_from: str | None


class _RunningJob:
    """A job as its owner knows it, which is a little ahead of its record."""

    work: asyncio.Task[None]

    def __init__(self, job: Job) -> None:
        self.job = job

    def report(self, stage: str, fraction: float) -> None:
        self.job = self.job.running(stage, fraction)


class Trainer:
    def __init__(self, pool: Pool, queue: WorkQueue, models: ModelStore, jobs: JobStore, metrics: Metrics) -> None:
        self._pool = pool
        self._queue = queue
        self._models = models
        self._jobs = jobs
        self._metrics = metrics
        self._running: dict[str, _RunningJob] = {}
        self._supervisors: set[asyncio.Task[None]] = set()
        self._closing = False

    async def train(self, task: Task[NewModel], naming: Naming) -> NewModel:
        """Train and store a model while the client waits."""
        with self._logged_and_counted() as log_fields:
            new = await self._fit(task, naming, ignore_progress)
            storing = on_store_thread(self._models.add, new, naming.name)
            with suppress(asyncio.CancelledError):  # too late: the model is being stored, and the log must say so
                await asyncio.shield(storing)
            new = await storing
            log_fields["model_id"] = new.id
            return new

    async def start(self, task: Task[NewModel], naming: Naming, cleanup: AsyncExitStack) -> Job:
        """The job takes over `cleanup`, which holds its upload and its place in the queue."""
        running = _RunningJob(await on_store_thread(self._jobs.create))
        self._running[running.job.id] = running
        running.work = asyncio.create_task(self._work(running, task, naming))
        supervisor = asyncio.create_task(self._supervise(running, cleanup.pop_all()))
        self._supervisors.add(supervisor)
        supervisor.add_done_callback(self._supervisors.discard)
        return running.job

    async def read(self, job_id: str) -> Job:
        running = self._running.get(job_id)
        if running and running.job.finished:  # an end that the store has not taken yet
            return running.job
        known_alive = running is not None
        return await on_store_thread(self._jobs.read, job_id, known_alive)

    async def cancel(self, job_id: str) -> Job:
        job = await self.read(job_id)
        if job.finished:
            return job
        job = await on_store_thread(self._jobs.change, job_id, Job.cancelled)
        running = self._running.get(job_id)
        if running and job.status == "cancelled":
            running.work.cancel()
        return job

    async def close(self) -> None:
        self._closing = True
        for running in self._running.values():
            running.work.cancel()
        if self._supervisors:
            await asyncio.wait(self._supervisors, timeout=CLOSING_SECONDS)

    async def _fit(self, task: Task[NewModel], naming: Naming, progress: Progress) -> NewModel:
        async with self._queue.turn():
            progress("reading", 0)
            new = await self._pool.run(task, progress)
        return replace(new, only_from=naming.only_from)

    async def _work(self, running: _RunningJob, task: Task[NewModel], naming: Naming) -> None:
        with self._logged_and_counted(job_id=running.job.id) as log_fields:
            new = await self._fit(task, naming, running.report)
            job = await on_store_thread(self._jobs.finish, running.job.id, new, naming.name)
            if job.status != "succeeded":
                raise asyncio.CancelledError
            running.job = job
            log_fields["model_id"] = new.id

    async def _supervise(self, running: _RunningJob, cleanup: AsyncExitStack) -> None:
        """Keep the job's record true from start to end."""
        try:
            async with cleanup:
                await self._send_heartbeats(running)
            await self._record_end(running)
        finally:
            del self._running[running.job.id]

    async def _record_end(self, running: _RunningJob) -> None:
        error = server_stopped() if running.work.cancelled() else running.work.exception()
        ended = running.job.failed(as_fitline_error(error)) if error else running.job
        # A cancellation is in the record already, and a store that is away may yet turn out to have taken the model.
        is_certain = not running.work.cancelled() and not isinstance(error, StoreUnavailable)
        deadline = monotonic() + PERSIST_SECONDS
        while not await self._record(ended):
            if self._closing or monotonic() >= deadline:
                return
            if is_certain:
                running.job = ended
            await asyncio.sleep(HEARTBEAT_SECONDS)

    async def _send_heartbeats(self, running: _RunningJob) -> None:
        """Record the job's progress until its work ends, and stop the work if another process has ended the job."""
        written = None
        due = monotonic()
        while not await finishes_within(running.work, TICK_SECONDS if written else FIRST_TICK_SECONDS):
            if running.job is not written or monotonic() > due:
                written = running.job
                due = monotonic() + HEARTBEAT_SECONDS
                recorded = await self._record(written)
                if recorded and recorded.finished and recorded.status != "succeeded":
                    running.work.cancel()

    async def _record(self, job: Job) -> Job | None:
        """The job as recorded, or None while the store cannot take it."""
        with suppress(StoreUnavailable, OSError, JobNotFound):
            return await on_store_thread(self._jobs.change, job.id, lambda _: job)
        return None

    @contextmanager
    def _logged_and_counted(self, **log_fields: object) -> Iterator[dict[str, object]]:
        """One log line and one count for a training, however it ends."""
        started = monotonic()
        outcome = "succeeded"
        failure = None
        try:
            yield log_fields
        except asyncio.CancelledError:
            outcome = "cancelled"
            raise
        except Exception as error:
            outcome = "failed"
            failure = as_fitline_error(error)
            log_fields["code"] = failure.code
            raise
        finally:
            seconds = monotonic() - started
            self._metrics.count_training(outcome, seconds)
            log("training", failure, outcome=outcome, seconds=round(seconds, 4), **log_fields)
