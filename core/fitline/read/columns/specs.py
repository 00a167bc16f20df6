"""What is known of each column before its cells are read: its name, the user's `types`, a model's columns."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast, get_args

from fitline.data import names
from fitline.data.cells import normalised
from fitline.data.dates import FORMATS, NUMBER_LIKE, SERIAL, pattern_of
from fitline.data.table import Column, ColumnType
from fitline.errors import InvalidOption
from fitline.notices import listing
from fitline.options import ReadOptions
from fitline.read.columns.column_names import DATE_NAMES
from fitline.read.grid import Header


@dataclass(frozen=True, slots=True)
class ColumnSpec:
    place: int  # among the file's columns, from 0
    name: str
    aliases: tuple[str, ...] = ()
    unnamed: bool = False
    declared: ColumnType | None = None  # by `types`
    date_format: str | None = None  # by `types`
    known: Column | None = None
    missing_values: tuple[str, ...] = ()
    all_real: bool = False  # `missing_values` says none, so not even NA among its labels is a gap
    as_text: bool = False  # its cells are needed as written, however much they look like numbers

    @property
    def type(self) -> ColumnType | None:
        return self.known.type if self.known else self.declared

    @property
    def finds_codes(self) -> bool:
        """Whether `missing_values` leaves its missing codes to be detected."""
        return not self.missing_values and not self.all_real

    @property
    def date_formats(self) -> tuple[str, ...]:
        """The formats worth trying on its cells."""
        if self.type == "date":
            given = (self.date_format, self.known.date_format if self.known else None)
            return tuple(dict.fromkeys((*filter(None, given), *FORMATS, *NUMBER_LIKE, SERIAL)))
        if self.type:
            return ()
        return (*FORMATS, "%Y%m", "%Y.%m", SERIAL) if self.name in DATE_NAMES else FORMATS


def file_columns(header: Header) -> list[Column]:
    """The columns as far as the header tells: good for finding one by name."""
    return [
        Column(name=name, type="text", aliases=aliases)
        for name, aliases in zip(_unique_names(header.titles), header.aliases, strict=True)
    ]


def column_specs(header: Header, options: ReadOptions, known: Sequence[Column]) -> list[ColumnSpec]:
    columns = file_columns(header)
    matched = _match(known, columns)
    common_codes, own_codes = _missing_values(options.missing_values or [], columns)
    declared = {names.require(name, columns, "types").name: _declared(name, to) for name, to in options.types.items()}
    specs = []
    for place, column in enumerate(columns):
        model = matched.get(column.name)
        kind, date_format = declared.get(column.name, (None, None))
        if model and kind not in (None, model.type):
            raise InvalidOption(f"The model reads '{model.name}' as {model.type}, so types cannot change that.")
        given = own_codes.get(column.name, common_codes)
        codes = () if given == ["none"] else tuple(dict.fromkeys(given))
        unnamed = not header.titles[place]
        spec = ColumnSpec(
            place, column.name, column.aliases, unnamed, kind, date_format, None, codes, all_real=given == ["none"]
        )
        if model:
            kept = tuple(dict.fromkeys(model.missing_values + codes))
            spec = replace(spec, name=model.name, known=model, missing_values=kept)
        as_text = spec.type != "number" if spec.type else spec.name in DATE_NAMES
        specs.append(replace(spec, as_text=True) if as_text else spec)
    return specs


def _unique_names(titles: Sequence[str]) -> list[str]:
    """An unnamed column is column_3, and a second x is x_2."""
    wanted = [normalised(title) or f"column_{place}" for place, title in enumerate(titles, 1)]
    taken, copies, unique = set(wanted), defaultdict[str, int](int), []
    for name in wanted:
        copies[name] += 1
        if copies[name] > 1:
            while f"{name}_{copies[name]}" in taken:
                copies[name] += 1
            name = f"{name}_{copies[name]}"
            taken.add(name)
        unique.append(name)
    return unique


def _match(known: Sequence[Column], columns: Sequence[Column]) -> dict[str, Column]:
    """A model's columns under the names that they have in this file. Exact names are served first."""
    present = {column.name for column in columns}
    matched = {model.name: model for model in known if model.name in present}
    wanting = [model for model in known if model.name not in present]
    free = [column for column in columns if column.name not in matched]
    by_key = _by_loose_name(free) if wanting else {}
    for model in wanting:
        if found := names.find(model.name, by_key.get(names.fold(model.name), [])):
            matched.setdefault(found.name, model)
    taken = {model.name for model in matched.values()}
    aliased = [model for model in wanting if model.aliases and model.name not in taken]
    for column in free if aliased else ():
        if column.name not in matched and (found := names.find(column.name, aliased)) and found.name not in taken:
            matched[column.name] = found
            taken.add(found.name)
    return matched


def _missing_values(values: Sequence[str], columns: Sequence[Column]) -> tuple[list[str], dict[str, list[str]]]:
    """The codes for every column, and those that are given for one, as in `age=999`."""
    common: list[str] = []
    own: dict[str, list[str]] = defaultdict(list)
    by_key = _by_loose_name(columns) if values else {}

    def column_in(item: str) -> Column | None:
        name = item.rpartition("=")[0]
        return names.find(name, by_key.get(names.fold(name), []))

    for value in values:
        for item in [value] if column_in(value) else names.expand([value], []):  # a name may hold a comma
            if column := column_in(item):
                own[column.name] += names.expand([item.rpartition("=")[2]], [])
            else:
                common.append(item)
    return common, own


def _by_loose_name(columns: Sequence[Column]) -> dict[str, list[Column]]:
    """So that thousands of names are not each compared with thousands of columns."""
    by_key = defaultdict(list)
    for column in columns:
        for key in {names.fold(name) for name in (column.name, *column.aliases)}:
            by_key[key].append(column)
    return by_key


def _declared(name: str, value: object) -> tuple[ColumnType, str | None]:
    if not isinstance(value, str):
        return "category", None
    if value in get_args(ColumnType):
        return cast(ColumnType, value), None
    problem = "Use number, category, date, text, a date format such as %d/%m/%Y, or a list of ordered levels."
    if value == SERIAL or (re.search("%[Yy]", value) and len(value) < 100):
        try:
            pattern_of(value)
        except ValueError as error:
            problem = f"That is no date format: {error}."
        else:
            return "date", value
    raise InvalidOption(f"types gives {listing([name])} as {listing([value])}. {problem}", name)
