"""Flags made from the option models, so that an option is described once: `max_iter` is `--max-iter`."""

import json
import re
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel

from app.commands.terminal import flag_of
from fitline.errors import InvalidOption
from fitline.options import ReadOptions

_COLUMN_OPTIONS = ("target", "weights", "exposure", "validate_by", "features", "exclude")
_VALUE_NAMES = {"string": "TEXT", "integer": "N", "number": "NUMBER", "array": "LIST", "object": "COLUMN=TYPE"}
_ADVICE = {
    "array": " Separate them with commas, or repeat the flag.",
    "object": " Or one at a time, as in `--types zip=category`.",
}


def add_file(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="CSV or TSV (also gzipped), xlsx, xls or Parquet; `-` for standard input."
    )


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="A model's file, from `fitline train -o` or from a server.")


def add_json(parser: ArgumentParser, route: str) -> None:
    parser.add_argument("--json", action="store_true", help=f"Print the JSON that {route} answers with.")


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
    if "types" in options:
        options["types"] = {column: kind for text in options["types"] for column, kind in _types(text).items()}
    return options


def _as_argument(name: str, described: dict[str, Any]) -> dict[str, Any]:
    """What argparse needs to know of an option, from its JSON schema."""
    members = [member for member in described.get("anyOf", [described]) if member.get("type") != "null"]
    kind = members[0]["type"]
    default = described.get("default")
    # argparse formats a help text with %.
    explanation = described["description"].replace("%", "%%") + _ADVICE.get(kind, "")

    if kind == "boolean":
        if not default:
            return {"action": "store_true", "help": explanation}
        negative = flag_of(f"no_{name}")
        return {"action": BooleanOptionalAction, "help": explanation.replace("`false`", negative)}

    value_name = _VALUE_NAMES[kind]
    if name in _COLUMN_OPTIONS:
        value_name = "COLUMNS" if kind == "array" else "COLUMN"
    if "enum" in members[0]:
        choices = [choice for member in members for choice in member.get("enum", [member.get("const")])]
        value_name = "{" + "|".join(choices) + "}"
    if default not in (None, [], {}):
        explanation += f" Default: {default}."
    action = "append" if kind in ("array", "object") else "store"
    return {"action": action, "metavar": value_name, "help": explanation}


def _types(text: str) -> dict[str, Any]:
    """JSON, or one `column=type`."""
    advice = """Give --types as zip=category, or as JSON such as '{"size": ["S", "M", "L"]}'."""
    if text.lstrip().startswith("{"):
        try:
            return dict(json.loads(text))
        except (ValueError, RecursionError) as error:
            raise InvalidOption(f"--types is not valid JSON: {error}. {advice}") from None
    column, equals, kind = text.rpartition("=")
    if not equals:
        raise InvalidOption(advice)
    if re.search("=(?:number|category|date|text),", column):
        raise InvalidOption("--types takes one column at a time. Repeat the flag for each.")
    return {column: kind}
