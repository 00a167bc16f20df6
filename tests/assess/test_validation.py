"""Scores against scikit-learn's, held-out scores against refits by hand, and the diagnoses."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn import metrics

from fitline.fit.estimator import Estimator
from fitline.options import TrainOptions
from fitline.prepare.training_set import prepare
from fitline.workflows.evaluate import evaluate
from tests.support import as_table, design, family, fit, notices, predict, sample


def folds_of(table, block_rows=10**9, **options):
    blocks = prepare(as_table(table, block_rows), TrainOptions(**options), []).data.blocks
    return np.concatenate(blocks.gather(lambda batch: batch.folds))


def noise(rows, width, seed=0):
    return (
        pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, width + 1)))
        .add_prefix("x")
        .rename(columns={f"x{width}": "y"})
    )


@pytest.mark.parametrize(("rows", "tolerance"), [(400, 1e-12), (120_000, 1e-4)], ids=["exact", "binned"])
def test_weighted_class_scores(rows, tolerance):
    table = sample("logistic", rows).round({"cost": -4, "trace": 4, "year": 0}).assign(w=np.arange(rows) % 3 + 0.5)
    model = fit(table, 50_000, target="y", weights="w", threshold=0.4)
    p, weighted = predict(model, table)["probabilities"][:, 1], {"sample_weight": table.w}
    found = model.metrics.train
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(table.y, p, **weighted), abs=tolerance)
    assert found["log_loss"] == pytest.approx(metrics.log_loss(table.y, p, **weighted))
    assert_allclose(found["confusion"], metrics.confusion_matrix(table.y, p > 0.4, **weighted))
    for name in ("accuracy", "precision", "recall", "f1"):
        assert found[name] == pytest.approx(getattr(metrics, f"{name}_score")(table.y, p > 0.4, **weighted))


@pytest.mark.parametrize("kind", ["linear", "poisson", "logistic"])
def test_held_out_scores_are_those_of_five_refits(kind):
    table, glm = sample(kind), {"poisson": sm.families.Poisson(), "logistic": sm.families.Binomial()}.get(kind)
    folds, x, held_out, baseline = folds_of(table, **family(kind)), design(table), np.empty(400), np.empty(400)
    for fold in range(5):
        own = folds == fold
        held_out[own], baseline[own] = sm.GLM(table.y[~own], x[~own], glm).fit().predict(x[own]), table.y[~own].mean()
    name, score = ("log_loss", metrics.log_loss) if kind == "logistic" else ("rmse", metrics.root_mean_squared_error)
    found = fit(table, 70, **family(kind)).metrics
    assert found.validation[name] == pytest.approx(score(table.y, held_out), rel=1e-6)
    assert found.baseline[name] == pytest.approx(score(table.y, baseline), rel=1e-9)


def test_folds_are_stratified_and_do_not_depend_on_blocks():
    table = sample("multinomial")
    folds = folds_of(table)
    assert np.ptp(pd.crosstab(table.y, folds).to_numpy(), axis=1).max() <= 1
    assert (folds_of(table, 13) == folds).all() and (folds_of(table, seed=1) != folds).any()


def test_groups_stay_whole_and_the_latest_fifth_is_held_out():
    table = sample("linear").assign(shop=np.arange(400) % 23, day=pd.date_range("2024-01-01", periods=400)[::-1])
    assert pd.Series(folds_of(table, 60, target="y", validate_by="shop")).groupby(table.shop).nunique().eq(1).all()
    assert list(folds_of(table, 60, target="y") == 4) == [True] * 80 + [False] * 320


def test_a_level_that_only_the_held_out_rows_have_scores_as_unseen():
    table = sample("linear").assign(day=pd.date_range("2024-01-01", periods=400))
    table.loc[380:, "region"] = "abroad"
    earlier = fit(table[:320], target="y", exclude=["day"])
    expected = metrics.root_mean_squared_error(table.y[320:], predict(earlier, table[320:])["predictions"])
    assert fit(table, target="y", exclude=["day"], validate_by="day").metrics.validation["rmse"] == pytest.approx(
        expected
    )


@pytest.mark.parametrize("late", [("east", "day"), ("east", "night"), ("west", "night"), ("abroad", "day")])
def test_a_combination_that_only_the_held_out_rows_have_scores_as_unseen(late):
    table = sample("linear").assign(day=pd.date_range("2024-01-01", periods=400), turn=["day", "night"] * 200)
    table.loc[(table.region == late[0]) & (table.turn == late[1]), "region"] = "north"
    table.loc[380:, ["region", "turn"]] = late
    options = {"target": "y", "exclude": ["day"], "terms": ["region*turn"]}
    predictions = predict(fit(table[:320], **options), table[320:])["predictions"]
    expected = metrics.root_mean_squared_error(table.y[320:], predictions)
    assert fit(table, **options, validate_by="day").metrics.validation["rmse"] == pytest.approx(expected)


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_tuning_never_sees_the_fold_that_scores_it(penalty):
    def without_fold_0(table):
        options = TrainOptions(**{penalty: "auto"})
        estimator = Estimator(prepare(as_table(table), options, []).data, options, 5, [])
        return estimator.fit_without(0, estimator.fit(lambda _: None), lambda _: None)

    table = noise(80, 30).assign(y=lambda t: t.y + t.x0 + t.x1)
    spoilt = table.assign(y=table.y.mask(folds_of(table) == 0, -3 * table.y))
    assert_allclose(without_fold_0(spoilt), without_fold_0(table), atol=1e-6)


@pytest.mark.parametrize("options", [{"l1": "auto"}, {"l2": "auto"}, {"l1": "auto", "l2": "auto"}], ids=str)
@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_a_tuned_penalty_predicts_better_than_a_far_stronger_or_weaker_one(kind, options):
    table = noise(5200, 60).assign(y=lambda t: t.y + t.iloc[:, :8].sum(axis=1) / 2)
    table, score = (table.assign(y=(table.y > 0) * 1), "log_loss") if kind == "logistic" else (table, "mse")
    tuned = fit(table[:200], **options)
    others = [fit(table[:200], l1=tuned.fit.l1 * factor, l2=tuned.fit.l2 * factor) for factor in (0.03, 30)]
    best, *rest = (evaluate(model, as_table(table[200:])).metrics[score] for model in (tuned, *others))
    assert best < min(rest)


@pytest.mark.parametrize("kind", ["linear", "logistic", "poisson", "multinomial"])
def test_evaluating_the_training_rows_gives_the_training_scores(kind):
    table = sample(kind).assign(w=np.arange(400) % 3)
    model = fit(table, target="y", weights="w", **family(kind))
    found = evaluate(model, as_table(table, 90))
    assert found.rows == model.rows
    for name, value in found.metrics.items():
        if name not in ("adjusted_r2", "log_likelihood", "aic", "deviance", "residual_std_error"):
            assert_allclose(value, model.metrics.train[name], rtol=1e-10)
    assert found.metrics.keys() == model.metrics.train.keys() and found.metrics["aic"] is None


def test_an_unknown_class_is_left_out_of_an_evaluation_with_a_notice():
    table = sample("multinomial")
    found = evaluate(fit(table), as_table(table.assign(y=table.y.mask(table.index < 7, "z"))))
    assert found.rows.used == 393 and [(n.code, n.count) for n in found.notices] == [("rows_dropped", 7)]


def test_noise_is_no_better_than_the_baseline():
    assert notices(fit(noise(120, 30)), "no_better_than_baseline")
    assert [notice.code for notice in fit(sample("linear"), target="y").notices] == []


def test_leaks_are_named():
    def leaks(table, target="y"):
        return [notice.columns for notice in notices(fit(table, target=target), "possible_leak")]

    numbers, classes = sample("linear"), sample("logistic")
    assert leaks(numbers.assign(taxed=numbers.y * 1.19)) == [["taxed"]]
    assert leaks(numbers.assign(y=numbers.cost + 9000 * numbers.year)) == [["cost", "year"]]
    assert leaks(classes.assign(refund=classes.y * np.exp(classes.cost / 5000))) == [["refund"]]
    assert leaks(classes.assign(state=classes.y.map({0: "open", 1: "shut"}))) == [["state"]]
    assert leaks(numbers.assign(copy=numbers.y.mask(numbers.index % 9 == 0))) == [["copy"]]
    assert leaks(numbers.assign(y=np.exp(numbers.y / 4), tax=np.exp(numbers.y / 4) / 5), "log(y)") == [["tax"]]
    grades = sample("multinomial")
    assert leaks(grades.assign(code=grades.y.map({"a": 3, "b": 1, "c": 2}))) == [["code"]]
    numbers.loc[0, ["trace", "y"]] = 1, 1e4
    assert leaks(numbers) == []


def test_overdispersion_and_near_collinearity_are_named():
    counts = sample("poisson")
    assert notices(fit(counts.assign(y=5 * counts.y), family="poisson"), "overdispersion")
    assert not notices(fit(counts, family="poisson"), "overdispersion")
    model = fit(counts.assign(rounded=counts.cost.round(-3)), target="y")
    assert [notice.columns for notice in notices(model, "nearly_collinear")] == [["cost", "rounded"]]


def test_dates_that_cannot_split_the_rows_leave_the_folds_random():
    table, days = sample("linear"), pd.Series(pd.date_range("2024-01-01", periods=400))
    for day in days.where(days.index % 40 == 0), days.clip(upper=days[2]):
        assert fit(table.assign(day=day), target="y").metrics.validation["scheme"] == "random"


def test_the_lasso_walks_on_until_many_small_levels_have_entered():
    rng = np.random.default_rng(0)
    shop, table = np.arange(6000) % 750, noise(6000, 1)
    table = table.assign(y=table.y + table.x0 + rng.normal(size=750)[shop], shop=[f"s{n}" for n in shop])
    assert fit(table, target="y", l1="auto").metrics.validation["rmse"] < 1.15  # 1.41 without the shops
