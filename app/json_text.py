"""JSON text as Python objects, or an error that says where it is wrong."""

from typing import Any

import orjson
from pydantic_core import from_json

from app.errors import MalformedBody
from fitline.errors import UnreadableValue


def parse_json(content: bytes | memoryview) -> Any:
    try:
        return orjson.loads(content)
    except orjson.JSONDecodeError as error:
        place = f"line {error.lineno}, character {error.colno}"
        if _is_json_but_for_its_numbers(bytes(content)):
            raise UnreadableValue(f"The number at {place} of the body is not finite. Use null for a gap.") from None
        raise MalformedBody(f"The body is not valid JSON: {error.msg}, at {place}.") from None


def _is_json_but_for_its_numbers(content: bytes) -> bool:
    """Python's own encoder writes NaN and Infinity, so they are bad values rather than a bad body."""
    try:
        from_json(content, allow_inf_nan=True)
    except ValueError:
        return False
    return True
