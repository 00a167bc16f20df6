"""JSON that is mostly long lists of numbers, read straight into arrays. Making a Python float of each takes longer
than all the rest of a prediction."""

import sys
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.json_text import parse_json
from fitline.arrays import Mask
from fitline.errors import TooLarge

LONG_LIST = 64
MAX_CONTAINERS = 2_000_000  # an empty one is two bytes of JSON, and seventy of memory
_BYTES_PER_CONTAINER = 500  # with fewer, the body is rows, and not long lists
_SHORT_BODY_BYTES = 4000
_CASE_BIT = 0x20  # all that tells "[" from "{"
_EXACT_INTEGERS = 2**53  # in a double
# simdjson finds a key by comparing it with each that comes before it.
_MOST_KEYS = 5000
_LONGEST_KEY = 200


def parse_with_arrays(content: bytes) -> Any:
    """As `parse_json`, which also judges whatever is out of the ordinary, but a long list of numbers is an array."""
    if len(content) <= _SHORT_BODY_BYTES:
        return parse_json(content)
    openings = check_containers(content)
    is_mostly_lists = openings * _BYTES_PER_CONTAINER < len(content)
    if sys.version_info < (3, 14) and is_mostly_lists:  # pysimdjson has no newer wheels
        import simdjson

        converter = _Converter()
        with suppress(ValueError, KeyError, RuntimeError):
            document = converter.convert(simdjson.Parser().parse(content))
            if converter.containers == openings:  # else a list within a list may have been flattened
                return document
    return parse_json(content)


def check_containers(content: bytes) -> int:
    """Refuse too many objects and lists. Returns the number of opening brackets, those in strings included."""
    openings = int(np.count_nonzero(_is_opening_bracket(np.frombuffer(content, np.uint8))))
    if openings > MAX_CONTAINERS and _count_containers(content) > MAX_CONTAINERS:
        raise TooLarge(f'The body has over {MAX_CONTAINERS:,} objects and lists. Send fewer rows, or use "columns".')
    return openings


def _count_containers(content: bytes) -> int:
    """The opening brackets outside strings. Once escapes are gone, each quote starts or ends a string."""
    unescaped = content.replace(b"\\\\", b"").replace(b'\\"', b"")
    codes = np.frombuffer(unescaped, np.uint8)
    in_string = np.logical_xor.accumulate(codes == ord('"'))
    return int(np.count_nonzero(_is_opening_bracket(codes) & ~in_string))


def _is_opening_bracket(codes: NDArray[np.uint8]) -> Mask:
    is_bracket: Mask = (codes | _CASE_BIT) == ord("{")
    return is_bracket


class _Converter:
    """Turns simdjson's document into Python's, and counts what it meets. A KeyError leaves the work to `parse_json`."""

    def __init__(self) -> None:
        self.containers = 0
        self._keys = 0

    def convert(self, node: Any) -> Any:
        if hasattr(node, "as_dict"):
            return self._object(node)
        if hasattr(node, "as_list"):
            return self._list(node)
        return node

    def _object(self, node: Any) -> dict[str, Any]:
        self.containers += 1
        self._keys += len(node)
        if self._keys > _MOST_KEYS:
            raise KeyError("too many keys")
        keys = dict.fromkeys(node)
        if len(keys) < len(node) or any(len(key) > _LONGEST_KEY for key in keys):
            raise KeyError("a repeated key, or a long one")
        return {key: self.convert(node[key]) for key in keys}

    def _list(self, node: Any) -> Any:
        self.containers += 1
        if len(node) < LONG_LIST:
            return [self.convert(item) for item in node]
        if hasattr(node[0], "as_dict"):
            raise KeyError("rows, which have no long lists")
        with suppress(TypeError):
            numbers = np.frombuffer(node.as_buffer(of_type="d"))
            if abs(numbers).max() < _EXACT_INTEGERS:  # a longer whole number may be a label, and would lose digits
                return numbers
        return node.as_list()
