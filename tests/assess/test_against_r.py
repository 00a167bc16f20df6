"""Fits of a synthetic table, beside what R printed for it. `r/record.R` made both the table and the record."""

import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.support import fit, predict

FOLDER = Path(__file__).parent / "r"
TABLE = pd.read_csv(FOLDER / "table.csv").assign(
    firm=lambda t: (t.index + 1) * 7 % 31, whole=lambda t: t.amount.round()
)
RECORDED = json.loads((FOLDER / "recorded.json").read_text())

VISITS = {"target": "visits", "family": "negative_binomial"}
AMOUNTS = {"target": "amount", "family": "gamma"}
CLAIMS = {"target": "claims", "family": "tweedie"}
CASES = {
    "lm": {"target": "amount"},
    "lm_weighted": {"target": "amount", "weights": "w"},
    "lm_without_intercept": {"target": "amount", "intercept": False},
    "lm_in_logs": {"target": "log(amount)"},
    "lm_with_terms": {"target": "amount", "terms": ["x^2", "log(years)", "x*g"]},
    "lm_with_gaps": {"target": "amount", "features": ["x", "gappy"], "missing": "drop"},
    "lm_aliased": {"target": "amount", "features": ["x", "z", "twice"]},
    "lm_robust": {"target": "amount", "weights": "w", "standard_errors": "robust"},
    "logistic": {"target": "yes"},
    "logistic_weighted": {"target": "yes", "weights": "w"},
    "logistic_robust": {"target": "yes", "standard_errors": "robust"},
    "shares": {"target": "share", "family": "logistic", "weights": "w"},
    "poisson": {"target": "count", "family": "poisson", "exposure": "years"},
    "poisson_robust": {"target": "count", "family": "poisson", "exposure": "years", "standard_errors": "robust"},
    "lm_clustered": {"target": "amount", "weights": "w", "cluster": "firm"},
    "shares_clustered": {"target": "share", "family": "logistic", "weights": "w", "cluster": "firm"},
    "poisson_clustered": {
        "target": "count",
        "family": "poisson",
        "exposure": "years",
        "weights": "w",
        "cluster": "firm",
    },
    "gamma_clustered": {"target": "amount", "family": "gamma", "weights": "w", "cluster": "firm"},
    "tweedie_clustered": {"target": "count", "family": "tweedie", "exposure": "years", "cluster": "firm"},
    "negative_binomial_clustered": {"target": "whole", "family": "negative_binomial", "cluster": "firm"},
    "rlm_clustered": {"target": "wild", "family": "huber", "cluster": "firm"},
    "negative_binomial": VISITS | {"exposure": "years"},
    "negative_binomial_weighted": VISITS | {"weights": "w"},
    "negative_binomial_robust": VISITS | {"exposure": "years", "standard_errors": "robust"},
    "gamma": AMOUNTS,
    "gamma_weighted": AMOUNTS | {"exposure": "years", "weights": "w"},
    "gamma_robust": AMOUNTS | {"standard_errors": "robust"},
    "tweedie": CLAIMS | {"exposure": "years"},
    "tweedie_weighted": CLAIMS | {"power": 1.8, "weights": "w"},
    "tweedie_auto": CLAIMS | {"power": "auto", "exposure": "years"},
    "multinom": {"target": "class"},
    "rlm": {"target": "wild", "family": "huber"},
    "rlm_repeated": {"target": "wild", "family": "huber", "weights": "w"},
}
# multinom's optimiser stops early, as does glm's at a high power, and rlm rounds the MAD of a normal to 0.6745.
TOLERANCES = {"tweedie_weighted": 1e-6, "multinom": 1e-5, "rlm": 5e-5, "rlm_repeated": 5e-5, "rlm_clustered": 5e-5}


@pytest.mark.parametrize("case", CASES)
def test_a_fit_agrees_with_r(case):
    expected, tolerance = dict(RECORDED[case]), TOLERANCES.get(case, 1e-7)
    model = fit(TABLE, 64, **{"features": ["x", "z", "g"]} | CASES[case])
    for score, value in expected.pop("scores", {}).items():
        assert model.metrics.train[score] == pytest.approx(value, rel=tolerance), score
    for field, value in expected.pop("model", {}).items():
        assert getattr(model, field) == pytest.approx(value, rel=tolerance), field
    if predictions := expected.pop("predictions", None):
        assert_allclose(predict(model, TABLE[:5])["predictions"], predictions, rtol=tolerance)
    if intervals := expected.pop("intervals", None):
        assert_allclose(
            predict(model, TABLE[:5], interval=0.95, interval_method="classic")["intervals"], intervals, rtol=tolerance
        )
    estimated = [row for row in model.coefficients if row["estimate"] is not None]
    for field, values in expected.items():
        assert_allclose([row[field] for row in estimated], values, rtol=tolerance, atol=tolerance / 100, err_msg=field)


def test_every_record_is_checked():
    assert set(RECORDED) == {"version", *CASES}
