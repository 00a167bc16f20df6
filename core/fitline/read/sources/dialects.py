"""Where databases differ: how to open one for reading, what may be read of a table, and which errors are transient."""

from contextlib import suppress
from typing import Any, ClassVar
from urllib.parse import quote

import sqlalchemy as sql

CONNECT_SECONDS = 5

Selected = sql.ColumnElement[Any]


def column(name: str) -> Selected:
    return sql.column(sql.quoted_name(name, True))


def table(name: str) -> sql.TableClause:
    return sql.table(sql.quoted_name(name, True))


def error_number(error: BaseException | None) -> int | None:
    """MySQL's drivers tell errors apart by a number, which comes before the message."""
    first = error.args[0] if error and error.args else None
    return first if isinstance(first, int) else None


class Dialect:
    """What suits any database that SQLAlchemy knows."""

    session_settings: ClassVar[tuple[str, ...]] = ()

    def with_defaults(self, url: sql.URL) -> sql.URL:
        """The operator's URL, with defaults for what it leaves unsaid."""
        return url

    def views(self, inspector: sql.Inspector) -> list[str]:
        """All that can be read like a table, but has no key."""
        names = inspector.get_view_names()
        with suppress(NotImplementedError):
            names = names + inspector.get_materialized_view_names()
        return names

    def key(self, inspector: sql.Inspector, name: str) -> list[str]:
        return inspector.get_pk_constraint(name)["constrained_columns"]

    def columns(self, connection: sql.Connection, name: str) -> dict[str, Selected]:
        """The columns that this user may read, each with the expression that gives its cells."""
        no_rows: sql.Select[Any] = sql.select(sql.literal_column("*")).select_from(table(name)).limit(0)
        with connection.execute(no_rows) as result:
            return {title: column(title) for title in result.keys()}  # noqa: SIM118

    def is_transient(self, error: sql.exc.DBAPIError) -> bool:
        """Whether the same query could succeed later with nothing changed."""
        return isinstance(error, sql.exc.OperationalError | sql.exc.InterfaceError)


class SQLite(Dialect):
    def with_defaults(self, url: sql.URL) -> sql.URL:
        """Left to itself, SQLite creates a file that is missing."""
        if "uri" in url.query:
            return url
        return url.set(database=f"file:{quote(url.database or '')}").update_query_dict({"mode": "ro", "uri": "true"})

    def is_transient(self, error: sql.exc.DBAPIError) -> bool:
        code: str = getattr(error.orig, "sqlite_errorname", "")
        return code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_IOERR", "SQLITE_CANTOPEN"))


class PostgreSQL(Dialect):
    # The driver reads dates and intervals in these styles only.
    session_settings = ("SET TRANSACTION READ ONLY", "SET LOCAL DateStyle = ISO", "SET LOCAL IntervalStyle = postgres")

    # The catalogue, since information_schema leaves out materialised views. A domain counts as its base type.
    _COLUMNS = sql.text("""
        SELECT attname, format_type(coalesce(nullif(typbasetype, 0), atttypid), NULL)
        FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
        WHERE attrelid = to_regclass(quote_ident(:name)) AND attnum > 0 AND NOT attisdropped
            AND has_column_privilege(attrelid, attnum, 'SELECT')
        ORDER BY attnum
    """)
    # SQLSTATEs: a lost connection, a conflict, a lack of resources, a busy lock, a cancellation, a system error.
    _TRANSIENT = ("08", "40", "53", "55P03", "57", "58")

    def with_defaults(self, url: sql.URL) -> sql.URL:
        """Left to itself, the driver waits minutes for a silent host, and gives bytes for an SQL_ASCII database."""
        if url.drivername.split("+")[0] == "postgres":  # as libpq and most hosts write it
            url = url.set(drivername=url.drivername.replace("postgres", "postgresql", 1))
        if not url.get_driver_name().startswith("psycopg"):
            return url
        defaults = {"connect_timeout": str(CONNECT_SECONDS), "client_encoding": "utf8"}
        return url.set(query={**defaults, **url.query})

    def views(self, inspector: sql.Inspector) -> list[str]:
        foreign_tables: list[str] = inspector.get_foreign_table_names()  # type: ignore[attr-defined]
        return super().views(inspector) + foreign_tables

    def columns(self, connection: sql.Connection, name: str) -> dict[str, Selected]:
        found = connection.execute(self._COLUMNS, {"name": name})
        return {title: self._cells(column(title), kind) for title, kind in found}

    def _cells(self, cells: Selected, kind: str) -> Selected:
        if kind == "date" or kind.startswith("timestamp "):
            return sql.case((sql.func.isfinite(cells), cells))  # `infinity` says that there is no such date: a gap
        if kind.startswith(("daterange", "tsrange", "tstzrange", "date[", "timestamp")):
            return sql.cast(cells, sql.Text)  # labels in any case, and they too may hold `infinity`
        return cells

    def is_transient(self, error: sql.exc.DBAPIError) -> bool:
        state: str | None = getattr(error.orig, "sqlstate", None)
        return state.startswith(self._TRANSIENT) if state else super().is_transient(error)


class MySQL(Dialect):
    """Also MariaDB."""

    session_settings = ("SET SESSION TRANSACTION READ ONLY",)

    _COLUMNS = sql.text("""
        SELECT table_name, column_name, data_type FROM information_schema.columns
        WHERE table_schema = database() AND table_name = :name AND privileges LIKE '%select%'
        ORDER BY ordinal_position
    """)
    # A shutdown, a broken network, a busy lock, a deadlock, a cancellation, a time limit or a lost connection.
    _TRANSIENT = frozenset({1053, 1158, 1159, 1160, 1161, 1205, 1213, 1317, 1927, 1969, 2006, 2013, 3024})

    def with_defaults(self, url: sql.URL) -> sql.URL:
        """The driver that the extra `sql` installs, unless another is named."""
        return url if "+" in url.drivername else url.set(drivername=f"{url.drivername}+pymysql")

    def key(self, inspector: sql.Inspector, name: str) -> list[str]:
        try:
            return super().key(inspector, name)
        except sql.exc.DBAPIError as error:
            if self.is_transient(error):
                raise
            return []  # a user who was granted only some columns may not see the table's definition

    def columns(self, connection: sql.Connection, name: str) -> dict[str, Selected]:
        found = connection.execute(self._COLUMNS, {"name": name})
        # The catalogue may ignore case, where the names of tables do not.
        return {title: self._cells(column(title), kind) for owner, title, kind in found if owner == name}

    def _cells(self, cells: Selected, kind: str) -> Selected:
        if kind == "bit":  # which would come as bytes
            return cells + sql.literal_column("0")
        if kind == "float":  # which would be rounded to six digits
            return cells + sql.literal_column("0e0")
        if kind in ("date", "datetime", "timestamp"):  # zeros, as in 0000-00-00, stand for a date that is not known
            is_known = sql.and_(sql.func.month(cells) > 0, sql.func.dayofmonth(cells) > 0)
            return sql.case((is_known, cells))
        if kind == "year":
            return sql.func.nullif(cells + sql.literal_column("0"), sql.literal_column("0"))
        return cells

    def is_transient(self, error: sql.exc.DBAPIError) -> bool:
        return error_number(error.orig) in self._TRANSIENT


_BY_SCHEME = {"sqlite": SQLite, "postgresql": PostgreSQL, "postgres": PostgreSQL, "mysql": MySQL, "mariadb": MySQL}


def dialect_of(url: sql.URL) -> Dialect:
    return _BY_SCHEME.get(url.get_backend_name(), Dialect)()
