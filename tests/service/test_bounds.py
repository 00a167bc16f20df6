"""No small request costs much, and no client that stops holds anything."""

import gzip
import json
import select
import socket
import sys
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from pydantic import ValidationError
from pytest import approx

from app.http.bodies import FREELY_UNPACKED_BYTES
from app.http.connection import MAX_HEAD_BYTES, MAX_HEADERS, MAX_PIPELINED
from app.http.tensors import InferenceRequest
from fitline.data.bounds import MAX_CELL_CHARACTERS, MAX_UNKNOWN_KEYS
from tests.service.support import (
    ENDLESS,
    FORM_HEAD,
    FORM_TAIL,
    PATIENCE_SECONDS,
    ROOT,
    Server,
    ended,
    line,
    ok,
    refusal,
    until,
)

HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n"


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("impatient"), before="serve.IDLE_SECONDS = 3", max_stall_seconds=3) as running:
        running.http.headers["Connection"] = "close"
        running.train(name="live")
        yield running


@contextmanager
def connected(server, sent=b""):
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE_SECONDS) as connection:
        with suppress(ConnectionError):
            connection.sendall(sent)
        yield connection


def all_received(connection):
    received = bytearray()
    with suppress(ConnectionError):
        while piece := connection.recv(2**20):
            received += piece
    return received


@pytest.mark.parametrize(
    "head",
    [
        HEALTH + b"X-Long: " + b"a" * MAX_HEAD_BYTES + b"\r\n\r\n",
        HEALTH + b"X-Endless: " + b"a" * 2**22,
        HEALTH + b"X: y\r\n" * MAX_HEADERS + b"\r\n",
        b"GET /" + b"a" * 2**20,
    ],
    ids=["long", "endless", "many", "url"],
)
def test_a_large_head_is_refused(server, head):
    with connected(server, head) as connection:
        reply = all_received(connection)
    assert reply.startswith(b"HTTP/1.1 431 ") and b"headers_too_large" in reply


def test_a_head_with_large_cookies_is_served(server):
    ok(server.http.get("/health", headers={"Cookie": "a" * 60_000}))


def test_a_few_requests_may_be_pipelined_but_not_a_flood(server):
    last = HEALTH + b"Connection: close\r\n\r\n"
    with connected(server, (HEALTH + b"\r\n") * 9 + last) as connection:
        assert all_received(connection).count(b" 200 ") == 10
    with connected(server, (HEALTH + b"\r\n") * 50 * MAX_PIPELINED + last) as connection:
        assert all_received(connection).count(b" 200 ") < 50 * MAX_PIPELINED
    assert "Traceback" not in server.log.read_text()


def test_silent_and_idle_connections_are_closed(impatient):
    with connected(impatient) as silent, connected(impatient, HEALTH + b"\r\n") as idle:
        assert all_received(silent) == b"" and all_received(idle).count(b"HTTP/1.1") == 1


@pytest.mark.parametrize(
    "start",
    [HEALTH + b"X: ", b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000\r\n\r\n"],
    ids=["head", "body"],
)
def test_a_byte_now_and_then_does_not_keep_a_connection(impatient, start):
    with connected(impatient, start) as connection:
        with suppress(ConnectionError):
            until(lambda: select.select([connection], [], [], 0.2)[0] or connection.sendall(b"1"))
        assert connection.recv(100).startswith(b"HTTP/1.1 408 ")


def test_an_upload_that_stops_gives_up_its_place(impatient):
    with impatient.raw_post("/train", FORM_HEAD, 10**6) as connection:
        assert b"upload_stalled" in all_received(connection)
    until(lambda: not list(impatient.temp.iterdir()))


def test_a_scored_file_that_nobody_reads_gives_up_its_place_and_its_disk(impatient):
    form = FORM_HEAD + b"x,note\n" + (b"1," + b"n" * 1000 + b"\n") * 30_000 + FORM_TAIL
    with impatient.raw_post("/models/live/predict", form, len(form)) as connection:
        assert connection.recv(12) == b"HTTP/1.1 200"
        until(lambda: impatient.metric("fitline_file_tasks_queued") == 0 and not list(impatient.temp.iterdir()))
        assert len(all_received(connection)) < len(form)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux is asked what its kernel still holds")
def test_a_client_that_reads_slowly_gets_all_of_its_reply(impatient):
    body = json.dumps({"model_id": "live", "columns": {"x": [0.123456789123] * 600_000}}).encode()
    head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % len(body)
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8192)  # so that each read makes room for more
        connection.settimeout(PATIENCE_SECONDS)
        connection.connect(("127.0.0.1", impatient.port))
        connection.sendall(head + body)
        received = bytearray()
        until(lambda: received.extend(connection.recv(4096)) or len(received) > 250_000, pause=0.1)  # two stalls long
        received += all_received(connection)
    assert len(json.loads(received.partition(b"\r\n\r\n")[2])["predictions"]) == 600_000


