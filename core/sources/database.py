"""A table or view of a database as a source, through SQLAlchemy."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial
from types import NoneType
from typing import Any
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import sqlalchemy as sql

from core.blocks import Executor
from core.cells import PADDING
from core.errors import InvalidOption, SourceUnavailable
from core.notices import listing
from core.options import ReadOptions
from core.table import Source, Table
from core.tables.columnar import as_cells
from core.tables.grid import Chunk, Grid, Header, Limits, Task
from core.tables.reading import Progress, read_grid

CONNECT_SECONDS = 5
_CELL_BYTES = 32  # as a Python object
_TYPED = ({int, float}, {int, Decimal}, {str}, {bytes}, {bool}, {date}, {datetime}, {timedelta})


def read_database(
    url: str, name: str, options: ReadOptions, limits: Limits, executor: Executor, progress: Progress
) -> Table:
    with _reaching(), _connect(url) as connection:
        query = _query(connection, name)
        titles = [str(title).strip(PADDING) for title in connection.execute(query.limit(0)).keys()]  # noqa: SIM118
        limits.check_width(len(titles))
        size = limits.rows_per_block(_CELL_BYTES * len(titles))

        def chunks(as_written: bool) -> Iterator[tuple[Task, float]]:
            done = 0
            with connection.execute(query, execution_options={"yield_per": size}) as result:
                for rows in result.partitions():
                    # Counting the rows would cost a second scan, so the share only shows that there is progress.
                    yield partial(_chunk, rows, done + 1), done / (done + 50 * size)
                    done += len(rows)

        grid = Grid(Header(titles, [()] * len(titles)), [chunks], lambda: Source(format="sql"))
        return read_grid(grid, options, executor, (), progress)


@contextmanager
def _reaching() -> Iterator[None]:
    """Errors are named by kind only: a driver's message may hold the host, the user or the whole URL."""
    try:
        yield
    except sql.exc.SQLAlchemyError as error:
        kind = type(getattr(error, "orig", None) or error).__name__
        raise SourceUnavailable(f"The source's database cannot be reached or read ({kind}).") from None


def _connect(address: str) -> sql.Connection:
    try:
        engine = sql.create_engine(_guarded(sql.make_url(address)), poolclass=sql.NullPool)
    except ModuleNotFoundError as error:
        raise SourceUnavailable(f"The source's database needs the driver {error.name}. Install it.") from None
    except ValueError:
        raise SourceUnavailable("The source's URL is malformed. Percent-encode signs in its password.") from None
    return engine.connect().execution_options(postgresql_readonly=True)


def _guarded(url: sql.URL) -> sql.URL:
    """Left to themselves, SQLite creates a file that is missing, and PostgreSQL waits minutes for a silent host."""
    if url.get_backend_name() == "sqlite" and "uri" not in url.query:
        return url.set(database=f"file:{quote(url.database or '')}").update_query_dict({"mode": "ro", "uri": "true"})
    if url.get_driver_name().startswith("psycopg") and "connect_timeout" not in url.query:
        return url.update_query_dict({"connect_timeout": str(CONNECT_SECONDS)})
    return url


def _query(connection: sql.Connection, name: str) -> sql.Select[Any]:
    """Only a name that the database itself lists is used, and it is quoted. That leaves out its own catalogues."""
    inspector = sql.inspect(connection)
    tables, views = inspector.get_table_names(), inspector.get_view_names()
    with suppress(NotImplementedError):
        views = views + inspector.get_materialized_view_names()
    if name not in tables + views:
        raise InvalidOption(f"The source has no table or view {listing([name])}. Give its exact name, with no schema.")
    # Folds go by a row's place, so the same table must come in the same order.
    key = inspector.get_pk_constraint(name)["constrained_columns"] if name in tables else []
    table = sql.table(sql.quoted_name(name, True), *(sql.column(sql.quoted_name(column, True)) for column in key))
    return sql.select(sql.literal_column("*")).select_from(table).order_by(*table.columns)


def _chunk(rows: Sequence[Sequence[object]], first_row: int) -> Chunk:
    columns = [as_cells(_typed(values)) for values in zip(*rows, strict=True)]
    return Chunk(columns, np.arange(first_row, first_row + len(rows)))


def _typed(values: Sequence[object]) -> pa.Array:
    """As Parquet would hold them. SQLite's columns may mix types; those, and types such as UUID, become text."""
    kinds = set(map(type, values)) - {NoneType}
    if any(kinds <= family for family in _TYPED):
        with suppress(pa.ArrowInvalid, pa.ArrowTypeError, OverflowError, TypeError):  # beyond Arrow's numbers
            return pa.array(values)
    return pa.array([None if value is None else str(value) for value in values], pa.string())
