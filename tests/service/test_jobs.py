"""Background jobs, and what becomes of work when its client, worker or server goes."""

import signal
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.service.support import ENDLESS, Server, ended, line, ok, refusal, until


def test_a_job_ends_with_a_named_model_and_then_never_changes(server):
    response = server.upload("/train", line(5), background=True, name="from-a-job")
    job = server.outcome(ok(response, 202)["id"])
    assert response.headers["location"] == f"/jobs/{job['id']}"
    assert (job["status"], job["progress"], job["error"]) == ("succeeded", 1, None)
    assert ok(server.predict("from-a-job"))["model_id"] == job["model_id"]
    assert ok(server.http.delete(f"/jobs/{job['id']}")) == job


def test_a_failed_job_holds_the_error_of_a_direct_call(server):
    job = server.outcome(ok(server.upload("/train", line(), target="absent", background=True), 202)["id"])
    assert job["status"] == "failed"
    assert job["error"] == refusal(server.upload("/train", line(), target="absent"), 422)


def test_cancelling_ends_the_worker_and_stores_nothing(server):
    before = server.model_ids()
    with server.endless() as job_id:
        first, workers = server.job(job_id), server.children()
        until(lambda: server.job(job_id)["progress"] > first["progress"])
        assert ok(server.http.delete(f"/jobs/{job_id}"))["status"] == "cancelled"
    until(lambda: any(map(ended, workers)) and not list(server.temp.iterdir()))
    assert server.job(job_id)["status"] == "cancelled" and server.model_ids() == before


def test_a_client_that_hangs_up_cancels_its_training(server):
    cancelled = server.metric("fitline_trainings_total", outcome="cancelled")
    request = httpx.Request("POST", server.url, files={"file": ("t.csv", line(rows=10_000))}, data=ENDLESS)
    body, headers = request.read(), {"Content-Type": request.headers["content-type"]}
    with server.raw_post("/train", body, len(body), headers):
        until(lambda: server.metric("fitline_trainings_running") == 1)
    until(lambda: server.metric("fitline_trainings_total", outcome="cancelled") == cancelled + 1)
    assert server.metric("fitline_trainings_running") == 0


def test_a_killed_worker_fails_its_own_job_alone_and_files_never_wait_for_trainings(tmp_path):
    with Server(tmp_path) as server:
        [first_worker] = until(server.children)
        with server.endless() as first, server.endless() as second:
            ok(server.upload("/inspect", line()))
            first_worker.kill()
            error = server.outcome(first)["error"]
            assert (error["status"], error["code"]) == (503, "worker_lost")
            server.train()
            assert server.job(second)["status"] == "running"


def test_a_burst_of_workers_is_retired_down_to_one(tmp_path):
    with Server(tmp_path, before="pool.IDLE_SECONDS = 0.3") as server:
        [first] = until(server.children)
        first.suspend()  # so that it cannot serve the whole burst by itself
        with ThreadPoolExecutor() as threads:
            burst = [threads.submit(server.train) for _ in range(2)]
            until(lambda: len(server.children()) > 1)
            first.resume()
        assert all(training.result() for training in burst)
        until(lambda: len(server.children()) == 1)
        server.train()


def test_sigterm_answers_those_who_wait_and_leaves_nothing(tmp_path):
    with Server(tmp_path) as server, ThreadPoolExecutor() as threads:
        job_id = server.start_endless()
        waiting = threads.submit(server.upload, "/train", line(rows=10_000), **ENDLESS)
        until(lambda: server.metric("fitline_trainings_running") == 2 and server.job(job_id)["progress"] > 0)
        workers = server.children()
        server.process.send_signal(signal.SIGTERM)
        refusal(waiting.result(), 503, "worker_lost")
        server.process.wait()
        until(lambda: all(map(ended, workers)))
        assert not list(server.temp.iterdir()) and "Traceback" not in server.log.read_text()
    with Server(tmp_path) as restarted:
        assert restarted.job(job_id)["error"]["code"] == "worker_lost"


def test_workers_die_with_their_server_and_the_next_one_clears_up(tmp_path):
    with Server(tmp_path) as server, server.endless():
        workers = server.children()
        server.process.kill()
        until(lambda: all(map(ended, workers)))
    left = list(server.temp.iterdir())
    with Server(tmp_path):
        assert left and not any(path.exists() for path in left)
