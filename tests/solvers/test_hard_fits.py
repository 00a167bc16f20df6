"""Far cells, huge weights and very wide tables, where rounding or size could hide the right answer."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from fitline.errors import InvalidData, Separation
from tests.support import design, fit, notices, terms

GLM = {"logistic": sm.families.Binomial(), "poisson": sm.families.Poisson()}


def two_columns(family, rows=300):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=rows), "z": rng.normal(size=rows)})
    eta = table.x - table.z / 2
    return table.assign(y=rng.poisson(np.exp(eta)) if family == "poisson" else 1 * (rng.logistic(size=rows) < eta))


@pytest.mark.parametrize("far", [1e7, 99999999999, 1e15, 1e30])
@pytest.mark.parametrize("rows", [300, 120_000])
@pytest.mark.parametrize("family", GLM)
def test_far_cells_on_the_right_side_change_nothing(family, rows, far):
    """Those rows are predicted perfectly by the others' fit, so they add nothing to the loss."""
    table = two_columns(family, rows)
    expected = sm.GLM(table.y, design(table), GLM[family]).fit(tol=1e-13)
    extra = pd.DataFrame({"x": [-far, 0.5], "z": [0.1, far / 100], "y": [0, 0]})
    model = fit(pd.concat([table, extra]), 50_000, family=family)
    assert_allclose(terms(model), expected.params, rtol=1e-5, atol=1e-7)
    assert_allclose(terms(model, "std_error"), expected.bse, rtol=1e-4)
    assert not notices(model, "separation") and model.fit.converged
    assert (notices(model, "far_value")[0].column, notices(model, "far_value")[0].line) == ("x", rows + 2)
    assert not notices(model, "no_better_than_baseline")


def test_a_far_cell_on_the_wrong_side_flattens_only_its_own_slope():
    table = two_columns("logistic")
    expected = sm.Logit(table.y, design(table.drop(columns="x"))).fit(disp=False).params
    model = fit(pd.concat([table, pd.DataFrame({"x": [1e13], "z": [0.0], "y": [0]})]))
    assert_allclose(terms(model), [expected["(intercept)"], 0, expected["z"]], atol=1e-6)
    assert not notices(model, "separation") and notices(model, "far_value")


def test_a_far_cell_does_not_hide_real_separation():
    table = two_columns("logistic").assign(y=lambda t: 1 * (t.z > 0))
    assert notices(fit(pd.concat([table, pd.DataFrame({"x": [1e13], "z": [1.0], "y": [1]})])), "separation")


def test_one_huge_weight_pins_the_line_to_its_row():
    x = np.arange(40.0)
    table = pd.DataFrame({"x": x, "w": [1e18] + [1] * 39, "y": 2 * x + x % 3})
    model = fit(table, weights="w")
    assert terms(model)["x"] == pytest.approx(x @ table.y / (x @ x), rel=1e-6)
    assert model.metrics.validation["rmse"] is not None


def test_a_fold_in_which_every_term_is_zero():
    table = pd.DataFrame({"x": [0] * 39 + [2], "y": np.arange(40) % 5 + 0.5})
    assert terms(fit(table, intercept=False))["x"] == pytest.approx(4.5 / 2)


def panel(people=2100, each=6):
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(people), each)
    table = pd.DataFrame({"person": [f"p{number:04}" for number in person], "x": rng.normal(size=len(person))})
    return table, person, rng


def within(table, column):
    return table[column] - table.groupby("person")[column].transform("mean")


def test_of_very_many_terms_the_later_dependent_ones_are_named():
    table, person, rng = panel()
    table = table.assign(twice=2 * table.x, height=person % 17, town=[f"t{number % 9}" for number in person])
    table["y"] = 3 * table.x + person % 5 + rng.normal(size=len(table))
    model = fit(table, 5000, l2=0, validation="none")
    lost = ["twice", "height", *(f"town=t{number}" for number in range(1, 9))]
    assert list(terms(model).index[terms(model).isna()]) == lost and notices(model, "collinear")
    assert terms(model)["x"] == pytest.approx(within(table, "x") @ table.y / (within(table, "x") ** 2).sum(), rel=1e-6)


def test_far_more_terms_than_rows_need_a_penalty():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2100))).add_prefix("x")
    with pytest.raises(InvalidData, match="l2=auto"):
        fit(table, l2=0)


def test_separation_among_very_many_terms():
    """Every person has both outcomes, so that no level separates. Where a - b is not zero, its sign is the outcome."""
    table, _, rng = panel(each=8)
    y = np.tile([0, 1, 0, 1, 0, 1, 0, 1], 2100)
    table["a"] = rng.normal(size=len(table))
    table["b"] = table.a - np.where(np.arange(len(y)) % 83 == 0, (2 * y - 1) * rng.uniform(0.5, 2, len(y)), 0)
    with pytest.raises(Separation, match="'b'"):
        fit(table.assign(y=y), l2=0, validation="none")
    assert not notices(fit(table.drop(columns="b").assign(y=y), l2=0, validation="none"), "separation")


def test_robust_errors_bring_no_ridge_and_a_ridge_says_that_it_shrinks():
    table, person, rng = panel(people=120, each=5)
    table["x"] += person % 7
    table["y"] = table.x + 2 * (person % 7) + rng.normal(size=len(table))
    expected = sm.OLS(table.y, design(table)).fit(cov_type="HC1")
    robust = fit(table, standard_errors="robust")
    assert (terms(robust)["x"], terms(robust, "std_error")["x"]) == pytest.approx((expected.params.x, expected.bse.x))
    [notice] = notices(fit(table), "penalty_added")
    assert "shrunk" in notice.message and notice.fixes == [{"l2": 0}]


def test_a_slight_lasso_on_dependent_powers_ends_soon():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=21), "few": rng.integers(0, 4, 21), "y": rng.poisson(2, 21)})
    model = fit(table, family="poisson", degree=5, l1=1e-12)
    assert model.fit.loss == pytest.approx(fit(table, family="poisson", degree=5).fit.loss, rel=1e-6)
    assert model.fit.iterations < 60


def test_separation_among_very_many_classes_and_terms():
    """With 2,100 unknowns. Only the first class has rows where a and b differ."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(12_000, 104))).add_prefix("x").assign(a=rng.normal(size=12_000))
    y = np.arange(12_000) % 21
    table["b"] = table.a + np.where((y == 0) & (np.arange(12_000) % 5 == 0), rng.uniform(0.5, 2, 12_000), 0)
    labels = [f"c{label:02}" for label in y]
    assert notices(fit(table.assign(y=labels), validation="none"), "separation")[0].columns in (["a", "b"], ["b", "a"])
    assert not notices(fit(table.drop(columns="b").assign(y=labels), validation="none"), "separation")
