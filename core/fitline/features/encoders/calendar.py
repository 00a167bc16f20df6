"""The cycles of a date: `d (weekday)=Mon`, one indicator per weekday, month or hour."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from fitline.arrays import Codes, Indices, Vector
from fitline.data.rows import Rows
from fitline.features.encoder import SparseEncoder
from fitline.features.imputation import ImputedRows, Imputer, Span
from fitline.features.terms import Entries, Term
from fitline.features.training import TrainingColumns
from fitline.stored import Tuple

Cycle: TypeAlias = Literal["weekday", "month", "hour"]

# Days from the first row to the last that make two full cycles, when a row stands for its whole day, month or hour.
_TWO_CYCLES: dict[Cycle, float] = {"weekday": 13, "month": 729, "hour": 47 / 24 - 1e-6}
# The first or last day of a month names the month: 24 of them span fewer days, and their weekdays mean nothing.
_TWO_CYCLES_OF_MONTHLY_ROWS: dict[Cycle, float] = {"month": 699, "hour": _TWO_CYCLES["hour"]}
_PHASE_NAMES: dict[Cycle, list[str]] = {
    "weekday": ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"],
    "month": ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"],
    "hour": [f"{hour:02}" for hour in range(24)],
}
_ROUNDING = 4e-10  # in days: a whole hour may have been stored just below itself
_DATES_CHECKED = 100  # in each block, to tell whether rows are monthly
_DAYS = np.dtype("datetime64[D]")
_MONTHS = np.dtype("datetime64[M]")


def phase(cycle: Cycle, days: Vector) -> Indices:
    """Where in the cycle each date falls, from 0."""
    if cycle == "hour":
        return ((days + _ROUNDING) % 1 * 24).astype(np.intp)
    if cycle == "weekday":
        return ((days + (3 + _ROUNDING)) % 7).astype(np.intp)  # 1 January 1970 was a Thursday
    months_since_1970 = np.floor(days).astype(_DAYS).astype(_MONTHS).astype(np.intp)
    return months_since_1970 % 12


class Calendar(SparseEncoder, frozen=True):
    """`phases` are those that training saw; any other gets their mean effect by `shares`."""

    kind: Literal["calendar"] = "calendar"
    column: str
    cycle: Cycle
    phases: Tuple[Annotated[int, Field(ge=0)]] = Field(min_length=1)
    shares: Tuple[float]

    @model_validator(mode="after")
    def _fits_its_cycle(self) -> Self:
        if len(self.shares) != len(self.phases) or max(self.phases) >= len(_PHASE_NAMES[self.cycle]):
            raise ValueError("phases do not fit their cycle or their shares")
        return self

    @classmethod
    def learn(cls, training: TrainingColumns) -> list[Self]:
        dates = [span for span in training.number_features.values() if span.date]
        return [encoder for span in dates for encoder in cls._cycles_of(span, training)]

    @classmethod
    def _cycles_of(cls, span: Span, training: TrainingColumns) -> Iterator[Self]:
        """A cycle gets terms once the dates go round it twice, with at least two rows for each of its phases."""
        blocks = training.usable.blocks
        is_monthly = all(blocks.gather(partial(_are_at_ends_of_months, span.column)))
        days_needed = _TWO_CYCLES_OF_MONTHLY_ROWS if is_monthly else _TWO_CYCLES
        for cycle, days in days_needed.items():
            if span.high - span.low < days:
                continue
            totals = blocks.reduce(partial(_weight_of_each_phase, span, cycle, training.weights))
            seen = np.flatnonzero(totals)
            if 1 < len(seen) <= training.usable.rows / 2:
                shares = totals[seen] / totals.sum()
                yield cls(column=span.column, cycle=cycle, phases=tuple(seen.tolist()), shares=tuple(shares))

    @cached_property
    def _code_of_phase(self) -> Codes:
        unseen_code = len(self.phases)
        codes = np.full(len(_PHASE_NAMES[self.cycle]), unseen_code, np.int32)
        codes[list(self.phases)] = np.arange(len(self.phases))
        return codes

    def terms(self, spans: Mapping[str, Span]) -> list[Term]:
        factor = f"{self.column} ({self.cycle})"
        names = [f"{factor}={_PHASE_NAMES[self.cycle][phase]}" for phase in self.phases]
        return [
            Term(name, (self.column,), "indicator", stage="calendar", factor=factor, reference=code == 0)
            for code, name in enumerate(names)
        ]

    def encode(self, rows: ImputedRows) -> Entries:
        phases = phase(self.cycle, rows.number(self.column))
        return Entries(self._code_of_phase.take(phases, mode="clip"))

    def level_shares(self) -> tuple[float, ...]:
        return self.shares


def _are_at_ends_of_months(column: str, rows: Rows) -> bool:
    """Whether a block's first dates are each the first or the last day of a month."""
    days = rows.number(column)[~rows.gaps(column)][:_DATES_CHECKED]
    return bool((phase("month", days - 1) != phase("month", days + 1)).all())


def _weight_of_each_phase(span: Span, cycle: Cycle, weights: str | None, rows: Rows) -> Vector:
    days = Imputer([span]).fill(rows).number(span.column)
    row_weights = rows.number(weights) if weights else None
    return np.bincount(phase(cycle, days), row_weights, minlength=len(_PHASE_NAMES[cycle])).astype(float)
