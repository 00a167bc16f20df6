"""Drift names what changed, and nothing else, here and over HTTP."""

import json

import numpy as np
import pandas as pd
import pytest

import fitline
from tests.service.support import ROOT, refusal

WORDS = [f"word{letter}{other}" for letter in "abcdefghij" for other in "abcdefghijklmnopqrst"]


def shop(rows=2000, seed=0, first_day="2021-01-01", days=1000):
    rng = np.random.default_rng(seed)
    day = pd.Timestamp(first_day) + pd.to_timedelta(rng.integers(0, days, rows), "D")
    chances = 1 / np.arange(1, len(WORDS) + 1)
    table = pd.DataFrame(
        {
            "size": rng.uniform(20, 200, rows).round(1),
            "rooms": rng.integers(1, 5, rows),
            "refund": np.where(rng.random(rows) < 0.9, 0, rng.uniform(100, 900, rows)),
            "town": rng.choice(["north", "south", "上海"], rows),
            "note": [" ".join(row) for row in rng.choice(WORDS, (rows, 8), p=chances / chances.sum())],
            "day": day,
        }
    )
    season = 40 * np.sin(day.month) + (day - pd.Timestamp("2021-01-01")).days / 5
    return table.assign(y=table["size"] + 20 * (table.town == "north") + season + rng.normal(0, 5, rows))


@pytest.fixture(scope="module")
def model(library):
    return library.train(shop(), types={"note": "text"})


def drifted(found):
    return {column.name: column.changes for column in found.columns if column.drifted}


@pytest.mark.parametrize("rows", [1, 10, 100, 5000])
def test_rows_of_the_same_kind_do_not_drift(model, rows):
    found = model.drift(shop(rows, seed=1).drop(columns="y"))
    assert (found.rows, found.drifted) == (rows, False)


@pytest.mark.parametrize(
    ("column", "change", "changes"),
    [
        ("size", lambda cells: cells * 10.76, ["values", "out_of_range"]),
        ("size", lambda cells: cells * 0 + 100, ["values"]),
        ("size", lambda cells: cells.mask(cells.index < 12, 99999), ["out_of_range"]),
        ("size", lambda cells: cells.mask(cells.index < 30), ["gaps"]),
        ("size", lambda cells: cells * np.nan, ["gaps"]),
        ("rooms", lambda cells: cells.clip(3), ["values"]),
        ("refund", lambda cells: cells / 100, ["values"]),
        ("town", lambda cells: cells.replace("north", "south"), ["values"]),
        ("town", lambda cells: cells.mask(cells.index < 20, "west"), ["unseen"]),
        ("note", lambda cells: cells.str.replace("word", "mot"), ["values", "unseen"]),
        ("note", lambda cells: cells.str.replace("wordaa", "wordjt"), ["values"]),
        ("day", lambda cells: cells.mask(cells.index < 200), ["gaps"]),
        ("day", lambda cells: cells.mask(cells.index < 200, pd.Timestamp(0)), ["out_of_range"]),
    ],
)
def test_a_change_names_its_column_and_its_kind(model, column, change, changes):
    new = shop(1000, seed=1)
    found = model.drift(new.assign(**{column: change(new[column])}))
    assert drifted(found) == {column: changes} and found.to_frame().message[column]
    assert [each.psi for each in found.columns] == sorted((each.psi for each in found.columns), reverse=True)


def test_other_spellings_of_the_same_values_do_not_drift(model):
    new = shop(seed=1)
    assert not model.drift(new.assign(town=" " + new.town.str.upper(), size=new["size"].astype("float32"))).drifted


def test_a_later_week_does_not_drift_though_its_mean_is_told(model):
    new = shop(seed=1, first_day="2026-02-02", days=5)
    found = model.drift(new)
    assert not found.drifted and found.prediction.dates_held
    assert found.prediction.mean == pytest.approx(model.predict(new).prediction.mean())
    assert found.prediction.training_mean == pytest.approx(shop().y.mean(), rel=1e-3)
    assert model.drift(new.assign(size=new["size"] * 1.5)).prediction.drifted


def test_the_index_is_that_of_the_textbook(library):
    def towns(*counts):
        return pd.DataFrame({"town": np.repeat(["a", "b", "c"], counts), "y": np.arange(sum(counts)) / 7})

    (town,) = library.train(towns(500, 300, 200)).drift(towns(200, 300, 500)).columns
    assert town.psi == pytest.approx(2 * 0.3 * np.log(2.5))
    assert [(each.label, each.training_share, each.share) for each in town.bins] == [
        ("a", 0.5, 0.2), ("b", 0.3, 0.3), ("c", 0.2, 0.5)
    ]  # fmt: skip


