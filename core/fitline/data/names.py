"""Finding a column by the name that a user typed."""

import difflib
import re
from collections.abc import Sequence

from fitline.data.bounds import normalised
from fitline.data.cells import PADDING
from fitline.data.table import Column
from fitline.errors import UnknownColumn
from fitline.notices import listing


def fold(name: str) -> str:
    """The key under which names match loosely: whatever their case, spacing or Unicode form."""
    return " ".join(normalised(name.strip(PADDING), "NFKC").casefold().split())


def _matches(name: str, columns: Sequence[Column]) -> list[Column]:
    trimmed = name.strip(PADDING)
    exact = [column for column in columns if column.name == trimmed]
    if exact:
        return exact
    key = fold(name)
    loose = [column for column in columns if fold(column.name) == key]
    return loose or [column for column in columns if key in map(fold, column.aliases)]


def find(name: str, columns: Sequence[Column]) -> Column | None:
    """The column with exactly this name, else loosely, else as an alias. None if there is none, or several."""
    matches = _matches(name, columns)
    return matches[0] if len(matches) == 1 else None


def require(name: str, columns: Sequence[Column], option: str) -> Column:
    """The column that an option names."""
    matches = _matches(name, columns)
    if len(matches) == 1:
        return matches[0]
    asked = f"{option} names {listing([name])}"
    if matches:
        raise UnknownColumn(f"{asked}, which fits {listing([c.name for c in matches])}. Give one in full.", name)
    names = {fold(column.name): column.name for column in columns}
    nearest = difflib.get_close_matches(fold(name)[:200], names, n=1)
    if nearest:
        hint = f"Did you mean '{names[nearest[0]]}'?"
    else:
        hint = f"It has {listing([column.name for column in columns], 20)}."
    raise UnknownColumn(f"{asked}, but the table has no such column. {hint}", name)


def expand(values: Sequence[str], columns: Sequence[Column], argument: str | None = None) -> list[str]:
    """The items of a list option. Commas separate items, except in a value that is itself a column's name.

    Nor does one before the pattern `argument`, which ends a call such as spline(x, 5).
    """
    items = list(values)
    # In two steps, since a name in a list with plain commas may hold a Chinese one.
    for commas in (",", "[，、]"):
        separator = f"{commas}(?!{argument})" if argument else commas
        items = [part for item in items for part in _split(item, separator, columns)]
    trimmed = [item.strip(PADDING) for item in items]
    return [item for item in trimmed if item]


def _split(value: str, commas: str, columns: Sequence[Column]) -> list[str]:
    parts = re.split(commas, value)
    return [value] if len(parts) > 1 and _matches(value, columns) else parts


def title_of(label: object) -> str:
    """A DataFrame's name for a column as text. The levels of a MultiIndex are joined, as a header's rows are."""
    if isinstance(label, tuple):
        return " ".join(filter(None, map(title_of, label)))
    is_pandas_na = type(label).__name__ == "NAType"  # by name, since pandas may not be loaded
    is_absent = label is None or is_pandas_na or label != label
    return "" if is_absent else str(label)
