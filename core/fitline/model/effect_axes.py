"""The values of each variable at which an effect is shown, and how users would write them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from fitline.arrays import Vector
from fitline.data.cells import write_date
from fitline.features.axes import NumberAxis
from fitline.features.cycles import PHASE_NAMES
from fitline.features.encoders.calendar import Calendar
from fitline.features.encoders.gaps import Gaps
from fitline.features.encoders.ordered import Ordered
from fitline.features.encoders.spline import Spline
from fitline.features.encoders.text import Text
from fitline.features.imputation import Span
from fitline.model.distributions import Distribution
from fitline.model.file import Model
from fitline.model.parts import Variable

Cell: TypeAlias = float | str | None
Kind: TypeAlias = Literal["number", "date", "cycle", "ordered", "category", "text"]

MOST_LEVELS = 1000
MOST_WORDS = 100
MOST_DATES = 400
_EVEN_STEPS = 24
_STEPS_A_BIN = 3
_LEAST_DAYS_TO_ROUND = 60  # over fewer, a trend is shown at whole minutes and not at whole days


@dataclass(frozen=True)
class Ticks:
    """`at` is as in `Points`, and rises but for a gap, which is last."""

    variable: Variable
    kind: Kind
    at: Vector
    cells: list[Cell]  # the same, as a row would hold them
    shares: Vector | None = None  # of the training rows, at each level
    left_out: int = 0  # rare levels, or weak words

    @property
    def is_continuous(self) -> bool:
        return self.kind in ("number", "date")

    @property
    def has_two_values(self) -> bool:
        """Or fewer, of a number. Nothing lies between them, so they are shown as levels."""
        return self.is_continuous and len(self.at[~np.isnan(self.at)]) <= 2


class TickChooser:
    """Chooses the ticks of one model's variables."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._predictor = model.predictor
        blueprint = model.predictor.blueprint
        self._blueprint = blueprint
        self.spans = {span.column: span for span in blueprint.spans}
        self._levels = blueprint.levels
        self._texts = {each.column: index for index, each in enumerate(blueprint.sparse) if isinstance(each, Text)}
        self._ordered = {each.column for each in blueprint.dense if isinstance(each, Ordered)}
        self._splines = {each.column: each.knots for each in blueprint.dense if isinstance(each, Spline)}
        self._with_gaps = {column for each in blueprint.dense if isinstance(each, Gaps) for column in each.columns}
        self._lines = {blueprint.terms[line].columns[0]: line for line in blueprint.lines}

    def choose(self, variable: Variable, most: int = MOST_LEVELS) -> Ticks:
        """No more than `most`."""
        column = variable.column
        if variable.cycle:
            return self.given(variable, np.arange(len(PHASE_NAMES[variable.cycle]), dtype=float))
        if column in self._texts:
            return self._strongest_words(variable)
        if column in self._levels:
            shares = np.array(self._levels[column].shares)
            commonest = np.argsort(-shares, kind="stable")[:most]
            return self.given(variable, np.sort(commonest).astype(float))
        at = self._numbers(self.spans[column])
        if len(at) >= most:
            at = at[np.linspace(0, len(at) - 1, most - 1).round().astype(np.intp)]
        return self.given(variable, self._with_any_gap(column, at))

    def phases(self, variable: Variable, encoder: int) -> Ticks:
        """Those that training saw, of the cycle that this sparse encoder has."""
        calendar = self._blueprint.sparse[encoder]
        assert isinstance(calendar, Calendar)
        return replace(self.given(variable, np.array(calendar.phases, float)), shares=np.array(calendar.shares))

    def whole_dates(self, column: str, by_the_hour: bool) -> Ticks:
        """For a date with its cycles: every day or hour, or as many as `MOST_DATES` of them."""
        span = self.spans[column]
        a_day = 24 if by_the_hour else 1
        steps = np.linspace(span.low, span.high, MOST_DATES)
        at = np.unique((np.round(steps * a_day) / a_day).clip(span.low, span.high))
        return self.given(Variable(column), self._with_any_gap(column, at))

    def given(self, variable: Variable, at: Vector) -> Ticks:
        column = variable.column
        if variable.cycle:
            return Ticks(variable, "cycle", at, [PHASE_NAMES[variable.cycle][int(code)] for code in at])
        if levels := self._levels.get(column):
            codes = at.astype(np.intp)
            cells: list[Cell] = [levels.labels[code] for code in codes]
            kind: Kind = "ordered" if column in self._ordered else "category"
            return Ticks(variable, kind, at, cells, np.array(levels.shares)[codes], len(levels.labels) - len(at))
        is_date = self.spans[column].date
        write = write_date if is_date else float
        cells = [None if math.isnan(value) else write(value) for value in at.tolist()]
        return Ticks(variable, "date" if is_date else "number", at, cells)

    def distribution(self, column: str) -> Distribution | None:
        return self._distributions.get(column)

    @cached_property
    def _distributions(self) -> dict[str, Distribution]:
        kept = self._model.distributions.inputs if self._model.distributions else ()
        return dict(zip((column.name for column in self._model.inputs), kept, strict=False))

    def _with_any_gap(self, column: str, at: Vector) -> Vector:
        return np.append(at, np.nan) if column in self._with_gaps else at

    def _strongest_words(self, variable: Variable) -> Ticks:
        index = self._texts[variable.column]
        span, text = self._blueprint.sparse_slices[index], self._blueprint.sparse[index]
        assert isinstance(text, Text)
        sizes = abs(self._predictor.table[span]).max(axis=1) * self._predictor.deviations[span]
        codes = np.sort(np.argsort(-sizes, kind="stable")[:MOST_WORDS])
        words: list[Cell] = [text.words[code] for code in codes]
        return Ticks(variable, "text", codes.astype(float), words, left_out=len(text.words) - len(codes))

    def _numbers(self, span: Span) -> Vector:
        """A curve's own knots. Otherwise even steps, and more of them where the rows are."""
        if span.column in self.knots:
            return self.knots[span.column]
        if span.low >= span.high or self._has_two_values(span):
            return np.unique([span.low, span.high])
        distribution = self.distribution(span.column)
        inner = [*(distribution.edges if distribution else ()), *self._splines.get(span.column, ())]
        edges = np.unique([span.low, *inner, span.high])
        within_bins = np.linspace(edges[:-1], edges[1:], _STEPS_A_BIN, endpoint=False).ravel()
        steps = np.append(np.linspace(span.low, span.high, _EVEN_STEPS + 1), within_bins)
        return np.unique([span.low, *_rounded(steps, span).clip(span.low, span.high), span.high])

    @cached_property
    def knots(self) -> dict[str, Vector]:
        """Of each column that has a curve."""
        curves = self._predictor.curves
        if curves is None:
            return {}
        axes = [curves.axes[surface.axes[0]] for surface in curves.surfaces if len(surface.axes) == 1]
        knots = {}
        for axis in axes:
            if isinstance(axis, NumberAxis):
                term = self._blueprint.terms[axis.term]
                values = np.array(axis.knots) + self._blueprint.shift[axis.term]
                knots[term.columns[0]] = np.unique(values.clip(term.low, term.high))  # a long tail's go beyond the rows
        return knots

    def _has_two_values(self, span: Span) -> bool:
        """Only then is the variance as large as a mean and a range allow (Bhatia and Davis)."""
        line = self._lines.get(span.column)
        if line is None:
            return False
        mean = self._predictor.means[line] + self._blueprint.shift[line]
        largest = math.sqrt(max(mean - span.low, 0)) * math.sqrt(max(span.high - mean, 0))
        return math.isclose(self._predictor.deviations[line], largest, rel_tol=1e-9)


def _rounded(steps: Vector, span: Span) -> Vector:
    """Short to write, yet still apart."""
    reach = span.high - span.low
    if span.date:
        a_day = 1 if reach >= _LEAST_DAYS_TO_ROUND else 24 * 60
        return np.round(steps * a_day) / a_day
    digits = 4 + max(math.ceil(math.log10(max(abs(span.low), abs(span.high)) / reach)), 0)
    return np.array([float(f"{step:.{digits}g}") for step in steps])
