"""What an encoder writes its SQL with. `fitline.sql` supplies it, so that loading a model loads no SQL library."""

from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias

from fitline.arrays import Vector
from fitline.features.formulas import Operand
from fitline.features.levels import Levels

if TYPE_CHECKING:
    from sqlglot import exp

    Sql: TypeAlias = exp.Expr
else:
    Sql = object

Value: TypeAlias = Sql | str | float


class SqlRow(Protocol):
    """One row of the user's table, as expressions. Its numbers are doubles, so no division rounds."""

    def sql(self, template: str, /, **values: Value) -> Sql:
        """Portable SQL, such as `a * b`, with `values` in place of its names. A template never holds users' text."""

    def case(self, subject: Sql, results: dict[int, Sql]) -> Sql:
        """The result for the value that `subject` has."""

    def named(self, step: Literal["parts", "places"], name: str, expression: Sql) -> Sql:
        """The same value, computed once for each row, before the terms. One of `places` may use `parts`."""

    def number(self, column: str) -> Sql:
        """A number or a date, with its gap filled."""

    def gap(self, column: str) -> Sql:
        """1 where a number or a date is empty, and else 0."""

    def operand(self, operand: Operand) -> Sql:
        """A number or its logarithm. NULL where that is undefined."""

    def multiplicand(self, value: Sql, power: int) -> Sql:
        """The value, made safe to be one of `power` factors in a database that takes underflow for an error."""

    def by_level(self, levels: Levels, by_code: Vector) -> Sql:
        """The number that `by_code` has for the row's level. Its last is for what training never saw."""

    def by_levels(self, first: Levels, second: Levels, by_codes: Vector) -> Sql:
        """The same for two factors, from a table with a row for each code of the first."""
