"""JSON that is mostly long lists of numbers, read straight into arrays. Making a Python float of each takes longer
than all the rest of a prediction."""

import sys
from contextlib import suppress
from typing import Any

import numpy as np

from app.http.bodies import parse_json

LONG_LIST = 64
_BYTES_PER_CONTAINER = 500


def parse_with_arrays(content: bytes) -> Any:
    """As `parse_json`, which also judges whatever is out of the ordinary, but a long list of numbers is an array."""
    if sys.version_info < (3, 14) and len(content) > 8 * _BYTES_PER_CONTAINER:  # pysimdjson has no newer wheels
        import simdjson

        openings = np.count_nonzero(np.frombuffer(content, np.uint8) | 0x20 == ord("{"))  # "[" differs by that bit
        if openings * _BYTES_PER_CONTAINER < len(content):
            met: list[None] = []
            with suppress(ValueError, KeyError, RuntimeError):
                document = _converted(simdjson.Parser().parse(content), met)
                if len(met) == openings:  # else a list within a list may have been flattened
                    return document
    return parse_json(content)


def _converted(node: Any, met: list[None]) -> Any:
    if hasattr(node, "as_dict"):
        met.append(None)
        if len(keys := dict.fromkeys(node)) < len(node):
            raise KeyError("a repeated key")
        return {key: _converted(node[key], met) for key in keys}
    if not hasattr(node, "as_list"):
        return node
    met.append(None)
    if len(node) < LONG_LIST:
        return [_converted(item, met) for item in node]
    with suppress(TypeError):
        numbers = np.frombuffer(node.as_buffer(of_type="d"))
        if abs(numbers).max() < 2**53:  # a longer whole number may be a label, and would lose digits
            return numbers
    return node.as_list()
