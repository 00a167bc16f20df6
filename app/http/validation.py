"""A request's fields checked against a pydantic model, with messages that say what to change."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from app.errors import InvalidRequest
from fitline.notices import listing
from fitline.option_errors import invalid_field, unknown_name

M = TypeVar("M", bound=BaseModel)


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
