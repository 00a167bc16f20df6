"""Terms by name: parts of a date, products, and the choice of reference levels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import fitline
from fitline.errors import InvalidData, InvalidOption, UnknownColumn, UnreadableValue
from fitline.features.additive import additive_fit
from fitline.report.effects import readings, strongest
from tests.support import fit, notices, predict, terms

ROWS = 600


def make_table():
    rng = np.random.default_rng(0)
    days = pd.to_timedelta(rng.integers(0, 90, ROWS), "D")
    hours = pd.to_timedelta(rng.choice([6, 12, 18], ROWS), "h")
    table = pd.DataFrame(
        {
            "g": rng.choice(list("abc"), ROWS, p=[0.5, 0.3, 0.2]),
            "h": rng.choice(list("pqrs"), ROWS),
            "x": rng.uniform(0.2, 9, ROWS),
            "z": rng.uniform(1, 50, ROWS),
            "t": pd.Timestamp("2024-01-01") + days + hours,
        }
    )
    return table.assign(y=rng.normal(size=ROWS) + 3 * (table.g == "b") + 2 * (table.h == "q"))


TABLE = make_table()
BY_HAND = TABLE.assign(
    trend=(TABLE.t - TABLE.t.min()) / pd.Timedelta(days=1),
    hour=TABLE.t.dt.hour.astype("category"),
    weekday=TABLE.t.dt.day_of_week.astype("category"),
    month=TABLE.t.dt.month.astype("category"),
)
CELLS = pd.DataFrame({"g": list("aaaabbbbcccc"), "h": list("pqrs") * 3})
CROSSED = {"target": "y", "features": ["g,h"], "terms": ["g*h"]}
DATE = "trend + weekday + hour"  # what `t` gives as a feature


def predictions(model, table):
    return predict(model, table.astype({"t": str}) if "t" in table else table)["predictions"]


@pytest.mark.parametrize(
    ("features", "named", "formula"),
    [
        ("g,h", "g*h, h*g", "g * h"),
        ("g", "g*h", "g + g:h"),
        ("h", "g*h", "h + g:h"),
        ("g,h", "g*h, g*hour(t)", "g * h + g:hour"),
        ("g,x", "log(x)*g", "g + x + np.log(x):g"),
        ("g", "g * LN(x), log(x)", "g * np.log(x)"),
        ("x", "log(x)*log1p(z), z*log(x)", "x + np.log(x):np.log1p(z) + z:np.log(x)"),
        ("x", "month(t), Hour(T)", "x + month + hour"),
        ("t", "month(t), hour(t)", f"{DATE} + month"),
        ("x,t", "x*hour(t)", f"{DATE} + x * hour"),
        ("g", "g*month(t), month(t)", "g * month"),
        ("t", "hour(t)*weekday(t)", f"{DATE} + hour:weekday"),
    ],
)
def test_estimates_errors_and_fitted_values_match_statsmodels(features, named, formula):
    expected = smf.ols(f"y ~ {formula}", BY_HAND).fit()
    model = fit(TABLE, 170, features=[features], terms=[named], l2=0)
    assert_allclose(sorted(terms(model)), sorted(expected.params), rtol=1e-7)
    assert_allclose(sorted(terms(model, "std_error")), sorted(expected.bse), rtol=1e-7)
    assert_allclose(predictions(model, TABLE), expected.fittedvalues, atol=1e-8)


def test_a_weighted_poisson_cross_matches_statsmodels():
    table = TABLE.assign(y=np.random.default_rng(0).poisson(TABLE.x))
    expected = smf.glm("y ~ g * h", table, family=sm.families.Poisson(), var_weights=table.z).fit()
    model = fit(table, **CROSSED, family="poisson", weights="z")
    assert_allclose(terms(model), expected.params, atol=1e-7)


def test_terms_are_named_for_their_operands():
    model = fit(TABLE, features=["g,h"], terms=["g*h, log(x)*hour(t), log(x)*log(z), g*month(t)"])
    assert {"g=b*h=q", "log(x)*t (hour)=06", "log(x)*log(z)", "g=a*t (month)=Feb"} <= set(terms(model).index)


def test_a_column_may_be_called_like_a_function():
    model = fit(TABLE.assign(**{"log(x)": TABLE.z}), target="y", features=["g"], terms=["log(x)*g"])
    assert_allclose(terms(model), terms(fit(TABLE, features=["g"], terms=["z*g"])))


def test_with_no_main_effect_the_last_cell_has_no_estimate_as_in_r():
    estimates = terms(fit(TABLE, features=["x"], terms=["g*h"]))
    assert len(estimates) == 2 + len(CELLS)
    assert list(estimates.index[estimates.isna()]) == ["g=c*h=s"]


def test_gaps_are_a_level_of_a_cross():
    table = TABLE.assign(g=TABLE.g.mask(TABLE.index % 5 == 0))
    expected, model = smf.ols("y ~ g * h", table.fillna({"g": "z"})).fit(), fit(table, **CROSSED)
    assert terms(model)["g (missing)*h=q"] == pytest.approx(expected.params["g[T.z]:h[T.q]"])


@pytest.mark.parametrize("empty", [("a", "p"), ("a", "r"), ("c", "s")])
@pytest.mark.parametrize("options", [{}, {"reference": {"g": "b", "h": "s"}}, {"features": ["h"]}], ids=str)
def test_what_training_never_saw_gets_the_model_without_the_interaction(empty, options):
    table = TABLE[(TABLE.g != empty[0]) | (TABLE.h != empty[1])]
    additive = smf.ols("y ~ g + h", table).fit()
    expected = [
        additive.predict(table.assign(g=empty[0], h=empty[1])).mean(),
        table.y[(table.g == "b") & (table.h == "q")].mean(),
        additive.predict(table.assign(h="q")).mean(),
        table.y.mean(),
    ]
    rows = pd.DataFrame([empty, ("b", "q"), ("new", "q"), ("new", None)], columns=["g", "h"])
    reply = predict(fit(table, **CROSSED | options), rows, explain=True, interval=0.9)
    assert_allclose(reply["predictions"], expected, atol=1e-8)
    totals = [each["base"] + sum(each["contributions"].values()) for each in reply["explanations"]]
    assert_allclose(totals, expected, atol=1e-8)
    assert np.isfinite(reply["intervals"]).all()


def test_an_unseen_combination_and_an_unseen_label_both_get_a_notice():
    model = fitline.train(TABLE[(TABLE.g != "a") | (TABLE.h != "r")], **CROSSED)
    answers = model.predict([{"g": "a", "h": "r"}, {"g": "b", "h": "r"}, {"g": "new", "h": "r"}])
    assert ["unseen_category" in str(text) for text in answers["notices"]] == [True, False, True]


@pytest.mark.parametrize("seed", range(10))
def test_the_additive_fit_is_weighted_least_squares(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(2, 9, 2)
    rows, columns = np.nonzero(rng.random((height, width)) < 0.6)
    weights, values = rng.uniform(0.1, 5, len(rows)), rng.normal(size=(len(rows), 2))
    indicators = np.column_stack([np.eye(height)[rows], np.eye(width)[columns]])
    roots = np.sqrt(weights)[:, None]
    expected = indicators @ np.linalg.lstsq(roots * indicators, roots * values)[0]
    row_effects, column_effects = additive_fit(rows, columns, (height, width), weights, values)
    assert_allclose(row_effects[rows] + column_effects[columns], expected, atol=1e-7)


def test_a_penalised_cross_keeps_every_cell_so_that_the_reference_changes_nothing():
    model, other = fit(TABLE, **CROSSED, l2=0.1), fit(TABLE, **CROSSED, l2=0.1, reference={"g": "c"})
    assert len(terms(model)) == 1 + 3 + 4 + len(CELLS)
    assert_allclose(predictions(model, CELLS), predictions(other, CELLS))


@pytest.mark.parametrize("pure", [("a", "p"), ("a", "r"), ("c", "s")])
def test_a_cell_with_one_outcome_is_separation(pure):
    is_pure = (TABLE.g == pure[0]) & (TABLE.h == pure[1])
    model = fit(TABLE.assign(y=((TABLE.x > 4) | is_pure).astype(int)), **CROSSED)
    assert model.fit.converged
    assert notices(model, "penalty_added")


def test_a_reference_carries_into_products():
    g = "C(g, Treatment('c'))"
    expected = smf.ols(f"y ~ {g} * h + {g} * x", TABLE).fit().params
    model = fit(TABLE, features=["g,h,x"], terms=["g*h, x*g"], reference={" G": "C "})
    assert_allclose(sorted(terms(model)), sorted(expected))
    assert terms(model)["g=a*h=q"] == pytest.approx(expected[f"{g}[T.a]:h[T.q]"])
    assert terms(model)["x*g=a"] == pytest.approx(expected[f"{g}[T.a]:x"])
    assert_allclose(terms(fit(TABLE, **model.options.model_dump())), terms(model))


def test_a_reference_may_be_a_number_or_a_boolean():
    table = pd.DataFrame({7: np.arange(ROWS) % 3, "big": np.where(TABLE.x > 4, "true", "false"), "y": TABLE.y})
    model = fitline.train(table, types={7: "category", "big": "category"}, reference={7: np.int64(2), "big": True})
    assert list(model.coefficients.term) == ["(intercept)", "7=0", "7=1", "big=false"]


def test_the_report_reads_against_the_reference_and_never_a_crossed_column_alone():
    model = fit(TABLE, features=["g"], reference={"g": "c"})
    assert "“b” rather than “c”" in next(readings(model, strongest(model)))
    crossed = fit(TABLE, **CROSSED)
    assert not list(readings(crossed, strongest(crossed)))


@pytest.mark.parametrize("product", ["g*log(z)", "log(x)*log(z)"])
def test_a_logarithm_in_a_product_names_the_cell_that_has_none(product):
    with pytest.raises(InvalidData, match=r"'z' holds 0 on line 7, but log\(z\) has no finite"):
        fit(TABLE.assign(z=TABLE.z.mask(TABLE.index == 5, 0)), terms=[product])
    with pytest.raises(UnreadableValue, match=r"has -1 for 'z', where log\(z\) has no finite"):
        predictions(fit(TABLE, terms=[product]), TABLE.assign(z=-1))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"terms": ["hour(x)"]}, InvalidOption, "needs a date, but 'x' is a number"),
        ({"terms": ["t*g"]}, InvalidOption, r"parts of a date such as month\(t\), but 't' is a date"),
        ({"terms": ["log(g)*h"]}, InvalidOption, "needs a number, but 'g' is a category"),
        ({"terms": ["g*G"]}, InvalidOption, "crosses levels with themselves"),
        ({"terms": ["log(x)*log(zz)"]}, UnknownColumn, "terms names 'zz'"),
        ({"terms": ["g*hour(day)"]}, InvalidOption, r"hour\(day\) is 00 in every row"),
        ({"reference": {"gg": "a"}}, UnknownColumn, "reference names 'gg'"),
        ({"reference": {"g": "d"}}, InvalidOption, "no usable row has 'd' in 'g'. It has 'a', 'b'"),
        ({"reference": {"x": 1}}, InvalidOption, "needs a category, but 'x' is a number"),
        ({"reference": {"y": 1}}, InvalidOption, "'y' is the target"),
        ({"reference": {"g": "b"}, "types": {"g": list("abc")}}, InvalidOption, "has ordered levels"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_refusals_name_the_cause(options, error, message):
    with pytest.raises(error, match=message):
        fit(TABLE.assign(day=TABLE.t.dt.normalize()), target="y", **options)


@pytest.mark.parametrize(("levels", "message"), [(400, "400 × 400 combinations"), (100, "hardly repeat")])
def test_a_cross_too_large_to_be_useful_is_refused(levels, message):
    rng = np.random.default_rng(0)
    labels = np.arange(2000) % levels
    table = pd.DataFrame({"g": labels.astype(str), "h": rng.permutation(labels).astype(str), "y": rng.random(2000)})
    with pytest.raises(InvalidOption, match=message):
        fit(table, **CROSSED)
