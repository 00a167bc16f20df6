"""The points of effects, against statsmodels and against the model's own explanations."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pytest import approx
from scipy.special import expit

from fitline.errors import InvalidModel, InvalidOption
from fitline.model import effect_pages
from fitline.model.answers import answer
from fitline.model.effect_pages import effect_page
from fitline.model.file import Model
from fitline.model.prediction import PredictOptions
from tests.support import fit, predict

RELEASED = sorted(path for path in (Path(__file__).parent / "format-1").glob("*.json") if "answers" not in path.name)


def mixed(rows=1500, seed=0):
    """Every type of column, and a linear predictor that bends."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "x": rng.uniform(-2, 2, rows).round(3),
            "size": rng.lognormal(size=rows).round(3) + 0.01,
            "flag": rng.integers(0, 2, rows),
            "gappy": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows).round(2)),
            "town": rng.choice(["a", "b", "c", None], rows, p=[0.4, 0.3, 0.2, 0.1]),
            "grade": rng.choice(["S", "M", "L"], rows),
            "t": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 900 * 24, rows), "h"),
        }
    )
    weekend = table.t.dt.day_of_week > 4
    eta = np.sin(2 * table.x) + table.x * (table.town == "b") + np.log(table["size"]) / 3 + weekend * (1 + table.x)
    return table, eta.to_numpy(), rng


def effects_of(model):
    return {tuple(effect["columns"]): effect for effect in effect_page(model, 0, 1000)["effects"]}


def figures(points, *fields):
    return np.array([[point[field] for field in fields] for point in points], float).T


def explained(model, cells):
    """The linear predictor for these cells, and for other columns one fixed row."""
    first = {effect["columns"][0]: effect["points"][0]["at"][0] for effect in effects_of(model).values()}
    rows = [dict.fromkeys(model.reader.names, 1) | first | each for each in cells]
    return answer(model, rows, PredictOptions(explain=True))


@pytest.mark.parametrize("errors", ["classic", "robust"])
@pytest.mark.parametrize("family", ["linear", "poisson"])
def test_effects_and_bands_are_statsmodels_contrasts_with_the_average_row(family, errors):
    table, eta, rng = mixed(400)
    table = table[["x", "size", "grade"]].assign(y=rng.poisson(np.exp(eta / 2)).astype(float))
    model = fit(table, family=family, terms=["x^2", "log(size)", "x*grade"], standard_errors=errors)
    formula = "y ~ x + I(x**2) + size + np.log(size) + grade + x:grade"
    if family == "linear":
        fitted = smf.ols(formula, table).fit(cov_type="HC1" if errors == "robust" else "nonrobust", use_t=True)
    else:
        fitted = smf.glm(formula, table, family=sm.families.Poisson()).fit(tol=1e-12)
        if errors == "robust":
            sandwich = fitted.model.fit(cov_type="HC0", tol=1e-12).cov_params()
            fitted._results.cov_params_default = sandwich.to_numpy() * len(table) / fitted.df_resid
    terms = {
        ("x",): lambda x: {"x": x, "I(x ** 2)": x**2},
        ("size",): lambda size: {"size": size, "np.log(size)": np.log(size)},
        ("grade",): lambda grade: {f"grade[T.{each}]": grade == each for each in "MS"},
        ("grade", "x"): lambda grade, x: {f"x:grade[T.{each}]": x * (grade == each) for each in "MS"},
    }
    means = pd.Series(fitted.model.exog.mean(axis=0), fitted.params.index)
    assert set(effects_of(model)) == set(terms)
    for columns, effect in effects_of(model).items():
        at = pd.DataFrame([terms[columns](*point["at"]) for point in effect["points"]], dtype=float)
        contrasts = (at - means[at.columns]).reindex(columns=means.index, fill_value=0)
        expected = fitted.t_test(contrasts.to_numpy())
        found = figures(effect["points"], "effect", "low", "high")
        assert_allclose(found, [expected.effect, *expected.conf_int().T], rtol=1e-4, atol=1e-6)


def test_the_band_of_a_date_holds_the_covariance_of_its_trend_and_cycle():
    days = pd.date_range("2024-01-01", periods=60)
    table = pd.DataFrame({"t": days, "y": np.random.default_rng(0).normal(size=60)})
    design = pd.get_dummies(days.day_of_week, drop_first=True, dtype=float).assign(trend=np.arange(60))
    fitted = sm.OLS(table.y.to_numpy(), sm.add_constant((design - design.mean()).to_numpy())).fit()
    expected = fitted.t_test(fitted.model.exog * (np.arange(8) > 0))
    [effect] = effects_of(fit(table)).values()
    assert [point["at"] for point in effect["points"]] == [[f"{day:%Y-%m-%d}"] for day in days]
    assert_allclose(figures(effect["points"], "effect", "low", "high"), [expected.effect, *expected.conf_int().T])
    assert [part["variables"] for part in effect["parts"]] == [["t"], ["t (weekday)"]]


