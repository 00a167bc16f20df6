"""Predictions over HTTP. The server has core 0 and the load has core 1. Needs `wrk`."""

import json
import os
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from benchmarks import data, servers
from benchmarks.harness import Result, agree, race
from benchmarks.servers import JSON, LOOPBACK, Server

NUMPY, PANDAS = "FastAPI + numpy", "FastAPI + pandas"
UNCHECKED = "FastAPI + pandas that ignores column names"
KEY = "benchmark-key"
_SCRIPT = """
wrk.method = "POST"
function init(arguments) wrk.body = io.open(arguments[1]):read("*a") end
function done(summary, latency)
  local failed = summary.errors.status + summary.errors.read + summary.errors.timeout
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e3, failed)
end
"""


class Call(NamedTuple):
    server: Server
    path: str
    body: bytes
    headers: Mapping[str, str] = JSON

    def __call__(self) -> bytes:
        return self.server.call("POST", self.path, self.body, headers=self.headers)

    def check(self, expected: Any) -> "Call":
        reply = json.loads(self())
        found = reply["predictions"] if "predictions" in reply else reply["outputs"][0]["data"]
        agree(self.path, abs(np.ravel(found) - expected).max(), 1e-9)
        return self

    def load(self, connections: int = 32, seconds: int = 3) -> tuple[float, float]:
        """Requests a second, and the 99th percentile of latency in milliseconds."""
        script, body = self.server.folder / "post.lua", self.server.folder / "body.json"
        script.write_text(_SCRIPT)
        body.write_bytes(self.body)
        headers = [f"--header={name}: {value}" for name, value in self.headers.items()]
        url = f"http://{LOOPBACK}:{self.server.port}{self.path}"
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", *headers, "-s", str(script), url, "--", str(body)]
        rate, p99, errors = map(float, subprocess.check_output(command).splitlines()[-1].split())
        agree(f"failed requests to {self.path}", errors, 0)
        return rate, p99


def encode(**document: object) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode()


@contextmanager
def on_core_1() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {1})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def run(folder: Path) -> Iterator[Result]:
    table = data.standard("linear", 11_000)
    known, x = table[:1000], table[1000:].drop(columns="y").clip(-2, 2)
    estimator = LinearRegression().fit(known.drop(columns="y").to_numpy(), known.y)
    mixed = data.table("linear", 1000, 5, levels=(8, 30)).assign(
        day=pd.date_range("2024-01-01", periods=1000).astype(str)
    )
    with servers.fitline(folder) as server:
        server.upload("/train", data.write_csv(known, folder / "known.csv"), name="linear")
        server.upload("/train", data.write_csv(mixed, folder / "mixed.csv"), name="mixed", target="y")
    row = json.loads(mixed.drop(columns="y").iloc[500].to_json()) | {"x0": None}
    with on_core_1():
        yield from one_row(folder, estimator, x[:1], row)
        yield first_start(folder, estimator, x[:1])
        yield from many_rows(folder, estimator, x)
        yield start(folder, estimator, x[:1])
    yield while_training(folder, x[:1])
    yield many_models(folder)


def one_row(folder: Path, estimator: Any, x: pd.DataFrame, mixed: dict[str, Any]) -> Iterator[Result]:
    expected, body = estimator.predict(x.to_numpy()), encode(model_id="linear", rows=x.to_dict("records"))
    with (
        servers.fitline(folder, 0) as ours,
        servers.fitline(folder, 0, FITLINE_API_KEY=KEY) as keyed,
        servers.by_hand(folder, estimator, 0) as theirs,
    ):
        calls = {
            NUMPY: Call(theirs, "/arrays", encode(rows=x.to_numpy().tolist())).check(expected),
            "One row of 20 numbers": Call(ours, "/predict", body).check(expected),
            "The same with a key": Call(keyed, "/predict", body, {**JSON, "Authorization": f"Bearer {KEY}"}).check(
                expected
            ),
            "One row with labels, a date and a gap": Call(ours, "/predict", encode(model_id="mixed", rows=[mixed])),
        }
        ours.wait_until_idle()
        keyed.wait_until_idle()
        rounds = [{name: call.load() for name, call in calls.items()} for _ in range(3)]
        alone = [[calls[name].load(connections=1)[1] for name in ("One row of 20 numbers", NUMPY)] for _ in range(3)]
    (rival, slowest), *best = (max(each[name] for each in rounds) for name in calls)
    for work, (rate, p99), target in zip(list(calls)[1:], best, (4, 2, 3), strict=True):
        yield Result(work, rate, rival, NUMPY, target, "requests/s", f"p99 {p99:.1f} ms against {slowest:.1f}")
    yield Result("p99 of one row over one connection", *np.min(alone, axis=0), NUMPY, 2, "ms")


