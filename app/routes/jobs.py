from typing import Annotated

from fastapi import Path, Response

from app.http.openapi import Contract
from app.routes.common import Serving, as_json, strict_router
from app.store.jobs import Job

router = strict_router("Jobs")

JobId = Annotated[str, Path(alias="id", description="The id that `/train` gave with `background=true`.")]


@router.get("/jobs/{id}")
@Contract((404, 503, 507), replies={200: Job})
async def read_job(job_id: JobId, service: Serving) -> Response:
    """How far a background training has come, and its model or error once it has finished."""
    return as_json((await service.trainer.read(job_id)).model_dump_json())


@router.delete("/jobs/{id}")
@Contract((404, 503, 507), replies={200: Job})
async def cancel_job(job_id: JobId, service: Serving) -> Response:
    """Stop a training. One that has finished stays as it is."""
    return as_json((await service.trainer.cancel(job_id)).model_dump_json())
