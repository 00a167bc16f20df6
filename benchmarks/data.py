"""Synthetic tables, the same on every run."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from fitline.arrays import Matrix

MILLION = 1_000_000


def table(family: str, rows: int, width: int = 20, classes: int = 10, levels: tuple[int, ...] = ()) -> pd.DataFrame:
    """Correlated numbers whose units span five orders of magnitude, any categories, and `y` last."""
    rng = np.random.default_rng(0)
    z = (rng.normal(size=(rows, width)) + rng.normal(size=(rows, 1))) / 2**0.5
    frame = pd.DataFrame(((z + 2) * np.geomspace(0.01, 1000, width)).round(6)).add_prefix("x")
    eta: Matrix = z @ rng.normal(scale=2 / width**0.5, size=(width, classes if family == "multinomial" else 1))
    for number, count in enumerate(levels):
        codes = rng.integers(0, count, rows)
        frame[f"c{number}"] = pd.Categorical.from_codes(codes, pd.Index([f"L{level:05}" for level in range(count)]))
        eta += rng.normal(scale=0.5, size=(count, eta.shape[1]))[codes]
    draws = {
        "linear": lambda: (eta[:, 0] + rng.normal(size=rows)).round(6),
        "huber": lambda: (eta[:, 0] + rng.standard_t(2, rows)).round(6),
        "logistic": lambda: (eta[:, 0] + rng.logistic(size=rows) > 0).astype(int),
        "poisson": lambda: rng.poisson(np.exp(eta[:, 0] / 3)),
        "negative_binomial": lambda: rng.poisson(rng.gamma(2, np.exp(eta[:, 0] / 3) / 2)),
        "gamma": lambda: rng.gamma(2, 500 * np.exp(eta[:, 0] / 3)).round(6),
        "tweedie": lambda: rng.gamma(rng.poisson(np.exp(eta[:, 0] / 6) / 4), 1000 * np.exp(eta[:, 0] / 6)).round(6),
        "multinomial": lambda: (eta + rng.gumbel(size=eta.shape)).argmax(axis=1),
    }
    return frame.assign(y=draws[family]())


def standard(family: str, rows: int, width: int = 20, decimals: int | None = 6) -> pd.DataFrame:
    """Independent standard normal features, on which a rival's default solver is at its best."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, width))
    eta = x @ rng.normal(scale=0.5, size=width)
    y = eta + rng.normal(size=rows) if family == "linear" else (eta + rng.logistic(size=rows) > 0).astype(int)
    frame = pd.DataFrame(x).add_prefix("x").assign(y=y)
    return frame if decimals is None else frame.round(decimals)


def texts(rows: int) -> pd.DataFrame:
    """Fifteen made-up words a row, drawn by Zipf's law from 30,000; a fifth of the words carry the label."""
    rng, size = np.random.default_rng(0), 30_000
    words = np.array(["".join(letters) for letters in rng.choice(list("abcdefghilmnoprstu"), (size, 6))])
    chances = 1 / np.arange(10, size + 10)
    picks = rng.choice(size, (rows, 15), p=chances / chances.sum())
    eta = (2 * rng.normal(size=size) * (rng.random(size) < 0.2))[picks].sum(axis=1)
    return pd.DataFrame({"text": list(map(" ".join, words[picks])), "y": (eta + rng.logistic(size=rows) > 0) * 1})


def write_csv(frame: pd.DataFrame, path: Path) -> Path:
    with path.open("wb") as file:
        file.write((",".join(frame.columns) + "\n").encode())
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        pyarrow.csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), file, options)
    return path
