"""Run `fitline serve` on loopback, and call it as a client would."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.store.models import NewModel

ROOT = Path(__file__).parents[2]
FITLINE = Path(sys.executable).with_name("fitline")
PATIENCE_SECONDS = 180  # no test waits this long unless it is about to fail, however busy the machine
# Ten billion steps, which only a cancellation or a limit will end.
ENDLESS = {"solver": "sgd", "learning_rate": 0.001, "tol": 0, "max_iter": 10**6, "validation": "none"}
FORM = {"Content-Type": "multipart/form-data; boundary=edge"}
FORM_HEAD = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="table.csv"\r\n\r\n'
FORM_TAIL = b"\r\n--edge--\r\n"


def line(slope=2, rows=30):
    """y = slope * x + 1 exactly, so an answer shows which model gave it."""
    return "x,y\n" + "".join(f"{row % 50 / 2},{slope * (row % 50) / 2 + 1}\n" for row in range(rows))


def shops(classes=False):
    """A number and a label, with a fixed scatter. As classes, y is `high` or `low`."""
    text = "x,town,y\n"
    for row in range(90):
        x, town = (row * 37 % 90) / 9, ["Bergen", "上海", "Quito"][row % 3]
        y = 2 * x + 3 * (town == "Quito") + (row * 7 % 13 - 6)
        text += f"{x:.3f},{town},{('high' if y > 11 else 'low') if classes else round(y, 3)}\n"
    return text


def add(store, model, name=None):
    """Put a copy of a model in a store, with a sample, and give its id."""
    new = NewModel.of(model, sample=model.rows)
    store.add(new, name)
    return new.id


def ok(response, status=200):
    assert response.status_code == status, response.text[:500]
    return response.json() if response.content else None


def refusal(response, status, code=None):
    error = ok(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert error["status"] == status and error["title"] and error["detail"]
    assert code in (None, error["code"]), error
    return error


def until(check, seconds=PATIENCE_SECONDS, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"not so after {seconds} seconds"
        time.sleep(pause)
    return result


def ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def program(name):
    """The path of another's program. Without it the test is skipped, or fails in CI."""
    if path := shutil.which(name) or shutil.which(name, path="/usr/sbin"):
        return path
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return give_up(f"This test needs `{name}` on PATH.")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    """A server whose store, temporary files and log are under `home`. Keywords are settings, such as `max_queue=1`.

    `before` is Python to run in the server first, to change a constant of `serve`, `service`, `cache` or `pool`.
    """

    def __init__(self, home, *, command=(FITLINE, "serve"), before=None, env=None, **settings):
        if before:
            imports = "from app import cli, service; from app.store import cache; from app.workers import pool"
            imports += "; from app.commands import serve"
            command = [sys.executable, "-c", f"{imports}; {before}; cli.main()", "serve"]
        self.home, self.store, self.temp, self.port = home, home / "store", home / "temp", free_port()
        self.temp.mkdir(parents=True, exist_ok=True)
        self.url, self.log = f"http://127.0.0.1:{self.port}", home / f"{self.port}.log"
        self._command = [*command, "--port", str(self.port)]
        self._env = {name: value for name, value in os.environ.items() if not name.startswith(("FITLINE_", "AWS_"))}
        self._env |= {
            f"FITLINE_{name.upper()}": str(value) for name, value in {"store": self.store, **settings}.items()
        }
        self._env |= {"TMPDIR": str(self.temp), **(env or {})}
        self._headers = {"Authorization": f"Bearer {settings['api_key']}"} if "api_key" in settings else {}

    def __enter__(self):
        self.http = httpx.Client(
            base_url=self.url, headers=self._headers, timeout=PATIENCE_SECONDS, trust_env=False, verify=False
        )
        with self.log.open("wb") as log:
            self.process = psutil.Popen(
                self._command, env=self._env, cwd=self.home, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        try:
            until(self._is_up)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        self.http.close()

    def _is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(httpx.TransportError):
            return self.http.get("/health").is_success

    def children(self):
        return [child for child in self.process.children(recursive=True) if not ended(child)]

    def kill(self):
        if self.process.poll() is None:
            for process in [self.process, *self.children()]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait()

    def events(self, event):
        lines = (json.loads(text) for text in self.log.read_text().splitlines() if text.startswith("{"))
        return [entry for entry in lines if entry["event"] == event]

    def upload(self, path, table, /, filename="table.csv", **fields):
        return self.http.post(path, files={"file": (filename, table)}, data=fields)

    def train(self, table=None, /, **fields):
        return ok(self.upload("/train", table or line(), **fields), 201)

    def predict(self, reference, rows=({"x": 2},), **options):
        return self.http.post("/predict", json={"model_id": reference, "rows": rows, **options})

    def model_ids(self):
        return [model["id"] for model in ok(self.http.get("/models?limit=1000"))["models"]]

    def job(self, job_id):
        return ok(self.http.get(f"/jobs/{job_id}"))

    def outcome(self, job_id):
        return until(lambda: (job := self.job(job_id))["status"] not in ("queued", "running") and job)

    def start_endless(self, **fields):
        return ok(self.upload("/train", line(rows=10_000), background=True, **ENDLESS, **fields), 202)["id"]

    @contextmanager
    def endless(self, **fields):
        """A job that is running in a worker, and is cancelled on exit."""
        job_id = self.start_endless(**fields)
        try:
            until(lambda: self.job(job_id)["progress"] > 0)
            yield job_id
        finally:
            with suppress(httpx.TransportError):
                self.http.delete(f"/jobs/{job_id}")

    @contextmanager
    def raw_post(self, path, sent, length, headers=None):
        """A connection that has declared `length` bytes of a form and sent only `sent`."""
        fields = {"Host": f"127.0.0.1:{self.port}", "Content-Length": length, **FORM, **(headers or {})}
        head = f"POST {path} HTTP/1.1\r\n" + "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        with socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE_SECONDS) as connection:
            connection.sendall(head.encode() + b"\r\n" + sent)
            yield connection

    def status_before_body(self, path, headers=None):
        with self.raw_post(path, FORM_HEAD, 2**40, headers) as connection:
            return int(connection.recv(100).split()[1])

    def metric(self, name, **labels):
        text = self.http.get("/metrics", headers={"Connection": "close"}).text
        samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())
