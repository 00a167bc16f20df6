"""A row of the user's table as the encoders see it. Each cell is read once, however many terms use it."""

from collections.abc import Iterable

from fitline.arrays import Vector
from fitline.features.blueprint import Blueprint
from fitline.features.cycles import PHASE_NAMES, Cycle
from fitline.features.factors import Factor
from fitline.features.formulas import Operand
from fitline.features.levels import Levels
from fitline.features.sql_row import Sql, Value
from fitline.sql import cells, labels
from fitline.sql.dialects.dialect import Dialect
from fitline.sql.steps import Step, Steps

_NEGLIGIBLE = 1e-200  # training refuses a term that stays below 1e-100
_MOST_CELLS_LISTED = 100  # of a table of two factors, in CASEs that name their levels


class Row:
    """The `SqlRow` of one query."""

    def __init__(self, blueprint: Blueprint, dialect: Dialect, steps: Steps) -> None:
        self.dialect = dialect
        self._steps = steps
        self._parts: dict[Operand, Sql] = {}
        self._cells: dict[str, Sql] = {}
        self._inputs: dict[str, Sql] = {}

        spaces = steps.named("cells", "spaces", labels.padding(dialect))
        medians = {span.column: span.median for span in blueprint.spans}
        levels = blueprint.levels
        for column in blueprint.inputs:
            name = column.name
            if name in medians:
                read = cells.read_date if column.type == "date" else cells.read_number
                self._cells[name] = read(column, dialect, steps)
                filled = self.sql("COALESCE(x, median)", x=self._cells[name], median=medians[name])
                self._inputs[name] = steps.named("inputs", name, filled)
            elif name in levels:
                self._inputs[name] = labels.read_level(column, levels[name], spaces, dialect, steps)

    def sql(self, template: str, /, **values: Value) -> Sql:
        return self.dialect.sql(template, **values)

    def case(self, subject: Sql, results: dict[int, Sql]) -> Sql:
        return self.dialect.case(subject, results.items())

    def named(self, step: Step, name: str, expression: Sql) -> Sql:
        return self._steps.named(step, name, expression)

    def cell(self, column: str) -> Sql:
        """A number or a date, which is NULL for a gap."""
        return self._cells[column]

    def number(self, column: str) -> Sql:
        return self._inputs[column]

    def gap(self, column: str) -> Sql:
        return self.sql("CASE WHEN x IS NULL THEN 1 ELSE zero END", x=self.cell(column), zero=self.dialect.double(0))

    def operand(self, operand: Operand) -> Sql:
        x = self.number(operand.column)
        if operand.function is None:
            return x
        if operand not in self._parts:
            value = cells.phase(operand.cycle, x, self.dialect) if operand.cycle else self._logarithm(operand, x)
            self._parts[operand] = self.named("parts", operand.name, value)
        return self._parts[operand]

    def _logarithm(self, operand: Operand, x: Sql) -> Sql:
        """That of 0 is minus infinity, which a curved model bounds."""
        lowest = self.sql(self.dialect.minus_infinity)
        if operand.function == "log":
            return self.sql("CASE WHEN x > 0 THEN LN(x) WHEN x = 0 THEN lowest END", x=x, lowest=lowest)
        # 1 + x would lose the digits of a small x, so there its series stands in.
        template = (
            "CASE WHEN ABS(x) < 1e-4 THEN x * (1 - x * (0.5 - x / 3)) "
            "WHEN x > -1 THEN LN(1 + x) WHEN x = -1 THEN lowest END"
        )
        return self.sql(template, x=x, lowest=lowest)

    def multiplicand(self, value: Sql, power: int) -> Sql:
        if not self.dialect.refuses_underflow:
            return value
        least = float(f"{_NEGLIGIBLE ** (1 / power):.0e}")
        return self.sql("CASE WHEN ABS(x) < least_x THEN 0 ELSE x END", x=value, least_x=least)

    def by_level(self, levels: Levels, by_code: Vector) -> Sql:
        if _is_coded(levels):
            return self.dialect.item(self.dialect.array(by_code), self._inputs[levels.column])
        *seen, unseen = by_code.tolist()
        return self._choice(levels, seen, self.dialect.double(unseen))

    def by_levels(self, first: Levels, second: Levels, by_codes: Vector) -> Sql:
        if _is_coded(first) or by_codes.size > _MOST_CELLS_LISTED:
            place = self.sql("i * width + j", i=self._code(first), width=by_codes.shape[1], j=self._code(second))
            return self.dialect.item(self.dialect.array(by_codes), place)
        *seen, unseen = (self.by_level(second, of_level) for of_level in by_codes)
        return self._choice(first, seen, unseen)

    def _code(self, levels: Levels) -> Sql:
        if _is_coded(levels):
            return self._inputs[levels.column]
        return self._choice(levels, range(len(levels.labels)), len(levels.labels))

    def _choice(self, levels: Levels, seen: Iterable[Value], unseen: Value) -> Sql:
        """A CASE with a branch for each level."""
        keys: list[Value]
        if cycle := _cycle_of(levels):
            level = self.operand(Operand(levels.column, cycle))
            keys = [PHASE_NAMES[cycle].index(str(label)) for label in levels.labels]
        else:
            level = self._inputs[levels.column]
            keys = [label or labels.BLANK for label in levels.labels]
        return self.dialect.case(level, zip(keys, seen, strict=True), unseen)


def _is_coded(levels: Levels) -> bool:
    return not _cycle_of(levels) and not labels.is_named_by_label(levels)


def _cycle_of(levels: Levels) -> Cycle | None:
    return levels.cycle if isinstance(levels, Factor) else None
