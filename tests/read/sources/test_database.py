"""Tables and views of SQLite, PostgreSQL and MariaDB."""

import json
import subprocess

import numpy as np
import pytest
import sqlalchemy as sql

from fitline.errors import InvalidOption
from tests.sales import FITS, assert_same, connected, fit, from_source, sales
from tests.sales import read_sql as read
from tests.service.support import FITLINE, Server, free_port, ok, refusal

ODD_NAME = 'Sales "50%"; :may'


@pytest.fixture(scope="module", params=["sqlite", "postgres", "mariadb"])
def url(request, tmp_path_factory):
    if request.param == "sqlite":
        url = f"sqlite:///{tmp_path_factory.mktemp('crm')}/my shop.db"
    else:
        url = request.getfixturevalue(request.param)
    with connected(url) as connection:
        sales().to_sql("sales", connection, index=False)
        sales(30)[["x"]].to_sql(ODD_NAME, connection, index=False)
        connection.exec_driver_sql("CREATE VIEW quito AS SELECT x, amount FROM sales WHERE town = 'Quito'")
        connection.exec_driver_sql("CREATE VIEW vacant AS SELECT x FROM sales WHERE x > 1000")
        key = connection.dialect.identifier_preparer.quote("Key")
        connection.exec_driver_sql(f"CREATE TABLE keyed ({key} varchar(9) PRIMARY KEY, n integer)")
        connection.exec_driver_sql("INSERT INTO keyed VALUES ('c', 3), ('a', 1), ('b', 2)")
    return url


def test_rows_come_in_chunks_and_in_the_order_of_their_key(url):
    assert len(read(url, "sales").blocks) > 1
    assert read(url, "quito").rows == (sales()["town"] == "Quito").sum()
    assert read(url, "keyed").blocks[0].number("n").tolist() == [1, 2, 3]


def test_a_name_stays_a_name(url):
    assert read(url, ODD_NAME).rows == 30
    for name in "sales; DROP TABLE sales", "(SELECT 1) AS t", 'sales" --', "sqlite_master", "pg_authid", "public.sales":
        with pytest.raises(InvalidOption, match="no table or view"):
            read(url, name)
    assert read(url, "sales").rows == 6000


def test_the_types_of_postgresql(postgres):
    columns = {
        "n * 1.125::numeric(9, 3)": ("number", 1.125),
        "nullif(n, 2)::bigint": ("number", 1),
        "(CASE n WHEN 2 THEN 'NaN' ELSE '0.5' END)::numeric": ("number", 0.5),
        "n * interval '90 minutes'": ("number", 1.5),
        "date '1970-01-01' + n": ("date", 1),
        "timestamptz '1970-01-02 14:00+02' + (n - 1) * interval '1 day'": ("date", 1.5),
        "n = 1": ("category", "true"),
        "lpad(n::text, 3, '0')": ("category", "001"),
        "md5(n::text)::uuid": ("category", "c4ca4238-a0b9-2382-0dcc-509a6f75849b"),
        "ARRAY[n]": ("category", "[1]"),
    }
    with connected(postgres) as connection:
        selected = ", ".join(f"{value} AS c{place}" for place, value in enumerate(columns))
        connection.exec_driver_sql(f"CREATE MATERIALIZED VIEW typed AS SELECT {selected} FROM generate_series(1, 3) n")
    table = read(postgres, "typed")
    rows = table.blocks[0]
    firsts = {name: cells.values[cells.codes[0]] for name, cells in rows.labels.items()}
    firsts |= {name: rows.number(name)[0] for name in rows.positions}
    assert [(p.column.type, firsts[p.column.name]) for p in table.profiles] == list(columns.values())


def test_the_url_chooses_the_schema(postgres):
    with connected(postgres) as connection:
        connection.exec_driver_sql("CREATE SCHEMA north CREATE VIEW shops AS SELECT generate_series(1, 7) AS n")
    assert read(f"{postgres}?options=-csearch_path%3Dnorth", "shops").rows == 7
    with pytest.raises(InvalidOption):
        read(postgres, "shops")


def test_a_column_of_sqlite_may_mix_types(tmp_path):
    with connected(url := f"sqlite:///{tmp_path}/mixed.db") as connection:
        connection.exec_driver_sql("CREATE TABLE mixed (x)")
        connection.exec_driver_sql("INSERT INTO mixed VALUES (1), (2.5), ('3.5'), (''), (NULL), ('n/a')")
    np.testing.assert_array_equal(read(url, "mixed").blocks[0].number("x"), [1, 2.5, 3.5, np.nan, np.nan, np.nan])


def test_a_table_trains_over_http_and_no_credential_gets_out(url, parts, tmp_path):
    good = sql.make_url(url)
    broken = {
        "closed": f"postgresql://analyst:hunter2@127.0.0.1:{free_port()}/crm",
        "driver": f"mysql+mysqldb://analyst:hunter2@127.0.0.1:{free_port()}/crm",
        "garbled": "postgresql://analyst:hunter2",
        "missing": f"sqlite:///{tmp_path}/missing.db",
    }
    if good.password:
        broken["denied"] = url.replace(good.password, "hunter2")
    with Server(tmp_path, sources=json.dumps({"crm": url, **broken})) as server:
        model = ok(from_source(server, "crm", table="sales", **FITS["linear"]), 201)
        assert_same(model, fit(parts, **FITS["linear"]))
        assert (model["source"]["filename"], model["source"]["format"]) == ("crm:sales", "sql")
        refusal(from_source(server, "crm", table="vacant"), 422, "unreadable_file")
        refusal(from_source(server, "crm", path="sales"), 422, "invalid_option")
        said = [refusal(from_source(server, name, table="sales"), 503, "source_unavailable") for name in broken]
    written = json.dumps(said) + "".join(path.read_text() for path in [server.log, *server.store.rglob("*.json")])
    assert not [secret for secret in ("hunter2", "analyst", good.password or "my shop") if secret in written]
    assert not (tmp_path / "missing.db").exists()


@pytest.mark.parametrize("sources", ['{"crm": "postgresql://analyst:hunter2@127.0.0.1/crm"', '{"crm": ["hunter2"]}'])
def test_a_malformed_setting_is_not_quoted(sources, tmp_path):
    env = {"FITLINE_SOURCES": sources}
    run = subprocess.run([FITLINE, "serve"], env=env, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert run.returncode and run.stderr.startswith("FITLINE_SOURCES") and "hunter2" not in run.stderr
