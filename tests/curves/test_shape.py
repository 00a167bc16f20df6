"""`shape=auto` on synthetic tables whose true means are known."""

import copy
import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from fitline.assess.contest import standard_gain
from fitline.curves import sample
from fitline.errors import FitlineError, InvalidOption
from fitline.families import FAMILIES
from fitline.model.file import Model
from fitline.options import TrainOptions
from fitline.workflows.train import train
from tests.model.test_prediction import paths
from tests.support import as_table, fit, notices, predict, terms


def features(rows, seed):
    rng = np.random.default_rng(seed)
    numbers = {name: rng.uniform(-2, 2, rows) for name in ("wave", "left", "right", "idle")}
    return pd.DataFrame(numbers | {"kind": rng.choice(["a", "b", "c"], rows)}), rng


def bent(x):
    return (np.sin(2 * x.wave) + x.left * x.right / 2 + (x.kind == "b") * abs(x.left)).to_numpy()


def table(truth=bent, rows=2000, seed=0, noise=0.3):
    x, rng = features(rows, seed)
    return x.assign(y=truth(x) + rng.normal(0, noise, rows))


NEW, _ = features(1000, seed=99)


def answers(model, rows=NEW, **asked):
    return np.asarray(predict(model, rows, **asked)["predictions"])


def distance(found, expected):
    return np.sqrt(np.mean((found - expected) ** 2))


@cache
def curved():
    return fit(table(), shape="auto")


@cache
def multiplied():
    x, rng = features(2000, 0)
    return fit(x.assign(y=np.exp(x.wave + x.left + np.cos(x.right)) * rng.gamma(30, 1 / 30, 2000)), shape="auto")


def test_the_true_curves_and_pairs_are_found():
    model = curved()
    strong = [effect["columns"] for effect in model.effects if effect["importance"] > 0.1]
    assert sorted(strong) == [["kind"], ["kind", "left"], ["left"], ["left", "right"], ["wave"]]
    assert model.shape == "curved" and model.fit.converged
    assert model.equation.startswith("y = ") and "+ f(left, right)" in model.equation
    assert distance(answers(model), bent(NEW)) < 0.07  # under a quarter of the noise


def test_held_out_scores_are_those_of_new_rows():
    fresh = table(seed=1, rows=4000)
    error = distance(answers(curved(), fresh.drop(columns="y")), fresh.y)
    assert curved().metrics.validation["rmse"] == pytest.approx(error, rel=0.06)  # three standard errors


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_bends(name):
    family = FAMILIES[name]
    x, rng = features(5000, 0)
    model = fit(x.assign(y=family.draw(family.link.mean(bent(x)), rng)), shape="auto", family=name)
    reply = predict(model, NEW)
    means = np.asarray(reply["probabilities"])[:, 1] if model.classes else np.asarray(reply["predictions"])
    assert model.shape == "curved"
    assert distance(family.link.eta(means), bent(NEW)) < 0.3  # no straight model comes within 0.9


@pytest.mark.parametrize("seed", range(8))
def test_a_robust_curve_does_not_follow_outliers_that_happen_to_be_neighbours(seed):
    def truth(x):
        return np.sin(2 * x.wave) + x.left / 2

    frame = table(truth, rows=300, seed=seed)
    frame.loc[:44, "y"] += np.linspace(50, 150, 45)
    assert distance(answers(fit(frame, shape="auto", family="huber")), truth(NEW)) < 0.3  # a line comes to 0.65


def test_several_classes_are_fitted_together():
    def chances(x):
        return softmax([2 * bent(x), x.idle**2 - 1, 0 * x.idle], axis=0).T

    x, rng = features(5000, 0)
    classes = (chances(x).cumsum(axis=1) < rng.random((5000, 1))).sum(axis=1)
    model = fit(x.assign(y=np.array(["p", "q", "r"])[classes]), shape="auto")
    assert abs(predict(model, NEW)["probabilities"] - chances(NEW)).mean() < 0.03


def test_effects_multiply_where_they_truly_do():
    view = json.loads(multiplied().view())
    assert (view["family"], view["link"], json.loads(curved().view())["link"]) == ("linear", "log", "identity")
    assert np.median(abs(answers(multiplied()) / np.exp(NEW.wave + NEW.left + np.cos(NEW.right)) - 1)) < 0.04


