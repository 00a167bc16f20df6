"""Costs, the scores of a ranking, deviances and totals, against scikit-learn and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn import metrics

import fitline
from fitline.assess.metrics import Scorer
from fitline.assess.ranking import Ranking
from fitline.data.table import Column
from fitline.errors import InvalidOption
from fitline.features.target import Target
from tests.support import design, fit, predict, sample

COSTS = {"false_positive": 1, "false_negative": 4}


def lift_of_repeated_rows(y, scores, weights):
    """Ten copies of each unit of weight make every tenth whole. Tied rows each get their group's rate."""
    rows = pd.DataFrame({"y": y, "score": scores}).iloc[np.arange(len(y)).repeat(10 * weights)]
    rates = rows.groupby("score").y.transform("mean").to_numpy()[np.argsort(-rows.score.to_numpy())]
    return rates.reshape(10, -1).mean(axis=1) / rows.y.mean()


@pytest.mark.parametrize("decimals", [0, 1, 9], ids=["few scores", "ties", "no ties"])
@pytest.mark.parametrize("rows", [7, 503])
@pytest.mark.parametrize("binned", [False, True])
def test_a_ranking_summed_over_blocks(rows, decimals, binned):
    rng = np.random.default_rng(rows)
    scores, weights = rng.normal(size=rows).round(decimals), rng.integers(1, 5, rows)
    y = np.r_[0, 1, rng.random(rows - 2) < expit(2 * scores[2:] - 1)].astype(float)
    first, second = (Ranking.of(y[part], scores[part], weights[part], binned) for part in (slice(3), slice(3, None)))
    measured = (first + second).measure()
    tolerance = 5e-3 if binned and decimals == 9 else 1e-11  # a bin ties its rows
    precision = metrics.average_precision_score(y, scores, sample_weight=weights)
    assert measured["average_precision"] == pytest.approx(precision, abs=tolerance)
    assert measured["auc"] == pytest.approx(metrics.roc_auc_score(y, scores, sample_weight=weights), abs=tolerance)
    assert_allclose(measured["lift"], lift_of_repeated_rows(y, scores, weights), atol=10 * tolerance)


@pytest.mark.parametrize("binned", [False, True])
def test_what_each_threshold_decides(binned):
    rng = np.random.default_rng(0)
    scores, weights = rng.normal(0, 2, 500), rng.integers(1, 5, 500)
    y = (rng.random(500) < expit(scores)).astype(float)
    table = Ranking.of(y, scores, weights, binned).decisions(0.123)
    assert 0.123 in [row["threshold"] for row in table]
    for row in table:
        shares = metrics.confusion_matrix(y, expit(scores) > row["threshold"], sample_weight=weights, normalize="all")
        found = row["false_positives"], row["false_negatives"], row["true_positives"]
        assert_allclose(found, shares.ravel()[1:], atol=5e-3 if binned else 1e-9)  # a bin may straddle a threshold


@pytest.mark.parametrize("validation", ["auto", "none"])
def test_a_guess_ranks_nothing(validation):
    table = sample("logistic", 403)
    baseline = fit(table, validation=validation).metrics.baseline
    assert (baseline["auc"], baseline["lift"]) == (0.5, [1] * 10)
    assert baseline["average_precision"] == pytest.approx(table.y.mean())


@pytest.mark.parametrize("positive", [0, 1])
def test_costs_set_the_threshold_and_price_the_mistakes(positive):
    table = sample("logistic", 1200).assign(w=np.arange(1200) % 3 + 1)
    model = fitline.train(table[:800], target="y", weights="w", positive=positive, costs=COSTS)
    assert model.to_dict()["threshold"] == 0.2
    for rows, scores in (table[:800], model.metrics.train), (table[800:], model.evaluate(table[800:]).metrics):
        actual, chances = rows.y == positive, model.predict(rows)[f"probability_{positive}"]
        assert ((model.predict(rows).prediction == positive) == (chances > 0.2)).all()
        _, false_alarms, misses, _ = metrics.confusion_matrix(actual, chances > 0.2, sample_weight=rows.w).ravel()
        assert scores["cost"] == pytest.approx((false_alarms + 4 * misses) / rows.w.sum())
        precision = metrics.average_precision_score(actual, chances, sample_weight=rows.w)
        assert scores["average_precision"] == pytest.approx(precision)
    flagging_all = np.average(table.y[:800] != positive, weights=table.w[:800])
    assert model.metrics.validation["cost"] < model.metrics.baseline["cost"] == pytest.approx(flagging_all)


