"""A number or its logarithm times a factor: `x*city=Paris` or `log(x)*t (hour)=08`, one slope per level."""

from collections.abc import Mapping
from functools import cached_property
from typing import Literal, Self

import numpy as np

from fitline.arrays import Vector
from fitline.features.encoder import SparseEncoder
from fitline.features.factors import Factor
from fitline.features.formulas import Logarithm, Operand, refuse_unless_finite
from fitline.features.imputation import ImputedRows, Span
from fitline.features.levels import Levels
from fitline.features.sql_row import Sql, SqlRow
from fitline.features.terms import Entries, Term
from fitline.features.training import TrainingColumns


class Slopes(Factor, SparseEncoder, frozen=True):
    """As in R, the first level is the reference when the number has a slope already."""

    kind: Literal["slopes"] = "slopes"
    number: str
    logarithm: Logarithm | None = None  # of the number
    relative: bool  # whether these are differences from that slope

    @classmethod
    def learn(cls, training: TrainingColumns) -> list[Self]:
        """The products in the option `terms` that have one factor in them."""
        with_a_slope = {Operand(column) for column in training.lines}
        with_a_slope |= {formula.operands[0] for formula in training.formulas if formula.operation in ("log", "log1p")}
        encoders = []
        for formula in training.products(factors=1):
            number, of_levels = sorted(formula.operands, key=training.is_factor)
            training.check_defined(number)
            factor = training.factor(of_levels).model_dump()
            relative = number in with_a_slope
            encoders.append(cls(**factor, number=number.column, logarithm=number.logarithm, relative=relative))
            with_a_slope.add(number)
        return encoders

    @cached_property
    def operand(self) -> Operand:
        """What the slopes are of."""
        return Operand(self.number, self.logarithm)

    def terms(self, spans: Mapping[str, Span]) -> list[Term]:
        span = spans[self.number]
        lowest, highest = self.operand.apply(np.array([span.low, span.high])).tolist()
        low, high = min(lowest, 0), max(highest, 0)  # a term is 0 in the rows of other levels
        return [
            Term(
                f"{self.operand.name}*{name}",
                (self.number, self.column),
                "number",
                low,
                high,
                stage="calendar product" if self.cycle else "extra",
                factor=f"{self.operand.name}*{self.name}",
                reference=self.relative and code == 0,
            )
            for code, name in enumerate(self.names())
        ]

    def encode(self, rows: ImputedRows) -> Entries:
        return Entries(self.codes(rows), self.operand.evaluate(rows))

    def sql(self, row: SqlRow, by_code: Vector) -> Sql:
        return row.sql("x * slope", x=row.operand(self.operand), slope=row.by_level(self, by_code))

    def refuse_undefined(self, rows: ImputedRows) -> None:
        refuse_unless_finite(self.operand.name, self.number, self.operand.evaluate(rows), rows)

    def levels(self) -> list[Levels]:
        return [] if self.cycle else [self]

    def level_shares(self) -> tuple[float, ...]:
        return self.shares
