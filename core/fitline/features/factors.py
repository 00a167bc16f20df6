"""Whatever sorts rows into levels, which R calls a factor: a category, or the weekday, month or hour of a date."""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import model_validator

from fitline.arrays import Codes
from fitline.features.cycles import PHASE_NAMES, Cycle, phase
from fitline.features.imputation import ImputedRows
from fitline.features.levels import Levels


class Factor(Levels, frozen=True):
    """With a `cycle`, the column is a date, and the labels name the phases that training saw."""

    cycle: Cycle | None = None

    @model_validator(mode="after")
    def _fits_its_cycle(self) -> Self:
        if self.cycle and not set(self.labels) <= set(PHASE_NAMES[self.cycle]):
            raise ValueError("labels do not fit their cycle")
        return self

    @property
    def name(self) -> str:
        return f"{self.column} ({self.cycle})" if self.cycle else self.column

    @cached_property
    def _code_of_phase(self) -> Codes:
        assert self.cycle
        return np.array([self.lookup[name] for name in PHASE_NAMES[self.cycle]], np.int32)

    def codes(self, rows: ImputedRows) -> Codes:
        if self.cycle is None:
            return super().codes(rows)
        phases = phase(self.cycle, rows.number(self.column))
        return self._code_of_phase.take(phases, mode="clip")
