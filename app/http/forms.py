"""The forms that come with a file. Their options are the core's own, so each is described once."""

from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, Field
from pydantic_core import from_json

from app.http.uploads import Fields
from app.http.validation import validate
from app.ids import canonical, is_name
from fitline.data.bounds import excess
from fitline.errors import InvalidOption, TooLarge
from fitline.model.prediction import PredictOptions
from fitline.notices import listing
from fitline.options import ReadOptions, TrainOptions

M = TypeVar("M", bound=BaseModel)


def valid_name(sent: str) -> str:
    name = canonical(sent)
    if not is_name(name):
        raise InvalidOption(
            f"{listing([name])} cannot be a name. Use up to 64 letters, digits, - and _, and do not start with m_."
        )
    return name


class TrainForm(TrainOptions, frozen=True):
    name: Annotated[str, AfterValidator(valid_name)] | None = Field(
        default=None, description="Point this name at the new model. It then works wherever the id does."
    )
    background: bool = Field(default=False, description="Answer at once with a job, and train meanwhile.")
    source: str | None = Field(default=None, description="In place of `file`: a place that FITLINE_SOURCES names.")
    path: str | None = Field(
        default=None, max_length=1024, description="In a source of files: a file, a folder or `sales/*.parquet`."
    )
    table: str | None = Field(default=None, description="In a source that is a database: a table or a view.")


class ScoreForm(ReadOptions, frozen=True):
    keep: list[str] | None = Field(default=None, description="The columns to echo. Default: all.")
    interval: Annotated[float | None, PredictOptions.model_fields["interval"]] = None
    threshold: Annotated[float | None, PredictOptions.model_fields["threshold"]] = None
    strict: Annotated[bool, PredictOptions.model_fields["strict"]] = False


def parse_form(schema: type[M], fields: Fields) -> M:
    """An empty field is unset, a list is a repeated field, and an object is JSON."""
    kinds, values = _kinds(schema), dict[str, Any]()
    for name, texts in fields.items():
        filled = [text for text in texts if text]
        if name not in kinds or (filled and kinds[name] == "array"):
            values[name] = filled
        elif len(set(filled)) > 1:
            raise InvalidOption(f"The field {listing([name])} came more than once. Send one value.")
        elif filled:
            values[name] = _json(name, filled[0]) if kinds[name] == "object" else filled[0]
        if too_much := excess(str(values.get(name))):
            raise TooLarge(f"The field {listing([name])} has {too_much}. Shorten it.")
    return validate(schema, values)


def form_schema(schema: type[BaseModel]) -> dict[str, Any]:
    """The form for OpenAPI. Left untouched in Swagger UI, it sends only defaults and empty fields."""
    properties = {"file": {"type": "string", "format": "binary", "description": _FILE}}
    for name, described in _described(schema).items():
        properties[name] = _as_field(described, _kinds(schema)[name])
    first = ["file", "target", "solver", "family", "name", "features", "exclude"]
    order = [name for name in first if name in properties]
    order += sorted((name for name in properties if name not in first), key=ReadOptions.model_fields.__contains__)
    fields = {name: properties[name] for name in order}
    required = [] if "source" in fields else ["file"]
    return {"type": "object", "properties": fields, "required": required, "additionalProperties": False}


_FILE = "The table: CSV or TSV (also gzipped), xlsx, xls or Parquet."


def _as_field(described: dict[str, Any], kind: str) -> dict[str, Any]:
    members, default = _members(described), described.get("default")
    field: dict[str, Any] = (
        dict(members[0]) if len(members) == 1 and kind not in ("array", "object") else {"type": "string"}
    )
    field["description"] = described["description"] + (" Separate them with commas." if kind == "array" else "")
    if all("enum" in member or "const" in member for member in members):
        field["enum"] = [value for member in members for value in member.get("enum", [member.get("const")])]
    # Without an example, Swagger UI fills a field with "string" or 0.
    return field | ({"examples": [""]} if default in (None, [], {}) else {"default": default})


def _members(described: dict[str, Any]) -> list[dict[str, Any]]:
    return [member for member in described.get("anyOf", [described]) if member.get("type") != "null"]


@cache
def _described(schema: type[BaseModel]) -> dict[str, dict[str, Any]]:
    return dict(schema.model_json_schema()["properties"])


@cache
def _kinds(schema: type[BaseModel]) -> dict[str, str]:
    return {name: _members(described)[0]["type"] for name, described in _described(schema).items()}


def _json(name: str, text: str) -> object:
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise InvalidOption(f'The field {name!r} must be JSON, such as {{"zip": "category"}}: {error}.') from None
