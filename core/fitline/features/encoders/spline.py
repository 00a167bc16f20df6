"""`spline(x)`: a natural cubic spline, which fits the same values as R's `splines::ns`.

The line `x` is a term already. Each inner knot adds one: the natural spline that is 1 at that knot and 0 at the others.
So its coefficient is the height of the curve there, above the straight line that joins the curve's two ends.
"""

from collections.abc import Mapping
from functools import cached_property, partial, reduce
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from fitline.arrays import Matrix, Vector
from fitline.data.cells import write_date
from fitline.data.rows import Rows
from fitline.features.encoder import DenseEncoder
from fitline.features.formulas import MOST_SPLINE_DF
from fitline.features.imputation import ImputedRows, Imputer, Span
from fitline.features.knots import place_knots
from fitline.features.sql_row import Sql, SqlRow
from fitline.features.terms import Term
from fitline.features.training import TrainingColumns, check_magnitude
from fitline.stored import Tuple


class Spline(DenseEncoder, frozen=True):
    """The first and last knots are the ends of the training range. Beyond them, every term goes on as a line."""

    kind: Literal["spline"] = "spline"
    column: str
    knots: Tuple[float] = Field(min_length=3, max_length=MOST_SPLINE_DF + 1)
    lows: Tuple[float]  # of each term in training
    highs: Tuple[float]

    @model_validator(mode="after")
    def _has_a_term_for_each_inner_knot(self) -> Self:
        if any(left >= right for left, right in pairwise(self.knots)):
            raise ValueError("knots do not rise")
        if not len(self.lows) == len(self.highs) == len(self.knots) - 2:
            raise ValueError("ranges do not fit the knots")
        return self

    @classmethod
    def learn(cls, training: TrainingColumns) -> list[Self]:
        encoders = []
        for column, df in training.splines.items():
            knots = place_knots(training.usable, column, df)
            imputer = Imputer([training.spans[column]])
            extremes = np.array(training.usable.blocks.gather(partial(_extremes, Pieces(knots), imputer)))
            lows = extremes[:, 0].min(axis=0)
            highs = extremes[:, 1].max(axis=0)
            check_magnitude(f"spline({column})", column, 0, np.nan_to_num(highs - lows, nan=np.inf).max())
            encoders.append(cls(column=column, knots=tuple(knots), lows=tuple(lows), highs=tuple(highs)))
        return encoders

    @cached_property
    def pieces(self) -> "Pieces":
        return Pieces(np.array(self.knots))

    def terms(self, spans: Mapping[str, Span]) -> list[Term]:
        places = _written(self.knots, spans[self.column].date)[1:-1]
        return [
            Term(f"spline({self.column} at {place})", (self.column,), "spline", low, high)
            for place, low, high in zip(places, self.lows, self.highs, strict=True)
        ]

    def encode(self, rows: ImputedRows) -> Matrix:
        return self.pieces.evaluate(rows.number(self.column))

    def sql(self, row: SqlRow) -> list[Sql]:
        pieces = self.pieces
        x = row.number(self.column)
        passed = [row.sql("CAST(x >= knot AS INT)", x=x, knot=knot) for knot in self.knots]
        count = reduce(lambda a, b: row.sql("a + b", a=a, b=b), passed)
        piece = row.named("parts", f"piece of spline({self.column})", count)
        places = {
            number: row.sql("(x - origin) / width", x=x, origin=start, width=width)
            for number, (start, width) in enumerate(zip(pieces.starts, pieces.widths, strict=True))
        }
        t = row.named("places", f"place in spline({self.column})", row.case(piece, places))

        def polynomial(c: Vector) -> Sql:
            return row.sql("((c3 * t + c2) * t + c1) * t + c0", t=t, c0=c[0], c1=c[1], c2=c[2], c3=c[3])

        by_term = pieces.coefficients.transpose(1, 2, 0)
        return [row.case(piece, dict(enumerate(map(polynomial, by_piece)))) for by_piece in by_term]


