"""Wald's test that all of a column's terms are zero, in every class and in every product that the column is part of.

Unlike its terms' own p-values, it does not depend on which level or class is the reference.
"""

from collections import defaultdict

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.special import chdtrc, fdtrc

from fitline.arrays import Indices, Matrix, Vector
from fitline.assess.inference import Inference
from fitline.families import Family
from fitline.fit.result import Fit
from fitline.model.results import ColumnTest, Effect, figure
from fitline.numerics.linalg import factorise, triangle


def column_tests(fit: Fit, family: Family, inference: Inference | None, columns: list[str]) -> list[ColumnTest]:
    """For those of `columns` that have a term with a standard error. Normal noise gives F, and any other χ²."""
    if inference is None:
        return []
    problem = fit.problem
    with np.errstate(all="ignore"):
        squared_t = (fit.coefficients / inference.errors) ** 2
    places = _places_in_theta(fit)
    tested = [column for column in columns if column in places]
    statistics = np.empty(len(tested))
    for index, column in enumerate(tested):
        own = places[column]
        cells = problem.free_outputs[own], problem.free_terms[own]
        is_one_term = len(own) == 1
        statistics[index] = squared_t[cells][0] if is_one_term else _wald(fit, inference, cells)
    if inference.is_exact:  # they would be ratios of rounding errors
        statistics[:] = np.nan

    counts = np.array([len(places[column]) for column in tested], int)
    residual_df = inference.degrees_of_freedom if family.has_classic_intervals else None
    if inference.degrees_of_freedom:  # the terms follow Student's t, so that a column of one gets its term's p-value
        p_values = fdtrc(counts, inference.degrees_of_freedom, statistics / counts)
    else:
        p_values = chdtrc(counts, statistics)
    if residual_df:
        statistics /= counts
    return [
        ColumnTest(column=column, statistic=figure(statistic), df=df, residual_df=residual_df, p_value=figure(p_value))
        for column, statistic, df, p_value in zip(tested, statistics, counts.tolist(), p_values, strict=True)
    ]


def as_tested(effects: list[Effect], tests: list[ColumnTest]) -> list[Effect]:
    """No effect is `beyond_chance` if its column's test disagrees. That rough rule takes rows to be independent."""
    in_doubt = {(test["column"],) for test in tests if (test["p_value"] or 0) > 0.05}
    return [effect | {"beyond_chance": False} if tuple(effect["columns"]) in in_doubt else effect for effect in effects]


def _places_in_theta(fit: Fit) -> dict[str, list[int]]:
    """Of each column's coefficients, less any that a penalty holds against separation."""
    problem = fit.problem
    held = problem.penalty.terms
    places = defaultdict(list)
    for place, term in enumerate(problem.free_terms.tolist()):
        if held is None or not held[term]:
            for column in set(problem.data.terms[term].columns):
                places[column].append(place)
    return places


def _wald(fit: Fit, inference: Inference, cells: tuple[Indices, Indices]) -> float:
    """b' V^-1 b, for these coefficients b and their covariance V. NaN if V is singular."""
    joint = inference.joint
    spread = joint.spread[cells]
    if len(spread) > spread.shape[1] or inference.is_exact:
        return np.nan
    # With R' R = F F', the estimates R'^-1 b are independent under the classic covariance. Terms that nearly repeat
    # one another, as powers do, would lose their digits in F F'.
    factor = spread if joint.unit is None else joint.unit[cells]
    upper = factorise(factor @ factor.T) if fit.basis is None else None
    if upper is None:
        upper = triangle(factor.T)
    estimates = solve_triangular(upper, fit.coefficients[cells], trans="T", check_finite=False)
    if joint.unit is None:
        return float(estimates @ estimates)
    spread = solve_triangular(upper, spread, trans="T", check_finite=False)
    return _squared_distance(estimates, spread @ spread.T, joint.least_variance)


def _squared_distance(estimates: Vector, covariance: Matrix, least_variance: float) -> float:
    """NaN if some combination of the estimates seems to have no variance, which would make any effect look certain."""
    upper, pivots, rank, _ = lapack.dpstrf(covariance, tol=least_variance)
    if rank < len(estimates) or upper[0, 0] ** 2 <= least_variance:
        return np.nan
    standard = solve_triangular(upper, estimates[pivots - 1], trans="T", check_finite=False)
    return float(standard @ standard)
