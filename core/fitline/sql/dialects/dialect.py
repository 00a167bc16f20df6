"""Expressions as sqlglot's trees, and the few things that each database does in its own way.

Users' text only ever becomes a literal or an identifier of a tree, which sqlglot quotes. It is never parsed.
"""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, reduce
from typing import ClassVar

import numpy as np
import sqlglot
from sqlglot import exp
from sqlglot.generator import Generator

from fitline.arrays import Vector
from fitline.errors import InvalidOption
from fitline.features.sql_row import Sql, Value
from fitline.notices import listing

SOURCE = "source"  # what the query calls a row of the user's table
LONGEST_CASE = 32  # a database tries a CASE's branches in turn, so longer lists are searched or indexed
_LONGEST_SUM = 50
# No query can hold a NUL, and sqlglot turns its own mark into a line break.
_UNWRITABLE = ("\0", Generator.SENTINEL_LINE_BREAK)


class Dialect(ABC):
    """One is made for each query."""

    name: ClassVar[str]  # as sqlglot spells it
    title: ClassVar[str]
    greatest: ClassVar[str] = "GREATEST"
    minus_infinity: ClassVar[str] = "CAST('-Infinity' AS DOUBLE)"
    refuses_underflow: ClassVar[bool] = False
    most_names: ClassVar[float] = 600  # in a step. A SELECT may have 1,664 columns in PostgreSQL, and 2,000 in SQLite
    table_alias: ClassVar[str] = SOURCE

    def sql(self, template: str, /, **values: Value | list[Value]) -> Sql:
        """The template, with `values` in place of its names. A list fills several places in a row."""
        tree = _parsed(template, self.name).copy()
        for place in list(tree.find_all(exp.Column)):
            value = values[place.name]
            if isinstance(value, list):
                place.replace([self.literal(item) for item in value])
                continue
            filling = self.literal(value)
            is_operand = isinstance(place.parent, exp.Binary | exp.Neg | exp.In | exp.Bracket)
            continues_a_sum = place.arg_key == "this" and isinstance(place.parent, exp.Add | exp.Sub)
            needs_brackets = isinstance(filling, exp.Binary) and is_operand and not continues_a_sum
            place.replace(exp.Paren(this=filling) if needs_brackets else filling)
        filled: Sql = tree.this.pop()
        return filled

    def literal(self, value: Value) -> Sql:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, bool):
            return exp.Boolean(this=value)
        if isinstance(value, int):
            return exp.Literal(this=str(value), is_string=False)
        if isinstance(value, float):
            return exp.Literal(this=self.digits(float(value)), is_string=False)
        return value.copy()

    def text(self, text: str) -> Sql:
        return exp.Literal.string(writable(text))

    def digits(self, number: float) -> str:
        return repr(number)

    def double(self, number: float) -> Sql:
        """A literal that makes a CASE of literals one of doubles."""
        return self.literal(float(number))

    def case(self, subject: Sql | None, branches: Iterable[tuple[Value, Value]], default: Value | None = None) -> Sql:
        """With no `subject`, each branch starts with a condition."""
        ifs = [exp.If(this=self.literal(when), true=self.literal(then)) for when, then in branches]
        otherwise = None if default is None else self.literal(default)
        if not ifs:
            return otherwise or exp.Null()
        return exp.Case(this=subject and subject.copy(), ifs=ifs, default=otherwise)

    def sum(self, parts: Sequence[Sql]) -> Sql:
        """A long one is bracketed in groups, since each + takes an expression one deeper, and the limit is 1,000."""
        if len(parts) > _LONGEST_SUM:
            starts = range(0, len(parts), _LONGEST_SUM)
            return self.sum([exp.Paren(this=self.sum(parts[start : start + _LONGEST_SUM])) for start in starts])
        return reduce(lambda total, part: exp.Add(this=total, expression=part), [part.copy() for part in parts])

    def joined(self, texts: Sequence[Sql]) -> Sql:
        return reduce(lambda whole, text: exp.DPipe(this=whole, expression=text), texts)

    def is_among(self, value: Sql, items: Sequence[Value]) -> Sql:
        return self.sql("x IN (items)", x=value, items=list(items))

    def cell(self, column: str) -> Sql:
        """With its table, or SQLite would take the name of a missing column for a string."""
        return exp.Column(this=identifier(column), table=identifier(self.table_alias))

    def as_text(self, cell: Sql) -> Sql:
        """Text that compares letter by letter, whatever the column's collation."""
        return self.sql('CAST(cell AS TEXT) COLLATE "C"', cell=cell)

    def is_decimal(self, text: Sql) -> Sql:
        """Whether the text is such as 1.50, which as a label is 1.5."""
        return exp.RegexpLike(this=text.copy(), expression=self.text("^-?(0|[1-9][0-9]*)[.][0-9]+$"))

    def find(self, text: Sql, codes: Mapping[str, int]) -> Sql:
        """The code of a text among many, or NULL. Each CASE narrows the search to a part of the sorted texts."""
        texts = sorted(codes)
        if len(texts) <= LONGEST_CASE:
            return self.case(text, [(each, codes[each]) for each in texts])
        size = max(math.ceil(len(texts) / LONGEST_CASE), LONGEST_CASE)
        parts = [texts[start : start + size] for start in range(0, len(texts), size)]
        ifs = []
        for part in parts:
            is_within = self.sql("a <= b", a=text, b=part[-1])
            code = self.find(text, {each: codes[each] for each in part})
            ifs.append(exp.If(this=is_within, true=code))
        return exp.Case(ifs=ifs)

    def item(self, array: Sql, index: Sql | int) -> Sql:
        """Counted from 0."""
        return self.sql("(numbers)[i + 1]", numbers=array, i=index)

    def near(self, array: Sql, start: Sql, count: int) -> tuple[Sql, Sql | int]:
        """An array that is cheap to hand on and has the `count` items from `start`, and where they start in it."""
        return array, start

    def seconds(self, clock: Sql) -> Sql:
        """Since 1970, of a date in ISO 8601 that has no offset. NULL or an error if there is no such date."""
        return self.sql("CAST(EXTRACT(EPOCH FROM CAST(clock AS TIMESTAMP)) AS DOUBLE)", clock=clock)

    def in_zone(self, seconds: Sql, zone: str) -> Sql:
        """From UTC to the clock of a zone that has a name. NULL if the database knows no zones."""
        template = "CAST(EXTRACT(EPOCH FROM (TO_TIMESTAMP(utc) AT TIME ZONE (place))) AS DOUBLE)"
        return self.sql(template, utc=seconds, place=zone)

    def month(self, days: Sql) -> Sql:
        """From 0."""
        template = "CAST(EXTRACT(MONTH FROM CAST('1970-01-01' AS DATE) + CAST(FLOOR(days) AS INT)) AS INT) - 1"
        return self.sql(template, days=days)

    def written(self, query: exp.Select) -> str:
        """Indented by sqlglot, but with a short branch or bracket on one line."""
        generator = sqlglot.Dialect.get_or_raise(self.name).generator(pretty=True, max_text_width=120)
        text = generator.sql(query)  # so far, a line break between quotes is a mark, which no pattern below can match
        text = re.sub(r"\(\n *(.{1,80})\n *\)", r"(\1)", text)
        text = re.sub(r"(?m)^( *WHEN .{1,70})\n *THEN ", r"\1 THEN ", text)
        return text.strip().replace(Generator.SENTINEL_LINE_BREAK, "\n") + "\n"

    def name_key(self, name: str) -> bytes:
        """What is alike in two names that the database cannot tell apart."""
        return name.encode().lower()

    @abstractmethod
    def is_boolean(self, cell: Sql) -> Sql | None:
        """By its type, whatever its value. None if the database has no such type."""

    @abstractmethod
    def is_text(self, cell: Sql) -> Sql:
        """By its type, whatever its value."""

    @abstractmethod
    def number(self, cell: Sql, is_filled: Sql, refusal: Sql) -> Sql:
        """A cell of any type as a double: NULL unless it `is_filled`, and an error if it is no number."""

    @abstractmethod
    def refusal(self, message: Sql) -> Sql:
        """A number that stops the query with this message, once a row needs it."""

    @abstractmethod
    def array(self, numbers: Vector) -> Sql:
        """Doubles that can be reached by their place. A table is written a row a line."""

    @abstractmethod
    def step(self, columns: list[Sql], previous: str | None) -> exp.Select:
        """A step whose expressions are computed only once."""

    @abstractmethod
    def query(self, table: exp.Table, steps: list[tuple[str, exp.Select]], answers: dict[str, Sql]) -> exp.Select:
        """Each row of the table, in its order, and then `answers`, which are made of the last step's columns."""


