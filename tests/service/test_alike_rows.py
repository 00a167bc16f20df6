"""Rows read as columns must hold what the standard library finds in them."""

import json

import pytest

from app.http import arrays
from app.http.alike_rows import parse_as_columns
from fitline.errors import TooLarge

OTHER_FIELDS = ("model_id", "strict")
ROWS = [
    {"x": 1.5, "城市": "a {b} \\", "": None, "class": True},
    {"class": 2**70, "": [1], "城市": "1", "x": 1},
]


@pytest.mark.parametrize("layout", [{}, {"indent": 2, "ensure_ascii": False}])
def test_each_cell_keeps_its_value_and_its_type(layout):
    content = json.dumps({"strict": None, "rows": ROWS, "model_id": "m"}, **layout).encode()
    columns = {key: [row[key] for row in ROWS] for key in ROWS[0]}
    assert repr(parse_as_columns(content, OTHER_FIELDS)) == repr({"model_id": "m", "strict": None, "columns": columns})


@pytest.mark.parametrize(
    "rest",
    [
        '"rows": [{"x": 1}, {"x": 1, "z": 2}]',
        '"rows": [{"x": 1, "z": 2}, {"x": 1}]',
        '"rows": [{"x": 1}, [1]]',
        '"rows": [{"x": 1}, {"x": NaN}]',
        '"rows": [{"x": 1}, {"x": 1e999}]',
        '"rows": [{"x": 1}, {"x": ' + "[" * 100_000 + "]" * 100_000 + "}]",
        '"rows": [{"x": 1}',
        '"rows": [{"a \\" b": 1}]',
        '"rows": [{}, {}]',
        '"rows": [{"x": 1}], "rows": []',
        '"rows": [{"x": 1}], "columns": {"x": [1]}',
        '"strict": {"rows": [{"x": 1}]}',
    ],
    ids=lambda rest: rest[:40],
)
def test_anything_else_is_left_to_the_plain_parser(rest):
    assert parse_as_columns(f'{{"model_id": "m", {rest}}}'.encode(), OTHER_FIELDS) is None


def test_the_limit_on_containers_holds(monkeypatch):
    monkeypatch.setattr(arrays, "MAX_CONTAINERS", 10)
    with pytest.raises(TooLarge):
        parse_as_columns(json.dumps({"rows": [{"x": 1}] * 9}).encode(), OTHER_FIELDS)


def test_wide_rows_are_left_to_the_plain_parser_whose_cost_is_the_same_in_any_order():
    row = {f"x{place}": 1 for place in range(500)}
    content = json.dumps({"rows": [row, dict(reversed(row.items()))]}).encode()
    assert parse_as_columns(content, OTHER_FIELDS) is None
