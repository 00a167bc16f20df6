"""Theta, Tweedie's power and Huber's scale: how they are fitted, stored and shown."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

from fitline.errors import InvalidData, InvalidModel, InvalidOption
from fitline.families.negative_binomial import NegativeBinomialLoss
from fitline.families.tweedie import TweedieLoss
from fitline.model.file import Model
from fitline.numerics.compound_poisson import log_series
from fitline.options import TrainOptions
from fitline.report.documents import report
from fitline.report.scores import side_by_side
from tests.support import fit, notices, predict, terms


def counts(theta, level=1.0, rows=2000):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    return pd.DataFrame({"x": x, "y": rng.poisson(rng.gamma(theta, level * np.exp(x / 2) / theta))})


def claims(power, dispersion=2.0, rows=5000):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    mean = np.exp(1 + x / 2)
    numbers = rng.poisson(mean ** (2 - power) / ((2 - power) * dispersion))
    amounts = rng.gamma(numbers * (2 - power) / (power - 1), dispersion * (power - 1) * mean ** (power - 1))
    return pd.DataFrame({"x": x, "y": amounts})


@pytest.mark.parametrize(("theta", "level"), [(0.05, 1), (2, 0.3), (3, 1e5), (5000, 1e5)])
def test_theta_is_where_the_likelihood_peaks(theta, level):
    table = counts(theta, level)
    model = fit(table, 300, family="negative_binomial")
    mean = np.array(predict(model, table)["predictions"])
    lower, peak, higher = (
        stats.nbinom.logpmf(table.y, at, at / (at + mean)).sum() for at in model.theta * np.array([0.99, 1, 1.01])
    )
    assert model.fit.converged and lower < peak > higher
    assert model.metrics.train["log_likelihood"] == pytest.approx(peak, rel=1e-8)


def test_theta_and_the_aic_are_those_of_statsmodels():
    table = counts(1.5)
    expected = sm.NegativeBinomial(table.y, sm.add_constant(table.x)).fit(method="newton", disp=False)
    model = fit(table, family="negative_binomial")
    assert_allclose([*terms(model), 1 / model.theta], expected.params, rtol=1e-6)
    assert model.metrics.train["aic"] == pytest.approx(expected.aic)


def test_the_loss_at_a_huge_theta_is_poissons():
    y, loss = np.arange(30.0), NegativeBinomialLoss(1e8)
    values = loss.evaluate(y, np.full((1, 30), np.log(7)))[0] + loss.constant(y)
    assert_allclose(values, -stats.poisson.logpmf(y, 7), atol=3e-6)  # they differ by (y - mean)^2 / (2 * theta)


def test_each_family_of_counts_offers_the_other():
    [wide] = notices(fit(counts(0.5), family="poisson"), "overdispersion")
    assert wide.fixes == [{"standard_errors": "robust"}, {"family": "negative_binomial"}]

    narrow = counts(1).assign(y=np.random.default_rng(1).binomial(5, 0.5, 2000))
    model = fit(narrow, family="negative_binomial")
    assert notices(model, "no_overdispersion")[0].fixes == [{"family": "poisson"}]
    assert_allclose(terms(model), terms(fit(narrow, family="poisson")), atol=1e-7)


def test_repeated_rows_given_as_weights_are_not_overdispersion():
    assert not notices(
        fit(counts(2).assign(w=5), target="y", weights="w", family="negative_binomial"), "overdispersion"
    )


@pytest.mark.parametrize("family", ["negative_binomial", "tweedie"])
def test_a_fold_of_nothing_but_zeros_is_fitted(family):
    table = counts(1, rows=200).assign(y=np.where(np.arange(200) == 5, 7, 0))
    assert fit(table, family=family).metrics.validation["rows"] == 200


def test_a_few_rows_with_no_claims_are_not_called_a_leak():
    table = claims(1.5, 10).assign(town=np.where(np.arange(5000) < 3, "small", "large"))
    table["y"] = np.where(table.town == "small", 0, 1000 * table.y)
    [notice] = notices(fit(table, target="y", family="tweedie"), "separation")
    assert "as a handful of rows easily may" in notice.message


@pytest.mark.parametrize("option", ["weights", "exposure"])
def test_a_level_with_no_claims_is_held_alike_in_any_units(option):
    table = claims(1.5, 10).assign(town=np.where(np.arange(5000) < 3, "small", "large"))
    table = table.assign(y=table.y.where(table.town == "large", 0), years=np.resize([0.5, 1], 5000))
    plain, scaled = (
        fit(table.assign(y=table.y * unit, years=table.years * unit), target="y", family="tweedie", **{option: "years"})
        for unit in (1, 1000)
    )
    assert_allclose(terms(scaled)[1:], terms(plain)[1:], rtol=1e-6)
    assert scaled.metrics.validation["r2"] == pytest.approx(plain.metrics.validation["r2"], rel=1e-5)
    assert -1 < terms(plain)["town=small"] < 0  # three such rows expect about one claim, so they say little


@pytest.mark.parametrize("power", [1.1, 1.5, 1.9])
@pytest.mark.parametrize("y", [1e-90, 1e-3, 0.7, 40.0, 3000.0])
def test_the_density_is_that_of_a_poisson_number_of_gamma_amounts(power, y):
    mean, dispersion, numbers = max(1.2 * y, 0.1), 0.8, np.arange(1, 20_000)
    rate = mean ** (2 - power) / ((2 - power) * dispersion)
    shape, scale = (2 - power) / (power - 1), dispersion * (power - 1) * mean ** (power - 1)
    expected = logsumexp(stats.poisson.logpmf(numbers, rate) + stats.gamma.logpdf(y, numbers * shape, scale=scale))

    loss, amounts = TweedieLoss(power), np.array([y])
    half_deviance = loss.evaluate(amounts, np.log([[mean]]))[0] - loss.saturated(amounts)
    log_peak = np.log(amounts ** (2 - power) / ((2 - power) * dispersion))
    assert log_series(power)(log_peak) - np.log(y) - half_deviance / dispersion == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("power", [1.2, 1.5, 1.8])
def test_an_automatic_power_is_near_the_true_one_by_any_solver(power):
    table = claims(power)
    model = fit(table, 700, family="tweedie", power="auto")
    assert model.power == pytest.approx(power, abs=0.021)
    assert model.options.power == "auto"
    given = fit(table, family="tweedie", power=model.power)
    assert_allclose(terms(model, "std_error"), terms(given, "std_error"), rtol=1e-7)
    assert model.metrics.train["aic"] == pytest.approx(given.metrics.train["aic"] + 2)
    assert_allclose(terms(fit(table, family="tweedie", power="auto", solver="sgd")), terms(given), atol=1e-5)


def test_an_automatic_power_is_that_of_the_curved_fit():
    table = claims(1.3)
    model = fit(table.assign(x=np.exp(table.x)), 700, family="tweedie", power="auto", shape="auto")
    assert model.shape == "curved" and model.power == pytest.approx(1.3, abs=0.011)


@pytest.mark.parametrize(("family", "power"), [("gamma", 2), ("tweedie", 1.3)])
def test_amounts_agree_with_statsmodels(family, power):
    table = claims(1.3).query("y > 0 or @power < 2").assign(w=lambda rows: 1 + rows.index % 3)
    oracle = sm.families.Tweedie(sm.families.links.Log(), power)
    expected = sm.GLM(table.y, sm.add_constant(table.x), oracle, var_weights=table.w).fit(tol=1e-13)
    model = fit(table, target="y", weights="w", family=family, power=power if power < 2 else None)
    assert_allclose([terms(model), terms(model, "std_error")], [expected.params, expected.bse], rtol=1e-6)
    assert model.metrics.train["deviance"] == pytest.approx(expected.deviance)


def test_gamma_refuses_a_zero_and_names_the_way_out():
    with pytest.raises(InvalidData, match=r"on line 4, but family=gamma needs amounts above 0.*family=tweedie"):
        fit(pd.DataFrame({"x": [1.0, 2, 3, 4], "y": [2.0, 1, 0, 5]}), family="gamma")


def test_an_exact_fit_of_amounts_has_no_p_values():
    x = np.linspace(0, 3, 40)
    model = fit(pd.DataFrame({"x": x, "z": np.cos(7 * x), "y": np.exp(2 + x)}), family="gamma")
    assert terms(model, "p_value").isna().all()


def test_a_power_belongs_to_tweedie_and_lies_between_1_and_2():
    with pytest.raises(InvalidOption, match="power belongs to family=tweedie"):
        TrainOptions(family="gamma", power=1.5)
    for power in 1, 2:
        with pytest.raises(ValueError, match="power"):
            TrainOptions(family="tweedie", power=power)


@pytest.mark.parametrize(("shown", "used"), [(1.4, 1.5), (2.0, 2.0)])
def test_a_file_with_a_wrong_power_is_refused(shown, used):
    stored = json.loads(fit(claims(1.5, rows=100), family="tweedie").dump())
    stored["power"], stored["predictor"]["target"]["extra"] = shown, used
    with pytest.raises(InvalidModel):
        Model.read(json.dumps(stored).encode())


def test_a_report_gives_ratios_and_the_power_and_ranks_only_like_deviances():
    table = claims(1.3, rows=500)
    model, other, shrunk = (fit(table, family="tweedie", **asked) for asked in ({"power": 1.3}, {}, {"l2": 9}))
    text = report(model, None, fragment=True)
    assert ">Ratio<" in text and "to the power 1.3" in text and "odds" not in text.lower()

    def best_deviance(*models):
        return next(best for score, _, best in side_by_side(models, [0, 1]) if score.key == "mean_deviance")

    assert best_deviance(model, other) == [] and best_deviance(other, shrunk) != []


def test_hubers_scale_settles_under_a_lasso_on_a_wide_table():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(60, 150))).add_prefix("x")
    table["y"] = 0.4 * (table.x0 + table.x1 + table.x2) + rng.standard_t(2, 60) / 3
    assert fit(table, family="huber", l1=0.03, validation="none").fit.converged


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_one_wild_value_does_not_decide_hubers_penalty(penalty):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 10))).add_prefix("x")
    table["y"] = 2 * table.x0 + rng.normal(size=300)
    table.loc[3, "y"] = 1e6
    model = fit(table, family="huber", validation="none", **{penalty: "auto"})
    assert terms(model)["x0"] == pytest.approx(2, abs=0.25)


@pytest.mark.parametrize("family", ["gamma", "tweedie", "negative_binomial"])
def test_predictions_that_miss_the_total_are_pointed_out(family):
    rng = np.random.default_rng(0)
    size = rng.lognormal(0, 1, 500)
    table = pd.DataFrame({"size": size, "y": np.ceil(rng.gamma(3, 10 * size**1.5))})
    model = fit(table, family=family)
    ratio = sum(predict(model, table)["predictions"]) / table.y.sum()
    assert f"{ratio:,.0%} of the actual total" in notices(model, "total_missed")[0].message
    assert not notices(fit(table.assign(size=np.log(size)), family=family), "total_missed")