def writable(text: str) -> str:
    for mark in _UNWRITABLE:
        if mark in text:
            shown = listing([text.replace("\0", "\\0")])
            raise InvalidOption(f"{shown} cannot be written in SQL, as it holds {mark!r}. Rename it.")
    return text


def identifier(name: str) -> exp.Identifier:
    return exp.Identifier(this=writable(name), quoted=True)


def reference(name: str) -> Sql:
    return exp.Column(this=identifier(name))


def titled(answers: Mapping[str, Sql]) -> list[Sql]:
    return [answer if answer == reference(name) else aliased(answer, name) for name, answer in answers.items()]


def aliased(expression: Sql, name: str) -> Sql:
    return exp.Alias(this=expression, alias=identifier(name))


def under_alias(relation: Sql, name: str) -> Sql:
    relation.set("alias", exp.TableAlias(this=identifier(name)))
    return relation


def all_of(relation: str) -> Sql:
    return exp.Column(this=exp.Star(), table=identifier(relation))


def select(columns: list[Sql], step: str | None, after: Sequence[tuple[str, exp.Select]] = ()) -> exp.Select:
    """From a step, if there is one. The steps in `after` go before it, in a WITH."""
    query = exp.Select(expressions=columns)
    if step:
        query.from_(exp.Table(this=identifier(step)), copy=False)
    for name, definition in after:
        query.with_(exp.TableAlias(this=identifier(name)), as_=definition, copy=False)
    return query


def in_lines(numbers: Vector) -> list[list[float]]:
    """The rows of a table, or a list cut into short lines."""
    if numbers.ndim == 2:
        return list(numbers.tolist())
    return [line.tolist() for line in np.split(numbers, range(5, len(numbers), 5))]


def with_commas(numbers: Vector) -> str:
    return ",\n".join(", ".join(map(repr, line)) for line in in_lines(numbers))


@lru_cache
def _parsed(template: str, dialect: str) -> Sql:
    """In brackets, so that the whole has a parent too, and REPLACE(…) is not taken for a statement."""
    return sqlglot.parse_one(f"({template})", dialect=dialect)
