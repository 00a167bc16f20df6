"""The application: the routes behind the gate."""

from functools import partial
from importlib.metadata import version

from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from app.gate import Gate
from app.http import openapi, problems
from app.routes import files, inference, jobs, models, names, operations, pages, predict, sql, train
from app.service import Service
from app.settings import Settings
from app.web.assets import EXAMPLES, STATIC, Assets
from fitline.errors import FitlineError
from fitline.report.style import STYLES

DESCRIPTION = """Upload a table, get a regression model. There is also [a web page](./), with charts.

1. Open **POST /train**, choose a file, set `name` to `salary`, and press Execute.
2. Open **POST /predict**, put your own column names in the example, and press Execute.
"""
SWAGGER = {"validatorUrl": None, "tryItOutEnabled": True, "defaultModelsExpandDepth": 0}


def create_app(settings: Settings) -> Gate:
    service = Service(settings)
    errors = (FitlineError, HTTPException, RequestValidationError, Exception)
    api = FastAPIOffline(
        title="fitline",
        version=version("fitline"),
        description=DESCRIPTION,
        lifespan=lambda _: service.running(),
        exception_handlers=dict.fromkeys(errors, problems.handle),
        generate_unique_id_function=openapi.operation_id,
        separate_input_output_schemas=False,
        redoc_url=None,
        static_url="/static/swagger",
        swagger_ui_parameters=SWAGGER,
    )
    api.state.service = service
    api.openapi = partial(openapi.document, api)  # type: ignore[method-assign]
    for routes in train, predict, models, names, jobs, files, pages, sql, inference, operations:
        api.include_router(routes.router)
    api.include_router(pages.home)
    api.mount("/static/examples", Assets(EXAMPLES))
    api.mount("/static/report", Assets(STYLES))
    api.mount("/static", Assets(STATIC))
    return Gate(api, service)
