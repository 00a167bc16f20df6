"""Which terms and surfaces make up each effect. Most effects are one part; a date has its trend and its cycles."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from fitline.features.axes import Axis, LevelAxis
from fitline.features.blueprint import Blueprint
from fitline.features.curves import Curves, Surface
from fitline.features.cycles import Cycle
from fitline.features.encoders import Sparse
from fitline.features.encoders.calendar import Calendar
from fitline.features.encoders.cross import Cross
from fitline.features.encoders.slopes import Slopes
from fitline.features.terms import Term

Columns: TypeAlias = tuple[str, ...]  # of one effect, in sort order


class Variable(NamedTuple):
    """What a part varies with: a column as it is, or one cycle of a date."""

    column: str
    cycle: Cycle | None = None

    @property
    def name(self) -> str:
        return f"{self.column} ({self.cycle})" if self.cycle else self.column


Variables: TypeAlias = tuple[Variable, ...]


@dataclass
class Part:
    """All of a model that varies with one variable, or with the same two."""

    variables: Variables
    dense: list[int] = field(default_factory=list)  # terms
    sparse: list[int] = field(default_factory=list)  # encoders
    surfaces: list[Surface] = field(default_factory=list)


def parts_of_effects(blueprint: Blueprint, curves: Curves | None) -> dict[Columns, list[Part]]:
    parts: dict[Variables, Part] = {}

    def part_of(variables: Sequence[Variable]) -> Part:
        ordered = tuple(sorted(set(variables), key=lambda variable: (variable.column, variable.cycle or "")))
        return parts.setdefault(ordered, Part(ordered))

    for term in range(1, 1 + blueprint.dense_width):
        part_of(as_variables(blueprint.terms[term].columns)).dense.append(term)
    for index, encoder in enumerate(blueprint.sparse):
        part_of(_variables_of_encoder(encoder)).sparse.append(index)
    if curves:
        for surface in curves.surfaces:
            of_axes = [variable_of_axis(blueprint, curves.axes[axis]) for axis in surface.axes]
            part_of(of_axes).surfaces.append(surface)

    effects: dict[Columns, list[Part]] = {}
    for variables, part in parts.items():
        columns = tuple(dict.fromkeys(variable.column for variable in variables))
        effects.setdefault(columns, []).append(part)
    return effects


def terms_of_effects(terms: Sequence[Term]) -> dict[Columns, list[int]]:
    """The terms of each effect that has any. The intercept is in none."""
    effects: dict[Columns, list[int]] = {}
    for index, term in enumerate(terms[1:], start=1):
        effects.setdefault(effect_of(term), []).append(index)
    return effects


def effect_of(term: Term) -> Columns:
    return term.columns if len(term.columns) == 1 else tuple(sorted(set(term.columns)))


def as_variables(columns: Columns) -> Variables:
    return tuple(Variable(column) for column in columns)


def variable_of_axis(blueprint: Blueprint, axis: Axis) -> Variable:
    if isinstance(axis, LevelAxis):
        return _variables_of_encoder(blueprint.sparse[axis.encoder])[0]
    return Variable(blueprint.terms[axis.term].columns[0])


def _variables_of_encoder(encoder: Sparse) -> list[Variable]:
    match encoder:
        case Cross():
            return [Variable(factor.column, factor.cycle) for factor in (encoder.first, encoder.second)]
        case Slopes():
            return [Variable(encoder.number), Variable(encoder.column, encoder.cycle)]
        case Calendar():
            return [Variable(encoder.column, encoder.cycle)]
    return [Variable(encoder.column)]
