"""The figures in the two worked examples of "Reading a model" are those that a reader will get."""

from pathlib import Path

import pytest

from fitline.options import TrainOptions
from fitline.read.grid import File
from fitline.read.pipeline import read_table
from fitline.workflows.train import train

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs" / "statistics.md").read_text(encoding="utf-8")


def table_row(first, figures, style):
    return "| " + " | ".join([first, *(format(figure, style) for figure in figures)]) + " |"


def trained_on(name):
    options = TrainOptions()
    return train(read_table(File(ROOT / "examples" / name), options), options).model


@pytest.fixture(scope="module")
def houses():
    return trained_on("houses.csv")


def test_the_scores_for_houses(houses):
    for name, scores in {"Held out": houses.metrics.validation, "Baseline": houses.metrics.baseline}.items():
        assert f"| {name} | {scores['mae']:,.0f} | {scores['r2']:.2f} |" in GUIDE
    assert [effect["columns"] for effect in houses.effects[:2]] == [["area"], ["district"]]
    assert [notice.code for notice in houses.notices] == ["target_guessed", "missing_filled"]


@pytest.mark.parametrize("term", ["area", "garden=yes", "district=Harbour", "rooms"])
def test_the_coefficients_for_houses(houses, term):
    (row,) = [row for row in houses.coefficients if row["term"] == term]
    assert table_row(f"`{term}`", [row["estimate"], row["ci_low"], row["ci_high"]], ",.0f") in GUIDE


def test_the_figures_for_churn():
    churn = trained_on("churn.csv")
    for name, scores in {"Held out": churn.metrics.validation, "Baseline": churn.metrics.baseline}.items():
        assert table_row(name, [scores["accuracy"], scores["auc"]], ".2f") in GUIDE
    odds_ratios = {row["term"]: row["odds_ratio"] for row in churn.coefficients}
    for term in ["SupportCalls", "Contract=Two years"]:
        assert table_row(f"`{term}`", [odds_ratios[term]], ".2f") in GUIDE
