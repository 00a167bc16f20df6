"""A retraining on a file that is spelt otherwise. The oracle is the retraining on the same rows, spelt as before."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import fitline
from tests.support import sample


def rows(seed, kind="linear", dates="%d/%m/%Y"):
    table = sample(kind, 600, seed)
    days = np.random.default_rng(seed).integers(0, 700, 600)
    written = (pd.Timestamp("2023-01-01") + pd.to_timedelta(days, "D")).strftime(dates)
    table = table.assign(day=written, cost=table.cost.round(2))
    return table.assign(y=table.y + days / 100) if kind == "linear" else table


def train(data, **options):
    return fitline.train(data, target="y", validation="random", **options)


def retrain(model, data, **overrides):
    return model.retrain(data, promote="unless_worse", **overrides)


def answer(model, **cells):
    return model.predict([rows(2).drop(columns="y").iloc[0].to_dict() | cells]).prediction[0]


def kept(model):
    return [notice for notice in model.notices if notice.code == "spelling_kept"]


@pytest.mark.parametrize("classes", [{"a": "bad", "b": "fair", "c": "good"}, {"a": "Stay", "b": "Stay", "c": "leave"}])
def test_classes_keep_their_spelling_and_their_order(classes):
    old, new = (rows(seed, "multinomial").replace({"y": classes}) for seed in (0, 1))
    model = train(old)
    again = retrain(model, new.assign(y=new.y.str.upper()))
    assert again.promotion.promoted and kept(again)
    pd.testing.assert_frame_equal(again.predict(old), retrain(model, new).predict(old))


def test_true_and_false_do_not_become_1_and_0():
    old, new = rows(0, "logistic"), rows(1, "logistic")
    again = retrain(train(old.assign(y=old.y.map({0: "false", 1: "true"}))), new)
    assert again.promotion.promoted and repr(again.to_dict()["classes"]) == repr(
        train(old.assign(y=old.y > 0)).to_dict()["classes"]
    )


@pytest.mark.parametrize("before", ["%d/%m/%Y", "%Y-%m-%d"])
@pytest.mark.parametrize("now", ["%m/%d/%Y", "%Y-%m-%d", "%d.%m.%y"])
@pytest.mark.parametrize("header", [str, str.upper])
def test_a_callers_date_means_what_it_did(before, now, header):
    model = train(rows(0, dates=before))
    again = retrain(model, rows(1, dates=now).rename(columns=header))
    expected = answer(retrain(model, rows(1, dates=before)), day="2024-04-03")
    assert again.promotion.promoted
    assert answer(again, day=pd.Timestamp("2024-04-03").strftime(before)) == approx(expected)
    assert bool(kept(again)) == ("%Y-%m-%d" not in (before, now))
    assert retrain(again, rows(3, dates=now)).promotion.promoted


@pytest.mark.parametrize(("before", "now", "cell"), [(",", ".", "1,500"), (".", ",", "1,500")])
def test_a_callers_number_means_what_it_did(tmp_path, before, now, cell):
    rows(0).to_csv(tmp_path / "old.csv", sep=";", decimal=before, index=False)
    rows(1).to_csv(tmp_path / "new.csv", sep=";", decimal=now, index=False)
    again = retrain(train(tmp_path / "old.csv"), tmp_path / "new.csv")
    assert again.promotion.promoted and kept(again)
    assert answer(again, cost=cell) == approx(answer(again, cost=1.5 if before == "," else 1500))
    assert again.evaluate(tmp_path / "new.csv").metrics["mse"] == approx(again.metrics.train["mse"])


def test_separator_order_and_header_case_change_nothing(tmp_path):
    model, new = train(rows(0), terms="cost*region"), rows(1)
    new[new.columns[::-1]].rename(columns=str.upper).to_csv(tmp_path / "new.csv", sep="\t", index=False)
    again, plain = retrain(model, tmp_path / "new.csv"), retrain(model, new)
    assert again.promotion == plain.promotion and again.promotion.promoted and not kept(again)
    assert again.to_dict()["target"] == "y" and set(again.features) == set(model.features)
    assert answer(again) == approx(answer(plain))


def test_a_code_for_gaps_and_a_currency_sign_outlast_a_file_without_them():
    old = rows(0)
    old = old.assign(year=old.year.mask(old.index % 10 == 0, -999), cost=old.cost.abs().map("${}".format))
    new = rows(1)
    again = retrain(train(old), new.assign(cost=new.cost.abs()))
    assert answer(again, year=-999, cost="$12.5") == approx(answer(again, year=None, cost=12.5))


def weighed(seed, unit):
    table = rows(seed)
    return table.assign(mass=[f"{row % 40 + 1} {unit}" for row in range(600)])


BREAKS = {
    "'mass' is now in lb, and no longer in kg": (weighed(0, "kg"), weighed(1, "lb"), {}),
    "in 'region', which most": (rows(0), rows(1).assign(region=lambda table: table.region.str[0]), {}),
    "Its positive class is '0'": (rows(0, "logistic"), rows(1, "logistic"), {"positive": 0}),
    "no longer 'a'": (
        rows(0, "multinomial"),
        rows(1, "multinomial").assign(y=lambda table: table.y.str.upper()),
        {"types": {"y": "category"}},
    ),
}


@pytest.mark.parametrize("reason", BREAKS)
def test_what_cannot_be_kept_leaves_the_name_where_it_is(reason):
    old, new, overrides = BREAKS[reason]
    promotion = retrain(train(old), new, **overrides).promotion
    assert not promotion.promoted and reason in promotion.reason and "PUT /names" in promotion.reason
