"""What is decided for the user: the target and its positive class, means, weights, gaps and what a model keeps."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from fitline.assess import coefficients
from fitline.errors import InvalidData, UnreadableValue
from fitline.model import migration
from fitline.model.answers import answer
from fitline.model.file import Model
from fitline.model.prediction import PredictOptions
from fitline.workflows.evaluate import evaluate
from tests.support import as_table, design, family, fit, notices, predict, sample, terms


def costs(rows=20_000, seed=0):
    """The logs' spread is larger for one group, which defeats a factor from the residuals alone."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.uniform(0, 2, rows), "ill": rng.integers(0, 2, rows)})
    return table.assign(y=np.exp(3 + table.x + 2 * table.ill + rng.normal(size=rows) * (1.3 - table.ill)))


def test_a_log_target_predicts_totals_everywhere():
    model, new = fit(costs(), 7000, target="log(y)"), costs(seed=1)
    predictions = predict(model, new)["predictions"]
    assert predictions.sum() == pytest.approx(new.y.sum(), rel=0.03)
    assert f"y = {model.mean_factor:.6g} × exp(" in model.equation
    rmse = np.sqrt(np.mean((predictions - new.y) ** 2))
    assert evaluate(model, as_table(new)).metrics["rmse"] == pytest.approx(rmse)
    assert model.metrics.validation["rmse"] == pytest.approx(rmse, rel=0.1)


def test_one_wild_prediction_does_not_shrink_the_others():
    table = costs(2000).assign(x=lambda t: t.x.mask(t.index == 0, 25))
    assert fit(table, target="log(y)").mean_factor > 1


@pytest.mark.parametrize("scale", [1, 1500])
def test_intervals_do_not_depend_on_the_scale_of_the_weights(scale):
    table, weights = sample("linear"), np.tile([1.0, 3.0], 200)
    model, x = fit(table.assign(w=scale * weights), target="y", weights="w"), design(table)
    expected = sm.WLS(table.y, x, weights).fit().get_prediction(x[:3], weights=np.array([6, 2, 2])).conf_int(obs=True)
    sent = table[:3].assign(W=[6 * scale, None, 0])
    assert_allclose(predict(model, sent, interval=0.95)["intervals"], expected)
    columns = sent.astype(object).where(sent.notna(), None).to_dict("list")
    assert_allclose(answer(model, columns, PredictOptions(interval=0.95))["intervals"], expected)
    assert_allclose(predict(model, table[1:3], interval=0.95)["intervals"], expected[1:])
    with pytest.raises(UnreadableValue, match="Row 0 has a negative weight"):
        predict(model, table[:1].assign(w=-1), interval=0.95)


def test_whole_huber_weights_are_repeated_rows_in_the_classic_errors():
    table, weights = sample("huber"), np.arange(400) % 5 + 1
    options = {"target": "y", "family": "huber"}
    repeated = fit(table.loc[table.index.repeat(weights)], **options)
    weighted = fit(table.assign(w=weights), weights="w", **options)
    assert_allclose(terms(weighted, "std_error"), terms(repeated, "std_error"), rtol=1e-6)


@pytest.mark.parametrize("kind", ["huber", "logistic"])
def test_survey_weights_do_not_make_effects_look_certain_in_silence(kind):
    table, weights = sample(kind), np.arange(400) % 5 + 1
    options = {"target": "y", "weights": "w", "family": kind}
    small, large = (fit(table.assign(w=scale * weights), standard_errors="robust", **options) for scale in (1, 700))
    assert_allclose(terms(small, "std_error"), terms(large, "std_error"), rtol=1e-6)
    assert notices(fit(table.assign(w=700 * weights), **options), "weights_as_counts") and not notices(
        large, "weights_as_counts"
    )


def test_huber_weights_with_fractions_have_no_scale():
    table, weights = sample("huber"), np.arange(400) % 5 + 0.3
    small, large = (
        fit(table.assign(w=scale * weights), target="y", weights="w", family="huber") for scale in (0.01, 71)
    )
    assert_allclose(terms(small, "std_error"), terms(large, "std_error"), rtol=1e-6)


