"""Effects as DataFrames, in this process and over HTTP."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import fitline
from fitline.errors import InvalidOption
from tests.service.support import ok, refusal


def sales():
    """y is 2 a unit of `low`, 3 more at weekends and 0.01 more each day; in the east, `low` counts double."""
    days = pd.date_range("2024-01-01", periods=280)
    rng = np.random.default_rng(0)
    low, region = rng.uniform(0, 5, 280).round(1), rng.choice(["east", "west"], 280)
    y = 2 * low * (1 + (region == "east")) + 3 * (days.day_of_week > 4) + np.arange(280) / 100
    gappy = np.where(np.arange(280) % 9, rng.normal(size=280), np.nan)
    return pd.DataFrame({"day": days, "low": low, "region": region, "gappy": gappy, "y": y + rng.normal(0, 1e-3, 280)})


@pytest.fixture(scope="module")
def model(library):
    return library.train(sales(), terms="low*region")


def test_effects_are_ranked(model):
    assert model.effects["columns"].tolist()[:3] == [("low",), ("low", "region"), ("day",)]
    assert model.effects.importance[0] == approx(4 * sales().low.std(ddof=0), rel=1e-3)


def test_an_effect_is_indexed_by_its_columns_values(model):
    line = model.effect("low")
    assert list(line) == ["effect", "low", "high"]
    assert list(line.effect) == approx(4 * (line.index - sales().low.mean()), abs=0.01)
    pair = model.effect("region", "low")
    assert pair.index.names == ["region", "low"] and pair.share.sum() == approx(1)
    assert np.polyfit(pair.loc["west"].index, pair.loc["west"].effect, 1)[0] == approx(-2, abs=0.01)
    gappy = model.effect("gappy").index
    assert gappy.dtype == float and np.isnan(gappy[-1])


def test_a_date_comes_whole_or_in_parts(model):
    whole, trend, weekdays = (model.effect(name).effect for name in ("day", "day (trend)", "day (weekday)"))
    assert whole["2024-01-06"] - whole["2024-01-05"] == approx(3.01, abs=0.01)
    assert trend.iloc[-1] - trend.iloc[0] == approx(2.79, abs=0.01)
    assert weekdays["Sat"] - weekdays["Fri"] == approx(3, abs=0.01)


@pytest.mark.parametrize("names", [["lwo"], ["day", "low"], ["day (hour)"], ["low (weekday)"]])
def test_an_effect_that_the_model_lacks_is_refused(model, names):
    with pytest.raises(InvalidOption, match="has no effect of"):
        model.effect(*names)


def test_the_route_pages_and_every_effect_has_its_chart(server):
    path = f"/models/{server.train(sales().to_csv(index=False), terms='low*region')['id']}"
    every = ok(server.http.get(f"{path}/effects"))
    page = ok(server.http.get(f"{path}/effects", params={"offset": 1, "limit": 2}))
    assert (every["next"], page["next"], page["effect_count"]) == (None, 3, 5)
    assert page["effects"] == every["effects"][1:3]
    assert ok(server.http.get(f"{path}/effects", params={"offset": 99}))["effects"] == []
    for effect in every["effects"]:
        assert effect["columns"][0] in server.http.get(f"{path}/plots/{effect['plot']}.svg").text
    refusal(server.http.get(f"{path}/plots/effect-6.svg"), 404)
    refusal(server.http.get(f"{path}/effects", params={"limit": 0}), 422)


def test_points_need_nothing_heavy(tmp_path):
    fitline.train(sales(), shape="auto").save(tmp_path / "model.json")
    program = (
        "import sys; from fitline.model.file import Model; from fitline.model.effect_pages import effect_page;"
        "assert effect_page(Model.read(open('model.json', 'rb').read()), 0, 100)['effects'];"
        "print(*{'pandas', 'pyarrow', 'scipy', 'numba', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).split() == []
