"""S3 as a store and as a source, behind a proxy that loses replies, cuts bodies and throttles."""

import json
import os
import subprocess
import threading
from contextlib import suppress

import boto3
import pytest

from app.errors import StoreUnavailable
from app.store import listing, s3
from app.store.folder import Folder
from app.store.listing import Listing
from fitline.errors import SourceUnavailable
from fitline.read.sources.bucket import Bucket
from fitline.read.sources.paths import find
from tests.deployment.faults import Proxy
from tests.sales import upload
from tests.service.support import FITLINE, Server, line, ok

LOCK = "names/lock"


@pytest.fixture
def proxy(s3_port, s3_env, monkeypatch):
    with Proxy(s3_port) as running:
        s3_env["AWS_ENDPOINT_URL_S3"] = running.url
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", running.url)
        threading.Thread(target=running.serve_forever, args=(0.02,)).start()
        yield running
        running.shutdown()


@pytest.fixture
def store(proxy, bucket, monkeypatch):
    monkeypatch.setattr(s3, "LOCK_WAIT_SECONDS", 0)  # so that any wait for a lock is a failure
    return s3.Bucket(bucket)


@pytest.mark.parametrize("method", ["PUT", "DELETE"])
def test_a_lock_outlives_a_lost_reply(proxy, store, bucket, method):
    fault = proxy.spoil("lost", method, LOCK)
    with store.lock(LOCK):
        for rival in store, s3.Bucket(bucket):
            with pytest.raises(StoreUnavailable, match="locked"), rival.lock(LOCK):
                pass
    assert fault.times == 0 and not store.exists(LOCK)


def test_a_lapsed_lock_is_taken_though_the_reply_is_lost(proxy, store, monkeypatch):
    store.write(LOCK, b"held by a replica that was killed")
    monkeypatch.setattr(s3, "LEASE_SECONDS", -5)
    proxy.spoil(None, "PUT", LOCK)  # the first try, which finds the lock taken
    fault = proxy.spoil("lost", "PUT", LOCK)
    with store.lock(LOCK):
        assert b"killed" not in store.read(LOCK)
    assert fault.times == 0 and not store.exists(LOCK)


@pytest.mark.parametrize(("kind", "method"), [("lost", "PUT"), ("SlowDown", "DELETE")])
def test_a_lock_that_an_outage_left_behind_does_not_block_its_owner(proxy, bucket, monkeypatch, kind, method):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.setattr(s3, "LOCK_WAIT_SECONDS", 0)
    store = s3.Bucket(bucket)
    proxy.spoil(kind, method, LOCK)
    with suppress(StoreUnavailable), store.lock(LOCK):
        pass
    assert store.exists(LOCK)
    with store.lock(LOCK):
        pass
    assert not store.exists(LOCK)


def test_a_slow_holder_renews_its_lock_and_stops_if_it_was_taken(proxy, store, bucket, monkeypatch):
    monkeypatch.setattr(s3, "RENEW_SECONDS", -1)
    with store.lock(LOCK):
        first = store.read(LOCK)
        proxy.spoil("lost", "PUT", LOCK)
        store.write("a", b"in time")
        assert store.read(LOCK) != first

        monkeypatch.setattr(s3, "LEASE_SECONDS", -5)
        with s3.Bucket(bucket).lock(LOCK), pytest.raises(StoreUnavailable, match="another replica took"):
            store.write("a", b"too late")
    assert store.read("a") == b"in time"


@pytest.mark.parametrize(("kind", "method"), [("SlowDown", "PUT"), ("cut", "GET")])
def test_the_operator_sets_the_number_of_attempts(proxy, bucket, monkeypatch, kind, method):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    store = s3.Bucket(bucket)
    fault = proxy.spoil(kind, method, "/a", times=3)
    with pytest.raises(StoreUnavailable):
        store.write("a", b"content")
        store.read("a")
    assert fault.times == 1
    store.write("a", b"content")
    assert store.read("a") == b"content"


def test_a_job_keeps_its_model_through_a_bad_minute(proxy, bucket, s3_env, tmp_path):
    with Server(tmp_path, store=bucket, env=s3_env) as server:
        faults = [proxy.spoil("lost", "PUT", ".lock"), proxy.spoil("lost", "PUT", LOCK)]
        faults.append(proxy.spoil("SlowDown", "PUT", "names.json", times=2))
        job = server.outcome(ok(server.upload("/train", line(3), name="live", background=True), 202)["id"])
        assert job["status"] == "succeeded"
        faults.append(proxy.spoil("cut", "GET", "names.json", times=2))
        assert ok(server.predict("live"))["predictions"] == pytest.approx([7])
    assert [fault.times for fault in faults] == [0] * 4


