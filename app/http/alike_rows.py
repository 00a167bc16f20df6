"""JSON rows that all have the same keys, as most do, read with no dict made for each. That takes half the time."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from msgspec.structs import asdict, astuple

from app.http.arrays import check_containers
from app.json_text import STRING

_FIRST_ROW = re.compile(rb'"rows"\s*+:\s*+\[\s*+(\{(?:%s|[^"{}]++)*+\})' % STRING)
_LATEST_START = 4096  # of the first row, in bytes
_LATEST_END = 64 * 1024
# msgspec looks for a key that is out of its order among all the others, and no other thread runs meanwhile. With so
# many keys, rows in no fixed order take twice as long as dicts would. With 1,000, they take ten times as long.
_MOST_KEYS = 128


def parse_as_columns(content: bytes, other_fields: Iterable[str]) -> dict[str, Any] | None:
    """The body's fields, with `columns` in place of `rows`. None leaves it to the parser that says what is wrong."""
    start = content.find(b'"rows"', 0, _LATEST_START)
    first_row = _FIRST_ROW.match(content, start, _LATEST_END) if start >= 0 else None
    if first_row is None:
        return None
    check_containers(content)
    try:
        keys = list(msgspec.json.decode(first_row[1]))
        if len(keys) > _MOST_KEYS:
            return None
        body = msgspec.json.decode(content, type=_body_type(keys, other_fields))
    except (ValueError, RecursionError):  # also for a key that no struct may have, such as one with a quote
        return None
    fields = {name: value for name, value in asdict(body).items() if value is not msgspec.UNSET}
    rows = fields.pop("rows")
    if not rows or not keys:
        return None
    return fields | {"columns": _columns(keys, rows)}


def _body_type(keys: list[str], other_fields: Iterable[str]) -> type[msgspec.Struct]:
    """Each row must have these keys and no other. A cell may be anything, since the model judges it."""
    key_of_field = {f"cell_{place}": key for place, key in enumerate(keys)}
    row: Any = msgspec.defstruct("Row", key_of_field, rename=key_of_field, forbid_unknown_fields=True, gc=False)
    optional = [(name, Any, msgspec.UNSET) for name in other_fields]
    return msgspec.defstruct("Body", [("rows", list[row]), *optional], forbid_unknown_fields=True)


def _columns(keys: list[str], rows: Sequence[msgspec.Struct]) -> dict[str, list[Any]]:
    cells: list[Any] = []
    for row in rows:
        cells += astuple(row)
    return {key: cells[place :: len(keys)] for place, key in enumerate(keys)}
