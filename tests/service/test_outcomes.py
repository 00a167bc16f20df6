"""What is reported is what happened, and training data neither leaks nor lingers."""

import asyncio
import errno
import json
import os
import stat
from contextlib import suppress

import pytest

from app.errors import ModelNotFound, StoreUnavailable, WorkerLost
from app.ids import new_id
from app.store import cache
from app.store.cache import ModelCache
from app.store.folder import Folder
from app.store.jobs import Job, JobStore
from app.store.models import ModelStore, NewModel
from app.store.names import NameTable
from tests.service.support import Server, add, line, ok, refusal, until


class Killed(BaseException):
    """Stands for SIGKILL: nothing that handles errors sees it."""


class Faulty(Folder):
    """A folder that can go away, or whose writes fail after so many."""

    is_away, writes_left, fault = False, float("inf"), None

    def write(self, key, content, *, durable=True):
        self.writes_left -= 1
        if self.writes_left < 0:
            raise self.fault
        super().write(key, content, durable=durable)

    def read(self, key):
        self._reach()
        return super().read(key)

    def exists(self, key):
        self._reach()
        return super().exists(key)

    def _reach(self):
        if self.is_away:
            raise StoreUnavailable("Away.")


@pytest.fixture
def backend(tmp_path):
    return Faulty(tmp_path)


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "full"), StoreUnavailable("Away."), Killed()], ids=repr)
@pytest.mark.parametrize("name", [None, "live"])
@pytest.mark.parametrize("writes", range(7))
def test_a_job_is_live_if_and_only_if_it_succeeded_whichever_write_fails(backend, model, writes, name, fault):
    store = ModelStore(backend)
    jobs, old, new = JobStore(backend, store), add(store, model, "live"), NewModel.of(model, sample=model.rows)
    job = jobs.create()
    backend.writes_left, backend.fault = writes, fault
    try:
        reported = jobs.finish(job.id, new, name)
    except type(fault):
        reported = None
    backend.writes_left = float("inf")
    assert set(backend.names_in("samples/")) <= set(backend.names_in(""))

    job = jobs.change(job.id, lambda late: late.failed(WorkerLost("Lost.")))
    has_succeeded = job.status == "succeeded"
    assert reported in (None, job) and jobs.change(job.id, Job.cancelled) == job
    assert store.exists(new.id) == has_succeeded
    assert store.names() == {"live": new.id if has_succeeded and name else old}


@pytest.mark.parametrize("afterwards", ["moved", "dropped", "moved back"])
@pytest.mark.parametrize("writes", range(7))
def test_a_killed_job_is_judged_by_its_own_move_whatever_became_of_the_name(backend, model, writes, afterwards):
    store = ModelStore(backend)
    jobs = JobStore(backend, store)
    old, other, new = add(store, model, "live"), add(store, model), NewModel.of(model, sample=model.rows)
    job = jobs.create()
    backend.writes_left, backend.fault = writes, Killed()
    with suppress(Killed):
        jobs.finish(job.id, new, "live")
    backend.writes_left = float("inf")
    went_live = store.names()["live"] == new.id

    if afterwards == "dropped":
        store.drop_name("live")
    else:
        store.point("live", other if afterwards == "moved" else old)
    job = jobs.change(job.id, lambda late: late.failed(WorkerLost("Lost.")))
    assert (job.status == "succeeded") == went_live == store.exists(new.id)


def test_no_mark_of_an_awaited_name_is_left_for_ever(backend, model):
    store = ModelStore(backend)
    jobs = JobStore(backend, store)
    jobs.finish(jobs.create().id, NewModel.of(model), "live")
    recent, old = new_id("m"), new_id("m", seconds_ago=30 * 24 * 3600)
    for model_id in recent, old:
        NameTable(backend).await_name(model_id, "live")
    jobs.expire()
    assert [name for name in backend.names_in("names/") if name.startswith("m_")] == [f"{recent}.awaited"]


