"""Choosing a penalty by cross-validation, along a path on which each fit starts from its neighbour's answer.

The candidates are round numbers, 10^(step / steps per decade), so that held-out rows cannot move them either.
"""

import math
from typing import Literal, NamedTuple, TypeAlias

from fitline.design.dataset import Dataset
from fitline.fit.result import Start
from fitline.fit.single import fit_intercept, fit_penalised
from fitline.fit.terms import penalised_terms
from fitline.solvers.driver import Progress
from fitline.solvers.gram_problem import GramProblem, pose
from fitline.solvers.penalty import Penalty
from fitline.solvers.problem import Problem

Strength: TypeAlias = float | Literal["auto"]

_PATH_TOL = 1e-5  # far finer than the differences between neighbouring penalties
_MOST_STEPS_WITH_AN_EXTRA = 30  # where a fit all but passes through its rows, hundreds more change little
_QUICK_FIT = 300_000  # in multiplications, roughly


class _Grid(NamedTuple):
    """The steps at which the search may look."""

    per_decade: int
    weakest: int
    first: int
    strongest: int

    @classmethod
    def of(cls, per_decade: int, weakest: float, first: float, strongest: float) -> "_Grid":
        steps = (math.ceil(math.log10(strength) * per_decade) for strength in (weakest, first, strongest))
        return cls(per_decade, *steps)


class Tuner:
    """Picks the penalty for the whole data, or for the data without one fold, never looking at that fold."""

    def __init__(self, data: Dataset, l1: Strength, l2: Strength, folds: int) -> None:
        self._data = data
        self._l1, self._l2 = l1, l2
        self._folds = folds
        self._paths: dict[frozenset[int], dict[int, Start]] = {}  # by the folds left out, then by step
        problem = _at_unit_strength(data)
        cost = problem.size**3 / 100 if isinstance(problem, GramProblem) else data.rows * problem.size
        # Every split is tried where that is quick. On a large table one split is as good, and five times cheaper.
        self._is_thorough = cost < _QUICK_FIT
        self._grid = _lasso_grid(problem, self._is_thorough) if l1 == "auto" else _ridge_grid(problem)

    def choose(self, without: int | None, progress: Progress) -> tuple[Penalty, Start]:
        """The penalty with the least held-out loss, and a start near it that saw nothing of the fold `without`."""
        outer = frozenset(() if without is None else [without])
        inner = self._inner_folds(without)
        if not inner:
            return self._penalty(self._grid.first), self._fit(outer, self._grid.first)
        first_split = outer | {inner[0]}
        # Losses compare only at one extra, so that of the first fit serves for all.
        loss = self._fit(first_split, self._grid.first).loss or self._data.loss
        held_out = {fold: _at_unit_strength(self._data.only(fold)).with_loss(loss) for fold in inner}

        losses: dict[int, float] = {}
        step: int | None = self._grid.first
        while step is not None:
            progress(len(losses) / (len(losses) + 4))
            fits = {fold: self._fit(outer | {fold}, step) for fold in inner}
            losses[step] = sum(held_out[fold].total_loss(fit.coefficients) for fold, fit in fits.items())
            step = self._next_step(losses, first_split)
        best = _best_step(losses)
        return self._penalty(best + _shift_to_the_bottom(losses, best)), self._fit(first_split, best)

    def _inner_folds(self, without: int | None) -> list[int]:
        """Those to hold out in turn. None if that would leave nothing to fit."""
        folds = [fold for fold in range(self._folds) if fold != without]
        if len(folds) < 2:
            return []
        if self._is_thorough:
            return folds
        if without is not None:
            # Folds pair up, 0 with 1 and 2 with 3, so that the path without both serves each of the two.
            partner = without + 1 if without % 2 == 0 else without - 1
            if partner in folds:
                return [partner]
        return folds[:1]

    def _next_step(self, losses: dict[int, float], split: frozenset[int]) -> int | None:
        """Walk outwards until the best has enough worse ones on either side. A small table's curve is bumpy."""
        grid = self._grid
        best = _best_step(losses)
        margin = max(grid.per_decade, 4) if self._is_thorough else 1
        weakest, strongest = min(losses), max(losses)
        if strongest < min(best + margin, grid.strongest):
            return strongest + 1
        # Between one term's entry and the next, the lasso's curve is flat or even rises a little.
        most_terms_are_zero = (self._fit(split, weakest).coefficients == 0).mean() > 0.5
        awaits_more_terms = self._l1 == "auto" and most_terms_are_zero and losses[weakest] < 1.01 * losses[best]
        if weakest > grid.weakest and (awaits_more_terms or weakest > best - margin):
            return weakest - 1
        return None

    def _penalty(self, step: float) -> Penalty:
        strength = 10 ** (step / self._grid.per_decade)
        l1 = strength if self._l1 == "auto" else self._l1
        if self._l2 != "auto":
            return Penalty(l1, self._l2)
        if self._l1 == "auto" and self._data.loss.is_quadratic:  # equal parts, for a target of unit variance
            moments = self._data.moments
            mean = moments.outcome_totals[0] / moments.weight
            variance = moments.outcome_squares / moments.weight - mean**2
            if variance > 0:
                return Penalty(l1, strength / variance**0.5)
        return Penalty(l1, strength)

    def _fit(self, without: frozenset[int], step: int) -> Start:
        path = self._paths.setdefault(without, {})
        if step in path:
            return path[step]
        nearest = min(path, key=lambda other: abs(other - step), default=None)
        start = None if nearest is None else path[nearest]
        most_steps = _MOST_STEPS_WITH_AN_EXTRA if self._data.loss.fits_extra else None
        rows = self._data.excluding(without)
        path[step] = fit_penalised(rows, self._penalty(step), _PATH_TOL, start, most_steps).start
        if nearest is not None and min(path) < nearest < max(path):
            path[nearest] = path[nearest]._replace(curvature=None)  # only the ends need theirs, which is large
        return path[step]


