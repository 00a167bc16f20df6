"""PostgreSQL. The steps run for each row, in a lateral subquery, so that the table's own columns need no names."""

import json
from collections.abc import Mapping

from sqlglot import exp

from fitline.arrays import Vector
from fitline.features.sql_row import Sql
from fitline.sql.dialects.dialect import (
    SOURCE,
    Dialect,
    all_of,
    select,
    titled,
    under_alias,
    with_commas,
    writable,
)

_LONGEST_NAME = 63  # bytes; it cuts a longer one short
_ANSWERS = "answers"


class Postgres(Dialect):
    name = "postgres"
    title = "PostgreSQL"
    refuses_underflow = True

    def text(self, text: str) -> Sql:
        """In e'…', a backslash means the same whatever `standard_conforming_strings` is."""
        return exp.ByteString(this=writable(text)) if "\\" in text else super().text(text)

    def double(self, number: float) -> Sql:
        return self.sql("CAST(x AS DOUBLE)", x=float(number))

    def find(self, text: Sql, codes: Mapping[str, int]) -> Sql:
        """JSONB keeps its keys sorted, and searches them."""
        written = json.dumps({writable(each): code for each, code in codes.items()}, ensure_ascii=False, indent=0)
        return self.sql("CAST(JSONB_OBJECT_FIELD(CAST(codes AS JSONB), label) AS INT)", codes=written, label=text)

    def name_key(self, name: str) -> bytes:
        return name.encode()[:_LONGEST_NAME].decode(errors="ignore").encode()

    def is_boolean(self, cell: Sql) -> Sql:
        return self.sql("CAST(PG_TYPEOF(x) AS TEXT) = 'boolean'", x=cell)

    def is_text(self, cell: Sql) -> Sql:
        return self.sql("CAST(PG_TYPEOF(x) AS TEXT) IN ('text', 'character varying', 'character')", x=cell)

    def number(self, cell: Sql, is_filled: Sql, refusal: Sql) -> Sql:
        """The cast has its own error."""
        return self.sql("CASE WHEN is_filled THEN CAST(x AS DOUBLE) END", x=cell, is_filled=is_filled)

    def refusal(self, message: Sql) -> Sql:
        return self.sql("CAST(message AS DOUBLE)", message=message)

    def array(self, numbers: Vector) -> Sql:
        return self.sql("CAST(numbers AS DOUBLE[])", numbers=f"{{\n{with_commas(numbers)}}}")

    def step(self, columns: list[Sql], previous: str | None) -> exp.Select:
        """Without the OFFSET, each expression would be copied to wherever its name is used."""
        return select(columns, previous).offset(0, copy=False)

    def query(self, table: exp.Table, steps: list[tuple[str, exp.Select]], answers: dict[str, Sql]) -> exp.Select:
        last_step, _ = steps[-1]
        for_each_row = exp.Lateral(this=exp.Subquery(this=select(titled(answers), last_step, after=steps)))
        query = exp.Select(expressions=[all_of(SOURCE), all_of(_ANSWERS)]).from_(under_alias(table, SOURCE))
        return query.join(exp.Join(this=under_alias(for_each_row, _ANSWERS), kind="CROSS"), copy=False)
