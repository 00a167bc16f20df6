"""Encoders against the same terms built by hand for statsmodels and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

from fitline.data.bounds import MAX_MARKS_IN_A_ROW, without_excess_marks
from fitline.data.quantiles import medians
from fitline.data.rows import Labels
from fitline.errors import InvalidData, InvalidOption, UnknownColumn
from fitline.features.words import BagOfWords
from tests.support import as_table, fit, notices, predict, sample, terms

TABLE = sample("linear").assign(cost=lambda t: abs(t.cost) / 1000, year=lambda t: t.year - 1990)


@pytest.mark.parametrize(
    ("options", "formula"),
    [
        ({"features": ["cost"], "degree": 3}, "cost + I(cost**2) + I(cost**3)"),
        ({"features": ["year"], "terms": ["log(cost), log1p(year)"]}, "year + np.log(cost) + np.log1p(year)"),
        ({"features": ["cost,year"], "terms": ["cost * YEAR"]}, "cost * year"),
        ({"features": ["cost,region"], "terms": ["region*cost"]}, "cost * region"),
        ({"features": ["region"], "terms": ["cost*region"]}, "region + cost:region"),
        ({"features": ["region"], "intercept": False}, "0 + region"),
    ],
    ids=str,
)
def test_terms_are_coded_as_in_r(options, formula):
    expected, model = smf.ols(f"y ~ {formula}", TABLE).fit(), fit(TABLE, 150, **options)
    assert_allclose(sorted(terms(model)), sorted(expected.params), rtol=1e-8)
    assert_allclose(predict(model, TABLE)["predictions"], expected.fittedvalues, rtol=1e-8)


def test_gaps_get_the_median_or_their_own_level():
    table = TABLE.assign(cost=TABLE.cost.mask(TABLE.index % 7 == 0), region=TABLE.region.mask(TABLE.index % 9 == 0))
    filled = table.assign(gap=table.cost.isna()).fillna({"cost": table.cost.median(), "region": "zz"})
    expected, model = smf.ols("y ~ cost + gap + trace + year + region", filled).fit(), fit(table, 50)
    assert list(terms(model).index[1:3]) == ["cost", "cost (missing)"]
    assert terms(model)["region (missing)"] == pytest.approx(expected.params["region[T.zz]"])
    assert terms(model)["cost (missing)"] == pytest.approx(expected.params["gap[T.True]"])
    assert_allclose(terms(fit(table, 3, missing="drop")), terms(fit(table.dropna())), rtol=1e-9)


def test_the_median_of_a_large_column_with_gaps_is_exact():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"smooth": np.sort(rng.normal(size=150_000)), "tied": rng.integers(0, 4, 150_000)})
    table = table.mask(rng.random(table.shape) < 0.3)
    found = medians(as_table(table, 40_000).blocks, len(table), list(table), list(table.isna().sum()))
    assert found == list(table.median())


def test_ordered_levels_are_one_term_and_a_stranger_is_located():
    types = {"region": ["west", "east", "north"]}
    expected = smf.ols("y ~ rank", TABLE.assign(rank=TABLE.region.map(types["region"].index))).fit()
    assert_allclose(terms(fit(TABLE, features=["region"], types=types)), expected.params, rtol=1e-10)
    table = TABLE.assign(region=TABLE.region.mask(TABLE.index == 99, "south"), y=TABLE.y.mask(TABLE.index < 5))
    with pytest.raises(InvalidData, match="'region' holds 'south' on line 101"):
        fit(table, 30, types=types)


def test_a_date_gives_a_trend_from_its_first_day_and_its_cycles():
    day = pd.date_range("2022-01-01", periods=800)
    table = pd.DataFrame({"day": day, "y": np.random.default_rng(0).normal(size=800) + day.month})
    by_hand = table.assign(t=range(800), weekday=day.day_of_week, month=day.month)
    expected, model = smf.ols("y ~ t + C(weekday) + C(month)", by_hand).fit(), fit(table, 300)
    assert_allclose(sorted(terms(model)), sorted(expected.params), rtol=1e-8)
    assert terms(model)["day (month)=Dec"] == pytest.approx(expected.params["C(month)[T.12]"])


@pytest.mark.parametrize("frequency", ["MS", "ME"])
def test_monthly_rows_get_month_terms_and_no_weekdays(frequency):
    table = pd.DataFrame({"m": pd.date_range("2021-01-01", periods=24, freq=frequency), "y": np.sin(np.arange(24))})
    assert {term.split("=")[0] for term in terms(fit(table)).index} == {"(intercept)", "m (trend)", "m (month)"}


def test_text_is_scikit_learns_tf_idf():
    rng, words = np.random.default_rng(0), ["Red", "green", "blue", "old", "new", "café", "kettle", "lamp"]
    texts = [" ".join(rng.choice(words, rng.integers(1, 9))) + "!" for _ in range(90)]
    table = pd.DataFrame({"note": texts, "y": rng.normal(size=90)})
    vectors = TfidfVectorizer().fit_transform(texts).toarray()
    model = fit(table, 25, texts=["note"], l2=0.01)
    assert_allclose(
        predict(model, table)["predictions"], Ridge(90 * 0.01).fit(vectors, table.y).predict(vectors), atol=1e-9
    )


def test_chinese_gives_characters_and_pairs_and_long_numbers_are_one_word():
    bag = BagOfWords.of(Labels(np.array([1, -1, 0], np.int32), ["call\n5550123456", "很好，ＯＫ了"]))
    found = [sorted(bag.words[token] for token in bag.tokens[bag.owners == row]) for row in range(3)]
    assert found == [sorted(["很", "好", "很好", "ok", "了"]), [], ["#", "call"]]


def test_one_value_beside_gaps_is_a_flag_and_a_constant_is_dropped():
    table = TABLE.assign(member=np.where(TABLE.index % 3, 1, np.nan), same=4.0)
    model = fit(table, target="y", features=["member,same"])
    assert list(terms(model).index) == ["(intercept)", "member (missing)"]
    assert [notice.column for notice in notices(model, "column_dropped")] == ["same"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        (
            {"terms": ["log(trace)"]},
            InvalidData,
            r"'trace' holds -[\d.e-]+ on line \d+, but log\(trace\) has no finite",
        ),
        ({"terms": ["region^2"]}, InvalidOption, "needs a number, but 'region' is a category column"),
        ({"terms": ["cots^2"]}, UnknownColumn, "Did you mean 'cost'"),
        ({"terms": ["cost + year"]}, InvalidOption, "is none of"),
        ({"target": "y", "features": ["y"]}, InvalidOption, "'y' is the target"),
        ({"weights": "trace"}, InvalidData, "weights cannot be negative"),
        ({"target": "region", "family": "linear"}, InvalidOption, "needs a target of numbers"),
        ({"family": "logistic"}, InvalidData, "too many to be classes"),
        ({"threshold": 0.2}, InvalidOption, "applies to two classes"),
        ({"exclude": ["cost,trace,year,region"]}, InvalidData, "No column is left"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_refusals_name_the_cause(options, error, message):
    with pytest.raises(error, match=message):
        fit(TABLE, **options)


def test_case_is_merged_and_a_stray_full_stop_is_pointed_out():
    model = fit(TABLE.assign(region=["EAST", "west.", *TABLE.region[2:]]), features=["region"])
    assert list(terms(model).index[1:]) == ["region=north", "region=west", "region=west."]
    assert notices(model, "labels_merged") and "'west.' and 'west'" in notices(model, "similar_labels")[0].message


def test_a_flood_of_accents_in_a_text_is_cut_short():
    flood = "cafe" + "\u0316\u0301" * 200_000 + " good"
    assert without_excess_marks(flood) == flood[: 4 + MAX_MARKS_IN_A_ROW] + " good"
    table = pd.DataFrame({"note": [flood, *["good coffee", "bad coffee"] * 15], "y": np.arange(31) % 2})
    assert "note:good" in terms(fit(table, texts=["note"]))
