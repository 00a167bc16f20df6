"""Background trainings."""

from typing import Annotated

from fastapi import Path

from app.http.openapi import errors
from app.routes.common import ServiceDependency, strict_router
from app.store.jobs import Job

router = strict_router("Jobs")

JobId = Annotated[str, Path(alias="id", description="The id that a training gave with `background=true`.")]


@router.get("/jobs/{id}", responses=errors(404, 503, 507))
async def read_job(job_id: JobId, service: ServiceDependency) -> Job:
    """How far a background training has come, and its model or error once it has finished."""
    return await service.trainer.read(job_id)


@router.delete("/jobs/{id}", responses=errors(404, 503, 507))
async def cancel_job(job_id: JobId, service: ServiceDependency) -> Job:
    """Stop a training. One that has finished stays as it is."""
    return await service.trainer.cancel(job_id)
