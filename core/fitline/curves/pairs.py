"""Finding pairs of columns: how much each would raise the marginal likelihood, judged from the residuals alone."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations, compress
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from fitline.arrays import Matrix, Vector
from fitline.curves.estimate import Estimate
from fitline.curves.grid import Grid
from fitline.curves.information import row_information
from fitline.curves.rows import CurvedBatch
from fitline.design.batch import Batch
from fitline.families.loss import Loss
from fitline.numerics.discoveries import discoveries

_MOST_AXES = 20  # the strongest, among which pairs are sought
_MOST_A_ROUND = 16
_MOST_PAIRS = 32
_MOST_VALUES = 300_000  # of all pairs and outputs together, which bounds the work and the file for many classes
_LEAST_GAIN = 0.5
_FALSE_DISCOVERIES = 0.3  # a false pair costs little, since it is shrunk
_ROWS_RANKED = 2000
_SIGNALS = 10.0 ** np.arange(0.5, 5, 0.75)  # the variances to try, over the sampling variance of one term


class Screened(NamedTuple):
    grid: Grid
    gain: float  # in the log of the marginal likelihood
    variance: float  # the one that gives it


def promising_pairs(estimate: Estimate) -> list[Screened]:
    """Pairs that it lacks, the most promising first, and as many as there is room for beside its live grids."""
    present = {grid.axes for grid in estimate.data.grids}
    by_strength = np.argsort(-_axis_strengths(estimate), kind="stable")
    strongest = sorted(by_strength[:_MOST_AXES].tolist())
    candidates = [estimate.layout.pair(*axes) for axes in combinations(strongest, 2) if axes not in present]
    live = [estimate.data.grids[place] for place in estimate.live_grids]
    pairs = [grid for grid in live if grid.is_pair]
    most = min(_MOST_A_ROUND, _MOST_PAIRS - len(pairs))
    room = _MOST_VALUES // estimate.loss.outputs - sum(grid.width for grid in pairs)
    candidates = [grid for grid in candidates if grid.width <= room]
    if not candidates or most <= 0:
        return []

    chosen: list[Screened] = []
    for screened in _beyond_chance(_screen(candidates, estimate), len(pairs)):
        if screened.gain > _LEAST_GAIN and len(chosen) < most and screened.grid.width <= room:
            chosen.append(screened)
            room -= screened.grid.width
    return chosen


def _beyond_chance(ranked: list[Screened], found_before: int) -> list[Screened]:
    """Where many pairs are real a small gain is believed, and where few are it is not."""
    gains = np.array([screened.gain for screened in ranked])
    p_values = chdtrc(1, 2 * np.maximum(gains, 0)) / 2  # a variance cannot be negative, so the test is one-sided
    is_found = discoveries(np.append(p_values, np.zeros(found_before)), _FALSE_DISCOVERIES)
    return list(compress(ranked, is_found))


def _axis_strengths(estimate: Estimate) -> Vector:
    """The variance of each axis's own effect, and half that of each of its pairs."""
    layout, data = estimate.layout, estimate.data
    squares = ((estimate.coefficients * data.scales.deviation) ** 2).sum(axis=0)
    strengths = np.array([squares[axis.terms].sum() for axis in layout.axes])
    for grid, span in data.spans:
        if not grid.is_pair:  # a curve may undo much of its line, so the two are measured together
            positions = layout.positions[grid.down.axis]
            some = positions[:: len(positions) // _ROWS_RANKED + 1]
            curves = estimate.curve_with_line(grid, span)
            strengths[grid.down.axis] = sum(np.interp(some, np.arange(len(curve)), curve).var() for curve in curves)
    for grid, span in data.spans:
        if grid.is_pair:
            strengths[list(grid.axes)] += squares[span].sum() / 2
    return strengths


def _screen(grids: Sequence[Grid], estimate: Estimate) -> list[Screened]:
    """The most promising first."""
    sums = estimate.data.reduce(partial(_scores_and_information, grids, estimate.loss, estimate.coefficients))
    scores, information = sums / estimate.dispersion
    edges = np.cumsum([grid.width for grid in grids])[:-1]
    found = map(_best_gain, grids, np.split(scores, edges, axis=1), np.split(information, edges, axis=1))
    return sorted(found, key=lambda screened: -screened.gain)


def _scores_and_information(grids: Sequence[Grid], loss: Loss, coefficients: Matrix, batch: Batch) -> Matrix:
    """Shaped (2, outputs, the terms of all grids)."""
    assert isinstance(batch, CurvedBatch)
    eta = batch.eta(coefficients)
    weights = row_information(loss, batch, eta)
    slopes = batch.weigh(loss.slopes(batch.y, eta))
    if not loss.is_of_classes:  # halfway to a sandwich estimate, or a few wild rows would pass for a pair
        squares = slopes**2
        weights = (weights + squares * weights.sum() / max(squares.sum(), 1e-300)) / 2
    nearest_nodes = batch.positions.round().astype(np.uint8)
    by_output = []
    for own_slopes, own_weights in zip(slopes, weights, strict=True):
        by_output.append(np.hstack([grid.rough_sums(nearest_nodes, own_slopes, own_weights) for grid in grids]))
    return np.stack(by_output, axis=1)


def _best_gain(grid: Grid, scores: Matrix, information: Matrix) -> Screened:
    """A term of variance v, score s and information i gains (s^2 v / (1 + v i) - log(1 + v i)) / 2."""
    variances: Vector = _SIGNALS / max(information.mean(axis=0) @ grid.shapes[-1], 1e-300)
    of_terms = np.multiply.outer(variances, grid.shapes)[:, :, None]  # (variances, components, 1, terms)
    shrinkage = 1 + of_terms * information
    gains_of_terms = (scores**2 * of_terms / shrinkage - np.log(shrinkage)) / 2
    gains = gains_of_terms.sum(axis=(2, 3)).max(axis=1)  # for each variance, by its best component
    outputs = len(scores)
    if outputs > 1:  # the classes' residuals add up to zero, so one of them tells nothing new
        gains *= (outputs - 1) / outputs
    best = gains.argmax()
    return Screened(grid, float(gains[best]), float(variances[best]))
