"""Any table of valid cells, under any options, gives a model that can be stored and used, or a clear refusal."""

import os

import numpy as np
import pandas as pd
import pytest

from fitline.errors import FitlineError
from fitline.model.file import Model
from tests.support import fit, predict

ROUNDS = 300 * int(os.environ.get("FUZZ_ROUNDS", "1"))


def odd_numbers(rng, rows):
    kinds = [
        lambda: rng.normal(size=rows),
        lambda: rng.integers(0, 2, rows).astype(float),
        lambda: rng.integers(0, 4, rows).astype(float),
        lambda: np.where(np.arange(rows) == rng.integers(rows), 2.0, 0.0),
        lambda: np.where(np.arange(rows) == rng.integers(rows), 10.0 ** rng.integers(6, 60), rng.random(rows)),
        lambda: 1.8e9 + np.arange(rows, dtype=float),
        lambda: rng.lognormal(0, 12, rows),
        lambda: rng.random(rows) * 10.0 ** rng.integers(-90, 90),
        lambda: np.where(rng.random(rows) < 0.7, np.nan, rng.random(rows)),
        lambda: rng.integers(0, 5, rows) / 4,
        lambda: np.full(rows, 3.0),
    ]
    return kinds[rng.integers(len(kinds))]()


def odd_labels(rng, rows):
    levels = rng.choice([1, 2, 3, 12])
    labels = np.array([*(f"k{level}" for level in range(levels)), None], object)
    return labels[rng.choice(levels + 1, rows, p=rng.dirichlet(np.full(levels + 1, 0.5)))]


def odd_case(seed):
    rng = np.random.default_rng(seed)
    rows = rng.choice([2, 3, 6, 20, 21, 40, 90])
    table = pd.DataFrame({f"x{column}": odd_numbers(rng, rows) for column in range(rng.integers(1, 4))})
    choices = {
        "family": ["linear", "logistic", "poisson", "huber"],
        "intercept": [False],
        "standard_errors": ["robust"],
        "degree": [2, 5],
        "l2": [0, 0.1, "auto"],
        "l1": [1e-12, 0.1, "auto"],
        "missing": ["drop"],
        "terms": [["x0*x0"], ["x0*g"], ["log1p(x0)"]],
        "target": ["log(y)"],
        "weights": ["w"],
        "validate_by": ["g"],
        "solver": ["gradient_descent", "sgd", "minibatch"],
    }
    options = {"target": "y"}
    for name, values in choices.items():
        if rng.random() < (0.6 if name == "family" else 0.17):
            options[name] = values[rng.integers(len(values))]
    if "solver" in options:
        options |= {"max_iter": 40, "learning_rate": rng.choice([None, 0.01, 1, 30])}
    if rng.random() < 0.4 or "validate_by" in options or options.get("terms") == ["x0*g"]:
        table["g"] = odd_labels(rng, rows)
    if "weights" in options:
        table["w"] = abs(odd_numbers(rng, rows))
    table["y"] = odd_labels(rng, rows) if rng.random() < 0.2 else odd_numbers(rng, rows)
    return pd.concat([table] * rng.choice([1, 1, 1, 3]), ignore_index=True), options


@pytest.mark.parametrize("first", range(0, ROUNDS, 50))
def test_an_odd_table_gives_a_model_or_a_refusal(first):
    trained = 0
    for seed in range(first, first + 50):
        table, options = odd_case(seed)
        try:
            model = fit(table, 17, **options)
        except FitlineError as error:
            assert error.detail, seed
            continue
        trained += 1
        opened = Model.read(model.dump())
        assert opened.view() == model.view(), seed
        try:
            assert len(predict(opened, table[:2], explain=True)["predictions"]) == 2, seed
        except FitlineError as error:
            assert error.code == "overflow", seed
    assert trained > 10
