"""`spline(x)`, beside R's `splines::ns` and scipy's natural cubic spline."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import CubicSpline

from fitline.errors import InvalidModel, InvalidOption, UnknownColumn
from fitline.model.file import Model
from fitline.options import TrainOptions
from fitline.report.charts.catalogue import draw
from fitline.report.effects import readings, strongest
from fitline.workflows.train import train
from tests.support import as_table, fit, notices, predict, terms

# fit <- lm(amount ~ splines::ns(x, 5) + z, read.csv("table.csv"))
# predict(fit, data.frame(x = c(0, 35, 50, 62, 100), z = 2), interval = "prediction")
FROM_R = np.array(
    [
        [-6.877667311, -76.24253065, 62.48719603],
        [18.2837918, -6.614802909, 43.18238651],
        [28.55304843, 3.938263085, 53.16783378],
        [35.39125547, 10.49702884, 60.28548211],
        [29.76948918, -35.67974137, 95.21871973],
    ]
)


def waves(x, seed=0):
    ranks = pd.Series(x).rank(pct=True)
    return pd.DataFrame({"x": x, "y": np.sin(6 * ranks) + np.random.default_rng(seed).normal(0, 0.2, len(x))})


TABLE = waves(np.random.default_rng(1).uniform(-2, 2, 400))


def knots_of(model):
    [spline] = [encoder for encoder in model.predictor.blueprint.dense if encoder.kind == "spline"]
    return np.array(spline.knots)


def at(model, x):
    return np.array(predict(model, pd.DataFrame({"x": x}))["predictions"])


def least_squares(knots, x, y):
    basis = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")(x)
    return basis @ np.linalg.lstsq(basis, y)[0]


def test_predictions_and_intervals_are_those_of_r_inside_the_range_and_beyond():
    table = pd.read_csv(Path(__file__).parents[1] / "assess/r/table.csv")
    model = fit(table, target="amount", features=["x", "z"], terms=["spline(x, 5)"])
    new = pd.DataFrame({"x": [0, 35, 50, 62, 100], "z": 2})
    reply = predict(model, new, interval=0.95, interval_method="classic")
    assert_allclose(np.column_stack([reply["predictions"], reply["intervals"]]), FROM_R, rtol=1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_the_fit_is_least_squares_on_knots_at_quantiles(seed):
    rng = np.random.default_rng(seed)
    rows, df = [60, 700, 25_000][seed % 3], int(rng.integers(2, 12))
    x = rng.lognormal(0, rng.uniform(0.1, 2.5), rows) * 10.0 ** rng.integers(-30, 30)
    table = waves(x, seed)
    model = fit(table, block_rows=rows // 3, terms=[f"spline(x, {df})"])
    knots = np.quantile(x, np.linspace(0, 1, df + 1))
    assert_allclose(knots_of(model), knots, rtol=1e-12)
    assert_allclose(at(model, x[:50]), least_squares(knots, x, table.y)[:50], atol=1e-7)


def test_an_estimate_is_the_height_above_the_line_between_the_ends():
    x = np.arange(101.0)
    model = fit(waves(x), terms=["spline(x, 4)"])
    first, *inner, last = at(model, [0, 25, 50, 75, 100])
    heights = inner - np.interp([25, 50, 75], [0, 100], [first, last])
    expected = {"(intercept)": first, "x": (last - first) / 100}
    expected |= dict(zip(["spline(x at 25)", "spline(x at 50)", "spline(x at 75)"], heights, strict=True))
    assert terms(model).to_dict() == pytest.approx(expected)
    assert terms(model, "p_value").notna().all()
    assert "× spline(x at 25) " in model.equation


@pytest.mark.parametrize(
    ("x", "df"),
    [
        (np.arange(12.0), 2),
        (np.arange(1000.0), 6),
        (np.arange(30_000.0), 12),
        (np.arange(900.0) % 4, 3),
        (np.append(np.zeros(900), np.arange(1.0, 101)), 6),
        (np.repeat([0, 0.3, 0.1 + 0.2, 1], 50), 2),
        (np.append(np.arange(90_000.0) % 2, [5, 9]), 3),
    ],
    ids=["tiny", "usual", "large", "few values", "mostly zero", "rounding", "rare values"],
)
def test_the_knots_suit_the_rows_and_the_values(x, df):
    model = fit(waves(x), terms=["spline(x)"])
    assert len(knots_of(model)) == df + 1
    assert terms(model).notna().all() and not notices(model, "collinear")


def test_close_knots_get_names_that_differ():
    model = fit(waves(1.7e9 + np.arange(200) / 100), terms=["spline(x, 9)"])
    assert len(terms(model)) == 10


def test_rows_with_a_gap_move_neither_the_knots_nor_the_curve():
    gappy = pd.concat([TABLE, pd.DataFrame({"x": np.nan, "y": np.full(50, 7.0)})])
    with_gaps, without = (fit(table, terms=["spline(x, 5)"]) for table in (gappy, TABLE))
    assert_allclose(at(with_gaps, TABLE.x), at(without, TABLE.x), atol=1e-9)
    assert at(with_gaps, [np.nan]) == pytest.approx(7)


def test_a_date_bends_and_its_estimates_count_from_the_first_day():
    days = np.arange(13.0)
    table = waves(days).assign(x=pd.date_range("2024-03-01", periods=13))
    model = fit(table, terms=["spline(x, 3)"])
    fitted = at(model, table.x.astype(str))
    assert_allclose(fitted, least_squares([0, 4, 8, 12], days, table.y), atol=1e-9)
    assert list(terms(model).index) == [
        "(intercept)",
        "x (trend)",
        "spline(x at 2024-03-05)",
        "spline(x at 2024-03-09)",
    ]
    assert terms(model)["(intercept)"] == pytest.approx(fitted[0])


def test_a_column_that_is_no_feature_still_gets_its_line():
    table = TABLE.assign(z=np.arange(400.0) % 7)
    alone, beside = (fit(table, target="y", features=[names], terms=["spline(x)"]) for names in ("z", "x,z"))
    assert terms(alone).to_dict() == pytest.approx(terms(beside).to_dict())


@pytest.mark.parametrize("solver", ["gradient_descent", "sgd", "minibatch"])
def test_every_solver_finds_the_curve(solver):
    exact, descended = (fit(TABLE, terms=["spline(x)"], solver=each) for each in ("auto", solver))
    assert_allclose(terms(descended), terms(exact), atol=1e-5)


@pytest.mark.parametrize("written", ["spline(x,4)", "x^2, SPLINE( X , df = 4 ), log(z)", "spline(x，4)"])
def test_the_comma_before_the_degrees_of_freedom_separates_no_terms(written):
    assert len(knots_of(fit(TABLE.assign(z=np.arange(1.0, 401) % 7 + 1), target="y", terms=[written]))) == 5


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("spline(x, 1)", "as 2 to 50"),
        ("spline(x, 2.5)", "as 2 to 50"),
        ("spline(x, 51)", "as 2 to 50"),
        ("spline(x), spline(x, 4)", "has two splines"),
        ("spline(city)", "needs a number or a date"),
        ("spline(flag)", "has 2 distinct values, and a spline needs 3"),
        ("spline(grade, 4)", r"Write spline\(grade, 3\)"),
        ("spline(x)*city", "stands alone"),
        ("spline(x)*spline(grade)", "stands alone"),
        ("spline(log(x))", "one plain column"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_its_cause(written, words):
    table = TABLE.assign(city=["a", "b"] * 200, flag=np.arange(400) % 2, grade=np.arange(400) % 4)
    with pytest.raises(InvalidOption, match=words):
        fit(table, target="y", terms=[written])


def test_a_misspelt_column_is_named_without_the_number():
    with pytest.raises(UnknownColumn, match="names 'xx', but"):
        fit(TABLE, terms=["spline(xx, 4)"])


def test_a_file_whose_knots_do_not_rise_is_refused():
    stored = json.loads(fit(TABLE, terms=["spline(x)"]).dump())
    stored["predictor"]["blueprint"]["dense"][1]["knots"].reverse()
    with pytest.raises(InvalidModel):
        Model.read(json.dumps(stored).encode())


def test_the_chart_draws_the_curve_and_no_sentence_reads_its_line_alone():
    model, sample = train(as_table(TABLE), TrainOptions(terms=["spline(x)"]))
    curve = draw("fit", model, sample).axes.lines[1]
    assert_allclose(curve.get_ydata(), at(model, curve.get_xdata()))
    assert list(readings(model, strongest(model))) == []
