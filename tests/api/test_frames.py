"""What real DataFrames hold, in this process and through a client."""

import os
import sys
from datetime import date, time, timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import fitline
from tests.api.frames import COLUMNS, GROUPS, WORDS, homes, table_of


@pytest.mark.parametrize("kind", COLUMNS)
def test_every_kind_of_column_is_understood(library, kind):
    table = table_of(kind)
    before = table.copy()
    model = library.train(table)
    assert model.to_dict()["columns"][0]["type"] == COLUMNS[kind][1]
    assert_allclose(model.predict(table).prediction, table.y, atol=1e-6)
    assert_allclose(model.predict(table.to_dict("records")).prediction, table.y, atol=1e-6)
    assert table.equals(before)


@pytest.mark.parametrize("kind", sorted(COLUMNS.keys() - {"big-endian"}))
def test_every_kind_of_gap_is_a_gap(kind):
    table = table_of(kind)
    model = fitline.train(table)
    holed = table.reindex([0, 1000, 2])
    answers = model.predict(holed)
    assert list(answers.notices) == ["", "missing_filled", ""]
    assert_frame_equal(model.predict(holed.to_dict("records")), answers.reset_index(drop=True))


def test_estimates_and_intervals_match_statsmodels(library):
    table = homes().dropna()
    expected = smf.ols("price ~ area + city", table).fit()
    model = library.train(table, features=["area", "city"])
    area = model.coefficients.set_index("term").loc["area"]
    assert_allclose([area.estimate, area.std_error], [expected.params.area, expected.bse.area], rtol=1e-9)
    answers = model.predict(table, interval=0.9)
    assert list(answers) == ["prediction", "lower", "upper", "notices"] and answers.index.equals(table.index)
    assert_allclose(answers[["lower", "upper"]], expected.get_prediction(table).conf_int(obs=True, alpha=0.1))
    assert model.evaluate(table).metrics["r2"] == pytest.approx(expected.rsquared)


def test_a_frame_gives_the_model_of_its_file(library, tmp_path):
    table = homes()
    table.to_csv(tmp_path / "homes.csv", index=False)
    table.to_parquet(tmp_path / "homes.parquet", index=False)
    model = library.train(table)
    for data in tmp_path / "homes.csv", str(tmp_path / "homes.parquet"), pa.Table.from_pandas(table):
        assert library.train(data) == model
        assert_frame_equal(model.predict(data), model.predict(table).reset_index(drop=True))


def test_text_kept_as_a_categorical_to_save_memory_gives_the_same_model():
    table = homes().astype({"sold": str}).reset_index()
    assert fitline.train(table.astype({"index": "category", "sold": "category"})) == fitline.train(table)


def test_many_blocks_keep_their_order_and_their_notices(library):
    x = np.arange(700_000) % 1000 / 8
    model = library.train(pd.DataFrame({"x": x, "y": 2 * x + 1})[::-1])
    x[[5, 690_000]] = np.nan
    halves = pa.table({"x": pa.chunked_array([x[:1000], x[1000:]])})
    answers = model.predict(halves)
    assert list(np.flatnonzero(answers.notices == "missing_filled")) == [5, 690_000]
    assert_allclose(answers.prediction[~np.isnan(x)], 2 * x[~np.isnan(x)] + 1, atol=1e-8)


@pytest.mark.parametrize(
    ("labels", "features"),
    [
        ([0, 1, 2], ["0", "1"]),
        (["x", "x", "y"], ["x", "x_2"]),
        (pd.MultiIndex.from_tuples([("size", "min"), ("size", "max"), ("y", "")]), ["size min", "size max"]),
    ],
)
def test_columns_may_have_any_labels(library, labels, features):
    numbers = np.random.default_rng(0).normal(size=(30, 2))
    table = pd.DataFrame(np.column_stack([numbers, numbers @ [2, -1]]), [7] * 30, labels)
    model = library.train(table, target=table.columns[2])
    assert model.features == features
    assert_allclose(model.predict(table).prediction, table.iloc[:, 2], atol=1e-9)


