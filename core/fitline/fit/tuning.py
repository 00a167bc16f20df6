"""Choosing a penalty by cross-validation, along a path on which each fit starts from its neighbour's answer."""

import math
from collections.abc import Callable
from typing import Literal, TypeAlias

from fitline.design.dataset import Dataset
from fitline.fit.single import Start, fit_penalised, penalised_terms
from fitline.solvers.problem import GramProblem, Penalty, pose

Strength: TypeAlias = float | Literal["auto"]

_PATH_TOL = 1e-5  # far finer than the differences between neighbouring penalties


class Tuner:
    """Picks the penalty for the whole data, or for the data without one fold, never looking at that fold.

    The candidates are round numbers, 10^(step / steps per decade), so that held-out rows cannot move them either.
    """

    def __init__(self, data: Dataset, l1: Strength, l2: Strength, folds: int) -> None:
        self.data, self.l1, self.l2, self.folds = data, l1, l2, folds
        self._paths: dict[frozenset[int], dict[int, Start]] = {}
        probe = pose(data, penalised_terms(data), Penalty(1, 1))
        # Every split is tried where that is quick. On a large table one split is as good, and five times cheaper.
        self._thorough = (probe.size**3 / 100 if isinstance(probe, GramProblem) else data.rows * probe.size) < 300_000
        held = probe.ridge > 0
        if l1 == "auto":  # down from the least penalty that keeps every term at zero
            top = (abs(probe.at(probe.null).gradient)[held] / probe.lasso[held]).max(initial=1e-12)
            self._per_decade, bounds = 6 if self._thorough else 4, (top * min(1e-4, 1 / data.rows), top / 20, top)
        else:  # the best is near (total curvature) / rows when signal and noise are of a size
            curvature = max((probe.null_diagonal()[held] / probe.ridge[held] - 1).sum(), 1e-12)
            self._per_decade, bounds = 2, (curvature / data.rows * 1e-4, curvature / data.rows, 30 * curvature)
        self._weakest, self._first, self._strongest = (math.ceil(math.log10(b) * self._per_decade) for b in bounds)

    def choose(self, without: int | None, progress: Callable[[float], None]) -> tuple[Penalty, Start]:
        """The penalty with the least held-out loss, and a start near it that saw nothing of the fold `without`."""
        outer = frozenset(() if without is None else [without])
        inner = [fold for fold in range(self.folds) if fold not in outer]
        if len(inner) < 2:  # nothing to hold out
            return self._penalty(self._first), self._fit(outer, self._first)
        if not self._thorough:  # neighbours pair up, so that one path serves both
            inner = [inner[0] if without is None or without ^ 1 not in inner else without ^ 1]
        held_out = {fold: pose(self.data.only(fold), penalised_terms(self.data), Penalty(1, 1)) for fold in inner}
        losses: dict[int, float] = {}
        step: int | None = self._first
        while step is not None:
            progress(len(losses) / (len(losses) + 4))
            fits = {fold: self._fit(outer | {fold}, step).coefficients for fold in inner}
            losses[step] = sum(rows.total_loss(fits[fold]) for fold, rows in held_out.items())
            best = min(sorted(losses, reverse=True), key=losses.__getitem__)  # of equals, the strongest
            # Between one term's entry and the next, the lasso's curve is flat or even rises a little.
            weakest = self._fit(outer | {inner[0]}, min(losses)).coefficients
            waiting = self.l1 == "auto" and (weakest == 0).mean() > 0.5 and losses[min(losses)] < 1.01 * losses[best]
            step = self._next(losses, best, waiting)
        nudge = 0.0
        if {best - 1, best + 1} <= losses.keys():  # to the bottom of the parabola through the best and its neighbours
            weaker, stronger = losses[best - 1] - losses[best], losses[best + 1] - losses[best]
            nudge = (weaker - stronger) / (weaker + stronger) / 2
        return self._penalty(best + (nudge if math.isfinite(nudge) else 0)), self._fit(outer | {inner[0]}, best)

    def _next(self, losses: dict[int, float], best: int, waiting: bool) -> int | None:
        """Walk outwards until the best has enough worse ones on either side. A small table's curve is bumpy."""
        margin = max(self._per_decade, 4) if self._thorough else 1
        if max(losses) < min(best + margin, self._strongest):
            return max(losses) + 1
        go_on = (waiting or min(losses) > best - margin) and min(losses) > self._weakest
        return min(losses) - 1 if go_on else None

    def _penalty(self, step: float) -> Penalty:
        strength = 10 ** (step / self._per_decade)
        l1 = strength if self.l1 == "auto" else self.l1
        if self.l2 != "auto":
            return Penalty(l1, self.l2)
        if self.l1 == "auto" and self.data.loss.is_quadratic:  # equal parts, for a target of unit variance
            sums = self.data.moments
            variance = sums.outcome_squares / sums.weight - (sums.cross[0, 0] / sums.weight) ** 2
            return Penalty(l1, strength / variance**0.5 if variance > 0 else strength)
        return Penalty(l1, strength)

    def _fit(self, without: frozenset[int], step: int) -> Start:
        path = self._paths.setdefault(without, {})
        if step not in path:
            near = min(path, key=lambda other: abs(other - step), default=None)
            start = None if near is None else path[near]
            path[step] = fit_penalised(self.data.excluding(without), self._penalty(step), _PATH_TOL, start).start
            if near is not None and min(path) < near < max(path):  # only the ends need their curvature, which is large
                path[near] = Start(path[near].coefficients, None)
        return path[step]
