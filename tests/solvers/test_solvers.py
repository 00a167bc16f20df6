"""Every solver against statsmodels, scikit-learn or a plain loop."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.datasets import make_classification
from sklearn.linear_model import ElasticNet, LogisticRegression, PoissonRegressor, Ridge

from fitline.errors import Diverged
from fitline.solvers.driver import Step, run
from tests.support import design, family, fit, notices, penalised_design, predict, sample, terms

DESCENT = ["gradient_descent", "sgd", "minibatch"]
GLM = {"linear": sm.families.Gaussian(), "logistic": sm.families.Binomial(), "poisson": sm.families.Poisson()}


@pytest.mark.parametrize("block_rows", [7, 1000])
@pytest.mark.parametrize("solver", ["auto", *DESCENT])
@pytest.mark.parametrize("kind", GLM)
def test_untuned_solvers_reach_statsmodels_optimum_on_sorted_rows(kind, solver, block_rows):
    table = sample(kind).sort_values("y")
    expected = sm.GLM(table.y, design(table), GLM[kind]).fit(tol=1e-12)
    model = fit(table, block_rows, solver=solver, validation="none", **family(kind))
    assert model.fit.converged
    # A relative gap of g leaves about sqrt(g * rows) standard errors: g is 1e-19 for exact solvers, 1e-14 for descent.
    assert (abs(terms(model) - expected.params) < (1e-7 if solver == "auto" else 1e-4) * expected.bse).all()


@pytest.mark.parametrize("solver", ["auto", *DESCENT])
def test_three_classes_match_statsmodels(solver):
    table = sample("multinomial")
    expected = sm.MNLogit(table.y, design(table)).fit(disp=False)
    model = fit(table, 90, solver=solver)
    for index, label in enumerate("bc"):
        assert (abs(terms(model, label=label) - expected.params[index]) < 1e-4 * expected.bse[index]).all()
        assert_allclose(terms(model, "std_error", label), expected.bse[index], rtol=1e-5)


@pytest.mark.parametrize("solver", ["auto", *DESCENT])
def test_ten_separable_classes_get_the_stated_ridge(solver):
    x, y = make_classification(
        300, 12, n_informative=10, n_redundant=0, n_classes=10, class_sep=4, flip_y=0, random_state=0
    )
    table = pd.DataFrame(x).add_prefix("x").assign(y=y)
    model, scaled = fit(table, solver=solver, family="logistic", validation="none"), penalised_design(table)[0]
    expected = LogisticRegression(C=1, solver="newton-cg", tol=1e-12).fit(scaled, y).predict_proba(scaled)
    assert notices(model, "separation") and model.fit.converged
    assert_allclose(predict(model, table)["probabilities"], expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["logistic", "poisson"])
def test_a_start_from_a_sample_ends_at_the_same_optimum(kind):
    table = sample(kind, 110_000).sort_values("y")
    expected = sm.GLM(table.y, design(table), GLM[kind]).fit(tol=1e-12)
    model = fit(table, 30_000, **family(kind))
    assert_allclose(terms(model), expected.params, rtol=1e-7)
    assert_allclose(terms(model, "std_error"), expected.bse, rtol=1e-6)


def penalised_oracle(kind, l1, l2, rows):
    if kind == "poisson":
        return PoissonRegressor(alpha=l2, solver="newton-cholesky", tol=1e-12)
    if kind == "linear":
        return ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), tol=1e-12, max_iter=10**5) if l1 else Ridge(rows * l2)
    solver = "saga" if l1 else "newton-cg"
    strength = {"C": 1 / rows / (l1 + l2), "l1_ratio": l1 / (l1 + l2)}
    return LogisticRegression(**strength, solver=solver, tol=1e-11, max_iter=10**5, random_state=0)


@pytest.mark.parametrize(
    ("kind", "l1", "l2", "solver"),
    [
        *[(kind, 0, 0.05, solver) for kind in GLM for solver in ["auto", *DESCENT]],
        *[(kind, 0.04, l2, "auto") for kind in ("linear", "logistic") for l2 in (0, 0.1)],
    ],
)
def test_penalties_match_scikit_learn(kind, l1, l2, solver):
    table = sample(kind)
    scaled, scale = penalised_design(table)
    expected = penalised_oracle(kind, l1, l2, len(table)).fit(scaled, table.y).coef_.ravel()
    found = terms(fit(table, 150, l1=l1, l2=l2, solver=solver, **family(kind)))[scale.index] * scale
    assert_allclose(found, expected, atol=1e-6)
    assert list(found == 0) == list(expected == 0)


@pytest.mark.parametrize(
    ("l1", "l2", "solver"),
    [(0, 0.002, "auto"), (0, 0.002, "sgd"), (0, 0.002, "gradient_descent"), (4e-4, 1e-3, "auto")],
)
@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_too_many_levels_for_a_hessian_match_scikit_learn(kind, l1, l2, solver):
    rng = np.random.default_rng(0)
    shop = rng.permutation(np.append(np.arange(2100), rng.integers(0, 20, 900)))
    table = sample(kind, len(shop))[["cost", "y"]].assign(shop=[f"s{n:04}" for n in shop])[["cost", "shop", "y"]]
    scaled, scale = penalised_design(table)
    model = fit(table, 1000, l1=l1, l2=l2, solver=solver, validation="none")
    # The optimum's own condition: the loss's gradient balances the penalty's.
    beta, found = (terms(model)[scale.index] * scale).to_numpy(), predict(model, table)
    errors = (found["predictions"] if kind == "linear" else found["probabilities"][:, 1]) - table.y.to_numpy()
    gradient = errors @ scaled.to_numpy() / len(table) + l2 * beta
    assert model.fit.converged and abs(errors.mean()) < 1e-6
    assert_allclose(gradient[beta != 0], -l1 * np.sign(beta[beta != 0]), atol=1e-6)
    assert (abs(gradient[beta == 0]) <= l1 + 1e-6).all()


def test_huber_matches_statsmodels():
    table = sample("huber")
    expected = sm.RLM(table.y, design(table), sm.robust.norms.HuberT(1.345)).fit(conv="coefs", tol=1e-11, maxiter=500)
    model = fit(table, 150, family="huber")
    assert_allclose(terms(model), expected.params, rtol=1e-6)
    assert_allclose(terms(model, "std_error"), expected.bse, rtol=2e-5)  # it corrects by n where R has n - 1


def test_huber_finds_a_line_that_most_rows_lie_on_exactly():
    x = np.arange(40.0)
    model = fit(pd.DataFrame({"x": x, "y": 3 + 2 * x + 500 * (x % 10 == 3)}), family="huber")
    assert_allclose(terms(model), [3, 2], rtol=1e-6)


def plain_descent(x, y, kind, rate, batch, passes, l2=0):
    theta = np.zeros(x.shape[1])
    for _ in range(passes):
        for first in range(0, len(y), batch):
            rows, eta = x[first : first + batch], x[first : first + batch] @ theta
            errors = (expit(eta) if kind == "logistic" else eta) - y[first : first + batch]
            theta = theta - rate * (errors @ rows / len(rows) + l2 * np.append(0, theta[1:]))
    return theta


@pytest.mark.parametrize("l2", [0, 0.3])
@pytest.mark.parametrize("block_rows", [9, 1000])
@pytest.mark.parametrize(
    ("solver", "batch"), [("gradient_descent", 60), ("sgd", 1), ("minibatch", 7), ("minibatch", 25)]
)
@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_with_a_rate_descent_is_the_textbook_loop(kind, solver, batch, block_rows, l2):
    table = sample(kind, 60)
    numbers = table.columns[:3]
    table[numbers] = (table[numbers] - table[numbers].mean()) / table[numbers].std(ddof=0) + 1
    x = pd.get_dummies(table.drop(columns="y"), drop_first=not l2, dtype=float).to_numpy()
    expected = plain_descent(np.column_stack([np.ones(60), x]), table.y.to_numpy(), kind, 0.02, batch, 6, l2)
    exactly = {"max_iter": 6, "tol": 0, "shuffle": False, "standardize": False}
    model = fit(table, block_rows, solver=solver, batch_size=batch, learning_rate=0.02, l2=l2, **exactly)
    assert_allclose(terms(model), expected, rtol=1e-10)
    assert model.fit.iterations == 6 and notices(model, "not_converged") and terms(model, "p_value").isna().all()


def test_shuffling_mixes_the_blocks_of_a_sorted_file():
    table = sample("logistic", 40_000).sort_values("y")
    model = fit(table, 2000, solver="sgd", learning_rate=0.002, max_iter=1, validation="none")
    assert model.fit.loss < 1.01 * fit(table).fit.loss


@pytest.mark.parametrize("solver", DESCENT)
@pytest.mark.parametrize("standardize", [True, False])
def test_divergence_suggests_a_rate_that_works(solver, standardize):
    options = {"solver": solver, "standardize": standardize, "max_iter": 50}
    with pytest.raises(Diverged, match="learning_rate=5 is too high") as error:
        fit(sample("linear"), learning_rate=5, **options)
    history = fit(sample("linear"), **error.value.fixes[0], **options).fit.history
    assert history[-1]["loss"] < (sample("linear").y ** 2).mean() / 2  # the loss at the start


@pytest.mark.parametrize("passes", [1, 999, 1000, 1001, 2000, 12_345])
def test_history_is_bounded_and_ends_at_the_last_pass(passes):
    steps = (Step(np.zeros(1), 1 / count, 1.0, "") for count in range(1, 10**6))
    history = run(steps, tol=0, max_iter=passes).history
    assert min(passes, 500) <= len(history) <= 1000 and history[0][0] == 1 and history[-1][0] == passes
    assert all(loss == 1 / count for count, loss in history)


def test_huber_does_not_care_how_wild_an_outlier_is_or_where_zero_lies():
    table = sample("huber")
    mild, wild = (fit(table.assign(y=table.y.mask(table.index == 7, size)), family="huber") for size in (1e3, 1e15))
    assert_allclose(terms(wild), terms(mild), rtol=1e-7)
    shifted = fit(table.assign(y=table.y.mask(table.index == 7, 1e3) + 1e8), family="huber")
    assert_allclose(terms(shifted)[1:], terms(mild)[1:], rtol=1e-5)
    assert shifted.fit.iterations < 30
