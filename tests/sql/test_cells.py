"""Cells are read as the server reads them or stop the query, and names stay names. The tables are synthetic."""

from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from fitline.errors import InvalidOption
from fitline.sql.options import SqlOptions
from fitline.sql.query import write_sql
from tests.sql.databases import ERRORS, Database, assert_same, served
from tests.sql.test_answers import train
from tests.support import fit

HOSTILE = [
    *('x"; DROP TABLE new_rows; --', "a'); --", "b\\", "\\'; SELECT 1; --", "100%", "%s %(x)s", "/* a", "b */", "$$"),
    *(
        "上海 市",
        "é" * 40,
        "?",
        ":x",
        "{0}",
        "[a]",
        "`a`",
        "a.b",
        "*",
        "😀",
        "a\n  THEN b",
        "(\n c\n)",
        "a\r\nb",
        "1e5x",
    ),
    *(
        "prediction",
        "source",
        "spaces",
        "cells",
        "answers",
        "value",
        "linear predictor",
        "x",
        "x (cell)",
        "effect of x",
    ),
]


def of_column(cells, **options):
    """A model of the one column `x`."""
    y = np.random.default_rng(0).normal(size=len(cells) * 4)
    return train(pd.DataFrame({"x": list(cells) * 4, "y": y}), **options)


def column(cells):
    return pd.DataFrame({"x": cells})


def with_zone(model, zone):
    changed = model.model_dump(mode="json")
    changed["predictor"]["blueprint"]["inputs"][0]["zone"] = zone
    return type(model).model_validate(changed)


@pytest.mark.parametrize("labels", [HOSTILE[:20], HOSTILE], ids=["few", "many"])
def test_names_labels_and_classes_stay_text(database, labels):
    rng = np.random.default_rng(0)
    kinds = [
        lambda: rng.normal(size=200),
        lambda: rng.choice(labels, 200),
        lambda: pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 30, 200), "D"),
    ]
    table = pd.DataFrame({name: kinds[(place + len(labels)) % 3]() for place, name in enumerate(HOSTILE)})
    classes = ["a'); --", "b\\", '"%"', "长" * 30]
    model = fit(table.assign(y=rng.choice(classes, 200)), target="y", l2=0.1, validation="none")
    assert len(model.inputs) == len(HOSTILE)
    if database.dialect == "postgres":
        database.connection.execute("SET standard_conforming_strings = off")
    database.check(model, table.head(40))


@pytest.mark.parametrize("table", [*HOSTILE[:4], "a.b", "source", "source rows", "Cells", "effects", "answers"])
def test_the_name_of_the_table_stays_a_name(database, table):
    database.check(of_column([1.5, 2, 4]), column([3.0]), table)


def test_a_view_in_another_schema_and_a_view_of_the_query(database):
    model, run = of_column([1.5, 2, 4]), database.connection.execute
    run("""ATTACH ':memory:' AS "a b" """ if database.dialect == "sqlite" else 'CREATE SCHEMA "a b"')
    run('CREATE VIEW "a b".homes AS SELECT 3 AS x UNION ALL SELECT 5')
    sql = write_sql(model, SqlOptions(dialect=database.dialect, table="homes", table_schema="a b"))
    run(f"CREATE TEMPORARY VIEW scored AS {sql}")
    assert_same(model, database.run("SELECT prediction FROM scored WHERE x = 5")[1], served(model, column([5])))


def test_an_empty_table_and_a_missing_column(database):
    model = of_column(["a", "b"])
    assert database.check(model, column(["a"]).head(0)) == []
    database.load(pd.DataFrame({"other": ["a"]}))
    with pytest.raises(ERRORS, match="x"):
        database.score(model)


@pytest.mark.parametrize(
    ("names", "alike_in"),
    [(["area", "Area"], {"sqlite", "duckdb"}), (["é", "É"], set()), (["x" * 63 + "a", "x" * 63 + "b"], {"postgres"})],
    ids=["case", "accented case", "long"],
)
def test_names_that_a_database_cannot_tell_apart_are_refused(database, names, alike_in):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=[*names, "y"])
    model = fit(table, target="y")
    if database.dialect in alike_in:
        with pytest.raises(InvalidOption, match="for one column"):
            database.score(model)
    else:
        database.check(model, table)


@pytest.mark.parametrize("text", ["a\0b", "a__SQLGLOT__LB__b"])
def test_what_sql_cannot_hold_is_refused(database, text):
    with pytest.raises(InvalidOption, match="cannot be written in SQL"):
        database.score(of_column([1.5, 2, 4]), table=text)
    with pytest.raises(InvalidOption, match="cannot be written in SQL"):
        database.score(fit(pd.DataFrame({"x": [text, "b"] * 5, "y": np.arange(10.0)})))


