"""Clustered errors and tests of whole columns, against statsmodels. `test_against_r.py` has R's."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

import fitline
from fitline.assess import clustered
from fitline.errors import InvalidData, InvalidOption
from fitline.executors import merging
from fitline.families import FAMILIES
from fitline.options import TrainOptions
from fitline.prepare.training_set import prepare
from tests.support import as_table, design, family, fit, notices, sample, terms

ROWS = 400
FIRMS = np.random.default_rng(2).integers(0, 40, ROWS)
WEIGHTS = np.random.default_rng(1).integers(1, 5, ROWS)
GLM = {"logistic": sm.families.Binomial(), "poisson": sm.families.Poisson()}


def oracle(kind, table, groups=None, weights=None, **options):
    if groups is not None:
        options |= {"cov_type": "cluster", "cov_kwds": {"groups": pd.factorize(np.asarray(groups))[0]}}
    x = design(table)
    x = x / x.abs().max()  # or its tests lose digits to the units
    if kind == "linear":
        return sm.WLS(table.y, x, 1 if weights is None else weights).fit(use_t=True, **options)
    if kind == "multinomial":
        return sm.MNLogit(table.y, x).fit(disp=False, **options)
    return sm.GLM(table.y, x, GLM[kind], var_weights=weights).fit(tol=1e-12, **options)


def errors(expected, table):
    return np.asarray(expected.bse).T / design(table).abs().max().to_numpy()


def of_column(model, column):
    return next(test for test in model.column_tests if test["column"] == column)


def folds_of(table, **options):
    prepared = prepare(as_table(table, 90), TrainOptions(target="y", **options), [])
    return prepared.folds.scheme, np.concatenate(prepared.data.blocks.gather(lambda batch: batch.folds))


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")  # with weights, but R agrees
@pytest.mark.parametrize("weights", [np.ones(ROWS), WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("kind", ["linear", *GLM])
def test_clustered_errors(kind, weights):
    table = sample(kind)
    model = fit(table.assign(w=weights, firm=FIRMS), 130, target="y", weights="w", cluster="firm", **family(kind))
    expected = oracle(kind, table, FIRMS, weights)
    assert_allclose(terms(model, "std_error"), errors(expected, table), rtol=1e-6)
    assert_allclose(terms(model, "p_value"), expected.pvalues, rtol=1e-4)
    joint = expected.wald_test(np.eye(6)[4:], scalar=True)
    test = of_column(model, "region")
    assert (test["statistic"], test["p_value"]) == pytest.approx((joint.statistic, joint.pvalue), rel=1e-5)
    assert (model.clusters, model.columns[-1].role) == (40, "cluster")
    assert not {"few_clusters", "not_testable", "weights_as_counts"} & {notice.code for notice in model.notices}


@pytest.mark.parametrize("cells", [2**23, 200], ids=["one pass", "many passes"])
@pytest.mark.parametrize("firms", [FIRMS, np.sort(FIRMS), np.arange(ROWS) * 7 % 251], ids=["mixed", "sorted", "small"])
@pytest.mark.parametrize(("kind", "block_rows"), [("linear", 7), ("linear", ROWS), ("multinomial", 90)])
def test_the_errors_depend_on_neither_blocks_nor_memory(kind, block_rows, firms, cells, monkeypatch):
    monkeypatch.setattr(clustered, "_MOST_CELLS", cells)
    monkeypatch.setattr(merging, "_SMALL", cells)
    table = sample(kind).assign(shift=np.resize(list("abcdefg"), ROWS))
    model = fit(table.assign(firm=[f"f{each}" for each in firms]), block_rows, target="y", cluster="firm")
    found = [terms(model, "std_error", label) for label in "bc"] if model.classes else terms(model, "std_error")
    assert_allclose(found, errors(oracle(kind, table, firms), table), rtol=1e-5)


@pytest.mark.parametrize("kind", ["linear", "multinomial"])
def test_many_levels_in_small_clusters(kind):
    table = sample(kind, 2000).assign(town=[f"t{row % 47:02}" for row in range(2000)])
    firms = np.random.default_rng(0).integers(0, 900, 2000)
    model = fit(table.assign(firm=firms), 700, target="y", cluster="firm", validation="none")
    found = [terms(model, "std_error", label) for label in "bc"] if model.classes else terms(model, "std_error")
    assert_allclose(found, errors(oracle(kind, table, firms), table), rtol=1e-5)


def test_clusters_of_one_row_give_the_robust_errors():
    table = sample("huber")
    model = fit(table.assign(row=np.arange(ROWS)), 130, target="y", family="huber", cluster="row")
    robust = fit(table, family="huber", standard_errors="robust")
    assert_allclose(terms(model, "std_error"), terms(robust, "std_error"), rtol=1e-7)


def test_numbers_dates_and_labels_name_the_same_clusters():
    table = sample("linear")
    expected = errors(oracle("linear", table, FIRMS), table)
    spellings = [f"Firm {each}" if row % 2 else f"FIRM {each}" for row, each in enumerate(FIRMS)]
    for firms in FIRMS / 7, pd.to_datetime(FIRMS, unit="D"), spellings:
        model = fit(table.assign(firm=firms), 130, target="y", cluster="firm")
        assert_allclose(terms(model, "std_error"), expected, rtol=1e-6)
    assert [notice.column for notice in notices(model, "labels_merged")] == ["firm"]
    assert fit(table.assign(firm=spellings), target="y", cluster="firm", types={"firm": "category"}).clusters > 40


def test_a_row_with_no_cluster_is_left_out_with_a_notice():
    table = sample("linear")
    firms = [None if row < 140 else f"f{each}" for row, each in enumerate(FIRMS)]  # the whole first block
    model = fit(table.assign(firm=firms), 130, target="y", cluster="firm")
    assert [notice.message for notice in notices(model, "rows_dropped")] == [
        "Left out 140 rows with no cluster in 'firm'."
    ]
    assert_allclose(
        terms(model, "std_error"), errors(oracle("linear", table[140:], FIRMS[140:]), table[140:]), rtol=1e-6
    )


def test_fixed_effects_of_the_clusters_bring_no_penalty_and_no_false_certainty():
    firms = [f"f{each:03}" for each in np.arange(ROWS) // 4]
    table = sample("linear")[["trace", "y"]].assign(firm=firms)
    model = fit(table, target="y", features=["trace", "firm"], cluster="firm")
    expected = oracle("linear", table, firms)
    assert_allclose(terms(model, "std_error"), errors(expected, table), rtol=1e-4)
    assert of_column(model, "trace")["p_value"] == pytest.approx(expected.pvalues["trace"])
    assert of_column(model, "firm") == {
        "column": "firm",
        "statistic": None,
        "df": 99,
        "residual_df": 99,
        "p_value": None,
    }
    assert [notice.columns for notice in notices(model, "not_testable")] == [["firm"]]
    alone = fit(table, target="y", features=["firm"], cluster="firm")
    assert terms(alone, "std_error").isna().all() and of_column(alone, "firm")["p_value"] is None


def test_numbered_clusters_as_a_feature_are_offered_fixed_effects():
    table = sample("linear").assign(firm=FIRMS)
    options = {"target": "y", "features": ["cost", "firm"], "cluster": "firm"}
    [notice] = notices(fit(table, **options), "cluster_as_number")
    assert fitline.train(table, **options, **notice.fixes[0]).column_tests.df.tolist() == [1, 39]
    assert not notices(fit(table, **options, types={"firm": "number"}), "cluster_as_number")
    assert not notices(fit(table, target="y", cluster="firm"), "cluster_as_number")


@pytest.mark.parametrize("errors", [{"cluster": "firm"}, {"standard_errors": "robust"}], ids=str)
@pytest.mark.parametrize("penalty", [{"l2": 0.1}, {"l1": "auto"}, {"l1": 0.1, "l2": 0.1}], ids=str)
def test_a_penalty_that_leaves_no_errors_is_pointed_out(errors, penalty):
    table = sample("linear").assign(firm=FIRMS)
    [notice] = notices(fit(table, target="y", **errors, **penalty), "no_standard_errors")
    assert terms(fit(table, target="y", **errors, **(penalty | notice.fixes[0])), "std_error").notna().all()


def test_what_only_the_clusters_share_is_not_beyond_chance():
    rng = np.random.default_rng(3)
    firms = np.arange(4000) % 40
    x, shared = rng.normal(size=(2, 40))[:, firms]
    table = pd.DataFrame({"x": x, "y": 0.15 * x + shared + rng.normal(size=4000)})
    assert oracle("linear", table).pvalues["x"] < 0.001 < 0.05 < oracle("linear", table, firms).pvalues["x"]
    assert fit(table).effects[0]["beyond_chance"]
    assert fit(table.assign(firm=firms), target="y", cluster="firm").effects[0]["beyond_chance"] is False


def test_few_clusters_are_pointed_out():
    table = sample("linear")
    model = fit(table.assign(firm=FIRMS % 2), target="y", cluster="firm")
    assert "only 2 clusters" in notices(model, "few_clusters")[0].message
    assert of_column(model, "region")["p_value"] is None and of_column(model, "cost")["residual_df"] == 1
    lopsided = fit(table.assign(firm=np.maximum(np.arange(ROWS), 299)), target="y", cluster="firm")
    assert "the largest, 75%" in notices(lopsided, "few_clusters")[0].message


def test_a_cluster_that_cannot_serve_is_refused():
    table = sample("linear")
    with pytest.raises(InvalidData, match="two or more groups"):
        fit(table.assign(firm="one"), target="y", cluster="firm")
    with pytest.raises(InvalidOption, match="cannot also be in cluster"):
        fit(table, target="y", cluster="y")
    with pytest.raises(InvalidOption, match="free text"):
        fit(table, texts=["region"], target="y", features=["region"], cluster="region")


def test_clusters_are_held_out_whole_unless_the_model_knows_each():
    table = sample("linear").assign(firm=FIRMS)
    scheme, folds = folds_of(table, cluster="firm")
    assert scheme == "group" and (pd.Series(folds).groupby(FIRMS).nunique() == 1).all()
    assert np.ptp(np.bincount(folds)) < 10
    assert folds_of(table, cluster="firm", validation="random")[0] == "random"
    assert folds_of(table, cluster="firm", features=["cost", "firm"])[0] == "random"
    assert (
        folds_of(table.assign(plant=[f"{each}-{row % 2}" for row, each in enumerate(FIRMS)]), cluster="firm")[0]
        == "random"
    )
    assert folds_of(table.assign(firm=FIRMS % 3), cluster="firm")[0] == "random"
    assert folds_of(table.assign(day=pd.to_datetime(np.arange(ROWS), unit="D")), cluster="firm")[0] == "time"


def test_new_rows_need_no_cluster():
    table = sample("linear")
    model = fitline.train(table.assign(firm=FIRMS), target="y", cluster="firm")
    assert model.evaluate(table).metrics["r2"] == pytest.approx(model.metrics.train["r2"])


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("kind", ["linear", *GLM, "multinomial"])
def test_each_column_is_tested_whole(kind, robust):
    table = sample(kind)
    model = fit(table, 130, standard_errors="robust" if robust else "classic", **family(kind))
    expected = oracle(kind, table, **({"cov_type": "HC0"} if robust else {}))
    estimates = np.asarray(expected.params).ravel("F")
    covariance = np.asarray(expected.cov_params()) * (ROWS / (ROWS - len(estimates)) if robust else 1)
    columns = np.resize([name.partition("=")[0] for name in design(table)], len(estimates))
    assert [test["column"] for test in model.column_tests] == ["cost", "trace", "year", "region"]
    for test in model.column_tests:
        own = columns == test["column"]
        df, wald = own.sum(), estimates[own] @ np.linalg.solve(covariance[own][:, own], estimates[own])
        statistic, law = (wald / df, stats.f(df, ROWS - 6)) if kind == "linear" else (wald, stats.chi2(df))
        assert (test["statistic"], test["df"]) == pytest.approx((statistic, df), rel=1e-5)
        assert test["p_value"] == pytest.approx(law.sf(statistic), rel=1e-3)


@pytest.mark.parametrize(
    "options",
    [{"terms": ["year*region"]}, {"terms": ["year*region"], "reference": {"region": "west"}}, {"degree": 7}],
    ids=str,
)
def test_a_columns_f_is_that_of_leaving_it_out(options):
    table = sample("linear")[["year", "region", "y"]]
    full = fit(table, **options).metrics.train["mse"]
    without = fit(table.drop(columns="year")).metrics.train["mse"]
    test = of_column(fit(table, **options), "year")
    assert test["statistic"] == pytest.approx((without - full) / test["df"] / (full / test["residual_df"]), rel=1e-6)
    assert test["df"] > 2


def test_only_what_has_an_error_is_tested():
    table = sample("logistic")
    assert fit(table, l2=0.1).column_tests == []
    assert "twice" not in [test["column"] for test in fit(table.assign(twice=2 * table.cost), target="y").column_tests]
    table.loc[table.index[table.y == 0][:3], "region"] = "south"  # a penalty holds that level
    assert of_column(fit(table), "region")["df"] == 2
    exact = fit(table.assign(y=3 * table.cost))
    assert {test["p_value"] for test in exact.column_tests} == {None}


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("options", [{}, {"standard_errors": "robust"}, {"cluster": "firm"}], ids=str)
def test_a_column_of_one_term_has_that_terms_p_value(name, options):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 30)
    family = FAMILIES[name]
    table = pd.DataFrame({"x": x, "firm": np.arange(30) % 10, "y": family.draw(family.link.mean(x), rng)})
    model = fit(table, target="y", features=["x"], family=name, validation="none", **options)
    assert of_column(model, "x")["p_value"] == pytest.approx(terms(model, "p_value")["x"], rel=1e-9)
