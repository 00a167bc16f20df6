"""Listing, naming, exporting, importing and deleting, over HTTP."""

from urllib.parse import quote

import pytest

from app.store.listing import FIRST_READ_BYTES
from tests.service.support import line, ok, refusal

ROWS = [{"x": 4, "town": "Quito"}]


def test_a_name_moves_at_once_and_protects_its_model(server):
    old = server.train(line(2), name="moving")["id"]
    assert ok(server.predict("moving"))["model_id"] == old
    new = server.train(line(3), name="moving")["id"]
    assert ok(server.predict("moving"))["model_id"] == new
    assert ok(server.http.put("/names/moving", json={"model_id": old})) == {"name": "moving", "model_id": old}
    assert ok(server.predict("moving"))["model_id"] == ok(server.http.get("/names"))["names"]["moving"] == old

    assert "'moving'" in refusal(server.http.delete(f"/models/{old}"), 409, "model_in_use")["detail"]
    ok(server.predict(old))
    ok(server.http.delete("/names/moving"), 204)
    ok(server.http.delete(f"/models/{old}"), 204)
    for reference in "moving", old:
        refusal(server.predict(reference), 404, "model_not_found")
    refusal(server.http.delete("/names/moving"), 404, "name_not_found")


def test_pages_follow_each_other_newest_first(server):
    made = [server.train()["id"] for _ in range(4)]
    first = ok(server.http.get("/models?limit=2"))
    second = ok(server.http.get("/models", params={"limit": 2, "cursor": first["next"]}))
    assert [model["id"] for model in first["models"] + second["models"]] == made[::-1]
    assert set(first["models"][0]) >= {"id", "family", "target", "created_at", "solver", "filename", "score"}
    for query in "limit=0", "limit=many", "cursor=..%2F":
        refusal(server.http.get(f"/models?{query}"), 422)


def test_an_exported_model_imports_as_a_twin(server, linear):
    file = server.http.get(f"/models/{linear}/file")
    assert file.content == (server.store / f"{linear}.json").read_bytes()
    response = server.http.post("/models", content=file.content)
    twin = ok(response, 201)["id"]
    assert twin != linear and response.headers["location"] == f"/models/{twin}"
    expected = ok(server.predict(linear, ROWS, interval=0.9))
    assert ok(server.predict(twin, ROWS, interval=0.9)) == expected | {"model_id": twin}


def test_a_bad_import_stores_nothing(server, linear):
    file, before = server.http.get(f"/models/{linear}/file"), server.model_ids()
    refusal(server.http.post("/models", json=file.json() | {"format_version": 99}), 422, "invalid_model")
    refusal(server.http.post("/models", content='{"format_version": NaN}'), 422, "invalid_model")
    refusal(server.http.post("/models", content=file.content[:-9]), 400, "malformed_body")
    assert server.model_ids() == before


def test_a_damaged_file_fails_alone_and_can_be_deleted(server, linear):
    model = server.train()["id"]
    (server.store / f"{model}.json").write_text('{"id": ')
    refusal(server.predict(model), 500, "model_damaged")
    refusal(server.http.get(f"/models/{model}"), 500, "model_damaged")
    assert linear in server.model_ids()
    ok(server.http.delete(f"/models/{model}"), 204)
    assert not list(server.store.rglob(f"{model}*"))


@pytest.mark.parametrize("odd", ["../store/{}", "{}.json", "{}\n", "{}\0", "samples/{}", "m_" + "a" * 300, "模型"])
def test_only_ids_and_names_find_anything(server, linear, odd):
    reference = odd.format(linear)
    refusal(server.predict(reference), 404, "model_not_found")
    for resource in "models", "jobs", "names":
        refusal(server.http.delete(f"/{resource}/{quote(reference, safe='')}"), 404)


@pytest.mark.parametrize("content_type", ["application/json", "application/x-www-form-urlencoded", None])
def test_a_name_takes_json_however_it_is_declared(server, linear, content_type):
    headers = {"Content-Type": content_type} if content_type else {}
    reply = server.http.put("/names/declared", content=f'{{"model_id": "{linear}"}}', headers=headers)
    assert ok(reply) == {"name": "declared", "model_id": linear}


@pytest.mark.parametrize(
    ("body", "status", "code", "detail"),
    [
        ("", 400, "malformed_body", "not valid JSON"),
        ("null", 422, "invalid_request", "must be a JSON object, with fields such as 'model_id'"),
        ("{}", 422, "invalid_option", "The field 'model_id' is required."),
        ('{"model_id": 1}', 422, "invalid_option", "'model_id' is not valid."),
        ('{"model": "a"}', 422, "invalid_option", "Did you mean 'model_id'?"),
        (" " * 300_000, 413, "too_large", "0.25 MB"),
    ],
    ids=["empty", "no-object", "missing", "wrong-type", "misspelt", "long"],
)
def test_a_bad_body_for_a_name_is_explained(server, body, status, code, detail):
    assert detail in refusal(server.http.put("/names/refused", content=body), status, code)["detail"]


def test_a_listing_gives_the_score_from_the_start_of_a_long_file(server):
    model = server.train(solver="sgd", learning_rate=0.001, tol=0, max_iter=2000)
    assert len(server.http.get(f"/models/{model['id']}/file").content) > FIRST_READ_BYTES
    [listed] = ok(server.http.get("/models?limit=1"))["models"]
    errors = [model["metrics"][rows]["rmse"] for rows in ("validation", "baseline")]
    assert listed["score"] == {"name": "rmse", "value": errors[0], "baseline": errors[1], "held_out": True}
    assert listed["learning_rate"] == 0.001
