from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel

from app.http.openapi import Contract
from app.routes.common import Serving, as_json

# Not strict about the query: probes and scrapers add parameters of their own.
router = APIRouter(tags=["Operations"])


class Health(BaseModel):
    """The server is answering."""

    status: Literal["ok"]


@router.get("/health")
@Contract(replies={200: Health})
async def health() -> Response:
    """Open to all. It does not ask the store, since models in memory predict without it."""
    return as_json(Health(status="ok").model_dump_json())


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(service: Serving) -> Response:
    """Requests, latency, trainings and queue depth for Prometheus, summed over the serving processes."""
    return Response(await service.metrics.text(), media_type="text/plain; version=0.0.4")
