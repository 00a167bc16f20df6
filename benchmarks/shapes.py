"""From a file to a model with default options, against the script that one would write with pandas and scikit-learn.

fitline's time includes typing, standard errors and validation; the script only reads and fits.
"""

import gzip
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import linear_model as sk
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks import data
from benchmarks.data import MILLION
from benchmarks.harness import Result, race
from fitline.options import TrainOptions
from fitline.read.grid import File
from fitline.read.pipeline import read_table
from fitline.workflows.train import train

SIZES = (1000, 100_000, MILLION)
READERS: dict[str, Callable[[Path], pd.DataFrame]] = {
    ".csv": pd.read_csv,
    ".gz": pd.read_csv,
    ".parquet": pd.read_parquet,
    ".xlsx": lambda path: pd.read_excel(path, engine="calamine"),
}


def scaled(estimator: Any) -> Any:
    return make_pipeline(StandardScaler(), estimator)


def prepared(estimator: Any) -> Any:
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=OneHotEncoder()
    )
    return make_pipeline(columns, estimator)


def logistic() -> Any:
    return sk.LogisticRegression(max_iter=1000)


def with_dates(rows: int) -> pd.DataFrame:
    days = pd.date_range("2020-01-01", periods=1500).strftime("%Y-%m-%d")
    return data.table("linear", rows, 5).assign(day=days[np.arange(rows) % 1500], y=lambda frame: frame.pop("y"))


def calendar_terms(frame: pd.DataFrame) -> pd.DataFrame:
    day = pd.to_datetime(frame.day).dt
    cycles = {"weekday": day.day_of_week.astype("category"), "month": day.month.astype("category")}
    return pd.get_dummies(frame.assign(day=day.year * 365.25 + day.day_of_year, **cycles), drop_first=True)


def half_missing(rows: int) -> pd.DataFrame:
    frame = data.table("linear", rows)
    return frame.mask((np.random.default_rng(1).random(frame.shape) < 0.5) & (frame.columns != "y"))


def heavy_tails(rows: int) -> pd.DataFrame:
    frame = data.standard("logistic", rows)
    return frame.assign(**{name: np.exp(3 * frame[name]).round(6) for name in frame.columns[:10]})


def run(folder: Path) -> Iterator[Result]:
    def case(work: str, frame: pd.DataFrame, estimator: Any, suffix: str = ".csv", **options: Any) -> Result:
        path, asked = _write(frame, folder / f"table{suffix}"), TrainOptions(target="y", **options)

        def script() -> None:
            table = READERS[suffix](path)
            y = table.pop("y")
            estimator.fit(calendar_terms(table) if "day" in table else table, y)

        times = race({"fitline": lambda: train(read_table(File(path), asked), asked).model, "script": script}, 5, 3)
        if not times["fitline"][1].fit.converged:
            raise SystemExit(f"{work} did not converge")
        name = type(estimator[-1] if hasattr(estimator, "steps") else estimator).__name__
        return Result(f"{work}, {len(frame):,} rows", times["fitline"][0], times["script"][0], name, 1)

    for rows in SIZES:
        linear, classes = data.table("linear", rows), data.table("logistic", rows)
        yield case("Linear", linear, sk.LinearRegression())
        yield case("Logistic", classes, scaled(logistic()))
        yield case("10 classes", data.table("multinomial", rows), scaled(logistic()), family="logistic")
        yield case("Poisson", data.table("poisson", rows), scaled(sk.PoissonRegressor(alpha=0)), family="poisson")
        yield case("Huber", data.table("huber", rows), scaled(sk.HuberRegressor()), family="huber")
        yield case("Lasso", linear, scaled(sk.LassoCV()), l1="auto")
        for solver in "gradient_descent", "sgd", "minibatch":
            yield case(f"Logistic by `{solver}`", classes, scaled(sk.SGDClassifier("log_loss")), solver=solver)
        yield case("Categories", data.table("logistic", rows, 10, levels=(20, 10, 5)), prepared(logistic()))
        yield case("A date", with_dates(rows), sk.LinearRegression())
        yield case("Half the cells missing", half_missing(rows), prepared(sk.LinearRegression()))
        for suffix in (".gz", ".parquet", ".xlsx")[: 3 if rows < MILLION else 2]:
            yield case(f"Linear from `{suffix}`", linear, sk.LinearRegression(), suffix)
    yield case("Sorted by class", data.table("logistic", MILLION).sort_values("y"), scaled(logistic()))
    yield case("Heavy tails", heavy_tails(MILLION), scaled(logistic()))
    yield case("2,000 columns", data.table("linear", 30_000, 2000), sk.LinearRegression())
    yield case("2,000 columns, ridge", data.table("linear", 5000, 2000), scaled(sk.RidgeCV(np.geomspace(1, 1e5, 11))))
    yield case("50,000 levels", data.table("logistic", MILLION, 10, levels=(50_000,)), prepared(logistic()))
    yield case("50 classes", data.table("multinomial", 100_000, classes=50), scaled(logistic()), family="logistic")


def _write(frame: pd.DataFrame, path: Path) -> Path:
    if path.suffix == ".parquet":
        frame.to_parquet(path, index=False)
    elif path.suffix == ".xlsx":
        frame.to_excel(path, index=False)
    elif data.write_csv(frame, path).suffix == ".gz":
        path.write_bytes(gzip.compress(path.read_bytes(), compresslevel=1))
    return path
