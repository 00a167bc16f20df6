"""Every limit refuses clearly, and the server carries on."""

import gzip
import io
import json

import openpyxl
import psutil
import pytest

from tests.service.support import FORM, FORM_HEAD, FORM_TAIL, Server, line, ok, refusal, until


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    limits = {"max_upload_mb": 1, "max_json_mb": 0.1, "max_columns": 5, "max_trainings": 1, "max_queue": 1}
    with Server(tmp_path_factory.mktemp("tight"), memory_mb=100, **limits) as running:
        running.train(name="live")
        yield running


@pytest.mark.parametrize("path", ["/train", "/inspect", "/models/live/predict", "/models/live/evaluate"])
def test_a_large_upload_is_refused_declared_streamed_or_packed(tight, path):
    table = line(rows=200_000).encode()
    assert tight.status_before_body(path) == 413
    streamed = tight.http.post(path, content=iter([FORM_HEAD, table, FORM_TAIL]), headers=FORM)
    assert "FITLINE_MAX_UPLOAD_MB" in refusal(streamed, 413, "too_large")["detail"]
    refusal(tight.upload(path, gzip.compress(table, 1), filename="table.csv.gz"), 413, "too_large")
    packed = gzip.compress(FORM_HEAD + table + FORM_TAIL, 1)
    refusal(tight.http.post(path, content=packed, headers=FORM | {"Content-Encoding": "gzip"}), 413, "too_large")


@pytest.mark.parametrize("path", ["/predict", "/models", "/v2/models/live/infer"])
def test_large_json_is_refused_declared_or_streamed(tight, path):
    assert tight.status_before_body(path) == 413
    body = json.dumps({"model_id": "live", "rows": [{"x": 1}] * 20_000}).encode()
    assert tight.http.post(path, content=iter([body])).status_code == 413


def test_too_many_columns(tight):
    refusal(tight.upload("/train", "a,b,c,d,e,f\n1,2,3,4,5,6\n2,1,4,3,6,5\n"), 422, "too_many_columns")


def test_a_workbook_with_one_far_cell_is_refused(tight):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    workbook.active.append(["x", "y"])
    workbook.active["AX500000"] = 1  # 25 million cells, in a file of 5 kB
    workbook.save(file)
    assert "far" in refusal(tight.upload("/train", file.getvalue(), filename="far.xlsx"), 422)["detail"]
    tight.train()


def test_a_runaway_training_meets_the_memory_limit(tight):
    table = "a,b,c,d,y\n" + "".join(f"{i % 89},{i % 97},{i % 83},{i % 79},c{i % 100}\n" for i in range(50_000))
    refusal(tight.upload("/train", table, degree=20), 422, "memory_limit")
    tight.train()


def test_a_full_queue_says_when_to_retry_and_then_drains(tight):
    with tight.endless():
        waiting = ok(tight.upload("/train", line(), background=True), 202)["id"]
        response = tight.upload("/train", line())
        refusal(response, 429, "queue_full")
        assert int(response.headers["retry-after"]) > 0
        assert tight.job(waiting)["status"] == "queued" and tight.metric("fitline_trainings_queued") == 1
        ok(tight.predict("live"))
    assert tight.outcome(waiting)["status"] == "succeeded"


def test_the_time_limit_ends_a_training_but_does_not_count_the_wait(tmp_path):
    with Server(tmp_path, max_train_seconds=8, max_trainings=1) as server:
        endless = server.start_endless()
        model = server.train()  # which waits out the whole limit
        assert server.outcome(endless)["error"]["code"] == "time_limit"
        assert server.model_ids() == [model["id"]]


def test_a_full_disk_is_a_507_and_loses_nothing(tmp_path):
    if not hasattr(psutil, "RLIMIT_FSIZE"):
        pytest.skip("this system cannot limit another process's files")
    with Server(tmp_path) as server:
        model, (_, most) = server.train()["id"], server.process.rlimit(psutil.RLIMIT_FSIZE)
        server.process.rlimit(psutil.RLIMIT_FSIZE, (1500, most))  # room for a small upload, but not for its model
        refusal(server.upload("/train", line()), 507, "disk_full")
        refusal(server.upload("/train", line(rows=500_000)), 507, "disk_full")
        job = server.outcome(ok(server.upload("/train", line(), background=True), 202)["id"])
        assert job["error"]["code"] == "disk_full"
        ok(server.predict(model))
        ok(server.http.delete(f"/models/{model}"), 204)
        until(lambda: not list(server.temp.iterdir()))
        assert [path.name for path in server.store.rglob("*") if "m_" in path.name or path.suffix == ".tmp"] == []
