"""Real databases behind one interface, and the comparison of their answers with those of `/predict`."""

import sqlite3
from datetime import date

import duckdb
import numpy as np
import pandas as pd
import psycopg
from numpy.testing import assert_allclose

from fitline.data.cells import read_label
from fitline.errors import Overflow, UnreadableValue
from fitline.model.answers import answer
from fitline.sql.options import SqlOptions
from fitline.sql.query import write_sql

ERRORS = (sqlite3.Error, duckdb.Error, psycopg.Error)
_TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def cells_of(frame):
    """Rows of Python's own values, with None for a gap."""
    columns = [[None if pd.isna(cell) else cell for cell in frame[name].tolist()] for name in frame]
    return [
        [cell.to_pydatetime() if isinstance(cell, pd.Timestamp) else cell for cell in row]
        for row in zip(*columns, strict=True)
    ]


def as_json(cell):
    return cell.isoformat() if isinstance(cell, date) else cell


class Database:
    def __init__(self, dialect, url=None):
        self.dialect = dialect
        if dialect == "postgres":
            self.connection = psycopg.connect(url, autocommit=True)
        else:
            self.connection = (sqlite3 if dialect == "sqlite" else duckdb).connect(":memory:")

    def load(self, frame, table="new_rows", types=None):
        """As a temporary table. `types` overrides the SQL type of some columns."""
        types = {name: _TYPES.get(frame[name].dtype.kind, "TEXT") for name in frame} | (types or {})
        columns = ", ".join(f"{quoted(name)} {types[name]}" for name in frame)
        self.connection.execute(f"DROP TABLE IF EXISTS {quoted(table)}")
        self.connection.execute(f"CREATE TEMPORARY TABLE {quoted(table)} ({columns})")
        insert = f"INSERT INTO {quoted(table)}"
        if self.dialect == "postgres":
            with self.connection.cursor().copy(f"COPY {quoted(table)} FROM STDIN") as copy:
                for row in cells_of(frame):
                    copy.write_row(row)
        elif self.dialect == "duckdb":
            self.connection.register("loaded", frame.set_axis([f"c{place}" for place in range(len(types))], axis=1))
            self.connection.execute(f"{insert} SELECT * FROM loaded")
        else:
            rows = [list(map(as_json, row)) for row in cells_of(frame)]
            self.connection.executemany(f"{insert} VALUES ({', '.join('?' * len(types))})", rows)

    def run(self, sql):
        """The names of the columns, and the rows."""
        cursor = self.connection.execute(sql)
        return [column[0] for column in cursor.description], cursor.fetchall()

    def score(self, model, table="new_rows", **options):
        return self.run(write_sql(model, SqlOptions(dialect=self.dialect, table=table, **options)))

    def check(self, model, frame, table="new_rows", types=None):
        """Assert that the query gives the table's own rows in order, with the server's answers. Give those answers."""
        self.load(frame.assign(**{"row number": range(len(frame))}), table, types)
        own_names, own_rows = self.run(f"SELECT * FROM {quoted(table)}")
        names, rows = self.score(model, table)
        width = len(own_names)
        titles = ["prediction", *(f"probability_{read_label(label)}" for label in model.classes or ())]
        if self.dialect == "postgres":
            titles = [title.encode()[:63].decode(errors="ignore") for title in titles]
        assert names == own_names + titles
        assert [row[:width] for row in rows] == own_rows
        rows.sort(key=lambda row: row[width - 1])  # PostgreSQL stores a row wherever it fits
        answers = [row[width:] for row in rows]
        assert_same(model, answers, served(model, frame))
        return answers


def served(model, frame):
    """Each row's prediction and probabilities, or None for each if the server refuses the row."""
    records = [dict(zip(frame, map(as_json, row), strict=True)) for row in cells_of(frame)]

    def answered(records):
        try:
            reply = answer(model, records)
        except (Overflow, UnreadableValue):
            if len(records) == 1:
                return [(None,) * (1 + len(model.classes or ()))]
            return answered(records[: len(records) // 2]) + answered(records[len(records) // 2 :])
        probabilities = reply.get("probabilities", [()] * len(records))
        return [(prediction, *rest) for prediction, rest in zip(reply["predictions"], probabilities, strict=True)]

    return answered(records)


def assert_same(model, found, expected):
    """To 1e-9 of each answer. One whose effects cancel to near 0 is held to 1e-13 of the usual answer instead."""
    if model.classes:
        assert [row[0] for row in found] == [row[0] for row in expected]
        found, expected = ([row[1:] for row in rows] for rows in (found, expected))
    found, expected = np.array(found, float), np.array(expected, float)
    may_cancel = model.predictor.target.family.link.name == "identity" and not model.predictor.target.log
    usual = np.median(abs(np.nan_to_num(expected))) if may_cancel and expected.size else 0
    assert_allclose(found, expected, rtol=1e-9, atol=1e-300 + 1e-13 * usual)
