"""A model after training: drift and evaluation beside the reading alone, Evidently's drift, and what reasons cost."""

import json
import os
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import fitline
from benchmarks.data import MILLION, standard, write_csv
from benchmarks.harness import Result, agree, fastest, race
from benchmarks.servers import HERE, environment
from fitline.model.file import Model
from fitline.model.prediction import PredictOptions
from fitline.options import ReadOptions
from fitline.read.grid import File
from fitline.read.pipeline import read_table
from fitline.workflows.score import score_file

TRAINING_ROWS = 10_000
CHANGED = "x3"  # whose units change


def run(folder: Path) -> Iterator[Result]:
    table = standard("linear", TRAINING_ROWS + MILLION)
    training = write_csv(table[:TRAINING_ROWS], folder / "training.csv")
    new = table[TRAINING_ROWS:].drop(columns="y")
    new[CHANGED] = (new[CHANGED] * 2.2).round(6)
    path = write_csv(new, folder / "new.csv")
    model = fitline.train(training)
    yield from _drift(model, training, path, new)
    yield from _reasons(model.file, path, folder / "scored.csv")
    yield from evaluation(folder)


def _drift(model: fitline.Model, training: Path, path: Path, new: pd.DataFrame) -> Iterator[Result]:
    times = race({"fitline": lambda: model.drift(path), "reading alone": lambda: read_table(File(path)).rows}, 9)
    seconds, found = times["fitline"]
    yield Result("Drift of a CSV, 1,000,000 x 20", seconds, *fastest(times), 1 / 1.5)

    frame_seconds, _ = race({"fitline": lambda: model.drift(new)})["fitline"]
    command = [
        environment("evidently", "pandas<3") / "bin" / "python",
        HERE / "rivals" / "evidently_drift.py",
        training,
        path,
    ]
    quiet = os.environ | {"DO_NOT_TRACK": "1"}
    theirs = json.loads(subprocess.run(command, env=quiet, check=True, stdout=subprocess.PIPE).stdout)
    ours = [column.name for column in found.columns if column.drifted]
    agree("The columns that drifted", not ours == theirs["drifted"] == [CHANGED], 0)
    yield Result("Drift of a CSV, 1,000,000 x 20", seconds, theirs["file"], "pandas + Evidently", 5)
    yield Result("Drift of a DataFrame, 1,000,000 x 20", frame_seconds, theirs["frame"], "Evidently", 5)


def evaluation(folder: Path) -> Iterator[Result]:
    for kind in "linear", "logistic":
        table = standard(kind, TRAINING_ROWS + MILLION)
        model = fitline.train(table[:TRAINING_ROWS])
        other = fitline.train(table[:TRAINING_ROWS], exclude=[CHANGED])
        path = write_csv(table[TRAINING_ROWS:], folder / "labelled.csv")
        reading = partial(read_table, File(path))
        for options, note in ({}, ""), ({"by": CHANGED, "against": other}, "With `by` and `against`"):
            times = race({"fitline": partial(model.evaluate, path, **options), "reading alone": reading}, 9)
            work = f"Evaluate a {kind} model on a CSV, 1,000,000 x 20"
            yield Result(work, times["fitline"][0], *fastest(times), 1 / 1.5, note=note)


def _reasons(model: Model, path: Path, out: Path) -> Iterator[Result]:
    for keep, work in (None, "Score a CSV"), ([], "Score a CSV, echoing no column,"):

        def score(reasons: int, keep: list[str] | None = keep) -> None:
            score_file(model, File(path), ReadOptions(), out, keep=keep, asked=PredictOptions(reasons=reasons))

        times = race({"fitline": lambda: score(3), "no reasons": lambda: score(0)}, budget=12)
        yield Result(f"{work} with 3 reasons, 1,000,000 x 20", times["fitline"][0], *fastest(times), 1 / 2)
