"""Training on a real Dask scheduler with two worker processes."""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from functools import partial

import psutil
import pytest
from distributed import Client, versions

from fitline.errors import ClusterUnavailable
from fitline.executors import cluster
from fitline.executors.blocks import Threads
from fitline.model.retraining import RetrainOptions
from fitline.options import TrainOptions
from fitline.read.sources.files import read_files
from fitline.read.sources.folder import Folder
from fitline.read.sources.paths import find
from fitline.workflows.retrain import retrain
from fitline.workflows.train import train
from tests.sales import FITS, SMALL_BLOCKS, assert_same, fit, from_source, read, upload
from tests.service.support import ROOT, Server, free_port, line, ok, refusal, until

ENDLESS = {**FITS["descent"], "learning_rate": 0.001, "tol": 0, "max_iter": 10**6}


class Dask:
    """A scheduler and its workers, on loopback. They have no nanny, so one that is killed stays dead."""

    def __init__(self, folder):
        self.folder, self.port, self.processes = folder, free_port(), []
        self.address = f"tcp://127.0.0.1:{self.port}"

    def __enter__(self):
        self._start("scheduler", "--port", str(self.port))
        self.client = Client(self.address, timeout=120, set_as_default=False)
        return self

    def __exit__(self, *_):
        self.client.close()
        for process in self.processes:
            process.kill()
            process.wait()

    def _start(self, *arguments):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        with (self.folder / "dask.log").open("ab") as log:
            command = [sys.executable, "-m", "dask", *arguments, *local]
            self.processes.append(subprocess.Popen(command, cwd=ROOT, stdout=log, stderr=log))

    def have_workers(self, count):
        for _ in range(count - len(self.client.nthreads())):
            self._start("worker", self.address, "--nthreads", "1", "--no-nanny", "--local-directory", self.folder)
        self.client.wait_for_workers(count, timeout=120)

    def held(self):
        """How many results each worker holds."""
        return list(self.client.run(lambda dask_worker: len(dask_worker.data)).values())


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """On a busy machine, a scheduler that is merely slow must not pass for a silent one."""
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 120)


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with Dask(tmp_path_factory.mktemp("dask")) as running:
        running.have_workers(2)
        yield running


@pytest.mark.parametrize("name", FITS)
def test_the_model_is_the_one_machine_model(dask, parts, name):
    with cluster.connect(dask.address) as executor:
        assert_same(fit(parts, executor, **FITS[name]), fit(parts, **FITS[name]))


@pytest.mark.parametrize("overrides", [{}, {"types": {"weight": "category"}}], ids=["one reading", "two"])
def test_a_retrained_model_is_judged_as_on_one_machine(dask, parts, overrides):
    previous = train(read(parts), TrainOptions(target="bought", features=["x", "town", "weight"])).model
    place = Folder(parts.parent)

    @contextmanager
    def open_table(connect, options, progress, known):
        with connect() as executor:
            yield read_files(place, find(place, parts.name), options, SMALL_BLOCKS, executor, progress, known)

    asked = RetrainOptions(promote="unless_worse", **overrides)
    there, here = (
        retrain(previous, partial(open_table, connect), asked).promotion
        for connect in (partial(cluster.connect, dask.address), partial(nullcontext, Threads()))
    )
    assert there == here and here.promoted


def test_workers_read_and_keep_the_rows(dask, tmp_path):
    for name, text in {"a.csv": line(rows=20_000), "b.csv": "x,y\n,\n", "c.csv": line(rows=20_000)}.items():
        (tmp_path / name).write_text(text)
    with cluster.connect(dask.address) as executor:
        blocks, local = read(tmp_path, executor).blocks, read(tmp_path).blocks
        assert set(blocks.gather(lambda rows: psutil.Process().pid)) <= {worker.pid for worker in dask.processes[1:]}
        assert blocks.gather(len) == local.gather(len) and 0 not in blocks.gather(len)
        assert blocks[len(blocks) - 1].start == local[len(local) - 1].start


def test_a_worker_that_is_killed_mid_fit_has_its_blocks_made_again(dask, parts):
    options = FITS["logistic"]

    def kill_once(stage, fraction):
        if stage == "fitting" and len(dask.processes) == 3:
            pids = dask.client.run(lambda dask_worker: (len(dask_worker.data), psutil.Process().pid))
            held, pid = max(pids.values())
            assert held
            dask.processes.remove(victim := next(process for process in dask.processes if process.pid == pid))
            victim.kill()
            victim.wait()

    with cluster.connect(dask.address) as executor:
        model = train(read(parts, executor, **options), TrainOptions(**options), kill_once).model
    assert len(dask.client.nthreads()) == 1
    assert_same(model.model_dump(mode="json"), fit(parts, **options))
    dask.have_workers(2)