@pytest.mark.parametrize("seed", range(12))
def test_chance_is_not_drift_in_awkward_columns(seed):
    rng = np.random.default_rng(seed)
    old, new = rng.choice([15, 60, 400, 3000]), rng.choice([10, 300, 20_000])
    rows = old + new
    table = pd.DataFrame(
        {
            "skewed": rng.lognormal(0, 3, rows),
            "rare": (rng.random(rows) < 0.03) * 1.0,
            "gappy": np.where(rng.random(rows) < 0.3, np.nan, rng.normal(size=rows)),
            "many": [f"s{code}" for code in rng.integers(0, old // 2, rows)],
            "tail": [f"t{code}" for code in rng.zipf(1.5, rows)],
            "y": rng.normal(size=rows),
        }
    )
    types = {"many": "category", "tail": "category"}
    model = fitline.train(table[:old], types=types, missing="drop" if seed % 3 == 0 and old > 15 else None)
    assert not model.drift(table[old:]).drifted


def test_changed_units_are_found_with_a_dozen_training_rows():
    table = shop(40)[["size", "rooms", "y"]]
    found = fitline.train(table[:12]).drift(table[12:].assign(size=lambda rows: rows["size"] * 10.76))
    assert list(drifted(found)) == ["size"]


def test_a_flag_in_other_units_is_found_in_a_few_rows():
    table = shop(60)[["size", "rooms", "y"]].assign(rooms=[1, 0, 0, 0, 0, 0] * 10)
    model = fitline.train(table[:30])
    assert drifted(model.drift(table[30:].assign(rooms=table.rooms * 100))) == {"rooms": ["out_of_range"]}
    assert not model.drift(table[30:].assign(rooms=table.rooms * 2)).drifted  # it may have been a small count


def test_three_classes_are_compared_by_their_shares():
    table = shop().assign(y=lambda rows: pd.cut(rows["size"] + rows.y / 5, 3, labels=["S", "M", "L"]).astype(str))
    model, new = fitline.train(table[["size", "y"]]), table[table["size"] > 150]
    prediction = model.drift(new).prediction
    shares = {each.label: each.share for each in prediction.bins if each.share}
    assert prediction.drifted and shares == pytest.approx(dict(model.predict(new).prediction.value_counts() / len(new)))


def test_rows_that_cannot_be_answered_are_counted_and_their_column_named():
    model, new = fitline.train(shop()[["size", "y"]], terms="log(size)"), shop(seed=1)
    found = model.drift(new.assign(size=new["size"].mask(new.index < 500, -1)))
    assert list(drifted(found)) == ["size"] and "no answer for 25% of rows" in found.prediction.message


def test_the_report_escapes_labels_and_is_the_same_from_the_route(server, client, tmp_path):
    model = client.train(shop()[["size", "town", "y"]])
    new = shop(300, seed=1).assign(town="<script>alert(1)</script>")
    found = model.drift(new)
    found.report(tmp_path / "drift.html")
    response = server.upload(f"/models/{model.id}/drift", new.to_csv(index=False), report="true")
    assert "default-src 'none'" in response.headers["content-security-policy"]
    for html in response.text, (tmp_path / "drift.html").read_text(encoding="utf-8"):
        assert "1 of 2 columns drifted" in html and html.count("<figure") == 3
        assert "&lt;script&gt;" in html and "<script" not in html
    assert "'town' drifted" in repr(found) and found._repr_html_().startswith("<iframe")


def test_refusals_say_what_to_do(server, model, tmp_path):
    with pytest.raises(fitline.Error) as refused:
        model.drift(shop().drop(columns="town"))
    assert (refused.value.code, refused.value.column) == ("missing_column", "town")

    old = server.http.post("/models", content=(ROOT / "tests/model/format-1/huber.json").read_bytes()).json()
    assert "Train it again" in str(refusal(server.upload(f"/models/{old['id']}/drift", "x,region\n1,south\n"), 422))

    model.save(tmp_path / "model.json")
    stored = json.loads((tmp_path / "model.json").read_bytes())
    stored["distributions"]["inputs"].reverse()
    (tmp_path / "model.json").write_text(json.dumps(stored))
    with pytest.raises(fitline.Error, match="do not fit"):
        fitline.load(tmp_path / "model.json").drift(shop())
