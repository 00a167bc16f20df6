"""A curved model's surfaces. A curve is a CASE with a line for each stretch; a pair is an array of its nodes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.features.axes import Axis, LevelAxis
from fitline.features.blueprint import Blueprint
from fitline.features.curves import Curves
from fitline.features.encoders.calendar import Calendar
from fitline.features.levels import Levels
from fitline.features.sql_row import Sql, Value
from fitline.sql.row import Row


class _Place(NamedTuple):
    """Where a row is on an axis."""

    node: Sql  # at or before it
    fraction: Sql | None  # of the way to the next; a level is on its node


class Surfaces:
    def __init__(self, curves: Curves, blueprint: Blueprint, dense: Sequence[Sql], row: Row) -> None:
        """`dense` holds the dense terms, less their shifts."""
        self._curves = curves
        self._blueprint = blueprint
        self._dense = dense
        self._row = row
        self._places = [self._place(axis) for axis in curves.axes]

    def effects(self) -> Iterator[tuple[str, list[Sql]]]:
        """Each surface's name, and its value for each output."""
        for surface in self._curves.surfaces:
            axes = [self._curves.axes[axis] for axis in surface.axes]
            name = " with ".join(map(self._name, axes))
            grids = self._curves.values(surface).transpose(2, 0, 1)
            if len(axes) == 1:
                yield name, [self._curve(axes[0], grid[:, 0]) for grid in grids]
            else:
                down, across = (self._places[axis] for axis in surface.axes)
                yield name, [self._pair(name, down, across, grid) for grid in grids]

    def _curve(self, axis: Axis, values: Vector) -> Sql:
        """Straight between the knots, and level beyond them."""
        row = self._row
        if isinstance(axis, LevelAxis):
            return row.by_level(self._levels(axis), values[axis.position_of_each_code().astype(np.intp)])
        x = self._dense[axis.term - 1]
        knots = axis.knots
        slopes = np.diff(values) / np.diff(knots)
        branches: list[tuple[Value, Value]] = [(row.sql("x <= knot", x=x, knot=knots[0]), values[0])]
        for start, end, height, slope in zip(knots, knots[1:], values, slopes, strict=False):
            line = row.sql("height + slope * (x - knot)", x=x, knot=start, height=height, slope=slope)
            branches.append((row.sql("x < knot", x=x, knot=end), line))
        branches.append((row.sql("x >= knot", x=x, knot=knots[-1]), values[-1]))
        return row.dialect.case(None, branches)

    def _place(self, axis: Axis) -> _Place:
        row, name = self._row, self._name(axis)
        position = row.named("positions", f"position of {name}", self._curve(axis, np.arange(axis.nodes, dtype=float)))
        if isinstance(axis, LevelAxis):
            return _Place(row.named("nodes", f"node of {name}", row.sql("CAST(p AS INT)", p=position)), None)
        before = row.sql("CASE WHEN p >= n THEN n ELSE FLOOR(p) END", p=position, n=axis.nodes - 2)
        node = row.named("nodes", f"node of {name}", row.sql("CAST(node AS INT)", node=before))
        return _Place(node, row.named("nodes", f"fraction of {name}", row.sql("p - node", p=position, node=before)))

    def _pair(self, name: str, down: _Place, across: _Place, grid: Matrix) -> Sql:
        """Between the four nodes around the row. The grid has a name, so that it is written only once."""
        row, dialect = self._row, self._row.dialect
        width = grid.shape[1]
        first = row.sql("i * width + j", i=down.node, width=width, j=across.node)
        nodes, start = dialect.near(dialect.array(grid), first, width + 2)
        nodes = row.named("grids", f"grid of {name}", nodes)

        def corner(offset: int) -> Sql:
            index = start + offset if isinstance(start, int) else row.sql("i + n", i=start, n=offset)
            return dialect.item(nodes, index)

        def between(start: Sql, end: Sql, place: _Place) -> Sql:
            if place.fraction is None:
                return start
            return row.sql("(1 - f) * a + f * b", f=place.fraction, a=start, b=end)

        top = between(corner(0), corner(1), across)
        bottom = between(corner(width), corner(width + 1), across)
        return between(top, bottom, down)

    def _levels(self, axis: LevelAxis) -> Levels:
        encoder = self._blueprint.sparse[axis.encoder]
        return encoder.factor if isinstance(encoder, Calendar) else encoder.levels()[0]

    def _name(self, axis: Axis) -> str:
        term = self._blueprint.terms[axis.term]
        return term.factor or term.name
