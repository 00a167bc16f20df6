"""`import fitline` on DataFrames against statsmodels, and the command line against a script."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression

import fitline
from benchmarks.data import MILLION, standard, write_csv
from benchmarks.harness import Result, agree, fastest, race

COMMAND = Path(sys.executable).with_name("fitline")
SCRIPT = """
import pickle, sys
import pandas as pd
from sklearn.linear_model import LinearRegression

table = pd.read_csv(sys.argv[1])
model = LinearRegression().fit(table.drop(columns="y"), table.y)
with open(sys.argv[2], "wb") as file:
    pickle.dump(model, file)
"""
CALLS = 200  # of one row, timed together


def run(folder: Path) -> Iterator[Result]:
    for family in "linear", "logistic":
        yield _training(family, standard(family, MILLION))
    yield from _predicting(standard("linear", MILLION))
    for rows in 1000, 600_000:
        yield _command(write_csv(standard("linear", rows), folder / "table.csv"), rows)


def _training(family: str, table: pd.DataFrame) -> Result:
    rival = sm.OLS if family == "linear" else sm.Logit

    def theirs() -> np.ndarray:
        options = {} if family == "linear" else {"disp": False}
        return rival(table.y, sm.add_constant(table.drop(columns="y"))).fit(**options).bse.to_numpy()

    name = f"statsmodels {rival.__name__}"
    times = race({"fitline": lambda: fitline.train(table).coefficients.std_error.to_numpy(), name: theirs})
    agree("Standard errors", abs(times["fitline"][1] / times[name][1] - 1).max(), 1e-6)
    return Result(f"`train`, {family}, 1,000,000 x 20", times["fitline"][0], *fastest(times), target=2)


def _predicting(table: pd.DataFrame) -> Iterator[Result]:
    rows = table.drop(columns="y")
    model = fitline.train(table)
    rival = LinearRegression().fit(rows, table.y)

    times = race({"fitline": lambda: model.predict(rows).prediction, "scikit-learn": lambda: rival.predict(rows)})
    agree("Predictions", abs(times["fitline"][1] - times["scikit-learn"][1]).max(), 1e-8)
    yield Result("`predict`, 1,000,000 x 20", times["fitline"][0], *fastest(times), target=None)

    row, records = rows[:1], rows[:1].to_dict("records")
    calls = {
        "one row of a DataFrame": (lambda: model.predict(row), lambda: rival.predict(row)),
        "one row as a dict": (lambda: model.predict(records), lambda: rival.predict(pd.DataFrame(records))),
    }
    for work, (ours, theirs) in calls.items():
        times = race({"fitline": partial(_repeat, ours), "scikit-learn": partial(_repeat, theirs)})
        milliseconds = [1000 * seconds / CALLS for seconds, _ in times.values()]
        yield Result(f"`predict`, {work}", *milliseconds, "scikit-learn", target=None, unit="ms")


def _repeat(call) -> None:
    for _ in range(CALLS):
        call()


def _command(path: Path, rows: int) -> Result:
    process = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    ours = [COMMAND, "train", path, "-o", path.with_name("model.json")]
    theirs = [sys.executable, "-c", SCRIPT, path, path.with_name("model.pickle")]
    times = race({"fitline": partial(process, ours), "pandas + scikit-learn": partial(process, theirs)})
    return Result(f"`fitline train`, {rows:,} x 20, the whole process", times["fitline"][0], *fastest(times), target=2)