def test_a_group_with_no_successes_leaves_the_other_shares_alone():
    table = pd.DataFrame({"arm": ["a", "b", "c"], "n": 1000, "p": [0.2, 0.3, 0.0]})
    model = fit(table, family="logistic", weights="n")
    assert_allclose(predict(model, table)["predictions"], table.p, atol=0.005)


def test_shares_that_vary_too_much_are_pointed_out():
    table = pd.DataFrame({"x": np.arange(60), "n": 500, "p": np.random.default_rng(0).integers(100, 400, 60) / 500})
    assert notices(fit(table, family="logistic", weights="n"), "overdispersion")


def test_a_huber_fit_that_most_rows_meet_exactly_has_no_p_values():
    table = sample("poisson").assign(y=lambda t: t.y * (np.arange(400) % 6 == 0))
    assert terms(fit(table, family="huber"), "p_value").isna().all()


@pytest.mark.parametrize("solver", ["logistic", "gradient_descent", "sgd"])
def test_shares_are_their_trials_written_out(solver):
    trials = sample("logistic").assign(year=lambda t: t.year.round())[["year", "region", "y"]]
    shares = trials.groupby(["year", "region"]).y.agg(n="size", y="mean").reset_index()
    model = fit(shares, family="logistic", weights="n", solver=solver)
    assert_allclose(terms(model), terms(fit(trials)), rtol=1e-5, atol=1e-6)
    assert_allclose(
        predict(model, trials)["predictions"], predict(fit(trials), trials)["probabilities"][:, 1], atol=1e-6
    )


@pytest.mark.parametrize(("options", "bad"), [({"family": "poisson"}, -1), ({"family": "logistic"}, 1.5)])
def test_an_impossible_target_is_refused_in_evaluation_too(options, bad):
    table = pd.DataFrame({"x": np.arange(30.0), "y": np.arange(30) % 5 / 4})
    with pytest.raises(InvalidData, match="on line 5"):
        evaluate(fit(table, **options), as_table(table.assign(y=table.y.mask(table.index == 3, bad))))


def labelled(rare, common):
    return pd.DataFrame({"x": np.arange(100) % 7, "y": np.where(np.arange(100) % 10, common, rare)})


@pytest.mark.parametrize(
    ("event", "other"),
    [
        ("fraud", "not fraud"),
        ("Churned", "No"),
        ("流失", "未流失"),
        ("阳性", "阴性"),
        ("paid", "unpaid"),
        ("ja", "nein"),
    ],
)
def test_the_label_that_is_not_denied_is_positive(event, other):
    for table in labelled(event, other), labelled(other, event):
        model = fit(table)
        assert model.positive == event and not notices(model, "positive_guessed")


def test_a_guessed_positive_class_that_is_the_majority_is_pointed_out():
    assert notices(fit(labelled("bad", "good")), "positive_guessed")[0].fixes == [{"positive": "bad"}]
    for model in fit(labelled("good", "bad")), fit(labelled(0, 1)), fit(labelled("bad", "good"), positive="good"):
        assert not notices(model, "positive_guessed")


def test_two_whole_numbers_may_be_classes():
    assert notices(fit(labelled(1, 2)), "maybe_classes")


def test_constant_last_columns_are_not_the_target():
    assert fit(sample("linear").assign(remarks="checked", version=3)).target == "y"
    assert fit(pd.DataFrame({"x": [1, 2, 3], "y": 5})).target == "y"


def test_filled_gaps_are_pointed_out_with_the_way_to_match_r():
    table = sample("linear")
    table = table.assign(cost=table.cost.mask(table.index < 9), year=table.year.mask(table.index % 100 == 0))
    [notice] = notices(fit(table), "missing_filled")
    assert (notice.columns, notice.count, notice.fixes) == (["cost", "year"], 12, [{"missing": "drop"}])
    assert not notices(fit(table, missing="drop"), "missing_filled")


def test_only_a_blank_that_training_never_saw_is_flagged():
    table = sample("linear")
    blank = table[:1].assign(region=None)
    assert [notice["code"] for notice in predict(fit(table), blank)["notices"]] == ["missing_filled"]
    assert predict(fit(table.assign(region=table.region.mask(table.index < 30))), blank)["notices"] == []


