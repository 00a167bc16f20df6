"""The query gives the answers of `/predict`, for every kind of model. The tables are synthetic."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import fitline
from fitline.errors import InvalidOption
from fitline.families import FAMILIES
from fitline.features.axes import LevelAxis, NumberAxis
from fitline.features.blueprint import Blueprint
from fitline.features.curves import Curves, Surface
from fitline.features.encoders.text import Text
from fitline.model.file import Model
from fitline.model.predictor import Predictor
from fitline.sql.options import SqlOptions
from fitline.sql.query import write_sql
from tests.features.test_encoders import KINDS, OPTIONS, TABLE, UNSEEN
from tests.support import fit

FORMAT_1 = [path for path in Path(__file__).parents[1].glob("model/format-1/*.json") if ".answers" not in path.name]
TERMS = [
    *("area^3", "log(area)", "log1p(rooms)", "spline(area)", "spline(sold, 3)", "hour(sold)", "area*rooms"),
    *("log(area)*log1p(rooms)", "area*town", "log(area)*shop", "rooms*month(sold)", "town*size", "town*weekday(sold)"),
    *("shop*town", "hour(sold)*weekday(sold)"),
]


def train(table, **options):
    return fitline.train(table, **{"target": "y", "validation": "none"} | options).file


def homes(rows, rng):
    table = pd.DataFrame(
        {
            "area": rng.uniform(20, 200, rows).round(2),
            "rooms": rng.integers(0, 7, rows),
            "built": rng.uniform(1950, 2020, rows),
            "town": rng.choice(["north", "O'Hare", "上海", "Tromsø"], rows),
            "shop": rng.choice([f"Shop {letter}{digit}" for letter in "abcdefgh" for digit in range(5)], rows),
            "size": rng.choice(["S", "M", "L"], rows),
            "sold": pd.Timestamp("1968-06-01") + pd.to_timedelta(rng.integers(0, 1100 * 48, rows) * 30, "min"),
            "years": rng.uniform(0.5, 2, rows),
        }
    )
    eta = np.sin(table.area / 25) * (1 + (table.town == "north")) + 0.2 * (table["size"] == "L")
    eta += np.cos(table.built / 9) * table.area / 150 + 0.1 * table.rooms * np.sin(table.sold.dt.hour / 4)
    for name in ("area", "town", "shop", "size", "sold"):
        if rng.random() < 0.6:
            table[name] = table[name].mask(rng.random(rows) < 0.05)
    return table, eta.to_numpy()


def odd_rows(rng):
    """With gaps, labels in other spellings, and values that training never saw."""
    table, _ = homes(150, rng)
    odd = {
        "area": [None, 1e-3, 5000, 0, -4],
        "rooms": [40, 0, -1],
        "built": [None, 1800, 2100],
        "town": [None, "", " north\t", "NORTH", "o’hare", "TROMSØ", "\u3000上海\u00a0", "never seen"],
        "shop": [None, "SHOP A1", " Shop b2 ", "shop\u00a0c3", "Shop z9"],
        "size": [None, "m", "XL"],
        "sold": [None, pd.Timestamp("1931-02-28 23:59:59.75"), pd.Timestamp("1999-12-31 23:00")],
        "years": [None, 0, 100],
    }
    for name, values in odd.items():
        for value in values * 2:
            table.loc[rng.integers(len(table)), name] = value
    return table


TARGETS = {
    "linear": lambda eta, rng: (50 + eta + rng.normal(0, 0.2, len(eta)), {}),
    "log": lambda eta, rng: (np.exp(eta + rng.normal(0, 0.2, len(eta))), {"target": "log(y)"}),
    "huber": lambda eta, rng: (eta + rng.standard_t(3, len(eta)) / 5, {"family": "huber"}),
    "poisson": lambda eta, rng: (rng.poisson(np.exp(1 + eta)), {"family": "poisson", "exposure": "years"}),
    "negative_binomial": lambda eta, rng: (rng.poisson(rng.gamma(4, np.exp(eta))), {"family": "negative_binomial"}),
    "gamma": lambda eta, rng: (rng.gamma(9, np.exp(eta)), {"family": "gamma", "exposure": "years"}),
    "tweedie": lambda eta, rng: (rng.poisson(np.exp(eta)) * rng.gamma(9, 1, len(eta)), {"family": "tweedie"}),
    "logistic": lambda eta, rng: (rng.random(len(eta)) < expit(2 * eta), {"threshold": 0.3}),
    "first class": lambda eta, rng: (np.where(rng.logistic(2 * eta) > 0, "a", "b"), {"positive": "a"}),
    "shares": lambda eta, rng: (rng.binomial(20, expit(eta)) / 20, {"family": "logistic"}),
    "classes": lambda eta, rng: (np.digitize(rng.logistic(3 * eta), [-1, 2]) * 2.5, {"types": {"y": "category"}}),
}


@cache
def drawn(target, seed, shape):
    rng = np.random.default_rng([seed, list(TARGETS).index(target)])
    table, eta = homes(3000 if shape == "auto" else 700, rng)
    y, options = TARGETS[target](eta, rng)
    options["types"] = {"size": ["S", "M", "L"]} | options.get("types", {})
    if shape == "auto":
        options |= {"shape": "auto", "validation": "auto", "terms": ["log(area)"] * seed or None}
    else:
        options |= {"terms": rng.choice(TERMS, 5, replace=False).tolist(), "degree": 1 + seed % 2}
        options |= {"l2": 0.01, "intercept": bool(rng.random() < 0.8)}
    return train(table.assign(y=y), **options), odd_rows(rng)


def test_the_targets_cover_every_family():
    assert set(FAMILIES) <= set(TARGETS)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("target", TARGETS)
def test_a_random_model_answers_as_the_server_does(database, target, seed):
    answers = database.check(*drawn(target, seed, "straight"))
    assert sum(row[0] is not None for row in answers) > 120


@pytest.mark.parametrize(("target", "seed"), [("linear", 0), ("linear", 1), ("poisson", 0), ("classes", 0)])
def test_a_curved_model_answers_as_the_server_does(database, target, seed):
    model, rows = drawn(target, seed, "auto")
    assert {len(surface.axes) for surface in model.predictor.curves.surfaces} == {1, 2}
    database.check(model, rows)


def test_pairs_of_every_kind_of_axis_and_effects_that_multiply(database):
    rng = np.random.default_rng(0)
    table, eta = homes(6000, rng)
    eta = eta + (table.town == "上海") * (table.sold.dt.day_of_week > 4)
    model = train(table.assign(y=rng.gamma(50, np.exp(eta))), shape="auto", validation="auto")
    curves = model.predictor.curves
    kinds = {tuple(sorted(curves.axes[axis].kind for axis in surface.axes)) for surface in curves.surfaces}
    assert kinds >= {("number", "number"), ("level", "number"), ("level", "level")}
    assert model.predictor.target.multiplies
    database.check(model, odd_rows(rng))


@pytest.mark.parametrize("target", ["linear", "poisson"])
def test_a_ceiling_holds_the_rate_and_not_the_exposure(database, target):
    model, rows = drawn(target, 0, "auto")
    changed = model.model_dump(mode="json")
    changed["predictor"]["curves"]["ceiling"] = float(model.predictor.linear.intercept[0])
    assert database.check(Model.model_validate(changed), rows) != database.check(model, rows)


def test_the_query_knows_every_part_of_a_predictor():
    """If a new field changes predictions, `fitline/sql/` must follow it. Then list it here."""
    parts = (Predictor, Blueprint, Curves, Surface, NumberAxis, LevelAxis)
    assert {field for part in parts for field in part.model_fields} == {
        *("blueprint", "target", "coefficients", "curves", "mean_factor"),
        *("inputs", "spans", "dense", "sparse", "exposure", "centred"),
        *("axes", "surfaces", "outputs", "bounds", "ceiling", "values"),
        *("kind", "term", "knots", "encoder", "levels", "codes"),
        *("weights", "means", "deviations", "uncertainty", "calibration", "errors"),  # none changes a prediction
    }


def test_every_kind_of_encoder(database):
    model = fit(TABLE.drop(columns="note"), **OPTIONS)
    assert {type(encoder) for encoder in model.predictor.blueprint.encoders} == set(KINDS) - {Text}
    unseen = pd.DataFrame([UNSEEN | {"day": pd.Timestamp(UNSEEN["day"])}])
    database.check(model, pd.concat([TABLE, unseen]))


def test_text_is_refused_by_name():
    with pytest.raises(InvalidOption, match="'note' is free text") as refusal:
        write_sql(fit(TABLE, texts=["note"], target="y"), SqlOptions())
    assert refusal.value.column == "note"


@pytest.mark.parametrize("path", sorted(FORMAT_1), ids=lambda path: path.stem)
def test_a_model_of_format_1(database, path):
    model, kept = Model.read(path.read_bytes()), json.loads(path.with_suffix(".answers.json").read_bytes())
    rows = pd.DataFrame(kept["rows"]).astype({"x": float})
    if "note" in rows:
        with pytest.raises(InvalidOption, match="'note' is free text"):
            database.score(model)
    else:
        predictions = [row[0] for row in database.check(model, rows)]
        assert predictions == pytest.approx(kept["reply"]["predictions"], rel=1e-9)


@pytest.mark.parametrize("target", ["log", "poisson", "logistic", "shares", "classes"])
def test_exp_neither_overflows_nor_underflows(database, target):
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    y, options = TARGETS[target](x, rng)
    model = train(pd.DataFrame({"x": x, "years": 1 + rng.random(300), "y": y}), **options)
    far = np.concatenate([np.geomspace(10, 1e6, 150), np.arange(600, 900, 5), [1e300]])
    answers = database.check(model, pd.DataFrame({"x": np.concatenate([far, -far]), "years": 1.0}))
    assert 0 in [row[-1] for row in answers]
    assert any(row[0] is None for row in answers) == (target in ("log", "poisson"))


def test_tiny_numbers_keep_their_digits_and_do_not_underflow(database):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"p": rng.random(200), "trace": rng.random(200) * 1e-11, "y": rng.normal(size=200)})
    model = train(table, features=["p"], terms=["p^7", "p*trace", "log1p(trace)"])
    database.check(model, pd.DataFrame({"p": [1e-250, 1e-60, 0.5, 0.5], "trace": [1e-250, 3e-12, 9e-5, 2e-4]}))


def test_whole_numbers_are_not_divided_or_multiplied_as_integers(database):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.integers(1, 2**31, 300), "b": rng.integers(1, 9, 300), "y": rng.normal(size=300)})
    model = train(table, terms=["a*b", "a^3", "spline(b)", "log1p(b)"])
    database.check(model, table, types={"a": "INTEGER", "b": "SMALLINT"})


@pytest.mark.parametrize("threshold", [0, 1])
def test_the_ends_of_the_threshold(database, threshold):
    x = np.random.default_rng(0).normal(size=(2, 100))
    model = train(pd.DataFrame({"x": x[0], "y": (x[0] > x[1]) * 1}), threshold=threshold)
    answers = database.check(model, pd.DataFrame({"x": [-1e5, 0, 1e5]}))
    assert {row[0] for row in answers} == {1 - threshold}


def test_a_model_whose_penalty_left_only_the_intercept(database):
    table, eta = homes(200, np.random.default_rng(0))
    answers = database.check(train(table.assign(y=eta), l1=1e6), table)
    assert len(set(answers)) == 1


@cache
def wide(columns):
    """Each number has gaps, and so two terms."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, columns))).add_prefix("x").mask(rng.random((300, columns)) < 0.1)
    return train(table.assign(y=rng.normal(size=300)), l2=0.1), table.head(10)


