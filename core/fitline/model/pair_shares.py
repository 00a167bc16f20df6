"""Where the training rows lie on each pair, so that its chart can leave blank what no row speaks for."""

from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from fitline.arrays import Matrix
from fitline.features.blueprint import Blueprint
from fitline.features.cycles import PHASE_NAMES, Cycle
from fitline.model.parts import Variable, Variables
from fitline.stored import Stored, Tuple

MOST_ON_A_SIDE = 24


class Side(Stored, frozen=True):
    """Some values of one variable: numbers, dates in days, the codes of levels, or the phases of a cycle."""

    column: str
    cycle: Cycle | None
    at: Tuple[float] = Field(min_length=1, max_length=MOST_ON_A_SIDE)

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if any(left >= right for left, right in pairwise(self.at)):
            raise ValueError("the values do not rise")
        return self


class PairShares(Stored, frozen=True):
    """How many of a sample of rows lie nearest to each point of a grid, by the first side and then the second."""

    sides: Tuple[Side] = Field(min_length=2, max_length=2)
    counts: Tuple[Annotated[int, Field(ge=0, le=2**31)]]
    rows: int = Field(ge=1, le=2**31)  # in the sample, so also those with a gap or a rare label

    @model_validator(mode="after")
    def _has_a_count_for_each_point(self) -> Self:
        if len(self.counts) != len(self.sides[0].at) * len(self.sides[1].at):
            raise ValueError("the counts do not fit the sides")
        return self

    def check_fits(self, blueprint: Blueprint) -> None:
        """Raise unless each side has values that its variable can take."""
        levels = blueprint.levels
        for side in self.sides:
            if side.cycle or side.column in levels:
                names = PHASE_NAMES[side.cycle] if side.cycle else levels[side.column].labels
                if not set(side.at) <= set(range(len(names))):
                    raise ValueError("a side has a level that does not exist")

    @property
    def variables(self) -> Variables:
        return tuple(Variable(side.column, side.cycle) for side in self.sides)

    @property
    def shares(self) -> Matrix:
        return np.asarray(np.reshape(self.counts, (len(self.sides[0].at), -1)) / self.rows)
