"""From the first byte of an upload to the model, over HTTP, with default options and both cores."""

import json
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks import data, servers
from benchmarks.data import MILLION
from benchmarks.harness import Result, agree, fastest, race
from benchmarks.rivals import h2o
from benchmarks.servers import Server
from fitline.read.grid import File
from fitline.read.pipeline import read_table
from fitline.workflows.train import train

BY_HAND = "FastAPI + pandas + scikit-learn"


def run(folder: Path) -> Iterator[Result]:
    with ExitStack() as stack:
        running = {
            "fitline": stack.enter_context(servers.fitline(folder)),
            BY_HAND: stack.enter_context(servers.by_hand(folder)),
        }
        if shutil.which("java"):
            running["H2O"] = stack.enter_context(h2o.server(folder))
        for family in "linear", "logistic":
            yield small(folder, family, running)
        for family in "linear", "logistic":
            yield from large(folder, family, running)
        peaks = {name: (server.peak_mib(), None) for name, server in running.items()}
        yield Result("Peak memory for those, all processes", peaks["fitline"][0], *fastest(peaks), 2, "MiB")
    for decimals in 3, None:
        yield from other_digits(folder, decimals)
    yield text(folder)


def trainer(name: str, server: Server, file: Path, family: str) -> Callable[[], Any]:
    """A function that trains, and gives the slopes."""
    if name == "fitline":
        return lambda: [term["estimate"] for term in server.upload("/train", file)["coefficients"][1:]]
    if name == BY_HAND:
        return lambda: server.upload(f"/train?kind={family}", file)["slopes"]
    return partial(h2o.train, server, file, family)


def compare(
    file: Path, family: str, frame: pd.DataFrame, running: dict[str, Server]
) -> tuple[dict[str, Any], dict[str, float]]:
    """Everyone's time, and how far each one's slopes are from a tight fit's."""
    rows = len(frame)
    data.write_csv(frame, file)
    os.sync()  # or the system writes it out in the middle of the race
    oracle = (
        LinearRegression() if family == "linear" else LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-13)
    )
    exact = oracle.fit(frame.drop(columns="y"), frame.y).coef_.ravel()
    pace = {"pause": 0.4} if rows > 30 else {"pause": 0.002, "in_a_row": 5}
    times = race(
        {name: trainer(name, server, file, family) for name, server in running.items()},
        rounds=8,
        budget=15,
        **pace,
    )
    errors = {name: float(abs(slopes - exact).max()) for name, (_, slopes) in times.items()}
    agree(f"{family}, {rows} rows", errors["fitline"], 1e-8)
    agree(f"{family}, {rows} rows, rivals", max(errors.values()), 0.01)
    return times, errors


def small(folder: Path, family: str, running: dict[str, Server]) -> Result:
    times, _ = compare(folder / "small.csv", family, data.standard(family, 30, 3), running)
    stores_nothing = f"{BY_HAND}, which scores and stores nothing: {1000 * times[BY_HAND][0]:.1f} ms"
    rival = "H2O" if "H2O" in times else BY_HAND
    return Result(
        f"{family.capitalize()}, 30 x 3",
        1000 * times["fitline"][0],
        1000 * times[rival][0],
        rival,
        3,
        "ms",
        stores_nothing,
    )


def large(folder: Path, family: str, running: dict[str, Server]) -> Iterator[Result]:
    times, errors = compare(file := folder / "large.csv", family, data.standard(family, MILLION), running)
    seconds, rival = fastest(times)
    note = f"Largest error in a slope: {errors['fitline']:.0e} against {errors[rival]:.0e}"
    yield Result(f"{family.capitalize()}, 1,000,000 x 20", times["fitline"][0], seconds, rival, 2, note=note)

    whole, judging = times["fitline"][0], min(judging_seconds(file) for _ in range(4))
    yield Result("The same", whole, whole - judging, "less standard errors, scores and validation", 1 / 1.3)


def other_digits(folder: Path, decimals: int | None) -> Iterator[Result]:
    """Parsing is most of the work, and a number's length decides its speed."""
    digits = f"{decimals} decimals" if decimals else "all 17 digits"
    with servers.fitline(folder) as ours, servers.by_hand(folder) as theirs:
        for family in "linear", "logistic":
            frame = data.standard(family, 600_000, 30, decimals)
            times, _ = compare(folder / "large.csv", family, frame, {"fitline": ours, BY_HAND: theirs})
            yield Result(f"{family.capitalize()}, 600,000 x 30, {digits}", times["fitline"][0], *fastest(times), 2)
        yield Result("Peak memory for those, all processes", ours.peak_mib(), theirs.peak_mib(), BY_HAND, 2, "MiB")


def judging_seconds(file: Path) -> float:
    """From the end of the fit to the finished model."""
    reached: dict[str, float] = {}
    train(read_table(File(file)), progress=lambda stage, _: reached.setdefault(stage, time.perf_counter()))
    return time.perf_counter() - reached["scoring"]


def text(folder: Path) -> Result:
    frame = data.texts(110_000)
    file, fresh = data.write_csv(frame[:100_000], folder / "texts.csv"), frame[100_000:]
    with servers.fitline(folder) as ours, servers.by_hand(folder) as theirs:
        contenders = {
            "fitline": partial(ours.upload, "/train", file, name="text"),
            "TfidfVectorizer + LogisticRegressionCV": partial(theirs.upload, "/train-text", file),
        }
        times = race(contenders, 4, budget=15)
        reply = ours.call(
            "POST", "/predict", json.dumps({"model_id": "text", "columns": {"text": list(fresh.text)}}).encode()
        )
        own = roc_auc_score(fresh.y, [p for _, p in json.loads(reply)["probabilities"]])
        other = roc_auc_score(
            fresh.y, json.loads(theirs.call("POST", "/texts", json.dumps(list(fresh.text)).encode()))["predictions"]
        )
        agree("held-out AUC of the texts", other - own, 0.002)
        note = f"Held-out AUC {own:.4f} against {other:.4f}; peak {ours.peak_mib():.0f} MiB"
    return Result("100,000 short texts", times["fitline"][0], *fastest(times), 2, note=note)