@pytest.mark.parametrize("labels", [[False, True], [0, 1], ["=high", 'a,\n"b"'], ["NA", "007"], ["a", "b", "c"]])
def test_a_predicted_class_is_spelt_as_in_training(library, labels):
    places = np.arange(90) % len(labels)
    table = pd.DataFrame({"x": places + np.linspace(0, 0.2, 90), "y": [labels[place] for place in places]})
    model = library.train(table, missing_values="none")
    answers = model.predict(table)
    assert answers.prediction.equals(table.y)
    assert_allclose(answers.filter(like="probability_").sum(axis=1), 1)
    assert_frame_equal(model.predict(table.to_dict("records")), answers)
    assert_frame_equal(model.predict(table[:0]), answers[:0])
    answers.loc[0] = answers.loc[1]  # the answers are the caller's to change


def test_no_rows_have_no_answers_and_give_no_model(library):
    table = homes()
    model = library.train(table)
    for nothing in table[:0], []:
        assert model.predict(nothing, interval=0.9).shape == (0, 4)
    with pytest.raises(fitline.Error, match="no rows"):
        library.train(table[:0])


def test_a_long_list_of_rows_keeps_every_notice_and_its_numbering(library):
    model = library.train(homes(), features="area")
    assert set(model.predict([{"area": None, "other": 1}] * 250).notices) == {"missing_filled"}
    for last, code in ({"arae": 50}, "missing_column"), ({"area": np.inf}, "unreadable_value"):
        with pytest.raises(fitline.Error, match="Row 250 ") as refusal:
            model.predict([{"area": 50}] * 250 + [last])
        assert (refusal.value.code, refusal.value.row) == (code, 250)


def test_a_refusal_names_the_row_by_place_and_label(library):
    table = homes().astype({"area": object})
    table.loc["home 17", "area"] = "see line 3"
    with pytest.raises(fitline.Error, match=r"row 17 \(index home 17\) has 'see line 3'. Correct the table") as refusal:
        library.train(table)
    error = refusal.value
    assert (error.code, error.column, error.row, error.line) == ("unreadable_value", "area", 17, None)

    model = library.train(table, **error.fixes[0])
    assert any("on row 17 (index home 17)" in notice.message for notice in model.notices)
    with pytest.raises(fitline.Error, match=r"Row 1 \(index home 3\), missing_filled"):
        model.predict(homes()[2:], strict=True)


def test_the_callers_types_beat_a_categorical(library):
    table = table_of("numbered categories")
    assert library.inspect(table).columns[0].type == "category"
    assert library.inspect(table, types={"X": "number"}).columns[0].type == "number"
    ordered = table_of("ordered")
    assert len(library.train(ordered, types={"x": ordered.x.cat.categories}).coefficients) == 2


@pytest.mark.parametrize(
    ("data", "options", "code", "words"),
    [
        (homes(), {"targte": "price"}, "invalid_option", "Did you mean 'target'"),
        (homes(), {"degree": 0}, "invalid_option", "'degree' is not valid"),
        (homes(), {"weights": homes().area}, "invalid_option", "'weights' is not valid"),
        (homes(), {"sheet": 2}, "invalid_option", "in memory"),
        (homes(), {"l1": 1, "solver": "sgd"}, "invalid_option", "cannot fit"),
        (homes(), {"target": "prise"}, "unknown_column", "Did you mean 'price'"),
        (np.ones((5, 2)), {}, "invalid_data", "ndarray"),
        (homes().price, {}, "invalid_data", "Series"),
        (pa.chunked_array([[1, 2]]), {}, "invalid_data", "ChunkedArray"),
        (pd.DataFrame(), {}, "unreadable_file", "no columns"),
        (pd.DataFrame({"x": ["\ud800"], "y": [1]}, dtype=object), {}, "unreadable_value", "Unicode"),
    ],
)
def test_bad_input_is_a_refusal(library, data, options, code, words):
    with pytest.raises(fitline.Error, match=words) as refusal:
        library.train(data, **options)
    assert refusal.value.code == code


