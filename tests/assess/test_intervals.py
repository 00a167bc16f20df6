"""Prediction intervals, by how many fresh synthetic rows they hold."""

import copy
import json
from functools import cache
from itertools import count

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit

from fitline.api.keywords import checked
from fitline.assess import held_out
from fitline.assess.calibration import calibrate
from fitline.errors import InvalidModel, InvalidOption
from fitline.executors.spill import Spilling
from fitline.families import FAMILIES
from fitline.families.poisson import Poisson
from fitline.families.stabilisers import LOGS, stabiliser_of
from fitline.model.answers import answer
from fitline.model.file import Model
from fitline.model.prediction import PredictOptions
from fitline.workflows import train as training
from tests import sales
from tests.support import fit, sample

OPTIONS = {
    "skewed": {},
    "bent": {},
    "ridge": {"l2": 0.1},
    "logs": {"target": "log(y)"},
    "outliers": {"family": "huber"},
    "means": {"weights": "w", "l2": 0.001},
    "survey": {"weights": "w"},
    "counts": {"family": "poisson", "exposure": "w"},
    "zeros": {"family": "poisson"},
    "shares": {"family": "logistic", "weights": "w"},
}
TIED = {"counts", "zeros", "shares"}  # a bound takes in all the rows that equal it, so these hold more than asked


def table(kind, rows, seed=0):
    rng = np.random.default_rng(seed)
    x, noise = rng.uniform(-2, 2, rows), rng.normal(size=rows)
    w = rng.choice([2, 10, 100], rows)
    draws = {
        "skewed": lambda: (25 + 10 * x) * rng.gamma(2, 0.5, rows),
        "bent": lambda: np.exp(x + noise / 4),
        "ridge": lambda: x + noise * (3 + x),
        "logs": lambda: np.exp(x + noise * (3 + x) / 5),
        "outliers": lambda: x + rng.standard_t(1, rows),
        "means": lambda: x + noise / np.sqrt(w),
        "survey": lambda: x + noise,
        "counts": lambda: rng.poisson(w * np.exp(x / 2) * rng.gamma(4, 0.25, rows)),
        "zeros": lambda: rng.gamma(2 * rng.poisson(np.exp(x / 2)), np.exp(x / 2)),
        "shares": lambda: rng.binomial(w, expit(x + noise / 4)) / w,
    }
    columns = {"x": x, "y": draws[kind]()}
    return pd.DataFrame(columns | {"w": w} if "w" in OPTIONS[kind].values() else columns)


@cache
def trained(kind, rows=5000):
    return Model.read(fit(table(kind, rows), **{"target": "y"} | OPTIONS[kind]).dump())


def bounds(model, rows, level=0.9, **asked):
    columns = rows.drop(columns="y", errors="ignore").to_dict("list")
    return answer(model, columns, PredictOptions(interval=level, **asked))["intervals"].T


def held(model, rows, level=0.9):
    return rows.y.between(*bounds(model, rows, level))


def method(model):
    return json.loads(model.view())["interval_method"]


@pytest.mark.parametrize("level", [0.5, 0.83, 0.99])
@pytest.mark.parametrize("kind", OPTIONS)
def test_every_fifth_holds_the_level(kind, level):
    model, fresh = trained(kind), table(kind, 20_000, seed=1)
    predictions = answer(model, fresh.to_dict("list"))["predictions"]
    coverage = held(model, fresh, level).groupby(pd.qcut(predictions, 5, labels=False)).mean()
    tolerance = 3.5 * np.sqrt(level * (1 - level) * (1 / 1000 + 1 / 4000))  # a fifth of each table
    assert method(model) == "calibrated"
    assert coverage.min() > level - tolerance
    assert (coverage.min() if kind in TIED else coverage.max()) < level + tolerance + 0.05 * (kind in TIED)