@pytest.mark.parametrize("seed", range(6))
def test_a_log_target_bends_however_few_rows_make_up_its_total(seed):
    frame = table(lambda x: 3 * np.sin(2 * x.wave) + 2 * x.left, rows=300, seed=seed, noise=2)
    assert fit(frame.assign(y=np.exp(frame.y)), shape="auto", target="log(y)").shape == "curved"


def test_a_product_of_high_effects_is_held_near_the_highest_target():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.uniform(0, 1, (1500, 6))).add_prefix("x")
    y = np.exp(x.sum(axis=1)) * rng.gamma(100, 0.01, 1500)
    reply = predict(fit(x.assign(y=y), shape="auto"), x[:1] * 0 + 0.99, explain=True)
    [explanation] = reply["explanations"]
    assert y.max() <= reply["predictions"][0] <= 1.04 * y.max() < np.exp(6 * 0.99)
    assert [(notice["code"], notice["column"]) for notice in reply["notices"]] == [("extrapolation", "y")]
    assert explanation["base"] + sum(explanation["contributions"].values()) == pytest.approx(
        np.log(reply["predictions"][0])
    )


def test_explanations_add_up_and_a_saved_model_answers_alike():
    rows = pd.concat([NEW[:20], NEW[:3].assign(wave=[np.nan, 1e9, -7], kind=["new", None, "a"])])
    reply = predict(curved(), rows, explain=True)
    totals = [each["base"] + sum(each["contributions"].values()) for each in reply["explanations"]]
    assert_allclose(totals, reply["predictions"], atol=1e-12)
    assert list(answers(Model.read(curved().dump()), rows)) == list(reply["predictions"])


def test_beyond_the_range_a_number_stops_and_a_trend_goes_on():
    days = pd.date_range("2020-01-01", periods=1500)
    frame = table(rows=1500).assign(day=days)
    model = fit(frame.assign(y=frame.y + np.arange(1500) / 500), shape="auto", target="y")
    row = NEW[:1].assign(day="2025-01-01")
    far = [answers(model, row.assign(wave=value, idle=value))[0] for value in (3, 1e12)]
    later = answers(model, row.assign(day="2030-01-02")) - answers(model, row)  # the same month and weekday
    assert model.shape == "curved" and far[0] == far[1]
    assert later == pytest.approx(1827 / 500, rel=0.1)


def test_weights_exposure_gaps_and_text_go_with_curves():
    x, rng = features(4000, 0)
    x["note"] = rng.choice(["urgent call", "plain call", "plain mail"], 4000)
    x["wave"] = x.wave.mask(rng.random(4000) < 0.1)

    def log_rate(x):
        return np.sin(2 * x.wave).fillna(1) + x.note.str.contains("urgent")

    x = x.assign(years=rng.uniform(0.5, 5, 4000), weight=rng.uniform(1, 3, 4000))
    x["y"] = rng.poisson(x.years * np.exp(log_rate(x)))
    model = fit(x, texts=["note"], shape="auto", family="poisson", exposure="years", weights="weight")
    rates = answers(model, x[:500].drop(columns="y")) / x.years[:500]
    assert distance(np.log(rates), log_rate(x[:500])) < 0.08


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_units_do_not_matter(scale):
    frame = table().assign(weight=scale)
    model = fit(frame.assign(y=frame.y * scale, wave=frame.wave * scale), shape="auto", target="y", weights="weight")
    assert distance(answers(model, NEW.assign(wave=NEW.wave * scale)) / scale, answers(curved())) < 0.01


def test_a_large_table_goes_on_from_its_sample_in_any_blocks(monkeypatch):
    monkeypatch.setattr(sample, "_MOST_ROWS", 500)
    monkeypatch.setattr("fitline.workflows.curved.ONE_FOLD_ABOVE", 1000)
    whole, in_blocks = (answers(fit(table(rows=8000), block_rows, shape="auto")) for block_rows in (10**9, 999))
    assert distance(whole, bent(NEW)) < 0.04  # 500 rows alone come to about 0.12
    assert_allclose(in_blocks, whole, atol=1e-3)


