"""All of a model's encoders. Training, JSON rows and file scoring encode through this one object."""

from functools import cached_property
from typing import Annotated, NamedTuple, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from fitline.arrays import Indices, Matrix, Vector
from fitline.data.rows import Rows
from fitline.data.table import Column
from fitline.features.calendar import Calendar
from fitline.features.formulas import Computed
from fitline.features.levels import Category, Ordered, Slopes
from fitline.features.numbers import Gaps, Imputer, Plain, Span
from fitline.features.terms import Entries, Term
from fitline.features.text import Text
from fitline.notices import RowNotice
from fitline.stored import Stored, Tuple

Dense: TypeAlias = Annotated[Plain | Computed | Gaps | Ordered, Field(discriminator="kind")]
Sparse: TypeAlias = Annotated[Category | Slopes | Calendar | Text, Field(discriminator="kind")]

INTERCEPT = Term("(intercept)", (), "intercept", 1.0, 1.0)


def exact_centre(low: float, high: float) -> float:
    """The middle of a range that lies far from zero, else 0.

    Taking it off a timestamp keeps sums of squares from cancelling, and loses nothing: the difference of two numbers
    within a factor of two of each other is exact (Sterbenz). A range that is any wider needs no such help.
    """
    middle = low / 2 + high / 2
    return middle if middle / 2 <= low <= high <= middle * 2 or middle * 2 <= low <= high <= middle / 2 else 0.0


class Encoded(NamedTuple):
    dense: Matrix  # less the blueprint's `shift`
    sparse: list[Entries]


class Blueprint(Stored, frozen=True):
    """Terms are numbered: the intercept, then those of the `dense` encoders, then those of the `sparse` ones."""

    inputs: Tuple[Column]  # in file order; the exposure, if any, comes last
    spans: Tuple[Span]  # one for each input that is a number or a date
    dense: Tuple[Dense]
    sparse: Tuple[Sparse]
    exposure: str | None
    centred: bool  # whether there is an intercept to absorb the shifts

    @model_validator(mode="after")
    def _encodes_only_its_inputs(self) -> Self:
        names = [column.name for column in self.inputs]
        numeric = [column.name for column in self.inputs if column.type in ("number", "date")]
        if len(set(names)) < len(names) or numeric != [span.column for span in self.spans]:
            raise ValueError("inputs and spans do not match")
        if self.exposure is not None and self.exposure not in numeric:
            raise ValueError("the exposure is not among the inputs")
        return self

    @cached_property
    def imputer(self) -> Imputer:
        return Imputer(self.spans)

    @cached_property
    def groups(self) -> list[list[Term]]:
        """The terms of each encoder, dense then sparse."""
        spans = {span.column: span for span in self.spans}
        return [encoder.terms(spans) for encoder in (*self.dense, *self.sparse)]

    @cached_property
    def terms(self) -> list[Term]:
        return [INTERCEPT, *(term for group in self.groups for term in group)]

    @cached_property
    def dense_width(self) -> int:
        return sum(map(len, self.groups[: len(self.dense)]))

    @cached_property
    def sparse_slices(self) -> list[slice]:
        """Where each sparse encoder's terms are."""
        ends = np.cumsum([1 + self.dense_width, *map(len, self.groups[len(self.dense) :])]).tolist()
        return list(map(slice, ends[:-1], ends[1:]))

    @cached_property
    def shift(self) -> Vector:
        """What `encode` takes off each term."""
        shift = np.zeros(len(self.terms))
        for index, term in enumerate(self.terms[1 : 1 + self.dense_width] if self.centred else [], start=1):
            shift[index] = exact_centre(term.low, term.high)
        return shift

    @cached_property
    def order(self) -> Indices:
        """Terms as users see them: each column's own in file order, then the extra ones, then the calendar's."""
        place = {column.name: position for position, column in enumerate(self.inputs)}
        stages = {"extra": len(place), "calendar": len(place) + 1}
        keys = [stages[term.stage] if term.stage in stages else place[term.columns[0]] for term in self.terms[1:]]
        return np.argsort([-1, *keys], kind="stable")

    @cached_property
    def _dense_shift(self) -> Vector | None:
        return self.shift[1 : 1 + self.dense_width] if self.shift.any() else None

    def encode(self, rows: Rows, flags: list[RowNotice] | None = None) -> Encoded:
        filled = self.imputer.fill(rows, flags)
        if len(self.dense) == 1:
            dense = self.dense[0].encode(filled)
        else:
            dense = np.concatenate([np.empty((0, len(rows))), *(encoder.encode(filled).T for encoder in self.dense)]).T
        if self._dense_shift is not None:
            dense = dense - self._dense_shift
        return Encoded(dense, [encoder.encode(filled) for encoder in self.sparse] if self.sparse else [])

    def with_unseen(self, index: int, table: Matrix) -> Matrix:
        """A sparse encoder's rows of a table that has one per term, and after them the row for an unseen level."""
        encoder, own = self.sparse[index], table[self.sparse_slices[index]]
        return own if isinstance(encoder, Text) else np.vstack([own, np.array(encoder.shares) @ own])
