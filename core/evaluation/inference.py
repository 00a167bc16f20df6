"""Standard errors and likelihoods, as in R's `summary`. Where they would be invalid there are none."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import entr, gammaln, xlogy

from core.arrays import Matrix, Vector
from core.dataset import Dataset
from core.design import Batch
from core.evaluation.metrics import Tally
from core.fitting import Fit
from core.linalg import Cholesky
from core.losses import Binomial, Curvatures, Huber, Loss, Squared
from core.options import Family
from core.predictor import Uncertainty, pack_triangle
from core.problem import Problem
from core.results import Scores, figure
from core.solvers.reweighted import BEND
from core.solvers.steps import has_hessian


@dataclass(frozen=True)
class Inference:
    errors: Matrix  # (outputs, terms), in the user's units
    degrees_of_freedom: int | None  # Student's t if there are any, else the normal
    uncertainty: Uncertainty | None
    exact: bool  # whether the residuals are nothing but rounding


def infer(fit: Fit, to_user: Vector, trained: Tally, robust: bool) -> Inference | None:
    """Covariance is dispersion * H^-1, or H^-1 (sum of squared scores) H^-1 * n / (n - k) if `robust`.

    The user's intercept is the encoded one less `to_user` @ coefficients.
    """
    problem, theta = fit.problem, fit.run.last.theta
    if problem.penalty.on_all_terms or not has_hessian(problem) or not fit.run.converged:
        return None
    is_linear, is_huber = isinstance(problem.loss, Squared), isinstance(problem.loss, Huber)
    # For Huber a weight is a count of rows. Weights too small to be counts are taken to average 1.
    observations = max(trained.weight, trained.rows) if is_huber else trained.rows
    freedom = observations - problem.size
    if freedom < 1 and (robust or is_linear or is_huber):
        return None
    if isinstance(problem.loss, Huber):
        hessian, dispersion = _huber_curvature(problem, problem.loss, theta, observations, robust)
    else:
        hessian, dispersion = problem.hessian(theta), 2 * trained.loss / freedom if is_linear else 1.0
    root = Cholesky(hessian).inverse_factor() / math.sqrt(trained.weight)
    if fit.run.last.method.startswith("textbook"):  # near the optimum in loss may still be far in standard errors
        distance = problem.at(theta).gradient @ root * trained.weight
        if distance @ distance > 0.01 * dispersion:
            return None

    factor = fit.directions(root)
    uncertainty = None
    if is_linear:
        uncertainty = Uncertainty(
            sigma=math.sqrt(dispersion),
            degrees_of_freedom=int(freedom),
            terms=tuple(problem.free_terms.tolist()),
            factor=pack_triangle(factor[0, problem.free_terms]),
            mean_weight=trained.weight / trained.rows,
        )
    factor[:, 0] -= to_user @ factor
    if robust:
        middle = root.T @ _score_products(problem, theta, observations) @ root * (observations / freedom)
        variances = np.maximum((factor @ middle * factor).sum(axis=-1), 0)
    else:
        variances = dispersion * (factor**2).sum(axis=-1)
    exact = is_linear and trained.loss <= 1e-28 * problem.data.moments.outcome_squares
    return Inference(np.sqrt(variances), int(freedom) if is_linear else None, uncertainty, exact)


def _score_products(problem: Problem, theta: Vector, observations: float) -> Matrix:
    """The middle of the sandwich: the sum, over independent observations, of each one's gradient times itself."""
    weight, slopes = problem.data.moments.weight, partial(_squared_slopes, problem.loss)
    if isinstance(problem.loss, Huber):  # a row is several observations
        return problem.assemble(problem.grams(theta, slopes)) * (weight**2 / observations)
    return problem.assemble(problem.grams(theta, slopes, power=2)) * weight


def _squared_slopes(loss: Loss, y: Vector, eta: Matrix) -> Curvatures:
    slopes = loss.evaluate(y, eta)[1]
    return ((a, b, slopes[a] * slopes[b]) for a in range(len(slopes)) for b in range(a, len(slopes)))


def _huber_curvature(
    problem: Problem, loss: Huber, theta: Vector, observations: float, robust: bool
) -> tuple[Matrix, float]:
    """The classic errors are those of `summary.rlm`, with Huber's (1981) correction for small samples."""

    def inside(y: Vector, eta: Matrix) -> Curvatures:
        yield 0, 0, (abs(y - eta[0]) <= loss.bend).astype(float)

    if robust:
        return problem.assemble(problem.grams(theta, inside)), 1.0
    coefficients, moments = problem.coefficients(theta), problem.data.moments

    def sums(batch: Batch) -> Vector:
        sizes = abs(batch.y - batch.eta(coefficients)[0])
        return np.array([batch.total(np.minimum(sizes, loss.bend) ** 2), batch.total(1.0 * (sizes <= loss.bend))])

    squares, weight_inside = problem.data.reduce(sums)
    share = weight_inside / moments.weight
    correction = 1 + problem.size / (observations - 1) * (1 - share) / share
    dispersion = squares / (observations - problem.size) * (correction / share) ** 2
    return problem.block(moments.gram / moments.weight, 0, 0), dispersion


def likelihood(data: Dataset, fit: Fit, family: Family, trained: Tally) -> Scores:
    """What an unpenalised fit adds to its training scores."""
    penalty, size, rows = fit.problem.penalty, fit.problem.size, trained.rows
    if penalty.l1 or penalty.l2:
        return {}
    if isinstance(fit.problem.loss, Huber):
        return {"residual_std_error": fit.problem.loss.bend / BEND}
    if family == "linear":
        logs = data.reduce(lambda batch: 0.0 if batch.weights is None else float(np.log(batch.weights).sum()))
        variance = 2 * trained.loss / rows
        value = (logs - rows * (math.log(2 * math.pi * variance) + 1)) / 2 if variance > 0 and rows > size else math.inf
        sigma = math.sqrt(2 * trained.loss / (rows - size)) if rows > size else None
        return {"log_likelihood": figure(value), "aic": figure(2 * (size + 1 - value)), "residual_std_error": sigma}
    value = -trained.loss - data.moments.constant
    saturated = 0.0  # the loss of a model that predicts every row exactly
    if family == "poisson":
        saturated = data.reduce(lambda batch: batch.total(batch.y - xlogy(batch.y, batch.y)))
    elif isinstance(data.loss, Binomial):
        saturated = data.reduce(lambda batch: batch.total(np.asarray(entr(batch.y) + entr(1 - batch.y))))
        value += data.reduce(_log_binomial_coefficients)
    deviance = figure(max(2 * (trained.loss - saturated), 0))
    return {"log_likelihood": figure(value), "aic": figure(2 * (size - value)), "deviance": deviance}


def _log_binomial_coefficients(batch: Batch) -> float:
    """The log of the number of orders in which each row's successes could have come."""
    trials = batch.weigh(np.ones(len(batch)))
    successes = trials * batch.y
    return float((gammaln(trials + 1) - gammaln(successes + 1) - gammaln(trials - successes + 1)).sum())
