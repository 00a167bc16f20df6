"""Which part of an effect to show: a column's few far values must not squash the stretch where its rows are."""

from typing import NamedTuple

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.families.links import IDENTITY
from fitline.model.effect_axes import Ticks
from fitline.model.file import Model
from fitline.model.parts import Columns
from fitline.model.profiles import Profile, Profiles

SLIGHT = 0.1  # of the strongest part of a date's effect
_SKEWED = 0.15  # the share of the range that holds the lower half of the rows
_WIDE = 10  # the ratio of the highest value to the lowest, from which a logarithmic axis helps
# How far a view reaches past the outer deciles, and past a curve's inner knots, as shares of the distance between them.
_PAST_DECILES, _PAST_KNOTS = 1, 0.1
_LEAST_EDGES, _LEAST_KNOTS = 3, 30  # with fewer, the rows beyond them may be many
_WORTH_CUTTING = 0.65  # the most of the range that a view keeps, if it cuts any


class View(NamedTuple):
    """A stretch of a number. If `log_from` is set, it is drawn in logarithms from that value up."""

    low: float
    high: float
    log_from: float | None = None

    def positions(self, values: Vector) -> Vector:
        """Where values lie along it, from 0 to 1."""
        ends = np.array([self.low, self.high])
        if self.log_from is not None:
            values, ends = (_in_logs(each, self.log_from) for each in (values, ends))
        return np.asarray((values - ends[0]) / (ends[1] - ends[0] or 1))


def view_of(profiles: Profiles, ticks: Ticks) -> View:
    span = profiles.chooser.spans[ticks.variable.column]
    distribution = profiles.chooser.distribution(span.column)
    edges = distribution.edges if distribution else ()
    is_skewed = not span.date and span.median - span.low < _SKEWED * (span.high - span.low)
    if is_skewed and 0 < _WIDE * span.low < span.high:
        return View(span.low, span.high, span.low)
    if is_skewed and span.low == 0 and edges and 0 < edges[-1] < _SKEWED * span.high and edges[-1] > 4 * span.median:
        return View(0, span.high, edges[0] or edges[-1])

    low, high = span.low, span.high
    knots = profiles.chooser.knots.get(span.column, ())
    for inner, least, reach in (edges, _LEAST_EDGES, _PAST_DECILES), (knots[1:-1], _LEAST_KNOTS, _PAST_KNOTS):
        if len(inner) >= least:
            margin = reach * (inner[-1] - inner[0])
            low, high = max(low, inner[0] - margin), min(high, inner[-1] + margin)
    is_worth_cutting = 0 < high - low < _WORTH_CUTTING * (span.high - span.low)
    return View(low, high) if is_worth_cutting else View(span.low, span.high)


def within(view: View, at: Vector, *curves: Matrix) -> list[Matrix]:
    """The values, and the curves over them, from one end of the view to the other. A gap is left out."""
    known = ~np.isnan(at)
    steps = [view.low, *at[(at > view.low) & (at < view.high)], view.high]
    if view.log_from is not None:  # a line between two points is a curve on such an axis
        steps += list(np.geomspace(view.log_from, view.high, 50))
    inside = np.unique(steps)
    return [inside, *(np.column_stack([np.interp(inside, at[known], own[known]) for own in each.T]) for each in curves)]


def multiplies(model: Model) -> bool:
    """Whether its effects are logarithms of factors."""
    target = model.predictor.target
    return target.log or target.family.link is not IDENTITY


def strengths(profile: Profile) -> Vector:
    """For each output, roughly how much the effect moves it against the others, where the rows are."""
    effects = np.nan_to_num(profile.effects.reshape(-1, profile.effects.shape[-1]), posinf=0, neginf=0)
    if effects.shape[1] > 1:
        effects = effects - effects.mean(axis=1, keepdims=True)
    shares = np.ones(len(effects)) / len(effects) if profile.shares is None else profile.shares.ravel()
    return np.asarray(shares @ abs(effects))


def is_vague(profiles: Profiles, columns: Columns) -> bool:
    """Whether a column clearly matters, and yet its band swamps it. Its twin then has a band as wide."""
    measured = profiles.ranked[columns]
    if measured is None or not measured["beyond_chance"] or len(columns) == 2:
        return False
    whole = profiles.whole(columns)
    return whole.axes[0].is_continuous and bool(np.median(whole.margins) > np.ptp(whole.effects) / 2)


def _in_logs(values: Vector, start: float) -> Vector:
    """Below `start` they go on as a line, so that zero has a place."""
    return np.where(values < start, values / start - 1, np.log(np.maximum(values, start) / start))
