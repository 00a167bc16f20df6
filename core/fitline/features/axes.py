"""The axes of curves. A row at position 2.25 on one is a quarter of the way from its node 2 to its node 3."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from fitline.arrays import Codes, Matrix, Vector
from fitline.stored import Stored, Tuple

_ROWS_AT_ONCE = 4096  # each is compared with every knot, which numpy does several times faster than it searches


class NumberAxis(Stored, frozen=True):
    """The nodes are knots in a dense term. A value beyond them counts as the nearest."""

    kind: Literal["number"] = "number"
    term: int = Field(ge=1)
    knots: Tuple[float] = Field(min_length=2, max_length=256)  # as encoded, so less the term's shift

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if any(left >= right for left, right in pairwise(self.knots)):
            raise ValueError("the knots do not rise")
        return self

    @property
    def nodes(self) -> int:
        return len(self.knots)

    @property
    def terms(self) -> slice:
        return slice(self.term, self.term + 1)


class LevelAxis(Stored, frozen=True):
    """The nodes are some levels of a sparse encoder, and then one for all other levels, unseen ones too."""

    kind: Literal["level"] = "level"
    encoder: int = Field(ge=0)  # its place among the sparse ones
    term: int = Field(ge=1)  # its first
    levels: int = Field(ge=1, le=10**7)  # how many the encoder has
    codes: Tuple[Annotated[int, Field(ge=0)]] = Field(min_length=1)

    @property
    def nodes(self) -> int:
        return len(self.codes) + 1

    @property
    def terms(self) -> slice:
        return slice(self.term, self.term + self.levels)

    def position_of_each_code(self) -> Vector:
        positions = np.full(self.levels + 1, len(self.codes), float)
        positions[list(self.codes)] = np.arange(len(self.codes))
        return positions


Axis: TypeAlias = Annotated[NumberAxis | LevelAxis, Field(discriminator="kind")]
CodesOf: TypeAlias = Callable[[LevelAxis], Codes]  # each row's level


class Locator:
    """Finds rows' positions on some axes. All numbers are handled together, so one row costs a few numpy calls."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        numbers = {place: axis for place, axis in enumerate(axes) if isinstance(axis, NumberAxis)}
        self._count = len(axes)
        self._levels = [
            (place, axis, axis.position_of_each_code())
            for place, axis in enumerate(axes)
            if isinstance(axis, LevelAxis)
        ]
        self._places = np.array(list(numbers), np.intp)
        self._columns = np.array([axis.term - 1 for axis in numbers.values()], np.intp)  # the constant is not held

        # A row for each axis and a column for each stretch between two knots. Nothing is past the end of the last.
        shape = (len(numbers), max((axis.nodes - 1 for axis in numbers.values()), default=1))
        self._starts, self._lengths, self._ends = np.zeros(shape), np.ones(shape), np.full(shape, np.nan)
        for row, axis in enumerate(numbers.values()):
            stretches = axis.nodes - 1
            self._starts[row, :stretches] = axis.knots[:-1]
            self._lengths[row, :stretches] = np.diff(axis.knots)
            self._ends[row, : stretches - 1] = axis.knots[1:-1]
        self._row_starts = np.arange(len(numbers))[:, None] * shape[1]

    def __call__(self, dense: Matrix, codes_of: CodesOf) -> Matrix:
        """Shaped (axes + 1, rows). The last row is all 0: it is the second axis of a curve, which has only one."""
        positions = np.zeros((self._count + 1, len(dense)))
        for first in range(0, len(dense), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            positions[self._places, rows] = self._among_knots(dense[rows].T[self._columns])
        for place, axis, position_of_code in self._levels:
            positions[place] = position_of_code.take(codes_of(axis))
        return positions

    def _among_knots(self, values: Matrix) -> Matrix:
        is_past = values[:, None] >= self._ends[:, :, None]
        stretch = np.add.reduce(is_past.view(np.uint8), axis=1, dtype=np.uint8)
        cells = stretch.astype(np.intp) + self._row_starts
        fractions = (values - self._starts.take(cells)) / self._lengths.take(cells)
        within = np.fmin(np.fmax(fractions, 0.0), 1.0)  # which also keeps NaN from becoming an index
        return np.asarray(stretch.astype(float) + within)