def test_a_client_may_wait_for_its_answer_longer_than_it_may_stall(tmp_path):
    with Server(tmp_path, before="serve.IDLE_SECONDS = 2", max_stall_seconds=2, max_train_seconds=5) as server:
        refusal(server.upload("/train", line(rows=10_000), **ENDLESS), 422, "time_limit")


def test_plain_uvicorn_can_be_given_the_same_limits(tmp_path):
    command = [sys.executable, "-m", "uvicorn", "--app-dir", str(ROOT), "app.main:app"]
    with Server(tmp_path, command=[*command, "--http", "app.http.connection:Connection"]) as server:
        refusal(server.http.get("/health", headers={"Cookie": "a" * MAX_HEAD_BYTES}), 431)


def test_hanging_up_during_scoring_leaves_the_warm_worker_alive(tmp_path):
    form = FORM_HEAD + line(rows=1_000_000).encode() + FORM_TAIL
    with Server(tmp_path, before="service.FILE_TASK_GRACE_SECONDS = 600") as server:
        server.train(name="live")
        [worker] = server.children()
        with server.raw_post("/models/live/predict", form, len(form)):
            until(lambda: server.metric("fitline_file_tasks_running") + scorings(server) > 0)
        until(lambda: scorings(server) == 1)
        assert not ended(worker)


def scorings(server):
    return server.metric("fitline_requests_total", route="/models/{id}/predict")


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        ({"town": "a" * (MAX_CELL_CHARACTERS + 1)}, "characters for 'town'"),
        ({"town": "a" + "\u0316\u0301" * 200}, "accents"),
        ({"a" + "\uff9e\u0301" * 200: 1}, "accents"),
        ({f"k{number}": 1 for number in range(MAX_UNKNOWN_KEYS + 10)}, "keys"),
        ({"lists": [[]] * 2_000_000}, "objects and lists"),
    ],
    ids=["cell", "accents", "key", "keys", "lists"],
)
def test_a_row_past_a_limit_is_refused(server, linear, extra, words):
    assert words in refusal(server.predict(linear, [{"x": 1, "town": "Quito"} | extra]), 413, "too_large")["detail"]


def test_an_option_has_the_limits_of_a_cell(server):
    accents = "a" + "\u0316\u0301" * 200
    for fields in {"target": accents}, {"types": json.dumps({accents: "number"})}:
        assert "accents" in refusal(server.upload("/train", line(), **fields), 413, "too_large")["detail"]


def test_each_row_may_spell_a_name_in_its_own_way(server):
    rows = [{"X" + " " * (row % 100): row / 100} for row in range(1000)] + [{" X": 9, "x": 1}]
    expected = [2 * row / 100 + 1 for row in range(1000)] + [3]
    assert ok(server.predict(server.train()["id"], rows))["predictions"] == approx(expected)


