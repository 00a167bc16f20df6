"""One exact fit: settle which terms can be estimated and whether they separate, then find the optimum."""

from dataclasses import replace

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.design.batch import Batch
from fitline.design.dataset import MOST_DENSE, Dataset
from fitline.design.far_rows import without_far_rows
from fitline.design.rank import Conditioned, condition_terms, independent, is_small
from fitline.families.loss import Loss
from fitline.fit.result import Fit, Start, as_encoded
from fitline.fit.terms import penalised_terms, unpenalised_terms
from fitline.numerics.linalg import Cholesky, condition
from fitline.solvers import separation
from fitline.solvers.choice import exact_steps, first_guess, most_exact_steps
from fitline.solvers.driver import Run, run
from fitline.solvers.gram_problem import GramProblem, pose
from fitline.solvers.least_squares import refine
from fitline.solvers.penalty import Penalty
from fitline.solvers.problem import Problem, Units
from fitline.solvers.pure_levels import pure_levels

_QUICK_STEPS = 15  # a fit from a good start that takes more than this may be drifting
_INTERCEPT_TOL, _MOST_INTERCEPT_STEPS = 1e-14, 100


def fit_exactly(data: Dataset, penalty: Penalty, tol: float, start: Start | None = None) -> Fit:
    if penalty.on_all_terms:
        return fit_penalised(data, penalty, tol, start)
    fit = _fit_unpenalised(data, condition_terms(data, unpenalised_terms(data)), tol)
    return _refined(data, fit) if isinstance(fit.problem, GramProblem) else fit


def fit_penalised(
    data: Dataset, penalty: Penalty, tol: float, start: Start | None = None, most_steps: int | None = None
) -> Fit:
    """A penalty leaves no term dependent or separated, so there is nothing to settle."""
    problem = pose(data, penalised_terms(data), penalty)
    return Fit.of(problem, solve(problem, tol, start, most_steps))


def fit_intercept(data: Dataset, loss: Loss) -> Start:
    """The best fit that uses no feature. It is the mean, unless there is an extra to fit or an exposure."""
    has_exposure = data.moments.exposure != data.moments.weight
    is_the_mean = loss.is_canonical or not (loss.fits_extra or has_exposure)
    if is_the_mean or not data.intercept:
        return Start(data.null_coefficients(), None, loss)
    problem = Problem(data, np.arange(data.width) == 0, Penalty()).with_loss(loss)
    found = run(exact_steps(problem, problem.null), _INTERCEPT_TOL, _MOST_INTERCEPT_STEPS, problem.least_value)
    return Fit.of(problem, found).start


def refit(whole: Fit, data: Dataset, tol: float) -> Fit:
    """The same model on `data`, which is some folds of the rows of `whole`."""
    if whole.problem.penalty.on_all_terms:
        return fit_penalised(data, whole.problem.penalty, tol, whole.start)
    rows = data if whole.basis is None else whole.problem.data.excluding(data.without)
    conditioned = Conditioned(rows, independent(rows, whole.problem.terms), whole.basis)
    return _fit_unpenalised(data, conditioned, tol, near=whole)


def solve(problem: Problem, tol: float, start: Start | None = None, most_steps: int | None = None) -> Run:
    """The exact optimum, or as near as `most_steps` come. Raises `Separated` if there is none."""
    if start and start.loss and problem.loss.fits_extra:
        problem = problem.with_loss(start.loss)
    problem.recent = start.curvature if start else None
    guess = problem.theta_of(start.coefficients) if start else first_guess(problem)
    steps = exact_steps(problem, problem.null if guess is None else guess)
    may_separate = problem.loss.can_separate and not problem.penalty.on_all_terms
    if may_separate:
        steps = separation.watch(problem, steps)
    found = run(steps, tol, most_steps or most_exact_steps(problem), problem.least_value)
    if start and not found.converged and not most_steps:  # a start from a degenerate fold can be worse than none
        return solve(problem, tol)
    if may_separate and (guess is None or found.iterations > _QUICK_STEPS):
        separation.confirm(found.last.problem or problem, found.last.theta)
    return found


