"""The search for a curved model: curves first, then rounds of pairs, under whichever loss fits better.

It runs on the rows of a small table, or on a sample of a large one, and then goes on with all the rows.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.curves.estimate import Check, Estimate
from fitline.curves.layout import Layout
from fitline.curves.link import best, contenders
from fitline.curves.pairs import Screened, promising_pairs
from fitline.curves.prior import Prior
from fitline.curves.rows import CurvedData
from fitline.curves.sample import far_ends, first_sample
from fitline.design.dataset import Dataset
from fitline.families.links import IDENTITY, LOG
from fitline.families.loss import Loss
from fitline.features.axes import Locator
from fitline.features.blueprint import Blueprint
from fitline.solvers.driver import Progress

_MOST_OWN_LINES = 200  # with more dense terms, those without an axis share one variance
_VARIANCE_OF_LOG_ODDS = 2.0  # a first guess
_ROUNDS = 4
_STAGES_ON_ALL_ROWS = 4  # for progress: going on from a sample takes about as long as so many rounds
_FIRST_UPDATES, _ROUND_UPDATES = 3, 2

# In the log of the marginal likelihood.
_CLEAR_EVIDENCE_OF_ONE, _CLEAR_EVIDENCE = 3, 6  # where there is a single candidate, and where there are many
_ROUGH_EVIDENCE = (4, 2)  # for a curve to keep its jagged component, and then its rough one


class Found(NamedTuple):
    estimate: Estimate
    has_clear_structure: bool  # so that a straight model is clearly wrong for the rows that were searched


def search(
    blueprint: Blueprint, data: Dataset, losses: Sequence[Loss], evidence_a_row: float, progress: Progress
) -> Found:
    """`losses` are the family's own, and perhaps one under which effects multiply."""
    sample = first_sample(data)
    rows = sample.blocks[0]
    layout = Layout.learn(blueprint, rows, _relevance(sample), data.loss.is_robust)
    curved = CurvedData.of(sample, Locator(layout.axes), sample.scales)
    is_whole = sample.rows == data.moments.rows
    stages = _ROUNDS + 2  # with the start and the finish
    if not is_whole:
        stages += _STAGES_ON_ALL_ROWS

    rivals = [_start(layout, curved, loss, evidence_a_row, partial(progress, 0)) for loss in losses]
    # Effects that multiply may need no curve, where those that add do. That is a bend all the same.
    bends_when_adding = len(rivals) > 1 and _has_clear_structure(rivals[0])
    for done in range(1, _ROUNDS + 1):
        # Pairs may change which loss wins, so close rivals both get the first round.
        rivals = contenders(rivals) if done == 1 else [best(rivals)]
        of_rivals = [promising_pairs(estimate) for estimate in rivals]
        for estimate, found in zip(rivals, of_rivals, strict=True):
            _add_pairs(estimate, found, partial(progress, done / stages))
        if not any(of_rivals):
            break
    estimate = best(rivals)
    if not is_whole:  # more rows may show more curves and pairs
        check = partial(progress, (_ROUNDS + 1) / stages)
        estimate = _moved_to(estimate, data)
        _restore_curves(estimate)
        estimate.improve(_ROUND_UPDATES, check)
        if found := promising_pairs(estimate):
            _add_pairs(estimate, found, check)
    _finish(estimate, partial(progress, (stages - 1) / stages))
    return Found(estimate, bends_when_adding or _has_clear_structure(estimate))


def can_extend(begun: Estimate, data: Dataset) -> bool:
    """Not if the further rows have a far value, which would flatten a line that only a new search could restore."""
    far = far_ends(begun.data.straight.dense_range, data.dense_range)
    return bool(np.isnan(far).all())


def extend(begun: Estimate, data: Dataset, progress: Progress) -> Estimate:
    """The same curves and pairs of a large table, fitted to some more of its rows. `begun` stays as it is."""
    estimate = _moved_to(begun, data)
    estimate.improve(0, partial(progress, 0), finish=True)
    return estimate


def _moved_to(begun: Estimate, data: Dataset) -> Estimate:
    layout = begun.layout.spanning(*data.dense_range)
    locator = Locator(layout.axes)
    scales, grids = begun.data.straight_scales, begun.data.grids
    curved = CurvedData.of(data, locator, scales).with_grids(grids)
    sample = CurvedData.of(begun.sample.straight, locator, scales).with_grids(grids)
    moved = replace(begun, layout=layout, data=curved, sample=sample)
    moved.check_sample()
    return moved


def _has_clear_structure(estimate: Estimate) -> bool:
    """Whether some curve or pair has far more evidence than the best of so many would have by chance."""
    axes = len(estimate.layout.axes)
    curves_and_pairs = max(axes * (axes + 1) / 2, 1)
    needed = min(_CLEAR_EVIDENCE_OF_ONE + math.log(curves_and_pairs), _CLEAR_EVIDENCE)
    without_grids = estimate.prior.without(estimate.prior.owners >= 0)
    return bool((estimate.evidence_over(without_grids) > needed).any())


