"""Held-out scores, convergence and notices do not praise what is worthless, or blame what is sound."""

import numpy as np
import pandas as pd
import pytest

from fitline.errors import Diverged
from fitline.report.verdict import verdict
from fitline.solvers.driver import MOST_HISTORY, Step, run
from tests.support import family, fit, notices, sample, terms


def noise(rows, columns, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns + 1))).add_prefix("x")


@pytest.mark.parametrize("target", ["y", "log(y)"])
def test_huber_is_measured_against_the_median(target):
    table = noise(2000, 0).assign(y=np.random.default_rng(1).lognormal(3, 1.5, 2000))
    model = fit(table, target=target, family="huber")
    assert model.metrics.baseline["mae"] == pytest.approx((table.y - table.y.median()).abs().mean(), rel=0.002)
    assert notices(model, "no_better_than_baseline")


def test_noise_is_seldom_called_better_than_guessing_and_a_clear_effect_always():
    tables = [noise(40, 1, seed) for seed in range(100)]
    assert sum(not notices(fit(table), "no_better_than_baseline") for table in tables) <= 8  # 4 are expected
    assert not any(
        notices(fit(table.assign(x1=table.x1 + 2 * table.x0)), "no_better_than_baseline") for table in tables
    )


def test_a_slight_but_certain_gain_is_better_than_guessing():
    rng = np.random.default_rng(0)
    table = noise(90_000, 0).assign(claims=lambda t: rng.poisson(0.02 * np.exp(0.3 * t.x0)))
    model = fit(table, family="poisson")
    assert model.metrics.validation["rmse"] > 0.998 * model.metrics.baseline["rmse"]
    assert not notices(model, "no_better_than_baseline")


@pytest.mark.parametrize(("rows", "copies", "block_rows"), [(40, 4, 23), (60, 2000, 50_000)])
def test_copies_of_a_row_are_held_out_together(rows, copies, block_rows):
    model = fit(pd.concat([noise(rows, 20)] * copies), block_rows)
    assert model.metrics.validation["r2"] < 0 and notices(model, "duplicate_rows")


def test_oversampled_rows_and_repeated_texts_are_copies_too():
    table = noise(400, 29).assign(y=1 * (np.arange(400) < 15))
    oversampled = pd.concat([table, *[table[:15]] * 24])
    assert fit(oversampled).metrics.validation["auc"] < 0.7
    rng = np.random.default_rng(0)
    texts = pd.DataFrame({"note": [" ".join(f"w{n}" for n in rng.integers(0, 900, 8)) for _ in range(200)]})
    texts["y"] = np.arange(200) % 2
    assert fit(pd.concat([texts] * 5), 300, texts=["note"]).metrics.validation["auc"] < 0.7


def test_copies_among_categories_alone():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {name: rng.integers(0, levels, 1000).astype(str) for name, levels in (("a", 40), ("b", 12), ("c", 5))}
    )
    table["y"] = 1 * (np.arange(1000) < 40)
    assert fit(pd.concat([table, *[table[:40]] * 23])).metrics.validation["auc"] < 0.62
    shops = pd.DataFrame({"shop": rng.integers(0, 60, 200).astype(str), "y": rng.normal(size=200)})
    [notice] = notices(model := fit(pd.concat([shops] * 5)), "duplicate_rows")
    assert "About 80%" in notice.message and notices(model, "no_better_than_baseline")


def test_a_price_list_that_is_looked_up_is_not_copies():
    item = np.random.default_rng(0).integers(0, 30, 900)
    model = fit(pd.DataFrame({"item": item.astype(str), "y": item * 7 % 31 + 0.5}))
    assert not notices(model, "duplicate_rows") and model.metrics.validation["r2"] > 0.99


@pytest.mark.parametrize("seed", range(5))
def test_columns_that_follow_from_others_make_no_copies(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"town": rng.choice(list("abc"), 150), "kind": rng.choice(list("pq"), 150)})
    table = table.join(pd.get_dummies(table, dtype=int)).assign(returned=rng.integers(0, 2, 150))
    model = fit(table, target="kind_q")
    assert not notices(model, "duplicate_rows") and model.metrics.validation["accuracy"] == 1


