"""What an option's JSON schema says of its values. The forms and the command line's flags are both made from that."""

from typing import Any, TypeAlias

Schema: TypeAlias = dict[str, Any]


def members(option: Schema) -> list[Schema]:
    """The members of a union but for null, or else the one type."""
    return [member for member in option.get("anyOf", [option]) if member.get("type") != "null"]


def json_type(option: Schema) -> str:
    """Of a union, that of its first member. A model of its own is only referred to, and has no type here."""
    return str(members(option)[0].get("type", "object"))


def choices(option: Schema) -> list[Any] | None:
    """Every value that it takes, if they can be listed."""
    if not all("enum" in member or "const" in member for member in members(option)):
        return None
    return [value for member in members(option) for value in member.get("enum", [member.get("const")])]


def has_default(option: Schema) -> bool:
    """One that is worth showing."""
    return option.get("default") not in (None, [], {})
