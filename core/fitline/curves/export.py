"""From an estimate, which is a sum of basis functions, to what a model stores: the value at each node."""

import math

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.curves.estimate import Estimate
from fitline.curves.grid import Grid
from fitline.curves.information import Posterior
from fitline.curves.rows import CurvedBatch
from fitline.curves.tails import Tails
from fitline.design.batch import Batch
from fitline.design.solution import Solution
from fitline.executors.blocks import add_each
from fitline.families.links import IDENTITY, LOG
from fitline.features.curves import Curves, Surface
from fitline.features.target import Target
from fitline.stored import pack

_CEILING_STEP = 1 / 32  # it is rounded up by as much as 3%, so that no answer quotes a training value


def export(estimate: Estimate, target: Target) -> Solution:
    """A number's line goes into its curve. A date's stays a term, so that the trend goes on."""
    data, layout = estimate.data, estimate.layout
    coefficients = estimate.coefficients[:, : data.straight.width].copy()
    trends = layout.blueprint.trends
    used_axes = sorted({axis for grid in data.grids for axis in grid.axes})
    node_weights = data.reduce(_node_weights, add_each) if data.grids else []
    tails = _tails(estimate, target)

    surfaces = []
    for (grid, span), weights in zip(data.spans, node_weights, strict=True):
        line = layout.axes[grid.down.axis].term
        if grid.is_pair or line in trends:
            values = np.array([grid.at_nodes(own) for own in estimate.coefficients[:, span]])
        else:
            values = estimate.curve_with_line(grid, span)[:, :, None]
            coefficients[:, line] = 0
        errors = np.array([_errors(estimate, posterior, grid, span) for posterior in estimate.posteriors])
        means = (values * weights).sum(axis=(1, 2)) / weights.sum()
        coefficients[:, 0] += means
        centred = values - means[:, None, None]
        for dimension, axis in enumerate(grid.axes, start=1):
            if own := tails.get(axis):
                centred = own.held(centred, dimension) if grid.is_pair else own.continued(centred)
                errors = own.held(errors, dimension)
        axes = tuple(used_axes.index(axis) for axis in grid.axes)
        surfaces.append(Surface(axes=axes, values=_by_node(centred), errors=_by_node(errors)))

    bounds = data.straight.dense_range.copy()
    for own in tails.values():
        bounds[:, own.axis.term - 1] += [-own.below, own.above]
    bounds[:, [term - 1 for term in trends]] = [[-np.inf], [np.inf]]
    curves = Curves(
        axes=tuple(tails[axis].longer_axis if axis in tails else layout.axes[axis] for axis in used_axes),
        surfaces=tuple(surfaces),
        outputs=len(coefficients),
        bounds=pack(bounds),
        ceiling=_ceiling(estimate, target),
    )
    return Solution(coefficients, curves)


def _tails(estimate: Estimate, target: Target) -> dict[int, Tails]:
    """By axis. None goes on where effects multiply: a small error in a slope would grow exponentially."""
    if target.log or estimate.loss.link is not IDENTITY:
        return {}
    layout = estimate.layout
    trends = layout.blueprint.trends
    numbers = {place: axis for place, axis in layout.numbers.items() if axis.term not in trends}
    return {place: Tails.of(axis, layout.positions[place]) for place, axis in numbers.items()}


def _ceiling(estimate: Estimate, target: Target) -> float | None:
    """Each curve is bounded, but a row that is high on several could multiply them to far more than was ever seen.

    A trend or an exposure may rightly go beyond that, so a model that has one has no ceiling.
    """
    blueprint = estimate.layout.blueprint
    multiplies = target.log or estimate.loss.link is LOG
    if not multiplies or blueprint.trends or blueprint.exposure:
        return None
    highest = estimate.data.straight.highest_target()
    log_highest = highest if target.log else math.log(max(highest, 1e-300))
    return math.ceil(log_highest / _CEILING_STEP) * _CEILING_STEP


def _by_node(by_output: Matrix) -> str:
    return pack(np.moveaxis(by_output, 0, -1))


def _node_weights(batch: Batch) -> list[Matrix]:
    """For each grid, the rows' weights as shared among its nodes."""
    assert isinstance(batch, CurvedBatch)
    weights = batch.row_weights
    return [grid.node_totals(batch.positions, weights) for grid, _ in batch.grids]


def _errors(estimate: Estimate, posterior: Posterior, grid: Grid, span: slice) -> Matrix:
    """The posterior standard deviation at each node, for one output. A curve's is that of its line too."""
    terms = np.arange(span.start, span.stop)
    down, across = grid.down.values, grid.across.values
    if not grid.is_pair:
        axis = estimate.layout.numbers[grid.down.axis]
        scales = estimate.data.scales
        line: Vector = (np.array(axis.knots) - scales.centre[axis.term]) / scales.scale[axis.term]
        terms = np.append(axis.term, terms)
        down = np.column_stack([line, down])

    diagonal, places, factor = posterior.parts(terms)
    variances = down**2 @ diagonal.reshape(down.shape[1], -1) @ across.T**2
    down_places, across_places = np.divmod(places, across.shape[1])
    leading_at_nodes = down[:, None, down_places] * across[None, :, across_places]
    variances += (leading_at_nodes @ (factor @ factor.T) * leading_at_nodes).sum(axis=2)
    return np.asarray(np.sqrt(estimate.dispersion * np.maximum(variances, 0)))
