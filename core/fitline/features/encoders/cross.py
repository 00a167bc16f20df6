"""A factor times a factor: `city=Paris*shift=night`, one indicator per combination that training saw."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from fitline.arrays import Codes, Mask, Matrix, Vector
from fitline.data.rows import Rows
from fitline.errors import InvalidOption
from fitline.features.additive import additive_fit
from fitline.features.encoder import SparseEncoder
from fitline.features.encoders.calendar import Calendar
from fitline.features.encoders.category import Category
from fitline.features.factors import Factor
from fitline.features.formulas import Formula, Operand
from fitline.features.imputation import ImputedRows, Imputer, Span
from fitline.features.levels import Levels
from fitline.features.sql_row import Sql, SqlRow
from fitline.features.terms import Entries, Term
from fitline.features.training import TrainingColumns
from fitline.notices import RowNotice
from fitline.stored import Tuple

Cell: TypeAlias = Annotated[Tuple[NonNegativeInt], Field(min_length=2, max_length=2)]  # the codes of its two levels

MOST_COMBINATIONS = 100_000  # seen or not
_FEW_COMBINATIONS = 1000  # so many are fitted however few rows each has


class Cross(SparseEncoder, frozen=True):
    """The cells of a table that has a row for each level of `first`, and a column for each of `second`.

    Any other combination gets no interaction: it is the sum of its row's and its column's average effect. Unlike a
    coefficient of zero, that is the same whichever levels are the references.
    """

    kind: Literal["cross"] = "cross"
    first: Factor
    second: Factor
    cells: Tuple[Cell] = Field(min_length=1)
    shares: Tuple[PositiveFloat]  # of the rows, for each cell
    relative: Tuple[bool] = Field(min_length=2, max_length=2)  # for each factor, whether it has a reference level here

    @model_validator(mode="after")
    def _fits_its_factors(self) -> Self:
        height, width = self._shape
        is_inside = all(row < height and column < width for row, column in self.cells)
        if not is_inside or len(self.shares) != len(self.cells) or height * width > MOST_COMBINATIONS:
            raise ValueError("cells do not fit their factors or their shares")
        return self

    @classmethod
    def learn(cls, training: TrainingColumns) -> list[Self]:
        """The products of two factors in the option `terms`.

        As in R, a factor has a reference here if the other one's levels have their own effects already.
        """
        formulas = training.products(factors=2)
        if not formulas:
            return []
        with_effects = {Operand(category.column) for category in Category.learn(training)}
        with_effects |= {Operand(calendar.column, calendar.cycle) for calendar in Calendar.learn(training)}
        encoders = []
        for formula in formulas:
            first, second = formula.operands
            encoders.append(cls._measured(training, formula, relative=(second in with_effects, first in with_effects)))
            with_effects |= {first, second}
        return encoders

    @classmethod
    def _measured(cls, training: TrainingColumns, formula: Formula, relative: tuple[bool, bool]) -> Self:
        first, second = map(training.factor, formula.operands)
        combinations = len(first.labels) * len(second.labels)
        if combinations > MOST_COMBINATIONS:
            sizes = f"{len(first.labels):,} × {len(second.labels):,}"
            raise _too_large(formula, f"{sizes} combinations, and the limit is {MOST_COMBINATIONS:,}")

        usable = training.usable
        totals = usable.blocks.reduce(partial(_weight_of_each_cell, first, second, training.imputer, training.weights))
        seen = np.flatnonzero(totals)
        if len(seen) > max(_FEW_COMBINATIONS, usable.rows / 2):
            raise _too_large(formula, f"{len(seen):,} combinations in {usable.rows:,} rows, so they hardly repeat")
        columns, rows = np.divmod(seen, len(first.labels))
        cells = tuple(zip(rows.tolist(), columns.tolist(), strict=True))
        shares = totals[seen] / totals.sum()
        return cls(first=first, second=second, cells=cells, shares=tuple(shares), relative=relative)

    @property
    def _shape(self) -> tuple[int, int]:
        return len(self.first.labels), len(self.second.labels)

    @cached_property
    def _code_of_cell(self) -> Codes:
        """-1 where there is no cell. The last row and the last column are for unseen levels."""
        height, width = self._shape
        codes = np.full((height + 1, width + 1), -1, np.int32)
        rows, columns = np.array(self.cells).T
        codes[rows, columns] = np.arange(len(self.cells))
        return codes

    def terms(self, spans: Mapping[str, Span]) -> list[Term]:
        first, second = self.first, self.second
        first_names, second_names = first.names(), second.names()
        first_is_relative, second_is_relative = self.relative
        return [
            Term(
                f"{first_names[row]}*{second_names[column]}",
                tuple(dict.fromkeys([first.column, second.column])),  # two cycles may be of one date
                "indicator",
                stage="calendar product" if first.cycle or second.cycle else "extra",
                factor=f"{first.name}*{second.name}",
                reference=(first_is_relative and row == 0) or (second_is_relative and column == 0),
            )
            for row, column in self.cells
        ]

    def encode(self, rows: ImputedRows) -> Entries:
        """A row that is in no cell has two entries, one for each of its levels."""
        first_codes, second_codes = self.first.codes(rows), self.second.codes(rows)
        codes = self._code_of_cell[first_codes, second_codes]
        unseen = codes < 0
        if not np.count_nonzero(unseen):
            return Entries(codes)
        if rows.notices is not None:
            rows.notices.extend(self._notices(unseen, first_codes, second_codes))

        first_start = len(self.cells)
        second_start = first_start + len(self.first.labels) + 1
        pairs = np.column_stack([np.where(unseen, first_start + first_codes, codes), second_start + second_codes])
        is_entry = np.column_stack([np.ones(len(codes), bool), unseen])
        starts = np.concatenate([[0], is_entry.sum(axis=1).cumsum()])
        return Entries(pairs[is_entry], starts=starts)

    def sql(self, row: SqlRow, by_code: Vector) -> Sql:
        of_first, of_second = np.split(by_code[len(self.cells) :], [len(self.first.labels) + 1])
        codes = self._code_of_cell
        table = np.where(codes < 0, np.add.outer(of_first, of_second), by_code[codes])
        return row.by_levels(self.first, self.second, table)

    def _notices(self, unseen: Mask, first_codes: Codes, second_codes: Codes) -> list[RowNotice]:
        for factor, codes in ((self.first, first_codes), (self.second, second_codes)):
            if not factor.cycle:  # an unseen label has its own notice
                unseen = unseen & (codes < len(factor.labels))
        if not unseen.any():
            return []
        message = (
            f"'{self.first.name}' and '{self.second.name}' hold a combination that training never saw, "
            "so the average effect of each stands in."
        )
        return [RowNotice("unseen_category", self.first.column, unseen, message)]

    def by_code(self, by_term: Matrix) -> Matrix:
        """The cells, then the levels of `first` and an unseen one, then the same of `second`."""
        rows, columns = np.array(self.cells).T
        of_first, of_second = additive_fit(rows, columns, self._shape, np.array(self.shares), by_term)
        unseen_first = np.array(self.first.shares) @ of_first
        unseen_second = np.array(self.second.shares) @ of_second
        return np.vstack([by_term, of_first, unseen_first, of_second, unseen_second])

    def stand_ins(self, by_term: Matrix, absent: Mask, shares: Vector) -> Matrix:
        rows, columns = np.array(self.cells).T
        of_first, of_second = additive_fit(rows, columns, self._shape, shares, by_term)
        return np.asarray(of_first[rows[absent]] + of_second[columns[absent]])

    def levels(self) -> list[Levels]:
        return [factor for factor in (self.first, self.second) if not factor.cycle]

    def level_shares(self) -> tuple[float, ...]:
        return self.shares


def _weight_of_each_cell(first: Factor, second: Factor, imputer: Imputer, weights: str | None, rows: Rows) -> Vector:
    """In R's order, where the first factor changes fastest."""
    imputed = imputer.fill(rows)
    cells = first.codes(imputed) + len(first.labels) * second.codes(imputed)
    row_weights = rows.number(weights) if weights else None
    return np.bincount(cells, row_weights, minlength=len(first.labels) * len(second.labels)).astype(float)


def _too_large(formula: Formula, size: str) -> InvalidOption:
    message = f"terms: '{formula.name}' has {size}. Group the rare labels, or leave the product out."
    return InvalidOption(message, formula.columns[0])
