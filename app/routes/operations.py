"""What probes and scrapers call."""

from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel

from app.http.openapi import errors
from app.routes.common import ServiceDependency

# Not strict about the query: probes and scrapers add parameters of their own.
router = APIRouter(tags=["Operations"])


class Health(BaseModel):
    """The server is answering."""

    status: Literal["ok"]


@router.get("/health")
async def health() -> Health:
    """Open to all. It does not ask the store, since models in memory predict without it."""
    return Health(status="ok")


@router.get("/metrics", response_class=PlainTextResponse, responses=errors())
async def metrics(service: ServiceDependency) -> Response:
    """Requests, latency, trainings and queue depth for Prometheus, summed over the serving processes."""
    return Response(await service.metrics.text(), media_type="text/plain; version=0.0.4")
