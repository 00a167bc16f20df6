"""Reading and scoring files. Each benchmark writes its data to a folder and returns (fitline's seconds, the rival's).

Run alone with `python -m benchmarks.reading`.
"""

import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from core.options import ReadOptions, TrainOptions
from core.tables import File, read_table, score_file
from core.train import train

ROWS = 1_000_000


def clean_numbers(folder: Path, rows: int = ROWS) -> tuple[float, float]:
    """21 columns of numbers, against a bare `pandas.read_csv`."""
    path = _write(_numbers(rows, 21), folder / "numbers.csv")
    return _race(lambda: read_table(File(path)), lambda: pd.read_csv(path))


def wide_numbers(folder: Path, rows: int = ROWS) -> tuple[float, float]:
    """2,000 columns of numbers and a two-hundredth of the rows, against a bare `pandas.read_csv`."""
    path = _write(_numbers(rows // 200, 2000), folder / "wide.csv")
    return _race(lambda: read_table(File(path)), lambda: pd.read_csv(path))


def messy_twin(folder: Path, rows: int = ROWS) -> tuple[float, float]:
    """GBK, semicolons, decimal commas, day-first dates and labels, against fitline on the same table saved cleanly."""
    rng = np.random.default_rng(0)
    days, picks = pd.date_range("2020-01-01", periods=1500), rng.integers(0, 1500, rows)
    table = _numbers(rows, 8).assign(
        城市=rng.choice(["北京", "上海", "广州", "深圳", "成都"], rows),
        装修=rng.choice(["精装修", "简单装修", "毛坯"], rows),
    )
    clean = _write(table.assign(日期=days.strftime("%Y-%m-%d")[picks]), folder / "clean.csv")
    messy = _write(table.assign(日期=days.strftime("%d/%m/%Y")[picks]), folder / "messy.csv")
    messy.write_bytes(messy.read_text("utf-8").replace(",", ";").replace(".", ",").encode("gbk"))
    return _race(lambda: read_table(File(messy)), lambda: read_table(File(clean)))


def scoring(folder: Path, rows: int = ROWS) -> tuple[float, float]:
    """A file in and a file out, against `pandas.read_csv`, scikit-learn's `predict` and `to_csv`."""
    from sklearn.linear_model import LinearRegression

    table, out = _numbers(rows, 21), folder / "scored.csv"
    path, features, sample = _write(table, folder / "numbers.csv"), list(table.columns[:-1]), table.head(5000)
    model = train(read_table(File(_write(sample, folder / "sample.csv"))), TrainOptions()).model
    rival = LinearRegression().fit(sample[features], sample.iloc[:, -1])

    def by_hand() -> None:
        frame = pd.read_csv(path)
        frame.assign(prediction=rival.predict(frame[features])).to_csv(out, index=False)

    return _race(lambda: score_file(model, File(path), ReadOptions(), out), by_hand, rounds=2)


BENCHMARKS = (clean_numbers, wide_numbers, messy_twin, scoring)


def _numbers(rows: int, columns: int) -> pd.DataFrame:
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, columns)).round(6)).add_prefix("x")


def _write(table: pd.DataFrame, path: Path) -> Path:
    with path.open("wb") as file:
        file.write((",".join(table.columns) + "\n").encode())
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), file, options)
    return path


def _race(ours: Callable[[], object], theirs: Callable[[], object], rounds: int = 7) -> tuple[float, float]:
    """The best time of each, taken in turns so that both meet the same load."""
    times = [(timeit.timeit(ours, number=1), timeit.timeit(theirs, number=1)) for _ in range(rounds)]
    return min(first for first, _ in times), min(second for _, second in times)


if __name__ == "__main__":
    for benchmark in BENCHMARKS:
        with tempfile.TemporaryDirectory() as scratch:
            fitline, other = benchmark(Path(scratch))
        print(f"{benchmark.__name__:14} fitline {fitline:6.2f} s   rival {other:6.2f} s   ratio {fitline / other:.2f}")