@pytest.mark.parametrize("by_another_process", [False, True])
def test_a_rollback_and_a_deletion_hold_through_an_outage(backend, model, monkeypatch, by_another_process):
    monkeypatch.setattr(cache, "TRUST_SECONDS", 0)
    monkeypatch.setattr(cache, "RECHECK_SECONDS", float("inf"))
    monkeypatch.setattr(cache, "PATIENCE_SECONDS", None)
    store = ModelStore(backend)
    good, deleted, bystander = add(store, model), add(store, model), add(store, model, "other")
    add(store, model, "live")

    async def change_and_lose_the_store():
        models = ModelCache(store, max_bytes=10**7)
        store.on_change = models.note_change
        for reference in good, "live", deleted, "other":
            await models.get(reference)
        changer = ModelStore(backend) if by_another_process else store
        changer.point("live", good)
        changer.delete(deleted)
        if by_another_process:
            await models.check_changed()
        backend.is_away = True
        with pytest.raises((ModelNotFound, StoreUnavailable)):
            await models.get(deleted)
        return [(await models.get(reference)).id for reference in ("live", "other")]

    assert asyncio.run(change_and_lose_the_store()) == [good, bystander]


def test_a_model_that_outweighs_the_cache_shares_it_with_the_small_ones(backend, model, monkeypatch):
    store, loads = ModelStore(backend), []
    large = add(store, model.model_copy(update={"equation": "y" * 10**6}), "large")
    small = add(store, model)
    load = store.load
    monkeypatch.setattr(store, "load", lambda model_id: loads.append(model_id) or load(model_id))

    async def alternate():
        models = ModelCache(store, max_bytes=10**6)
        for reference in [large, small, "large"] * 3:
            await models.get(reference)

    asyncio.run(alternate())
    assert loads == [large, small]


def test_a_newer_format_is_not_called_damaged(server):
    file = server.store / f"{server.train()['id']}.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format_version": 99}))
    for response in server.predict(file.stem), server.http.get(f"/models/{file.stem}/report"):
        assert "Upgrade" in refusal(response, 500, "model_too_new")["detail"]
    ok(server.http.delete(f"/models/{file.stem}"), 204)


def open_to_others(folder):
    return [path for path in folder.rglob("*") if stat.S_IMODE(path.stat().st_mode) & 0o077]


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
def test_the_store_is_private_and_a_start_clears_what_a_crash_left(tmp_path):
    with Server(tmp_path) as server:
        model = server.train(name="live")["id"]
        server.outcome(ok(server.upload("/train", line(), target="absent", background=True), 202)["id"])
        with server.endless():
            assert open_to_others(server.temp) == []
        assert open_to_others(server.store) == [] and stat.S_IMODE(server.store.stat().st_mode) == 0o700
    for path in [*server.store.rglob("*.json"), server.store / "jobs"]:
        path.chmod(0o755)
    orphan, draft = server.store / "samples" / "m_1.json", server.store / "fitline-00000000-1-another-host.tmp"
    for path in orphan, draft:
        path.write_text("{}")
        os.utime(path, (0, 0))
    with Server(tmp_path):
        until(lambda: not orphan.exists() and not draft.exists())
        assert open_to_others(server.store) == [] and (server.store / "samples" / f"{model}.json").exists()


def test_the_predict_key_is_told_no_training_value(tmp_path):
    secrets = ["32912", "55121", "987654", "Mallory", "Trent", "1987", "1993"]
    rows = [("32912", "Mallory", "1987-03-14"), ("55121", "Trent", "1990-07-25"), ("987654", "Trent", "1993-11-19")]
    table = "income,owner,born,y\n" + "".join(f"{','.join(rows[row % 3])},{row * 7 % 11}.5\n" for row in range(30))
    odd_rows = [
        {"income": 1, "owner": "Malory", "born": "2040-01-01"},
        {"income": None, "owner": None, "born": None},
        {"income": "much", "owner": "x", "born": "then"},
        {"incme": 1},
    ]
    with Server(tmp_path, api_key="full", predict_key="small") as server:
        server.train(table, name="live")
        server.http.headers["Authorization"] = "Bearer small"
        said = [server.predict("live", [row], strict=strict).json() for row in odd_rows for strict in (False, True)]
        said += [server.http.get(f"/v2/models/live{part}").json() for part in ("", "/config")]
        said += [server.upload("/models/live/predict", "income,owner,born\n1,x,2040-01-01\n,y,\n", strict=True).json()]
    for reply in said:
        for answer_or_id in "predictions", "model_id", "versions":
            reply.pop(answer_or_id, None)
    text = json.dumps(said).replace(",", "")
    assert "extrapolation" in text and [secret for secret in secrets if secret in text] == []
