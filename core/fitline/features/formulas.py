"""Terms computed from numbers: `x^2`, `log(x)`, `log1p(x)` and `a*b`."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from fitline.arrays import Matrix, Vector
from fitline.data import names
from fitline.data.table import Column
from fitline.errors import InvalidOption
from fitline.features.numbers import Span
from fitline.features.terms import ImputedRows, Term
from fitline.stored import Stored, Tuple

MOST_POWER = 20


class Formula(Stored, frozen=True):
    operation: Literal["power", "log", "log1p", "product"]
    columns: Tuple[str]
    power: int = Field(default=1, ge=1, le=MOST_POWER)

    @model_validator(mode="after")
    def _has_its_operands(self) -> Self:
        if len(self.columns) != (2 if self.operation == "product" else 1):
            raise ValueError(f"{self.operation} has the wrong number of columns")
        return self

    @property
    def name(self) -> str:
        if self.operation == "product":
            return "*".join(self.columns)
        return (
            f"{self.columns[0]}^{self.power}" if self.operation == "power" else f"{self.operation}({self.columns[0]})"
        )

    def of(self, filled: ImputedRows) -> Vector:
        """Not finite where the term is undefined or overflows."""
        x = filled.number(self.columns[0])
        with np.errstate(all="ignore"):
            match self.operation:
                case "power":
                    return x**self.power
                case "log":
                    return np.log(x)
                case "log1p":
                    return np.log1p(x)
                case "product":
                    return x * filled.number(self.columns[1])


class Computed(Stored, frozen=True):
    """One formula as an encoder, with the range it had in training."""

    kind: Literal["computed"] = "computed"
    formula: Formula
    low: float
    high: float
    stage: Literal["own", "extra"]

    def terms(self, spans: dict[str, Span]) -> list[Term]:
        return [Term(self.formula.name, self.formula.columns, "number", self.low, self.high, self.stage)]

    def encode(self, filled: ImputedRows) -> Matrix:
        return self.formula.of(filled)[:, None]


def parse(text: str, columns: Sequence[Column]) -> Formula:
    """The formula that `text` spells. Names may hold any character, so each reading is tried against the columns."""
    readings = list(_readings(text.strip()))
    for operation, operands, power in readings:
        found = [column for name in operands if (column := names.find(name, columns))]
        if len(found) == len(operands):
            _check_types(text, operation, found)
            return Formula(operation=operation, columns=tuple(column.name for column in found), power=power)
    for name in readings[0][1] if readings else ():
        names.require(name, columns, "terms")
    raise InvalidOption(
        f"terms: '{text}' is none of x^2 (powers from 2 to {MOST_POWER}), log(x), log1p(x) and a*b. "
        "To choose plain columns, use features."
    )


def _readings(text: str) -> Iterator[tuple[Literal["power", "log", "log1p", "product"], list[str], int]]:
    if call := re.fullmatch(r"(?:log|ln)(1p)?\s*\((.+)\)", text, re.IGNORECASE | re.DOTALL):
        yield "log1p" if call[1] else "log", [call[2]], 1
    if (power := re.fullmatch(r"(.+?)(?:\^|\*\*)\s*([0-9]{1,2})", text, re.DOTALL)) and 2 <= int(
        power[2]
    ) <= MOST_POWER:
        yield "power", [power[1]], int(power[2])
    for star in re.finditer(r"(?<=[^*])\*(?=[^*])", text):
        yield "product", [text[: star.start()], text[star.end() :]], 1


def _check_types(text: str, operation: str, operands: list[Column]) -> None:
    types = sorted(column.type for column in operands)
    if types in (["number"], ["number", "number"], ["category", "number"]):
        return
    culprit = next(column for column in operands if column.type != "number")
    wanted = "two numbers, or a number and a category" if operation == "product" else "a number"
    raise InvalidOption(
        f"terms: '{text}' needs {wanted}, but '{culprit.name}' is a {culprit.type} column.", culprit.name
    )
