"""What encoders learn from: the usable rows, and the facts about their columns that several encoders need."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from fitline.arrays import Mask, Vector
from fitline.data.rows import Rows
from fitline.data.usable import UsableRows
from fitline.errors import InvalidData, InvalidOption
from fitline.features.cycles import PHASE_NAMES, Cycle, phase
from fitline.features.factors import Factor
from fitline.features.formulas import Formula, Operand
from fitline.features.imputation import Imputer, Span
from fitline.features.levels import Levels
from fitline.notices import Notice

LARGEST = 1e100  # squares of squares must stay finite, and of the smallest, above zero


@dataclass(frozen=True)
class TrainingColumns:
    """Nothing here says which column is the target, so no encoder can leak it into the features."""

    usable: UsableRows
    features: list[str]  # the columns that get terms of their own, in file order
    formulas: list[Formula]  # the option `terms`
    degree: int
    weights: str | None
    spans: dict[str, Span]  # of the numbers and dates that the model reads
    levels: dict[str, Levels]  # of the categories
    ordered: set[str]  # the categories whose levels the user put in order
    vocabularies: dict[str, dict[str, int]]  # of the texts: each word, and how many rows have it
    notices: list[Notice]  # encoders add to this

    @cached_property
    def number_features(self) -> dict[str, Span]:
        """The numbers and dates that have a slope. One value beside gaps has none: only the gaps tell anything."""
        spans = [self.spans[name] for name in self.features if name in self.spans]
        return {span.column: span for span in spans if span.low < span.high or not self.has_gaps(span.column)}

    @cached_property
    def splines(self) -> dict[str, int | None]:
        """The columns that the option `terms` asks a spline of, and any degrees of freedom that it states."""
        return {formula.columns[0]: formula.df for formula in self.formulas if formula.operation == "spline"}

    @cached_property
    def lines(self) -> list[str]:
        """The columns that are terms as they stand, in file order. A spline needs its line, feature or not."""
        return [column for column in self.spans if column in self.number_features or column in self.splines]

    def has_gaps(self, column: str) -> bool:
        """Of a number or a date."""
        return self.usable.summary(column).gaps > 0

    @cached_property
    def imputer(self) -> Imputer:
        return Imputer(list(self.spans.values()))

    def is_factor(self, operand: Operand) -> bool:
        return operand.cycle is not None or operand.column in self.levels

    def products(self, factors: int) -> list[Formula]:
        """Those in the option `terms` of whose two operands so many are factors."""
        products = [formula for formula in self.formulas if formula.operation == "product"]
        return [formula for formula in products if sum(map(self.is_factor, formula.operands)) == factors]

    def factor(self, operand: Operand) -> Factor:
        """The levels of a category or of a part of a date, in the option `terms`."""
        if operand.cycle is None:
            return Factor(**self.levels[operand.column].model_dump())
        factor = self.phases(operand.column, operand.cycle)
        if len(factor.labels) == 1:
            message = f"terms: {operand.name} is {factor.labels[0]} in every row, so it tells nothing. Take it out."
            raise InvalidOption(message, operand.column)
        return factor

    def phases(self, column: str, cycle: Cycle) -> Factor:
        """Those that the dates fall in, from one pass over the rows."""
        totals = self.usable.blocks.reduce(partial(_weight_of_each_phase, self.spans[column], cycle, self.weights))
        seen = np.flatnonzero(totals)
        labels = tuple(PHASE_NAMES[cycle][place] for place in seen)
        return Factor(column=column, cycle=cycle, labels=labels, shares=tuple(totals[seen] / totals.sum()))

    def check_defined(self, number: Operand) -> None:
        """Refuse the logarithm of a column that goes too low to have one."""
        lowest = np.array([self.spans[number.column].low])
        if np.isfinite(number.apply(lowest)).all():
            return
        hint = " log1p takes zeros." if number.function == "log" else ""
        complaint = f"{number.name} has no finite value there.{hint}"
        self.usable.refuse(number.column, partial(_is_undefined, number), complaint)


def _weight_of_each_phase(span: Span, cycle: Cycle, weights: str | None, rows: Rows) -> Vector:
    days = Imputer([span]).fill(rows).number(span.column)
    row_weights = rows.number(weights) if weights else None
    return np.bincount(phase(cycle, days), row_weights, minlength=len(PHASE_NAMES[cycle])).astype(float)


def _is_undefined(number: Operand, rows: Rows) -> Mask:
    """A gap is never marked, so that a message points to a cell that the user can correct."""
    return ~np.isfinite(number.apply(rows.number(number.column))) & ~rows.gaps(number.column)


def check_magnitude(name: str, column: str, low: float, high: float) -> None:
    """Refuse a column, or a term called `name` that is made from it, whose sums would overflow or vanish."""
    size = max(abs(low), abs(high))
    if size > LARGEST or 0 < size < 1 / LARGEST:
        raise InvalidData(
            f"'{name}' reaches {size:.3g}. Change its unit so that it is between 1e-100 and 1e100.", column
        )
