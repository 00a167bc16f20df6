"""How much each column moves the answer on actual rows, and whether its effect can be read on its own.

A column's effect on a row is the sum of its terms' parts of the linear predictor. A sample of rows is enough.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.assess.metrics import Scorer
from fitline.design.batch import Batch
from fitline.design.solution import Solution
from fitline.families.loss import contrasts_of
from fitline.features.blueprint import Blueprint
from fitline.fit.result import Fit
from fitline.model.parts import effect_of
from fitline.model.results import Effect
from fitline.numerics.discoveries import discoveries
from fitline.numerics.linalg import Cholesky

_TANGLED_INFLATION = 10  # others then explain 90% of the column, so it hardly ever changes alone
_MOST_COMPARED = 50
_FALSE_DISCOVERIES = 0.05


class Freedom(NamedTuple):
    """The degrees of freedom that a fit spent on each term and on each surface, over all its outputs."""

    of_terms: Vector
    of_surfaces: Vector


def freedom_of_terms(fit: Fit) -> Freedom:
    contrasts = contrasts_of(len(fit.coefficients))
    return Freedom(np.where(fit.problem.terms, contrasts, 0.0), np.empty(0))


def measure_effects(
    blueprint: Blueprint, solution: Solution, scorer: Scorer, rows: Batch, freedom: Freedom
) -> list[Effect]:
    """One effect for each column and each pair, the strongest first."""
    groups, group_of_term, group_of_surface = _groups(blueprint, solution)
    coefficients = solution.coefficients
    surfaces = np.empty((0, len(rows), len(coefficients)))
    if solution.curves:
        surfaces = solution.curves.effects(rows.dense, rows.codes_on)
    if len(coefficients) > 1:  # only differences between classes matter
        coefficients = coefficients - coefficients.mean(axis=0)
        surfaces -= surfaces.mean(axis=2, keepdims=True)
    weights = rows.row_weights / rows.total()
    eta = solution.eta(rows)
    curvatures = scorer.loss.diagonal(rows.y, eta)

    variances = np.zeros(len(groups))
    information = np.zeros(len(groups))
    for output, curvature in enumerate(curvatures):
        effects = _effects_on_rows(rows, coefficients[output], group_of_term, len(groups))
        for group, values in zip(group_of_surface, surfaces[:, :, output], strict=True):
            effects[group] += values
        variances += _squares_about_the_mean(effects, weights)
        information += _squares_about_the_mean(effects, weights * curvature)
    importance = np.sqrt(variances / len(coefficients))
    ranking = np.argsort(-importance, kind="stable")

    comparable = [group for group in ranking[:_MOST_COMPARED].tolist() if len(groups[group]) == 1]
    inflation = np.ones(len(groups))
    inflation[comparable] = _variance_inflation(effects[comparable], weights)

    slopes = scorer.loss.slopes(rows.y, eta)
    mean_squared_slope = float((slopes**2).sum(axis=0) @ weights)
    mean_curvature = float(curvatures.sum(axis=0) @ weights)
    dispersion = mean_squared_slope / max(mean_curvature, 1e-300)
    owners = np.append(group_of_term[1:], group_of_surface)
    spent = np.append(freedom.of_terms[1:], freedom.of_surfaces)
    of_groups = np.bincount(owners, spent, len(groups)).astype(float)
    beyond_chance = _beyond_chance(information / inflation, dispersion, of_groups, scorer.rows, len(coefficients))
    return [
        Effect(
            columns=list(groups[group]),
            importance=importance[group],
            tangled=bool(inflation[group] > _TANGLED_INFLATION),
            beyond_chance=None if beyond_chance is None else bool(beyond_chance[group]),
        )
        for group in ranking.tolist()
    ]


def _groups(blueprint: Blueprint, solution: Solution) -> tuple[list[tuple[str, ...]], Indices, Indices]:
    """The sets of columns that have an effect, each term's set and each surface's. The intercept's is -1."""
    numbers: dict[tuple[str, ...], int] = {}
    group_of_term = [-1]
    for term in blueprint.terms[1:]:
        group_of_term.append(numbers.setdefault(effect_of(term), len(numbers)))
    of_surfaces = solution.curves.columns(blueprint) if solution.curves else []
    group_of_surface = [numbers.setdefault(columns, len(numbers)) for columns in of_surfaces]
    return list(numbers), np.array(group_of_term), np.array(group_of_surface, np.intp)


def _effects_on_rows(rows: Batch, coefficients: Vector, group_of_term: Indices, groups: int) -> Matrix:
    """Shaped (groups, rows)."""
    effects = np.zeros((groups, len(rows)))
    for term, values in enumerate(rows.dense.T, start=1):
        effects[group_of_term[term]] += coefficients[term] * values
    if rows.sparse:
        terms = rows.sparse.terms
        cells = group_of_term[terms] * len(rows) + rows.sparse.row_of_each_entry()
        np.add.at(effects.reshape(-1), cells, coefficients[terms] * rows.sparse.values)
    return effects


def _squares_about_the_mean(effects: Matrix, weights: Vector) -> Vector:
    means = effects @ weights / max(weights.sum(), 1e-300)
    return np.asarray((effects - means[:, None]) ** 2 @ weights)


def _variance_inflation(effects: Matrix, weights: Vector) -> Vector:
    """1 / (1 - R^2), of each effect as predicted by the others."""
    inflation = np.ones(len(effects))
    centred = (effects - (effects @ weights)[:, None]) * np.sqrt(weights)
    lengths = np.linalg.norm(centred, axis=1)
    varying = lengths > 0
    if 1 < np.count_nonzero(varying) < len(weights) / 2:
        unit = centred[varying] / lengths[varying, None]
        inflation[varying] = Cholesky(unit @ unit.T).inverse_diagonal()
    return inflation


def _beyond_chance(information: Vector, dispersion: float, freedom: Vector, rows: int, outputs: int) -> Mask | None:
    """A rough Wald test of each effect, which needs no standard errors and so serves penalised fits too.

    None if there are so many terms that the residuals say nothing of the noise.
    """
    contrasts = contrasts_of(outputs)
    residual_freedom = rows - 1 - freedom.sum() / contrasts
    if residual_freedom < rows / 2:
        return None
    statistics = residual_freedom * information / max(dispersion, 1e-300)
    return discoveries(chdtrc(np.maximum(freedom, contrasts), statistics), _FALSE_DISCOVERIES)
