"""Hard least-squares problems against exact rational arithmetic, and the line between ill-conditioned and dependent."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fitline.numerics import precise
from tests.support import design, fit, notices, predict, sample, terms

exact = np.vectorize(Fraction, otypes=[object])


def exact_least_squares(x, y):
    """Coefficients and standard errors by Gauss-Jordan elimination on fractions."""
    x, y, size = exact(x), exact(y), x.shape[1]
    rows = np.column_stack([x.T @ x, x.T @ y, exact(np.eye(size))])
    for pivot in range(size):
        rows[pivot] /= rows[pivot, pivot]
        for other in set(range(size)) - {pivot}:
            rows[other] -= rows[other, pivot] * rows[pivot]
    variance = sum((y - x @ rows[:, size]) ** 2) / (len(y) - size)
    return rows[:, size].astype(float), np.sqrt((variance * rows[:, size + 1 :].diagonal()).astype(float))


@pytest.mark.parametrize("block_rows", [11, 1000])
@pytest.mark.parametrize(("low", "high", "degree", "noise"), [(0, 20, 5, 1e7), (3, 9, 9, 0.01), (1990, 2020, 3, 1)])
def test_polynomials_keep_twelve_digits(low, high, degree, noise, block_rows):
    rng = np.random.default_rng(degree)
    x = rng.uniform(low, high, 60)
    y = np.sin(x) + noise * rng.normal(size=60)
    estimates, errors = exact_least_squares(np.column_stack([x**power for power in range(degree + 1)]), y)
    model = fit(pd.DataFrame({"x": x, "y": y}), block_rows, degree=degree)
    assert_allclose(terms(model), estimates, rtol=1e-12)
    assert_allclose(terms(model, "std_error"), errors, rtol=1e-7)  # limited by rounding in the residuals


def test_timestamps_as_feature_and_target_lose_nothing():
    rng = np.random.default_rng(0)
    sent = 1.8e9 + rng.uniform(0, 100, 50)
    table = pd.DataFrame({"sent": sent, "size": rng.normal(size=50)}).assign(
        y=lambda t: sent + t["size"] + rng.normal(size=50)
    )
    assert_allclose(terms(fit(table)), exact_least_squares(design(table).to_numpy(), table.y.to_numpy())[0], rtol=1e-10)


def test_logistic_on_raw_powers_equals_statsmodels_on_centred_ones():
    rng = np.random.default_rng(0)
    t = rng.integers(-15, 16, 500)
    y = (np.sin(t / 5) + rng.logistic(size=500) > 0).astype(int)
    model = fit(table := pd.DataFrame({"year": 2005 + t, "y": y}), degree=4)
    expected = sm.Logit(y, np.vander(t / 15, 5)).fit(disp=False).predict()
    assert not notices(model, "collinear")
    assert_allclose(predict(model, table)["probabilities"][:, 1], expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_of_dependent_terms_the_first_is_kept_and_the_cause_is_named(kind):
    table = sample(kind)
    extra = {
        "blend": table.cost / 7 + 3 * table.year,
        "zone": table.region.map({"east": "e", "north": "o", "west": "o"}),
    }
    model = fit(table.assign(**extra, rate=table.region.map({"east": 1.5, "north": 0.2, "west": 7})), target="y")
    assert_allclose(terms(model).dropna(), terms(fit(table)), rtol=1e-7)
    [notice] = notices(model, "collinear")
    assert notice.columns == ["blend", "zone", "rate", "cost", "year", "region"]
    assert "'blend' (determined by 'cost' and 'year'); 'zone=o' and 'rate' (determined by 'region')" in notice.message


def test_a_duration_is_dependent_on_its_two_timestamps():
    rng = np.random.default_rng(0)
    start, taken = 1.8e9 + rng.uniform(0, 1e5, 80), rng.uniform(0, 50, 80)
    model = fit(pd.DataFrame({"start": start, "end": start + taken, "taken": taken, "y": taken + rng.normal(size=80)}))
    assert list(terms(model).isna()) == [False, False, False, True]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 40))
def test_a_precise_product_has_about_twice_the_digits(seed, inner):
    rng = np.random.default_rng(seed)
    units = 10.0 ** rng.integers(-12, 12, inner)
    a, b = rng.normal(size=(3, inner)) * units, rng.normal(size=(inner, 2)) / units[:, None]
    total, remainder = precise.product(a, b)
    assert abs((exact(total) + exact(remainder) - exact(a) @ exact(b)).astype(float)).max() < 1e-26 * inner


@pytest.mark.parametrize("options", [{"terms": ["t*region"]}, {"intercept": False}], ids=str)
def test_a_timestamp_is_not_taken_for_a_sum_of_levels(options):
    table = sample("linear")[["region", "y"]].assign(t=1.8e9 + np.arange(400) * 60)[["t", "region", "y"]]
    table.y += (table.region == "west") * np.arange(400) / 50
    formula = "y ~ t * region" if "terms" in options else "y ~ t + region"
    expected = smf.ols(formula, table.assign(t=np.arange(400))).fit()
    model = fit(table, 150, **options)
    assert not notices(model, "collinear")
    assert_allclose(predict(model, table)["predictions"], expected.fittedvalues, atol=1e-7)
