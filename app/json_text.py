"""JSON text as Python objects, or an error that says where it is wrong."""

import math
import re
from typing import Any

import msgspec
from pydantic_core import from_json

from app.errors import MalformedBody
from fitline.errors import FitlineError, UnreadableValue

STRING = rb'"(?:[^"\\]++|\\.)*+"?+'  # one that is not closed matches too, or a search would start again inside it
_STRING_OR_NUMBER = re.compile(STRING + rb"|(?P<number>NaN|-?Infinity|-?\d[\d.eE+-]*+)")


def parse_json(content: bytes) -> Any:
    try:
        return msgspec.json.decode(content)
    except (msgspec.DecodeError, RecursionError):
        raise _refusal(content) from None


def _refusal(content: bytes) -> FitlineError:
    """msgspec does not always say where it stopped, and pydantic does."""
    try:
        from_json(content, allow_inf_nan=True)
    except ValueError as error:
        return MalformedBody(f"The body is not valid JSON: {error}.")
    # Python's own encoder writes NaN and Infinity, so they are bad values rather than a bad body.
    for token in _STRING_OR_NUMBER.finditer(content):
        if token["number"] and not math.isfinite(float(token["number"])):
            place = _place_after(content[: token.start()].decode())
            return UnreadableValue(f"The number at {place} of the body is not finite. Use null for a gap.")
    return MalformedBody("The body is not valid JSON.")


def _place_after(text: str) -> str:
    line = text.count("\n") + 1
    character = len(text) - text.rfind("\n")
    return f"line {line}, character {character}"
