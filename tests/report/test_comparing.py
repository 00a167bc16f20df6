"""Which models a comparison ranks, and what it says of them."""

import numpy as np
import pandas as pd
import pytest

from fitline.prepare import folds
from fitline.report import comparing
from fitline.report.documents import comparison
from tests.report.tables import bent
from tests.support import fit, sample


def as_uploaded(model, **source):
    return model.model_copy(update={"source": model.source.model_copy(update={"sha256": "0" * 64, **source})})


def trained(table, **options):
    return as_uploaded(fit(table, target="y", **options))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"seed": 1}, "random seed decides"),
        ({"weights": "w"}, "weight the rows differently"),
        ({"positive": "0"}, "different classes as yes"),
        ({"validation": "none"}, "tested in different ways"),
    ],
)
def test_models_that_were_not_tested_alike_are_not_ranked(options, reason):
    table = sample("logistic").assign(w=np.arange(400) % 3 + 1)
    models = [trained(table), trained(table, **options)]
    assert reason in " ".join(comparing.obstacles(models))
    assert "<mark>" not in comparison(models, fragment=True)


def test_other_sheets_and_training_rows_rank_nothing():
    model, untested = trained(sample("linear")), trained(sample("linear"), validation="none")
    assert comparing.obstacles([model, model]) == []
    assert "sheets" in comparing.obstacles([model, as_uploaded(model, sheet="June")])[0]
    assert "unseen rows" in comparing.obstacles([untested, untested])[0]


def test_a_leak_is_shown_and_cannot_win():
    table = sample("linear")
    table = table.assign(echo=table.y + np.random.default_rng(0).normal(0, 1e-3, len(table)))
    models = [trained(table), trained(table, exclude=["echo"]), trained(table, exclude=["echo"], l2=100)]
    headline, *reasons = comparing.best_in_words(models)
    assert headline == "B is best" and "A may have been shown the answer" in reasons[-1]
    assert "too good to be true" in comparison(models, fragment=True)
    assert comparing.differences(models)["Other columns"] == ["echo", "None", "None"]


@pytest.mark.parametrize("options", [{"family": "huber"}, {"target": "log(y)"}])
def test_unlike_losses_share_no_axis(options):
    table = sample("linear")
    table = table.assign(y=table.y - table.y.min() + 1)
    models = [trained(table), as_uploaded(fit(table, **{"target": "y", **options}))]
    article = comparison(models, fragment=True)
    assert comparing.obstacles(models) == [] and "<figure" not in article and "Final loss" not in article


def test_a_warning_that_models_share_is_given_once():
    table = sample("linear")
    stopped = [trained(table, solver="gradient_descent", learning_rate=rate, max_iter=2) for rate in (0.01, 0.02)]
    article = comparison([stopped[0], trained(table), stopped[1]], fragment=True)
    assert article.count("The solver stopped") == 1 and "<h3>A and C</h3>" in article


def test_curves_and_lines_are_ranked_on_the_folds_that_both_reached(monkeypatch):
    models = [trained(bent()), trained(bent(), shape="auto")]
    held_out = models[1].metrics.validation
    assert held_out["folds"] < models[0].metrics.validation["folds"]
    article = comparison(models, fragment=True)
    assert "B is best" in article and f"of the {held_out['rows']:,} rows on which all were tested" in article

    # The straight model again, made to score only those folds.
    monkeypatch.setattr(folds, "_folds_to_score", lambda *_: list(range(held_out["folds"])))
    expected = trained(bent()).metrics.validation
    straight, curved = (model.metrics.validation for model in comparing.on_shared_folds(models))
    assert (straight["rmse"], straight["mae"]) == pytest.approx((expected["rmse"], expected["mae"]), rel=1e-9)
    assert curved["rmse"] == held_out["rmse"]


def test_first_folds_of_other_rows_rank_nothing():
    curved = trained(bent(), shape="auto")
    for other in trained(bent(), seed=1), trained(pd.concat([bent(1500)] * 2, ignore_index=True)):
        assert "cannot be ranked" in comparison([curved, other], fragment=True)


def test_the_rows_of_a_fold_are_known_at_any_block_size():
    whole, in_blocks = (fit(bent(500), block_rows, target="y") for block_rows in (500, 37))
    checksums = [[each.checksum for each in model.first_folds] for model in (whole, in_blocks)]
    assert checksums[0] == checksums[1] and checksums[0][-1] == sum(place**2 for place in range(500))