def test_a_sources_download_is_tried_again(proxy):
    content = line(rows=300_000).encode()  # several of the pieces in which it is copied
    lake = Bucket(upload({"a.csv": content}))
    [file] = find(lake, "a.csv")
    faults = proxy.spoil("SlowDown", "GET", "a.csv"), proxy.spoil("cut", "GET", "a.csv", times=2)
    with lake.fetch(file) as path:
        assert path.read_bytes() == content and [fault.times for fault in faults] == [0, 0]
    proxy.spoil("cut", "GET", "a.csv", times=100)
    with pytest.raises(SourceUnavailable, match="cannot be read"), lake.fetch(file):
        pass


def test_a_doubled_slash_hides_no_file(s3_env):
    keys = ["/top.csv", "d///deep.csv", "d//e.csv", "d//sub/f.csv", "d/a b+%20é.csv", "d/e.csv"]
    lake = Bucket(upload({key: key for key in keys} | {"d//": ""}))
    for path, expected in {
        ".": keys,
        "d": keys[1:],
        "**/*.csv": keys,
        "top.csv": ["/top.csv"],
        "d/de*.csv": ["d///deep.csv"],
        "d/sub": ["d//sub/f.csv"],
        "d//e.csv": ["d//e.csv"],
        "d/e.csv": ["d/e.csv"],
    }.items():
        assert [file.path for file in find(lake, path)] == expected, path
    for file in find(lake, "."):
        with lake.fetch(file) as copy:
            assert copy.read_text(encoding="utf-8") == file.path


@pytest.mark.parametrize("name", ["misspelt", "no such name"])
def test_a_server_does_not_start_on_a_bucket_that_is_not_there(s3_env, tmp_path, name):
    command = [FITLINE, "serve", "--port", "0", "--store", f"s3://{name}/models"]
    run = subprocess.run(command, env=os.environ | s3_env, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert run.returncode == 1 and run.stderr.startswith("FITLINE_STORE") and "Check its name" in run.stderr


def test_a_refusal_stops_a_start_but_an_outage_does_not(proxy, bucket, monkeypatch):
    proxy.spoil("AccessDenied", "GET")
    with pytest.raises(StoreUnavailable, match="AccessDenied"):
        s3.Bucket(bucket)
    proxy.spoil("SlowDown", "GET")
    assert not s3.Bucket(bucket).exists("a")


def test_a_bucket_that_has_gone_is_not_an_absent_model(store, bucket):
    store.write("empty", b"")
    assert store.exists("empty") and store.read_start("empty", 5) == b"" and not store.exists("absent")
    store.delete("empty")
    boto3.Session().client("s3").delete_bucket(Bucket=bucket.split("/")[2])
    with pytest.raises(StoreUnavailable, match="NoSuchBucket"):
        store.exists("absent")


@pytest.fixture(scope="module")
def model_file(server):
    model = server.train(line().replace("x,y", "面积,价格"), filename="五月.csv")
    return model["id"], server.http.get(f"/models/{model['id']}/file").content


def test_a_listing_reads_only_the_start_and_end_of_each_model_and_only_once(proxy, store, model_file):
    model_id, content = model_file
    padded = json.dumps(json.loads(content) | {"padding": "x" * 500_000}).encode()
    ids = [f"m_{number:022x}" for number in range(12)]
    for new_id in ids:
        store.write(f"{new_id}.json", padded.replace(model_id.encode(), new_id.encode()))
    models = Listing(store)
    proxy.passed.clear()
    for _ in range(2):
        assert [summary.id for summary in models.page(10)[0]] == ids[:1:-1]
    downloads = [exchange.reply_bytes for exchange in proxy.passed if exchange.path.endswith(".json")]
    assert sorted(downloads) == [listing.END_BYTES] * 11 + [listing.FIRST_READ_BYTES] * 11


def test_a_model_that_is_cut_short_is_not_listed(store, model_file, tmp_path):
    model_id, content = model_file
    padded = json.dumps(json.loads(content) | {"padding": "x" * 100_000}).encode() + b"\n"
    for backend in store, Folder(tmp_path):
        for stored, listed in (padded, 1), (padded[:60_000], 0), (padded[:60_000] + bytes(4096), 0):
            backend.write(f"{model_id}.json", stored)
            assert len(Listing(backend).page(1)[0]) == listed


def test_a_summary_is_the_same_wherever_the_first_read_ends(model_file, tmp_path, monkeypatch):
    model_id, content = model_file
    folder = Folder(tmp_path)
    folder.write(f"{model_id}.json", content)
    for size in range(1, len(content) + 2):
        monkeypatch.setattr(listing, "FIRST_READ_BYTES", size)
        [summary], _ = Listing(folder).page(1)
        assert (summary.target, summary.filename, summary.solver) == ("价格", "五月.csv", "least_squares"), size
