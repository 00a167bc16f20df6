"""The notice `curved`: given where a line misses a clear curve, and hardly ever where the truth is a line."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

from fitline.assess.lack_of_fit import Residuals, spline_gain
from fitline.families import FAMILIES
from tests.support import fit, notices


def numbers(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.uniform(-2, 2, (rows, 3)), columns=["wave", "line", "idle"]), rng


def waves(rows=1500):
    table, rng = numbers(rows)
    return table.assign(y=table.wave**2 + table.line + rng.normal(0, 0.5, rows))


def curved(table, **options):
    return notices(fit(table, **{"target": "y", "validation": "none"} | options), "curved")


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("bend", [0, 0.8])
def test_every_family_names_the_column_that_bends(family, weights, bend):
    table, rng = numbers()
    eta = (1 + 0.3 * table.wave + 0.4 * table.line + bend * (table.wave**2 - 2)).to_numpy()
    table["y"] = FAMILIES[family].draw(FAMILIES[family].link.mean(eta[None])[0], rng)
    table["w"] = rng.uniform(100, 400, len(table))
    found = curved(table, family=family, weights=weights, features=["wave,line,idle"])
    assert [notice.columns for notice in found] == ([["wave"]] if bend else [])


def test_a_class_that_lies_in_the_middle_bends():
    table, rng = numbers()
    scores = np.column_stack([table.line, -table.line, 2 - 2 * table.wave**2]) + rng.gumbel(size=(len(table), 3))
    [notice] = curved(table.assign(y=np.array(list("abc"))[scores.argmax(axis=1)]))
    assert notice.column == "wave"


def test_each_bent_column_is_named_but_not_one_that_only_goes_with_it():
    table, rng = numbers()
    table["echo"] = table.wave + rng.normal(0, 0.5, len(table))
    [notice] = curved(table.assign(y=table.wave**2 + np.sin(3 * table.line) + rng.normal(0, 0.5, len(table))))
    assert notice.columns == ["wave", "line"] and "'wave' and 'line'" in notice.message


def test_effects_that_multiply_bend_in_the_fitted_value():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.choice(list("abcd"), 800) for name in "ghk"})
    table["y"] = np.exp(sum(table[name].map(ord) - 97 for name in "ghk") / 2 + rng.normal(0, 0.1, 800))
    [notice] = curved(table)
    assert notice.columns is None and notice.fixes == [{"shape": "auto"}]
    assert not curved(table, target="log(y)")


def test_a_date_bends_too_and_gaps_do_not():
    table = waves(400)
    dated = table.assign(wave=pd.Timestamp("2024-01-01") + pd.to_timedelta((100 * table.wave).round(), "D"))
    assert curved(dated)[0].columns == ["wave"]
    gaps = np.arange(400) % 3 == 0
    assert not curved(table.assign(y=table.y - table.wave**2 + 9 * gaps, wave=table.wave.mask(gaps)))


@pytest.mark.parametrize(
    "options", [{"terms": ["wave^2"]}, {"terms": ["spline(wave)"]}, {"degree": 2}, {"shape": "auto"}], ids=str
)
def test_there_is_no_notice_once_the_curve_is_fitted(options):
    assert not curved(waves(), **options)


def test_a_term_that_leaves_the_bend_does_not_silence_it():
    assert curved(waves(), terms=["wave^3"])[0].columns == ["wave"]


@pytest.mark.parametrize(
    "options",
    [{}, {"l2": 1.0}, {"intercept": False}, {"solver": "gradient_descent", "learning_rate": 0.5}],
    ids=str,
)
def test_the_fix_can_be_applied_as_it_stands(options):
    [notice] = curved(waves(), **options)
    assert fit(waves(), **options | notice.fixes[0]).shape == "curved"


def test_a_descent_that_stopped_short_is_not_judged():
    assert not curved(waves(), solver="gradient_descent", learning_rate=0.001, max_iter=3)


def test_a_certain_but_slight_bend_is_not_worth_a_word():
    table, rng = numbers(2000)
    table["y"] = table.line + 0.11 * table.wave**2 + rng.normal(size=2000)
    assert smf.ols("y ~ wave + line + I(wave**2)", table).fit().pvalues.iloc[-1] < 1e-6
    assert not curved(table)


def test_a_dozen_rows_can_show_a_bend_but_rounding_and_copies_cannot():
    x = np.arange(12.0)
    assert curved(pd.DataFrame({"x": x, "y": x**2 + x % 2}))
    table, rng = numbers()
    assert not curved(table.assign(y=1e6 + table.wave / 3 + table.line))
    assert not curved(pd.concat([table[:40].assign(y=rng.normal(size=40))] * 30))


NOISES = {
    "heavy tails": lambda eta, x, rng: eta + rng.standard_t(2, len(x)),
    "uneven": lambda eta, x, rng: eta + x * rng.normal(size=len(x)),
    "uneven and skewed": lambda eta, x, rng: eta + x * (rng.exponential(size=len(x)) - 1),
    "rare class": lambda eta, x, rng: 1 * (rng.random(len(x)) < expit(eta / 2 - 3)),
    "separated": lambda eta, x, rng: 1 * (eta > np.median(eta)),
}


@pytest.mark.parametrize("noise", NOISES)
def test_true_lines_in_skewed_features_seldom_get_it(noise):
    alarms = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        x = rng.lognormal(size=([150, 400, 1500][seed % 3], 3))
        table = pd.DataFrame(x, columns=list("abc")).assign(y=NOISES[noise](x @ [1, -0.5, 0.2], x[:, 0], rng))
        alarms += len(curved(table))
    assert alarms <= 1


def test_the_gain_of_least_squares_is_that_of_a_refit():
    table = waves(90)  # so few that no row is trimmed
    line = smf.ols("y ~ wave + line", table).fit()
    residuals = Residuals(line.resid.to_numpy(), np.ones(90), least_dispersion=0, are_warped=False)
    gain = spline_gain(residuals, table.wave.to_numpy(), table[["wave", "line"]].to_numpy(), [], 1)
    curve = smf.ols("y ~ wave + line + gain.spline", table).fit()
    assert gain.share == pytest.approx(1 - curve.scale / line.scale, rel=0.01)
    assert gain.p_value >= curve.compare_f_test(line)[1] * (1 - 1e-6)
