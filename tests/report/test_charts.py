"""What charts and sentences claim, against outside answers."""

import re

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

from fitline.model.profiles import Profiles
from fitline.options import TrainOptions
from fitline.read.grid import File
from fitline.read.pipeline import read_table
from fitline.report import effects, words
from fitline.report.charts import svg
from fitline.report.charts.canvas import PlainTicks
from fitline.report.charts.catalogue import draw, effect_kinds
from fitline.report.documents import report
from fitline.report.verdict import verdict
from fitline.workflows.train import train
from tests.report.tables import cases, example, table

CASES = cases()


@pytest.fixture
def fitted(tmp_path):
    def fitted(case, **more):
        """`case` is a name among `CASES`, or a table."""
        content, options, _ = CASES.get(case, (case, {}, ""))
        path, options = tmp_path / "table.csv", TrainOptions(**options | more)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return train(read_table(File(path, path.name, ""), options), options)

    return fitted


def test_the_curve_and_its_band_are_those_of_statsmodels(fitted):
    model, sample = fitted("curve")
    axes = draw("fit", model, sample).axes
    (x, y), (grid, curve) = (line.get_data() for line in axes.lines)
    expected = sm.OLS(y, np.vander(x, 3)).fit().get_prediction(np.vander(grid, 3)).summary_frame()
    assert_allclose(curve, expected["mean"], atol=1e-9)
    outline = axes.collections[0].get_paths()[0].vertices
    assert_allclose(outline[1 : len(grid) + 1, 1], expected["obs_ci_lower"], atol=1e-9)


def test_the_line_can_be_drawn_past_the_rows(fitted):
    x = np.arange(10.0, 51)
    y = 3 * np.log(x) + np.sin(x) / 10
    rows = "".join(f"{across},{up}\n" for across, up in zip(x, y, strict=True))
    model, sample = fitted(f"x,y\n{rows}", terms=["log(x)"])
    axes = draw("fit", model, sample, extend=1).axes
    grid, curve = axes.lines[-1].get_data()
    assert 0 < grid[0] < 0.1 and grid[-1] == 90 and axes.get_ylim()[1] > curve[-1]
    estimates = {row["term"]: row["estimate"] for row in model.coefficients}
    expected = estimates["(intercept)"] + estimates.get("x", 0) * grid + estimates["log(x)"] * np.log(grid)
    assert_allclose(curve, expected, atol=1e-9)


def test_dates_go_on_at_their_own_step(fitted):
    days = np.datetime64("2024-01-01") + 7 * np.arange(41)
    rows = "".join(f"{day},{week + week % 3}\n" for week, day in enumerate(days))
    grid, _ = draw("fit", *fitted(f"day,y\n{rows}"), extend=0.25).axes.lines[-1].get_data()
    assert np.diff(grid).tolist() == [7] * 50


def test_counts_are_drawn_per_unit_of_exposure(fitted):
    model, sample = fitted("counts")
    (_, rates), (grid, curve) = (line.get_data() for line in draw("fit", model, sample).axes.lines)
    assert_allclose(rates * sample.columns["years"], sample.actual)
    x, years = sample.columns["x"], sample.columns["years"]
    expected = sm.GLM(sample.actual, sm.add_constant(x), sm.families.Poisson(), exposure=years).fit()
    assert_allclose(curve, expected.predict(sm.add_constant(grid)), rtol=1e-6)


@pytest.mark.parametrize("case", ["chance", "chance by label"])  # a positive class that comes first; many ties
def test_the_roc_curve_has_scikit_learns_area_and_marks_the_threshold(fitted, case):
    model, sample = fitted(case)
    curve, dot = draw("roc", model, sample).axes.lines[:2]
    positive = np.array(model.classes)[np.array(sample.actual, int)] == model.positive
    assert np.trapezoid(*curve.get_data()[::-1]) == pytest.approx(roc_auc_score(positive, sample.fitted))
    assert dot.get_ydata()[0] == pytest.approx(model.metrics.train["recall"])


