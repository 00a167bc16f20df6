"""Beyond memory and beyond one machine. It writes 3.5 GB of files, spills as much, and needs 5 GB of memory."""

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from dask_ml.linear_model import LinearRegression, LogisticRegression
from distributed import Client, wait

from benchmarks import servers
from benchmarks.harness import Result, agree, fastest, race
from benchmarks.servers import LOOPBACK, Server, free_port
from fitline.executors.cluster import connect
from fitline.fit.terms import unpenalised_terms
from fitline.options import TrainOptions
from fitline.prepare.training_set import prepare
from fitline.read.grid import Limits
from fitline.read.sources.files import read_files
from fitline.read.sources.folder import Folder
from fitline.read.sources.paths import find
from fitline.solvers.gram_problem import pose
from fitline.solvers.penalty import Penalty

FILES, FILE_ROWS = 40, 500_000
FEATURES = [f"x{number}" for number in range(20)]
ALL, QUARTER = "*", "0*"  # the first ten files
BUDGET_MB = 512
PASSES = 50


def run(folder: Path) -> Iterator[Result]:
    write_lake(folder / "lake")
    yield from spilling(folder)
    yield from on_dask(folder)


def write_lake(lake: Path) -> None:
    """Twenty correlated features, and a target named after each family."""
    lake.mkdir()
    rng = np.random.default_rng(0)
    slopes = rng.normal(scale=0.3, size=len(FEATURES))
    for number in range(FILES):
        x = (rng.normal(size=(len(FEATURES), FILE_ROWS)) + rng.normal(size=FILE_ROWS)).T / 2**0.5
        eta = x @ slopes
        targets = {"linear": eta + rng.normal(size=FILE_ROWS), "logistic": (eta + rng.logistic(size=FILE_ROWS) > 0) * 1}
        frame = pd.DataFrame(x, columns=FEATURES).assign(**targets)
        frame.to_parquet(lake / f"{number:02}.parquet", compression=None, use_dictionary=False)


def serve(folder: Path, **env: str) -> Server:
    return servers.fitline(folder, None, FITLINE_SOURCES=json.dumps({"lake": str(folder / "lake")}), **env)


def train(server: Server, family: str, path: str, **fields: str) -> Any:
    form = urlencode({"source": "lake", "path": path, "target": family, "features": ",".join(FEATURES), **fields})
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    return json.loads(server.call("POST", "/train", form.encode(), headers=headers))


def slopes_of(model: Any) -> Any:
    return np.array([term["estimate"] for term in model["coefficients"][1:]])


def spilling(folder: Path) -> Iterator[Result]:
    with (
        serve(folder, FITLINE_MEMORY_MB=str(BUDGET_MB)) as small,
        serve(folder, FITLINE_MEMORY_MB="16384") as large,
    ):
        for family in "linear", "logistic":
            contenders = {
                "quarter": partial(train, small, family, QUARTER),
                "spilled": partial(train, small, family, ALL),
                "memory": partial(train, large, family, ALL),
            }
            (quarter, _), (spilled, found), (memory, expected) = race(contenders, rounds=2, budget=5).values()
            agree(f"{family}, spilled", error := abs(slopes_of(found) - slopes_of(expected)).max(), 1e-10)
            note = f"A quarter of the rows: {quarter:.3g} s. Largest difference in a slope: {error:.0e}"
            work = f"{family.capitalize()}, 20,000,000 x 20, within {BUDGET_MB} MB"
            yield Result(work, spilled, memory, "fitline in memory", None, note=note)
        peaks = small.peak_mib(), large.peak_mib()
        yield Result("Peak memory for those, all processes", *peaks, "fitline in memory", None, "MiB")


def dask_process(folder: Path, *arguments: object) -> Server:
    """A scheduler or a worker. With no dashboard, that port serves only its health and metrics."""
    port = free_port()
    local = ["--host", LOOPBACK, "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:{port}"]
    return Server(
        [sys.executable, "-m", "dask", *arguments, *local], port, folder, "/health", None, OMP_NUM_THREADS="1"
    )


def on_dask(folder: Path) -> Iterator[Result]:
    """From the files to the model, on 5,000,000 rows. Each worker has one thread."""
    address = f"tcp://{LOOPBACK}:{(port := free_port())}"
    worker = partial(dask_process, folder, "worker", address, "--nthreads", 1, "--memory-limit", 0, "--no-nanny")
    with ExitStack() as stack:
        stack.enter_context(dask_process(folder, "scheduler", "--port", port))
        stack.enter_context(worker())
        client = stack.enter_context(Client(address))
        server = stack.enter_context(serve(folder, FITLINE_DASK_SCHEDULER=address))
        ours = partial(train, server, path=QUARTER, validation="none")
        client.wait_for_workers(1)
        alone = race({"fitline": partial(ours, "logistic")}, rounds=2, budget=20)["fitline"][0]
        stack.enter_context(worker())
        client.wait_for_workers(2)
        for family in "linear", "logistic":
            rivals = {f"dask-ml {solver}": partial(rival, folder, family, solver) for solver in ("newton", "lbfgs")}
            times = race({"fitline": partial(ours, family), **rivals}, rounds=3, budget=7)
            (seconds, model), (theirs, name) = times["fitline"], fastest(times)
            agree(f"{family} on Dask", error := abs(slopes_of(model) - times[name][1]).max(), 1e-3)
            note = f"Largest difference in a slope: {error:.0e}"
            yield Result(f"{family.capitalize()}, 5,000,000 x 20, two workers", seconds, theirs, name, 2, note=note)
        yield Result("The logistic fit, two workers against one", seconds, alone, "one worker", None)
        yield one_pass(folder, address)


def rival(folder: Path, family: str, solver: str) -> Any:
    """With no penalty, and its rows kept in the workers' memory."""
    frame = dd.read_parquet(str(folder / "lake" / QUARTER), columns=[*FEATURES, family]).persist()
    x, y = (frame[columns].to_dask_array(lengths=True).persist() for columns in (FEATURES, family))
    wait([x, y])
    estimator = LinearRegression if family == "linear" else LogisticRegression
    return estimator(solver=solver, C=1e12).fit(x, y).coef_


def one_pass(folder: Path, address: str) -> Result:
    """The loss and its gradient. Traffic is all that crosses the loopback interface meanwhile, by every hop."""
    place, options = Folder(folder / "lake"), TrainOptions(target="logistic", features=FEATURES)
    with connect(address) as cluster:
        table = read_files(place, find(place, QUARTER), options, Limits(), cluster, lambda stage, share: None)
        data = prepare(table, options, []).data
        problem = pose(data, unpenalised_terms(data), Penalty())
        theta, before = problem.null, psutil.net_io_counters(pernic=True)["lo"].bytes_sent
        seconds = race({"passes": lambda: [problem.at(theta) for _ in range(PASSES)]}, rounds=1)["passes"][0]
        sent = psutil.net_io_counters(pernic=True)["lo"].bytes_sent - before
        idle = race({"pass": lambda: data.blocks.reduce(len)}, rounds=10)["pass"][0]
    note = f"A pass takes {1000 * seconds / PASSES:.0f} ms, and one that computes nothing {1000 * idle:.0f} ms"
    held = data.rows * 8 * (len(FEATURES) + 1)
    return Result("Traffic in one pass over those rows", sent / PASSES / 1e3, held / 1e3, "the rows", None, "kB", note)