def test_plain_numbers_get_the_same_answers_by_the_short_cut():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"b": rng.normal(size=200_000), "a": rng.integers(0, 99, 200_000), "w": 2.0})
    model = fitline.train(table.assign(y=table.a + rng.normal(size=len(table)))[:500], weights="w")
    table = table[["w", "a", "b"]].set_axis(table.index * 2)
    table.loc[[10, 399_000], ["b", "w"]] = np.nan
    answers = model.predict(table, interval=0.9)
    assert_frame_equal(answers, model.predict(pa.Table.from_pandas(table), interval=0.9).set_axis(table.index))

    table.loc[398_000, "b"] = np.inf
    with pytest.raises(fitline.Error, match=r"row 199000 \(index 398000\)"):
        model.predict(table)
    with pytest.raises(fitline.Error, match=r"Row 1 \(index 10\), missing_filled"):
        model.predict(table.assign(a=50, b=table.b * 0)[4:6], strict=True)


@pytest.mark.parametrize("kind", sorted(COLUMNS.keys() - {"big-endian"}))
def test_a_few_rows_get_the_answers_that_they_get_among_many(kind):
    table = table_of(kind).assign(town=["Quito", "Bergen"] * 24)
    model = fitline.train(table, target="y")
    rows = table.reindex([1000, *table.index])
    assert_frame_equal(model.predict(rows[:5], reasons=1), model.predict(rows, reasons=1)[:5], check_exact=False)


def test_a_refusal_of_one_row_speaks_of_the_table():
    model = fitline.train(homes())
    with pytest.raises(fitline.Error, match=r"row 0 \(index home 5\) has 'inf'"):
        model.predict(homes()[5:6].assign(area=np.inf))


@pytest.mark.parametrize(("written", "unit"), [("{} min", "min"), ("{} days", "D"), ("{} s", "s"), ("{} h", "h")])
def test_typed_durations_are_taken_in_the_unit_that_the_model_learned(library, written, unit):
    amounts = np.arange(5, 50)
    model = library.train(pd.DataFrame({"took": [written.format(amount) for amount in amounts], "y": 2.5 * amounts}))
    later = pd.DataFrame({"took": pd.to_timedelta(amounts, unit), "y": 2.5 * amounts})
    assert_allclose(model.predict(later).prediction, later.y)
    assert_allclose(model.predict(later.astype({"took": "category"})).prediction, later.y)


def test_booleans_may_come_back_as_ones_and_zeros(library):
    smokes = np.arange(60) % 2
    table = pd.DataFrame({"smokes": smokes, "y": 10.0 + 5 * smokes})
    model = library.train(table.astype({"smokes": bool}))
    for rows in table, table.astype(float), table.to_dict("records"):
        assert_allclose(model.predict(rows).prediction, table.y)

    table = pd.DataFrame({"x": np.arange(60.0), "ill": np.arange(60) % 3 == 0})
    model = library.train(table)
    assert model.evaluate(table.astype({"ill": int})).metrics == model.evaluate(table).metrics


LABELS = pa.array(["low", "mid", "high"], pa.string_view())
# Each is a column as some program hands it over, and the same cells in a common type.
ARROW_COLUMNS = {
    "categories of polars": (pa.DictionaryArray.from_arrays(pa.array(GROUPS, pa.uint8()), LABELS), WORDS),
    "a gap as a label": (
        pa.array(["1", "2", None] * 16).dictionary_encode(null_encoding="encode"),
        pa.array(["1", "2", None] * 16).dictionary_encode(),
    ),
    "intervals of DuckDB": (
        pa.array([None, None, *(pa.MonthDayNano([1, step, 3600 * 10**9]) for step in range(47))])[1:],
        [None, *(timedelta(days=30 + step, hours=1) for step in range(47))],
    ),
    "runs": (pc.run_end_encode(pa.array(GROUPS)), GROUPS),
    "uuids": (
        pa.array([UUID(int=2**127 + int(group)).bytes for group in GROUPS], pa.uuid()),
        [str(UUID(int=2**127 + int(group))) for group in GROUPS],
    ),
}


