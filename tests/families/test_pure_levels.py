"""A large level of nothing but zeros. In the limit its rows say nothing, so statsmodels fits the other rows alone."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from fitline.families import FAMILIES
from tests.support import design, fit, predict, terms

ORACLES = {
    "poisson": sm.families.Poisson(),
    "logistic": sm.families.Binomial(),
    "tweedie": sm.families.Tweedie(var_power=1.5),
}


def with_zeros(family, level, rows=90):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"x": rng.normal(size=rows), "g": rng.choice(["a", "b", "c"], rows)})
    eta = 1 + table.x / 2 + 0.4 * (table.g == "b")
    y = FAMILIES[family].draw(FAMILIES[family].link.mean(eta.to_numpy()), rng)
    return table.assign(y=np.where(table.g == level, 0, y))


@pytest.mark.parametrize("level", ["a", "c"], ids=["the reference", "another"])
@pytest.mark.parametrize("family", ORACLES)
def test_the_other_rows_are_fitted_as_if_alone(family, level):
    table = with_zeros(family, level)
    model, rest = fit(table, family=family), table[table.g != level]
    expected = sm.GLM(rest.y, design(rest), ORACLES[family]).fit(tol=1e-12)
    # As in R, the rows of zeros count among the degrees of freedom of a dispersion.
    error = expected.bse["x"] * (np.sqrt(expected.df_resid / (len(table) - 4)) if family == "tweedie" else 1)
    assert terms(model)["x"] == pytest.approx(expected.params["x"], abs=1e-4 * error)
    assert terms(model, "std_error")["x"] == pytest.approx(error, rel=1e-4)
    assert model.metrics.train["deviance"] == pytest.approx(expected.deviance, abs=1e-3)
    if family != "logistic":
        assert_allclose(predict(model, rest)["predictions"], expected.fittedvalues, rtol=1e-4)
    if family != "tweedie":  # for which statsmodels takes another dispersion
        assert model.metrics.train["aic"] == pytest.approx(expected.aic + 2, abs=1e-3)  # the level counts too


def test_theta_is_that_of_the_other_rows():
    table = with_zeros("negative_binomial", "c")
    model, rest = fit(table, family="negative_binomial"), table[table.g != "c"]
    expected = sm.NegativeBinomial(rest.y, design(rest)).fit(disp=False, gtol=1e-7, maxiter=200)
    assert_allclose(terms(model).drop("g=c"), expected.params.drop("alpha"), atol=1e-4)
    assert model.theta == pytest.approx(1 / expected.params["alpha"], rel=1e-4)
    assert model.metrics.train["aic"] == pytest.approx(expected.aic + 2, abs=1e-3)


@pytest.mark.parametrize("level", ["a", "c"])
def test_the_rows_of_zeros_are_not_predicted_as_certain(level):
    table = with_zeros("poisson", level)
    total = sum(predict(fit(table, family="poisson"), table[table.g == level])["predictions"])
    assert 1 < total < 10  # a ridge as strong as one count leaves about the log of the usual total, which is 100


def test_nor_as_huge_where_the_ridge_had_bent_the_other_terms():
    table = with_zeros("poisson", "a").assign(x=lambda table: table.x + 2000)  # so each level's estimate is near -1000
    model = fit(table, family="poisson", intercept=False)
    assert max(predict(model, table[table.g == "a"])["predictions"]) < table.y.mean()
