"""Reasons are the largest of a row's contributions, by every way of asking."""

import io

import numpy as np
import pandas as pd
import pytest

import fitline
from fitline.model import explanation
from tests.support import predict

REASONS = ["reason_1", "reason_2", "reason_3"]


def visits(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    words = np.array(["good", "bad", "lamp", "desk", "late", "fine", "cheap", "worn"])
    table = pd.DataFrame(
        {
            "a": rng.uniform(-2, 2, rows),
            "b": rng.uniform(-2, 2, rows),
            "town": rng.choice(["north", "south", "east"], rows),
            "note": [" ".join(picks) for picks in rng.choice(words, (rows, 6))],
            "years": rng.uniform(0.5, 2, rows),
        }
    )
    eta = np.sin(2 * table.a) + table.a * table.b / 2 + (table.town == "north") + table.note.str.count("good") / 3
    noisy = eta + rng.normal(0, 0.3, rows)
    return table.assign(
        y=noisy, amount=np.exp(noisy), count=rng.poisson(table.years * np.exp(eta)),
        kind=pd.qcut(noisy, 3, ["low", "middle", "high"]).astype(str),
    )  # fmt: skip


@pytest.mark.parametrize(
    "options",
    [
        {"target": "y", "terms": ["a*b", "a*town"]},
        {"target": "y", "shape": "auto"},
        {"target": "amount", "shape": "auto"},
        {"target": "count", "family": "poisson", "exposure": "years"},
        {"target": "kind", "l2": 0.01},
        {"target": "kind", "shape": "auto"},
    ],
    ids=["pairs", "curved", "ceiling", "exposure", "classes", "curved classes"],
)
def test_reasons_are_the_largest_contributions(options, monkeypatch):
    model = fitline.train(visits(), features=["a", "b", "town", "note"], types={"note": "text"}, **options)
    new = visits(300, seed=1)[["a", "b", "town", "note", "years"]]
    explained = predict(model.file, new, explain=True)["explanations"]
    sizes = pd.DataFrame(each["contributions"] for each in explained).abs()
    expected = [list(row.nlargest(3).index) for _, row in sizes.iterrows()]

    monkeypatch.setattr(explanation, "_CELLS_AT_ONCE", 500)
    assert model.predict(new, reasons=3)[REASONS].to_numpy().tolist() == expected
    assert predict(model.file, new, reasons=3)["reasons"] == expected


def test_rows_of_the_reference_class_have_reasons_too():
    model = fitline.train(visits(), target="kind", features=["a", "b", "years"], l2=0)
    table, new = visits(), visits(300, seed=1)
    slopes = model.coefficients.pivot_table("estimate", "term", "class").drop("(intercept)")
    assert "high" not in slopes
    sizes = ((new[slopes.index] - table[slopes.index].mean()) * slopes.mean(axis=1)).abs()
    answers = model.predict(new, reasons=1)
    is_reference = answers.prediction == "high"
    assert is_reference.any() and (answers.reason_1 == sizes.idxmax(axis=1))[is_reference].all()


@pytest.fixture(scope="module")
def odd_names():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"=1+1": rng.choice([-1.0, 1.0], 80) + rng.normal(0, 0.01, 80), 'a, "b"': rng.normal(size=80)})
    return table.assign(y=100 * table["=1+1"] + table['a, "b"'])


def test_names_come_back_as_they_are_and_spare_cells_are_empty(library, odd_names):
    model = library.train(odd_names)
    for data in odd_names, odd_names.to_dict("records") * 2:
        answers = model.predict(data, reasons=3, interval=0.9)
        assert list(answers) == ["prediction", "lower", "upper", *REASONS, "notices"]
        assert answers[REASONS].drop_duplicates().to_numpy().tolist() == [["=1+1", 'a, "b"', ""]]
    assert list(model.predict([], reasons=1)) == ["prediction", "reason_1", "notices"]
    with pytest.raises(fitline.Error, match="reasons"):
        model.predict(odd_names, reasons=21)


def test_a_name_in_a_scored_file_is_no_formula(server, client, odd_names):
    sent = odd_names.assign(reason_1="mine").to_csv(index=False)
    response = server.upload(f"/models/{client.train(odd_names).id}/predict", sent, reasons=1)
    scored = pd.read_csv(io.BytesIO(response.content))
    assert set(scored["reason_1"]) == {"'=1+1"} and set(scored["reason_1 (input)"]) == {"mine"}
