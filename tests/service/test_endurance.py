"""Kills, crowds and long runs."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from tests.service.support import PATIENCE_SECONDS, Server, line, ok, until


def test_twenty_kills_lose_no_acknowledged_model(tmp_path):
    rng, acknowledged = random.Random(0), {}

    def train_until_killed(server, progress):
        with suppress(httpx.TransportError):
            for slope in range(2, 10**6):
                acknowledged[server.train(line(slope), name="latest")["id"]] = slope
                progress.release()

    def kill_in_turn(trainings):
        with Server(tmp_path) as server, ThreadPoolExecutor() as threads:
            progress = threading.Semaphore(0)
            stream = threads.submit(train_until_killed, server, progress)
            for _ in range(trainings):
                assert progress.acquire(timeout=PATIENCE_SECONDS)
            # The kill falls just as the next model appears, between the writes that store it and its reply.
            stored = set(server.store.glob("*.json"))
            until(lambda: set(server.store.glob("*.json")) != stored, pause=0)
            server.process.kill()
            stream.result()

    with ThreadPoolExecutor(2) as threads:  # two servers at a time, so each is also killed beside a living one
        list(threads.map(kill_in_turn, [rng.randint(1, 4) for _ in range(20)]))

    with Server(tmp_path) as server:
        listed = server.model_ids()
        assert len(acknowledged) >= 20 and set(acknowledged) <= set(listed)
        assert set(listed) == {path.stem for path in server.store.glob("*.json")}
        for model_id in [*listed, "latest"]:
            [answer] = ok(server.predict(model_id))["predictions"]
            assert model_id not in acknowledged or answer == pytest.approx(2 * acknowledged[model_id] + 1)
        assert not list(server.store.glob("*.tmp"))
        assert {path.stem for path in server.store.glob("samples/*.json")} <= set(listed)


def test_a_mixed_crowd_gets_right_answers_and_no_5xx(server):
    slopes, names = {}, ["crowd-a", "crowd-b"]

    def train(rng):
        slope = rng.randrange(2, 100)
        slopes[server.train(line(slope), name=rng.choice([*names, "", ""]))["id"]] = slope

    def predict(rng):
        response = server.predict(reference := rng.choice([*names, *slopes]))
        if response.status_code != 404 or reference in names:  # a name always has a model
            reply = ok(response)
            slope = until(lambda: slopes.get(reply["model_id"]))
            assert reply["predictions"] == pytest.approx([2 * slope + 1])

    def rename(rng):
        response = server.http.put(f"/names/{rng.choice(names)}", json={"model_id": rng.choice(list(slopes))})
        assert response.status_code in (200, 404)

    def delete(rng):
        assert server.http.delete(f"/models/{rng.choice(list(slopes))}").status_code in (204, 404, 409)

    def act(seed):
        rng = random.Random(seed)
        rng.choice([train, predict, predict, predict, rename, delete, lambda _: server.model_ids()])(rng)

    for name in names:
        slopes[server.train(line(2), name=name)["id"]] = 2
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(act, range(600)))
    assert set(ok(server.http.get("/names"))["names"].values()) <= set(server.model_ids())


def test_memory_stays_flat_over_a_thousand_models_that_overflow_the_cache(tmp_path):
    def footprint_after(count):
        for _ in range(count):
            ok(server.predict(server.train(validation="none")["id"]))
        return [process.memory_info().rss / 2**20 for process in (server.process, worker)], server.process.open_files()

    with Server(tmp_path, cache_mb=1) as server:
        [worker] = until(server.children)
        (before, files_before), (after, files_after) = footprint_after(100), footprint_after(900)
    # Keeping each model would add about 20 MB.
    assert after == pytest.approx(before, abs=6) and len(files_after) == len(files_before)