@contextmanager
def reporting(run, package, version):
    """Makes the processes that `run` reaches report another version of a package."""

    def pretend():
        real = versions.get_package_info
        versions.get_package_info = lambda names: real(names) | {package: version}
        versions.real_package_info = real

    def restore():
        versions.get_package_info = versions.real_package_info

    run(pretend)
    try:
        yield
    finally:
        run(restore)


@pytest.mark.parametrize(
    ("machine", "package", "version", "said"),
    [
        ("scheduler", "python", "3.99.0.final.0", "scheduler has python 3.99"),
        ("scheduler", "fitline", None, "scheduler has no fitline"),
        ("scheduler", "distributed", "2020.12.0", "scheduler has distributed 2020"),
        ("worker", "python", "3.99.0.final.0", "worker has python 3.99"),
        ("worker", "fitline", "0.0.1", "worker has fitline 0.0.1"),
        ("worker", "numpy", "1.26.4", "worker has numpy 1.26"),
    ],
)
def test_another_version_is_refused_before_any_code_is_sent(dask, monkeypatch, machine, package, version, said):
    run = dask.client.run_on_scheduler if machine == "scheduler" else dask.client.run
    with reporting(run, package, version), monkeypatch.context() as patch:
        for sender in "run", "run_on_scheduler", "submit", "map":
            patch.setattr(Client, sender, None)
        with pytest.raises(ClusterUnavailable, match=said), cluster.connect(dask.address):
            pass


def test_another_patch_of_python_will_do(dask):
    patched = f"{sys.version_info.major}.{sys.version_info.minor}.99.final.0"
    with reporting(dask.client.run, "python", patched), cluster.connect(dask.address) as executor:
        assert executor.load([lambda: 21]).gather(lambda number: 2 * number) == [42]


def test_over_http(dask, parts, tmp_path, s3_env):
    dask.client.run(lambda: os.environ.update(s3_env))  # workers have their own credentials
    lake = upload({path.name: path.read_bytes() for path in parts.iterdir()})
    (tmp_path / "a.csv").write_text(line())
    (tmp_path / "b.csv").write_text(line() + "1,2,3\n")
    sources = json.dumps({"lake": lake, "bad": str(tmp_path)})
    with Server(tmp_path, env=s3_env, sources=sources, dask_scheduler=dask.address) as server:
        assert_same(ok(from_source(server, "lake", path="*", **FITS["linear"]), 201), fit(parts, **FITS["linear"]))
        error = refusal(from_source(server, "bad", path="*.csv"), 422, "unreadable_file")
        assert error["detail"].startswith("In 'b.csv'") and error["line"] == 32
        error = refusal(from_source(server, "lake", path="*", solver="sgd"), 422, "invalid_option")
        assert "Dask" in error["detail"]
        ok(from_source(server, "bad", path="a.csv", solver="sgd"), 201)  # one file is trained here

        until(lambda: not any(dask.held()))
        job = ok(from_source(server, "lake", path="*", background=True, **ENDLESS), 202)["id"]
        until(lambda: server.job(job)["stage"] == "fitting" and any(dask.held()))
        ok(server.http.delete(f"/jobs/{job}"))
        until(lambda: not any(dask.held()))


def test_a_scheduler_that_is_absent_or_silent_is_reported(monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port in free_port(), silent.getsockname()[1]:
            with pytest.raises(ClusterUnavailable, match="be reached"), cluster.connect(f"tcp://127.0.0.1:{port}"):
                pass


def test_a_cluster_that_is_idle_or_lost_is_reported(tmp_path, monkeypatch):
    with Dask(tmp_path) as dask:
        monkeypatch.setattr(cluster, "WORKER_WAIT_SECONDS", 0.1)
        with pytest.raises(ClusterUnavailable, match="no workers"), cluster.connect(dask.address):
            pass
        dask.have_workers(1)
        dask.client.close()
        monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 10)  # the client also spends this on trying to reconnect
        with pytest.raises(ClusterUnavailable, match="lost"), cluster.connect(dask.address) as executor:
            blocks = executor.load([lambda: 30])
            dask.processes[0].kill()
            dask.processes[0].wait()
            blocks.gather(str)
