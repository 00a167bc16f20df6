"""Prediction intervals learned from held-out rows.

A residual is modelled as centre(prediction) + spread(prediction) * noise. The centre and the spread are smooth curves,
which few rows can fix. The noise's quantiles need many, so they are pooled, except where a stretch has enough rows.
"""

import math
from itertools import pairwise

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.assess.coverage import contradicts_classic
from fitline.assess.held_out import HeldOutRows
from fitline.families.links import sigmoid
from fitline.families.stabilisers import ROOTS, stabiliser_of
from fitline.features.target import Target
from fitline.model.calibration import LOG_ODDS, Calibration, noise_factor
from fitline.model.predictor import Uncertainty
from fitline.numerics.smoothing import smooth
from fitline.stored import pack

LEAST_ROWS = 10
_MOST_KNOTS = 24
_LEAST_GAP = 0.05  # between knots, in typical residuals. Closer predictions may differ only by their fold
_LEAST_SPREAD = 1e-3  # in typical residuals
_LEAST_REACH = 150  # rows on each side of a knot, whose noise gives its own quantiles
_POOLED_WORTH = 5  # the pooled quantile counts as much as a knot's own with so many rows beyond it
_WEIGHTED_SHARES = (0.0, 0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 1.0)
_PROBABILITIES = sigmoid(LOG_ODDS)
_TAILS = sigmoid(-abs(LOG_ODDS))


def calibrate(rows: HeldOutRows | None, target: Target, uncertainty: Uncertainty | None) -> Calibration | None:
    """None if there are too few held-out rows, or if they do not clearly contradict a classic `uncertainty`."""
    if rows is None:
        return None
    stabiliser = stabiliser_of(target.family)
    finite = np.flatnonzero(np.isfinite(stabiliser.of_eta(rows.eta)))
    rows = rows.take(finite[rows.eta[finite].argsort()])
    if len(rows) < LEAST_ROWS or (uncertainty and not contradicts_classic(rows, uncertainty)):
        return None

    is_whole = stabiliser is ROOTS and bool((rows.y == np.floor(rows.y)).all())
    mean_weight = 1.0 if rows.weights is None else float(rows.weights.mean())
    if is_whole and not target.family.has_dispersion:  # amounts in whole units may still be means
        rows = _repeated_by_weight(rows)

    # Ties have no quantile between them, so they are spread out in a way that the bounds undo.
    predicted = stabiliser.of_eta(rows.eta)
    fractions = np.random.default_rng(0).random(len(rows))
    if is_whole:
        residuals = stabiliser.of_target(rows.y + fractions) - predicted  # Machado and Santos Silva's jittering
    else:
        residuals = _with_piles_spread(stabiliser.of_target(rows.y) - predicted, rows.y, fractions)
    unit = _typical_size(residuals)
    residuals = residuals / unit

    edges = _bin_edges(predicted, _LEAST_GAP * unit)
    knots = np.array([_middle(predicted[start:end]) for start, end in pairwise(edges)])
    centres = _centres(residuals, edges, knots)
    deviations = residuals - np.interp(predicted, knots, centres)

    weighted_share = 0.0
    if rows.weights is not None:
        weighted_share = _weighted_share(deviations, rows.weights / mean_weight, edges)
        deviations /= noise_factor(rows.weights / mean_weight, weighted_share)

    spreads = _spreads(deviations, edges, knots)
    noise = deviations / np.interp(predicted, knots, spreads)
    return Calibration(
        knots=tuple(knots.tolist()),
        centres=tuple((unit * centres).tolist()),
        quantiles=pack(unit * spreads[:, None] * _noise_quantiles(noise, edges)),
        weighted_share=weighted_share,
        mean_weight=mean_weight,
        is_whole=is_whole,
        is_never_negative=rows.lowest >= 0 and not target.log,
    )


def _repeated_by_weight(rows: HeldOutRows) -> HeldOutRows:
    """As many rows, each taken in proportion to its weight. A whole count is no mean, so a weight is so many rows."""
    if rows.weights is None:
        return rows
    totals = rows.weights.cumsum()
    steps = (np.arange(len(rows)) + 0.5) / len(rows) * totals[-1]
    taken = totals.searchsorted(steps)
    return HeldOutRows(rows.y[taken], rows.eta[taken], None, rows.lowest)


def _with_piles_spread(residuals: Vector, y: Vector, fractions: Vector) -> Vector:
    """Rows that share the lowest or the highest value are moved outwards. A bound just inside would miss them all."""
    for end, direction in (y.min(), -1), (y.max(), 1):
        pile = np.flatnonzero(y == end)
        if len(pile) > 1:
            residuals[pile] += direction * _typical_size(residuals) * fractions[pile]
    return residuals


def _typical_size(residuals: Vector) -> float:
    """Above 0, even for an exact fit."""
    sizes = abs(residuals)
    return _winsorised_mean(sizes) or float(sizes.mean()) or 1e-100


