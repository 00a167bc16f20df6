"""The store's promises, for a folder and for a bucket alike."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.errors import JobNotFound, ModelDamaged, ModelInUse, ModelNotFound
from app.service import open_backend
from app.store import cache, jobs, s3
from app.store.cache import ModelCache
from app.store.jobs import Job, JobStore
from app.store.models import ModelStore
from tests.service.support import PATIENCE_SECONDS, add


@pytest.fixture
def backend(location):
    return open_backend(location)


@pytest.fixture
def store(backend):
    return ModelStore(backend)


def test_a_model_comes_back_by_id_and_name_and_leaves_nothing(backend, store, model):
    model_id = add(store, model, "Live")
    assert store.load("Live")[1] == store.load(model_id)[1] and store.sample(model_id)
    with pytest.raises(ModelNotFound):
        store.load("live")
    with pytest.raises(ModelInUse):
        store.delete(model_id)
    store.drop_name("Live")
    store.delete(model_id)
    assert store.page(10) == ([], None) and backend.names_in("samples/") == []


def test_pages_pass_over_damaged_and_foreign_files(backend, store, model):
    ids = [add(store, model) for _ in range(4)]
    backend.write(f"{ids[2]}.json", b"{")
    backend.write("m_copy.json", backend.read(f"{ids[0]}.json"))
    backend.write("notes.json", b"{}")
    first, cursor = store.page(2)
    rest, end = store.page(2, cursor)
    assert [summary.id for summary in first + rest] == [ids[3], ids[1], ids[0]] and end is None
    for damaged in ids[2], "m_copy":
        with pytest.raises(ModelDamaged):
            store.load(damaged)


def test_naming_and_deleting_never_both_win(backend, store, model):
    with ThreadPoolExecutor(2) as threads:
        for turn in range(8):
            model_id = add(store, model)
            naming = threads.submit(ModelStore(backend).point, f"n{turn}", model_id)
            deleting = threads.submit(store.delete, model_id)
            assert (type(naming.exception()), type(deleting.exception())) in [
                (type(None), ModelInUse),
                (ModelNotFound, type(None)),
            ]


def test_names_set_at_once_are_all_kept(store, model):
    model_id, names = add(store, model), [f"n{number}" for number in range(8)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda name: store.point(name, model_id), names))
    assert store.names() == dict.fromkeys(names, model_id)


def test_a_job_ends_once(backend):
    records = JobStore(backend, ModelStore(backend))
    job = records.create()
    cancelled = records.change(job.id, Job.cancelled)
    assert records.change(job.id, lambda late: late.succeeded("m_1")) == cancelled == records.read(job.id)


def test_a_silent_job_is_lost_for_good_and_later_forgotten(backend, monkeypatch):
    records = JobStore(backend, ModelStore(backend))
    job = records.create()
    records.expire()
    assert records.read(job.id).status == "queued"
    monkeypatch.setattr(jobs, "SILENCE_SECONDS", -1)
    assert records.read(job.id, known_alive=True).status == "queued"
    assert records.read(job.id).error.code == "worker_lost"
    assert records.change(job.id, lambda late: late.running("fitting", 0.5)).status == "failed"
    monkeypatch.setattr(jobs, "KEEP_SECONDS", -1)
    records.expire()
    with pytest.raises(JobNotFound):
        records.read(job.id)
    assert backend.names_in("jobs/") == []


def test_the_lease_of_a_dead_replica_lapses(bucket, monkeypatch):
    backend = open_backend(bucket)
    backend.write("names/lock", b"held by a replica that was killed")
    monkeypatch.setattr(s3, "LOCK_WAIT_SECONDS", 0)
    with pytest.raises(s3.StoreUnavailable), backend.lock("names/lock"):
        pass
    monkeypatch.setattr(s3, "LEASE_SECONDS", -5)
    with backend.lock("names/lock"):
        assert backend.exists("names/lock")
    assert not backend.exists("names/lock")


def test_the_cache_keeps_recent_models_within_its_bound(tmp_path, model, monkeypatch):
    monkeypatch.setattr(cache, "TRUST_SECONDS", float("inf"))
    store = ModelStore(open_backend(str(tmp_path)))
    ids = [add(store, model) for _ in range(30)]

    async def held():
        models = ModelCache(store, max_bytes=300_000)
        assert [(await models.get(model_id)).id for model_id in ids] == ids
        return [model_id for model_id in ids if models.get_if_current(model_id)]

    kept = asyncio.run(held())
    assert 1 < len(kept) < 10 and kept == ids[-len(kept) :]


def test_a_store_that_hangs_holds_up_no_cached_model(tmp_path, model, monkeypatch):
    store, released = ModelStore(open_backend(str(tmp_path))), threading.Event()
    model_id = add(store, model)
    monkeypatch.setattr(cache, "TRUST_SECONDS", 0)
    monkeypatch.setattr(cache, "PATIENCE_SECONDS", 0.01)

    async def asked_twice():
        models = ModelCache(store, max_bytes=10**6)
        first = await models.get(model_id)
        monkeypatch.setattr(store, "resolve", lambda _: released.wait() and model_id)
        try:
            return first, await asyncio.wait_for(models.get(model_id), PATIENCE_SECONDS)
        finally:
            released.set()

    first, second = asyncio.run(asked_twice())
    assert second is first
