"""Which models a comparison ranks, and what it says of them."""

import numpy as np
import pytest

from fitline.report import comparing
from fitline.report.documents import comparison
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
