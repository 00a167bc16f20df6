"""What is known of each column before its cells are read: its name, the user's `types`, a model's columns."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast, get_args

from fitline.data import names
from fitline.data.bounds import normalised
from fitline.data.dates import FORMATS, NUMBER_LIKE, SERIAL, pattern_of
from fitline.data.table import Column, ColumnType
from fitline.errors import InvalidOption
from fitline.notices import listing
from fitline.options import ReadOptions
from fitline.read.columns.column_names import AMOUNT_NAMES, DATE_NAMES, NAMES_OF_CODES
from fitline.read.grid import Header, Places


@dataclass(frozen=True, slots=True)
class ColumnSpec:
    """One column of a file, before its cells are read."""

    place: int  # among the file's columns, from 0
    name: str
    aliases: tuple[str, ...] = ()
    unnamed: bool = False
    declared: ColumnType | None = None  # by `types`
    date_format: str | None = None  # by `types`
    known: Column | None = None  # the model's column that it is
    missing_values: tuple[str, ...] = ()
    all_real: bool = False  # `missing_values` says none, so not even NA among its labels is a gap
    is_code: bool = False  # its name says that its numbers stand for things, and nothing else gives it a type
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
            trained = self.known.date_format if self.known else None
            given = [date_format for date_format in (self.date_format, trained) if date_format]
            return tuple(dict.fromkeys((*given, *FORMATS, *NUMBER_LIKE, SERIAL)))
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
    """One for each of the file's columns. `known` are a model's."""
    columns = file_columns(header)
    matched = _match(known, columns)
    common_codes, own_codes = _missing_values(options.missing_values or [], columns)
    declared = {}
    for name, value in options.types.items():
        declared[names.require(name, columns, "types").name] = _declared(name, value)
    return [
        _spec(
            place,
            column,
            matched.get(column.name),
            declared.get(column.name, (None, None)),
            own_codes.get(column.name, common_codes),
            unnamed=not header.titles[place],
        )
        for place, column in enumerate(columns)
    ]


def places_as_written(specs: Sequence[ColumnSpec]) -> Places:
    """The columns that a format should not parse as numbers. Codes may yet turn out to be labels."""
    return frozenset(spec.place for spec in specs if spec.as_text or spec.is_code)


def _spec(
    place: int,
    column: Column,
    known: Column | None,
    declared: tuple[ColumnType | None, str | None],
    given_codes: list[str],
    *,
    unnamed: bool,
) -> ColumnSpec:
    declared_type, date_format = declared
    name, kind = column.name, declared_type
    all_real = given_codes == ["none"]
    codes = [] if all_real else given_codes
    if known:
        if declared_type not in (None, known.type):
            raise InvalidOption(f"The model reads '{known.name}' as {known.type}, so types cannot change that.")
        name, kind = known.name, known.type
        codes = [*known.missing_values, *codes]
    return ColumnSpec(
        place=place,
        name=name,
        aliases=column.aliases,
        unnamed=unnamed,
        declared=declared_type,
        date_format=date_format,
        known=known,
        missing_values=tuple(dict.fromkeys(codes)),
        all_real=all_real,
        is_code=not kind and name in NAMES_OF_CODES and name not in AMOUNT_NAMES,
        as_text=(kind != "number") if kind else (name in DATE_NAMES),
    )


def _unique_names(titles: Sequence[str]) -> list[str]:
    """An unnamed column is column_3, and a second x is x_2."""
    wanted = [normalised(title) or f"column_{place}" for place, title in enumerate(titles, 1)]
    taken = set(wanted)
    copies: dict[str, int] = defaultdict(int)
    unique = []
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
    if not aliased:
        return matched
    for column in free:  # the file may have only one part of a name that training had in two rows
        found = None if column.name in matched else names.find(column.name, aliased)
        if found and found.name not in taken:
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
        items = [value] if column_in(value) else names.expand([value], [])  # a name may hold a comma
        for item in items:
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
    """The type, and the date format if any, that one entry of `types` gives."""
    if not isinstance(value, str):  # ordered levels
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
