"""The contract that every family keeps. It needs no oracle, so a new family is tested as soon as it is listed.

Targets come from the family's own `draw`, around means that are known, and each check is a fact of statistics.
"""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar

from fitline.errors import InvalidData, InvalidOption
from fitline.families import FAMILIES
from fitline.fit.single import fit_penalised
from fitline.model.file import Model
from fitline.options import TrainOptions
from fitline.prepare.training_set import prepare
from fitline.solvers.choice import EXACT
from fitline.solvers.extras import refit_extra
from fitline.solvers.penalty import Penalty
from fitline.workflows.evaluate import evaluate
from tests.support import as_table, fit, notices, predict, terms

TRUTH = pd.Series({"(intercept)": 0.3, "x": 0.5, "g=b": -0.4})

pytestmark = pytest.mark.parametrize("family", FAMILIES.values(), ids=list(FAMILIES))


def drawn(family, rows, seed=0, truth=TRUTH):
    """A table, and the true mean of each of its rows."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.normal(size=rows), "g": rng.choice(["a", "b"], rows)})
    mean = family.link.mean(truth["(intercept)"] + truth["x"] * table.x + truth["g=b"] * (table.g == "b")).to_numpy()
    return table.assign(y=family.draw(mean, rng)), mean


def means(model, table):
    reply = predict(model, table)
    return reply["probabilities"][:, 1] if model.classes else reply["predictions"]


def test_predictions_are_the_mean_also_after_saving(family):
    table, truth = drawn(family, 40_000)
    model = Model.read(fit(table, 15_000, family=family.name).dump())
    assert (abs(terms(model) - TRUTH) < 4 * terms(model, "std_error")).all()
    assert_allclose(means(model, table[:200]), truth[:200], rtol=0.05, atol=0.04)
    scores = evaluate(model, as_table(table)).metrics
    assert scores[model.metrics.headline] == pytest.approx(model.metrics.train[model.metrics.headline])


@pytest.mark.parametrize("errors", ["classic", "robust"])
def test_standard_errors_are_the_spread_between_samples(family, errors):
    options = {"family": family.name, "standard_errors": errors, "validation": "none"}
    models = [fit(drawn(family, 400, seed)[0], **options) for seed in range(150)]
    misses = np.array([(terms(model) - TRUTH) / terms(model, "std_error") for model in models])
    assert misses.std() == pytest.approx(1, abs=0.1)  # of 450 of them, to within three of its own standard errors


def test_the_likelihood_agrees_with_the_errors(family):
    """For one term, twice the gain in log-likelihood is nearly its squared distance from zero in standard errors."""
    table = drawn(family, 30_000, truth=TRUTH * [1, 0.2, 1])[0]
    whole, without = (fit(table, family=family.name, exclude=names) for names in ([], ["x"]))
    if "log_likelihood" not in whole.metrics.train:
        assert "aic" not in whole.metrics.train
        return
    gain = 2 * (whole.metrics.train["log_likelihood"] - without.metrics.train["log_likelihood"])
    assert gain == pytest.approx((terms(whole)["x"] / terms(whole, "std_error")["x"]) ** 2, rel=0.05)
    assert without.metrics.train["aic"] - whole.metrics.train["aic"] == pytest.approx(gain - 2)


def test_the_baseline_is_the_best_constant_guess(family):
    table = drawn(family, 500)[0]
    metrics = fit(table, family=family.name, validation="none").metrics
    guess = table.y.agg(family.guess)
    assert metrics.train[metrics.headline] < metrics.baseline[metrics.headline]
    if metrics.headline == "log_loss":
        assert metrics.baseline["log_loss"] == pytest.approx(-np.log(np.where(table.y, guess, 1 - guess)).mean())
    else:
        assert metrics.baseline["mae"] == pytest.approx((table.y - guess).abs().mean())


def test_noise_is_not_praised_and_an_effect_is(family):
    noise = [fit(drawn(family, 300, seed, TRUTH * [1, 0, 0])[0], family=family.name) for seed in range(30)]
    assert sum(not notices(model, "no_better_than_baseline") for model in noise) <= 4
    codes = {notice.code for notice in fit(drawn(family, 3000)[0], family=family.name).notices}
    assert codes == {"target_guessed"}


def test_a_weight_of_two_gives_the_estimates_of_a_repeated_row(family):
    table, weights = drawn(family, 300)[0], np.arange(300) % 3 + 1
    weighted = fit(table.assign(w=weights), target="y", weights="w", family=family.name)
    assert_allclose(terms(weighted), terms(fit(table.loc[table.index.repeat(weights)], family=family.name)), rtol=1e-6)


def test_every_solver_that_it_takes_reaches_the_optimum(family):
    table = drawn(family, 300)[0]
    expected = terms(fit(table, family=family.name))
    for solver in ("gradient_descent", "sgd", "minibatch") if family.takes_descent else ("auto",):
        assert_allclose(terms(fit(table, 70, family=family.name, solver=solver)), expected, atol=1e-5)


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_a_penalised_fit_meets_the_conditions_for_an_optimum(family, penalty):
    """The mean loss's slope in each standardised coefficient is minus the penalty's, at the fit's own extra."""
    table = (
        drawn(family, 400, truth=TRUTH * [1, 1.5, 1])[0]
        .drop(columns="g")
        .assign(noise=np.random.default_rng(1).normal(size=400))
    )
    prepared = prepare(as_table(table), TrainOptions(target="y", family=family.name), [])
    found = fit_penalised(prepared.data, Penalty(**{penalty: 0.1}), EXACT)
    loss = refit_extra(prepared.data, prepared.data.loss, found.coefficients)
    x = table[["x", "noise"]]
    eta = prepared.sample.eta(found.coefficients)
    slopes = loss.evaluate(table.y.to_numpy(), eta)[1][0] @ ((x - x.mean()) / x.std(ddof=0)).to_numpy() / 400
    standardised = found.coefficients[0, 1:] * x.std(ddof=0).to_numpy()
    if penalty == "l2":
        assert_allclose(slopes, -0.1 * standardised, atol=1e-7)
    else:
        is_kept = standardised != 0
        assert is_kept[0] and (abs(slopes[~is_kept]) < 0.1).all()
        assert_allclose(slopes[is_kept], -0.1 * np.sign(standardised[is_kept]), atol=1e-7)


