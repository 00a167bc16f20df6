"""What people look at: the page, reports and charts. Workers read the models and draw, so predictions never wait."""

from typing import Annotated, get_args

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import HTMLResponse

from app.errors import InvalidRequest
from app.http.openapi import MODEL_ERRORS, errors
from app.routes.common import ModelReference, ServiceDependency, strict_router
from app.service import Service
from app.threads import on_store_thread
from app.web.assets import PAGE_POLICY
from app.web.tasks import DrawPlot, WriteComparison, WriteReport
from app.workers.messages import Task
from fitline.model.results import Plot
from fitline.report.charts.palette import DARK_STYLE, SERIES
from fitline.report.style import report_style, sealed_policy

MOST_COMPARED = len(SERIES)
DRAWING_ERRORS = (429, *MODEL_ERRORS)

# Not strict about the query: links to the page gather parameters of their own.
home = APIRouter(include_in_schema=False)
router = strict_router("Reports")

Fragment = Annotated[bool, Query(description="Only the `<article>`, without styles, to put inside another page.")]
Extend = Annotated[
    float, Query(ge=0, le=10, description="For `fit`: draw the line past the rows, by this share of their range.")
]
_KINDS = ", ".join(f"`{kind}`" for kind in get_args(Plot))
Kind = Annotated[str, Path(description=f"One of the model's `plots`: {_KINDS}; or `effect-1`, `effect-2` and so on.")]


class SvgResponse(Response):
    media_type = "image/svg+xml"


@home.get("/")
def show_page() -> Response:
    from app.web.page import page  # a server that only answers programs never loads the template engine

    return HTMLResponse(page(), headers=_headers(PAGE_POLICY))


@router.get("/models/{id}/report", response_class=HTMLResponse, responses=errors(*DRAWING_ERRORS))
async def read_report(reference: ModelReference, service: ServiceDependency, fragment: Fragment = False) -> Response:
    """The model in plain words, with its charts: one HTML file that needs nothing else, to print or to mail."""
    stored = await on_store_thread(service.models.fetch, reference)
    return await _article(service, WriteReport(stored, fragment))


@router.get("/models/{id}/plots/{kind}.svg", response_class=SvgResponse, responses=errors(*DRAWING_ERRORS))
async def read_plot(reference: ModelReference, kind: Kind, service: ServiceDependency, extend: Extend = 0) -> Response:
    """One chart. A kind that is neither among the model's `plots` nor an effect's is a 404."""
    if extend and kind != "fit":
        raise InvalidRequest("extend applies to the chart `fit`. Leave it unset.")
    stored = await on_store_thread(service.models.fetch, reference)
    svg = await _draw(service, DrawPlot(stored, kind, extend))
    return SvgResponse(svg, headers=_headers(sealed_policy(DARK_STYLE)))


@router.get("/comparison", response_class=HTMLResponse, responses=errors(*DRAWING_ERRORS))
async def compare_models(
    models: Annotated[str, Query(description=f"From 2 to {MOST_COMPARED} ids or names, separated by commas.")],
    service: ServiceDependency,
    fragment: Fragment = False,
) -> Response:
    """Several models side by side, with their loss curves overlaid, as one HTML file."""
    references = [reference.strip() for reference in models.split(",")]
    if not 2 <= len(references) <= MOST_COMPARED:
        raise InvalidRequest(f"Set models to between 2 and {MOST_COMPARED} ids or names, separated by commas.")
    stored = [await on_store_thread(service.models.fetch, reference) for reference in references]
    return await _article(service, WriteComparison(stored, fragment))


async def _article(service: Service, task: Task[str]) -> Response:
    return report_response(await _draw(service, task))


def report_response(html: str) -> Response:
    return HTMLResponse(html, headers=_headers(sealed_policy(report_style())))


async def _draw(service: Service, task: Task[str]) -> str:
    """It goes on if the client leaves: drawing is quick."""
    with service.file_tasks.reserve_place():
        return await service.run_file_task(task)


def _headers(policy: str) -> dict[str, str]:
    return {"content-security-policy": policy, "x-content-type-options": "nosniff", "cache-control": "no-cache"}
