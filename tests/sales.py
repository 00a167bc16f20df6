"""Tables for the scaling tests, and what it means for two models to be the same."""

import secrets
from contextlib import contextmanager

import boto3
import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sql

from fitline.executors.blocks import Threads
from fitline.options import TrainOptions
from fitline.read.grid import Limits
from fitline.read.sources.database import read_database
from fitline.read.sources.files import read_files
from fitline.read.sources.folder import Folder
from fitline.read.sources.paths import find
from fitline.workflows.train import train

SMALL_BLOCKS = Limits(block_bytes=2**16)


def sales(rows=6000):
    """Sorted by day. Later rows have other towns and a wider range of x, so no slice looks like the whole."""
    rng, late = np.random.default_rng(0), np.arange(rows) / rows
    x, town = (rng.normal(size=rows) * (1 + 3 * late)).round(5), (rng.integers(0, 3, rows) + 4 * late).astype(int)
    words = np.array(["very good and quite cheap", "rather poor and far too slow", "arrived late but works well"])
    mood = rng.integers(0, 3, rows)
    eta = 0.4 * x + 0.3 * (town % 3) - 0.5 * mood
    return pd.DataFrame(
        {
            "x": x,
            "size": np.where(rng.random(rows) < 0.1, np.nan, rng.uniform(1, 9, rows).round(4)),
            "town": np.array(["Bergen", "Quito", "上海", "Lagos", "Perth", "Lima", "Pune"])[town],
            "day": (pd.Timestamp("2022-01-01") + pd.to_timedelta((900 * late).astype(int), "D")).strftime("%Y-%m-%d"),
            "note": [f"{words[m]} item{n}" for m, n in zip(mood, rng.integers(0, 900, rows), strict=True)],
            "weight": rng.integers(0, 4, rows),
            "visits": rng.poisson(np.exp(eta / 3)),
            "bought": np.where(eta + rng.logistic(size=rows) > 0, "yes", "no"),
            "amount": np.where(rng.random(rows) < 0.05, np.nan, (20 + eta + rng.normal(size=rows)).round(5)),
        }
    )


# Between them, these reach every function that is handed to blocks.
FITS = {
    "linear": {"target": "amount", "features": ["x", "size", "town", "day"], "standard_errors": "robust"},
    "powers": {"target": "log(amount)", "features": ["size", "town"], "degree": 7, "terms": ["x*town"]},
    "logistic": {"target": "bought", "features": ["x", "size", "town"], "weights": "weight", "missing": "drop"},
    "clusters": {"target": "amount", "features": ["x", "town"], "cluster": "note", "weights": "weight"},
    "classes": {"target": "town", "features": ["x", "size"], "l2": 0.01, "validation": "none"},
    "poisson": {"target": "visits", "family": "poisson", "features": ["x"], "exposure": "size", "validate_by": "town"},
    "theta": {"target": "visits", "family": "negative_binomial", "features": ["town"], "validation": "none"},
    "power": {"target": "visits", "family": "tweedie", "power": "auto", "features": ["x"], "exposure": "size"},
    "gamma": {"target": "amount", "family": "gamma", "features": ["x", "town"], "weights": "weight"},
    "offer": {"target": "visits", "features": ["x", "town"]},
    "huber": {"target": "amount", "family": "huber", "features": ["x", "town"], "validation": "none"},
    "text": {"target": "amount", "features": ["x", "note"]},
    "curved": {"target": "visits", "features": ["x", "size", "town", "note"], "weights": "weight", "shape": "auto"},
    "descent": {"target": "bought", "features": ["x"], "solver": "gradient_descent", "validation": "none"},
}


def write_parts(frame, folder, parts=4):
    """Files in turn as CSV, Parquet with its columns reversed, gzip with semicolons, and Parquet with typed dates."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), parts)):
        part, path = frame.iloc[rows], folder / f"part-{number:02}"
        if number % 4 == 0:
            part.to_csv(path.with_suffix(".csv"), index=False)
        elif number % 4 == 1:
            part.iloc[:, ::-1].to_parquet(path.with_suffix(".parquet"), index=False)
        elif number % 4 == 2:
            part.rename(columns=str.upper).to_csv(path.with_suffix(".csv.gz"), sep=";", index=False)
        else:
            part.assign(day=pd.to_datetime(part["day"])).to_parquet(path.with_suffix(".parquet"), index=False)
    return folder


def upload(files):
    """A new bucket, with the files under the prefix that is returned and one beside it."""
    client, name = boto3.Session().client("s3"), f"lake-{secrets.token_hex(4)}"
    client.create_bucket(Bucket=name)
    for key, content in {**{f"data/{key}": content for key, content in files.items()}, "data2/a.csv": "x"}.items():
        client.put_object(Bucket=name, Key=key, Body=content)
    return f"s3://{name}/data"


def read(folder, executor=None, path="*", **options):
    place, progress = Folder(folder), lambda stage, share: None
    return read_files(place, find(place, path), TrainOptions(**options), SMALL_BLOCKS, executor or Threads(), progress)


@contextmanager
def connected(url):
    with sql.create_engine(url, poolclass=sql.NullPool, isolation_level="AUTOCOMMIT").connect() as connection:
        yield connection


def read_sql(url, name, **options):
    return read_database(url, name, TrainOptions(**options), SMALL_BLOCKS, Threads(), lambda stage, share: None)


def fit(folder, executor=None, **options):
    return train(read(folder, executor, **options), TrainOptions(**options)).model.model_dump(mode="json")


def assert_same(found, expected, rel=1e-8):
    for part in "coefficients", "column_tests", "metrics", "rows":
        assert _leaves(found[part]) == {
            path: pytest.approx(leaf, rel=rel, abs=rel / 100) if isinstance(leaf, float) else leaf
            for path, leaf in _leaves(expected[part]).items()
        }
    assert [notice["code"] for notice in found["notices"]] == [notice["code"] for notice in expected["notices"]]


def _leaves(tree, path=""):
    if not isinstance(tree, dict | list):
        return {path: tree}
    branches = tree.items() if isinstance(tree, dict) else enumerate(tree)
    return {key: leaf for name, branch in branches for key, leaf in _leaves(branch, f"{path}/{name}").items()}


def from_source(server, source, **fields):
    return server.http.post("/train", data={"source": source, **fields})
