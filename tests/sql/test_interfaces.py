"""The route, Python, the client and the command line give one query, and the same refusals."""

import subprocess
import sys
from io import StringIO

import pandas as pd
import pytest

import fitline
from tests.service.support import FITLINE, ok, refusal, shops

ROWS = [{"x": 2.5, "town": " quito "}, {"x": None, "town": "上海"}, {"x": 40.0, "town": "Bern"}]


def test_the_route_gives_the_answers_of_predict(server, database):
    model = server.train(shops(classes=True), name="for-sql")["id"]
    response = server.http.get("/models/for-sql/sql", params={"dialect": database.dialect, "table": "新 rows"})
    assert response.headers["content-type"] == "text/plain; charset=utf-8"
    database.load(pd.DataFrame(ROWS), "新 rows")
    names, rows = database.run(response.text)
    reply = ok(server.predict(model, ROWS))
    assert names == ["x", "town", "prediction", "probability_high", "probability_low"]
    assert [row[2] for row in rows] == reply["predictions"]
    assert [row[3:] for row in rows] == [pytest.approx(row, rel=1e-9) for row in reply["probabilities"]]


def test_every_interface_gives_the_same_query(server, tmp_path):
    model = fitline.train(pd.read_csv(StringIO(shops())))
    model.save(tmp_path / "model.json")
    asked = {"dialect": "postgres", "table": "a\r\nb", "table_schema": "销售"}
    sql = model.sql(**asked)
    assert 'FROM "销售"."a\r\nb"' in sql
    with fitline.Client(server.url) as client:
        remote = client.upload(model)
        assert remote.sql(**asked) == sql
        assert remote.sql() == model.sql() == server.http.get(f"/models/{remote.id}/sql").text
    command = [FITLINE, "sql", "model.json", "--dialect", "postgres", "--table", "a\r\nb", "--table-schema", "销售"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout.decode() == sql
    subprocess.run([*command, "-o", "score.sql"], cwd=tmp_path, capture_output=True, check=True)
    assert (tmp_path / "score.sql").read_bytes().decode() == sql


@pytest.mark.parametrize(
    ("asked", "words"),
    [({"dialect": "oracle"}, "'duckdb', 'postgres' or 'sqlite'"), ({"table": ""}, "table"), ({"table": "a\0"}, "SQL")],
)
def test_a_bad_option_is_refused(server, asked, words):
    model = server.train(shops())["id"]
    assert words in refusal(server.http.get(f"/models/{model}/sql", params=asked), 422)["detail"]
    with pytest.raises(fitline.Error, match=words):
        fitline.train(pd.read_csv(StringIO(shops()))).sql(**asked)


def test_text_and_an_unknown_model_are_refused(server):
    model = server.train(shops(), types='{"town": "text"}')["id"]
    assert refusal(server.http.get(f"/models/{model}/sql"), 422, "invalid_option")["column"] == "town"
    refusal(server.http.get("/models/nobody/sql"), 404)


def test_sqlglot_is_loaded_only_for_a_query():
    program = "import sys, app.api, app.workers.child, fitline.api.client; sys.exit('sqlglot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
