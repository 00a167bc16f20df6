"""The formulas that the option `terms` takes: `x^2`, `log(x)`, `log1p(x)` and `a*b`."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from fitline.arrays import Vector
from fitline.data import names
from fitline.data.table import Column
from fitline.errors import InvalidOption
from fitline.features.imputation import ImputedRows
from fitline.stored import Stored, Tuple

Operation: TypeAlias = Literal["power", "log", "log1p", "product"]

MOST_POWER = 20
_LOG = re.compile(r"(?:log|ln)(?P<plus_one>1p)?\s*\((?P<operand>.+)\)", re.IGNORECASE | re.DOTALL)
_POWER = re.compile(r"(?P<operand>.+?)(?:\^|\*\*)\s*(?P<power>[0-9]{1,2})", re.DOTALL)
_LONE_STAR = re.compile(r"(?<=[^*])\*(?=[^*])")


class Formula(Stored, frozen=True):
    operation: Operation
    columns: Tuple[str]
    power: int = Field(default=1, ge=1, le=MOST_POWER)

    @model_validator(mode="after")
    def _has_its_operands(self) -> Self:
        operands = 2 if self.operation == "product" else 1
        if len(self.columns) != operands:
            raise ValueError(f"{self.operation} has the wrong number of columns")
        return self

    @property
    def name(self) -> str:
        if self.operation == "product":
            return "*".join(self.columns)
        if self.operation == "power":
            return f"{self.columns[0]}^{self.power}"
        return f"{self.operation}({self.columns[0]})"

    def evaluate(self, rows: ImputedRows) -> Vector:
        """Not finite where the term is undefined or overflows."""
        x = rows.number(self.columns[0])
        with np.errstate(all="ignore"):
            match self.operation:
                case "power":
                    return x**self.power
                case "log":
                    return np.log(x)
                case "log1p":
                    return np.log1p(x)
                case "product":
                    return x * rows.number(self.columns[1])


class _Reading(NamedTuple):
    """One way to understand a text, before its operands are known to be columns."""

    operation: Operation
    operands: list[str]
    power: int = 1


def parse(text: str, columns: Sequence[Column]) -> Formula:
    """The formula that `text` spells. Names may hold any character, so each reading is tried against the columns."""
    readings = list(_readings(text.strip()))
    for operation, operands, power in readings:
        matches = [names.find(name, columns) for name in operands]
        found = [column for column in matches if column]
        if len(found) == len(operands):
            _check_types(text, operation, found)
            return Formula(operation=operation, columns=tuple(column.name for column in found), power=power)
    if readings:  # it has the form of a formula, so the message names the column that is not there
        for name in readings[0].operands:
            names.require(name, columns, "terms")
    raise InvalidOption(
        f"terms: '{text}' is none of x^2 (powers from 2 to {MOST_POWER}), log(x), log1p(x) and a*b. "
        "To choose plain columns, use features."
    )


def _readings(text: str) -> Iterator[_Reading]:
    if log := _LOG.fullmatch(text):
        yield _Reading("log1p" if log["plus_one"] else "log", [log["operand"]])
    power = _POWER.fullmatch(text)
    if power and 2 <= int(power["power"]) <= MOST_POWER:
        yield _Reading("power", [power["operand"]], int(power["power"]))
    for star in _LONE_STAR.finditer(text):
        yield _Reading("product", [text[: star.start()], text[star.end() :]])


def _check_types(text: str, operation: Operation, operands: list[Column]) -> None:
    types = sorted(column.type for column in operands)
    if types in (["number"], ["number", "number"], ["category", "number"]):
        return
    culprit = next(column for column in operands if column.type != "number")
    wanted = "two numbers, or a number and a category" if operation == "product" else "a number"
    raise InvalidOption(
        f"terms: '{text}' needs {wanted}, but '{culprit.name}' is a {culprit.type} column.", culprit.name
    )