@pytest.mark.parametrize(
    ("trained", "sent"),
    [
        (["Oslo", "oslo", "Oslo", "Riga"], ["oslo", "OSLO", "\ufeffRiga\r\n", "Ri ga", None, " "]),
        (["AA", "Aa", "aa"], ["AA", " Aa ", "aa", "aA"]),
        (["Москва", "Straße", "İzmir", "Οδός"], ["МОСКВА", "москва", "STRASSE", "İZMIR", "ΟΔΌΣ"]),
        (["café", "a–b", "New York"], ["cafe\u0301", "CAFÉ", "a-b", "A–B", "new\u00a0york"]),
        (["１号线", "Ａ"], ["１号线", "1号线", "Ａ", "a"]),
        ([0, 1, 10, 2.5], [0.0, -0.0, 1.0, 10.0, 2.5, 100.0, None]),
        ([0, 1, 10, 2.5], [0, 1, 10, 100]),
        (["1", "10", "007", "1.2", "01.50"], ["1.0", "10.00", "007", "7", "1.2.0", "1.20", "01.50", "01.5", "1."]),
        ([True, False], [True, False]),
        ([True, False], [1.0, 0.0, None]),
        ([True, False], ["TRUE", "False", "1", "yes"]),
        ([0, 1], [True, False]),
        (["8:00", "14:30"], ["08:00:00", "08:00", "14:30:00.000000", "14:30:01"]),
        (["a", "b", "?", "-9"], ["?", " ? ", "-9.0", None, "a"]),
    ],
)
@pytest.mark.parametrize("others", [0, 40], ids=["few", "many"])
def test_labels_in_other_spellings(database, trained, sent, others):
    if others and database.dialect == "sqlite" and bool in (type(sent[0]), type(trained[0])):
        sent = [*map(str, sent)]  # it has no booleans, and among other labels 1 is not true
    if others:
        trained = [*map(str, trained), *(f"other {number}" for number in range(others))]
    codes = ["?", "-9"] if "?" in trained else None
    database.check(of_column(trained, types={"x": "category"}, missing_values=codes), column(sent))


@pytest.mark.parametrize(
    ("trained", "in_file", "loaded"),
    [
        (["yes", "no"], ["no", "yes", None], pd.array([False, True, None])),
        (["T", "F", "unsure"], ["T", "F"], [True, False]),
        (["Yes", None], ["Yes", "No", None], pd.array([True, False, None])),
        (
            ["02139", "10001", "00501", "none"],
            ["00501", "10001", "02139", "00007", "123456"],
            [501, 10001, 2139, 7, 123456],
        ),
        ([f"{code:03}" for code in range(40)], ["000", "010", None, "1.05"], [0.0, 10.0, None, 1.05]),
    ],
)
def test_labels_that_a_loader_gave_another_type(database, trained, in_file, loaded):
    model = of_column(trained, types={"x": "category"})
    database.check(model, column([*in_file, "true", "10", "501"]))  # text is taken as it stands
    if database.dialect == "sqlite" and column(loaded).x.dtype.kind == "b":
        return  # it has no booleans, so its loaders keep the words
    database.load(column(loaded))
    assert_same(model, [row[1:] for row in database.score(model)[1]], served(model, column(in_file)))


def test_only_a_code_gets_its_zeros_back(database):
    model = of_column(["00501", "10001", "none", "99", "-9"], types={"x": "category"}, missing_values=["99", "-9"])
    database.check(model, column([99, -9, 10001]))
    if database.dialect == "duckdb":
        database.check(model, column(["none", "00501"]), types={"x": "ENUM('none', '00501')"})


def test_sqlite_in_utf16_is_refused_where_bytes_are_counted():
    database = Database("sqlite")
    with closing(database.connection):
        database.connection.execute("PRAGMA encoding = 'UTF-16le'")
        database.check(of_column(["a", "上海"]), column(["上海", "A"]))
        with pytest.raises(ERRORS, match="needs a database in UTF-8"):
            database.score(of_column([f"c{number}" for number in range(40)]))


def test_a_collation_does_not_merge_labels(database):
    collated = {"sqlite": "TEXT COLLATE NOCASE", "duckdb": "TEXT COLLATE NOCASE", "postgres": "CHAR(5)"}
    sent = column(["AA", "Aa", "aa", "aA"])
    answers = database.check(of_column(["AA", "Aa", "aa"]), sent, types={"x": collated[database.dialect]})
    assert len(set(answers)) == 4


