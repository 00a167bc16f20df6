"""Reading and scoring files, called from Python."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from benchmarks.data import MILLION, standard, write_csv
from benchmarks.harness import Result, agree, fastest, race
from core.options import ReadOptions, TrainOptions
from core.tables import File, read_table, score_file
from core.train import train


def run(folder: Path) -> Iterator[Result]:
    yield against_pandas(folder, MILLION, 20, target=1 / 1.3)
    yield against_pandas(folder, 5000, 2000, target=None)
    yield messy_twin(folder)
    yield scoring(folder)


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


def scoring(folder: Path) -> Result:
    table, ours, theirs = standard("linear", MILLION), folder / "ours.csv", folder / "theirs.csv"
    path, features, sample = write_csv(table, folder / "numbers.csv"), list(table.columns[:-1]), table.head(5000)
    model = train(read_table(File(write_csv(sample, folder / "sample.csv"))), TrainOptions()).model
    rival = LinearRegression().fit(sample[features], sample.y)

    def by_hand() -> None:
        frame = pd.read_csv(path)
        frame.assign(prediction=rival.predict(frame[features])).to_csv(theirs, index=False)

    times = race(
        {"fitline": lambda: score_file(model, File(path), ReadOptions(), ours), "pandas + scikit-learn": by_hand}
    )
    agree(
        "scoring",
        abs(pd.read_csv(ours, usecols=["prediction"]) - pd.read_csv(theirs, usecols=["prediction"])).max().iloc[0],
        1e-9,
    )
    return Result("Score a CSV, 1,000,000 x 20", times["fitline"][0], *fastest(times), 2)
