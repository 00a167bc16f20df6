"""A model as SQL. A worker writes it, so predictions never wait and the server never loads sqlglot."""

from typing import Annotated, Any

from fastapi import Query, Response
from fastapi.responses import PlainTextResponse

from app.http.openapi import MODEL_ERRORS, errors
from app.http.validation import validate
from app.routes.common import ModelReference, ServiceDependency, strict_router
from app.threads import on_store_thread
from app.workers.sql import WriteSql
from fitline.sql.options import DEFAULT_DIALECT, DEFAULT_TABLE, DialectName, SqlOptions

router = strict_router("Models")


def _described(name: str) -> Any:
    return Query(description=SqlOptions.model_fields[name].description)


@router.get("/models/{id}/sql", response_class=PlainTextResponse, responses=errors(429, *MODEL_ERRORS))
async def read_sql(
    reference: ModelReference,
    service: ServiceDependency,
    dialect: Annotated[DialectName, _described("dialect")] = DEFAULT_DIALECT,
    table: Annotated[str, _described("table")] = DEFAULT_TABLE,
    table_schema: Annotated[str, _described("table_schema")] = "",
) -> Response:
    """One SELECT that gives the answers of `/predict` inside your database. A model that reads free text is a 422."""
    options = validate(SqlOptions, {"dialect": dialect, "table": table, "table_schema": table_schema or None})
    stored = await on_store_thread(service.models.fetch, reference)
    with service.file_tasks.reserve_place():
        sql = await service.run_file_task(WriteSql(stored, options))
    return PlainTextResponse(sql, headers={"x-content-type-options": "nosniff", "cache-control": "no-cache"})
