"""Standard errors, likelihoods, intervals and separation, against statsmodels and linear programming."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.optimize import linprog

from fitline.errors import InvalidOption, Separation
from tests.support import design, family, fit, notices, predict, sample, terms

GLM = {"logistic": sm.families.Binomial(), "poisson": sm.families.Poisson()}
WEIGHTS = np.random.default_rng(1).integers(1, 5, 400)


def oracle(kind, table, weights, **options):
    if kind == "linear":
        return sm.WLS(table.y, design(table), weights).fit(use_t=True, **options)
    return sm.GLM(table.y, design(table), GLM[kind], var_weights=weights).fit(tol=1e-12, **options)


@pytest.mark.parametrize("weights", [np.ones(400), WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("kind", ["linear", *GLM])
def test_classic_and_robust_inference(kind, weights):
    table = sample(kind)
    options = {"target": "y", "weights": "w", **family(kind)}
    model, expected = fit(table.assign(w=weights), 130, **options), oracle(kind, table, weights)
    assert_allclose(terms(model, "std_error"), expected.bse, rtol=1e-6)
    assert_allclose(terms(model, "p_value"), expected.pvalues, rtol=1e-4)
    assert_allclose([terms(model, "ci_low"), terms(model, "ci_high")], expected.conf_int().T, rtol=1e-6)
    assert model.metrics.train["log_likelihood"] == pytest.approx(expected.llf, rel=1e-9)
    assert model.metrics.train["aic"] == pytest.approx(expected.aic + 2 * (kind == "linear"))  # R counts the variance
    if kind in GLM:
        assert model.metrics.train["deviance"] == pytest.approx(expected.deviance, rel=1e-9)
    robust = fit(table.assign(w=weights), 130, standard_errors="robust", **options)
    assert_allclose(
        terms(robust, "std_error"), oracle(kind, table, weights, cov_type="HC0").bse * (400 / 394) ** 0.5, rtol=1e-6
    )


def test_robust_errors_of_three_classes():
    table = sample("multinomial")
    expected = sm.MNLogit(table.y, design(table)).fit(disp=False, cov_type="HC0").bse * (400 / 388) ** 0.5
    model = fit(table, standard_errors="robust")
    assert_allclose([terms(model, "std_error", label) for label in "bc"], expected.T, rtol=1e-5)


@pytest.mark.parametrize("penalty", [{}, {"l2": 0.1}, {"l1": 0.02}], ids=str)
@pytest.mark.parametrize("kind", ["linear", "logistic", "poisson"])
def test_a_weight_of_two_is_a_repeated_row(kind, penalty):
    table = sample(kind)
    weighted = fit(table.assign(w=WEIGHTS), target="y", weights="w", **penalty, **family(kind))
    repeated = fit(table.loc[table.index.repeat(WEIGHTS)], **penalty, **family(kind))
    assert weighted.fit.loss == pytest.approx(repeated.fit.loss, rel=1e-12)
    assert_allclose(terms(weighted).iloc[1:4], terms(repeated).iloc[1:4], rtol=1e-7)


def test_a_weight_of_two_is_a_repeated_row_for_huber():
    table = sample("huber")
    weighted = fit(table.assign(w=WEIGHTS), target="y", weights="w", family="huber")
    assert_allclose(terms(weighted), terms(fit(table.loc[table.index.repeat(WEIGHTS)], family="huber")), rtol=1e-7)


def test_exposure_is_an_offset_in_training_and_prediction():
    table, years = sample("poisson"), np.linspace(0.5, 3, 400)
    expected = sm.GLM(table.y, design(table), GLM["poisson"], exposure=years).fit(tol=1e-12)
    model = fit(table.assign(years=years), target="y", family="poisson", exposure="years")
    reply = predict(model, table.assign(years=10 * years))
    assert_allclose(reply["predictions"], 10 * expected.fittedvalues, rtol=1e-7)
    assert reply["notices"] == []


@pytest.mark.parametrize("intercept", [True, False])
def test_prediction_intervals(intercept):
    table = sample("linear")
    x = design(table) if intercept else pd.get_dummies(table.drop(columns="y"), dtype=float)  # R keeps every level
    expected = sm.OLS(table.y, x).fit().get_prediction().conf_int(obs=True, alpha=0.1)
    assert_allclose(predict(fit(table, intercept=intercept), table, interval=0.9)["intervals"], expected, atol=1e-7)


def test_a_penalty_withholds_inference():
    model = fit(table := sample("linear"), l2=0.1)
    assert terms(model, "std_error").isna().all() and "aic" not in model.metrics.train
    with pytest.raises(InvalidOption, match="no penalty"):
        predict(model, table, interval=0.9, interval_method="classic")


def test_separation_is_found_exactly_when_linear_programming_finds_it():
    found = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        x = np.column_stack([rng.normal(size=(40, 2)), np.maximum(rng.normal(size=40) - 0.8, 0)])
        y = (x @ rng.normal(scale=2, size=3) + rng.logistic(size=40) > 0).astype(int)
        margins = sm.add_constant(x) * (2 * y - 1)[:, None]
        separated = linprog(-margins.sum(axis=0), A_ub=-margins, b_ub=np.zeros(40), bounds=(-1, 1)).fun < -1e-6
        model = fit(pd.DataFrame(x).add_prefix("x").assign(y=y), validation="none")
        found.append((bool(separated), bool(notices(model, "separation"))))
    assert set(found) == {(True, True), (False, False)}


@pytest.mark.parametrize("solver", ["auto", "sgd"])
def test_one_pure_level_is_penalised_alone(solver):
    table = sample("logistic")
    table.loc[table.index[table.y == 0][:3], "region"] = "south"
    model, rest = fit(table, solver=solver), table[table.region != "south"]
    expected = sm.Logit(rest.y, design(rest)).fit(disp=False)
    assert [notice.columns for notice in notices(model, "separation")] == [["region"]]
    assert list(terms(model).index[terms(model, "p_value").isna()]) == ["region=south"]
    assert (abs(terms(model).drop("region=south") - expected.params) < 0.3 * expected.bse).all()
    with pytest.raises(Separation, match="'region'"):
        fit(table, l2=0, solver=solver)


def test_a_far_outlier_is_not_separation():
    table = sample("logistic")[["trace", "cost", "y"]]
    with_outlier = pd.concat([table, pd.DataFrame({"trace": [0.0], "cost": [1e11], "y": [1]})])
    assert_allclose(terms(fit(with_outlier)), sm.Logit(table.y, design(table)).fit(disp=False).params, rtol=1e-6)


@pytest.mark.parametrize("solver", ["auto", "gradient_descent"])
def test_a_term_that_lives_in_a_few_of_many_rows(solver):
    table = sample("logistic", 110_000)[["trace", "y"]].assign(rare=0.0)[["trace", "rare", "y"]]
    table.iloc[-6:, 1:] = np.array([[10, 50, 20, 400, 30, 70], [0, 1, 1, 1, 0, 1]]).T
    expected = sm.Logit(table.y, design(table)).fit(disp=False)
    assert (abs(terms(fit(table, solver=solver)) - expected.params) < 0.01 * expected.bse).all()
    table.iloc[-6:, 2] = 1
    assert [notice.columns for notice in notices(fit(table, solver=solver), "separation")] == [["rare"]]


def test_tiny_rates_are_not_separation():
    table = sample("poisson").assign(y=lambda t: t.y + 0.5)
    small, large = fit(table.assign(y=1e-9 * table.y), family="poisson"), fit(table, family="poisson")
    assert_allclose(terms(small)[1:], terms(large)[1:], rtol=1e-6)


def test_an_exact_fit_shows_no_rounding_noise():
    model = fit(sample("linear").assign(y=lambda t: 3 * t.cost - 2e5 * t.trace), target="y")
    assert model.equation.endswith("3 × cost - 200000 × trace") and terms(model, "p_value").isna().all()