def test_a_model_of_2000_terms(database):
    model, rows = wide(1000)
    assert model.coefficient_count == 2001
    database.check(model, rows)


def test_thousands_of_levels(database):
    rng = np.random.default_rng(0)
    labels = [f"{start}'{number}" for start in ("Å", "b", "城") for number in range(1000)]
    table = pd.DataFrame({"shop": labels * 3, "y": rng.normal(size=9000)})
    others = [None, "", "a", "龟", *(label.upper() for label in labels[::7]), *(f"{label}x" for label in labels[::50])]
    database.check(train(table, types={"shop": "category"}, l2=0.01), pd.DataFrame({"shop": labels + others}))


def test_a_hundred_classes(database):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1000, 5))).add_prefix("x")
    database.check(train(table.assign(y=[f"c{row % 100}" for row in range(1000)]), l2=0.1), table.head(20))


def test_a_large_table_keeps_its_order_and_its_copies(database):
    model, rows = drawn("classes", 0, "auto")
    many = rows.sample(250_000 if database.dialect == "duckdb" else 3000, replace=True, random_state=0)
    database.load(many.assign(place=range(len(many))))
    sql = write_sql(model, SqlOptions(dialect=database.dialect))
    _, found = database.run(f"SELECT place, prediction FROM ({sql}) AS scored")
    _, stored = database.run("SELECT place FROM new_rows")
    expected = [row[0] for row in database.check(model, rows)]
    assert found == [(place, expected[many.index[place]]) for (place,) in stored]
