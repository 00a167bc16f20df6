"""`shape=auto` on a large synthetic table, from file to model and for one row. Needs `wrk`, and R with mgcv."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error

import fitline
from benchmarks import servers
from benchmarks.data import write_csv
from benchmarks.harness import Result, race
from benchmarks.serving import NUMPY, Call, encode, on_core_1

ROWS, TEST_ROWS = 400_000, 100_000
NUMBERS = [f"x{place}" for place in range(15)]
LEVELS = {"c0": 4, "c1": 12, "c2": 40}
BAM = """
suppressMessages({ library(mgcv); library(data.table) })
arguments <- commandArgs(TRUE)
seconds <- system.time({
  rows <- fread(arguments[1], stringsAsFactors = TRUE)
  fit <- bam(as.formula(arguments[3]), data = rows, discrete = TRUE, nthreads = parallel::detectCores())
})[["elapsed"]]
test <- fread(arguments[2], stringsAsFactors = TRUE)
cat(seconds, sqrt(mean((predict(fit, test) - test$y)^2)))
"""


def bent_table(rows: int, seed: int) -> pd.DataFrame:
    """Smooth curves, a step, a kink, two pairs and five idle numbers, with noise of spread 1."""
    rng = np.random.default_rng(seed)
    draws = (lambda: rng.normal(size=rows), lambda: rng.uniform(-2, 2, rows), lambda: rng.lognormal(0, 0.7, rows))
    x = pd.DataFrame({name: draws[place % 3]() for place, name in enumerate(NUMBERS)}).round(3)
    codes = {name: rng.integers(count, size=rows) for name, count in LEVELS.items()}
    curves = np.sin(2 * x.x0) + x.x1**2 / 2 + np.log(x.x2) + (x.x3 > 0.5) + 0.3 * x.x5 + abs(x.x7) + np.tanh(2 * x.x9)
    pairs = x.x4 * x.x6 / 2 + (codes["c0"] == 1) * x.x10 / 2
    levels = (np.cos(codes["c1"]) + np.sin(codes["c2"])) / 2
    y = curves + pairs + levels + rng.normal(size=rows)
    return x.assign(**{name: np.char.add("L", own.astype(str)) for name, own in codes.items()}, y=y.round(3))


def run(folder: Path) -> Iterator[Result]:
    test = bent_table(TEST_ROWS, seed=1)
    file = write_csv(bent_table(ROWS, seed=0), folder / "large.csv")
    fitline.train(test[:2000], shape="auto")  # loads the compiled kernels
    times = race({"fitline": lambda: fitline.train(file, shape="auto"), "LightGBM": lambda: _boost(file)}, 3, 30)
    (seconds, model), (boosted_seconds, booster) = times.values()
    error = root_mean_squared_error(test.y, model.predict(test).prediction)

    work = "File to model, 400,000 x 18"
    rows = test.drop(columns="y").astype(dict.fromkeys(LEVELS, "category"))
    boosted_error = root_mean_squared_error(test.y, booster.predict(rows))
    yield Result(work, seconds, boosted_seconds, "LightGBM", 2, note=f"Error {error:.3f} against {boosted_error:.3f}")
    bam_seconds, bam_error = _bam(file, write_csv(test, folder / "test.csv"), model)
    yield Result(work, seconds, bam_seconds, "`mgcv::bam`", 2, note=f"Error {error:.3f} against {bam_error:.3f}")
    yield _one_row(folder, model, test)


def _boost(file: Path) -> lightgbm.Booster:
    """Default settings, stopped early on a fifth of the rows."""
    table = pd.read_csv(file, dtype=dict.fromkeys(LEVELS, "category"))
    y = table.pop("y")
    cut = len(table) * 4 // 5
    training = lightgbm.Dataset(table[:cut], y[:cut])
    held_out = training.create_valid(table[cut:], y[cut:])
    stop = lightgbm.early_stopping(50, verbose=False)
    return lightgbm.train({"verbose": -1}, training, 5000, valid_sets=[held_out], callbacks=[stop])


def _bam(file: Path, test: Path, model: fitline.Model) -> tuple[float, float]:
    """Its seconds and its error. It is told the pairs that fitline had to find, and does no validation."""
    terms = [*(f"s({name}, bs = 'cr', k = 20)" for name in NUMBERS), *LEVELS]
    for effect in model.to_dict()["effects"]:
        labels = [column for column in effect["columns"] if column in LEVELS]
        numbers = [column for column in effect["columns"] if column not in LEVELS]
        if len(numbers) == 2:
            terms.append(f"ti({', '.join(numbers)})")
        elif len(labels) == 2:
            terms.append(f"s({', '.join(labels)}, bs = 're')")
        elif labels and numbers:
            terms.append(f"s({numbers[0]}, by = {labels[0]}, bs = 'cr')")
    command = ["Rscript", "-e", BAM, file, test, f"y ~ {' + '.join(terms)}"]
    output = subprocess.check_output(command, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})  # bam has its own threads
    seconds, error = map(float, output.split())
    return seconds, error


def _one_row(folder: Path, model: fitline.Model, test: pd.DataFrame) -> Result:
    """The rival has a straight model of as many plain numbers."""
    row = test.drop(columns="y")[:1]
    numbers = np.random.default_rng(0).normal(size=(100, row.shape[1]))
    estimator = LinearRegression().fit(numbers, test.y[:100])
    model.save(folder / "curved.json")
    with on_core_1(), servers.fitline(folder, 0) as ours, servers.by_hand(folder, estimator, 0) as theirs:
        stored = json.loads(ours.call("POST", "/models", folder / "curved.json"))
        body = encode(model_id=stored["id"], rows=row.to_dict("records"))
        calls = (
            Call(ours, "/predict", body).check(model.predict(row).prediction.to_numpy()),
            Call(theirs, "/arrays", encode(rows=numbers[:1].tolist())),
        )
        time.sleep(3)  # the workers warm up on the same core
        rates = np.max([[call.load()[0] for call in calls] for _ in range(3)], axis=0)
    return Result("One row of that model, with 3 labels", *rates, NUMPY, 2, "requests/s")
