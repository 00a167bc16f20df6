"""Every feature through HTTP, Python and the command line, on a small, a large, a ten times larger and a wide table.

There is no rival here. It shows what an interface adds, and whether time grows faster than the rows.
"""

import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import fitline
from benchmarks import data, servers
from benchmarks.data import MILLION
from benchmarks.harness import Contender, race
from benchmarks.servers import Server

COMMAND = Path(sys.executable).with_name("fitline")
SIZES = ((1000, 12), (100_000, 12), (MILLION, 12), (10_000, 500))  # rows, and columns of numbers
HEADER = (
    "| Seconds: HTTP, Python, command | 1,000 rows | 100,000 | 1,000,000 | 10,000 x 500 |\n"
    "| --- | --- | --- | --- | --- |"
)


@dataclass(frozen=True)
class Timings:
    work: str
    by_size: list[list[float]]  # for each size, each interface's seconds

    def row(self) -> str:
        cells = (", ".join(f"{seconds:.2g}" for seconds in times) for times in self.by_size)
        return f"| {self.work} | {' | '.join(cells)} |"


def run(folder: Path) -> Iterator[Timings]:
    timings: dict[str, list[list[float]]] = {}
    with servers.fitline(folder) as server:
        for rows, width in SIZES:
            file = data.write_csv(_table(rows, width), folder / "table.csv")
            for work, interfaces in _features(server, file).items():
                times = race(dict(zip(("HTTP", "Python", "command"), interfaces, strict=True)), rounds=2, budget=2)
                timings.setdefault(work, []).append([seconds for seconds, _ in times.values()])
    return (Timings(work, by_size) for work, by_size in timings.items())


def _table(rows: int, width: int) -> pd.DataFrame:
    """Numbers, of which one has gaps and one a curve, three categories and a date."""
    rng = np.random.default_rng(1)
    table = data.table("linear", rows, width, levels=(5, 20, 50))
    y = table.pop("y") + np.sin(100 * table.x0)
    table["x1"] = table.x1.mask(rng.random(rows) < 0.05)
    days = pd.date_range("2021-01-01", periods=1000).strftime("%Y-%m-%d")
    return table.assign(day=days[rng.integers(0, len(days), rows)], y=y.round(4))


def _features(server: Server, file: Path) -> dict[str, list[Contender]]:
    model, saved, out = fitline.train(file), file.with_name("model.json"), file.with_name("out")
    model.save(saved)
    route = f"/models/{server.upload('/train', file)['id']}"

    def command(*words: object) -> Contender:
        return partial(subprocess.run, [COMMAND, *words], check=True, capture_output=True)

    def post(path: str, **fields: str) -> Contender:
        return partial(server.send_file, path, file, **fields)

    def training(**options: str) -> list[Contender]:
        flags = [f"--{name}={value}" for name, value in options.items()]
        return [post("/train", **options), partial(fitline.train, file, **options), command("train", file, *flags)]

    def with_model(name: str, **options: float | str) -> list[Contender]:
        fields = {option: str(value) for option, value in options.items()}
        flags = [f"--{option}={value}" for option, value in options.items()]
        in_python = partial(getattr(model, name), file, **options)
        return [post(f"{route}/{name}", **fields), in_python, command(name, saved, file, *flags)]

    return {
        "Inspect": [post("/inspect"), partial(fitline.inspect, file), command("inspect", file)],
        "Train": training(),
        "With `shape=auto`": training(shape="auto"),
        "With `cluster`": training(cluster="c2"),
        "Score a file": with_model("predict"),
        "With `interval` and `reasons`": with_model("predict", interval=0.95, reasons=3),
        "Evaluate, `by` a category": with_model("evaluate", by="c0"),
        "Drift": with_model("drift"),
        "Retrain": with_model("retrain"),
        "Report": [
            partial(server.call, "GET", f"{route}/report"),
            partial(model.report, out),
            command("report", saved, "-o", out),
        ],
        "SQL": [partial(server.call, "GET", f"{route}/sql"), model.sql, command("sql", saved)],
    }
