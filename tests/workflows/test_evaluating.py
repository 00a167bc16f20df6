"""Baselines, groups and paired comparisons, against scikit-learn, scipy, statsmodels and pandas."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats
from sklearn import metrics
from sklearn.dummy import DummyClassifier

import fitline
from fitline.model.evaluation import EvaluateOptions
from fitline.workflows.evaluate import evaluate
from fitline.workflows.pairing import Rival
from tests.support import as_table, family, fit, predict, sample


def answers(model, table):
    return model.predict(table).prediction.to_numpy()


def interval(against):
    return against.ci_low, against.ci_high


@pytest.mark.parametrize("options", [{}, {"target": "log(y)"}, {"family": "gamma"}, {"shape": "auto"}])
def test_the_baseline_of_a_number_is_its_weighted_mean(options):
    table = sample("poisson").assign(y=lambda t: t.y + 0.5, w=np.arange(400) % 3 + 1.0)
    model = fitline.train(table[:200], **{"target": "y", "weights": "w"} | options)
    new = table[200:]
    guess = np.full(200, np.average(new.y, weights=new.w))
    baseline = model.evaluate(new).baseline
    assert baseline["mse"] == approx(metrics.mean_squared_error(new.y, guess, sample_weight=new.w))
    assert baseline["r2"] == approx(0, abs=1e-12)


def test_the_baseline_is_the_median_for_huber_and_a_rate_with_an_exposure():
    table = sample("huber")
    robust = fitline.train(table, family="huber").evaluate(table)
    assert robust.baseline["mae"] == approx((table.y - table.y.median()).abs().mean())
    counts = sample("poisson").assign(years=np.arange(400) % 4 + 1)
    rate = fitline.train(counts, target="y", family="poisson", exposure="years").evaluate(counts)
    guess = counts.years * counts.y.sum() / counts.years.sum()
    assert rate.baseline["mean_deviance"] == approx(metrics.mean_poisson_deviance(counts.y, guess))


@pytest.mark.parametrize("kind", ["logistic", "multinomial"])
def test_the_baseline_of_classes_is_their_shares(kind):
    new = sample(kind, seed=1)
    model = fitline.train(sample(kind), **family(kind))
    guess = DummyClassifier().fit(new, new.y)
    baseline = model.evaluate(new).baseline
    assert baseline["log_loss"] == approx(metrics.log_loss(new.y, guess.predict_proba(new)))
    assert baseline["accuracy"] == approx(guess.score(new, new.y))
    assert model.evaluate(new[new.y == new.y[0]]).baseline["accuracy"] == 1


def test_a_threshold_replaces_that_of_both_models():
    model, new = fitline.train(sample("logistic")), sample("logistic", seed=1)
    found = model.evaluate(new, threshold=0.2, against=model)
    assert found.metrics["recall"] == approx(metrics.recall_score(new.y, model.predict(new).probability_1 > 0.2))
    assert found.against.metrics == found.metrics != model.evaluate(new).metrics
    assert interval(found.against) == (0, 0)
    with pytest.raises(fitline.Error, match="two classes"):
        fitline.train(sample("linear")).evaluate(new, threshold=0.2)


@pytest.mark.parametrize("block_rows", [7, 1000])
@pytest.mark.parametrize("by", ["region", "shop", "day"])
def test_groups_are_those_of_pandas(by, block_rows):
    model = fit(sample("linear"))
    new = sample("linear", seed=1).assign(shop=np.arange(400) % 12 / 2, day=pd.date_range("2024-01-20", periods=400))
    new.loc[::9, by] = None
    new.loc[14:29, "y"] = None  # whole blocks are left out
    groups = evaluate(model, as_table(new, block_rows), EvaluateOptions(by=by)).groups

    write = {"region": str, "shop": "{:g}".format, "day": "{:%Y-%m}".format}[by]
    new["predicted"] = predict(model, new.drop(columns="day"))["predictions"]
    new["label"] = new[by].map(write, na_action="ignore").fillna("")
    expected = new.dropna(subset="y").groupby("label")
    assert {group.label or "": group.rows for group in groups} == expected.size().to_dict()
    assert {group.label or "": group.actual for group in groups} == approx(expected.y.mean().to_dict())
    assert {group.label or "": group.predicted for group in groups} == approx(expected.predicted.mean().to_dict())


def test_a_column_of_very_many_values_has_few_groups():
    model = fit(sample("linear"))
    new = sample("linear", 30_000).assign(customer=[f"c{row if row % 10 else 0}" for row in range(30_000)])
    by_label = evaluate(model, as_table(new, 4000), EvaluateOptions(by="customer"))
    sizes = {group.label: group.rows for group in by_label.groups}
    assert (len(sizes), sizes["c0"], sizes["(others)"]) == (101, 3000, 27_000 - 99)
    assert "groups_pooled" in [notice.code for notice in by_label.notices]

    tenths = evaluate(model, as_table(new, 4000), EvaluateOptions(by="cost")).groups
    assert [group.rows for group in tenths] == approx([3000] * 10, rel=0.1)
    low, high = map(float, tenths[3].label.split(" to under "))
    assert tenths[3].actual == approx(new.y[new.cost.between(low, high, inclusive="left")].mean())


@pytest.mark.parametrize(("step", "first"), [("1h", "1901-01-01"), ("10D", "1901"), ("100D", "1901-01-01 to under ")])
def test_dates_are_grouped_by_a_period_that_suits_their_range(step, first):
    new = sample("linear").assign(day=pd.date_range("1901-01-01", periods=400, freq=step))
    groups = evaluate(fit(sample("linear")), as_table(new), EvaluateOptions(by="day")).groups
    assert groups[0].label.startswith(first) and 10 <= len(groups) <= 17


def test_groups_of_classes_hold_shares_and_follow_the_models_spelling():
    new = sample("multinomial", seed=1)
    shouted = new.assign(region=new.region.where(new.index % 2 == 0, new.region.str.upper()))
    three = fitline.train(sample("multinomial"))
    east, _, _ = three.evaluate(shouted, by="region").groups
    assert east.actual == approx(new.y[new.region == "east"].value_counts(normalize=True).sort_index().tolist())
    assert east.predicted == approx(three.predict(new[new.region == "east"]).filter(like="prob").mean().tolist())

    new = sample("logistic", seed=1)
    two = fitline.train(sample("logistic"), positive=0)
    east = two.evaluate(new, by="region").groups[0]
    assert east.actual == approx((new.y[new.region == "east"] == 0).mean())
    assert east.predicted == approx(two.predict(new[new.region == "east"]).probability_0.mean())


@pytest.mark.parametrize(
    "options", [{"features": ["year"]}, {"target": "log(y)"}, {"family": "gamma"}, {"types": {"floor": "category"}}]
)
def test_the_paired_difference_is_that_of_scipy(options):
    table = sample("poisson", 800).assign(floor=np.arange(800) % 5, y=lambda t: t.y + 0.5)
    model, other = (fitline.train(table[:400], **{"target": "y"} | each) for each in ({}, options))
    new = table[400:].assign(y=lambda t: t.y.mask(t.index % 11 == 0))
    against = model.evaluate(new, against=other).against

    new = new.dropna()
    errors = [(new.y - answers(each, new)) ** 2 for each in (model, other)]
    assert against.metrics["mse"] == approx(errors[1].mean())
    assert against.difference == approx(errors[0].mean() - errors[1].mean())
    assert interval(against) == approx(tuple(stats.ttest_rel(*errors).confidence_interval()))


def test_weighted_differences_have_the_sandwich_interval_however_each_reading_is_cut():
    table = sample("linear").assign(w=np.arange(400) % 7 / 2)
    model, other = fit(table, target="y", weights="w"), fit(table, target="y", features=["cost"])
    table.loc[20:45, "y"] = None
    against = evaluate(model, as_table(table, 9), rival=Rival(other, as_table(table, 13))).against

    used = table[table.w > 0].dropna()
    errors = [(used.y - predict(each, used)["predictions"]) ** 2 for each in (model, other)]
    expected = sm.WLS(errors[0] - errors[1], np.ones(len(used)), used.w).fit(cov_type="HC1", use_t=True)
    assert interval(against) == approx(tuple(expected.conf_int().iloc[0]))


def test_models_of_different_classes_meet_on_those_that_both_know():
    table, new = sample("multinomial"), sample("multinomial", seed=1)
    three, two = fitline.train(table), fitline.train(table[table.y != "c"], positive="a")
    found = three.evaluate(new, against=two)

    shared = new[new.y != "c"]
    losses = []
    for model in three, two:
        answered = model.predict(shared)
        losses.append(-np.log(np.where(shared.y == "a", answered.probability_a, answered.probability_b)))
    assert found.rows.used == len(shared) and "for the other model" in found.notices[0].message
    assert found.against.difference == approx(found.metrics["log_loss"] - found.against.metrics["log_loss"])
    assert interval(found.against) == approx(tuple(stats.ttest_rel(*losses).confidence_interval()))


def test_what_cannot_be_compared_or_grouped_is_refused():
    table = sample("logistic")
    model = fitline.train(table, features=["cost"])
    refusals = {
        "one predicts 'y', and the other 'year'": {"against": fitline.train(table, target="year")},
        "as classes, and the other as a number": {"against": fitline.train(table, family="linear")},
        "For against: The table has no column 'trace'": {"against": fitline.train(table)},
        "against must be a model": {"against": "other.json"},
        "Did you mean 'region'": {"by": "regoin"},
    }
    for message, options in refusals.items():
        with pytest.raises(fitline.Error, match=message):
            model.evaluate(table.drop(columns="trace"), **options)
    assert interval(model.evaluate(table[:1], against=model).against) == (None, None)


def test_a_row_with_no_exposure_and_no_amount_is_left_out_as_in_training():
    rng = np.random.default_rng(0)
    claims = pd.DataFrame({"x": rng.normal(size=60), "years": rng.uniform(1, 2, 60), "y": rng.gamma(5, size=60)})
    claims.loc[7, ["years", "y"]] = 0
    model = fitline.train(claims, target="y", family="gamma", exposure="years")
    assert model.evaluate(claims, against=model).rows.used == 59
