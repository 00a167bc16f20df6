"""A formula of numbers as one term: `x^2`, `log(x)`, `a*b` or `log(a)*log(b)`."""

from collections.abc import Mapping
from functools import partial
from typing import Literal, Self, TypeAlias

import numpy as np
from pydantic import model_validator

from fitline.arrays import Mask, Matrix
from fitline.data.rows import Rows
from fitline.features.encoder import DenseEncoder
from fitline.features.formulas import Formula, refuse_unless_finite
from fitline.features.imputation import ImputedRows, Imputer, Span
from fitline.features.sql_row import Sql, SqlRow
from fitline.features.terms import Term
from fitline.features.training import TrainingColumns, check_magnitude

Stage: TypeAlias = Literal["own", "extra"]


class Computed(DenseEncoder, frozen=True):
    """One formula, with the range it had in training."""

    kind: Literal["computed"] = "computed"
    formula: Formula
    low: float
    high: float
    stage: Stage

    @model_validator(mode="after")
    def _is_of_numbers(self) -> Self:
        if any(operand.cycle for operand in self.formula.operands):
            raise ValueError("a part of a date is not a number")
        if self.formula.operation == "spline":
            raise ValueError("a spline is not one term")
        return self

    @classmethod
    def learn(cls, training: TrainingColumns) -> list[Self]:
        """The formulas of numbers in the option `terms`, less those that `degree` gives already."""
        powers = _powers(training)
        formulas = [formula for formula in training.formulas if formula.operation != "spline"]
        of_numbers = [formula for formula in formulas if not any(map(training.is_factor, formula.operands))]
        for formula in of_numbers:
            for operand in formula.operands:
                training.check_defined(operand)
        return cls._measured(training, [formula for formula in of_numbers if formula not in powers], "extra")

    @classmethod
    def learn_powers(cls, training: TrainingColumns) -> list[Self]:
        """The powers that the option `degree` asks for. They are listed with their column."""
        return cls._measured(training, _powers(training), "own")

    @classmethod
    def _measured(cls, training: TrainingColumns, formulas: list[Formula], stage: Stage) -> list[Self]:
        """An encoder for each formula, from one pass over the rows."""
        if not formulas:
            return []
        imputer = training.imputer
        ranges = np.array(training.usable.blocks.gather(partial(_ranges, formulas, imputer)))
        lows = ranges[..., 0].min(axis=0)
        highs = ranges[..., 1].max(axis=0)
        encoders = []
        for formula, low, high in zip(formulas, lows, highs, strict=True):
            column = formula.columns[0]
            if not np.isfinite([low, high]).all():
                complaint = f"{formula.name} has no finite value there."
                training.usable.refuse(column, partial(_overflows, formula, imputer), complaint)
            check_magnitude(formula.name, column, low, high)
            encoders.append(cls(formula=formula, low=low, high=high, stage=stage))
        return encoders

    def terms(self, spans: Mapping[str, Span]) -> list[Term]:
        return [Term(self.formula.name, self.formula.columns, "number", self.low, self.high, self.stage)]

    def encode(self, rows: ImputedRows) -> Matrix:
        return self.formula.evaluate(rows)[:, None]

    def sql(self, row: SqlRow) -> list[Sql]:
        values = [row.operand(operand) for operand in self.formula.operands]
        if self.formula.operation == "power":
            power = self.formula.power
            return [row.sql("POWER(x, power)", x=row.multiplicand(values[0], power), power=power)]
        if self.formula.operation == "product":
            return [row.sql("a * b", a=row.multiplicand(values[0], 2), b=row.multiplicand(values[1], 2))]
        return values

    def refuse_undefined(self, rows: ImputedRows) -> None:
        for operand in self.formula.operands:
            refuse_unless_finite(operand.name, operand.column, operand.evaluate(rows), rows)
        refuse_unless_finite(self.formula.name, self.formula.columns[0], self.formula.evaluate(rows), rows)


def _powers(training: TrainingColumns) -> list[Formula]:
    return [
        Formula(operation="power", columns=(column,), power=power)
        for column, span in training.number_features.items()
        if not span.date and span.low < span.high
        for power in range(2, training.degree + 1)
    ]


def _ranges(formulas: list[Formula], imputer: Imputer, rows: Rows) -> Matrix:
    """Each formula's lowest and highest value in one block, shaped (formulas, 2)."""
    imputed = imputer.fill(rows)
    ranges = []
    for formula in formulas:
        values = formula.evaluate(imputed)
        ranges.append((values.min(initial=np.inf), values.max(initial=-np.inf)))
    return np.array(ranges)


def _overflows(formula: Formula, imputer: Imputer, rows: Rows) -> Mask:
    """A gap is never marked, so that a message points to a cell that the user can correct."""
    values = formula.evaluate(imputer.fill(rows))
    return ~np.isfinite(values) & ~rows.gaps(formula.columns[0])