class Pieces:
    """The terms as polynomials: a line before the first knot, a cubic between each two, and a line after the last.

    In piece i, term j is the sum over p of `coefficients[p, j, i]` * t^p, where t = (x - `starts[i]`) / `widths[i]`.
    """

    @np.errstate(all="ignore")  # knots that are absurdly uneven give terms that are not finite, which are refused
    def __init__(self, knots: Vector) -> None:
        steps = np.diff(knots)
        self.knots = knots
        self.starts = np.append(knots[0], knots)
        self.widths = np.concatenate([steps[:1], steps, steps[-1:]])

        heights = np.eye(len(knots))[1:-1]  # of each term at each knot
        shares = steps / steps.sum()  # a range of 1, so that squares neither overflow nor vanish
        bends = _second_derivatives(shares, heights)
        left = bends[:, :-1] * shares**2  # in t, at each cubic's two ends
        right = bends[:, 1:] * shares**2
        rises = np.diff(heights)

        self.coefficients = np.zeros((4, len(heights), len(self.starts)))
        self.coefficients[..., 1:-1] = heights[:, :-1], rises - left / 3 - right / 6, left / 2, (right - left) / 6
        self.coefficients[1, :, 0] = self.coefficients[1, :, 1]
        self.coefficients[1, :, -1] = rises[:, -1] + left[:, -1] / 6

    @np.errstate(all="ignore")  # an answer that is not finite is refused later
    def evaluate(self, x: Vector) -> Matrix:
        """By Horner's rule. Shaped (rows, terms)."""
        piece = self.knots.searchsorted(x, side="right")
        t = (x - self.starts[piece]) / self.widths[piece]
        values: Matrix = self.coefficients[3].take(piece, axis=1)
        for power in (2, 1, 0):
            values *= t
            values += self.coefficients[power].take(piece, axis=1)
        return values.T


def _second_derivatives(steps: Vector, heights: Matrix) -> Matrix:
    """At each knot, of the natural spline through each row of `heights`: 0 at the ends, and the slope never jumps."""
    equations = np.diag(2 * (steps[:-1] + steps[1:])) + np.diag(steps[1:-1], 1) + np.diag(steps[1:-1], -1)
    slopes = np.diff(heights) / steps
    inner = np.linalg.solve(equations, 6 * np.diff(slopes).T).T
    return np.pad(inner, ((0, 0), (1, 1)))


def _extremes(pieces: Pieces, imputer: Imputer, rows: Rows) -> Matrix:
    """Each term's lowest and highest value in one block, shaped (2, terms)."""
    values = pieces.evaluate(imputer.fill(rows).values[:, 0])
    return np.array([values.min(axis=0, initial=np.inf), values.max(axis=0, initial=-np.inf)])


def _written(knots: tuple[float, ...], are_dates: bool) -> list[str]:
    """Short, but each within a twentieth of the way to its neighbours, and so unlike them."""
    values = np.array(knots)
    steps = np.diff(values)
    tolerances = np.minimum(np.append(np.inf, steps), np.append(steps, np.inf)) / 20
    write = _write_moment if are_dates else _write_number
    return [write(knot, tolerance) for knot, tolerance in zip(knots, tolerances.tolist(), strict=True)]


def _write_number(value: float, tolerance: float) -> str:
    roundings = (float(f"{value:.{digits}g}") for digits in range(3, 18))
    rounded = next(rounded for rounded in roundings if abs(rounded - value) <= tolerance)
    return repr(rounded + 0.0).removesuffix(".0")  # adding 0 turns -0 into 0


def _write_moment(days: float, tolerance: float) -> str:
    for parts_of_a_day in (1, 24, 24 * 60, 24 * 60 * 60, 24 * 60 * 60 * 1000):
        rounded = round(days * parts_of_a_day) / parts_of_a_day
        if abs(rounded - days) <= tolerance:
            return write_date(rounded)
    return f"day {days!r}"
