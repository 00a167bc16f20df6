"""What real PostgreSQL and MariaDB servers hold and refuse. Dates are read as days since 1970."""

import numpy as np
import pytest
import sqlalchemy as sql
from numpy.testing import assert_array_equal

from fitline.errors import SourceUnavailable, UnknownColumn, UnreadableFile
from fitline.options import TrainOptions
from fitline.workflows.train import train
from tests.sales import connected, read_sql

GAP = np.nan


def run(url, *statements):
    with connected(url) as connection:
        for statement in statements:
            connection.execute(sql.text(statement))


def changed(url, **parts):
    return sql.make_url(url).set(**parts).render_as_string(hide_password=False)


def titles(table):
    return [profile.column.name for profile in table.profiles]


def labels(table, name):
    cells = table.blocks[0].labels[name]
    return [cells.values[code] for code in cells.codes]


def test_an_infinite_date_is_a_gap(postgres):
    run(
        postgres,
        "CREATE DOMAIN ending AS timestamptz",
        "CREATE TABLE terms (day date, moment timestamp, zoned ending, span daterange)",
        "INSERT INTO terms VALUES ('1970-01-03', '1970-01-03 12:00', '1970-01-03 06:00Z', '[1970-01-03,infinity)'),"
        " ('infinity', '-infinity', 'infinity', 'empty')",
    )
    table = read_sql(postgres, "terms")
    for name, first in {"day": 2, "moment": 2.5, "zoned": 2.25}.items():
        assert_array_equal(table.blocks[0].number(name), [first, GAP])
    assert labels(table, "span")[0] == "[1970-01-03,infinity)"


def test_times_keep_the_sessions_zone_whatever_its_styles(postgres):
    run(postgres, "CREATE VIEW noon AS SELECT timestamptz '1970-01-03 04:00Z' AS at, interval '90 minutes' AS wait")
    settings = "-cTimeZone=Asia/Shanghai -cDateStyle=German -cIntervalStyle=iso_8601"
    rows = read_sql(changed(postgres, query={"options": settings}), "noon").blocks[0]
    assert (rows.number("at")[0], rows.number("wait")[0]) == (2.5, 1.5)


def test_only_the_columns_that_are_needed_are_fetched(postgres):
    run(
        postgres,
        "CREATE VIEW risky AS SELECT n % 7 + 0.5 AS x, 1 / (n - 9) AS ratio, n % 3 + 1 AS w, n % 5 AS z,"
        " exp(n % 7 + 0.5) AS y FROM generate_series(1, 40) n",
    )
    with pytest.raises(UnreadableFile, match="DivisionByZero"):
        read_sql(postgres, "risky")
    for options in {"exclude": ["Ratio"]}, {"features": ["X"], "weights": "w", "terms": ["z^2"]}:
        options["target"] = "log(y)"
        model = train(read_sql(postgres, "risky", **options), TrainOptions(**options)).model
        assert model.predictor.blueprint.inputs[0].name == "x" and model.metrics.train["log_r2"] == pytest.approx(1)
        assert [column.name for column in model.columns] == ["x", "ratio", "w", "z", "y"]
        assert not [notice for notice in model.notices if "ratio'" in notice.message]
    misspelt = {"target": "why", "features": ["rato"]}
    with pytest.raises(UnknownColumn, match="Did you mean 'ratio'"):
        train(read_sql(postgres, "risky", **misspelt), TrainOptions(**misspelt))


@pytest.mark.parametrize("kind", ["postgres", "mariadb"])
def test_a_user_reads_the_columns_that_were_granted(kind, request):
    url = request.getfixturevalue(kind)
    user, login = ("clerk", "PASSWORD") if kind == "postgres" else ("clerk@'127.0.0.1'", "IDENTIFIED BY")
    run(
        url,
        f"CREATE USER {user} {login} 'secret'",
        "CREATE TABLE staff (id integer PRIMARY KEY, age integer, pay integer, hours integer)",
        "INSERT INTO staff VALUES (1, 30, 900, 38), (2, 41, 950, 20)",
        "CREATE TABLE inbox (note integer)",
        f"GRANT SELECT (age, hours) ON staff TO {user}",
        f"GRANT INSERT ON inbox TO {user}",
    )
    clerk = changed(url, username="clerk", password="secret")
    table = read_sql(clerk, "staff")
    assert titles(table) == ["age", "hours"] and sorted(table.blocks[0].number("hours")) == [20, 38]
    with pytest.raises(UnreadableFile, match="Grant it SELECT"):
        read_sql(clerk, "inbox")


def test_a_foreign_table_and_the_short_scheme(postgres):
    url = sql.make_url(postgres)
    run(
        postgres,
        "CREATE EXTENSION postgres_fdw",
        "CREATE TABLE near AS SELECT generate_series(1, 7) AS n",
        f"CREATE SERVER twin FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '{url.port}')",
        "ALTER SERVER twin OPTIONS (ADD dbname 'postgres')",
        f"CREATE USER MAPPING FOR analyst SERVER twin OPTIONS (user 'analyst', password '{url.password}')",
        "CREATE FOREIGN TABLE far (n integer) SERVER twin OPTIONS (table_name 'near')",
    )
    assert read_sql(changed(postgres, drivername="postgres"), "far").rows == 7