@pytest.mark.parametrize("kind", ["skewed", "bent", "logs"])
def test_a_thousand_rows_are_enough_for_the_extremes(kind):
    fresh = table(kind, 20_000, seed=1)
    covered = held(trained(kind, 1000), fresh)
    assert covered[fresh.x < -1.8].mean() > 0.8 and covered[fresh.x > 1.8].mean() > 0.8
    assert covered.mean() == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("kind", ["means", "survey"])
def test_light_and_heavy_rows_both_hold_the_level(kind):
    fresh = table(kind, 20_000, seed=1)
    assert_allclose(held(trained(kind), fresh).groupby(fresh.w).mean(), 0.9, atol=0.03)


def test_the_weight_of_a_whole_count_is_so_many_rows():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 60, 50_000) / 60
    rows = pd.DataFrame({"x": x, "y": rng.poisson(np.exp(3 + x))})
    model = fit(rows.value_counts().reset_index(name="w"), target="y", family="poisson", weights="w")
    assert 0.9 < held(model, rows).mean() < 0.95


@pytest.mark.parametrize("kind", OPTIONS)
def test_bounds_are_possible_nested_and_unbroken_far_beyond_the_rows(kind):
    model, grid = trained(kind), pd.DataFrame({"x": np.linspace(-8, 8, 8001), "w": 10})
    levels = [1e-9, 0.5, 0.9, 0.999, 1 - 1e-9]
    lower, upper = np.array([bounds(model, grid, level) for level in levels]).transpose(1, 0, 2)
    assert (lower <= upper).all()
    assert (np.diff(lower, axis=0) <= 0).all() and (np.diff(upper, axis=0) >= 0).all()
    assert (lower.min() >= 0) == (table(kind, 5000).y.min() >= 0)
    if kind == "shares":
        assert upper.max() <= 1
    if kind == "counts":
        assert (lower % 1 == 0).all() and (upper % 1 == 0).all()
    else:
        assert abs(np.diff([lower[2], upper[2]])).max() < 0.01 * np.ptp(upper[2])


def test_a_line_that_goes_on_is_held_beyond_the_rows():
    rng = np.random.default_rng(1)
    x = rng.choice([-6.0, 6.0], 4000)
    far = pd.DataFrame({"x": x, "y": x + rng.standard_t(1, 4000)})
    assert held(trained("outliers"), far).groupby(x).mean().min() > 0.88


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_holds_its_own_noise(name):
    family, rng = FAMILIES[name], np.random.default_rng(0)
    x = rng.uniform(0, 2, 6000)
    rows = pd.DataFrame({"x": x, "y": family.draw(family.link.mean(1 + x), rng)})
    if family.takes_classes:
        rows["y"] = np.mean([family.draw(family.link.mean(1 + x), rng) for _ in range(50)], axis=0)
    assert 0.87 < held(fit(rows[:2000], family=name), rows[2000:]).mean() < 0.97


def test_a_family_that_allows_no_zero_is_calibrated_in_logs():
    class Amounts(Poisson):
        def impossible(self, y):
            return y <= 0

    assert stabiliser_of(Amounts()) is LOGS


def test_a_pile_at_the_top_is_not_missed():
    rng = np.random.default_rng(0)
    x = rng.normal(size=10_000)
    ratings = pd.DataFrame({"x": x, "y": np.round(4 + x / 2 + rng.normal(size=10_000)).clip(1, 5)})
    model = fit(ratings[:5000], family="linear")
    assert held(model, ratings[5000:]).groupby(pd.qcut(x[5000:], 5, labels=False)).mean().min() > 0.88


def test_the_drift_of_the_latest_rows_does_not_displace_the_interval():
    rng = np.random.default_rng(0)
    day = rng.integers(0, 1000, 8000)
    x = 20 * rng.normal(size=8000)
    y = x + rng.normal(size=8000) + 4 * ((day > 800) & (day < 960))
    rows = pd.DataFrame({"x": x, "y": y})
    dated = rows.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D"))
    model = fit(dated[:4000], target="y", features=["x"], validate_by="day")
    assert method(model) == "calibrated" and held(model, rows[4000:]).mean() > 0.9


