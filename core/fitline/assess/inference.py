"""Standard errors and likelihoods, as in R's `summary`. Where they would be invalid there are none."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement
from typing import cast

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.assess.covariances import covariances_of_fit
from fitline.assess.metrics import Tally
from fitline.design.batch import Batch
from fitline.design.dataset import Dataset
from fitline.design.fitted_rows import RowsOfFit
from fitline.families import Family
from fitline.families.family import Fitted
from fitline.families.links import IDENTITY
from fitline.families.loss import Curvatures, Loss
from fitline.fit.result import Fit
from fitline.model.covariances import Covariances
from fitline.model.predictor import Uncertainty, pack_triangle
from fitline.model.results import Scores, figure
from fitline.numerics.linalg import Cholesky, semidefinite_factor
from fitline.solvers.problem import Problem

_NO_VARIANCE = 1e-10  # of what the family expects. A sandwich that gives less holds only rounding


@dataclass(frozen=True)
class JointCovariance:
    """Of all the coefficients, as factors shaped (outputs, terms, any number)."""

    spread: Matrix  # S, where S S' is the covariance
    unit: Matrix | None  # for a sandwich, F, where F F' is the inverse of the information
    least_variance: float  # as a share of F F' in any direction, for a sandwich to count


@dataclass(frozen=True)
class Inference:
    errors: Matrix  # (outputs, terms), in the user's units
    degrees_of_freedom: int | None  # Student's t if there are any, else the normal
    uncertainty: Uncertainty | None
    is_exact: bool  # whether the residuals are nothing but rounding
    covariances: Covariances  # for the bands of effects
    joint: JointCovariance  # for tests of whole columns


def as_fitted(data: Dataset, fit: Fit, trained: Tally) -> Fitted:
    """The fit, for its family to ask about."""

    def sum_over_weights(per_weight: Callable[[Vector], Vector]) -> float:
        return data.reduce(partial(_sum_over_weights, per_weight))

    return Fitted(
        loss=fit.problem.loss,
        rows=trained.rows,
        weight=trained.weight,
        parameters=fit.problem.size,
        total_loss=trained.loss,
        total_constant=fit.problem.constant,
        all_rows=RowsOfFit(data, fit.coefficients),
        sum_over_weights=sum_over_weights,
    )


def _sum_over_weights(per_weight: Callable[[Vector], Vector], batch: Batch) -> float:
    if batch.weights is None:
        return len(batch) * float(per_weight(np.ones(1))[0])
    return float(per_weight(batch.weights).sum())


def fit_scores(family: Family, fit: Fit, fitted: Fitted, trained: Scores) -> Scores:
    """What an unpenalised fit adds to the scores of the rows that it was `trained` on."""
    penalty = fit.problem.penalty
    if (penalty.l1 or penalty.l2) and not fit.limit:
        return {}
    scores = cast(Scores, {name: figure(value) for name, value in family.fit_scores(fitted).items()})
    if family.has_classic_intervals:
        r2 = trained.get("log_r2", trained["r2"])
        scores["adjusted_r2"] = _adjusted(r2, fitted, fit.problem.data.intercept)
    return scores


def _adjusted(r2: float | None, fitted: Fitted, has_intercept: bool) -> float | None:
    """Each of the two variances in r2, over its own degrees of freedom."""
    residual_freedom = fitted.rows - fitted.parameters
    if r2 is None or residual_freedom < 1:
        return None
    total_freedom = fitted.rows - 1 if has_intercept else fitted.rows
    return 1 - (1 - r2) * total_freedom / residual_freedom


def infer(
    family: Family, fit: Fit, fitted: Fitted, to_user: Vector, robust: bool, cluster_sizes: Indices | None
) -> Inference | None:
    """Covariance is dispersion * I^-1; or if `robust`, the sandwich I^-1 (sum of squared gradients) I^-1.

    The user's intercept is the encoded one less `to_user` @ coefficients.
    """
    problem, theta = fit.problem, fit.run.last.theta
    if problem.penalty.on_all_terms or not problem.has_hessian or not fit.run.converged:
        return None
    freedom = fitted.rows - fitted.parameters
    dispersion = family.dispersion(fitted)
    if dispersion is None or (robust and freedom < 1):
        return None

    own_rule = family.sandwich_curvatures(problem.loss) if robust else None
    information = problem.information(theta, own_rule)
    root = Cholesky(information).inverse_factor() / math.sqrt(fitted.weight)  # root @ root.T is I^-1
    if fit.run.last.method.startswith("textbook"):  # near the optimum in loss may still be far in standard errors
        distance = problem.at(theta).gradient @ root * fitted.weight
        if distance @ distance > 0.01 * dispersion:
            return None

    factor = fit.directions(root)
    uncertainty = _uncertainty(problem, fitted, dispersion, factor) if family.has_classic_intervals else None
    factor[:, 0] -= to_user @ factor
    if robust:
        middle_factor = semidefinite_factor(_middle(problem, theta, fitted, cluster_sizes))
        spread = factor @ (root.T @ middle_factor)
    else:
        spread = factor * math.sqrt(dispersion)
    variances = np.vecdot(spread, spread)
    least_variance = _NO_VARIANCE * dispersion * family.observations(fitted) / fitted.rows
    joint = JointCovariance(spread, factor if robust else None, least_variance)

    t_freedom = freedom if family.has_dispersion else None
    if cluster_sizes is not None:
        t_freedom = len(cluster_sizes) - 1 if family.has_classic_intervals else None
        # A cluster's own effect takes up all of its misses, which may leave nothing to tell that effect's error by.
        variances[variances < least_variance * np.vecdot(factor, factor)] = np.nan
    errors = np.sqrt(variances)
    is_exact = _is_exact(family, problem, dispersion * freedom)
    covariances = covariances_of_fit(problem, errors, spread, t_freedom)
    return Inference(errors, t_freedom, uncertainty, is_exact, covariances, joint)


def _is_exact(family: Family, problem: Problem, squared_misses: float) -> bool:
    """Whether the misses are within what rounding and the solver's tolerance leave."""
    if family.link is IDENTITY:
        return squared_misses <= 1e-24 * problem.data.moments.outcome_squares
    return family.has_dispersion and squared_misses <= 1e-20 * abs(problem.constant)