def first_start(folder: Path, estimator: Any, x: pd.DataFrame) -> Result:
    """With an empty cache, a worker compiles the solvers' kernels on the server's core meanwhile."""
    with TemporaryDirectory() as empty, servers.fitline(folder, 0, NUMBA_CACHE_DIR=empty) as ours:
        time.sleep(servers.COMPILING_AFTER_SECONDS)
        _, own = Call(ours, "/predict", encode(model_id="linear", rows=x.to_dict("records"))).load(connections=1)
    with servers.by_hand(folder, estimator, 0) as theirs:
        _, other = Call(theirs, "/arrays", encode(rows=x.to_numpy().tolist())).load(connections=1)
    return Result("The same, on the first start after installing", own, other, NUMPY, 2, "ms")


def many_rows(folder: Path, estimator: Any, x: pd.DataFrame) -> Iterator[Result]:
    values, infer = x.to_numpy(), "/v2/models/linear/infer"
    tensor = {"name": "x", "datatype": "FP64", "shape": values.shape}
    head = encode(inputs=[tensor | {"parameters": {"binary_data_size": values.nbytes}}])
    with (
        servers.fitline(folder, 0) as ours,
        servers.by_hand(folder, estimator, 0) as theirs,
        servers.mlserver(folder, estimator, 0) as ml,
    ):
        calls = {
            "MLServer": Call(ml, infer, encode(inputs=[tensor | {"data": values.ravel().tolist()}])),
            PANDAS: Call(theirs, "/named-records", encode(rows=x.to_dict("records"))),
            UNCHECKED: Call(theirs, "/records", encode(rows=x.to_dict("records"))),
            "JSON `columns`": Call(ours, "/predict", encode(model_id="linear", columns=x.to_dict("list"))),
            "JSON `rows`": Call(ours, "/predict", encode(model_id="linear", rows=x.to_dict("records"))),
            "a binary `/v2` tensor": Call(
                ours, infer, head + values.tobytes(), {"Inference-Header-Content-Length": str(len(head))}
            ),
        }
        ours.wait_until_idle()
        times = race(
            {name: call.check(estimator.predict(values)) for name, call in calls.items()},
            rounds=10,
            pause=0,
            in_a_row=5,
        )
    for work, rival, target in (
        ("JSON `columns`", "MLServer", 2),
        ("JSON `rows`", PANDAS, 5),
        ("JSON `rows`", UNCHECKED, None),
        ("a binary `/v2` tensor", "MLServer", 10),
    ):
        yield Result(
            f"10,000 rows as {work}", len(x) / times[work][0], len(x) / times[rival][0], rival, target, "rows/s"
        )


def start(folder: Path, estimator: Any, x: pd.DataFrame) -> Result:
    def until_answered(server: Server, path: str, body: bytes) -> float:
        with server:
            server.call("POST", path, body)
            return time.perf_counter() - server.started

    ours = partial(
        until_answered, servers.fitline(folder, 0), "/predict", encode(model_id="linear", rows=x.to_dict("records"))
    )
    theirs = partial(
        until_answered, servers.by_hand(folder, estimator, 0), "/arrays", encode(rows=x.to_numpy().tolist())
    )
    own, other = np.min([(ours(), theirs()) for _ in range(4)], axis=0)
    return Result("Start to first prediction", own, other, NUMPY, 1)


def while_training(folder: Path, x: pd.DataFrame) -> Result:
    """Both cores are shared here by the server, its worker, the upload and the load."""
    file, done = data.write_csv(data.standard("logistic", data.MILLION), folder / "large.csv"), threading.Event()
    with servers.fitline(folder) as server:

        def keep_training() -> None:
            while not done.is_set():
                server.upload("/train", file)

        server.upload("/train", file)
        call = Call(server, "/predict", encode(model_id="linear", rows=x.to_dict("records")))
        idle = call.load(seconds=5)[1]
        (trainer := threading.Thread(target=keep_training)).start()
        busy = call.load(seconds=5)[1]
        done.set()
        trainer.join()
    return Result(
        "p99 of one row during million-row uploads and trainings", busy, idle, "fitline when idle", 1 / 5, "ms"
    )


def many_models(folder: Path) -> Result:
    def start_and_list() -> float:
        with servers.fitline(folder) as server:
            server.call("GET", "/models")
            return time.perf_counter() - server.started

    few = min(start_and_list() for _ in range(3))
    with servers.fitline(folder) as server:
        file = server.call("GET", "/models/linear/file")
        for _ in range(10_000):
            server.call("POST", "/models", file)
    return Result(
        "Start and list with 10,000 models", min(start_and_list() for _ in range(3)), few, "fitline with a few", None
    )
