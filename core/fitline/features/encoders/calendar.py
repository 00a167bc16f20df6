"""The cycles of a date: `d (weekday)=Mon`, one indicator per weekday, month or hour."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fitline.arrays import Vector
from fitline.data.rows import Rows
from fitline.features.cycles import PHASE_NAMES, Cycle, phase
from fitline.features.encoder import SparseEncoder
from fitline.features.factors import Factor
from fitline.features.imputation import ImputedRows, Span
from fitline.features.sql_row import Sql, SqlRow
from fitline.features.terms import Entries, Stage, Term
from fitline.features.training import TrainingColumns
from fitline.stored import Tuple

# Days from the first row to the last that make two full cycles, when a row stands for its whole day, month or hour.
_TWO_CYCLES: dict[Cycle, float] = {"weekday": 13, "month": 729, "hour": 47 / 24 - 1e-6}
# The first or last day of a month names the month: 24 of them span fewer days, and their weekdays mean nothing.
_TWO_CYCLES_OF_MONTHLY_ROWS: dict[Cycle, float] = {"month": 699, "hour": _TWO_CYCLES["hour"]}
_DATES_CHECKED = 100  # in each block, to tell whether rows are monthly


class Calendar(SparseEncoder, frozen=True):
    """`phases` are those that training saw; any other gets their mean effect by `shares`."""

    kind: Literal["calendar"] = "calendar"
    column: str
    cycle: Cycle
    phases: Tuple[Annotated[int, Field(ge=0)]] = Field(min_length=1)
    shares: Tuple[float]
    named: bool = False  # whether the option `terms` asked for it

    @model_validator(mode="after")
    def _fits_its_cycle(self) -> Self:
        if len(self.shares) != len(self.phases) or max(self.phases) >= len(PHASE_NAMES[self.cycle]):
            raise ValueError("phases do not fit their cycle or their shares")
        return self

    @classmethod
    def learn(cls, training: TrainingColumns) -> list[Self]:
        """The cycles that the option `terms` names, and those that the date features call for."""
        named = [formula.operands[0] for formula in training.formulas if formula.operation in PHASE_NAMES]
        factors = [training.factor(operand) for operand in named]
        dates = [span for span in training.number_features.values() if span.date]
        others = [factor for span in dates for factor in _repeated_cycles(span, training) if factor not in factors]
        return [cls._of(factor, named=factor in factors) for factor in (*factors, *others)]

    @classmethod
    def _of(cls, factor: Factor, named: bool) -> Self:
        assert factor.cycle
        phases = tuple(place for place, name in enumerate(PHASE_NAMES[factor.cycle]) if name in factor.labels)
        return cls(column=factor.column, cycle=factor.cycle, phases=phases, shares=factor.shares, named=named)

    @cached_property
    def factor(self) -> Factor:
        labels = tuple(PHASE_NAMES[self.cycle][phase] for phase in self.phases)
        return Factor(column=self.column, cycle=self.cycle, labels=labels, shares=self.shares)

    def terms(self, spans: Mapping[str, Span]) -> list[Term]:
        stage: Stage = "extra" if self.named else "calendar"
        return [
            Term(name, (self.column,), "indicator", stage=stage, factor=self.factor.name, reference=code == 0)
            for code, name in enumerate(self.factor.names())
        ]

    def encode(self, rows: ImputedRows) -> Entries:
        return Entries(self.factor.codes(rows))

    def sql(self, row: SqlRow, by_code: Vector) -> Sql:
        return row.by_level(self.factor, by_code)

    def level_shares(self) -> tuple[float, ...]:
        return self.shares


def _repeated_cycles(span: Span, training: TrainingColumns) -> Iterator[Factor]:
    """A cycle gets terms unasked once the dates go round it twice, with at least two rows for each of its phases."""
    is_monthly = all(training.usable.blocks.gather(partial(_are_at_ends_of_months, span.column)))
    days_needed = _TWO_CYCLES_OF_MONTHLY_ROWS if is_monthly else _TWO_CYCLES
    for cycle, days in days_needed.items():
        if span.high - span.low < days:
            continue
        factor = training.phases(span.column, cycle)
        if 1 < len(factor.labels) <= training.usable.rows / 2:
            yield factor


def _are_at_ends_of_months(column: str, rows: Rows) -> bool:
    """Whether a block's first dates are each the first or the last day of a month."""
    days = rows.number(column)[~rows.gaps(column)][:_DATES_CHECKED]
    return bool((phase("month", days - 1) != phase("month", days + 1)).all())
