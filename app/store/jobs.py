"""Records of background jobs, which any process can read or end.

A job's owner rewrites its record as a heartbeat. Every change is made under the job's lock and none is made to a
finished record, so a job ends once: by its owner, by a cancellation, or by whoever finds the heartbeat gone.

Storing a model and recording that are two writes, and the second may fail. So the record first says what is about to be
stored. Whoever finds it saying so, with the lock free, looks in the store for what really happened.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, Self

from pydantic import BaseModel, Field, ValidationError

from app.errors import JobNotFound, ModelInUse, ModelNotFound, Problem, StoreUnavailable, server_stopped
from app.ids import JOB_ID, new_id
from app.store.backend import Backend
from app.store.models import ModelStore, NewModel
from app.store.names import NameTable
from fitline.errors import FitlineError
from fitline.model.retraining import Promotion
from fitline.notices import listing

SILENCE_SECONDS = 8  # without a heartbeat, after which a job has lost its owner
KEEP_SECONDS = 7 * 24 * 3600


class Job(BaseModel, frozen=True):
    """A training that runs in the background."""

    id: str = Field(description="The job's id.")
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"] = Field(description="Where it stands.")
    stage: str = Field(description="What it is doing, or last did.")
    progress: float = Field(description="Rises from 0 to 1.")
    model_id: str | None = Field(description="The model, once it has succeeded.")
    error: Problem | None = Field(description="Why it failed.")
    promotion: Promotion | None = Field(
        default=None,
        description="Once it has succeeded: the verdict of `promote=unless_worse`, or why `only_from` kept the name.",
        exclude_if=lambda promotion: promotion is None,
    )

    @classmethod
    def queued(cls, job_id: str) -> Self:
        return cls(id=job_id, status="queued", stage="waiting", progress=0, model_id=None, error=None)

    @property
    def finished(self) -> bool:
        return self.status not in ("queued", "running")

    def running(self, stage: str, progress: float) -> Self:
        return self.model_copy(update={"status": "running", "stage": stage, "progress": max(progress, self.progress)})

    def succeeded(self, model_id: str, promotion: Promotion | None = None) -> Self:
        done = {"status": "succeeded", "stage": "done", "progress": 1.0}
        return self.model_copy(update=done | {"model_id": model_id, "promotion": promotion})

    def failed(self, error: FitlineError) -> Self:
        return self.model_copy(update={"status": "failed", "error": Problem.of(error)})

    def cancelled(self) -> Self:
        return self.model_copy(update={"status": "cancelled"})


class _Release(BaseModel):
    """A model that is about to be stored, and the name that is about to move to it."""

    model_id: str
    name: str | None
    promotion: Promotion | None = None


class _Record(BaseModel):
    job: Job
    written: float
    release: _Release | None = None

    @property
    def abandoned(self) -> bool:
        return not self.job.finished and time.time() - self.written > SILENCE_SECONDS


class JobStore:
    def __init__(self, backend: Backend, models: ModelStore) -> None:
        self._backend = backend
        self._models = models
        self._names = NameTable(backend)

    def create(self) -> Job:
        return self._write(Job.queued(new_id("j")), durable=True)

    def read(self, job_id: str, known_alive: bool = False) -> Job:
        """The owner knows better than a heartbeat that was missed because the store was away or the machine slept."""
        record = self._read(job_id)
        if record.release is None and (known_alive or not record.abandoned):
            return record.job
        with self._backend.lock(f"jobs/{job_id}.lock"):
            record = self._read_settled(job_id)
            if record.abandoned and not known_alive:
                return self._write(record.job.failed(server_stopped()), durable=True)
        return record.job

    def change(self, job_id: str, change: Callable[[Job], Job]) -> Job:
        """Apply `change` unless the job has finished, and return the job as it then is."""
        with self._backend.lock(f"jobs/{job_id}.lock"):
            job = self._read_settled(job_id).job
            if job.finished:
                return job
            job = change(job)
            return self._write(job, durable=job.finished)

    def finish(self, job_id: str, new: NewModel, name: str | None) -> Job:
        """Store the job's model, unless the job has been cancelled, and return the job as it then is."""
        with self._backend.lock(f"jobs/{job_id}.lock"):
            job = self._read(job_id).job
            if job.finished:
                return job
            release = _Release(model_id=new.id, name=new.name_to_take(name), promotion=new.promotion)
            if release.name:
                self._names.await_name(new.id, release.name)
            self._write(job, durable=True, release=release)
            stored = self._models.add(new, name)
            if stored.promotion != new.promotion:  # the name will never move, and no reader must wait for it to
                release = _Release(model_id=new.id, name=None, promotion=stored.promotion)
                self._write(job, durable=True, release=release)
            return self._succeed(job, release)

    def expire(self) -> None:
        """Delete old records and their locks. An id starts with its time."""
        oldest = new_id("j", seconds_ago=KEEP_SECONDS)
        for name in self._backend.names_in("jobs/"):
            if name.startswith("j_") and name < oldest:
                self._backend.delete(f"jobs/{name}")
        self._names.expire_awaited(2 * KEEP_SECONDS)  # well after the records that they speak for

    def _read(self, job_id: str) -> _Record:
        content = self._backend.read(f"jobs/{job_id}.json") if JOB_ID.fullmatch(job_id) else None
        if content is None:
            raise JobNotFound(f"There is no job {listing([job_id])}. Jobs are kept for seven days.")
        with suppress(ValidationError):
            return _Record.model_validate_json(content)
        return _Record(job=Job.queued(job_id), written=0)  # a power cut tore a heartbeat

    def _read_settled(self, job_id: str) -> _Record:
        """The record, with any release that was cut off either acknowledged or undone. The caller holds the lock."""
        record = self._read(job_id)
        if record.release is None:
            return record
        if self._went_live(record.release):
            return _Record(job=self._succeed(record.job, record.release), written=time.time())
        with suppress(ModelNotFound, ModelInUse):
            self._models.delete(record.release.model_id)
        return record

    def _went_live(self, release: _Release) -> bool:
        if release.name is None:
            return self._models.exists(release.model_id)
        return self._names.has_had_name(release.model_id, release.name)

    def _succeed(self, job: Job, release: _Release) -> Job:
        succeeded = job.succeeded(release.model_id, release.promotion)
        with suppress(OSError, StoreUnavailable):  # the release in the record leads any reader to the same answer
            self._write(succeeded, durable=True)
            self._names.stop_awaiting(release.model_id)
        return succeeded

    def _write(self, job: Job, *, durable: bool, release: _Release | None = None) -> Job:
        record = _Record(job=job, written=time.time(), release=release)
        self._backend.write(f"jobs/{job.id}.json", record.model_dump_json().encode(), durable=durable)
        return job
