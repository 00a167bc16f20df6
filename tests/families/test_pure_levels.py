"""A large level of nothing but zeros. In the limit its rows say nothing, so statsmodels fits the other rows alone."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from fitline.families import FAMILIES
from tests.support import design, fit, predict, terms

either_level = pytest.mark.parametrize("level", ["a", "c"], ids=["the reference", "another"])


def with_zeros(family, level, rows=90):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"x": rng.normal(size=rows), "g": rng.choice(["a", "b", "c"], rows)})
    y = FAMILIES[family].draw(np.exp(1 + table.x / 2 + 0.4 * (table.g == "b")).to_numpy(), rng)
    return table.assign(y=np.where(table.g == level, 0, y))


@either_level
def test_tweedie_fits_the_other_rows_as_if_alone(level):
    table = with_zeros("tweedie", level)
    model, rest = fit(table, family="tweedie"), table[table.g != level]
    expected = sm.GLM(rest.y, design(rest), sm.families.Tweedie(var_power=1.5)).fit(tol=1e-12)
    # As in R, the rows of zeros count among the degrees of freedom of the dispersion.
    error = expected.bse["x"] * np.sqrt(expected.df_resid / (len(table) - 4))
    assert terms(model)["x"] == pytest.approx(expected.params["x"], abs=1e-4 * error)
    assert terms(model, "std_error")["x"] == pytest.approx(error, rel=1e-4)
    assert_allclose(predict(model, rest)["predictions"], expected.fittedvalues, rtol=1e-4)
    assert model.metrics.train["deviance"] == pytest.approx(expected.deviance, abs=1e-3)
    alone = fit(rest, family="tweedie")
    assert model.metrics.train["aic"] == pytest.approx(alone.metrics.train["aic"] + 2, abs=1e-3)  # the level counts too


@either_level
def test_so_does_the_negative_binomial(level):
    table = with_zeros("negative_binomial", level)
    model, rest = fit(table, family="negative_binomial"), table[table.g != level]
    expected = sm.NegativeBinomial(rest.y, design(rest)).fit(disp=False, gtol=1e-7, maxiter=200)
    assert_allclose(predict(model, rest)["predictions"], expected.predict(), rtol=1e-4)
    assert model.theta == pytest.approx(1 / expected.params["alpha"], rel=1e-4)
    assert model.metrics.train["aic"] == pytest.approx(expected.aic + 2, abs=1e-3)


@either_level
def test_the_rows_of_zeros_are_not_predicted_as_certain(level):
    table = with_zeros("negative_binomial", level)
    total = sum(predict(fit(table, family="negative_binomial"), table[table.g == level])["predictions"])
    assert 1 < total < 10  # a ridge as strong as one count leaves about the log of the usual total, which is 100


def test_nor_as_huge_where_the_ridge_had_bent_the_other_terms():
    table = with_zeros("tweedie", "a").assign(x=lambda table: table.x + 2000)  # so each level's estimate is near -1000
    model = fit(table, family="tweedie", intercept=False)
    assert max(predict(model, table[table.g == "a"])["predictions"]) < table.y.mean()