@pytest.mark.parametrize("kind", ARROW_COLUMNS)
def test_rare_arrow_types_are_read_as_common_ones(library, kind):
    target = np.random.default_rng(0).normal(size=48)
    rare, common = (pa.table({"x": column, "y": target}) for column in ARROW_COLUMNS[kind])
    model = library.train(rare)
    assert model == fitline.train(common)
    assert_frame_equal(model.predict(rare), model.predict(common))
    assert model.predict(rare.schema.empty_table()).empty


def test_records_of_any_kind_count_as_empty(library):
    categories, _ = ARROW_COLUMNS["categories of polars"]
    table = pa.table({"x": pa.StructArray.from_arrays([categories], ["level"]), "y": GROUPS})
    assert [notice.code for notice in library.inspect(table).notices] == ["nested_columns"]


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems take only Unicode in a file's name")
def test_a_files_name_need_not_be_unicode(library, tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.csv")
    homes().to_csv(path, index=False)
    assert library.train(path).to_dict()["source"]["filename"] == "caf\ufffd.csv"


def test_a_row_may_carry_anything_that_the_model_ignores(library):
    model = library.train(homes(), features="area")
    carrying = {"area": 50, "visits": [date(2024, 1, 1)], "more": {"rooms": np.int64(2)}}
    assert_frame_equal(model.predict([carrying]), model.predict([{"area": 50}]))


@pytest.mark.parametrize(
    "cells",
    [
        [b"north", b"south", "été".encode()],
        [b"\xff\x01", b"\xfe\x02", b"\xfd\x03"],
        list(pd.period_range("2024-01-01", periods=3, freq="W")),
        list(pd.period_range("2024-01-01 05:00", periods=3, freq="h")),
    ],
    ids=["bytes of text", "other bytes", "weeks", "hours"],
)
@pytest.mark.parametrize("types", [{}, {"x": "category"}], ids=["detected", "labels"])
def test_a_list_of_rows_and_a_frame_spell_their_cells_alike(cells, types):
    table = pd.DataFrame({"x": cells * 10, "y": [1.5, 2.5, 3.5] * 10})
    records = table.to_dict("records")
    for training in table, records:
        model = fitline.train(training, types=types)
        for rows in table, records:
            assert_allclose(model.predict(rows).prediction, table.y)


@pytest.mark.parametrize("spellings", [("True", "False"), ("TRUE", "FALSE")])
def test_booleans_of_a_frame_and_of_a_file_score_each_other(tmp_path, spellings):
    table = pd.DataFrame({"x": [True, False] * 15, "y": [7.5, 2.5] * 15})
    table.assign(x=spellings * 15).to_csv(file := tmp_path / "table.csv", index=False)
    for model in fitline.train(table), fitline.train(file):
        for rows in table, file, table.to_dict("records"):
            assert_allclose(model.predict(rows).prediction, table.y)


@pytest.mark.parametrize("stored", ["00", "00.000000"], ids=["today", "format 1"])
def test_a_typed_time_of_day_is_the_label_that_text_gives(tmp_path, stored):
    table = pd.DataFrame({"start": [time(8), time(9, 30), time(17)] * 10, "y": [1.5, 9.5, 4.5] * 10})
    table.to_parquet(file := tmp_path / "table.parquet")
    model = fitline.train(file)
    assert "start=09:30:00" in list(model.coefficients.term)
    model.save(saved := tmp_path / "model.json")
    saved.write_text(saved.read_text(encoding="utf-8").replace(':00"', f':{stored}"'), encoding="utf-8")
    model = fitline.load(saved)
    assert_allclose(model.predict(file).prediction, table.y)
    texts = ["08:00:00", "9:30", "17:00", "08:00:00.000", "08:00:01"]
    answers = model.predict([{"start": text} for text in texts])
    assert_allclose(answers.prediction, [1.5, 9.5, 4.5, 1.5, table.y.mean()])


def test_objects_in_polars_are_read_as_in_pandas():
    polars = pytest.importorskip("polars")
    cells = {"x": [Decimal("1.5"), 2, None, "4"] * 8, "y": [1.0, 2.0, 9.0, 5.5] * 8}
    frame = polars.DataFrame(cells, schema={"x": polars.Object, "y": polars.Float64})
    assert fitline.train(frame) == fitline.train(pd.DataFrame(cells))