def test_notices_about_new_rows_quote_no_training_value():
    model = fit(pd.DataFrame({"income": [32912, 55121, 987654], "y": [1.5, 2.5, 4.5]}))
    said = [notice["message"] for notice in answer(model, [{"income": 1}, {"income": None}])["notices"]]
    assert len(said) == 2 and not any(map(str.isdigit, "".join(said)))


def test_a_word_of_one_row_is_not_kept():
    table = pd.DataFrame({"note": ["late again says Zyxwv", *["late again", "on time"] * 15], "y": np.arange(31) % 2})
    assert b"zyxwv" not in fit(table, texts=["note"]).dump().lower()


@pytest.mark.parametrize("kind", ["linear", "multinomial"])
def test_the_stored_options_give_the_same_model_from_a_wider_table(kind):
    table = sample(kind).assign(size=np.resize(["S", "M", "L"], 400), y=lambda t: t.pop("y"))
    table = table[["cost", "trace", "year", "region", "size", "y"]]
    model = fit(table, exclude=["TRACE"], terms=["cost^2"], types={"SIZE": ["S", "M", "L"]}, **family(kind))
    options = json.loads(model.view())["options"]
    assert (options["target"], options["features"]) == ("y", ["cost", "year", "region", "size"])
    assert fit(table.assign(later=np.arange(400) % 7), **options).coefficients == model.coefficients


def test_each_input_keeps_its_distribution_and_no_row():
    table = sample("linear").assign(flag=np.arange(400) % 40 != 0, y=lambda t: t.pop("y")).astype({"flag": int})
    table = table.assign(cost=table.cost.mask(table.index < 40))[["cost", "region", "flag", "y"]]
    kept = fit(table, 90).distributions
    cost, region, flag = kept.inputs
    assert_allclose(cost.shares, np.histogram(table.cost.dropna(), [-np.inf, *cost.edges, np.inf])[0] / 400)
    assert len(cost.edges) == 9 and cost.missing == pytest.approx(0.1) and not table.cost.isin(cost.edges).any()
    assert dict(zip(region.labels, region.shares, strict=False)) == table.region.value_counts(normalize=True).to_dict()
    assert (flag.edges, flag.shares) == ((0.5,), (0.025, 0.975))
    assert kept.mean_prediction == pytest.approx(table.y.mean())


def test_importance_is_the_spread_of_each_columns_contribution():
    table = sample("logistic")
    model = fit(table, 90)
    contributions = pd.DataFrame(each["contributions"] for each in predict(model, table, explain=True)["explanations"])
    expected = contributions.std(ddof=0).sort_values(ascending=False)
    assert [effect["columns"] for effect in model.effects] == [[name] for name in expected.index]
    assert_allclose([effect["importance"] for effect in model.effects], expected)


def test_a_table_too_long_to_list_can_be_paged_through(monkeypatch):
    table = sample("multinomial").assign(shop=[f"s{row % 390}" for row in range(400)], y=lambda t: t.pop("y"))
    options = {"target": "y", "l2": 0.1, "validation": "none"}
    whole = fit(table, **options)
    monkeypatch.setattr(coefficients, "MOST_LISTED", 1000)
    cut = Model.read(fit(table, **options).dump())
    assert len(cut.coefficients) == 1000 < cut.coefficient_count == len(whole.coefficients)
    assert all(row in whole.coefficients for row in cut.coefficients[:50])
    assert cut.coefficient_page(0, 700) + cut.coefficient_page(700, 700) == whole.coefficients
    assert cut.equation == whole.equation


def test_a_long_table_of_format_1_is_paged_whole(monkeypatch, request):
    content = (request.path.parents[1] / "model" / "format-1" / "multinomial.json").read_bytes()
    whole = Model.read(content)
    monkeypatch.setattr(migration, "MOST_LISTED", 1)
    paged = Model.read(content).coefficient_page(0, 10_000)
    assert [(row["term"], row["class"], row["estimate"]) for row in paged] == [
        (row["term"], row["class"], row["estimate"]) for row in whole.coefficients
    ]