def test_numbers_as_text_and_missing_codes(database):
    model = of_column([1.5, 2, 4, -999, None], missing_values=["-999", "Ukjent Å"])
    database.check(model, column(["3", " 2.5 ", "-1e2", "", "NA", "n/a", "NaN", "-999.0", "Ukjent Å", None]))
    database.check(model, column([3, -999]))
    database.check(model, column([3.25, -999, None]), types={"x": "DECIMAL(8, 2)"})


def test_nan_is_a_gap(database):
    model = of_column([1.5, 2, 4, None])
    database.load(column([0.0]))
    database.connection.execute("UPDATE new_rows SET x = 'NaN'")
    assert_same(model, [row[1:] for row in database.score(model)[1]], served(model, column([None])))


DAYS = pd.date_range("2022-01-01", periods=150, freq="127h")


@pytest.mark.parametrize("cell", ["1,5", "12 kg", "abc", "5%", "1:30", "true", "#N/A"])
def test_a_number_in_another_spelling_stops_the_query(database, cell):
    database.load(column(["1", cell]))
    with pytest.raises(ERRORS, match=cell):
        database.score(of_column([1.5, 2, 4]))


@pytest.mark.parametrize("cell", ["01/02/2024", "2024-02-30", "2024-02-01 03:00 PM", "45323", "soon"])
def test_a_date_in_another_spelling_stops_the_query(database, cell):
    database.load(column(["2024-01-01", cell]))
    with pytest.raises(ERRORS, match=cell):
        database.score(of_column(DAYS))


def test_dates_of_every_type(database):
    model = of_column(DAYS, terms=["hour(x)"])
    database.check(model, column([*DAYS[:30], pd.NaT, pd.Timestamp("1969-12-31 23:59:59.5")]))
    database.check(model, column(["2024-02-29", "1900-03-01", None]), types={"x": "DATE"})
    database.check(model, column(["2024-02-29T13:00", " 2024-03-01 00:00:00.25Z", "2024-01-31T23:30:00-05:00", "NA"]))


@pytest.mark.parametrize("zone", ["UTC", "-03:30", "Europe/Berlin"])
def test_a_time_with_an_offset_moves_to_the_zone_of_training(database, zone):
    model = with_zone(of_column(DAYS, terms=["hour(x)"]), zone)
    database.check(model, column(["2024-07-01 13:00", "2024-07-01"]))
    offsets = column([f"2024-0{month}-01T23:30:00{end}" for month in (1, 7) for end in ("Z", "+02", "-0930", "+05:45")])
    if database.dialect == "sqlite" and "/" in zone:
        with pytest.raises(ERRORS, match="Not a plain date in x"):
            database.check(model, offsets)
    else:
        database.check(model, offsets)


def test_a_moment_is_read_on_the_models_clock_or_else_the_sessions(database):
    model, sent = of_column(DAYS, terms=["hour(x)"]), column(["2024-07-01 23:30:00+09:00"])
    if database.dialect != "sqlite":  # which keeps the text
        database.connection.execute("SET TimeZone = 'Asia/Tokyo'")
    database.load(sent, types={"x": "TIMESTAMPTZ"})
    for zoned in model, with_zone(model, "UTC"):
        sql = write_sql(zoned, SqlOptions(dialect=database.dialect))
        assert_same(zoned, database.run(f"SELECT prediction FROM ({sql}) AS scored")[1], served(zoned, sent))


@pytest.mark.parametrize("written", ["%d/%m/%Y", "%m-%d-%Y", "%Y%m%d", "%Y-%m", "%Y", "%Y年%m月%d日"])
def test_dates_in_the_format_of_training(database, written):
    model = of_column(DAYS.strftime(written), types={"x": written})
    database.check(model, column([*DAYS[::7].strftime(written), "2024-02-01", "2024-02-01 10:00:00", None]))
    if written in ("%Y%m%d", "%Y"):
        database.check(model, column(DAYS[::7].strftime(written).astype(int)))


@pytest.mark.parametrize("written", ["%d/%m/%Y", "%m-%d-%Y", "%Y/%m/%d", "%m/%Y", "%Y年%m月%d日"])
def test_days_and_months_without_their_zeros(database, written):
    cells = DAYS.strftime(written).str.replace(r"(?<!\d)0", "", regex=True)
    model = of_column(cells, types={"x": written})
    database.check(model, column([*cells[::2], *(cells[:20] + " 10:30"), "2024-02-01"]))
