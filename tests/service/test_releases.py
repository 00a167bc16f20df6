"""Retraining over HTTP: a name moves only when it should, and can be moved back."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import fitline
from app.errors import StoreUnavailable, WorkerLost
from app.service import open_backend
from app.store.jobs import JobStore
from app.store.models import ModelStore, NewModel
from fitline.model.retraining import Promotion
from tests.sales import connected, sales, write_parts
from tests.service.support import ENDLESS, ROOT, Server, add, line, ok, refusal, shops, until
from tests.service.test_outcomes import Faulty, Killed
from tests.support import sample

PROMOTE = {"promote": "unless_worse"}


def named(server, name):
    return ok(server.http.get("/names"))["names"][name]


def test_a_name_follows_the_verdict_and_rolls_back(server):
    first = server.train(shops(), name="月度")["id"]
    unasked = ok(server.upload("/models/月度/retrain", shops()), 201)
    worse = ok(server.upload("/models/月度/retrain", shops(), features="town", **PROMOTE), 201)
    assert unasked["promotion"] is None and not worse["promotion"]["promoted"] and named(server, "月度") == first
    assert ok(server.http.get(f"/models/{worse['id']}"))["previous"] == first

    job = server.outcome(ok(server.upload("/models/月度/retrain", shops(), background=True, **PROMOTE), 202)["id"])
    assert job["promotion"]["promoted"] and ok(server.predict("月度", []))["model_id"] == job["model_id"] != first
    assert ok(server.http.post("/names/月度/rollback"))["model_id"] == first == named(server, "月度")
    refusal(server.http.post("/names/月度/rollback"), 409, "no_previous_model")
    refusal(server.http.post("/names/nobody/rollback"), 404, "name_not_found")

    ok(server.http.put("/names/月度", json={"model_id": job["model_id"]}))
    ok(server.http.delete(f"/models/{first}"), 204)
    assert first in refusal(server.http.post("/names/月度/rollback"), 409, "no_previous_model")["detail"]


def test_what_cannot_be_retrained_or_promoted_is_refused(server):
    model_id = server.train(name="refusing")["id"]
    refusal(server.upload(f"/models/{model_id}/retrain", line(), **PROMOTE), 422, "invalid_option")
    refusal(server.upload("/models/refusing/retrain", line(), name="other", **PROMOTE), 422, "invalid_option")
    refusal(server.upload("/models/refusing/retrain", line(), colour="red"), 422, "invalid_option")
    refusal(server.upload("/models/nobody/retrain", line()), 404, "model_not_found")
    old = ok(server.http.post("/models", content=(ROOT / "tests/model/format-1/linear.json").read_bytes()), 201)
    assert (
        "Train it again"
        in refusal(server.upload(f"/models/{old['id']}/retrain", line(), background=True), 422)["detail"]
    )


def test_the_untouched_form_overrides_nothing(server):
    form = ok(server.http.get("/openapi.json"))["paths"]["/models/{id}/retrain"]["post"]["requestBody"]["content"]
    fields = form["multipart/form-data"]["schema"]["properties"]
    untouched = {name: field.get("default", "") for name, field in fields.items() if name != "file"}
    old = server.train(shops(), degree=2, intercept=False, solver="gradient_descent", seed=3)
    assert ok(server.upload(f"/models/{old['id']}/retrain", shops(), **untouched), 201)["options"] == old["options"]


def test_a_failed_or_cancelled_job_moves_nothing(server):
    live, before = server.train(name="steady")["id"], server.model_ids()
    failing = ok(server.upload("/models/steady/retrain", "x,z\n1,2\n", background=True, **PROMOTE), 202)["id"]
    assert server.outcome(failing)["error"]["code"] == "missing_column"
    endless = ok(server.upload("/models/steady/retrain", line(rows=10_000), background=True, **ENDLESS, **PROMOTE), 202)
    until(lambda: server.job(endless["id"])["progress"] > 0)
    assert ok(server.http.delete(f"/jobs/{endless['id']}"))["status"] == "cancelled"
    assert named(server, "steady") == live and server.model_ids() == before


def test_a_move_made_while_the_job_waits_stands(tmp_path):
    with Server(tmp_path, max_trainings=1) as server:
        server.train(name="live")
        other = server.train()["id"]
        with server.endless():
            job = ok(server.upload("/models/live/retrain", line(), background=True, **PROMOTE), 202)
            ok(server.http.put("/names/live", json={"model_id": other}))
        job = server.outcome(job["id"])
        assert job["status"] == "succeeded" and job["model_id"] in server.model_ids() and named(server, "live") == other
        assert not job["promotion"]["promoted"] and "someone else moved" in job["promotion"]["reason"]


def successor(model, previous):
    promotion = Promotion(promoted=True, reason="No worse.", name="live")
    return NewModel.of(model.model_copy(update={"previous": previous}), model.rows, promotion)


def test_of_replicas_that_promote_at_once_one_wins(location, model):
    stores = [ModelStore(open_backend(location)) for _ in range(4)]
    old = add(stores[0], model, "live")
    with ThreadPoolExecutor(4) as threads:
        stored = list(threads.map(lambda store: store.add(successor(model, old)), stores))
    assert [new.id for new in stored if new.promotion.promoted] == [stores[0].names()["live"]]
    assert all(stores[0].exists(new.id) for new in stored)
    assert stores[1].roll_back("live") == old
    stores[0].drop_name("live")
    assert not stores[0].add(successor(model, old)).promotion.promoted and stores[0].names() == {}


@pytest.mark.parametrize("fault", [StoreUnavailable("Away."), Killed()], ids=repr)
@pytest.mark.parametrize("is_overtaken", [False, True])
@pytest.mark.parametrize("writes", range(7))
def test_a_jobs_promotion_is_true_whichever_write_fails(tmp_path, model, writes, is_overtaken, fault):
    backend = Faulty(tmp_path)
    store = ModelStore(backend)
    jobs, new = JobStore(backend, store), successor(model, add(store, model, "live"))
    if is_overtaken:
        add(store, model, "live")
    job = jobs.create()
    backend.writes_left, backend.fault = writes, fault
    try:
        reported = jobs.finish(job.id, new, None)
    except type(fault):
        reported = None
    backend.writes_left = float("inf")

    job = jobs.change(job.id, lambda late: late.failed(WorkerLost("Lost.")))
    has_succeeded = job.status == "succeeded"
    assert reported in (None, job) and store.exists(new.id) == has_succeeded
    is_promoted = has_succeeded and job.promotion.promoted
    assert is_promoted == (store.names()["live"] == new.id) == (has_succeeded and not is_overtaken)


def test_the_client_promotes_and_rolls_back(server):
    with fitline.Client(server.url) as client:
        first = client.train(sample("linear"), name="py", l2=0.01)
        second = first.retrain(sample("linear", seed=1), **PROMOTE)
        assert second.promotion.promoted and second.previous == first.id and client.names()["py"] == second.id
        assert second == fitline.train(sample("linear", seed=1), l2=0.01)
        with pytest.raises(fitline.Error, match="has left this model"):
            first.retrain(sample("linear"), **PROMOTE)
        worse = client.retrain("py", sample("linear"), features=["region"], reset=["l2"], **PROMOTE)
        assert not worse.promotion.promoted and worse.to_dict()["options"]["l2"] is None
        assert second.evaluate(sample("linear", seed=2), against=worse, by="region").against.ci_high < 0
        assert second.retrain(sample("linear", seed=2), **PROMOTE).promotion.promoted
        assert [client.rollback("py").id for _ in range(2)] == [second.id, first.id]


def test_sources_are_read_for_both_models(tmp_path):
    url = f"sqlite:///{tmp_path}/crm.db"
    with connected(url) as connection:
        sales().to_sql("sales", connection, index=False)
    write_parts(sales(), tmp_path / "lake" / "sales")
    sources = json.dumps({"crm": url, "lake": str(tmp_path / "lake")})
    with Server(tmp_path, sources=sources) as server, fitline.Client(server.url) as client:
        for source in {"source": "crm", "table": "sales"}, {"source": "lake", "path": "sales"}:
            client.train(**source, target="amount", features=["x", "weight"], name="live")
            assert "is clearly worse" in client.retrain("live", **source, exclude="x", **PROMOTE).promotion.reason
            assert client.retrain("live", **source, types={"weight": "category"}, **PROMOTE).promotion.promoted
