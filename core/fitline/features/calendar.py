"""The cycles of a date: one indicator per weekday, month or hour."""

from functools import cached_property
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from fitline.arrays import Codes, Indices, Vector
from fitline.features.numbers import Span
from fitline.features.terms import Entries, ImputedRows, Term
from fitline.stored import Stored, Tuple

Cycle: TypeAlias = Literal["weekday", "month", "hour"]

# Days from the first row to the last that make two full cycles, when a row stands for its whole day, month or hour.
TWO_CYCLES: dict[Cycle, float] = {"weekday": 13, "month": 729, "hour": 47 / 24 - 1e-6}
# The first or last day of a month names the month: 24 of them span fewer days, and their weekdays mean nothing.
MONTHLY_CYCLES: dict[Cycle, float] = {"month": 699, "hour": TWO_CYCLES["hour"]}
NAMES: dict[Cycle, list[str]] = {
    "weekday": ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"],
    "month": ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"],
    "hour": [f"{hour:02}" for hour in range(24)],
}
_ROUNDING = 4e-10  # in days: a whole hour may have been stored just below itself
_DAYS, _MONTHS = np.dtype("datetime64[D]"), np.dtype("datetime64[M]")


def phase(cycle: Cycle, days: Vector) -> Indices:
    """Where in the cycle each date falls, from 0."""
    if cycle == "hour":
        return ((days + _ROUNDING) % 1 * 24).astype(np.intp)
    if cycle == "weekday":
        return ((days + (3 + _ROUNDING)) % 7).astype(np.intp)  # 1 January 1970 was a Thursday
    return np.floor(days).astype(_DAYS).astype(_MONTHS).astype(np.intp) % 12


class Calendar(Stored, frozen=True):
    """`phases` are those that training saw; any other gets their mean effect by `shares`."""

    kind: Literal["calendar"] = "calendar"
    column: str
    cycle: Cycle
    phases: Tuple[Annotated[int, Field(ge=0)]] = Field(min_length=1)
    shares: Tuple[float]

    @model_validator(mode="after")
    def _fits_its_cycle(self) -> Self:
        if len(self.shares) != len(self.phases) or max(self.phases) >= len(NAMES[self.cycle]):
            raise ValueError("phases do not fit their cycle or their shares")
        return self

    @cached_property
    def _codes(self) -> Codes:
        codes = np.full(len(NAMES[self.cycle]), len(self.phases), np.int32)
        codes[list(self.phases)] = np.arange(len(self.phases))
        return codes

    def terms(self, spans: dict[str, Span]) -> list[Term]:
        names = [f"{self.column} ({self.cycle})={NAMES[self.cycle][phase]}" for phase in self.phases]
        return [
            Term(name, (self.column,), "indicator", stage="calendar", reference=code == 0)
            for code, name in enumerate(names)
        ]

    def encode(self, filled: ImputedRows) -> Entries:
        return Entries(self._codes.take(phase(self.cycle, filled.number(self.column)), mode="clip"))
