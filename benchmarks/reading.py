"""Reading, scoring and evaluating files, called from Python."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from benchmarks.data import MILLION, standard, write_csv
from benchmarks.harness import Result, agree, fastest, race
from fitline.options import ReadOptions, TrainOptions
from fitline.read.grid import File
from fitline.read.pipeline import read_table
from fitline.workflows.evaluate import evaluate
from fitline.workflows.score import score_file
from fitline.workflows.train import train

BY_HAND = "pandas + scikit-learn"


def run(folder: Path) -> Iterator[Result]:
    yield against_pandas(folder, MILLION, 20, target=1 / 1.3)
    yield against_pandas(folder, 5000, 2000, target=None)
    yield messy_twin(folder)
    for rows in 1000, 100_000, MILLION:
        yield from using_a_model(folder, rows)


def against_pandas(folder: Path, rows: int, width: int, target: float | None) -> Result:
    path = write_csv(standard("linear", rows, width), folder / "numbers.csv")
    times = race({"fitline": lambda: read_table(File(path)).rows, "bare `read_csv`": lambda: len(pd.read_csv(path))}, 9)
    agree("rows read", max(abs(count - rows) for _, count in times.values()), 0)
    return Result(f"Read a clean CSV, {rows:,} x {width:,}", times["fitline"][0], *fastest(times), target)


def messy_twin(folder: Path) -> Result:
    rng = np.random.default_rng(0)
    days, picks = pd.date_range("2020-01-01", periods=1500), rng.integers(0, 1500, MILLION)
    table = standard("linear", MILLION, 7).assign(
        城市=rng.choice(["北京", "上海", "广州", "深圳", "成都"], MILLION),
        装修=rng.choice(["精装修", "简单装修", "毛坯"], MILLION),
    )
    clean = write_csv(table.assign(日期=days.strftime("%Y-%m-%d")[picks]), folder / "clean.csv")
    messy = write_csv(table.assign(日期=days.strftime("%d/%m/%Y")[picks]), folder / "messy.csv")
    messy.write_bytes(messy.read_text("utf-8").replace(",", ";").replace(".", ",").encode("gbk"))
    times = race({"fitline": lambda: read_table(File(messy)), "its clean twin": lambda: read_table(File(clean))})
    ours, theirs = (np.vstack(found.blocks.gather(lambda rows: rows.numbers)) for _, found in times.values())
    agree("the messy file", abs(ours - theirs).max(), 0)
    work = "Read GBK with semicolons, decimal commas, dates and labels, 1,000,000 rows"
    return Result(work, times["fitline"][0], *fastest(times), 1 / 3)


def using_a_model(folder: Path, rows: int) -> Iterator[Result]:
    table, ours, theirs = standard("linear", rows), folder / "ours.csv", folder / "theirs.csv"
    path, features, sample = write_csv(table, folder / "numbers.csv"), list(table.columns[:-1]), table.head(5000)
    model = train(read_table(File(write_csv(sample, folder / "sample.csv"))), TrainOptions()).model
    rival = LinearRegression().fit(sample[features], sample.y)

    def score_by_hand() -> None:
        frame = pd.read_csv(path)
        frame.assign(prediction=rival.predict(frame[features])).to_csv(theirs, index=False)

    times = race({"fitline": lambda: score_file(model, File(path), ReadOptions(), ours), BY_HAND: score_by_hand})
    own, other = (pd.read_csv(file, usecols=["prediction"]).prediction for file in (ours, theirs))
    agree("scoring", abs(own - other).max(), 1e-9)
    yield Result(f"Score a CSV, {rows:,} x 20", times["fitline"][0], *fastest(times), 2 if rows == MILLION else 1)

    times = race(
        {
            "fitline": lambda: evaluate(model, read_table(File(path), known=model.labelled_inputs)).metrics["r2"],
            BY_HAND: lambda: rival.score((frame := pd.read_csv(path))[features], frame.y),
        }
    )
    agree("evaluating", abs(times["fitline"][1] - times[BY_HAND][1]), 1e-9)
    yield Result(f"Evaluate on a CSV, {rows:,} x 20", times["fitline"][0], *fastest(times), 1)
