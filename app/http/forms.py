"""The forms that come with a file. Their options are the library's own, so each is described once."""

from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, Field
from pydantic_core import from_json

from app import option_schemas
from app.http.uploads import Fields
from app.http.validation import validate
from app.ids import canonical, is_name
from fitline.data.bounds import excess
from fitline.errors import InvalidOption, TooLarge
from fitline.model.evaluation import EvaluateOptions
from fitline.model.intervals import AskedMethod
from fitline.model.prediction import PredictOptions
from fitline.model.retraining import RetrainOptions
from fitline.notices import listing
from fitline.options import ReadOptions, TrainOptions

M = TypeVar("M", bound=BaseModel)

_FILE = "The table: CSV or TSV (also gzipped), xlsx, xls or Parquet."
_JSON_EXAMPLES = {
    "types": '{"zip": "category"}',
    "reference": '{"city": "Oslo"}',
    "costs": '{"false_positive": 1, "false_negative": 10}',
}
_FIRST_FIELDS = ("file", "target", "solver", "family", "name", "features", "exclude")


def valid_name(sent: str) -> str:
    name = canonical(sent)
    if not is_name(name):
        raise InvalidOption(
            f"{listing([name])} cannot be a name. Use up to 64 letters, digits, - and _, and do not start with m_."
        )
    return name


class TrainingFields(BaseModel, frozen=True):
    """Where the rows come from, and what becomes of the model."""

    name: Annotated[str, AfterValidator(valid_name)] | None = Field(
        default=None, description="Point this name at the new model. It then works wherever the id does."
    )
    only_from: str | None = Field(
        default=None,
        description="Take `name` only from the model with this id, or with `none` only if it is free. "
        "If it moves during the training, the model is kept without it, and `promotion` says so.",
    )
    background: bool = Field(default=False, description="Answer at once with a job, and train meanwhile.")
    source: str | None = Field(default=None, description="In place of `file`: a place that FITLINE_SOURCES names.")
    path: str | None = Field(
        default=None, max_length=1024, description="In a source of files: a file, a folder or `sales/*.parquet`."
    )
    table: str | None = Field(default=None, description="In a source that is a database: a table or a view.")


class TrainForm(TrainingFields, TrainOptions, frozen=True):
    pass


class RetrainForm(TrainingFields, RetrainOptions, frozen=True):
    pass


class ScoreForm(ReadOptions, frozen=True):
    keep: list[str] | None = Field(default=None, description="The columns to echo. Default: all.")
    keep_format: bool = Field(default=False, description="Answer a CSV file in its own separator and decimal mark.")
    interval: Annotated[float | None, PredictOptions.model_fields["interval"]] = None
    interval_method: Annotated[AskedMethod, PredictOptions.model_fields["interval_method"]] = "auto"
    threshold: Annotated[float | None, PredictOptions.model_fields["threshold"]] = None
    reasons: Annotated[int, PredictOptions.model_fields["reasons"]] = 0
    strict: Annotated[bool, PredictOptions.model_fields["strict"]] = False


class EvaluateForm(EvaluateOptions, frozen=True):
    against: str | None = Field(default=None, description="Another model's id or name, to compare on the same rows.")


class DriftForm(ReadOptions, frozen=True):
    report: bool = Field(default=False, description="Answer with one HTML file that has charts, in place of JSON.")


def parse_form(schema: type[M], fields: Fields) -> M:
    """An empty field is unset, a list is a repeated field, and an object is JSON."""
    json_types = _json_types(schema)
    values: dict[str, object] = {}
    for name, texts in fields.items():
        filled = [text for text in texts if text]
        if name not in json_types:
            values[name] = filled  # for `validate` to refuse, even if it is empty
        elif filled:
            values[name] = _value(name, filled, json_types[name])
        if too_much := excess(str(values.get(name))):
            raise TooLarge(f"The field {listing([name])} has {too_much}. Shorten it.")
    return validate(schema, values)


def _value(name: str, texts: list[str], json_type: str) -> object:
    if json_type == "array":
        return texts
    if len(set(texts)) > 1:
        raise InvalidOption(f"The field {listing([name])} came more than once. Send one value.")
    return _json(name, texts[0]) if json_type == "object" else texts[0]


def form_schema(schema: type[BaseModel]) -> dict[str, Any]:
    """The form for OpenAPI. Left untouched in Swagger UI, it sends only defaults and empty fields."""
    fields = {"file": {"type": "string", "format": "binary", "description": _FILE}}
    for name, property_schema in _properties(schema).items():
        fields[name] = _form_field(property_schema, _json_types(schema)[name])
    ordered = {name: fields[name] for name in sorted(fields, key=_position)}
    required = [] if "source" in fields else ["file"]
    return {"type": "object", "properties": ordered, "required": required, "additionalProperties": False}


def _position(name: str) -> int:
    """The commonest fields come first, and the reading options last."""
    if name in _FIRST_FIELDS:
        return _FIRST_FIELDS.index(name)
    if name not in ReadOptions.model_fields:
        return len(_FIRST_FIELDS)
    return len(_FIRST_FIELDS) + 1


def _form_field(property_schema: dict[str, Any], json_type: str) -> dict[str, Any]:
    """A list, an object or a choice of types is typed as text."""
    members = option_schemas.members(property_schema)
    is_scalar = len(members) == 1 and json_type not in ("array", "object")
    field: dict[str, Any] = dict(members[0]) if is_scalar else {"type": "string"}
    field["description"] = property_schema["description"]
    if json_type == "array":
        field["description"] += " Separate them with commas."
    if choices := option_schemas.choices(property_schema):
        field["enum"] = choices
    if option_schemas.has_default(property_schema):
        field["default"] = property_schema["default"]
    else:
        field["examples"] = [""]  # without one, Swagger UI fills a field with "string" or 0
    return field


@cache
def _properties(schema: type[BaseModel]) -> dict[str, dict[str, Any]]:
    return dict(schema.model_json_schema()["properties"])


@cache
def _json_types(schema: type[BaseModel]) -> dict[str, str]:
    return {name: option_schemas.json_type(described) for name, described in _properties(schema).items()}


def _json(name: str, text: str) -> object:
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        example = _JSON_EXAMPLES.get(name, "{}")
        raise InvalidOption(f"The field {name!r} must be JSON, such as {example}: {error}.") from None
