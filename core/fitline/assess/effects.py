"""How much each column moves the answer on actual rows, and whether its effect can be read on its own.

A column's effect on a row is the sum of its terms' parts of the linear predictor. A sample of rows is enough.
"""

import numpy as np
from scipy.special import chdtrc

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.design.batch import Batch
from fitline.features.blueprint import Blueprint
from fitline.fit.result import Fit
from fitline.model.results import Effect
from fitline.numerics.linalg import Cholesky
from fitline.solvers.problem import own_curvatures

_TANGLED_INFLATION = 10  # others then explain 90% of the column, so it hardly ever changes alone
_MOST_COMPARED = 50
_FALSE_DISCOVERIES = 0.05


def measure_effects(blueprint: Blueprint, fit: Fit, rows: Batch) -> list[Effect]:
    """One effect for each column and each pair, the strongest first."""
    groups, group_of_term = _group_terms(blueprint)
    coefficients = fit.coefficients
    if len(coefficients) > 1:  # only differences between classes matter
        coefficients = coefficients - coefficients.mean(axis=0)
    weights = rows.weigh(np.ones(len(rows)))
    weights /= weights.sum()
    eta = rows.eta(fit.coefficients)
    curvatures = own_curvatures(fit.problem.loss, rows.y, eta)

    variances = np.zeros(len(groups))
    information = np.zeros(len(groups))
    for output, curvature in zip(coefficients, curvatures, strict=True):
        effects = _effects_on_rows(rows, output, group_of_term, len(groups))
        variances += _squares_about_the_mean(effects, weights)
        information += _squares_about_the_mean(effects, weights * curvature)
    importance = np.sqrt(variances / len(coefficients))
    ranking = np.argsort(-importance, kind="stable")

    comparable = [group for group in ranking[:_MOST_COMPARED].tolist() if len(groups[group]) == 1]
    inflation = np.ones(len(groups))
    inflation[comparable] = _variance_inflation(effects[comparable], weights)

    _, slopes = fit.problem.loss.evaluate(rows.y, eta)
    mean_squared_slope = float((slopes**2).sum(axis=0) @ weights)
    mean_curvature = float(curvatures.sum(axis=0) @ weights)
    dispersion = mean_squared_slope / max(mean_curvature, 1e-300)
    beyond_chance = _beyond_chance(fit, group_of_term, information / inflation, dispersion)
    return [
        Effect(
            columns=list(groups[group]),
            importance=importance[group],
            tangled=bool(inflation[group] > _TANGLED_INFLATION),
            beyond_chance=None if beyond_chance is None else bool(beyond_chance[group]),
        )
        for group in ranking.tolist()
    ]


def _group_terms(blueprint: Blueprint) -> tuple[list[tuple[str, ...]], Indices]:
    """The sets of columns that have terms, and each term's set. The intercept's is -1."""
    numbers: dict[tuple[str, ...], int] = {}
    group_of_term = [-1]
    for term in blueprint.terms[1:]:
        columns = term.columns if len(term.columns) == 1 else tuple(sorted(set(term.columns)))
        group_of_term.append(numbers.setdefault(columns, len(numbers)))
    return list(numbers), np.array(group_of_term)


def _effects_on_rows(rows: Batch, coefficients: Vector, group_of_term: Indices, groups: int) -> Matrix:
    """Shaped (groups, rows)."""
    effects = np.zeros((groups, len(rows)))
    for term, values in enumerate(rows.dense.T, start=1):
        effects[group_of_term[term]] += coefficients[term] * values
    if rows.sparse:
        terms = rows.sparse.terms
        row_of_entry = np.repeat(np.arange(len(rows)), np.diff(rows.sparse.starts))
        cells = group_of_term[terms] * len(rows) + row_of_entry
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


def _beyond_chance(fit: Fit, group_of_term: Indices, information: Vector, dispersion: float) -> Mask | None:
    """A rough Wald test of each effect, which needs no standard errors and so serves penalised fits too.

    None if there are so many terms that the residuals say nothing of the noise.
    """
    rows = fit.problem.data.rows
    estimated = fit.problem.terms
    residual_freedom = rows - np.count_nonzero(estimated)
    if residual_freedom < rows / 2:
        return None
    terms_in_group = np.bincount(group_of_term[1:][estimated[1:]], minlength=len(information))
    freedom = np.maximum(terms_in_group, 1) * max(len(fit.coefficients) - 1, 1)
    statistics = residual_freedom * information / max(dispersion, 1e-300)
    return _discoveries(chdtrc(freedom, statistics))


def _discoveries(p_values: Vector) -> Mask:
    """Benjamini and Hochberg's rule: among twenty columns of noise, one p-value under 0.05 is to be expected."""
    ordered = np.sort(p_values)
    limits = _FALSE_DISCOVERIES * np.arange(1, len(ordered) + 1) / len(ordered)
    cutoff = ordered[ordered <= limits].max(initial=-1)
    return np.asarray(p_values <= cutoff)