def test_the_lift_chart_shows_the_held_out_tenths(fitted):
    model, sample = fitted("chance")
    chart, lift = draw("lift", model, sample), model.metrics.validation["lift"]
    assert [bar.get_height() for bar in chart.axes.patches] == lift
    assert f"first tenth holds {words.percent(lift[0] / 10)}" in chart.caption


def test_at_a_low_threshold_the_verdict_speaks_of_costs_and_not_of_right_answers(fitted):
    model, _ = fitted(example("churn.csv"), costs={"false_positive": 1, "false_negative": 4})
    said = " ".join(verdict(model).sentences)
    assert f"mistakes cost {words.number(model.metrics.validation['cost'])} a row" in said and "commonest" not in said


def test_only_columns_of_several_terms_are_listed_as_a_whole(fitted):
    straight, curved = (report(*fitted("curve", degree=degree), fragment=True) for degree in (1, 2))
    assert "Whole columns" in curved and "Whole columns" not in straight


def test_the_boundary_lies_where_the_chance_equals_the_threshold(fitted):
    model, sample = fitted("boundary", degree=1)
    x, z = draw("boundary", model, sample).axes.collections[1].get_paths()[0].vertices.T
    intercept, per_x, per_z = (row["estimate"] for row in model.coefficients)
    assert_allclose(intercept + per_x * x + per_z * z, np.log(0.7 / 0.3), atol=1e-9)


def test_an_effect_does_not_depend_on_the_unit(fitted):
    x, y = np.arange(40) * 7 % 40 / 4, np.arange(40) * 7 % 40 + np.arange(40) % 3
    metres, millimetres = (effects.strongest(fitted(table({"x": x * unit, "y": y})).model)[0] for unit in (1, 1000))
    assert metres.size == pytest.approx(millimetres.size)


@pytest.fixture
def told(fitted):
    def told(content, **options):
        model = fitted(content, **options).model
        return list(effects.readings(model, effects.strongest(model)))

    return told


def test_sentences_are_kept_for_terms_that_can_be_read_alone(told):
    assert told("perfect") == ["When x is 1 higher, y is 2 higher."]
    halving = table({"x": np.arange(30) / 2, "y": 0.5 ** (np.arange(30) / 2)})
    assert told(halving, target="log(y)") == ["When x is 1 higher, y is 50% lower."]
    assert told("curve") == []


@pytest.mark.parametrize("options", [{}, {"l2": 0.01}, {"l1": 0.001}])
def test_sentences_tell_only_of_effects_that_stand_apart(told, options):
    size, shape, idle, noise = np.random.default_rng(0).normal(size=(4, 1000)).round(3)
    days = np.datetime64("2020-01-01") + np.arange(1000)
    columns = {"weight": size, "width": size + shape / 8, "idle": idle, "day": days}
    sentences = told(table(columns | {"y": 9 * size + np.arange(1000) / 100 + noise}), **options)
    assert len(sentences) == 2 and "weight" in sentences[0] and "width" in sentences[0]
    assert "cannot be told apart" in sentences[0]
    assert re.fullmatch(r"When day is one year later, y is 3\.[5-7]\d? higher\.", sentences[1])


def test_a_rare_level_does_not_outrank_a_common_cause(fitted):
    sex, port = np.arange(800) % 2, np.where(np.arange(800) < 2, "rare", "usual")
    y = sex + 6 * (port == "rare") + np.random.default_rng(0).normal(size=800) / 4
    model = fitted(table({"port": port, "sex": sex, "y": y})).model
    assert model.effects[0]["columns"] == ["sex"] and effects.strongest(model)[0].term.name == "sex"


