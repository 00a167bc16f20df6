"""Choosing a penalty by cross-validation, along a path from strong to weak on which each fit starts from the last."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from core.arrays import Vector
from core.dataset import Dataset
from core.fitting import Start, fit_penalised, penalised_terms
from core.losses import Squared
from core.problem import GramProblem, Penalty, pose

Strength: TypeAlias = float | Literal["auto"]

_PATH_TOL = 1e-5  # far finer than the differences between neighbouring penalties


@dataclass
class Tuner:
    """Picks the penalty for the whole data, or for the data without one fold, never looking at that fold."""

    data: Dataset
    l1: Strength
    l2: Strength
    folds: int

    def __post_init__(self) -> None:
        self._paths: dict[frozenset[int], list[Start]] = {}
        self._terms = penalised_terms(self.data)
        probe = pose(self.data, self._terms, Penalty(1, 1))
        # Every split is tried where that is quick. On a large table one split is as good, and five times cheaper.
        work = probe.size**3 / 100 if isinstance(probe, GramProblem) else self.data.moments.rows * probe.size
        self._thorough = work < 300_000
        held = probe.ridge > 0
        if self.l1 == "auto":  # from the least penalty that keeps every term at zero
            top = (abs(probe.at(probe.null).gradient)[held] / probe.lasso[held]).max(initial=1e-12)
            self._grid = _descending(top, decades=4, per_decade=8 if self._thorough else 4)
        else:  # from far above the curvature of the loss
            top = max(30 * (probe.diagonal(probe.null)[held] / probe.ridge[held] - 1).sum(), 1e-6)
            self._grid = _descending(top, decades=11, per_decade=2)

    def _penalty(self, strength: float) -> Penalty:
        l1 = strength if self.l1 == "auto" else self.l1
        if self.l2 != "auto":
            return Penalty(l1, self.l2)
        if self.l1 == "auto" and isinstance(self.data.loss, Squared):  # equal parts, for a target of unit variance
            sums = self.data.moments
            variance = sums.outcome_squares / sums.weight - (sums.cross[0, 0] / sums.weight) ** 2
            return Penalty(l1, strength / variance**0.5 if variance > 0 else strength)
        return Penalty(l1, strength)

    def choose(self, without: int | None, progress: Callable[[float], None]) -> tuple[Penalty, Start]:
        """The penalty with the least held-out loss, and a fit near it that saw nothing of the fold `without`."""
        outer = frozenset(() if without is None else [without])
        inner = [fold for fold in range(self.folds) if fold not in outer]
        if not self._thorough:  # neighbours pair up, so that one path serves both
            inner = [inner[0] if without is None or without ^ 1 not in inner else without ^ 1]
        if self.folds - len(outer) < 2:  # nothing to hold out
            return self._penalty(self._grid[len(self._grid) // 3]), self._fit(outer, len(self._grid) // 3)
        held_out = {fold: pose(self.data.only(fold), self._terms, Penalty(1, 1)) for fold in inner}
        losses: list[float] = []
        while len(losses) < len(self._grid) and not self._past_the_best(losses):
            progress(len(losses) / len(self._grid))
            fits = {fold: self._fit(outer | {fold}, len(losses)) for fold in inner}
            losses.append(sum(rows.total_loss(fits[fold].coefficients) for fold, rows in held_out.items()))
        best = int(np.argmin(losses))
        strength = self._grid[best]
        if 0 < best < len(losses) - 1:  # the bottom of the parabola through the best and its neighbours
            before, at, after = losses[best - 1 : best + 2]
            strength *= (self._grid[1] / self._grid[0]) ** ((before - after) / (2 * (before - 2 * at + after)))
        return self._penalty(float(strength)), self._fit(outer | {inner[0]}, best)

    def _past_the_best(self, losses: list[float]) -> bool:
        if len(losses) < 4:
            return False
        best, gained = int(np.argmin(losses)), losses[0] - min(losses)
        clear = gained > 0.05 * abs(losses[0]) and not self._thorough
        return len(losses) - best > (1 if clear else 4) or abs(losses[-2] - losses[-1]) < 1e-7 * gained

    def _fit(self, without: frozenset[int], index: int) -> Start:
        path = self._paths.setdefault(without, [])
        while len(path) <= index:
            penalty, last = self._penalty(self._grid[len(path)]), path[-1] if path else None
            path.append(fit_penalised(self.data.excluding(without), penalty, _PATH_TOL, last).start)
            if last:  # only the newest curvature is of use, and each is large
                path[-2] = Start(last.coefficients, None)
        return path[index]


def _descending(top: float, decades: int, per_decade: int) -> Vector:
    """Round values from just above `top`. They are round so that held-out rows, which moved `top`, do not move them."""
    return np.asarray(10 ** ((np.ceil(np.log10(top) * per_decade) - np.arange(decades * per_decade + 1)) / per_decade))
