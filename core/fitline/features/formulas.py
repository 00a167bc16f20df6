"""The formulas that the option `terms` takes: a power, a function or spline of a column, or a product of two."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, Self, TypeAlias, cast

import numpy as np
from pydantic import Field, model_validator

from fitline.arrays import Vector
from fitline.data import names
from fitline.data.table import Column
from fitline.errors import InvalidOption, UnreadableValue
from fitline.features.cycles import PHASE_NAMES, Cycle
from fitline.features.imputation import ImputedRows
from fitline.stored import Stored, Tuple

Logarithm: TypeAlias = Literal["log", "log1p"]
Function: TypeAlias = Literal[Logarithm, Cycle]
Operation: TypeAlias = Literal["power", "product", "spline", Function]

MOST_POWER = 20
MOST_SPLINE_DF = 50
_CALL = re.compile(r"(?P<function>(?ai:(?:log|ln)(?:1p)?|hour|weekday|month))\s*\((?P<column>.+)\)", re.DOTALL)
_POWER = re.compile(r"(?P<column>.+?)(?:\^|\*\*)\s*(?P<power>[0-9]{1,2})", re.DOTALL)
_SPLINE = re.compile(r"(?ai:spline)\s*\((?P<inside>.+)\)", re.DOTALL)
_DF = r"\s*(?:df\s*=\s*)?[-+.0-9]{1,9}\s*\)"  # what follows the comma in spline(x, 5)
_LAST_ARGUMENT = re.compile(rf"[,，、](?P<df>{_DF})$")
_LONE_STAR = re.compile(r"(?<=[^*])\*(?=[^*])")


class Operand(NamedTuple):
    """A column as it stands, its logarithm, or a part of its date."""

    column: str
    function: Function | None = None

    @property
    def name(self) -> str:
        return f"{self.function}({self.column})" if self.function else self.column

    @property
    def cycle(self) -> Cycle | None:
        return self.function if self.function in PHASE_NAMES else None

    @property
    def logarithm(self) -> Logarithm | None:
        return self.function if self.function in ("log", "log1p") else None

    def apply(self, values: Vector) -> Vector:
        """To the values of a number column. Not finite where a logarithm is undefined."""
        if self.function is None:
            return values
        with np.errstate(all="ignore"):
            return np.log(values) if self.function == "log" else np.log1p(values)

    def evaluate(self, rows: ImputedRows) -> Vector:
        return self.apply(rows.number(self.column))


class Formula(Stored, frozen=True):
    operation: Operation
    columns: Tuple[str]
    power: int = Field(default=1, ge=1, le=MOST_POWER)
    functions: Tuple[Function | None] = Field(default=(None, None), min_length=2, max_length=2)  # in a product
    df: int | None = None  # a spline's degrees of freedom, if they were stated

    @model_validator(mode="after")
    def _has_its_operands(self) -> Self:
        operands = 2 if self.operation == "product" else 1
        if len(self.columns) != operands:
            raise ValueError(f"{self.operation} has the wrong number of columns")
        return self

    @property
    def operands(self) -> list[Operand]:
        if self.operation == "product":
            return list(map(Operand, self.columns, self.functions))
        if self.operation == "power" or self.operation == "spline":
            return [Operand(self.columns[0])]
        return [Operand(self.columns[0], self.operation)]

    @property
    def name(self) -> str:
        if self.operation == "power":
            return f"{self.columns[0]}^{self.power}"
        return "*".join(operand.name for operand in self.operands)

    def evaluate(self, rows: ImputedRows) -> Vector:
        """Of a formula of numbers. Not finite where the term is undefined or overflows."""
        values = [operand.evaluate(rows) for operand in self.operands]
        with np.errstate(all="ignore"):
            if self.operation == "power":
                return values[0] ** self.power
            if self.operation == "product":
                return values[0] * values[1]
        return values[0]


def refuse_unless_finite(name: str, column: str, values: Vector, rows: ImputedRows) -> None:
    """Raise for the first row in which the term `name`, made from `column`, has no value."""
    finite = np.isfinite(values)
    if finite.all():
        return
    row = int(finite.argmin())
    cell = rows.number(column)[row]
    message = f"Row {rows.raw.place(row)} has {cell:.10g} for '{column}', where {name} has no finite value."
    raise UnreadableValue(message, column)


class _Reading(NamedTuple):
    """One way to understand a text, before its operands are known to be of columns."""

    operation: Operation
    operands: list[Operand]
    power: int = 1
    df: str | None = None  # as written, with its closing bracket


def split_terms(values: Sequence[str], columns: Sequence[Column]) -> list[str]:
    """The text of each formula in the option `terms`."""
    return names.expand(values, columns, argument=_DF)


def parse_all(values: Sequence[str], columns: Sequence[Column]) -> list[Formula]:
    """Without repeats, of which b*a after a*b is one."""
    formulas: dict[object, Formula] = {}
    for text in split_terms(values, columns):
        formula = parse(text, columns)
        earlier = formulas.setdefault((formula.operation, formula.power, frozenset(formula.operands)), formula)
        if earlier.df != formula.df:
            raise InvalidOption(f"terms: '{formula.columns[0]}' has two splines. Keep one.", formula.columns[0])
    return list(formulas.values())


def parse(text: str, columns: Sequence[Column]) -> Formula:
    """The formula that `text` spells. Names may hold any character, so each reading is tried against the columns."""
    readings = list(_readings(text.strip(), columns))
    for reading in readings:
        matches = [names.find(operand.column, columns) for operand in reading.operands]
        found = [column for column in matches if column]
        if len(found) == len(matches):
            return _checked_formula(text, reading, found)
    if _nests_a_spline(text.strip()):
        raise InvalidOption(f"terms: '{text}' cannot be fitted. A spline is of one plain column, and stands alone.")
    if readings:  # it has the form of a formula, so the message names the column that is not there
        likeliest = min(readings, key=_split_brackets)
        for operand in likeliest.operands:
            names.require(operand.column, columns, "terms")
    raise InvalidOption(
        f"terms: '{text}' is none of x^2 (powers from 2 to {MOST_POWER}), log(x), log1p(x), hour(t), weekday(t), "
        "month(t), spline(x) and a*b. To choose plain columns, use features."
    )


def _readings(text: str, columns: Sequence[Column]) -> Iterator[_Reading]:
    call = _as_call(text)
    if call.function:
        yield _Reading(call.function, [call])
    if spline := _SPLINE.fullmatch(text):
        if stated := _LAST_ARGUMENT.search(text):
            yield _Reading("spline", [Operand(text[spline.start("inside") : stated.start()])], df=stated["df"])
        yield _Reading("spline", [Operand(spline["inside"])])
    power = _POWER.fullmatch(text)
    if power and 2 <= int(power["power"]) <= MOST_POWER:
        yield _Reading("power", [Operand(power["column"])], int(power["power"]))
    for star in _LONE_STAR.finditer(text):
        sides = text[: star.start()], text[star.end() :]
        # A column may itself be called log(x).
        yield _Reading("product", [Operand(side) if names.find(side, columns) else _as_call(side) for side in sides])


def _as_call(text: str) -> Operand:
    """With no function, if the text is not the call of one."""
    call = _CALL.fullmatch(text.strip())
    if not call:
        return Operand(text)
    function = call["function"].lower().replace("ln", "log")
    return Operand(call["column"], cast(Function, function))


def _nests_a_spline(text: str) -> bool:
    """Whether the text is such as spline(x)*city, spline(x)*spline(z) or spline(log(x))."""
    whole = _SPLINE.fullmatch(text)
    if not whole:
        return _SPLINE.search(text) is not None
    inside = whole["inside"]
    return "*" in inside or "^" in inside or _CALL.match(inside.strip()) is not None


def _split_brackets(reading: _Reading) -> int:
    """How many operands start or end inside brackets, as `x)*log(z` does in one reading of log(x)*log(z)."""
    unpaired = [re.sub(r"\([^()]*\)", "", operand.column) for operand in reading.operands]
    return sum("(" in text or ")" in text for text in unpaired)


def _checked_formula(text: str, reading: _Reading, columns: list[Column]) -> Formula:
    for operand, column in zip(reading.operands, columns, strict=True):
        _check_type(text, reading.operation, operand, column)
    own_names = tuple(column.name for column in columns)
    if reading.operation == "spline":
        return Formula(operation="spline", columns=own_names, df=_checked_df(text, reading.df))
    if reading.operation != "product":
        return Formula(operation=reading.operation, columns=own_names, power=reading.power)

    first, second = reading.operands
    formula = Formula(operation="product", columns=own_names, functions=(first.function, second.function))
    if len(set(formula.operands)) == 1 and columns[0].type != "number":
        raise InvalidOption(f"terms: '{text}' crosses levels with themselves. Name two columns.", own_names[0])
    return formula


def _checked_df(text: str, written: str | None) -> int | None:
    if written is None:
        return None
    df = written.strip(")").rpartition("=")[2].strip()
    if not (df.isdigit() and 2 <= int(df) <= MOST_SPLINE_DF):
        raise InvalidOption(f"terms: in '{text}', give the degrees of freedom as 2 to {MOST_SPLINE_DF}, or not at all.")
    return int(df)


def _check_type(text: str, operation: Operation, operand: Operand, column: Column) -> None:
    if operand.cycle:
        types, wanted = ["date"], "a date"
    elif operation == "spline":
        types, wanted = ["number", "date"], "a number or a date"
    elif operand.logarithm or operation == "power":
        types, wanted = ["number"], "a number"
    else:
        types, wanted = ["number", "category"], "numbers, categories or parts of a date such as month(t)"
    if column.type not in types:
        message = f"terms: '{text}' needs {wanted}, but '{column.name}' is a {column.type} column."
        raise InvalidOption(message, column.name)