@pytest.mark.parametrize("threshold", [0.05, 0.5])
def test_a_verdict_on_a_rare_class_shows_what_it_rests_on(fitted, threshold):
    x, noise = np.random.default_rng(0).logistic(size=(2, 3000)).round(2)
    model = fitted(table({"x": x, "y": x / 2 + noise > 3.4}), threshold=threshold).model
    found, scores = verdict(model), model.metrics.validation
    assert found.sound and found.own.percent < found.guess.percent
    said = " ".join(found.sentences)
    assert f"threshold of {threshold:.0%}" in said and f"found {words.percent(scores['recall'])}" in said
    assert words.percent(scores["accuracy"]) not in said


def test_an_odds_ratio_is_printed_beside_its_own_interval(fitted):
    model = fitted("chance").model
    low, high = (words.number(np.exp(model.coefficients[1][end])) for end in ("ci_low", "ci_high"))
    ratio = words.number(model.coefficients[1]["odds_ratio"])
    assert re.search(rf">{ratio}</td>\s*<td[^>]*>{low} to {high}<", report(model, None, fragment=True))


@pytest.mark.parametrize(
    ("case", "options", "headline"),
    [
        ("perfect", {}, "A perfect fit"),
        ("lasso", {}, "No better than guessing"),
        ("two rows", {}, "Not tested on unseen rows"),
        ("curve", {"solver": "gradient_descent", "learning_rate": 0.001, "max_iter": 2}, "Stopped before"),
    ],
)
def test_the_verdict_does_not_flatter(fitted, case, options, headline):
    assert verdict(fitted(case, **options).model).headline.startswith(headline)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("x,y\n1,a\n2,b\n", {}),
        ("x,y\n1,1\n2,1e-30\n4,1e30\n", {"target": "log(y)"}),
        ("x,y\n1e-90,1e90\n2e-90,3e90\n4e-90,2e90\n", {}),
        ("day,y\n0001-01-01,1\n5000-01-01,5\n9999-12-31,2\n", {"types": {"day": "date"}}),
        ("x,y\n1,0\n2,0\n3,5\n", {"family": "poisson"}),
        ("x,y\n2,1\n2,3\n2,4\n", {"intercept": False}),
        ("x,y\na,1\n,2\nA,3\nb,5\n,1\n", {"features": ["x"]}),
        ("x,y\nS,1\nL,5\nM,2\nS,2\n", {"types": {"x": ["S", "M", "L"]}}),
        ("x,z,y\n1,,a\n,2,b\n3,1,a\n4,5,b\n2,2,c\n", {}),
    ],
)
def test_odd_tables_draw_without_a_warning(fitted, content, options):
    model, sample = fitted(content, **options)
    for kind in {*model.plots(sampled=True), *effect_kinds(Profiles(model))}:
        assert "<text" in svg.inline(draw(kind, model, sample))


def test_figures_are_written_for_people():
    figures = {0: "0", -0.012345: "−0.01235", 999.99: "1000", 1234567.8: "1,234,568", 3e-7: "3e−7", None: "–"}
    assert {value: words.number(value) for value in figures} == figures
    assert [words.percent(share) for share in (1, 0.99996, 0.5, -0.026)] == ["100%", "99.9%", "50%", "−2.6%"]
    assert PlainTicks().format_ticks([-25_000, 1e-12, 25_000]) == ["−25k", "0", "25k"]
    assert PlainTicks().format_ticks([2019, 2019.5, 2020]) == ["2019", "2019.5", "2020"]


def test_a_target_that_is_mostly_zero_is_drawn_as_averages(fitted):
    rng = np.random.default_rng(0)
    x = rng.normal(size=500).round(3)
    y = rng.gamma(2 * rng.poisson(np.exp(x) / 3), 100).round(2)
    model, sample = fitted(table({"x": x, "y": y}), family="tweedie")
    chart = draw("predicted", model, sample)
    dots = chart.axes.lines[0].get_ydata()
    assert_allclose(dots, y[np.argsort(x)].reshape(10, 50).mean(axis=1))