def test_a_band_of_powers_far_from_zero_loses_no_digits():
    years = np.arange(1980.0, 2020)
    table = pd.DataFrame({"year": years, "y": np.random.default_rng(0).normal(size=40)})
    [effect] = effects_of(fit(table, degree=3)).values()
    design = np.vander(years - 2000, 4)
    at = np.array([point["at"][0] for point in effect["points"]])
    expected = sm.OLS(table.y, design).fit().t_test(np.vander(at - 2000, 4) - design.mean(axis=0))
    assert_allclose(figures(effect["points"], "low", "high"), expected.conf_int().T, atol=1e-6)


STRAIGHT = {"terms": ["spline(x)", "log(size)", "x*size", "x*town", "town*flag", "hour(t)*weekday(t)", "x*month(t)"]}


@pytest.mark.parametrize(
    "options", [STRAIGHT | {"l2": 0}, STRAIGHT | {"l2": 0.01}, {"shape": "auto"}], ids=["ols", "ridge", "auto"]
)
@pytest.mark.parametrize("target", ["number", "amount", "two classes"])
def test_the_points_of_all_effects_add_up_to_the_explanation(target, options):
    table, eta, rng = mixed(4000)
    noise = rng.normal(size=len(table)) / 3
    y = {
        "number": eta + noise,
        "amount": np.exp(eta / 2 + noise / 2),
        "two classes": rng.random(len(eta)) < expit(eta - 0.5),
    }
    model = fit(table.assign(y=y[target] * 1), types={"grade": ["S", "M", "L"]}, **options)
    assert model.shape == ("curved" if "shape" in options else "straight")
    effects = effects_of(model)
    assert [list(columns) for columns in effects] == [effect["columns"] for effect in model.effects]
    in_pairs = {column for columns in effects if len(columns) == 2 for column in columns}
    assert in_pairs

    for columns, effect in effects.items():
        cells = [dict(zip(columns, point["at"], strict=True)) for point in effect["points"]]
        explanations = explained(model, cells)["explanations"]
        values, low, high = figures(effect["points"], "effect", "low", "high")
        assert np.isnan(low).all() if options.get("l2") else not (low > values).any() and np.isfinite(high).any()
        if len(columns) == 2:  # the two-way differences of the linear predictor are the pair's alone
            totals = np.array([sum(each["contributions"].values()) for each in explanations])
            height = len({point["at"][0] for point in effect["points"]})
            rest = (totals - values).reshape(height, -1)
            assert_allclose(np.diff(np.diff(rest, axis=0), axis=1), 0, atol=1e-6)
        elif columns[0] not in in_pairs:
            assert_allclose(values, [each["contributions"][columns[0]] for each in explanations], atol=1e-6)


@pytest.mark.parametrize("shape", ["straight", "auto"])
def test_effects_average_zero_and_give_the_fit_with_the_constant(shape):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.integers(0, 2, 900), "b": rng.choice(list("pqr"), 900), "w": rng.uniform(1, 3, 900)})
    table["y"] = table.a * (table.b == "q") * 3 + rng.normal(size=900)
    model = fit(table, weights="w", shape=shape, **({"terms": ["a*b"]} if shape == "straight" else {}))
    total = 0
    for columns, effect in effects_of(model).items():
        value_at = {tuple(point["at"]): point["effect"] for point in effect["points"]}
        on_rows = np.array([value_at[tuple(cells)] for cells in table[list(columns)].to_numpy()])
        assert np.average(on_rows, weights=table.w) == approx(0, abs=1e-9)
        assert np.sqrt(np.average(on_rows**2, weights=table.w)) == approx(effect["importance"])
        total += on_rows
    reply = predict(model, table, explain=True)
    assert_allclose(reply["explanations"][0]["base"] + total, reply["predictions"])
    pair = effects_of(model)["a", "b"]["points"]
    assert [point["share"] for point in pair] == approx(list(table.groupby(["a", "b"]).size() / 900))


def test_the_parts_of_a_date_add_up_to_its_effect():
    table, eta, _ = mixed()
    model = fit(table[["t"]].assign(y=eta), terms=["hour(t)*weekday(t)"])
    [effect] = effects_of(model).values()
    parts = {tuple(part["variables"]): part["points"] for part in effect["parts"]}
    trend = parts.pop(("t",))
    days = pd.to_datetime([point["at"][0] for point in trend], format="ISO8601").as_unit("s").astype(int)
    for point in effect["points"]:
        moment = pd.Timestamp(point["at"][0])
        phases = {"t (weekday)": f"{moment:%a}", "t (month)": f"{moment:%b}", "t (hour)": f"{moment:%H}"}
        total = np.interp(moment.timestamp(), days, figures(trend, "effect")[0])
        for variables, points in parts.items():
            total += next(each["effect"] for each in points if each["at"] == [phases[name] for name in variables])
        assert total == approx(point["effect"], abs=1e-6)


