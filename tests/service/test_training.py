"""POST /train as a form: what is taken, what is refused, and what is left behind."""

import hashlib
import json
import random
from itertools import pairwise

import pytest

from tests.service.support import FORM, FORM_HEAD, FORM_TAIL, line, ok, refusal, shops, until

PLANE = "a,b,c,y\n" + "".join(f"{i % 7},{i % 5},{i * i % 11},{i % 7 + 10 * (i % 5)}\n" for i in range(30))


def terms(model):
    return {term["term"]: term["estimate"] for term in model["coefficients"]}


def test_a_file_alone_gives_a_stored_model(server):
    response = server.upload("/train", line(), filename="销售 2026.csv")
    model = ok(response, 201)
    assert terms(model) == pytest.approx({"(intercept)": 1, "x": 2})
    assert model["source"]["filename"] == "销售 2026.csv"
    assert ok(server.http.get(response.headers["location"])) == model
    assert json.loads((server.store / f"{model['id']}.json").read_bytes())["format_version"] == 2
    assert (server.store / "samples" / f"{model['id']}.json").exists()


def test_an_upload_arrives_whole_however_it_is_cut(server):
    table, rng = line(rows=600_000).encode(), random.Random(0)  # several of the spool's batches
    body = FORM_HEAD + table + FORM_TAIL
    cuts = sorted({0, len(body), *rng.sample(range(len(body)), 40), *range(len(body) - 15, len(body))})
    pieces = (body[start:end] for start, end in pairwise(cuts))
    model = ok(server.http.post("/train", content=pieces, headers=FORM), 201)
    assert model["source"]["sha256"] == hashlib.sha256(table).hexdigest()
    assert model["rows"] == {"read": 600_000, "used": 600_000}


@pytest.mark.parametrize("features", ["a,b", ["a", "b"], ["a", "", "b"]], ids=str)
def test_a_list_is_repeated_or_comma_separated(server, features):
    assert list(terms(server.train(PLANE, features=features))) == ["(intercept)", "a", "b"]


def test_empty_fields_are_unset_and_types_is_json(server):
    model = server.train(PLANE, types='{"c": "category"}', solver="", name="", l2="", exclude="", background="")
    assert {column["name"]: column["type"] for column in model["columns"]}["c"] == "category"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"learnin_rate": "0.1"}, "There is no field 'learnin_rate'. Did you mean 'learning_rate'?"),
        ({"solvr": ""}, "Did you mean 'solver'?"),
        ({"solver": "magic"}, "'solver' is not valid. Input should be 'auto', 'least_squares'"),
        ({"l2": "-1"}, "'l2' is not valid. Input should be greater than or equal to 0; or: Input should be 'auto'."),
        ({"tol": "nan"}, "'tol' is not valid. Input should be a finite number."),
        ({"target": ["x", "y"]}, "'target' came more than once"),
        ({"types": "x=number"}, "'types' must be JSON"),
        ({"types": '{"x": 3}'}, "'types.x' is not valid. Input should be a valid string; or: Input should be a valid"),
        ({"types": "[" * 5000}, "'types' must be JSON"),
        ({"name": "m_mine"}, "cannot be a name"),
        ({"name": "a/b"}, "cannot be a name"),
        ({"solver": "logistic", "family": "linear"}, "cannot fit family=linear"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_option_is_named_and_stores_nothing(server, fields, message):
    before = server.model_ids()
    assert message in refusal(server.upload("/train", line(), **fields), 422, "invalid_option")["detail"]
    assert server.model_ids() == before


def test_options_in_the_query_are_refused(server):
    assert "body" in refusal(server.upload("/train?solver=sgd", line()), 422)["detail"]
    assert "Did you mean 'limit'?" in refusal(server.http.get("/models?limt=1"), 422)["detail"]


def test_an_error_from_the_worker_keeps_its_column_and_fixes(server):
    table = "sold,y\n" + "".join(f"{1 + i % 12:02}/{1 + i * 5 % 11:02}/2024,{i * 1.5}\n" for i in range(40))
    error = refusal(server.upload("/train", table), 422, "ambiguous_date")
    assert error["column"] == "sold"
    server.train(table, types=json.dumps(error["fixes"][0]["types"]))


@pytest.mark.parametrize(
    ("request_parts", "status"),
    [
        ({"content": FORM_HEAD + line().encode(), "headers": FORM}, 400),
        ({"content": b"x,y\n1,2\n", "headers": FORM}, 400),
        ({"content": FORM_HEAD, "headers": {"Content-Type": "multipart/form-data"}}, 400),
        ({"content": b"--edge\r\nX: y\r\n\r\n1" + FORM_TAIL, "headers": FORM}, 400),
        ({"json": {"file": line()}}, 422),
        ({"files": {"target": (None, "y")}}, 422),
        ({"files": {"data": ("table.csv", line())}}, 422),
        ({"files": [("file", ("a.csv", line())), ("file", ("b.csv", line()))]}, 422),
        ({"files": {"file": ("a.csv", line()), "target": (None, b"\xff")}}, 422),
        ({"files": {"file": ("a.csv", line()), "target": (None, "y" * 5_000_000)}}, 413),
    ],
    ids=["cut", "no-parts", "no-boundary", "no-name", "json", "no-file", "misnamed", "two", "not-utf8", "long-field"],
)
def test_a_broken_form_is_refused(server, request_parts, status):
    refusal(server.http.post("/train", **request_parts), status)


def test_no_temporary_file_outlives_its_request(server, linear):
    server.train()
    server.upload("/train", b"\x00\x01")
    server.upload(f"/models/{linear}/predict", shops())
    with server.raw_post("/train", FORM_HEAD + b"x,y\n", 10**6):
        until(lambda: list(server.temp.iterdir()))
    until(lambda: not list(server.temp.iterdir()))