def _winsorised_mean(sizes: Vector) -> float:
    """The largest twentieth count as no more than the next, so that a wild row decides nothing."""
    last = len(sizes) - 1 - math.ceil(len(sizes) / 20)
    ordered = np.partition(sizes, last)
    return float(np.minimum(ordered, ordered[last]).sum()) / len(sizes)


def _middle(ordered: Vector) -> float:
    """The mean of the middle half."""
    quarter = len(ordered) // 4
    half = ordered[quarter : len(ordered) - quarter]
    return float(half.sum()) / len(half)


def _bin_edges(predicted: Vector, least_gap: float) -> Indices:
    """Where each knot's rows start and end. Bins shrink towards the extremes, to no fewer than about 20 rows."""
    rows = len(predicted)
    bins = min(max(int(math.sqrt(rows) / 3), 1), _MOST_KNOTS)
    shares = (1 - np.cos(np.arange(bins + 1) * np.pi / bins)) / 2
    candidates = np.round(shares * rows).astype(int).tolist()
    least_gap = max(least_gap, 1e-9 * abs(_middle(predicted)))  # or rounding could put two knots out of order
    edges = [0]
    for edge, end in pairwise(candidates[1:]):
        if _middle(predicted[edge:end]) - _middle(predicted[edges[-1] : edge]) > least_gap:
            edges.append(edge)
    return np.array([*edges, rows])


def _centres(residuals: Vector, edges: Indices, knots: Vector) -> Vector:
    middles, spreads = [], []
    for start, end in pairwise(edges):
        ordered = np.sort(residuals[start:end])
        middles.append(_middle(ordered))
        spreads.append(_winsorised_mean(abs(ordered - middles[-1])))
    variances = 2 * np.maximum(spreads, _LEAST_SPREAD) ** 2 / np.diff(edges)  # 2 is for normal noise
    return smooth(knots, np.array(middles), variances)


def _spreads(deviations: Vector, edges: Indices, knots: Vector) -> Vector:
    sizes = abs(deviations)
    spreads = [_winsorised_mean(sizes[start:end]) for start, end in pairwise(edges)]
    logs = np.log(np.maximum(spreads, _LEAST_SPREAD))
    return np.exp(smooth(knots, logs, 1 / np.diff(edges)))  # that variance is for tails a little longer than normal


def _weighted_share(deviations: Vector, relative_weights: Vector, edges: Indices) -> float:
    """How much of the variance a row's weight divides: all for a mean of so many values, and none for a survey's."""
    roots = np.sqrt(abs(deviations)) + 1e-9
    sizes = np.diff(edges)

    def deviance(share: float) -> float:
        """Under the long-tailed density exp(-sqrt|x|), with a scale for each bin."""
        factors = np.sqrt(noise_factor(relative_weights, share))
        scales = np.add.reduceat(roots / factors, edges[:-1]) / sizes
        return float(sizes @ np.log(scales) + np.log(factors).sum())

    return min(_WEIGHTED_SHARES, key=deviance)


def _noise_quantiles(noise: Vector, edges: Indices) -> Matrix:
    """A row for each knot. Those of all rows are refined by the rows in its region, and then by those nearest."""
    pooled = _with_tails(np.sort(noise))
    table = []
    for start, end in pairwise(edges.tolist()):
        middle = (start + end) // 2
        nearest = max(_LEAST_REACH, (end - start) // 2)
        region = len(noise) // 8
        quantiles = pooled
        if region > 2 * nearest:
            quantiles = _refined(quantiles, noise[max(middle - region, 0) : middle + region])
        table.append(_refined(quantiles, noise[max(middle - nearest, 0) : middle + nearest]))
    return np.sort(table, axis=1)


def _refined(quantiles: Vector, noise: Vector) -> Vector:
    """Each quantile moves towards that of these rows, and the further the more of them lie beyond it."""
    rows_beyond = np.maximum(len(noise) * _TAILS - 1, 0)
    trust = rows_beyond / (rows_beyond + _POOLED_WORTH)
    return np.asarray(quantiles + trust * (_quantiles(np.sort(noise)) - quantiles))


def _quantiles(ordered: Vector) -> Vector:
    """A new value falls below the kth of n with probability k / (n + 1), whatever the distribution."""
    ranks = _PROBABILITIES * (len(ordered) + 1)
    return np.interp(ranks, np.arange(1.0, len(ordered) + 1), ordered)


def _with_tails(ordered: Vector) -> Vector:
    """The quantiles, with exponential tails beyond the lowest and the highest value."""
    count = min(len(ordered) // 3, 10)
    low_scale = ordered[count] - ordered[:count].mean()
    high_scale = ordered[-count:].mean() - ordered[-count - 1]
    steps = np.maximum(-np.log(_TAILS * (len(ordered) + 1)), 0)
    return np.asarray(_quantiles(ordered) + steps * np.where(LOG_ODDS < 0, -low_scale, high_scale))
