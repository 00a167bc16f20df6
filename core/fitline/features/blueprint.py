"""All of a model's encoders. Training, JSON rows and file scoring encode through this one object."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self, get_args

import numpy as np
from pydantic import model_validator

from fitline.arrays import Codes, Indices, Matrix, Vector
from fitline.data.rows import Rows
from fitline.data.table import Column
from fitline.features.axes import LevelAxis
from fitline.features.encoder import Encoder
from fitline.features.encoders import Dense, Sparse
from fitline.features.encoders.calendar import Calendar
from fitline.features.encoders.category import Category
from fitline.features.imputation import Imputer, Span
from fitline.features.levels import Levels
from fitline.features.terms import INTERCEPT, Contrast, Entries, Stage, Term
from fitline.notices import RowNotice
from fitline.stored import Stored, Tuple


def exact_centre(low: float, high: float) -> float:
    """The middle of a range that lies far from zero, else 0.

    Taking it off a timestamp keeps sums of squares from cancelling, and loses nothing: the difference of two numbers
    within a factor of two of each other is exact (Sterbenz). A range that is any wider needs no such help.
    """
    middle = low / 2 + high / 2
    is_far_above_zero = middle / 2 <= low <= high <= middle * 2
    is_far_below_zero = middle * 2 <= low <= high <= middle / 2
    return middle if is_far_above_zero or is_far_below_zero else 0.0


@dataclass(slots=True)
class Encoded:
    """A block of the design matrix, without the intercept."""

    dense: Matrix  # less the blueprint's `shift`
    sparse: list[Entries]  # of each sparse encoder

    def codes_on(self, axis: LevelAxis) -> Codes:
        return self.sparse[axis.encoder].codes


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

    @property
    def encoders(self) -> tuple[Encoder, ...]:
        return (*self.dense, *self.sparse)

    @property
    def levels(self) -> dict[str, Levels]:
        """The labels of each category among the inputs."""
        return {levels.column: levels for encoder in self.encoders for levels in encoder.levels()}

    @cached_property
    def imputer(self) -> Imputer:
        return Imputer(self.spans)

    @cached_property
    def groups(self) -> list[list[Term]]:
        """The terms of each of `encoders`."""
        spans = {span.column: span for span in self.spans}
        return [encoder.terms(spans) for encoder in self.encoders]

    @cached_property
    def terms(self) -> list[Term]:
        return [INTERCEPT, *(term for group in self.groups for term in group)]

    @cached_property
    def dense_width(self) -> int:
        """How many terms the dense encoders have."""
        return sum(len(group) for group in self.groups[: len(self.dense)])

    @cached_property
    def sparse_slices(self) -> list[slice]:
        """Where each sparse encoder's terms are."""
        widths = [len(group) for group in self.groups[len(self.dense) :]]
        edges = accumulate(widths, initial=1 + self.dense_width)
        return [slice(start, end) for start, end in pairwise(edges)]

    @property
    def factors(self) -> list[int]:
        """The places of the sparse encoders that are one column's levels: categories, and the cycles of dates."""
        return [index for index, encoder in enumerate(self.sparse) if isinstance(encoder, Category | Calendar)]

    @property
    def lines(self) -> list[int]:
        """Each column's first dense term: a number, a date or a rank as it is, and not a power or a flag."""
        first_of_column: dict[tuple[str, ...], int] = {}
        for index, term in enumerate(self.terms[: 1 + self.dense_width]):
            if term.kind == "number" and term.stage == "own":
                first_of_column.setdefault(term.columns, index)
        return list(first_of_column.values())

    @property
    def trends(self) -> list[int]:
        """The lines of dates."""
        dates = {span.column for span in self.spans if span.date}
        return [line for line in self.lines if self.terms[line].columns[0] in dates]

    @cached_property
    def shift(self) -> Vector:
        """What `encode` takes off each term."""
        shift = np.zeros(len(self.terms))
        if self.centred:
            dense = slice(1, 1 + self.dense_width)
            shift[dense] = [exact_centre(term.low, term.high) for term in self.terms[dense]]
        return shift

    @cached_property
    def order(self) -> Indices:
        """Terms as users see them: each column's own in file order, then the later stages."""
        place_of_column = {column.name: place for place, column in enumerate(self.inputs)}
        place_of_stage = {stage: place for place, stage in enumerate(get_args(Stage), start=len(self.inputs))}
        places = [-1]  # the intercept's
        for term in self.terms[1:]:
            places.append(place_of_column[term.columns[0]] if term.stage == "own" else place_of_stage[term.stage])
        return np.argsort(places, kind="stable")

    @cached_property
    def _dense_shift(self) -> Matrix | None:
        return self.shift[None, 1 : 1 + self.dense_width] if self.shift.any() else None

    def encode(self, rows: Rows, notices: list[RowNotice] | None = None) -> Encoded:
        """What deserves a notice in these rows is added to `notices`, if that is given."""
        imputed = self.imputer.fill(rows, notices)
        if len(self.dense) == 1:
            dense = self.dense[0].encode(imputed)
        else:
            # Joined as rows and then transposed, so that each term's values lie together in memory. The empty part
            # fixes that layout, which numpy would otherwise take from the others, and serves when there are none.
            parts = [encoder.encode(imputed).T for encoder in self.dense]
            dense = np.concatenate([np.empty((0, len(rows))), *parts]).T
        if self._dense_shift is not None:
            dense = dense - self._dense_shift
        sparse = [encoder.encode(imputed) for encoder in self.sparse] if self.sparse else []
        if notices and len(notices) > 1:
            notices[:] = _merged(notices)
        return Encoded(dense, sparse)

    def refuse_undefined(self, rows: Rows) -> None:
        """Raise for the first term that has no value in one of these rows, such as the log of a negative number."""
        imputed = self.imputer.fill(rows)
        for encoder in self.encoders:
            encoder.refuse_undefined(imputed)

    def rows_by_code(self, index: int, table: Matrix) -> Matrix:
        """From a table with a row per term, the row for each code of one sparse encoder, an unseen level's included."""
        return self.sparse[index].by_code(table[self.sparse_slices[index]])

    @cached_property
    def _encoder_of_term(self) -> dict[Term, Encoder]:
        return {term: encoder for encoder, group in zip(self.encoders, self.groups, strict=True) for term in group}

    @cached_property
    def _splined(self) -> set[tuple[str, ...]]:
        return {term.columns for term in self.terms if term.kind == "spline"}

    def contrast(self, term: Term) -> Contrast | None:
        """The change in a column that this term's coefficient is the effect of, as its encoder states it."""
        if term.columns in self._splined:  # no step has the same effect all along a curve
            return None
        return self._encoder_of_term[term].contrast(term)


def _merged(notices: list[RowNotice]) -> list[RowNotice]:
    """One for each code and column, though several encoders may read the column."""
    merged: dict[tuple[str, str], RowNotice] = {}
    for notice in notices:
        key = notice.code, notice.column
        earlier = merged.setdefault(key, notice)
        if notice.message not in earlier.message:
            message = f"{earlier.message} {notice.message}"
            merged[key] = RowNotice(notice.code, notice.column, earlier.rows | notice.rows, message)
    return list(merged.values())