def _at_unit_strength(data: Dataset) -> Problem:
    return pose(data, penalised_terms(data), Penalty(l1=1, l2=1))


def _lasso_grid(problem: Problem, is_thorough: bool) -> _Grid:
    """Down from the least penalty that keeps every term at zero."""
    is_penalised = problem.ridge > 0
    null = fit_intercept(problem.data, problem.loss)
    problem = problem.with_loss(null.loss or problem.loss)
    slopes = abs(problem.at(problem.theta_of(null.coefficients)).gradient)
    top = (slopes[is_penalised] / problem.lasso[is_penalised]).max(initial=1e-12)
    weakest = top * min(1e-4, 1 / problem.data.rows)
    return _Grid.of(6 if is_thorough else 4, weakest, first=top / 20, strongest=top)


def _ridge_grid(problem: Problem) -> _Grid:
    """The best is near (total curvature) / rows when signal and noise are of a size."""
    is_penalised = problem.ridge > 0
    curvatures = problem.null_diagonal()[is_penalised] / problem.ridge[is_penalised] - 1  # less the ridge's own
    total = max(curvatures.sum(), 1e-12)
    likely = total / problem.data.rows
    return _Grid.of(2, weakest=likely * 1e-4, first=likely, strongest=30 * total)


def _best_step(losses: dict[int, float]) -> int:
    """Of equals, the strongest."""
    return min(sorted(losses, reverse=True), key=losses.__getitem__)


def _shift_to_the_bottom(losses: dict[int, float], best: int) -> float:
    """In steps, to the bottom of the parabola through the best and its two neighbours."""
    if best - 1 not in losses or best + 1 not in losses:
        return 0.0
    rise_if_weaker = losses[best - 1] - losses[best]
    rise_if_stronger = losses[best + 1] - losses[best]
    shift = (rise_if_weaker - rise_if_stronger) / (rise_if_weaker + rise_if_stronger) / 2
    return shift if math.isfinite(shift) else 0.0
