"""Synthetic tables, and the core called on them with any block size."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from fitline.data.rows import Labels, Rows
from fitline.data.table import Column, Profile, Source, Table
from fitline.executors.blocks import Threads
from fitline.model.answers import answer
from fitline.model.prediction import PredictOptions
from fitline.options import TrainOptions
from fitline.workflows.train import train


def as_table(frame, block_rows=10**9, texts=()):
    """A DataFrame as typed blocks, without a file in between. Its first row is on line 2."""

    def kind(name):
        dtype = frame[name].dtype
        return {"M": "date", "f": "number", "i": "number"}.get(dtype.kind, "text" if name in texts else "category")

    columns = [Column(name=name, type=kind(name)) for name in frame]
    numeric = [column.name for column in columns if column.type in ("number", "date")]
    positions = {name: place for place, name in enumerate(numeric)}

    def numbers(cells):
        return (cells - pd.Timestamp(0)) / pd.Timedelta(days=1) if cells.dtype.kind == "M" else cells

    def labels(cells):
        codes, values = pd.factorize(cells)
        return Labels(codes.astype(np.int32), list(values))

    def block(start):
        part = frame.iloc[start : start + block_rows]
        values = np.array([numbers(part[name]) for name in numeric], float).reshape(len(numeric), len(part)).T
        return Rows(values, positions, {name: labels(part[name]) for name in frame if name not in positions}, start)

    blocks = Threads().load(partial(block, start) for start in range(0, len(frame), block_rows))
    profiles = [Profile(column, int(frame[column.name].isna().sum())) for column in columns]
    return Table(profiles, blocks, len(frame), Source(), lambda row: row + 2)


def fit(frame, block_rows=10**9, texts=(), **options):
    return train(as_table(frame, block_rows, texts), TrainOptions(**options)).model


def predict(model, frame, **asked):
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return answer(model, records, PredictOptions(**asked))


def terms(model, field="estimate", label=None):
    return pd.Series({row["term"]: row[field] for row in model.coefficients if row.get("class") == label}, dtype=float)


def notices(model, code):
    return [notice for notice in model.notices if notice.code == code]


def features(rows=400, seed=0):
    """Correlated numbers in unlike units and a category, with a linear predictor."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, 3)) + rng.normal(size=(rows, 1))
    region = rng.choice(["east", "north", "west"], rows, p=[0.5, 0.3, 0.2])
    table = pd.DataFrame(
        {"cost": 4e4 + 9e3 * z[:, 0], "trace": 1e-4 * z[:, 1], "year": 2000 + z[:, 2], "region": region}
    )
    return table, z @ [0.7, -0.5, 0.3] + 0.6 * (region == "north"), rng


def sample(kind, rows=400, seed=0):
    table, eta, rng = features(rows, seed)
    draws = {
        "linear": lambda: 5 + 2 * eta + rng.normal(size=rows) * (1 + abs(eta) / 2),
        "huber": lambda: 5 + 2 * eta + rng.standard_t(2, rows),
        "logistic": lambda: (rng.random(rows) < expit(eta)).astype(int),
        "poisson": lambda: rng.poisson(np.exp(0.5 + eta / 2)),
        "multinomial": lambda: np.array(["a", "b", "c"])[np.digitize(eta + rng.logistic(size=rows), [-0.7, 0.9])],
    }
    return table.assign(y=draws[kind]())


def family(kind):
    return {"family": "logistic" if kind == "multinomial" else kind}


def design(table):
    """The design matrix as R would build it, under fitline's term names."""
    matrix = pd.get_dummies(table.drop(columns="y"), prefix_sep="=", drop_first=True, dtype=float)
    matrix.insert(0, "(intercept)", 1.0)
    return matrix


def penalised_design(table):
    """What the penalty sees, and each term's divisor: numbers standardised, and every level kept as it is."""
    matrix = pd.get_dummies(table.drop(columns="y"), prefix_sep="=", dtype=float)
    scale = matrix.std(ddof=0).where(~matrix.columns.str.contains("="), 1)
    return (matrix - matrix.mean()) / scale, scale