@pytest.mark.parametrize("rows, columns", [(20, 2), (60, 25), (300, 3), (3000, 3), (30_000, 2)])
def test_normal_noise_keeps_the_classic_formula(rows, columns):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x = pd.DataFrame(rng.lognormal(size=(rows, columns))).add_prefix("x")
        model = fit(x.assign(y=x.sum(axis=1) + rng.normal(size=rows)))
        assert method(model) == "classic"


def test_the_classic_formula_can_be_insisted_on():
    rows = table("skewed", 5000)
    expected = sm.OLS(rows.y, sm.add_constant(rows.x)).fit().get_prediction().conf_int(obs=True, alpha=0.1)
    assert_allclose(bounds(trained("skewed"), rows, interval_method="classic").T, expected)


@pytest.mark.parametrize("slope", [0, 2])
def test_an_exact_fit_has_no_width(slope):
    rows = pd.DataFrame({"x": np.arange(200.0), "y": 0.5 + slope * np.arange(200.0)})
    rows.loc[0, "y"] += 1
    assert_allclose(bounds(fit(rows, family="huber"), rows[20:180], 0.5), [rows.y[20:180]] * 2, atol=0.01)


def test_the_sample_is_bounded_and_the_same_for_any_blocks(monkeypatch):
    samples = []
    monkeypatch.setattr(training, "calibrate", lambda rows, *rest: samples.append(rows) or calibrate(rows, *rest))
    rows = table("skewed", 60_000)
    whole, in_blocks = fit(rows), fit(rows, block_rows=7001)
    fit(rows[:500])
    assert list(map(len, samples)) == pytest.approx([held_out.MOST_ROWS, held_out.MOST_ROWS, 500], rel=0.001)
    assert_allclose(bounds(whole, rows[:50]), bounds(in_blocks, rows[:50]), rtol=1e-6)
    assert len(whole.predictor.calibration.model_dump_json()) < 10_000


def test_spilled_rows_give_the_same_calibration(tmp_path):
    parts = sales.write_parts(sales.sales(), tmp_path / "parts")
    (tmp_path / "spill").mkdir()
    blocks = count()
    executor = Spilling(tmp_path / "spill", lambda: next(blocks) > 3)
    spilled = sales.fit(parts, executor, **sales.FITS["poisson"])
    assert executor.spilled
    in_memory = sales.fit(parts, **sales.FITS["poisson"])
    assert spilled["predictor"]["calibration"] == in_memory["predictor"]["calibration"] is not None


def test_refusals_name_their_cause():
    rows = table("ridge", 100)
    for model in fit(rows, l2=0.1, validation="none"), fit(rows[:19], family="huber"):
        assert method(model) is None
        with pytest.raises(InvalidOption, match="validation=none or under 20 rows"):
            bounds(model, rows)
    with pytest.raises(InvalidOption, match="predicts classes"):
        bounds(fit(classes := sample("logistic")), classes)
    with pytest.raises(InvalidOption, match="Set interval too"):
        answer(trained("skewed"), [{"x": 1}], PredictOptions(interval_method="classic"))


@pytest.mark.parametrize("level", [95, "95", "95%"])
def test_a_percentage_is_told_its_share(level):
    with pytest.raises(InvalidOption, match=r"for 95% send 0\.95\.$"):
        checked(PredictOptions, {"interval": level})


@pytest.mark.parametrize("field", ["knots", "centres", "quantiles"])
def test_a_calibration_that_is_cut_short_or_out_of_order_is_refused(field):
    file = json.loads(trained("skewed").dump())
    stored = file["predictor"]["calibration"]
    for wrong in {field: stored[field][:-4]}, {"knots": stored["knots"][::-1]}:
        changed = copy.deepcopy(file)
        changed["predictor"]["calibration"] |= wrong
        with pytest.raises(InvalidModel):
            Model.read(json.dumps(changed).encode())
