"""Rows with an exposure of 0."""

import numpy as np
import pytest
from pytest import approx

import fitline
from fitline.errors import InvalidData, InvalidOption
from tests.support import sample

COUNTS = sample("poisson").assign(years=np.arange(400) % 3 + 1.0)
IDLE = COUNTS.index % 50 == 3
WITH_IDLE_ROWS = COUNTS.assign(years=COUNTS.years.mask(IDLE, 0), y=COUNTS.y.mask(IDLE, 0))


def train(table, family="poisson"):
    return fitline.train(table, target="y", family=family, exposure="years")


def dropped(result):
    return [notice.count for notice in result.notices if notice.code == "rows_dropped"]


@pytest.mark.parametrize("family", ["poisson", "negative_binomial", "tweedie"])
def test_a_row_with_no_exposure_and_no_outcome_is_left_out(family):
    model, without = train(WITH_IDLE_ROWS, family), train(COUNTS[~IDLE], family)
    assert model.coefficients.estimate.tolist() == approx(without.coefficients.estimate.tolist())
    evaluation = model.evaluate(WITH_IDLE_ROWS)
    assert dropped(model) == dropped(evaluation) == [8]
    assert evaluation.metrics["mse"] == approx(without.evaluate(COUNTS[~IDLE]).metrics["mse"])


@pytest.mark.parametrize(("years", "y"), [(0, 2), (-1, 0)])
def test_an_impossible_exposure_is_refused_with_a_way_out_that_works(years, y):
    table = COUNTS.copy()
    table.loc[5, ["years", "y"]] = years, y
    with pytest.raises(InvalidData, match=f"'years' holds {years} on row 5, .* empty it to leave the row out"):
        train(table)
    table.loc[5, "years"] = None
    assert dropped(train(table)) == [1]


def test_a_target_of_labels_is_still_the_fault_that_is_named():
    with pytest.raises(InvalidOption, match="needs a target of numbers"):
        train(WITH_IDLE_ROWS.assign(y=COUNTS.region))


@pytest.mark.parametrize("family", ["poisson", "negative_binomial", "tweedie"])
def test_no_exposure_is_predicted_nothing_and_spoils_no_other_row(family):
    model = train(COUNTS, family)
    answers, usual = (model.predict(rows, interval=0.9, reasons=1) for rows in (WITH_IDLE_ROWS, COUNTS))
    assert (answers[IDLE].select_dtypes("number").to_numpy() == 0).all() and set(answers.reason_1[IDLE]) == {"years"}
    assert answers[~IDLE].equals(usual[~IDLE])
    with pytest.raises(fitline.Error, match="needs a number of 0 or more"):
        model.predict(COUNTS.assign(years=-1))


def test_rows_with_no_exposure_are_drift_only_beyond_those_of_the_training_file():
    model = train(WITH_IDLE_ROWS)
    assert not model.drift(WITH_IDLE_ROWS).drifted and not model.drift(COUNTS).drifted
    for years, share in (COUNTS.years.mask(COUNTS.index % 2 == 0, 0), "50%"), (0, "100%"):
        [column] = [each for each in model.drift(COUNTS.assign(years=years)).columns if each.drifted]
        assert (column.name, column.message) == ("years", f"Empty cells and zeros went from 2% to {share}.")