def test_a_huge_reply_is_refused_with_the_number_of_rows_that_would_do(tmp_path):
    def predict(rows, **options):
        return server.http.post("/predict", json={"model_id": "live", "columns": {"x": [1] * rows}, **options})

    with Server(tmp_path, max_reply_mb=1) as server:
        server.train("x,y\n" + "".join(f"{row % 37},c{row % 20}\n" for row in range(600)), name="live")
        most = int(refusal(predict(5000), 413, "too_large")["detail"].split(" rows")[0].split()[-1].replace(",", ""))
        assert 0.5 < len(predict(most).content) / 2**20 < 1.1
        refusal(predict(most, explain=True), 413)
        tensor = {"name": "x", "datatype": "FP64", "shape": [5000], "data": [1] * 5000}
        ok(server.http.post("/v2/models/live/infer", json={"inputs": [tensor]}), 413)


def test_a_packed_body_is_limited_as_it_unpacks(server):
    packed = gzip.compress(b" " * 2**20) * 20
    response = server.http.post("/predict", content=packed, headers={"Content-Encoding": "gzip"})
    assert "400 times" in refusal(response, 413, "too_large")["detail"]


def test_copies_of_one_row_may_be_packed(server, linear):
    body = json.dumps({"model_id": linear, "rows": [{"x": 0.5, "town": "Bergen", "y": None}] * 250_000}).encode()
    response = server.http.post("/predict", content=gzip.compress(body), headers={"Content-Encoding": "gzip"})
    assert len(body) > FREELY_UNPACKED_BYTES and len(ok(response)["predictions"]) == 250_000


@pytest.mark.parametrize(("datatype", "status"), [("FP64", 200), ("BYTES", 413)])
def test_only_binary_numbers_may_pack_at_any_ratio(server, datatype, status):
    zeros = bytes(8 * 1_200_000)
    tensor = {"name": "x", "datatype": datatype, "shape": [1_200_000], "parameters": {"binary_data_size": len(zeros)}}
    head = json.dumps({"inputs": [tensor]}).encode()
    headers = {"Content-Encoding": "gzip", "Inference-Header-Content-Length": str(len(head))}
    path = f"/v2/models/{server.train()['id']}/infer"
    ok(server.http.post(path, content=gzip.compress(head + zeros), headers=headers), status)


def test_a_packed_import_is_limited_as_it_unpacks(server, linear):
    file = ok(server.http.get(f"/models/{linear}/file")) | {"equation": "a" * 20_000_000}
    packed = gzip.compress(json.dumps(file).encode())
    response = server.http.post("/models", content=packed, headers={"Content-Encoding": "gzip"})
    assert "400 times" in refusal(response, 413, "too_large")["detail"]


@pytest.mark.parametrize("field", ["inputs", "outputs"])
def test_a_long_list_of_wrong_things_draws_one_complaint(field):
    with pytest.raises(ValidationError) as refused:
        InferenceRequest.model_validate({"inputs": [{"name": "x", "datatype": "FP64", "shape": [1]}], field: [1] * 999})
    assert refused.value.error_count() == 1


def test_a_table_of_thousands_of_columns_fits_in_the_default_memory(server):
    cells = np.random.default_rng(0).normal(size=(60, 4000)).round(3)
    rows = [[f"g{place}" for place in range(4000)], *cells.astype(str)]
    assert server.train("\n".join(map(",".join, rows)))["rows"]["used"] == 60


def test_a_model_larger_than_the_json_limit_imports_and_pages_its_coefficients(tmp_path):
    table = "g,y\n" + "".join(f"level {row % 300},{row % 11}.5\n" for row in range(1500))
    with Server(tmp_path, max_json_mb=0.01) as server:
        model = server.train(table)
        file = server.http.get(f"/models/{model['id']}/file").content
        assert len(file) > 0.01 * 2**20
        twin = ok(server.http.post("/models", content=file), 201)["id"]
        refusal(server.http.post("/models", content=json.dumps([1] * 10_000)), 413)
        listed, offset = [], 0
        while offset is not None:
            page = ok(server.http.get(f"/models/{twin}/coefficients", params={"offset": offset, "limit": 70}))
            listed, offset = listed + page["coefficients"], page["next"]
    assert listed == model["coefficients"] and page["coefficient_count"] == len(listed)
