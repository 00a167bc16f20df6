"""Prediction from raw values, and the model file."""

import copy
import json

import numpy as np
import orjson
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fitline.errors import FitlineError, MissingColumn, NewerFormat, Overflow, StrictRefusal, UnreadableValue
from fitline.model.answers import answer
from fitline.model.file import Model
from fitline.model.prediction import PredictOptions
from tests.support import family, fit, predict, sample

PLANE = fit(pd.DataFrame({"a": [3, 0, 7, 6, 1], "b": [1, 2, 0, 3, 1], "y": [103, 200, 7, 306, 101]}))


def every_encoder(kind):
    table = sample(kind, 120)
    table = table.assign(cost=table.cost.mask(table.index % 9 == 0), size=np.resize(["S", "M", None, "L"], 120))
    table = table.assign(day=pd.date_range("2024-01-01", periods=120), y=table.pop("y"))
    options = {"terms": ["trace^2", "year*region"], "types": {"size": ["S", "M", "L"]}, **family(kind)}
    return table, fit(table, **options)


def written(reply):
    return orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)


@pytest.mark.parametrize(
    "data",
    [
        [{"a": 5, "b": 2}, {"a": 1, "b": 1}],
        [{"B": 2, " a": "5"}, {"b": 1.0, "A": 1, "y": 0}],
        {"b": [2, 1], "A": ["5", 1]},
        {"a": np.array([5, 1], np.int8), "b": np.array([2, 1], np.float32)},
        np.array([[5, 2], [1, 1]]),
    ],
    ids=["rows", "loose rows", "columns", "arrays", "matrix"],
)
def test_every_shape_of_data_gives_the_same_answer(data):
    reply = answer(PLANE, data)
    assert list(reply["predictions"]) == pytest.approx([205, 101]) and reply["notices"] == []


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        ([{"a": 1, "b": 1}, {"a": 1}], MissingColumn, "Row 1 has no 'b'"),
        ([{"a": 1, "b": "two"}], UnreadableValue, "Row 0 has 'two' for 'b'"),
        ({"a": [1, 2], "b": [1, [2]]}, UnreadableValue, "Row 1 has a list or object"),
        (np.array([[1, np.inf]]), UnreadableValue, "Row 0 has inf"),
        ([{"a": 1, "b": 10**400}], UnreadableValue, "finite number"),
        ([{"a": 1, "b": 1}, {"a": 1, "b": 1e308}], Overflow, "row 1 is too large"),
        ({"a": [1, 2], "b": [1]}, FitlineError, "'b' has 1 values and 'a' has 2"),
        ([[1, 2]], FitlineError, "must be an object"),
    ],
)
def test_bad_data_is_refused_with_its_place(data, error, message):
    with pytest.raises(error, match=message):
        answer(PLANE, data)


def test_notices_count_their_rows():
    rows = [{"a": 1, "b": 1, "extra": 0}, {"a": None, "b": 9}, {"a": 1, "b": -1}]
    found = {notice["code"]: notice["rows"] for notice in answer(PLANE, rows)["notices"]}
    assert found == {"missing_filled": [1], "extrapolation": [1, 2], "ignored_columns": [0, 1, 2]}
    with pytest.raises(StrictRefusal, match="Row 1"):
        answer(PLANE, rows, PredictOptions(strict=True))


@pytest.mark.parametrize("kind", ["linear", "logistic", "poisson", "multinomial"])
def test_a_row_alone_a_saved_model_and_an_explanation_all_agree(kind):
    table, model = every_encoder(kind)
    table.loc[0, "region"] = "elsewhere"
    reply = predict(model, table, explain=True)
    assert written(predict(Model.read(model.dump()), table, explain=True)) == written(reply)
    key = "probabilities" if model.classes else "predictions"
    assert_allclose([predict(model, table[row : row + 1])[key][0] for row in range(10)], reply[key][:10], rtol=1e-9)
    sums = [row["base"] + sum(row["contributions"].values()) for row in reply["explanations"]]
    p = reply.get("probabilities")
    link = {
        "linear": lambda: reply["predictions"],
        "poisson": lambda: np.log(reply["predictions"]),
        "logistic": lambda: np.log(p[:, 1] / p[:, 0]),
        "multinomial": lambda: np.log(p.max(axis=1) / p[:, 0]),
    }
    assert_allclose(sums, link[kind](), atol=1e-8)


def test_no_rows_give_no_answers():
    for kind in ("linear", "multinomial"):
        assert (
            json.loads(written(answer(every_encoder(kind)[1], [], PredictOptions(explain=True))))["predictions"] == []
        )


TABLE, MODEL = every_encoder("linear")
FILE = json.loads(MODEL.dump())


def paths(node, path=()):
    for key in node if isinstance(node, dict) else range(min(len(node), 6)) if isinstance(node, list) else ():
        yield (*path, key)
        yield from paths(node[key], (*path, key))


@settings(max_examples=800, derandomize=True, deadline=None)
@given(
    st.sampled_from(list(paths(FILE["predictor"]))),
    st.sampled_from(
        ["delete", None, "", "cost", "region", "day", "text", "date", [], ["cost"], -1, 0, 1e308, True, "%"]
    ),
)
def test_a_tampered_file_is_refused_or_harmless(path, change):
    file = copy.deepcopy(FILE)
    node = file["predictor"]
    for key in path[:-1]:
        node = node[key]
    if change == "delete":
        del node[path[-1]]
    else:
        node[path[-1]] = change
    try:
        reply = predict(Model.read(json.dumps(file).encode()), TABLE[:12], interval=0.9, explain=True)
    except FitlineError as error:
        assert error.detail
    else:
        assert None not in json.loads(written(reply))["predictions"]


def test_a_newer_format_is_refused_by_name():
    with pytest.raises(NewerFormat, match="newer fitline"):
        Model.read(json.dumps({**FILE, "format_version": 3}).encode())