def _fit_unpenalised(data: Dataset, conditioned: Conditioned, tol: float, near: Fit | None = None) -> Fit:
    """Under separation there is no optimum, so a slight ridge holds the levels at fault, or else all terms.

    `near` is the fit of a larger set of rows, to start from.
    """
    rows, terms, basis = conditioned
    held = pure_levels(rows, terms) if data.loss.can_separate else np.zeros(data.width, bool)
    if near and near.problem.penalty.terms is not None:
        held |= near.problem.penalty.terms & terms
    while True:
        penalty = Penalty(l2=_slight_ridge(data), terms=held) if held.any() else Penalty()
        blame = held.astype(float) if held.any() else None
        problem = pose(rows, terms, penalty, _units(data))
        try:
            return Fit.of(problem, solve(problem, tol, near.start if near else None), basis, blame)
        except separation.Separated as separated:
            drift = as_encoded(problem.coefficients(separated.direction), basis)
        if finite := _solve_beside_far_rows(problem, tol):
            return Fit.of(problem, finite, basis, blame)

        reach = abs(drift).max(axis=0) * np.ptp(data.extent, axis=0)  # how far each term's drift moves a row
        involved = reach > 1e-3 * reach.max()
        can_hold_more = data.two_valued[involved].all() and not held[involved].all()
        if not can_hold_more:
            blame = np.maximum(reach / (reach.max() or 1), held)
            return replace(fit_penalised(data, Penalty(l2=_slight_ridge(data)), tol), separating=blame)
        held = held | involved
        held[0] = terms[0]


def _slight_ridge(data: Dataset) -> float:
    """As strong as one case: a trial, a count of 1, or a typical amount above 0 in whatever units."""
    moments = data.moments
    if not data.loss.has_units:
        return 1 / max(moments.rows, moments.weight)  # a weight of 1,000 is so many trials
    mean = moments.outcome_totals / moments.weight
    curvature = data.loss.expected_diagonal(data.loss.eta_for(mean)[None]).item()
    return float(curvature) / max(data.reduce(_count_cases), 1)


def _count_cases(batch: Batch) -> int:
    return int(np.count_nonzero(batch.weigh(batch.y)))


def _units(data: Dataset) -> Units:
    """Newton needs no centring, and it can harm: once a far outlier is fitted, the rows that count are off centre."""
    is_for_newton = data.loss.can_separate and data.width * data.loss.outputs <= MOST_DENSE
    return "scaled" if is_for_newton else "standard"


def _solve_beside_far_rows(problem: Problem, tol: float) -> Run | None:
    """The optimum, if what looked like separation is only rows with a far value.

    A solver spends its first steps on such a row, and those steps look like a drift to infinity. But if the other
    rows alone have a finite optimum, then so have all.
    """
    split = without_far_rows(problem.data)
    if split is None:
        return None
    near_rows, far_terms = split
    theta = _optimum_of_some_rows(problem, near_rows, tol)
    if theta is None:
        return None
    for term in far_terms:  # a far row on the wrong side holds its term's slope near zero
        flattened = np.where(problem.free_terms == term, 0, theta)
        if problem.at(flattened).value < problem.at(theta).value:
            theta = flattened
    if problem.has_hessian:
        problem.hessian(theta)  # the curvature at the null fit is all the far rows'
    return run(exact_steps(problem, theta), tol, most_exact_steps(problem), problem.least_value)


def _optimum_of_some_rows(problem: Problem, rows: Dataset, tol: float) -> Vector | None:
    """As a `theta` of `problem`. None unless those rows pin down every term."""
    if not rows.moments.weight or (independent(rows, problem.terms) != problem.terms).any():
        return None
    own = pose(rows, problem.terms, problem.penalty)
    try:
        return problem.theta_of(own.coefficients(solve(own, tol).last.theta))
    except separation.Separated:
        return None


def _refined(data: Dataset, fit: Fit) -> Fit:
    """A least-squares answer with its last digits, where they are cheap or where conditioning has cost some."""
    hessian = fit.problem.recent_hessian()
    extended = fit.basis is not None or is_small(data)
    if extended or condition(hessian) > 1e5:
        [of_mean_loss] = fit.directions(Cholesky(hessian).inverse_factor())
        factor: Matrix = of_mean_loss / np.sqrt(data.moments.weight)
        fit = replace(fit, coefficients=refine(data, fit.coefficients, factor, extended=extended))
    if fit.basis is not None:
        last_step = fit.run.last._replace(method="qr")
        fit = replace(fit, run=replace(fit.run, last=last_step))
    return fit
