"""Starting fitline and its rivals on loopback, and calling them with a client that costs next to nothing."""

import http.client
import json
import os
import random
import socket
import subprocess
import sys
import time
import venv
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Self

import joblib
import psutil
from sklearn.linear_model import LinearRegression

HERE = Path(__file__).parent
LOOPBACK = "127.0.0.1"
JSON = {"Content-Type": "application/json"}
COMPILING_AFTER_SECONDS = 3  # by when fitline has begun to compile any kernels that it lacks


def free_port(beside: bool = False) -> int:
    """With `beside`, the next port is free too."""
    for port in random.sample(range(20_000, 30_000), 100):  # below those that the system lends to clients
        with suppress(OSError):
            for each in range(port, port + 1 + beside):
                socket.create_server((LOOPBACK, each)).close()
            return port
    raise SystemExit("No port is free.")


class Server:
    """A server and its children, which end with the `with` block. `ready` is the path that answers once it is up."""

    def __init__(
        self, command: Sequence[object], port: int, folder: Path, ready: str, core: int | None, **env: str
    ) -> None:
        self.port, self.folder, self.ready = port, folder, ready
        self.command = [*(() if core is None else ("taskset", "-c", str(core))), *map(str, command)]
        self.env = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")} | env

    def __enter__(self) -> Self:
        self.started = time.perf_counter()
        with (self.folder / "server.log").open("w") as log:
            self.process = psutil.Popen(self.command, cwd=self.folder, env=self.env, stdout=log, stderr=log)
        while self.process.poll() is None and time.perf_counter() < self.started + 60:
            with suppress(OSError, http.client.HTTPException):
                self.call("GET", self.ready, headers={})
                return self
            time.sleep(0.005)
        self.__exit__()
        raise SystemExit(f"{self.command} did not start:\n{(self.folder / 'server.log').read_text()[-2000:]}")

    def __exit__(self, *_: object) -> None:
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()

    def family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)] if self.process.poll() is None else []

    def wait_until_idle(self) -> None:
        """Until its workers, which share its core, have warmed up and compiled any kernels."""
        time.sleep(max(0, self.started + COMPILING_AFTER_SECONDS - time.perf_counter()))
        while True:
            with suppress(psutil.NoSuchProcess):
                before = self._processor_seconds()
                time.sleep(1)
                if abs(self._processor_seconds() - before) < 0.03:
                    return

    def _processor_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.family())

    def peak_mib(self) -> float:
        """The sum of every process's high-water mark."""
        lines = (
            line for process in self.family() for line in Path(f"/proc/{process.pid}/status").read_text().splitlines()
        )
        return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024

    def call(self, method: str, path: str, *parts: bytes | Path, headers: Mapping[str, str] = JSON) -> bytes:
        length = sum(part.stat().st_size if isinstance(part, Path) else len(part) for part in parts)
        with closing(http.client.HTTPConnection(LOOPBACK, self.port, timeout=600)) as connection:
            connection.request(method, path, headers={**headers, "Content-Length": str(length)})
            for part in parts:
                if isinstance(part, Path):
                    with part.open("rb") as file:
                        connection.sock.sendfile(file)
                else:
                    connection.sock.sendall(part)
            reply = connection.getresponse()
            if reply.status >= 300:
                raise http.client.HTTPException(f"{path}: {reply.status} {reply.read()[:300]!r}")
            return reply.read()

    def upload(self, path: str, file: Path, **fields: str) -> Any:
        return json.loads(self.send_file(path, file, **fields))

    def send_file(self, path: str, file: Path, **fields: str) -> bytes:
        field = "--edge\r\nContent-Disposition: form-data; name={}\r\n\r\n"
        head = "".join(field.format(name) + f"{value}\r\n" for name, value in fields.items())
        head += field.format(f'file; filename="{file.name}"')
        headers = {"Content-Type": "multipart/form-data; boundary=edge"}
        return self.call("POST", path, head.encode(), file, b"\r\n--edge--\r\n", headers=headers)


def fitline(folder: Path, core: int | None = None, **env: str) -> Server:
    port = free_port()
    command = [Path(sys.executable).with_name("fitline"), "serve", "--port", port, "--store", "store"]
    return Server(command, port, folder, "/health", core, **env)


def by_hand(folder: Path, estimator: Any = None, core: int | None = None) -> Server:
    joblib.dump(estimator or LinearRegression(), folder / "model.joblib")
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "by_hand:app", "--app-dir", HERE / "rivals", "--no-access-log"]
    return Server([*command, "--port", port], port, folder, "/docs", core)


def mlserver(folder: Path, estimator: Any, core: int | None) -> Server:
    joblib.dump(estimator, folder / "model.joblib")
    ports = {f"{kind}_port": free_port() for kind in ("http", "grpc", "metrics")}
    settings = {"host": LOOPBACK, "debug": False, "parallel_workers": 0, **ports}  # its quickest set-up on one core
    model = {"name": "linear", "implementation": "mlserver_sklearn.SKLearnModel", "parameters": {"uri": "model.joblib"}}
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "model-settings.json").write_text(json.dumps(model))
    program = environment("mlserver", "mlserver-sklearn") / "bin" / "mlserver"
    return Server([program, "start", "."], ports["http_port"], folder, "/v2/models/linear/ready", core)


def environment(*packages: str) -> Path:
    """A rival's own virtual environment, made on first use: its pins conflict with fitline's."""
    folder = Path(sys.prefix, "rivals", packages[0])
    if not (folder / "ready").exists():
        venv.create(folder, with_pip=True)
        subprocess.run([folder / "bin" / "python", "-m", "pip", "install", "--quiet", *packages], check=True)
        (folder / "ready").touch()
    return folder