def _relevance(data: Dataset) -> Vector:
    """Of each term: the variance of the outcomes that it would explain alone, as a line or, if dense, as a V."""
    moments, scales, rows = data.moments, data.scales, data.blocks[0]
    covariances = moments.cross - np.outer(moments.outcome_totals, scales.mean)
    relevance = _explained(covariances / moments.weight, scales.deviation**2)

    distances = abs(rows.dense - scales.mean[1 : data.dense_end])
    distances -= distances.mean(axis=0)
    outcomes = data.loss.outcomes(rows.y)
    relevance[1 : data.dense_end] += _explained(outcomes @ distances / len(rows), distances.var(axis=0))
    return relevance


def _explained(covariances: Matrix, variances: Vector) -> Vector:
    return np.asarray((covariances**2).sum(axis=0) / np.where(variances > 0, variances, np.inf))


def _start(layout: Layout, data: CurvedData, loss: Loss, evidence_a_row: float, check: Check) -> Estimate:
    """A curve for every number, and no pairs."""
    straight = data.straight
    if loss != straight.loss:
        straight = replace(straight, loss=loss, y_centre=0.0)
        data = replace(data, straight=straight, loss=loss)
    prior = Prior.of_straight_terms(_straight_components(layout), _guess_variance(straight) / 2)
    prior = prior.shrinking(layout.twins)
    estimate = Estimate(layout, data, data, loss, prior, straight.null_coefficients(), evidence_a_row)
    estimate.measure_noise()
    if not loss.is_of_classes:
        estimate.dispersion /= 4  # a guess at what the features will leave
    curves = layout.curves()
    estimate.set_grids([], curves, [np.full(len(grid.shapes), prior.typical) for grid in curves])
    if not loss.is_quadratic:  # its curvature at the null fit is a poor guide
        estimate.improve(1, check)
    estimate.improve(_FIRST_UPDATES, check)
    return estimate


def _straight_components(layout: Layout) -> Indices:
    """For each term but the intercept: a dense term has a variance of its own, and a sparse encoder's share one."""
    blueprint = layout.blueprint
    labels = np.arange(len(blueprint.terms))
    if blueprint.dense_width > _MOST_OWN_LINES:
        with_axes = [axis.term for axis in layout.numbers.values()] + layout.twins
        labels[: 1 + blueprint.dense_width] = 0
        labels[with_axes] = with_axes
    for span in blueprint.sparse_slices:
        labels[span] = span.start
    return np.unique(labels[1:], return_inverse=True)[1]


def _guess_variance(data: Dataset) -> float:
    """Of the linear predictor, were there no noise."""
    moments = data.moments
    mean = float(moments.outcome_totals.sum()) / moments.weight
    variance = max(moments.outcome_squares / moments.weight - mean**2, 1e-100)
    if data.loss.link is IDENTITY:
        return variance
    if data.loss.link is LOG:  # as for a log-normal target
        return math.log1p(variance / max(mean**2, 1e-100))
    return _VARIANCE_OF_LOG_ODDS


def _restore_curves(estimate: Estimate) -> None:
    """Give those that a sample shrank to nothing a new start, as large as the sample could have overlooked."""
    present = {grid.axes for grid in estimate.data.grids}
    absent = [grid for grid in estimate.layout.curves() if grid.axes not in present]
    overlooked = estimate.dispersion / estimate.information
    variances = [np.full(len(grid.shapes), overlooked) for grid in absent]
    estimate.set_grids(range(len(estimate.data.grids)), absent, variances)
    estimate.prior = estimate.prior.at_least(overlooked)


def _add_pairs(estimate: Estimate, found: list[Screened], check: Check) -> None:
    """In place of any grids that have died away."""
    variances = [np.full(len(pair.grid.shapes), pair.variance / 2) for pair in found]
    estimate.set_grids(estimate.live_grids, [pair.grid for pair in found], variances)
    estimate.improve(_ROUND_UPDATES, check)


def _finish(estimate: Estimate, check: Check) -> None:
    for from_last, least_evidence in enumerate(_ROUGH_EVIDENCE, start=1):
        _drop_weak_roughness(estimate, from_last, least_evidence)
        estimate.set_grids(estimate.live_grids)
        estimate.improve(1, check)
    estimate.set_grids(estimate.live_grids)
    estimate.improve(0, check, finish=True)


def _drop_weak_roughness(estimate: Estimate, from_last: int, least_evidence: float) -> None:
    """Take one of its last components from each curve that can do without it.

    A little roughness costs the predictions little, but a reader would take each wiggle for a finding.
    """
    prior = estimate.prior
    curves = [place for place, grid in enumerate(estimate.data.grids) if not grid.is_pair]
    components = np.array([np.flatnonzero(prior.owners == place)[-from_last] for place in curves], np.intp)
    evidence = estimate.evidence_over(prior.without(components))[curves]
    estimate.prior = prior.without(components[evidence < least_evidence])