def test_a_doubled_file_has_copies_though_its_columns_follow_from_others():
    grid = pd.DataFrame(np.indices((4, 4, 3)).reshape(3, -1).T.astype(str), columns=list("abc"))
    table = grid.join(pd.get_dummies(grid, dtype=int)).assign(y=np.random.default_rng(0).integers(0, 2, 48))
    assert notices(fit(pd.concat([table] * 2), 40), "duplicate_rows")


def test_copies_in_different_groups_are_not_called_fair():
    table = pd.concat([noise(40, 5).assign(batch=name) for name in "abcd"])
    assert "flatter" in notices(fit(table, target="x5", validate_by="batch"), "duplicate_rows")[0].message


def test_a_table_of_counts_is_judged_as_its_rows_would_be():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"faculty": rng.choice(list("abcdef"), 5000), "year": rng.choice(list("xyz"), 5000)})
    rows["y"] = 1 * (rng.random(5000) < np.where(rows.faculty < "d", 0.2, 0.6))
    cells = rows.value_counts().rename("n").reset_index()
    model = fit(cells, target="y", weights="n")
    assert model.metrics.validation["log_loss"] == pytest.approx(fit(rows).metrics.validation["log_loss"], rel=0.1)
    assert not notices(model, "no_better_than_baseline")


def test_rows_that_coincide_by_chance_are_not_copies():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"deck": rng.choice(list("abcd"), 2000), "adult": rng.integers(0, 2, 2000)})
    model = fit(table.assign(y=1 * (rng.random(2000) < 0.2 + 0.5 * (table.deck == "a"))))
    assert not notices(model, "duplicate_rows") and model.metrics.validation["auc"] > 0.65
    alike = noise(600, 5).add_prefix("fare ")
    alike[:120] = np.tile(alike[:12], (10, 1))
    assert not notices(fit(alike.assign(y=rng.integers(0, 2, 600))), "duplicate_rows")


@pytest.mark.parametrize("kind", ["linear", "huber", "logistic", "poisson", "multinomial"])
@pytest.mark.parametrize("penalty", [{}, {"l2": 0.01}], ids=str)
def test_effects_beyond_chance_are_told_from_noise(kind, penalty):
    table = pd.concat([noise(3000, 19), sample(kind, 3000, seed=1)], axis=1)
    model = fit(table, **family(kind), **({} if kind == "huber" else penalty))
    found = {effect["columns"][0] for effect in model.effects if effect["beyond_chance"]}
    assert found >= {"cost", "trace", "year"} and sum(name.startswith("x") for name in found) <= 2


def test_wild_predictions_are_named_by_line():
    table = noise(500, 1).assign(y=lambda t: np.exp(t.x0 / 2 + t.pop("x1") / 10))[["x0", "y"]]
    assert not notices(fit(table, target="log(y)"), "wild_predictions")
    table.loc[7, "y"], table.loc[300, "x0"] = np.nan, 9
    [notice] = notices(fit(table, 128, target="log(y)"), "wild_predictions")
    assert (notice.line, notice.rows) == (302, [300])
    assert not notices(fit(table, target="log(y)"), "no_better_than_baseline")


def test_a_handful_of_rows_in_a_level_is_no_leak():
    table = sample("logistic")
    few, many = (
        table.assign(region=table.region.mask(table.index.isin(table.index[table.y == 0][:rows]), "south"))
        for rows in (4, 60)
    )
    assert "leak" not in notices(fit(few), "separation")[0].message
    assert "leak" in notices(fit(many), "separation")[0].message


