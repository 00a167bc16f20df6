"""What the charts and sentences of effects claim, on synthetic tables whose truth is known."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.patches import PathPatch
from numpy.testing import assert_allclose
from pytest import approx

from fitline.model.file import Model
from fitline.model.profiles import Profiles
from fitline.options import TrainOptions
from fitline.report import shapes, words
from fitline.report.charts import catalogue, svg
from fitline.report.documents import comparison, report
from fitline.workflows.train import train
from tests.model.test_effects import RELEASED, STRAIGHT, mixed
from tests.support import as_table, fit, predict

ROWS = 3000


def one_column(truth, x=None, noise=0.3, **options):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, ROWS).round(2) if x is None else x
    return fit(pd.DataFrame({"x": x, "y": truth(x) + rng.normal(0, noise, len(x))}), **{"shape": "auto"} | options)


def chart_of(model, *columns):
    [kind] = [kind for kind, own in catalogue.effect_kinds(Profiles(model)).items() if own == columns]
    return catalogue.draw(kind, model, None)


def told(model):
    return " ".join(shapes.readings(Profiles(model)))


@pytest.mark.parametrize(
    ("truth", "wording", "figures"),
    [
        (lambda x: np.minimum(3 * x, 12), "y rises by # between # and #, then levels off", [12, 0, 4]),
        (lambda x: -2 * np.maximum(x, 6), "y changes little at first, then falls by # between # and #", [8, 6, 10]),
        (lambda x: -2 * abs(x - 4), "y rises by # between # and #, then falls by # up to #", [8, 0, 4, 12, 10]),
    ],
)
def test_a_curve_is_told_as_it_is(truth, wording, figures):
    found = re.fullmatch(f"As x grows, {wording}.".replace("#", r"([\d.]+)"), told(one_column(truth)))
    assert found and [float(each) for each in found.groups()] == approx(figures, rel=0.1, abs=0.5)


def test_a_jagged_rise_is_not_told_as_a_smooth_one():
    sentence = told(one_column(lambda x: 2 * x + 2 * np.sin(4 * x), noise=0.1))
    assert re.fullmatch(r"As x grows, y rises by .*, with ups and downs on the way.", sentence)


@pytest.mark.parametrize(("ends", "written"), [((1610, 5140), "1,610 and 5,140"), ((1903, 2019), "1903 and 2019")])
def test_only_a_column_of_years_goes_without_commas(ends, written):
    x = np.linspace(*ends, ROWS).round()
    model = one_column(lambda x: 30 * ((x - ends[0]) / np.ptp(ends) + 1) ** 2, x)
    assert told(model).endswith(f"between {written}.")


def test_a_share_that_rounds_to_nothing_has_no_sign():
    assert [words.percent(share) for share in (-1e-4, -0.004)] == ["0%", "−0.4%"]


def test_a_curve_of_many_turns_is_told_by_its_extremes():
    sentence = told(one_column(lambda x: 3 * np.sin(2 * x), noise=0.1))
    assert re.fullmatch(r"As x grows, y moves up and down. Near \S+ it is [56][\d.]* higher than near \S+", sentence)


def test_multiplied_effects_are_told_and_drawn_as_factors():
    rng = np.random.default_rng(0)
    x, kind = rng.uniform(0, 10, ROWS).round(2), rng.choice(["a", "b"], ROWS)
    mean = 10 * np.minimum(1 + x, 5) * np.where(kind == "b", 3, 1)
    model = fit(pd.DataFrame({"x": x, "kind": kind, "y": mean * rng.gamma(400, 1 / 400, ROWS)}), shape="auto")
    assert "When kind is “b” rather than “a”, y is 3 times as high." in told(model)
    assert re.search(r"y rises [45][.\d]*-fold between 0 and [34][.\d]*, then levels off", told(model))
    assert "effects multiply" in report(model, None, fragment=True)
    axes = chart_of(model, "x").axes
    factors = [float(label.get_text().removeprefix("×")) for label in axes.get_yticklabels()]
    assert len(factors) > 2 and factors == approx(np.exp(axes.get_yticks()))


def test_a_spline_in_a_straight_model_is_told_too():
    model = one_column(lambda x: -2 * abs(x - 4), shape="straight", terms=["spline(x)"])
    assert "As x grows, y rises by" in report(model, None, fragment=True)


def test_a_column_that_another_all_but_repeats_is_not_given_a_shape():
    x, noise, blur = np.random.default_rng(0).uniform(-2, 2, (3, ROWS))
    near = x + 0.04 * blur
    model = fit(pd.DataFrame({"x": x, "near": near, "y": np.sin(x + near) + noise}), shape="auto")
    assert re.search("cannot tell|cannot be told", told(model)) and "grows" not in told(model)


def test_a_drawn_curve_is_the_models_own():
    model = one_column(np.sin)
    x, curve = chart_of(model, "x").axes.lines[0].get_data()
    explanations = predict(model, pd.DataFrame({"x": x}), explain=True)["explanations"]
    assert_allclose(curve, [each["contributions"]["x"] for each in explanations], atol=1e-9)


def test_the_fit_and_the_boundary_follow_the_curves():
    x, z, noise = np.random.default_rng(0).uniform(-2, 2, (3, ROWS))
    options = TrainOptions(shape="auto")
    wave = train(as_table(pd.DataFrame({"x": x, "y": np.sin(3 * x) + noise / 9})), options)
    grid, curve = catalogue.draw("fit", *wave).axes.lines[1].get_data()
    assert_allclose(curve, np.sin(3 * grid), atol=0.1)
    disc = train(as_table(pd.DataFrame({"x": x, "z": z, "y": (x**2 + z**2 + noise / 5 < 2) * 1})), options)
    border = catalogue.draw("boundary", *disc).axes.collections[1].get_paths()[0].vertices
    assert_allclose(np.hypot(*border.T), np.sqrt(2), atol=0.15)


def test_far_values_do_not_squash_a_curve():
    rng = np.random.default_rng(0)
    skewed = chart_of(one_column(np.log, rng.lognormal(0, 1.5, ROWS)), "x")
    assert skewed.axes.get_xscale() == "symlog" and "logarithmic" in skewed.caption
    with_a_slip = chart_of(one_column(np.sin, np.append(rng.normal(size=ROWS), 500)), "x")
    assert with_a_slip.axes.get_xlim()[1] < 5 and "to 500" in with_a_slip.caption


def test_a_heat_map_is_blank_where_there_are_no_rows():
    a, b, noise = np.random.default_rng(0).uniform(0, 1, (3, ROWS))
    table = pd.DataFrame({"a": a, "b": b, "y": a * b + noise / 9})[a + b < 1]
    axes = chart_of(fit(table, terms=["a*b"]), "a", "b").axes
    cells = [patch.get_path() for patch in axes.patches if isinstance(patch, PathPatch)]
    is_painted = [any(path.contains_point(point) for path in cells) for point in [(0.2, 0.2), (0.1, 0.7), (0.7, 0.7)]]
    assert is_painted == [True, True, False]


def test_a_levels_line_stops_where_its_rows_do():
    rng = np.random.default_rng(0)
    kind = rng.choice(["short", "whole"], ROWS)
    x = rng.uniform(0, np.where(kind == "short", 4, 10))
    model = fit(pd.DataFrame({"x": x, "kind": kind, "y": x + rng.normal(size=ROWS)}), terms=["x*kind"])
    ends = [
        at[~np.isnan(y)].max() for at, y in (line.get_data() for line in chart_of(model, "kind", "x").axes.lines[:2])
    ]
    assert ends == approx([4, 10], abs=0.5)


def test_a_date_has_a_panel_for_its_trend_and_each_cycle():
    table, eta, _ = mixed()
    cycles = np.sin(table.t.dt.month / 2) + np.sin(table.t.dt.hour / 4) + table.t.dt.year / 2
    panels = chart_of(fit(table[["t"]].assign(y=eta + cycles)), "t").axes.figure.axes
    assert [axes.get_xlabel() for axes in panels] == ["t (trend)", "t (weekday)", "t (month)", "t (hour)"]
    weekdays = panels[1].collections[1].get_offsets()[:, 1]
    assert list(weekdays) == approx([-2 / 7] * 5 + [5 / 7] * 2, abs=0.25)


def test_a_dates_slight_parts_are_neither_drawn_nor_told():
    hours = pd.date_range("2024-01-01", periods=ROWS, freq="h")
    y = 4 * np.sin(hours.hour / 4) * (hours.day_of_week < 5) + np.random.default_rng(0).normal(size=ROWS) / 2
    model = fit(pd.DataFrame({"t": hours, "y": y}), shape="auto")
    assert told(model).startswith("When the hour of t is 0") and told(model).endswith("depends on the weekday.")
    assert "t (trend)" not in [axes.get_xlabel() for axes in chart_of(model, "t").axes.figure.axes]


@pytest.mark.parametrize(
    "case", ["straight", "curved", "classes", *RELEASED], ids=lambda case: str(case).split("/")[-1]
)
def test_every_effect_of_every_kind_of_model_is_drawn(case):
    table, eta, _ = mixed()
    if case in RELEASED:
        model = Model.read(case.read_bytes())
    else:
        y = np.array(list("pqrstuv"))[(2 * eta).clip(-3, 3).round().astype(int)] if case == "classes" else eta
        options = STRAIGHT if case == "straight" else {"shape": "auto"}
        model = fit(table.assign(y=y), types={"grade": ["S", "M", "L"]}, **options)
    profiles = Profiles(model)
    for kind in catalogue.effect_kinds(profiles):
        chart = catalogue.draw(kind, model, None, profiles)
        drawn = svg.inline(chart)
        assert "<text" in drawn and not re.search(r"\b(nan|inf)\b", drawn + chart.caption)


def test_a_curved_model_is_reported_and_compared_without_coefficients():
    curved, straight = one_column(np.sin), one_column(np.sin, shape="straight")
    for article in report(curved, None, fragment=True), comparison([curved, straight], fragment=True):
        assert not re.search("coefficient|p-value|loss", article, re.IGNORECASE)
        assert "with curves" in article and words.number(curved.effects[0]["importance"], 3) in article
    assert "Coefficients" in comparison([straight, straight], fragment=True)


def test_factors_and_parts_are_written_for_people():
    factors = {2.04: "×2", 1.162: "×1.16", 0.957: "×0.96", 1.004: "×1.004", 1: "×1", 1234: "×1,200", 1e-9: "×1e−9"}
    assert {value: words.factor(np.log(value)) for value in factors} == factors
    assert words.summands("y = 3 + f(a + b) + f(a, c)") == ["y = 3", "+ f(a + b)", "+ f(a, c)"]
