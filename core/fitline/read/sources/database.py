"""A table or view of a database as a source, through SQLAlchemy."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial
from itertools import compress
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sql

from fitline.data.cells import PADDING
from fitline.data.table import Column, Source, Table
from fitline.errors import InvalidOption, SourceUnavailable, UnreadableFile
from fitline.executors.blocks import Executor
from fitline.notices import listing
from fitline.options import ReadOptions
from fitline.progress import Progress
from fitline.read.columns.specs import file_columns
from fitline.read.formats.columnar import as_cells, duration_places
from fitline.read.grid import Chunk, Grid, Header, Limits, Places, Task
from fitline.read.pipeline import read_grid
from fitline.read.sources import dialects
from fitline.read.sources.dialects import Dialect, Selected
from fitline.read.sources.needed import needed_columns

_OBJECT_BYTES = 32  # of a cell, as the driver gives it
_BLOCKS_AT_HALFWAY = 50  # of the progress shown
# The Python types that can share one Arrow array.
_COMPATIBLE_TYPES = ({int, float}, {int, Decimal}, {str}, {bytes}, {bool}, {date}, {datetime}, {timedelta})


def read_database(
    url: str,
    name: str,
    options: ReadOptions,
    limits: Limits,
    executor: Executor,
    progress: Progress,
    known: Sequence[Column] = (),
) -> Table:
    """Columns that the options rule out are not fetched. They stay in the table, empty, so that it keeps its names."""
    dialect, connection = _connect(url)
    with _as_source_errors(dialect, name), connection:
        for setting in dialect.session_settings:
            connection.exec_driver_sql(setting)
        key = _key_of(connection, dialect, name)
        columns = dialect.columns(connection, name)
        if not columns:
            raise UnreadableFile(f"The source's user can read no column of {listing([name])}. Grant it SELECT.")
        limits.check_width(len(columns))
        header = Header([title.strip(PADDING) for title in columns], [()] * len(columns))
        needed = needed_columns(file_columns(header), options)
        query = _query(name, columns, needed, key)
        size = limits.rows_per_block(_OBJECT_BYTES * len(columns))

        def chunks(as_written: Places) -> Iterator[tuple[Task, float]]:
            done = 0
            with connection.execute(query, execution_options={"yield_per": size}) as result:
                for rows in result.partitions():
                    # Counting the rows would cost a second scan, so the share only shows that there is progress.
                    share = done / (done + _BLOCKS_AT_HALFWAY * size)
                    yield partial(_chunk, rows, needed, first_row=done + 1), share
                    done += len(rows)

        grid = Grid(header, [chunks], lambda: Source(format="sql"))
        return read_grid(grid, options, executor, known, progress)


def _connect(address: str) -> tuple[Dialect, sql.Connection]:
    try:
        url = sql.make_url(address)
        dialect = dialects.dialect_of(url)
        return dialect, sql.create_engine(dialect.with_defaults(url), poolclass=sql.NullPool).connect()
    except ModuleNotFoundError as error:
        raise SourceUnavailable(f"The source's database needs the driver {error.name}. Install it.") from None
    except ValueError:
        raise SourceUnavailable("The source's URL is malformed. Percent-encode signs in its password.") from None
    except sql.exc.SQLAlchemyError as error:
        raise _unavailable(error) from None


@contextmanager
def _as_source_errors(dialect: Dialect, name: str) -> Iterator[None]:
    """An outage is worth another try. What the database refuses, or holds but cannot give, is not."""
    try:
        yield
    except (sql.exc.DBAPIError, UnicodeDecodeError) as error:
        if isinstance(error, sql.exc.DBAPIError) and (error.connection_invalidated or dialect.is_transient(error)):
            raise _unavailable(error) from None
        kind = _kind_of(error)
        if kind in ("CharacterNotInRepertoire", "UnicodeDecodeError"):
            advice = "Its text is not UTF-8: name the encoding in the source's URL, as in ?client_encoding=win1252."
        else:
            advice = "Check that the source's user can select from it, or leave out the column at fault with exclude."
        raise UnreadableFile(f"The database cannot give the rows of {listing([name])} ({kind}). {advice}") from None
    except sql.exc.SQLAlchemyError as error:
        raise _unavailable(error) from None


def _unavailable(error: Exception) -> SourceUnavailable:
    return SourceUnavailable(f"The source's database cannot be reached or read ({_kind_of(error)}).")


def _kind_of(error: Exception) -> str:
    """All that may be shown of an error. A driver's message may hold the host, the user or the whole URL."""
    cause = getattr(error, "orig", None) or error
    kind = type(cause).__name__
    number = dialects.error_number(cause)
    return f"{kind} {number}" if number else kind


def _key_of(connection: sql.Connection, dialect: Dialect, name: str) -> list[str]:
    """The primary key's columns. Only a name that the database itself lists passes, which leaves out its catalogues."""
    inspector = sql.inspect(connection)
    if name in inspector.get_table_names():
        return dialect.key(inspector, name)
    if name in dialect.views(inspector):
        return []
    raise InvalidOption(f"The source has no table or view {listing([name])}. Give its exact name, with no schema.")


def _query(name: str, columns: dict[str, Selected], needed: list[bool], key: list[str]) -> sql.Select[Any]:
    # With nothing needed, the options name no real column. The training will say so, once it has some rows.
    selected = list(compress(columns.values(), needed)) or [sql.null()]
    # Labels of our own, so that ORDER BY means the table's columns, and no name is too long.
    labelled = [cells.label(f"fitline_{place}") for place, cells in enumerate(selected)]
    # Folds go by a row's place, so the same table must come in the same order.
    order = map(dialects.column, key) if set(key) <= set(columns) else ()
    return sql.select(*labelled).select_from(dialects.table(name)).order_by(*order)


def _chunk(rows: Sequence[Sequence[object]], needed: list[bool], first_row: int) -> Chunk:
    fetched = zip(*rows, strict=True)
    empty = pa.nulls(len(rows), pa.string())
    typed = [_typed(next(fetched)) if is_needed else empty for is_needed in needed]
    lines = np.arange(first_row, first_row + len(rows))
    return Chunk([as_cells(cells) for cells in typed], lines, in_hours=duration_places(cells.type for cells in typed))


def _typed(values: Sequence[object]) -> pa.Array:
    """As Parquet would hold them. SQLite's columns may mix types; those, and types such as UUID, become text."""
    kinds = set(map(type, values)) - {NoneType}
    if any(kinds <= compatible for compatible in _COMPATIBLE_TYPES):
        with suppress(pa.ArrowInvalid, pa.ArrowTypeError, OverflowError, TypeError):  # beyond Arrow's numbers
            return pa.array(values)
    return pa.array([None if value is None else str(value) for value in values], pa.string())