def test_a_table_with_more_terms_than_rows_gets_a_ridge(family):
    table = drawn(family, 60)[0]
    wide = pd.DataFrame(np.random.default_rng(1).normal(size=(60, 70))).add_prefix("noise").join(table)
    model = fit(wide, family=family.name, validation="none")
    assert model.fit.converged and model.fit.l2 > 0 and notices(model, "penalty_added")


def test_exposure_scales_the_mean_and_the_baseline_is_the_best_rate(family):
    if not family.takes_exposure:
        with pytest.raises(InvalidOption, match="exposure belongs to family=poisson, negative_binomial, gamma or"):
            TrainOptions(family=family.name, exposure="years")
        return
    table, mean = drawn(family, 2000)
    years = np.random.default_rng(2).lognormal(size=2000)
    table = table.assign(years=years, y=family.draw(mean * years, np.random.default_rng(3)))
    model = fit(table, target="y", family=family.name, exposure="years", validation="none")
    assert (abs(terms(model) - TRUTH) < 4 * terms(model, "std_error")).all()
    assert_allclose(terms(model, "ratio_high"), np.exp(terms(model, "ci_high")))
    assert_allclose(means(model, table[:9].assign(years=2)), 2 * np.array(means(model, table[:9].assign(years=1))))

    loss, y = model.predictor.target.loss, table.y.to_numpy()
    best = minimize_scalar(lambda level: (loss.evaluate(y, level + np.log([years]))[0] - loss.saturated(y)).mean())
    assert model.metrics.baseline["mean_deviance"] == pytest.approx(2 * best.fun)


def test_a_number_is_refused_by_line_exactly_if_it_is_impossible(family):
    table = pd.DataFrame({"x": np.arange(30.0), "y": np.linspace(0.1, 0.9, 30)})
    model = fit(table, family=family.name)
    table.loc[3, "y"] = -1
    if family.impossible(np.array([-1.0]))[0]:
        with pytest.raises(InvalidData, match=r"on line 5, but .+"):
            evaluate(model, as_table(table))
    else:
        assert evaluate(model, as_table(table)).rows.used == 30
