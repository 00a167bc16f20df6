"""One database a file. A new one subclasses `Dialect`, and joins `DIALECTS` and `DialectName`."""

from fitline.sql.dialects.dialect import Dialect
from fitline.sql.dialects.duckdb import DuckDB
from fitline.sql.dialects.postgres import Postgres
from fitline.sql.dialects.sqlite import SQLite
from fitline.sql.options import DialectName

DIALECTS: dict[DialectName, type[Dialect]] = {"duckdb": DuckDB, "postgres": Postgres, "sqlite": SQLite}