@pytest.mark.parametrize("options", [{}, {"l2": 0.01}, {"shape": "auto"}])
def test_each_of_several_classes_has_its_own_points(options):
    table, eta, rng = mixed()
    y = np.array(["lo", "mid", "hi"])[np.digitize(2 * np.sin(2 * table.x) + rng.logistic(size=len(eta)), [-1, 1])]
    model = fit(table[["x"]].assign(y=y), **options)
    points = pd.DataFrame(effects_of(model)["x",]["points"])
    scores = points.assign(x=points["at"].str[0]).pivot(index="x", columns="class", values="effect")
    chances = np.log(predict(model, pd.DataFrame({"x": scores.index}))["probabilities"])
    rest = chances - scores[model.classes].to_numpy()
    assert_allclose(np.diff(np.diff(rest, axis=0), axis=1), 0, atol=1e-9)


def test_the_bands_of_a_curved_model_cover_the_truth():
    covered = {"x": [], "town": [], "line": []}
    for seed in range(12):
        rng = np.random.default_rng(seed)
        of_town = dict(zip("abcdefgh", rng.normal(size=8), strict=True))
        table = pd.DataFrame({"x": rng.uniform(-2, 2, 600), "town": rng.choice(list(of_town), 600)})
        table["line"] = 50.0 * rng.integers(0, 2, 600)
        truths = {"x": lambda x: np.sin(2 * x), "town": of_town.get, "line": lambda line: line / 50}
        parts = {name: table[name].map(truth) for name, truth in truths.items()}
        effects = effects_of(fit(table.assign(y=sum(parts.values()) + rng.normal(size=600) / 2), shape="auto"))
        for name, truth in truths.items():
            for point in effects[name,]["points"]:
                covered[name].append(point["low"] < truth(point["at"][0]) - parts[name].mean() < point["high"])
        # A two-valued column has the error of a difference of two means: 0.5 / sqrt(600) to each side of their middle.
        assert np.ptp(figures(effects["line",]["points"], "low", "high"), axis=0) == approx(2 * 1.96 * 0.0204, rel=0.2)
    assert all(np.mean(each) > 0.82 for each in covered.values())
    assert np.mean(covered["town"] + covered["x"]) < 0.998


def test_gaps_labels_words_and_two_values_are_as_a_row_would_hold_them():
    table, eta, rng = mixed(300)
    table["note"] = [" ".join(rng.choice(["late", "fine", "rude", "kind"], 3)) for _ in eta]
    model = fit(table.drop(columns="t").assign(y=eta), texts=["note"], types={"grade": ["S", "M", "L"]})
    effects = effects_of(model)
    at = {columns[0]: [point["at"][0] for point in effect["points"]] for columns, effect in effects.items()}
    assert (at["flag"], at["grade"], at["town"]) == ([0, 1], ["S", "M", "L"], ["a", "b", "c", None])
    assert at["gappy"][-1] is None and (at["x"][0], at["x"][-1]) == (table.x.min(), table.x.max())
    explanations = explained(model, [{"note": word} for word in at["note"]])["explanations"]
    assert figures(effects["note",]["points"], "effect")[0] == approx(
        [e["contributions"]["note"] for e in explanations]
    )


def test_a_redundant_column_has_no_band():
    table, eta, _ = mixed(100)
    effects = effects_of(fit(table[["x"]].assign(twice=2 * table.x, y=eta)))
    assert {(point["effect"], point["low"]) for point in effects["twice",]["points"]} == {(0, None)}


def test_pages_end_at_a_number_of_points_and_rare_levels_are_counted(monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(6000, 6))).add_prefix("x").assign(shop=[f"s{i % 1200}" for i in range(6000)])
    model = fit(table.assign(y=rng.normal(size=6000)))
    assert (len(effects_of(model)["shop",]["points"]), effects_of(model)["shop",]["left_out"]) == (1000, 200)
    monkeypatch.setattr(effect_pages, "MOST_POINTS", 80)
    offset, pages = 0, []
    while offset is not None:
        page = effect_page(model, offset, 100)
        pages.append([effect["columns"] for effect in page["effects"]])
        offset = page["next"]
    assert len(pages) > 2 and [each for page in pages for each in page] == [each["columns"] for each in model.effects]
    with pytest.raises(InvalidOption, match="no effect of 'x0 × x1'"):
        effect_page(model, 0, 1, ["x0", "x1"])


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_released_model_has_effects_without_importance_or_bands(path):
    model = Model.read(path.read_bytes())
    effects = effects_of(model)
    assert {column for columns in effects for column in columns} == {column.name for column in model.features}
    for effect in effects.values():
        values, low = figures(effect["points"], "effect", "low")
        assert effect["importance"] is None and np.isfinite(values).all() and np.isnan(low).all()


@pytest.mark.parametrize("damage", ["covariances", "level", "counts"])
def test_a_file_whose_additions_do_not_fit_is_refused(damage):
    table, eta, _ = mixed(200)
    file = json.loads(fit(table[["x", "grade"]].assign(y=eta), terms=["x*grade"]).dump())
    Model.read(json.dumps(file).encode())
    if damage == "covariances":
        file["covariances"]["values"] = ""
    elif damage == "level":
        file["pair_shares"][0]["sides"][0]["at"][-1] = 9.0
    else:
        file["pair_shares"][0]["counts"].pop()
    with pytest.raises(InvalidModel):
        Model.read(json.dumps(file).encode())
