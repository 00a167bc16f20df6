"""A request's fields checked against a pydantic model, with messages that say what to change."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from app.errors import InvalidRequest
from fitline.errors import InvalidOption
from fitline.notices import listing

M = TypeVar("M", bound=BaseModel)

_UNION_MEMBER = re.compile(r"str|int|float|constrained-\w+|(list|literal)\[.*")
_COMPARED_CHARACTERS = 100  # of a misspelt name, since comparing is quadratic
_MOST_LISTED = 50


def validate(schema: type[M], fields: object) -> M:
    check_field_names(schema, fields)
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        raise invalid_field(error.errors(include_input=False)) from None


def check_field_names(schema: type[BaseModel], fields: object) -> None:
    """Refuse the first unknown field. pydantic would complain of each, though there were a million."""
    known = schema.model_fields
    if not isinstance(fields, dict):
        required = [name for name, field in known.items() if field.is_required()]
        raise InvalidRequest(f"The body must be a JSON object, with fields such as {listing(required)}.")
    if schema.model_config.get("extra") == "forbid":
        for name in fields:
            if name not in known:
                raise unknown_name("field", name, known)


def options_from(request: BaseModel, options: type[M]) -> M:
    """The fields of `request` that are among `options`, as that class: the library need not know about requests."""
    given = {name: getattr(request, name) for name in request.model_fields_set if name in options.model_fields}
    return options(**given)


def invalid_field(faults: list[ErrorDetails]) -> InvalidOption:
    """The first of pydantic's faults, in words."""
    field = _field_of(faults[0])
    if faults[0]["type"] == "missing":
        return InvalidOption(f"The field {field} is required.")
    reasons = dict.fromkeys(fault["msg"] for fault in faults if _field_of(fault) == field)
    return InvalidOption(f"{field} is not valid. {'; or: '.join(reasons)}.")


def unknown_name(kind: str, name: str, known: Collection[str]) -> InvalidOption:
    """The error for a field or a query parameter that does not exist, with the nearest that does."""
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