def test_a_database_with_no_encoding(postgres):
    run(postgres, "CREATE DATABASE legacy ENCODING 'SQL_ASCII' TEMPLATE template0")
    legacy = changed(postgres, database="legacy")
    for name, encoding in ("modern", "utf8"), ("western", "win1252"):
        writer = changed(legacy, query={"client_encoding": encoding})
        run(writer, f"CREATE TABLE {name} AS SELECT 'Köln'::text AS town")
    assert labels(read_sql(legacy, "modern"), "town") == ["Köln"]
    with pytest.raises(UnreadableFile, match="client_encoding=win1252"):
        read_sql(legacy, "western")
    assert labels(read_sql(f"{legacy}?client_encoding=win1252", "western"), "town") == ["Köln"]


def test_only_what_may_pass_is_an_outage(postgres):
    run(
        postgres,
        "CREATE MATERIALIZED VIEW unfilled AS SELECT 1 AS n WITH NO DATA",
        "CREATE VIEW ancient AS SELECT date '0044-03-15 BC' AS day",
        "CREATE SEQUENCE tickets",
        "CREATE VIEW writing AS SELECT nextval('tickets') AS n",
        "CREATE VIEW dropping AS SELECT pg_terminate_backend(pg_backend_pid()) AS n",
    )
    for name, kind in {"unfilled": "Prerequisite", "ancient": "DataError", "writing": "ReadOnly"}.items():
        with pytest.raises(UnreadableFile, match=kind):
            read_sql(postgres, name)
    with pytest.raises(SourceUnavailable):
        read_sql(postgres, "dropping")


def test_a_broken_view_of_sqlite_is_no_outage(tmp_path):
    run(url := f"sqlite:///{tmp_path}/shop.db", "CREATE VIEW broken AS SELECT * FROM gone")
    with pytest.raises(UnreadableFile):
        read_sql(url, "broken")


def test_a_failing_view_of_mariadb_is_no_outage(mariadb):
    run(mariadb, "CREATE VIEW failing AS SELECT (SELECT 1 UNION SELECT 2) AS n")
    with pytest.raises(UnreadableFile, match="1242"):  # a subquery gave more than one row
        read_sql(mariadb, "failing")


@pytest.mark.parametrize(
    ("kind", "written", "expected"),
    [
        ("bit(1)", "(0), (1), (NULL)", [0, 1, GAP]),
        ("bit(12)", "(0), (48), (4095)", [0, 48, 4095]),
        ("boolean", "(false), (true), (true)", [0, 1, 1]),
        ("time(1)", "('01:30:00'), ('-00:15:00'), ('100:00:00')", [1.5, -0.25, 100]),
        ("year", "(1999), (0), (2024)", [1999, GAP, 2024]),
        ("date", "('1970-01-03'), ('0000-00-00'), ('2024-05-00')", [2, GAP, GAP]),
        ("datetime(3)", "('1970-01-03 12:00'), ('0000-00-00'), (NULL)", [2.5, GAP, GAP]),
        ("timestamp NULL", "('1970-01-03 12:00'), ('0000-00-00'), (NULL)", [2.5, GAP, GAP]),
        ("int unsigned", "(0), (4294967295), (7)", [0, 2**32 - 1, 7]),
        ("bigint unsigned", "(0), (9223372036854775808), (7)", [0, 2.0**63, 7]),
        ("int(5) zerofill", "(1), (20), (300)", [1, 20, 300]),
        ("decimal(65, 30)", "(0.1), (-1234.567), (1e20)", [0.1, -1234.567, 1e20]),
        ("float", "(1234567), (0.5), (-2)", [1234567, 0.5, -2]),
    ],
)
def test_the_types_of_mariadb(mariadb, kind, written, expected):
    run(mariadb, f"CREATE OR REPLACE TABLE typed (x {kind})", f"INSERT INTO typed VALUES {written}")
    options = {"types": {"x": "number"}} if kind == "bigint unsigned" else {}  # else an identifier, as in a file
    table = read_sql(changed(mariadb, drivername="mysql"), "typed", **options)
    assert_array_equal(table.blocks[0].number("x"), expected)


def test_the_labels_of_mariadb(mariadb):
    run(
        mariadb,
        "CREATE TABLE labelled (size enum('S', 'L'), tags set('a', 'b'), town text)",
        "INSERT INTO labelled VALUES ('L', 'a,b', '上海🙂')",
    )
    table = read_sql(changed(mariadb, drivername="mariadb"), "labelled")
    assert [labels(table, name) for name in titles(table)] == [["L"], ["a,b"], ["上海🙂"]]


def test_a_zone_holds_over_summer_time_and_over_chunks_that_are_all_gaps(postgres):
    run(
        postgres,
        """CREATE VIEW noons AS SELECT
        CASE WHEN n >= 5000 THEN (timestamp '1970-01-01 12:00' + n * interval '1 day') AT TIME ZONE 'Europe/Berlin' END
        AS "at 50%\\:x" FROM generate_series(0, 9999) n""",
    )
    table = read_sql(changed(postgres, query={"options": "-cTimeZone=Europe/Berlin"}), "noons")
    days = np.concatenate(table.blocks.gather(lambda rows: rows.number("at 50%:x")))
    assert len(table.blocks) > 2
    assert_array_equal(days, np.r_[np.full(5000, GAP), np.arange(5000, 10_000) + 0.5])
