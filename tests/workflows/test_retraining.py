"""A model's recipe on new rows. The oracle is a plain training with the options that a user would have written."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import fitline
from tests.support import sample


def rows(seed=0):
    rng = np.random.default_rng(seed)
    table = sample("poisson", seed=seed)
    return table.assign(
        years=rng.uniform(1, 2, 400), paid=rng.choice(["no", "yes"], 400), shop=rng.choice(list("abcdefgh"), 400)
    )


def codes(model):
    return [notice.code for notice in model.notices]


NUMBERS = ["cost", "trace", "year"]
BASE = {"target": "y", "features": [*NUMBERS, "region"]}
COUNTS = {"family": "poisson", "exposure": "years"}
CASES = {  # what was stored, the overrides, and the plain training that they come to
    "nothing": ({"terms": ["year^2"], "l2": 0.1}, {}, {"terms": ["year^2"], "l2": 0.1}),
    "a default": ({"degree": 2, "intercept": False}, {"degree": 1}, {"intercept": False}),
    "reset": ({"weights": "years", "l2": 1}, {"reset": "weights,l2"}, {}),
    "exclude": (
        {"terms": ["year^2, spline(cost, 4)", "region*trace"], "reference": {"region": "west"}},
        {"exclude": ["REGION", "year"]},
        {"features": ["cost", "trace"], "terms": ["spline(cost, 4)"]},
    ),
    "features once excluded": (
        {"features": None, "exclude": ["shop", "paid"], "terms": ["year^2"]},
        {"features": ["shop", "cost"]},
        {"features": ["cost", "shop"]},
    ),
    "a feature as target": (
        {**COUNTS, "terms": ["cost*region"]},
        {"target": "cost"},
        {"target": "cost", "features": ["trace", "year", "region"]},
    ),
    "a number for classes": ({"target": "paid", "threshold": 0.3, "solver": "logistic"}, {"target": "y"}, {}),
    "a log": (
        {"target": "years", "family": "huber"},
        {"target": "log(years)"},
        {"target": "log(years)", "family": "huber"},
    ),
    "another family": ({"family": "tweedie", "power": 1.2, "exposure": "years"}, {"family": "linear"}, {}),
    "half a pair": ({"family": "tweedie"}, {"power": 1.2}, {"family": "tweedie", "power": 1.2}),
    "costs": (
        {"target": "paid", "threshold": 0.3},
        {"costs": {"false_positive": 1, "false_negative": 9}},
        {"target": "paid", "costs": {"false_positive": 1, "false_negative": 9}},
    ),
    "curves": (
        {"solver": "sgd", "learning_rate": 0.001, "max_iter": 3},
        {"shape": "auto"},
        {"shape": "auto", "max_iter": 3},
    ),
    "a feature as exposure": ({"features": ["cost", "years"]}, COUNTS, {"features": ["cost"], **COUNTS}),
    "only terms": (
        {"features": ["cost"], "exclude": ["cost"], "terms": ["log(years)"]},
        {},
        {"features": ["cost"], "exclude": ["cost"], "terms": ["log(years)"]},
    ),
}


@pytest.mark.parametrize(("stored", "overrides", "plain"), CASES.values(), ids=CASES)
def test_overrides_win_and_what_clashes_gives_way(stored, overrides, plain):
    new = rows(1).assign(later=np.arange(400) % 7)
    again = fitline.train(rows(), **BASE | stored).retrain(new, **overrides)
    assert again == fitline.train(new, **BASE | plain)
    assert again.retrain(new) == again


def test_what_gave_way_is_said_and_what_cannot_is_refused():
    model = fitline.train(rows(), **BASE, **COUNTS)
    assert "recipe_changed" not in codes(model.retrain(rows(1), exclude="cost"))
    assert "'exposure'" in model.retrain(rows(1), family="huber").notices[0].message
    refusals = {
        "cannot fit family=poisson": {"solver": "least_squares"},
        "Did you mean 'weights'": {"reset": ["wieghts"]},
        "exclude names 'cots'": {"exclude": "cots"},
        "No column is left": {"exclude": BASE["features"]},
    }
    for message, overrides in refusals.items():
        with pytest.raises(fitline.Error, match=message):
            model.retrain(rows(1), **overrides)


def test_only_the_columns_in_use_must_come_again():
    model = fitline.train(rows(), target="y", exclude=["shop"], types={"shop": "category"}, weights="years")
    new = rows(1).drop(columns="shop")
    assert model.retrain(new) == fitline.train(new, target="y", weights="years")
    for column in "cost", "years":
        with pytest.raises(fitline.Error, match=f"no column '{column}', which the model had") as refusal:
            model.retrain(new.drop(columns=column))
        assert refusal.value.code == "missing_column"
        assert column not in model.retrain(new.drop(columns=column), **refusal.value.fixes[0]).features


def test_settled_types_hold_but_new_spellings_of_a_label_still_merge():
    model = fitline.train(rows().assign(shop=[f"s{row % 3}" for row in range(400)]), target="y")
    new = rows(1).assign(shop=np.arange(400) % 3)
    new.loc[:9, "region"] = new.region[:10].str.upper()
    assert model.retrain(new) == fitline.train(new, target="y", types={"shop": "category"})


def town_rows(seed):
    return rows(seed)[["cost", "region", "y"]].replace({"east": "Århus", "west": "Zürich"})


def test_the_old_files_form_holds_only_where_it_suits_the_new_file(tmp_path):
    def german(table, name):
        text = "Bericht;;\n" + table.to_csv(sep=";", decimal=",", index=False)
        (tmp_path / name).write_text(text, encoding="cp850")
        return tmp_path / name

    form = {"encoding": "cp850", "delimiter": ";", "decimal": ",", "header_row": 2}
    model, new = fitline.train(german(town_rows(0), "old.csv"), **form), town_rows(1)
    new.to_csv(tmp_path / "plain.csv", index=False)
    new.to_parquet(tmp_path / "new.parquet")
    in_utf_8 = tmp_path / "utf.csv"
    in_utf_8.write_text(german(new, "new.csv").read_text(encoding="cp850"), encoding="utf-8")

    expected = fitline.train(new).coefficients.set_index("term").estimate.to_dict()
    for data in tmp_path / "new.csv", in_utf_8, tmp_path / "plain.csv", tmp_path / "new.parquet", new:
        assert model.retrain(data).coefficients.set_index("term").estimate.to_dict() == approx(expected)
    assert form.items() <= model.retrain(tmp_path / "new.csv").to_dict()["options"].items()


def test_a_sheet_is_kept_while_there_is_one_of_its_name(tmp_path):
    def workbook(name, **sheets):
        with pd.ExcelWriter(tmp_path / name) as writer:
            for sheet, table in sheets.items():
                table.to_excel(writer, sheet_name=sheet, index=False)
        return tmp_path / name

    model = fitline.train(workbook("old.xlsx", plan=town_rows(5), real=town_rows(0)[:50]), sheet="real")
    assert model.retrain(workbook("a.xlsx", plan=town_rows(5), real=town_rows(1)[:60])).to_dict()["rows"]["used"] == 60
    renamed = model.retrain(workbook("b.xlsx", march=town_rows(1)[:70]))
    assert renamed.to_dict()["rows"]["used"] == 70 and "recipe_changed" in codes(renamed)


@pytest.mark.parametrize(("written", "days"), [("%d/%m/%Y", 12), ("%Y-%m-%d", 400), ("%m/%d/%Y", 400)])
def test_the_old_date_format_settles_doubt_and_no_more(written, days):
    def dated(seed, count):
        return town_rows(seed).assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400) % count, "D"))

    old, new = dated(0, 400), dated(1, days)
    model = fitline.train(old.assign(day=old.day.dt.strftime("%d/%m/%Y")), target="y")
    again = model.retrain(new.assign(day=new.day.dt.strftime(written)))
    assert again.coefficients.estimate.tolist() == approx(fitline.train(new, target="y").coefficients.estimate.tolist())


def test_a_model_of_format_1_must_be_trained_again():
    model = fitline.load(Path(__file__).parents[1] / "model" / "format-1" / "linear.json")
    with pytest.raises(fitline.Error, match="Train it again"):
        model.retrain(rows())