@pytest.mark.parametrize("far_row", range(0, 50, 10))  # the held-out fold has some of them
def test_a_far_value_that_the_sample_lacks_does_no_harm(monkeypatch, far_row):
    monkeypatch.setattr(sample, "_MOST_ROWS", 500)
    monkeypatch.setattr("fitline.workflows.curved.ONE_FOLD_ABOVE", 1000)

    def log_mean(x):
        return np.sin(2 * x.wave) + x.left / 2 + 1

    x, rng = features(6000, 0)
    x["y"] = rng.poisson(np.exp(log_mean(x)))
    x.loc[far_row, "left"] = 12345
    model = fit(x, 999, shape="auto", family="poisson")
    assert distance(np.log(answers(model)), log_mean(NEW)) < 0.1  # without the line in left it is 0.58


@pytest.mark.parametrize("far_row", range(4))
def test_a_far_target_that_the_sample_lacks_is_not_chased(monkeypatch, far_row):
    monkeypatch.setattr(sample, "_MOST_ROWS", 500)
    frame = table(rows=6000)
    frame.loc[far_row, "y"] = 400
    assert distance(answers(fit(frame, shape="auto")), bent(NEW)) < 0.5  # a straight model comes to 1


def test_a_fit_that_does_not_converge_says_so(monkeypatch):
    monkeypatch.setattr("fitline.curves.estimate.Estimate.has_converged", False)
    model = fit(table(rows=300), shape="auto")
    assert notices(model, "not_converged")[0].fixes == [{"shape": "straight"}]


def test_true_lines_stay_lines_with_their_p_values():
    frames = [table(lambda x: x.wave - 2 * x.left + (x.kind == "c"), 200, seed, noise=1) for seed in range(20)]
    models = [fit(frame, shape="auto") for frame in frames]
    kept = [place for place, model in enumerate(models) if model.shape == "straight"]
    assert len(kept) >= 18  # one in fifty may bend
    assert notices(models[kept[0]], "stayed_straight")
    assert terms(models[kept[0]], "p_value").equals(terms(fit(frames[kept[0]]), "p_value"))


def test_noise_stays_noise():
    for seed in range(5):
        model = fit(pd.DataFrame(np.random.default_rng(seed).normal(size=(200, 16))).add_prefix("x"), shape="auto")
        assert model.metrics.validation["r2"] < 0.03 and notices(model, "no_better_than_baseline")


def test_copies_of_noise_are_not_learned():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 5))).add_prefix("x")
    model = fit(pd.concat([noise] * 6, ignore_index=True), shape="auto")
    assert model.metrics.train["r2"] < 0.1


def test_too_few_rows_stay_straight_and_say_so():
    [notice] = notices(fit(table(rows=19), shape="auto"), "stayed_straight")
    assert "too few rows" in notice.message


def test_without_validation_it_still_decides_on_held_out_rows():
    model = fit(table(), shape="auto", validation="none", l2=0.1)
    assert model.shape == "curved" and model.metrics.validation is None
    assert "the option l2 had no effect" in notices(model, "options_unused")[0].message


@pytest.mark.parametrize(("validation", "outcome"), [("auto", "only decided which rows"), ("random", "had no effect")])
def test_a_cluster_that_set_the_folds_is_not_called_unused(validation, outcome):
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 600)
    table = pd.DataFrame({"x": x, "firm": np.arange(600) % 30, "y": np.sin(2 * x) + rng.normal(0, 0.2, 600)})
    model = fit(table, target="y", cluster="firm", shape="auto", validation=validation)
    assert f"the option cluster {outcome}" in notices(model, "options_unused")[0].message


@pytest.mark.parametrize("options", [{"solver": "sgd"}, {"intercept": False}])
def test_what_it_cannot_go_with_is_refused(options):
    with pytest.raises(InvalidOption, match="shape=auto needs"):
        TrainOptions(shape="auto", **options)


def test_progress_rises_and_can_cancel():
    heard = []
    train(as_table(table()), TrainOptions(shape="auto"), lambda stage, fraction: heard.append(fraction))
    assert heard == sorted(heard) and len(set(heard)) > 8 and heard[-1] <= 1

    def cancel(stage, fraction):
        if fraction > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(as_table(table()), TrainOptions(shape="auto"), cancel)


