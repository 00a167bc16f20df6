"""What clustered standard errors add to a training: the same file and features, with and without `cluster`."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import data
from benchmarks.data import MILLION
from benchmarks.harness import Result, race
from fitline.model.file import Model
from fitline.options import TrainOptions
from fitline.read.grid import File
from fitline.read.pipeline import read_table
from fitline.workflows.train import train

A_FIFTH_MORE = 1 / 1.2


def trained(path: Path, options: TrainOptions, processor_seconds: list[float]) -> Model:
    started = time.process_time()
    model = train(read_table(File(path), options), options).model
    processor_seconds.append(time.process_time() - started)
    return model


def run(folder: Path) -> Iterator[Result]:
    def case(work: str, frame: pd.DataFrame, count: int, order: str, as_labels: bool = False) -> Result:
        firms = np.arange(MILLION) * count // MILLION
        if order == "shuffled":
            np.random.default_rng(1).shuffle(firms)
        column = np.char.add("F", firms.astype(str)) if as_labels else firms
        path = data.write_csv(frame.assign(firm=column), folder / "table.csv")
        clustered: list[float] = []
        classic: list[float] = []
        contenders = {
            "clustered": partial(trained, path, TrainOptions(target="y", cluster="firm"), clustered),
            "classic": partial(trained, path, TrainOptions(target="y", exclude=["firm"]), classic),
        }
        times = race(contenders, rounds=5, budget=12)
        seconds, model = times["clustered"]
        if model.clusters != count or model.coefficients[1]["std_error"] is None:
            raise SystemExit(f"{work} has no clustered errors")
        clusters = f"{count:,} {order} clusters{' with labels' if as_labels else ''}"
        note = f"Processor time {min(clustered):.2f} s against {min(classic):.2f}"
        return Result(
            f"{work}, {clusters}", seconds, times["classic"][0], "with classic errors", A_FIFTH_MORE, note=note
        )

    for family in "linear", "logistic":
        numbers = data.table(family, MILLION)
        levels = data.table(family, MILLION, 10, levels=(500, 200, 50))
        for shape, frame in ("20 numbers", numbers), ("10 numbers and 750 levels", levels):
            work = f"{family.capitalize()}, {shape}"
            yield case(work, frame, 1000, "shuffled")
            yield case(work, frame, 100_000, "sorted")
            if family == "linear":
                yield case(work, frame, 100_000, "shuffled", as_labels=True)
                yield case(work, frame, MILLION, "shuffled")
