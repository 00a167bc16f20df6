"""Long lists read as arrays must mean what the standard library says they mean."""

import json

import numpy as np
import pytest

from app.errors import MalformedBody
from app.http import arrays
from app.http.arrays import parse_with_arrays
from fitline.errors import TooLarge, UnreadableValue

NUMBERS = [row / 7 for row in range(1000)]


@pytest.mark.parametrize(
    "cells",
    [
        NUMBERS,
        list(range(10**6, 10**6 + 1000)),
        [*NUMBERS, None],
        [*NUMBERS, True],
        [*NUMBERS, "4"],
        [*NUMBERS, [4]],
        [*NUMBERS, [], [4, 5]],
        [*NUMBERS, {"a": 1}],
        [*NUMBERS, "[label"],
        [*NUMBERS, 2**53 + 1],
        [*NUMBERS, -(2**63)],
    ],
    ids=lambda cells: repr(cells[-1]),
)
def test_a_document_is_read_as_plain_json_would_read_it(cells):
    document = {"model_id": "名", "columns": {"x": cells, "a\0b": NUMBERS, "short": [1, "a"]}, "strict": True}
    found = parse_with_arrays(json.dumps(document).encode())
    assert json.loads(json.dumps(found, default=np.ndarray.tolist)) == document


@pytest.mark.parametrize("text", ['log {"a": [1]}', "[ \\", '\\"{', '"['])
def test_brackets_in_text_are_not_containers(text, monkeypatch):
    monkeypatch.setattr(arrays, "MAX_CONTAINERS", 10)
    document = {"texts": [text] * 2000, "lists": [[]] * 7}
    assert parse_with_arrays(json.dumps(document).encode()) == document
    with pytest.raises(TooLarge):
        parse_with_arrays(json.dumps(document | {"more": []}).encode())


def test_of_a_repeated_key_the_last_counts():
    assert parse_with_arrays(f'{{"x": {NUMBERS}, "x": [1]}}'.encode()) == {"x": [1]}


@pytest.mark.parametrize(
    ("end", "error"), [("1e999]}", UnreadableValue), ("NaN]}", UnreadableValue), ("1]", MalformedBody)]
)
def test_bad_json_gets_the_usual_error(end, error):
    with pytest.raises(error):
        parse_with_arrays(f'{{"x": {str(NUMBERS)[:-1]}, {end}'.encode())


@pytest.mark.parametrize("number", ["NaN", "-Infinity", "1e999"])
def test_a_number_that_is_not_finite_is_placed(number):
    with pytest.raises(UnreadableValue, match="line 2, character 14"):
        parse_with_arrays(f'{{"NaN": "1e999",\n"名": [1e300, {number}]}}'.encode())


def test_bad_json_is_placed():
    with pytest.raises(MalformedBody, match="trailing comma at line 2 column 4"):
        parse_with_arrays(b'{"x":\n[1,]}')
