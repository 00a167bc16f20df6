"""The verdict on a retrained model, where the truth is known by construction."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit

import fitline
from tests.support import sample

KINDS = {
    "linear": ("linear", {}),
    "huber": ("huber", {"family": "huber"}),
    "logistic": ("logistic", {"positive": 0}),
    "multinomial": ("multinomial", {}),
    "poisson": ("poisson", {"family": "poisson", "exposure": "years"}),
    "negative_binomial": ("poisson", {"family": "negative_binomial"}),
    "tweedie": ("poisson", {"family": "tweedie"}),
    "gamma": ("amount", {"family": "gamma"}),
    "log": ("amount", {"target": "log(y)"}),
    "shares": ("shares", {"family": "logistic", "weights": "years"}),
    "weighted": ("linear", {"weights": "years"}),
    "curved": ("curved", {"shape": "auto"}),
}


def rows(kind="linear", count=1000, seed=0):
    table = sample({"amount": "linear", "shares": "linear", "curved": "linear"}.get(kind, kind), count, seed)
    reshaped = {
        "amount": lambda y: np.exp(y / 4),
        "shares": lambda y: expit(y / 3 - 2),
        "curved": lambda y: y + 4 * np.sin(2 * table.year),
    }
    return table.assign(y=reshaped.get(kind, lambda y: y)(table.y), years=np.arange(count) % 2 / 4 + 1)


def verdict(model, data, **overrides):
    return model.retrain(data, promote="unless_worse", **overrides).promotion


def figures(promotion):
    score, new, old = re.search(r"(\w+) is (\S+) for the new model and (\S+) for", promotion.reason).groups()
    return score, float(new.replace(",", "")), float(old.replace(",", ""))


@pytest.mark.parametrize(("kind", "options"), KINDS.values(), ids=KINDS)
def test_the_same_recipe_passes_and_a_poorer_one_does_not(kind, options):
    old, new = rows(kind), rows(kind, seed=1)
    model = fitline.train(old, **{"target": "y"} | options)
    for data in new, old, pd.concat([old, new[:100]]):
        assert verdict(model, data).promoted
    poorer = verdict(model, new, features=["region"])
    assert not poorer.promoted and "is clearly worse" in poorer.reason

    # The new model's figure is its own held-out score, and so not that of a fit which saw the rows.
    again = model.retrain(new, promote="unless_worse")
    score, new_error, old_error = figures(again.promotion)
    if again.to_dict()["theta"] is None:  # else the deviance is that of the previous model's theta
        assert new_error == approx(again.metrics.validation[score], rel=1e-3)
    if again.metrics.validation["rows"] == len(new):
        assert old_error == approx(model.evaluate(new).metrics[score], rel=1e-3)


@pytest.mark.parametrize("count", [60, 400])
def test_rows_that_the_previous_model_saw_seldom_block_its_successor(count):
    passed = 0
    for seed in range(20):
        table = rows(count=count + count // 10, seed=seed)
        passed += verdict(fitline.train(table[:count], target="y"), table).promoted
    assert passed >= 18


def test_an_overfitted_model_is_found_out_whichever_of_the_two_it_is():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 60))).add_prefix("n")
    table = pd.concat([rows(count=240), noise], axis=1)
    sound = fitline.train(table[:120], target="y", features=["cost", "trace", "year", "region"])
    assert not verdict(sound, table[120:], reset="features", l2=0).promoted
    overfitted = fitline.train(table[:120], target="y", l2=0)
    assert verdict(overfitted, table[:120], features=sound.features).promoted


def test_only_the_latest_rows_are_compared_where_time_is_a_feature():
    table = rows().assign(day=pd.date_range("2020-01-01", periods=1000))
    table.loc[::50, "y"] = None
    model = fitline.train(table[:700], target="y")
    promotion = verdict(model, table)
    assert "On 196 held-out rows" in promotion.reason and "trained on" not in promotion.reason
    assert figures(promotion)[2] == approx(model.evaluate(table[800:]).metrics["rmse"], rel=1e-3)


def test_the_previous_model_reads_the_rows_in_its_own_way():
    old, new = (rows(seed=seed).assign(floor=np.arange(1000) % 4) for seed in (0, 1))
    model = fitline.train(old, target="y")
    promotion = verdict(model, new, types={"floor": "category"})
    assert promotion.promoted and figures(promotion)[2] == approx(model.evaluate(new).metrics["rmse"], rel=1e-3)


def test_families_are_compared_by_a_score_that_both_have():
    model = fitline.train(rows("poisson"), target="y", family="poisson")
    assert figures(verdict(model, rows("poisson", seed=1), family="linear"))[0] == "rmse"


def test_a_class_may_be_gained_but_not_lost():
    old, new = rows("multinomial"), rows("multinomial", seed=1)
    two = fitline.train(old[old.y != "b"], target="y")
    assert verdict(two, new).promoted and not verdict(two, new, features=["region"]).promoted
    lost = verdict(fitline.train(old, target="y"), new[new.y != "b"])
    assert not lost.promoted and "no 'b'" in lost.reason


NEW = rows(seed=1)
NO_COMPARISON = {
    "No rows were held out": (NEW, {"validation": "none"}),
    "That takes validation and 20 rows": (NEW[:15], {}),
    "one predicts 'y', and the other 'cost'": (NEW, {"target": "cost"}),
    "cannot score the new rows": (NEW.drop(columns="cost"), {"exclude": "cost"}),
    "relies on 'cost'": (NEW.assign(cost=None), {}),
    "relies on 'trace'": (NEW.assign(trace=NEW.trace.where(NEW.index % 10 == 0)), {}),
    "relies on 'region'": (NEW.assign(region="east"), {}),
    "does not beat a guess": (NEW.assign(y=NEW.y.to_numpy()[::-1]), {}),
}


@pytest.mark.parametrize("reason", NO_COMPARISON)
def test_without_a_fair_comparison_the_previous_model_stays(reason):
    data, overrides = NO_COMPARISON[reason]
    promotion = verdict(fitline.train(rows(), target="y"), data, **overrides)
    assert not promotion.promoted and reason in promotion.reason


def test_exact_fits_tie_and_a_new_input_is_named():
    exact = NEW.assign(y=2 * NEW.years + 3)
    promotion = verdict(fitline.train(exact, target="y", features=["years"]), exact[::-1], features=["years", "cost"])
    assert promotion.promoted and "must now send 'cost'" in promotion.reason


def seasonal_rows():
    """A year whose last months turn downwards, which a fit that stops before them cannot know."""
    table = rows().assign(day=pd.date_range("2020-01-01", periods=1000, freq="8h"))
    return table.assign(y=table.y + 10 * np.sin(np.arange(1000) / 300))


@pytest.mark.parametrize("options", [{}, {"l1": "auto"}, {"family": "huber"}], ids=str)
def test_a_month_more_is_not_held_against_the_same_recipe(options):
    table = seasonal_rows()
    model = fitline.train(table[:900], target="y", **options)
    assert verdict(model, table[:900]).promoted
    assert verdict(model, table).promoted


def test_finished_models_are_compared_only_where_that_is_fair():
    table = seasonal_rows()
    model = fitline.train(table[:900], target="y")
    successor = model.retrain(table, promote="unless_worse")
    assert "finished models" in successor.promotion.reason
    expected = [each.evaluate(table[800:]).metrics["rmse"] for each in (successor, model)]
    assert figures(successor.promotion)[1:] == approx(expected, rel=1e-3)

    assert not verdict(model, table, features=["region", "day"]).promoted
    spoilt = verdict(model, table.assign(y=table.y.where(table.index >= 400, table.y * -10)))
    assert not spoilt.promoted and "finished models" in spoilt.reason
    assert "finished models" not in verdict(model, table[860:]).reason  # its few rows would flatter it


def test_a_new_input_that_gives_the_target_away_keeps_the_name_where_it_is():
    model = fitline.train(rows(), target="y")
    leaky = NEW.assign(invoice=NEW.y * 1.2 + np.arange(1000) % 7 / 100)
    promotion = verdict(model, leaky, reset="features")
    assert not promotion.promoted and "adds 'invoice'" in promotion.reason and "PUT /names" in promotion.reason
    assert verdict(model, leaky).promoted

    accepted = fitline.train(leaky[:500], target="y").retrain(leaky[500:], promote="unless_worse")
    assert "possible_leak" in [notice.code for notice in accepted.notices] and accepted.promotion.promoted


OTHER_UNITS = {
    "cents": lambda cost: cost * 100,
    "thousands": lambda cost: cost / 1000,
    "pounds": lambda cost: cost * 2.2,
    "offset": lambda cost: cost + 20 * cost.std(),
    "only the latest rows": lambda cost: cost.where(cost.index < 950, cost * 100),
}


@pytest.mark.parametrize("kind", ["linear", "logistic"])
@pytest.mark.parametrize("change", OTHER_UNITS)
def test_a_feature_in_other_units_keeps_the_name_where_it_is(kind, change):
    model, new = fitline.train(rows(kind), target="y"), rows(kind, seed=1)
    promotion = verdict(model, new.assign(cost=OTHER_UNITS[change](new.cost)))
    assert not promotion.promoted
    if change != "only the latest rows" or kind == "linear":
        assert "'cost' seem to be in other units" in promotion.reason and "PUT /names" in promotion.reason


def test_a_new_currency_for_feature_and_target_alike_is_other_units():
    promotion = verdict(fitline.train(rows(), target="y"), NEW.assign(cost=NEW.cost * 100, y=NEW.y * 100))
    assert not promotion.promoted and "'cost' seem" in promotion.reason


@pytest.mark.parametrize(("low", "high", "rise"), [(1, 2, 50), (3, 4, 0), (1, 5, 0), (3, 6, 50)])
@pytest.mark.parametrize("count", [60, 1000])
def test_an_honest_shift_is_promoted_however_badly_the_previous_model_does(low, high, rise, count):
    def drawn(low, high, seed):
        rng = np.random.default_rng(seed)
        size = rng.uniform(low, high, count)
        return pd.DataFrame({"size": size, "y": 10 * size**2 + rng.normal(size=count)})

    new = drawn(low, high, 1)
    promotion = verdict(fitline.train(drawn(1, 2, 0), target="y"), new.assign(y=new.y + rise))
    assert promotion.promoted and "Check them for drift" in promotion.reason


def test_the_luck_of_a_few_skewed_rows_is_not_taken_for_other_units():
    def drawn(rng):
        size = rng.lognormal(size=40)
        return pd.DataFrame({"size": size, "y": np.log(size) + rng.normal(0, 0.5, 40)})

    for rng in map(np.random.default_rng, range(20)):
        assert "other units" not in verdict(fitline.train(drawn(rng), target="y"), drawn(rng)).reason


def test_a_flexible_recipe_is_not_refused_for_its_luck_with_the_folds():
    passed = 0
    for seed in range(20):
        noise = pd.DataFrame(np.random.default_rng(seed).normal(size=(220, 50))).add_prefix("n")
        table = pd.concat([rows(count=220, seed=seed), noise], axis=1)
        table["y"] += np.random.default_rng(seed + 20).standard_t(3, 220) * 2
        passed += verdict(fitline.train(table[:160], target="y", l2=0), table).promoted
    assert passed == 20
