"""SQLite. The steps run for each row, in a subquery. It has no arrays, no date type and no failing cast."""

from collections.abc import Mapping

from sqlglot import exp

from fitline.arrays import Vector
from fitline.features.sql_row import Sql
from fitline.sql.dialects.dialect import SOURCE, Dialect, aliased, all_of, identifier, in_lines, select, under_alias

_WIDTH = 25  # of a number in an array: the longest double has 24 characters
_ANSWERS = "answers"


class SQLite(Dialect):
    name = "sqlite"
    title = "SQLite"
    greatest = "MAX"
    minus_infinity = "-9e999"

    def __init__(self) -> None:
        self._needs_utf8 = False  # whether the query counts or sorts bytes

    def as_text(self, cell: Sql) -> Sql:
        return self.sql("CAST(cell AS TEXT) COLLATE BINARY", cell=cell)

    def is_decimal(self, text: Sql) -> Sql:
        template = (
            "x GLOB '*[0-9].[0-9]*' AND x GLOB '[-0-9]*' AND NOT x GLOB '?*[^0-9.]*' AND NOT x GLOB '*.*.*' "
            "AND NOT LTRIM(x, '-') GLOB '0[0-9]*'"
        )
        return self.sql(template, x=text)

    def find(self, text: Sql, codes: Mapping[str, int]) -> Sql:
        self._needs_utf8 = True
        return super().find(text, codes)

    def is_boolean(self, cell: Sql) -> None:
        return None

    def is_text(self, cell: Sql) -> Sql:
        return self.sql("TYPEOF(x) = 'text'", x=cell)

    def number(self, cell: Sql, is_filled: Sql, refusal: Sql) -> Sql:
        """A cast makes 0 of any text, but the comparison holds only for one that spells a number."""
        is_number = self.sql("CAST(x AS REAL) = x OR TYPEOF(x) = 'integer'", x=cell)
        return self.case(None, [(is_number, self.sql("CAST(x AS REAL)", x=cell)), (is_filled, refusal)])

    def refusal(self, message: Sql) -> Sql:
        """Only a trigger can raise an error. But that of a bad JSON path quotes the path."""
        return exp.Anonymous(this="JSON_EXTRACT", expressions=[self.text("{}"), message])

    def array(self, numbers: Vector) -> Sql:
        """Numbers of one width, as bytes: unlike a character, a byte is found without counting up to it."""
        self._needs_utf8 = True
        lines = ("\n" + " ".join(repr(number).rjust(_WIDTH - 1) for number in line) for line in in_lines(numbers))
        return self.sql("CAST(numbers AS BLOB)", numbers="".join(lines))

    def item(self, array: Sql, index: Sql | int) -> Sql:
        return self.sql("CAST(written AS REAL)", written=self._items(array, index, 1))

    def near(self, array: Sql, start: Sql, count: int) -> tuple[Sql, Sql | int]:
        """Each step copies its values."""
        return self._items(array, start, count), 0

    def _items(self, array: Sql, start: Sql | int, count: int) -> Sql:
        first = start * _WIDTH + 1 if isinstance(start, int) else self.sql("i * width + 1", i=start, width=_WIDTH)
        return self.sql("SUBSTRING(numbers, place, size)", numbers=array, place=first, size=count * _WIDTH)

    def seconds(self, clock: Sql) -> Sql:
        """It would take 30 February for a day in March, and round a fraction of a second."""
        template = (
            "CASE WHEN DATE(SUBSTRING(clock, 1, 10), '+0 days') = SUBSTRING(clock, 1, 10) "
            "THEN UNIXEPOCH(SUBSTRING(clock, 1, 19)) + CAST(SUBSTRING(clock, 20) AS REAL) END"
        )
        return self.sql(template, clock=clock)

    def in_zone(self, seconds: Sql, zone: str) -> Sql:
        return exp.Null()

    def month(self, days: Sql) -> Sql:
        return self.sql("CAST(STRFTIME('%m', FLOOR(days) * 86400, 'unixepoch') AS INT) - 1", days=days)

    def step(self, columns: list[Sql], previous: str | None) -> exp.Select:
        """Without the OFFSET, each expression would be copied to wherever its name is used."""
        return select(columns, previous).limit(1, copy=False).offset(0, copy=False)

    def query(self, table: exp.Table, steps: list[tuple[str, exp.Select]], answers: dict[str, Sql]) -> exp.Select:
        query = exp.Select(expressions=[all_of(SOURCE)]).from_(under_alias(table, SOURCE))
        last_step, _ = steps[-1]
        if len(answers) == 1:
            [(name, answer)] = answers.items()
            query.append("expressions", aliased(exp.Subquery(this=select([answer], last_step, after=steps)), name))
        else:
            self._add_several(query, steps, answers)
        if self._needs_utf8:
            refusal = self.refusal(self.text("This query needs a database in UTF-8"))
            query.where(
                self.sql("CASE LENGTH(CAST('a' AS BLOB)) WHEN 1 THEN 1 ELSE stop END", stop=refusal), copy=False
            )
        return query

    def _add_several(self, query: exp.Select, steps: list[tuple[str, exp.Select]], answers: dict[str, Sql]) -> None:
        """A subquery gives one value, so they leave it as a JSON list. JSON_EACH makes that a row to join."""
        places = [place for answer in answers.values() for place in answer.find_all(exp.Column)]
        packed = self.sql("JSON_ARRAY(JSON_ARRAY(parts))", parts=list(places))
        last_step, _ = steps[-1]
        subquery = exp.Subquery(this=select([packed], last_step, after=steps))
        unpacked = exp.Table(this=exp.Anonymous(this="JSON_EACH", expressions=[subquery]))
        query.join(exp.Join(this=under_alias(unpacked, _ANSWERS), kind="CROSS"), copy=False)

        for name, answer in answers.items():
            query.append("expressions", aliased(answer, name))
        for number, place in enumerate(places):
            value = exp.Column(this=identifier("value"), table=identifier(_ANSWERS))
            place.replace(exp.Anonymous(this="JSON_EXTRACT", expressions=[value, self.text(f"$[{number}]")]))
