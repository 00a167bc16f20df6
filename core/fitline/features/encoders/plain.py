"""Numbers and dates as they are: `x`, or `d (trend)` in days."""

import math
from collections.abc import Mapping
from typing import Literal, Self

from fitline.arrays import Matrix
from fitline.data.rows import columns_at
from fitline.features.encoder import DenseEncoder
from fitline.features.imputation import ImputedRows, Span
from fitline.features.sql_row import Sql, SqlRow
from fitline.features.terms import Contrast, Term
from fitline.features.training import TrainingColumns
from fitline.stored import Tuple

# The period to state a trend in: the fewest days that the dates must cover, its name, and its length in days.
_PERIODS = ((730, "year", 365.25), (60, "month", 365.25 / 12), (2, "day", 1), (0, "hour", 1 / 24))


class Plain(DenseEncoder, frozen=True):
    """One encoder holds all such columns, so that a wide table is not copied column by column."""

    kind: Literal["plain"] = "plain"
    columns: Tuple[str]

    @classmethod
    def learn(cls, training: TrainingColumns) -> list[Self]:
        columns = tuple(training.lines)
        return [cls(columns=columns)] if columns else []

    def terms(self, spans: Mapping[str, Span]) -> list[Term]:
        terms = []
        for column in self.columns:
            span = spans[column]
            name = f"{column} (trend)" if span.date else column
            terms.append(Term(name, (column,), "number", span.low, span.high))
        return terms

    def encode(self, rows: ImputedRows) -> Matrix:
        if len(self.columns) == len(rows.positions):  # both are in file order
            return rows.values
        return columns_at(rows.values, [rows.positions[column] for column in self.columns])

    def sql(self, row: SqlRow) -> list[Sql]:
        return [row.number(column) for column in self.columns]

    def contrast(self, term: Term) -> Contrast | None:
        reach = term.high - term.low
        if reach <= 0:
            return None
        is_trend = term.name != term.columns[0]
        if is_trend:
            period, days = next((period, days) for covered, period, days in _PERIODS if reach >= covered)
            return Contrast(f"one {period} later", step=days)
        step = _round_step(reach)
        return Contrast("{} higher", (step,), step)


def _round_step(reach: float) -> float:
    """A rise that matters in a column of this range: one more dollar of a salary says nothing."""
    if 1 <= reach < 2:  # such as a column of 0 and 1
        return 1
    return 10.0 ** math.floor(math.log10(reach / 2))
