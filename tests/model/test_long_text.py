"""Odd or long text costs what other text does, and repeated cells are read once."""

import re
import tracemalloc
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from fitline.data import bounds
from fitline.data.rows import Labels
from fitline.errors import TooLarge, UnreadableValue
from fitline.features import words
from fitline.features.words import BagOfWords
from fitline.model import json_cells
from fitline.model.answers import answer
from tests.support import fit

NOTES = pd.DataFrame({"note": [f"{word} coffee {row}" for row in range(15) for word in ("good", "bad")]})
TEXT_MODEL = fit(NOTES.assign(y=np.arange(30) % 2 + 0.5), texts=["note"])
CODE_MODEL = fit(pd.DataFrame({"g": ["1", "2", "other"] * 10, "y": [10.5, 20.5, 30.5] * 10}))


def bag_of(texts):
    return BagOfWords.of(Labels(np.arange(len(texts), dtype=np.int32), texts))


@pytest.mark.parametrize(
    "texts",
    [["\u3316" * 900_000], ["\ufdfa" * 6 + str(row) for row in range(20_000)], ["\ufdfa" * 100] * 1000],
    ids=["long", "many", "repeated"],
)
def test_text_that_normalising_would_multiply_is_refused(texts):
    with pytest.raises(TooLarge, match="several characters"):
        answer(TEXT_MODEL, {"note": texts})


def test_ordinary_symbols_in_much_text_are_not_refused():
    texts = [f"good coffee… 25℃ ½ cup, №{row}" for row in range(20_000)]
    assert len(answer(TEXT_MODEL, {"note": [*texts, None]})["predictions"]) == 20_001


@pytest.mark.parametrize("page", [1, 12, 1000])
def test_words_are_counted_alike_at_any_size_of_page(page, monkeypatch):
    monkeypatch.setattr(words, "PAGE_CHARACTERS", page)
    bag = bag_of(["a b a", "", "好好好", "call 123456 or 654321"])
    found = [Counter() for _ in range(4)]
    for row, token, count in zip(bag.owners, bag.tokens, bag.counts, strict=True):
        found[row][bag.words[token]] = count
    assert found == [{"a": 2, "b": 1}, {}, {"好": 3, "好好": 2}, {"call": 1, "#": 2, "or": 1}]


def test_splitting_much_text_takes_the_memory_of_one_page(monkeypatch):
    def peak(rows):
        texts = ["好" * 1000] * rows
        tracemalloc.start()
        bag_of(texts)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    monkeypatch.setattr(words, "PAGE_CHARACTERS", 10_000)
    assert peak(200) < 2 * peak(10)


def test_varied_accents_compile_no_pattern(monkeypatch):
    monkeypatch.setattr(re, "_compile", None)
    for first in range(0x300, 0x340):
        run = (chr(first) + "\u0591") * 125
        assert bounds.excess(f"a{run}b{run}") is None
        assert "accents" in bounds.excess(f"a{run}\u0301")
        assert bounds.without_excess_marks(f"m{run}{run}-{run}\u0301b") == f"m{run}-{run}b"


def test_a_name_in_a_copied_row_stays_out_of_the_vocabulary():
    table = NOTES.assign(note=NOTES.note + [f" zed{'a' * row}" for row in range(30)], y=np.arange(30) % 2 + 0.5)
    file = fit(pd.concat([table, table[:3]], ignore_index=True), texts=["note"]).dump()
    assert b"coffee" in file and b"zed" not in file


@pytest.mark.parametrize("as_sent", [np.array, list])
def test_a_repeated_number_is_read_once(as_sent, monkeypatch):
    read, read_label = [], json_cells.read_label
    monkeypatch.setattr(json_cells, "read_label", lambda cell: read.append(cell) or read_label(cell))
    predictions = answer(CODE_MODEL, {"g": as_sent([2, 1, 1] * 1000)})["predictions"]
    assert read == [2, 1] and predictions == pytest.approx([20.5, 10.5, 10.5] * 1000)


def test_the_first_bad_row_of_an_array_is_named():
    model = fit(pd.DataFrame({"x": [1, 2, 3, 5], "y": [2.5, 4, 6, 9]}))
    with pytest.raises(UnreadableValue, match="Row 100 has inf"):
        answer(model, {"x": np.array([1, np.nan] * 50 + [np.inf, -np.inf])})
