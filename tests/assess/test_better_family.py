"""The notice that offers another family for a skewed target, on tables whose true family is known."""

import numpy as np
import pandas as pd
import pytest

from tests.support import fit, notices

ROWS = 3000


def table(kind, seed=0):
    rng = np.random.default_rng(seed)
    x, skewed = rng.uniform(-1, 1, ROWS), rng.lognormal(size=ROWS)
    mean = np.exp(x)
    draws = {
        "gamma": lambda: rng.gamma(2, 500 * mean).round(),
        "tweedie": lambda: rng.gamma(2 * rng.poisson(mean / 3), 400),
        "poisson": lambda: rng.poisson(mean),
        "negative_binomial": lambda: rng.poisson(rng.gamma(0.7, 2 * mean)),
        "normal": lambda: 20 + x + rng.normal(size=ROWS),
        "skewed by a feature": lambda: 10 + 3 * skewed + rng.normal(size=ROWS),
        "skewed noise alone": lambda: rng.gamma(2, 1, ROWS),
        "sometimes negative": lambda: rng.gamma(2, 500 * mean) - 50,
    }
    return pd.DataFrame({"x": x, "z": skewed, "y": draws[kind]()})


def offers(rows, **options):
    return [notice.fixes for notice in notices(fit(rows, 700, **options), "better_family")]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("family", ["gamma", "tweedie", "poisson", "negative_binomial"])
def test_the_true_family_is_offered_once(family, seed):
    assert offers(table(family, seed)) == [[{"family": family}]]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["normal", "skewed by a feature", "skewed noise alone", "sometimes negative"])
def test_nothing_is_offered_where_it_would_not_help(kind, seed):
    assert offers(table(kind, seed)) == []


def test_a_loss_that_is_sure_but_slight_does_not_stop_the_offer():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 10_000)
    counts = pd.DataFrame({"x": x, "y": rng.poisson(0.5 + 0.36 * x)})  # a line, which a log link can only approach
    assert offers(counts) == [[{"family": "poisson"}]]


@pytest.mark.parametrize("options", [{"family": "gamma"}, {"target": "log(y)"}, {"validation": "none"}])
def test_only_a_validated_linear_fit_of_the_target_itself_gets_an_offer(options):
    assert offers(table("gamma"), **options) == []


def test_the_fix_can_be_trained_whatever_the_solver_and_the_unsampled_rows():
    for row in range(3):  # a third of the rows are not in the sample that is looked at first
        rows = table("gamma")
        rows.loc[row, "y"] = 0
        [[fix]] = offers(rows, solver="least_squares")
        assert fix == {"family": "tweedie", "solver": "auto"}
    assert fit(rows, **fix).fit.converged
