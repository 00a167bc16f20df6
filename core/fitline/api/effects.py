"""The points of one effect as a DataFrame."""

import re
from collections.abc import Callable, Sequence

import pandas as pd

from fitline.errors import InvalidOption
from fitline.model.effect_pages import EffectPoints, PartPoints
from fitline.model.results import ColumnSummary
from fitline.notices import listing

_PART_OF_A_DATE = re.compile(r"(.*) \((trend|weekday|month|hour)\)", re.DOTALL)


def effect_frame(
    names: list[str], columns: Sequence[ColumnSummary], fetch: Callable[[list[str]], EffectPoints]
) -> pd.DataFrame:
    """The values are in the index, where a column that is called `low` or `class` is in nobody's way."""
    dates = {column.name for column in columns if column.type == "date"}
    of_names = [_column_of(name, columns, dates) for name in names]
    effect = fetch(list(dict.fromkeys(of_names)))
    part = PartPoints(variables=effect["columns"], points=effect["points"])
    variables = [column if name == f"{column} (trend)" else name for name, column in zip(names, of_names, strict=True)]
    if names != of_names:
        part = _part_with(variables, effect.get("parts", [part]))

    table = pd.DataFrame(part["points"])
    places = table.pop("at")
    levels = []
    for variable in dict.fromkeys(variables):
        position = part["variables"].index(variable)
        values = pd.Index([at[position] for at in places], name=variable)
        levels.append(pd.to_datetime(values, format="ISO8601") if variable in dates else values)
    return table.astype(dict.fromkeys(["effect", "low", "high"], float)).set_index(levels)


def _column_of(name: str, columns: Sequence[ColumnSummary], dates: set[str]) -> str:
    match = _PART_OF_A_DATE.fullmatch(name)
    is_a_column = any(column.name == name for column in columns)
    return match[1] if match and match[1] in dates and not is_a_column else name


def _part_with(variables: list[str], parts: list[PartPoints]) -> PartPoints:
    for part in parts:
        if sorted(part["variables"]) == sorted(variables):
            return part
    known = [" × ".join(part["variables"]) for part in parts]
    raise InvalidOption(f"The model has no effect of {listing([' × '.join(variables)])}. It has {listing(known)}.")
