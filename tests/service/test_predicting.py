"""POST /predict, and the routes that take a file to answer."""

import csv
import io

import pytest
from pytest import approx

from app.routes.predict import Predictions
from tests.read.helpers import workbook
from tests.service.support import line, ok, refusal, shops

ROWS = [{"x": 4, "town": "Quito"}, {"x": 0.5, "town": "上海"}]


@pytest.mark.parametrize("count", [0, 1, 20_000], ids=["none", "on-the-loop", "on-a-thread"])
def test_rows_and_columns_give_the_line(server, count):
    model, xs = server.train(line(3))["id"], [row % 29 / 2 for row in range(count)]
    by_rows = ok(server.predict(model, [{"x": x} for x in xs]))
    by_columns = ok(server.http.post("/predict", json={"model_id": model, "columns": {"x": xs}}))
    assert by_rows == by_columns == {"model_id": model, "predictions": approx([3 * x + 1 for x in xs]), "notices": []}


def test_replies_have_the_documented_shape(server, linear, classifier):
    for reply, fields in [
        (server.predict(linear, ROWS, interval=0.9, explain=True), {"intervals", "explanations"}),
        (server.predict(classifier, ROWS, threshold=0.3), {"classes", "probabilities"}),
    ]:
        parsed = Predictions.model_validate_json(reply.content, extra="forbid")
        assert parsed.model_fields_set == {"model_id", "predictions", "notices", *fields}


@pytest.mark.parametrize(
    ("rest", "status", "code"),
    [
        ('"rows": [{"x": NaN, "town": "Quito"}]', 422, "unreadable_value"),
        ('"rows": [{"x": 1e999, "town": "Quito"}]', 422, "unreadable_value"),
        ('"rows": [{"x": "four", "town": "Quito"}]', 422, "unreadable_value"),
        ('"rows": [{"town": "Quito"}]', 422, "missing_column"),
        ('"rows": [[4, "Quito"]]', 422, None),
        ('"rows": {"x": 4}', 422, "invalid_request"),
        ('"rows": [], "columns": {}', 422, "invalid_request"),
        ('"columns": {"x": 4, "town": "Quito"}', 422, None),
        ('"rows": [], "intervall": 0.9', 422, "invalid_option"),
        ('"rows": [], "interval": 95', 422, "invalid_option"),
        ('"rows": [', 400, "malformed_body"),
        ('"rows": [{"x": "\\ud800"}]', 400, "malformed_body"),
        ('"rows": [{"town": "Quito", "x": ' + "[" * 500 + "]" * 500 + "}]", 422, None),
        ('"rows": ' + "[" * 100_000 + "]" * 100_000, 400, "malformed_body"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_body_is_refused(server, linear, rest, status, code):
    refusal(server.http.post("/predict", content=f'{{"model_id": "{linear}", {rest}}}'), status, code)


def test_the_shortcut_takes_only_what_the_route_would(server, linear):
    refusal(server.http.post("/predict?strict=true", json={"model_id": linear, "rows": ROWS}), 422)
    response = server.http.get("/predict")
    refusal(response, 405, "method_not_allowed")
    assert response.headers["allow"] == "POST"
    refusal(server.http.get("/nowhere"), 404, "not_found")


def test_a_scored_file_agrees_with_json(server, linear):
    table = "ref,town,x\n" + "".join(f"00{n},{row['town']},{row['x']}\n" for n, row in enumerate(ROWS))
    response = server.upload(f"/models/{linear}/predict", table, keep="ref", interval=0.8)
    assert response.headers["content-type"] == "text/csv; charset=utf-8"
    assert response.content.startswith(b"\xef\xbb\xbf")
    head, *rows = csv.reader(io.StringIO(response.content.decode("utf-8-sig")))
    expected = ok(server.predict(linear, ROWS, interval=0.8))
    assert head == ["ref", "prediction", "lower", "upper", "notices"]
    assert [row[0] for row in rows] == ["000", "001"]
    assert [float(row[1]) for row in rows] == approx(expected["predictions"])
    assert [float(row[3]) for row in rows] == approx([upper for _, upper in expected["intervals"]])
    refusal(server.upload(f"/models/{linear}/predict", "x\n1\n2\n"), 422, "missing_column")


def test_the_headers_of_a_scored_file_say_what_was_read(server, linear):
    content = workbook({"新 rows": [["New shops"], ["x", "town"], [4, "Quito"], [], [5, "Quito"], [6, "Quito"]]})
    headers = server.upload(f"/models/{linear}/predict", content).headers
    assert (headers["fitline-rows-scored"], headers["fitline-rows-skipped"]) == ("4", "1")  # the empty row is data
    assert headers["fitline-sheet"] == "%E6%96%B0%20rows"
    assert "fitline-sheet" not in server.upload(f"/models/{linear}/predict", "x,town\n4,Quito\n").headers


def test_evaluating_on_the_training_file_gives_the_training_scores(server, linear):
    scores = ok(server.upload(f"/models/{linear}/evaluate", shops()))
    assert scores["rows"] == {"read": 90, "used": 90}
    assert scores["metrics"]["rmse"] == approx(ok(server.http.get(f"/models/{linear}"))["metrics"]["train"]["rmse"])


def test_inspecting_shows_how_a_file_is_read(server):
    found = ok(server.upload("/inspect", shops().replace(",", "|"), delimiter="|"))
    assert [column["type"] for column in found["columns"]] == ["number", "category", "number"]
    assert len(found["preview"]) == 10