def _uncertainty(problem: Problem, fitted: Fitted, dispersion: float, factor: Matrix) -> Uncertainty:
    return Uncertainty(
        sigma=math.sqrt(dispersion),
        degrees_of_freedom=fitted.rows - fitted.parameters,
        terms=tuple(problem.free_terms.tolist()),
        factor=pack_triangle(factor[0, problem.free_terms]),
        mean_weight=fitted.weight / fitted.rows,
    )


def _middle(problem: Problem, theta: Vector, fitted: Fitted, cluster_sizes: Indices | None) -> Matrix:
    """Of the sandwich, scaled for small samples as by R's `vcovHC` and `vcovCL` with `type = "HC1"`."""
    freedom = fitted.rows - fitted.parameters
    if cluster_sizes is None:
        return _slope_products(problem, theta) * (fitted.rows / freedom)
    from fitline.assess.clustered import cluster_products  # it loads scipy.sparse, which other fits can do without

    clusters = len(cluster_sizes)
    correction = clusters / (clusters - 1) * (fitted.rows - 1) / freedom
    return cluster_products(problem, theta, cluster_sizes) * correction


def _slope_products(problem: Problem, theta: Vector) -> Matrix:
    """The sum, over the rows, of each one's weighted gradient times itself."""
    means = problem.grams(theta, partial(_squared_slopes, problem.loss), power=2)
    return problem.assemble(means) * problem.data.moments.weight


def _squared_slopes(loss: Loss, y: Vector, eta: Matrix) -> Curvatures:
    slopes = loss.slopes(y, eta)
    for a, b in combinations_with_replacement(range(len(slopes)), 2):
        yield a, b, slopes[a] * slopes[b]
