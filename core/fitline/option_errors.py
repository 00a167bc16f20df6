"""What is wrong with an option, in the same words whether it came as a field, a keyword or a flag."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from pydantic_core import ErrorDetails

from fitline.errors import InvalidOption
from fitline.notices import listing

_UNION_MEMBER = re.compile(r"str|int|float|constrained-\w+|(list|literal)\[.*")
_COMPARED_CHARACTERS = 100  # of a misspelt name, since comparing is quadratic
_MOST_LISTED = 50


def invalid_field(faults: list[ErrorDetails]) -> InvalidOption:
    """The first of pydantic's faults, in words."""
    field = _field_of(faults[0])
    if faults[0]["type"] == "missing":
        unknown = [_field_of(fault) for fault in faults if fault["type"] == "extra_forbidden"]
        misspelling = f" There is no field {unknown[0]}." if unknown else ""
        return InvalidOption(f"The field {field} is required.{misspelling}")
    reasons = dict.fromkeys(fault["msg"] for fault in faults if _field_of(fault) == field)
    return InvalidOption(f"{field} is not valid. {'; or: '.join(reasons)}.")


def unknown_name(kind: str, name: str, known: Collection[str]) -> InvalidOption:
    """The error for an option, a field or a query parameter that does not exist, with the nearest that does."""
    nearest = get_close_matches(name[:_COMPARED_CHARACTERS].lower(), known, n=1, cutoff=0.5)
    if nearest:
        advice = f"Did you mean {nearest[0]!r}?"
    elif known:
        advice = f"Use {listing(list(known), _MOST_LISTED)}."
    else:
        advice = "This route takes none."
    return InvalidOption(f"There is no {kind} {listing([name])}. {advice}")


def _field_of(fault: ErrorDetails) -> str:
    """A union fails once for each of its members, and pydantic puts the member's type in the location."""
    steps = [str(step) for step in fault["loc"]]
    path = ".".join(step for step in steps if not _UNION_MEMBER.fullmatch(step))
    return listing([path])
