"""A model's effects, each worked out over a grid of its columns' values. Replies, charts and sentences share these."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.arrays import Matrix
from fitline.errors import InvalidOption
from fitline.model.effect_axes import TickChooser, Ticks
from fitline.model.effect_values import Evaluator
from fitline.model.file import Model
from fitline.model.pair_shares import MOST_ON_A_SIDE
from fitline.model.parts import Columns, Part, Variable, Variables, as_variables, parts_of_effects
from fitline.model.results import Effect
from fitline.notices import listing


@dataclass(frozen=True)
class Profile:
    """An effect, or one part of it, at every combination of the ticks of one variable or two."""

    axes: tuple[Ticks, ...]
    effects: Matrix  # by the first axis, by any second, and then by output
    margins: Matrix  # half the width of the 95% band, or NaN
    shares: Matrix | None  # of the training rows, at each level or nearest to each point of a pair


class Profiles:
    """Of one model. Each is worked out only when it is asked for."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.chooser = TickChooser(model)
        self._evaluate = Evaluator(model.predictor, model.covariances)
        self._parts = parts_of_effects(model.predictor.blueprint, model.predictor.curves)
        self._pair_shares = {pair.variables: pair for pair in model.pair_shares}

    @cached_property
    def ranked(self) -> dict[Columns, Effect | None]:
        """In the order of the model's `effects`. If it has none, as its terms are ordered, with no importance."""
        measured = {tuple(effect["columns"]): effect for effect in self.model.effects}
        return {columns: measured.get(columns) for columns in (*measured, *self._parts)}

    def find(self, columns: list[str]) -> Columns:
        """The effect of these columns, in either order."""
        wanted = tuple(sorted(columns))
        if wanted not in self._parts:
            asked = " × ".join(columns)
            known = [" × ".join(each) for each in self.ranked]
            raise InvalidOption(f"The model has no effect of {listing([asked])}. It has those of {listing(known)}.")
        return wanted

    def whole(self, columns: Columns) -> Profile:
        """With a date, this is the sum of its trend and its cycles on each of some dates."""
        parts = self._parts[columns]
        cycles = {variable.cycle for part in parts for variable in part.variables} - {None}
        if cycles and len(columns) == 1:
            dates = self.chooser.whole_dates(columns[0], by_the_hour="hour" in cycles)
            return self._profile(columns, parts, (dates,), None)
        return self._over(columns, parts, as_variables(columns))

    def parts(self, columns: Columns) -> list[Profile]:
        """They add up to the whole. Only an effect with a date can have more than one."""
        parts = sorted(self._parts[columns], key=lambda part: len(part.variables))
        return [self._over(columns, [part], part.variables) for part in parts]

    def has_cycles(self, columns: Columns) -> bool:
        return any(variable.cycle for part in self._parts[columns] for variable in part.variables)

    def _over(self, columns: Columns, parts: list[Part], variables: Variables) -> Profile:
        if len(variables) == 1:
            ticks = self._alone(variables[0], parts)
            return self._profile(columns, parts, (ticks,), ticks.shares)
        if pair := self._pair_shares.get(variables):
            sides = zip(variables, pair.sides, strict=True)
            axes = tuple(self.chooser.given(variable, np.array(side.at)) for variable, side in sides)
            return self._profile(columns, parts, axes, pair.shares)
        axes = tuple(self.chooser.choose(variable, MOST_ON_A_SIDE) for variable in variables)
        return self._profile(columns, parts, axes, None)

    def _alone(self, variable: Variable, parts: list[Part]) -> Ticks:
        if variable.cycle is None:
            return self.chooser.choose(variable)
        return self.chooser.phases(variable, parts[0].sparse[0])

    def _profile(self, columns: Columns, parts: list[Part], axes: tuple[Ticks, ...], shares: Matrix | None) -> Profile:
        grids = np.meshgrid(*(ticks.at for ticks in axes), indexing="ij")
        points = {ticks.variable: grid.ravel() for ticks, grid in zip(axes, grids, strict=True)}
        effects, margins = self._evaluate(columns, parts, points)
        shape = (*grids[0].shape, -1)
        return Profile(axes, effects.reshape(shape), margins.reshape(shape), shares)