LINE = pd.DataFrame({"x": np.arange(30.0), "y": 3 + 2 * np.arange(30) + np.arange(30) % 4})


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (LINE, {"solver": "gradient_descent", "learning_rate": 2}),
        (LINE, {"solver": "gradient_descent", "learning_rate": 1.99999}),
        (LINE, {"solver": "gradient_descent", "learning_rate": 2.00001, "tol": 0, "max_iter": 51}),
        (LINE, {"solver": "minibatch", "learning_rate": 2}),
        (sample("logistic"), {"solver": "gradient_descent", "learning_rate": 12}),
        (sample("logistic"), {"solver": "gradient_descent", "learning_rate": 300}),
        (sample("logistic"), {"solver": "sgd", "learning_rate": 10}),
    ],
)
def test_a_rate_that_oscillates_is_refused_with_one_that_works(table, options):
    with pytest.raises(Diverged) as refusal:
        fit(table, **options)
    model = fit(table, solver=options["solver"], **refusal.value.fixes[0])
    assert model.fit.loss < 1.5 * fit(table).fit.loss


def test_a_rate_that_overshoots_but_settles_is_kept():
    model = fit(LINE, solver="gradient_descent", learning_rate=1.9)
    assert model.fit.converged and model.fit.learning_rate == 1.9
    assert list(terms(model)) == pytest.approx(list(terms(fit(LINE))), rel=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {"solver": "gradient_descent", "learning_rate": 1e-12},
        {"solver": "gradient_descent", "learning_rate": 1e-7, "standardize": False, "features": ["year"]},
        {"solver": "sgd", "learning_rate": 1e-10, "l2": 0.1},
    ],
)
def test_a_rate_that_crawls_has_not_converged(options):
    model = fit(sample("linear"), **options)
    assert not model.fit.converged and "stalled" in notices(model, "not_converged")[0].message


def test_a_stochastic_descent_that_circles_is_told_to_lower_its_rate():
    assert (
        "lower learning_rate"
        in notices(fit(sample("linear"), solver="sgd", learning_rate=0.03, tol=0, max_iter=30), "not_converged")[
            0
        ].message
    )


def test_a_thinned_history_keeps_highs_and_lows():
    steps = (Step(np.zeros(1), 1.0 + number % 2, 1.0, "") for number in range(10_000))
    iterations, losses = zip(*run(steps, tol=0, max_iter=10_000).history, strict=True)
    assert len(losses) <= MOST_HISTORY and (iterations[0], iterations[-1]) == (1, 10_000)
    assert all(set(losses[start : start + 4]) == {1, 2} for start in range(len(losses) - 4))


def with_a_far_feature(distance, rows=400):
    """y = x plus a little noise, but for one row whose x alone is far out."""
    table = noise(rows, 1).assign(y=lambda t: t.x0 + t.pop("x1") / 20)[["x0", "y"]]
    table.loc[7, ["x0", "y"]] = distance, 0
    return table


@pytest.mark.parametrize(("distance", "headline"), [(7, "Far better"), (40, "Spoilt by")])
def test_wild_predictions_spoil_only_a_model_that_is_hardly_better_than_guessing(distance, headline):
    # The row's miss is `distance`, and guessing misses by 1: the errors compare as distance / √400.
    model = fit(with_a_far_feature(distance))
    assert notices(model, "wild_predictions")[0].rows == [7]
    assert verdict(model).headline.startswith(headline)


def test_huber_judges_wild_predictions_by_absolute_error():
    # The other rows miss by 0.04 each, and so by 16 in all.
    assert not notices(fit(with_a_far_feature(8), family="huber"), "wild_predictions")
    assert notices(fit(with_a_far_feature(400), family="huber"), "wild_predictions")


def test_counts_judge_wild_predictions_by_deviance():
    x = noise(2000, 0).x0.clip(-2, 2)
    table = pd.DataFrame({"x": x, "y": np.random.default_rng(0).poisson(np.exp(x))})
    # A prediction of 150 for 0 adds 22,500 to a squared error of 3,000, but only 300 to a deviance of 2,000.
    table.loc[7] = 5, 0
    assert not notices(fit(table, family="poisson"), "wild_predictions")
    table.loc[7] = 10, 0
    assert notices(fit(table, family="poisson"), "wild_predictions")[0].rows == [7]
