"""Flags made from the option models, so that an option is described once: `max_iter` is `--max-iter`."""

import json
import re
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel

from app.commands.terminal import flag_of
from app.option_schemas import choices, has_default, json_type
from fitline.errors import InvalidOption
from fitline.options import ReadOptions

_COLUMN_OPTIONS = ("target", "weights", "exposure", "cluster", "validate_by", "features", "exclude", "by")
_VALUE_NAMES = {"string": "TEXT", "integer": "N", "number": "NUMBER", "array": "LIST"}
_LIST_ADVICE = " Separate them with commas, or repeat the flag."
# The options that are JSON objects: the form of one entry, and an example in each form.
_OBJECTS = {
    "costs": ("MISTAKE=COST", "false_positive=1,false_negative=10", '{"false_positive": 1, "false_negative": 10}'),
    "types": ("COLUMN=TYPE", "zip=category", '{"size": ["S", "M", "L"]}'),
    "reference": ("COLUMN=LEVEL", "city=Oslo", '{"city": "Oslo"}'),
}


def add_file(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="CSV or TSV (also gzipped), xlsx, xls or Parquet; `-` for standard input."
    )


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="A model's file, from `fitline train -o` or from a server.")


def add_json(parser: ArgumentParser, route: str, remark: str = "") -> None:
    parser.add_argument("--json", action="store_true", help=f"Print the JSON that {route} answers with. {remark}")


def add_reading_options(parser: ArgumentParser) -> None:
    add_options(parser, "reading the file (each is detected unless given)", ReadOptions, ReadOptions.model_fields)


def add_options(parser: ArgumentParser, title: str, schema: type[BaseModel], names: Iterable[str]) -> None:
    group = parser.add_argument_group(title)
    properties = schema.model_json_schema()["properties"]
    for name in names:
        group.add_argument(flag_of(name), default=None, **_as_argument(name, properties[name]))


def given_options(arguments: Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The flags that were given, as keywords. Their values are still text, which the option models check."""
    options = {name: getattr(arguments, name) for name in names if getattr(arguments, name) is not None}
    for name in _OBJECTS.keys() & options.keys():
        options[name] = {key: value for text in options[name] for key, value in _entries(name, text).items()}
    return options


def _as_argument(name: str, described: dict[str, Any]) -> dict[str, Any]:
    """What argparse needs to know of an option, from its JSON schema."""
    kind = json_type(described)
    default = described.get("default")
    # argparse formats a help text with %.
    explanation = described["description"].replace("%", "%%")

    if kind == "boolean":
        if default is False:
            return {"action": "store_true", "help": explanation}
        negative = flag_of(f"no_{name}")
        return {"action": BooleanOptionalAction, "help": explanation.replace("`false`", negative)}

    if kind == "object":
        value_name, example, _ = _OBJECTS[name]
        explanation += f" Or without JSON, as in `{flag_of(name)} {example}`."
        return {"action": "append", "metavar": value_name, "help": explanation}

    if kind == "array":
        explanation += _LIST_ADVICE
    value_name = _VALUE_NAMES[kind]
    if name in _COLUMN_OPTIONS:
        value_name = "COLUMNS" if kind == "array" else "COLUMN"
    if values := choices(described):
        value_name = "{" + "|".join(values) + "}"
    if has_default(described):
        explanation += f" Default: {default}."
    action = "append" if kind == "array" else "store"
    return {"action": action, "metavar": value_name, "help": explanation}


def _entries(name: str, text: str) -> dict[str, Any]:
    """JSON, or one `key=value`."""
    flag = flag_of(name)
    _, example, json_example = _OBJECTS[name]
    advice = f"Give {flag} as {example}, or as JSON such as '{json_example}'."
    if text.lstrip().startswith("{"):
        try:
            return dict(json.loads(text))
        except (ValueError, RecursionError) as error:
            raise InvalidOption(f"{flag} is not valid JSON: {error}. {advice}") from None
    if "=" not in text:
        raise InvalidOption(advice)
    if name == "reference":  # a level may hold an equals sign, as <=50K does
        column, _, level = text.partition("=")
        return {column: level}
    if name == "costs":
        pairs = (entry.partition("=") for entry in text.split(","))
        return {mistake.strip(): cost for mistake, _, cost in pairs}
    if re.search("=(?:number|category|date|text),.*=", text):
        raise InvalidOption("--types takes one column at a time. Repeat the flag for each.")
    column, _, kind = text.rpartition("=")
    return {column: kind}
