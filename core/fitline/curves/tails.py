"""A long tail goes on for a way past the training rows, since some new rows are sure to lie there.

Where effects add, holding such a row at the last knot would miss by far more than a straight model does.
"""

from dataclasses import dataclass

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.features.axes import NumberAxis

_TAIL_SHARE = 0.05  # of the rows
_LONG = 1.5  # a tail's length over the distance from the median to its start. A normal sample's is about 1
_REACH = 4  # how many more of its own lengths a long tail goes on


@dataclass(frozen=True)
class Tails:
    """How far each end of a number's axis goes on. That is 0 for an end that has no long tail."""

    axis: NumberAxis
    middle: int  # the knot nearest to the median
    below: float
    above: float

    @classmethod
    def of(cls, axis: NumberAxis, positions: Vector) -> "Tails":
        places = np.quantile(positions, [_TAIL_SHARE, 0.5, 1 - _TAIL_SHARE])
        low, median, high = np.interp(places, np.arange(axis.nodes), axis.knots)
        below = _reach(low - axis.knots[0], median - low)
        above = _reach(axis.knots[-1] - high, high - median)
        return cls(axis, round(places[1]), below, above)

    @property
    def longer_axis(self) -> NumberAxis:
        knots = self.axis.knots
        first = (knots[0] - self.below,) if self.below else ()
        last = (knots[-1] + self.above,) if self.above else ()
        return NumberAxis(term=self.axis.term, knots=(*first, *knots, *last))

    def held(self, values: Matrix, dimension: int) -> Matrix:
        """Values at the nodes, which run along this dimension, with each end's repeated for its new node."""
        widths = [(0, 0)] * values.ndim
        widths[dimension] = (1 if self.below else 0, 1 if self.above else 0)
        return np.pad(values, widths, mode="edge")

    def continued(self, curves: Matrix) -> Matrix:
        """Curves shaped (outputs, nodes, 1), with a value for each new node."""
        longer = self.held(curves, 1)
        longer[:, 0] -= self.below * self._slope(curves, end=0, neighbour=1)
        longer[:, -1] += self.above * self._slope(curves, end=-1, neighbour=-2)
        return longer

    def _slope(self, curves: Matrix, end: int, neighbour: int) -> Matrix:
        """The last stretch has few rows. So its slope counts only as far as that from the median bears it out."""
        knots = self.axis.knots
        inner = neighbour if knots[self.middle] == knots[end] else self.middle
        last = (curves[:, end] - curves[:, neighbour]) / (knots[end] - knots[neighbour])
        overall = (curves[:, end] - curves[:, inner]) / (knots[end] - knots[inner])
        return np.asarray(last.clip(np.minimum(overall, 0), np.maximum(overall, 0)))


def _reach(tail: float, shoulder: float) -> float:
    """A flag or a mostly empty column has no shoulder, and its few other values are no tail."""
    return float(_REACH * tail) if tail > _LONG * shoulder > 0 else 0.0