def test_a_steady_gain_outweighs_one_miss_but_not_a_ruinous_one():
    before = np.random.default_rng(0).chisquare(1, 1000)
    after = 0.8 * before
    assert standard_gain(before, np.append(after[:-1], 300)) > 5
    assert standard_gain(before, np.append(after[:-1], 3000)) < 0


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(20, 120), st.sampled_from(["number", "amount", "rare", "classes"]), st.integers(0, 10**6))
def test_any_small_table_gives_finite_answers(rows, kind, seed):
    rng = np.random.default_rng(seed)
    columns = {
        "far": np.append(rng.normal(size=rows - 1), 1e9),
        "sparse": rng.lognormal(size=rows) * (rng.random(rows) < 0.1),
        "gappy": np.where(rng.random(rows) < 0.6, np.nan, rng.integers(3, size=rows)),
        "stamp": 1.7e9 + rng.integers(50, size=rows),
        "label": rng.choice(list("abcdefghij"), rows),
    }
    x = pd.DataFrame(columns).sample(rng.integers(1, 5), axis=1, random_state=seed).assign(u=rng.normal(size=rows))
    targets = {
        "number": x.u**2,
        "amount": np.exp(3 * x.u) * (x.u > 0),
        "rare": np.where(x.u.rank() > rows - 3, "yes", "no"),
        "classes": np.array(list("pqr"))[(expit(x.u) * 3).astype(int)],
    }
    model = Model.read(fit(x.assign(y=targets[kind]), shape="auto").dump())
    reply = predict(model, x)
    assert np.isfinite(reply["probabilities" if model.classes else "predictions"]).all()


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.data(), st.sampled_from(["delete", None, "", [], [0, 0], -1, 0, 1, 3, 99, 1e308, "level"]))
def test_tampered_curves_are_refused_or_harmless(data, change):
    file = json.loads(curved().dump())
    *path, last = data.draw(st.sampled_from(list(paths(file["predictor"]["curves"]))))
    node = file["predictor"]["curves"]
    for key in path:
        node = node[key]
    if change == "delete":
        del node[last]
    else:
        node[last] = copy.copy(change)
    try:
        found = answers(Model.read(json.dumps(file).encode()), NEW[:30], explain=True)
    except FitlineError as error:
        assert error.detail
    else:
        assert np.isfinite(found).all()


def test_of_twin_columns_the_first_takes_the_effect():
    frame = table()
    model = fit(frame.assign(charge=(17 * frame.wave).round(1)), shape="auto", target="y")
    importance = {effect["columns"][0]: effect["importance"] for effect in model.effects if len(effect["columns"]) == 1}
    assert importance["wave"] == pytest.approx(np.sin(2 * frame.wave).std(), rel=0.05)
    assert importance["charge"] < 0.02


def test_the_difference_of_twins_is_still_found():
    frame = table()
    length = np.random.default_rng(5).uniform(0, 1, len(frame))
    frame = frame.assign(start=30 * frame.idle, end=30 * frame.idle + length, y=frame.y + 3 * length)
    model = fit(frame.drop(columns="idle"), shape="auto", target="y")
    assert model.metrics.validation["rmse"] < 0.33  # the noise is 0.3, and the length alone would add 0.87


def test_a_long_tail_that_acts_as_a_line_goes_on_for_a_way():
    frame = table().assign(size=np.random.default_rng(1).lognormal(0, 1.5, 2000))
    model = fit(frame.assign(y=frame.y + 2 * frame["size"]), shape="auto", target="y")
    largest = frame["size"].max()
    at_edge, beyond, far, farther = answers(model, NEW.iloc[[0] * 4].assign(size=largest * np.array([1, 3, 9, 1e6])))
    assert model.shape == "curved" and far == farther
    assert beyond - at_edge == pytest.approx(2 * 2 * largest, rel=0.01)


def test_a_small_table_whose_one_effect_multiplies_is_curved():
    """Under its own link the effect is a line, so only the rival that adds can show the bend."""
    shapes = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 2, 40)
        shapes.append(fit(pd.DataFrame({"x": x, "y": np.exp(x) * rng.gamma(60, 1 / 60, 40)}), shape="auto").shape)
    assert shapes.count("curved") >= 7