def test_rows_with_no_case_have_no_ranking():
    table = sample("logistic")
    scores = fitline.train(table).evaluate(table[table.y == 0]).metrics
    assert [scores[name] for name in ("auc", "average_precision", "lift")] == [None] * 3
    assert "cost" not in scores


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("linear", {"costs": COSTS}, "costs applies to two classes"),
        ("multinomial", {"costs": COSTS}, "costs applies to two classes"),
        ("logistic", {"costs": COSTS, "threshold": 0.3}, "costs sets the threshold"),
        ("logistic", {"costs": {"false_positive": 1}}, "'costs.false_negative' is required"),
        ("logistic", {"costs": {"false_postive": 1, "false_negative": 4}}, "no field 'costs.false_postive'"),
        ("logistic", {"costs": COSTS | {"false_positive": 0}}, "greater than 0"),
        ("logistic", {"costs": COSTS | {"true_positive": 1}}, "costs.true_positive"),
    ],
)
def test_costs_that_cannot_apply_are_refused(kind, options, message):
    with pytest.raises(InvalidOption, match=message):
        fitline.train(sample(kind), **options)


@pytest.mark.parametrize(("target", "intercept"), [("y", True), ("y", False), ("log(y)", True)])
def test_adjusted_r2(target, intercept):
    table, weights = sample("linear", 60).assign(y=lambda t: t.y + 30), np.linspace(1, 3, 60)
    table = table if intercept else table.drop(columns="region")
    x = design(table) if intercept else table.drop(columns="y")
    expected = sm.WLS(table.y if target == "y" else np.log(table.y), x, weights).fit()
    model = fit(table.assign(w=weights), 25, target=target, weights="w", intercept=intercept)
    assert model.metrics.train["adjusted_r2"] == pytest.approx(expected.rsquared_adj, rel=1e-9)


def amounts(rows=3000):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(0, 2, (rows, 4))).add_prefix("x")
    return table.assign(w=rng.integers(1, 4, rows), y=rng.gamma(20, np.exp(table.sum(axis=1))))


@pytest.mark.parametrize(
    ("options", "power"),
    [({"family": "poisson"}, 1), ({"family": "gamma"}, 2), ({"family": "tweedie"}, 1.5), ({"shape": "auto"}, 1.25)],
    ids=str,
)
def test_deviance_and_total_under_a_log_link(options, power):
    table = amounts()
    old, new = table[:2000], table[2000:].assign(y=lambda t: 1.25 * t.y)
    model = fitline.train(old, weights="w", **options)
    for rows, scores in (old, model.metrics.train), (new, model.evaluate(new).metrics):
        predicted = model.predict(rows).prediction
        deviance = metrics.mean_tweedie_deviance(rows.y, predicted, sample_weight=rows.w, power=power)
        assert scores["mean_deviance"] == pytest.approx(deviance, rel=1e-7)
        assert scores["total_ratio"] == pytest.approx(predicted @ rows.w / (rows.y @ rows.w))
    guess = np.full(2000, np.average(old.y, weights=old.w))
    of_guess = metrics.mean_tweedie_deviance(old.y, guess, sample_weight=old.w, power=power)
    assert model.metrics.baseline["mean_deviance"] == pytest.approx(of_guess, rel=0.15)  # on some of the folds
    assert model.metrics.validation["mean_deviance"] == pytest.approx(model.metrics.train["mean_deviance"], rel=0.15)
    unvalidated = fitline.train(old, weights="w", validation="none", **options)
    assert unvalidated.metrics.baseline["mean_deviance"] == pytest.approx(of_guess)


def test_deviance_and_total_of_a_log_target():
    table = amounts(300).drop(columns="w")
    model = fit(table, 70, target="log(y)")
    in_logs = sm.OLS(np.log(table.y), design(table)).fit()
    assert model.metrics.train["mean_deviance"] == pytest.approx(in_logs.ssr / 300)
    assert model.metrics.train["total_ratio"] == pytest.approx(
        np.sum(predict(model, table)["predictions"]) / table.y.sum()
    )
    assert not {"mean_deviance", "total_ratio"} & set(fit(table).metrics.validation)


def test_folds_of_different_links_add_up():
    adding = Target(column=Column(name="y", type="number"), family_name="linear")
    multiplying = Target(column=adding.column, family_name="linear", multiplies=True)
    y, predicted = np.array([0, 2, 5, 9.0]), np.array([1, 3, 4, 8.0])

    def scores(final, predicted):
        first, second = (Scorer(each, each.loss, 4, 4).reporting_as(final) for each in (adding, multiplying))
        of_first = first.tally(y[:2], predicted[None, :2], None)
        return first.scores(of_first + second.tally(y[2:], np.log(predicted[None, 2:]), None))

    deviance = metrics.mean_tweedie_deviance(y, predicted, power=1.25)
    assert scores(multiplying, predicted)["mean_deviance"] == pytest.approx(deviance)
    assert set(scores(adding, predicted)) == {"r2", "mse", "rmse", "mae"}
    below_zero = scores(multiplying, predicted - [2, 0, 0, 0])
    assert (below_zero["mean_deviance"], below_zero["total_ratio"]) == (None, pytest.approx(14 / 16))
