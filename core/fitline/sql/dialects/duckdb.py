"""DuckDB. A join or a subquery may reorder rows, so each row goes through the steps itself, packed in one column."""

import math
from collections.abc import Sequence

from sqlglot import exp

from fitline.arrays import Vector
from fitline.features.sql_row import Sql, Value
from fitline.sql.dialects.dialect import (
    SOURCE,
    Dialect,
    aliased,
    all_of,
    reference,
    select,
    titled,
    under_alias,
    with_commas,
)


class DuckDB(Dialect):
    name = "duckdb"
    title = "DuckDB"
    most_names = math.inf  # so only the first step reads cells
    table_alias = "row to score"  # a column of the same name would be taken for the row, so it is an unlikely one

    def digits(self, number: float) -> str:
        """Without an exponent, it would be a DECIMAL."""
        digits = repr(number)
        return digits if "e" in digits else f"{digits}e0"

    def is_among(self, value: Sql, items: Sequence[Value]) -> Sql:
        """DuckDB would make a join of a long IN, and of LIST_CONTAINS."""
        return self.sql("LIST_POSITION([items], x) IS NOT NULL", x=value, items=list(items))

    def is_boolean(self, cell: Sql) -> Sql:
        return self.sql("TYPEOF(x) = 'BOOLEAN'", x=cell)

    def is_text(self, cell: Sql) -> Sql:
        return self.sql("TYPEOF(x) = 'VARCHAR'", x=cell)

    def number(self, cell: Sql, is_filled: Sql, refusal: Sql) -> Sql:
        template = "CASE WHEN ISFINITE(TRY_CAST(x AS DOUBLE)) THEN CAST(x AS DOUBLE) WHEN is_filled THEN refusal END"
        return self.sql(template, x=cell, is_filled=is_filled, refusal=refusal)

    def refusal(self, message: Sql) -> Sql:
        return self.sql("ERROR(message)", message=message)

    def array(self, numbers: Vector) -> Sql:
        return self.sql("CAST(numbers AS DOUBLE[])", numbers=f"[\n{with_commas(numbers)}]")

    def step(self, columns: list[Sql], previous: str | None) -> exp.Select:
        if previous is None:
            return select([aliased(reference(self.table_alias), SOURCE), *columns], None)
        keeps_all = isinstance(columns[0], exp.Star)
        return select(columns if keeps_all else [reference(SOURCE), *columns], previous)

    def query(self, table: exp.Table, steps: list[tuple[str, exp.Select]], answers: dict[str, Sql]) -> exp.Select:
        (_, first), (last_step, _) = steps[0], steps[-1]
        first.from_(under_alias(table, self.table_alias), copy=False)
        return select([all_of(SOURCE), *titled(answers)], last_step, after=steps)
