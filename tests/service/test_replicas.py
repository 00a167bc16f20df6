"""Several processes on one store behave as one server."""

import socket
import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from select import select

import pytest

from tests.service.support import Server, ended, line, ok, refusal, until


class Relay(socketserver.ThreadingTCPServer):
    """Passes loopback connections on to the S3 server, and drops them while `cut`."""

    cut, daemon_threads = False, True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.port = port

    def finish_request(self, near, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)) as far:
            while (source := select([near, far], [], [])[0][0]) and not self.cut and (data := source.recv(65536)):
                (far if source is near else near).sendall(data)


@pytest.fixture
def relay(s3_port):
    with Relay(s3_port) as running:
        threading.Thread(target=running.serve_forever, args=(0.02,)).start()
        yield running
        running.shutdown()


def test_replicas_agree_on_models_names_and_jobs(tmp_path, location, s3_env):
    with Server(tmp_path, store=location, env=s3_env) as one, Server(tmp_path, store=location, env=s3_env) as two:
        old = one.train(line(2), name="live")["id"]
        assert ok(two.predict("live"))["model_id"] == ok(two.predict(old))["model_id"] == old
        refusal(two.http.delete(f"/models/{old}"), 409)

        job = two.outcome(ok(one.upload("/train", line(3), name="live", background=True), 202)["id"])
        ok(one.http.delete(f"/models/{old}"), 204)
        until(lambda: ok(two.predict("live"))["model_id"] == job["model_id"] and two.predict(old).status_code == 404)
        assert one.model_ids() == two.model_ids() == [job["model_id"]]

        with one.endless() as job_id:
            assert ok(two.http.delete(f"/jobs/{job_id}"))["status"] == one.job(job_id)["status"] == "cancelled"
            until(lambda: one.metric("fitline_trainings_running") == 0)


def test_without_its_bucket_a_server_predicts_but_does_not_write(tmp_path, bucket, s3_env, relay):
    through_relay = s3_env | {"AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{relay.server_address[1]}"}
    distrustful = "cache.TRUST_SECONDS = 0"  # so that every prediction tries the store
    with (
        Server(tmp_path, store=bucket, env=through_relay, before=distrustful) as server,
        ThreadPoolExecutor() as threads,
    ):
        cached, other = server.train(name="live")["id"], server.train()["id"]
        ok(server.predict("live"))
        relay.cut = True
        refused = [
            threads.submit(server.upload, "/train", line()),
            threads.submit(server.http.put, "/names/live", json={"model_id": other}),
            threads.submit(server.http.delete, f"/models/{other}"),
            threads.submit(server.predict, other),
        ]
        for future in refused:
            refusal(future.result(), 503, "store_unavailable")
        assert ok(server.predict("live"))["model_id"] == cached
        relay.cut = False
        assert server.model_ids() == [other, cached] and "dummy" not in server.log.read_text()


def test_metrics_add_up_over_workers_which_end_with_their_supervisor(tmp_path):
    with Server(tmp_path, workers=2) as server, ThreadPoolExecutor(8) as threads:
        until(lambda: server.log.read_text().count("startup complete") == 2)
        server.http.headers["Connection"] = "close"  # so that both take some
        list(threads.map(lambda number: server.http.get(f"/models/m_{number}"), range(100)))
        labels = {"method": "GET", "route": "/models/{id}", "status": "404"}
        until(lambda: server.metric("fitline_requests_total", **labels) == 100)
        assert {server.metric("fitline_request_seconds_bucket", le="+Inf", **labels) for _ in range(10)} == {100}
        children = server.children()
        server.process.kill()
        until(lambda: all(map(ended, children)))
