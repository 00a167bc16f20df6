"""A model's query in each database, against fetching the rows and predicting in Python. In processor seconds.

PostgreSQL takes part if POSTGRES_URL names a server on this machine. Only a temporary table is made there.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import psutil
import psycopg

import fitline
from benchmarks.curves import bent_table
from benchmarks.harness import Result, agree

ROWS = 100_000


def run(folder: Path) -> Iterator[Result]:
    training = bent_table(20_000, seed=0)
    models = {"straight": fitline.train(training), "curved": fitline.train(training, shape="auto")}
    rows = bent_table(ROWS, seed=1).drop(columns="y")
    for dialect, connection, clock in _databases(rows):
        for shape, model in models.items():
            yield _compare(f"{dialect}, {shape}", model, model.sql(dialect), connection, clock)


def _compare(work: str, model: fitline.Model, sql: str, connection: Any, clock: Callable[[], float]) -> Result:
    def in_database() -> Any:
        return np.array(connection.execute(f"SELECT prediction FROM ({sql}) AS scored").fetchall())[:, 0]

    def in_python() -> Any:
        cursor = connection.execute("SELECT * FROM new_rows")
        names = [column[0] for column in cursor.description]
        rows = cursor.df() if hasattr(cursor, "df") else pd.DataFrame(cursor.fetchall(), columns=names)
        return model.predict(rows).prediction.to_numpy()

    (ours, found), (theirs, expected) = _best(in_database, clock), _best(in_python, clock)
    agree(work, abs(found - expected).max(), 1e-9)
    return Result(work, ours, theirs, "fetch and predict", None, note=f"{len(sql) / 1000:.0f} kB of SQL")


def _best(work: Callable[[], Any], clock: Callable[[], float]) -> tuple[float, Any]:
    seconds = []
    for _ in range(3):
        started = clock()
        answers = work()
        seconds.append(clock() - started)
    return min(seconds), answers


def _databases(rows: pd.DataFrame) -> Iterator[tuple[Any, Any, Callable[[], float]]]:
    """Each one's dialect, a connection that has the rows, and a clock that counts its work too."""
    duck = duckdb.connect()
    duck.from_df(rows).create("new_rows")
    yield "duckdb", duck, time.process_time

    if url := os.environ.get("POSTGRES_URL"):
        with psycopg.connect(url) as postgres:
            columns = ", ".join(f"{name} {'float8' if rows[name].dtype == float else 'text'}" for name in rows)
            postgres.execute(f"CREATE TEMPORARY TABLE new_rows ({columns})")
            with postgres.cursor().copy("COPY new_rows FROM STDIN (FORMAT csv)") as copy:
                copy.write(rows.to_csv(index=False, header=False))
            postgres.execute("ANALYZE new_rows")
            server = psutil.Process(postgres.info.backend_pid)
            postgres.execute("SET jit = off")
            yield "postgres", postgres, lambda: time.process_time() + sum(server.cpu_times()[:2])

    sqlite = sqlite3.connect(":memory:")
    rows.to_sql("new_rows", sqlite, index=False)
    yield "sqlite", sqlite, time.process_time
