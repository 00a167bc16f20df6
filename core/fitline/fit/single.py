"""One fit: settle which terms can be estimated and whether they separate, then run the solver."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.data.quantiles import SAMPLE_ROWS
from fitline.design.dataset import MOST_DENSE, Dataset
from fitline.design.far_rows import without_far_rows
from fitline.design.rank import condition_terms, independent, is_small
from fitline.families.loss import ScaledLoss
from fitline.numerics.linalg import Cholesky, condition
from fitline.options import DESCENT, TrainOptions
from fitline.solvers import separation
from fitline.solvers.choice import EXACT, descend, exact_steps, first_guess, most_exact_steps
from fitline.solvers.driver import Run, is_near_optimum, run
from fitline.solvers.least_squares import refine
from fitline.solvers.problem import GramProblem, Grams, Penalty, Problem, Units, pose
from fitline.solvers.steps import has_hessian

_JITTER = 0.005  # a stochastic descent that circles this close to the least loss has arrived
_SETTLING_TOL = 1e-13  # far enough to notice separation


class Start(NamedTuple):
    """The answer to a similar problem, which saves most of the steps."""

    coefficients: Matrix
    curvature: Grams | None


@dataclass
class Fit:
    problem: Problem
    run: Run
    basis: Matrix | None = None  # if the problem's dense terms are the encoded ones times this
    separating: Vector | None = None  # how much of the separation each term accounts for
    coefficients: Matrix = field(init=False)  # (outputs, terms), of the terms as encoded

    def __post_init__(self) -> None:
        if isinstance(self.problem.loss, ScaledLoss) and self.scale is not None:
            self.problem = self.problem.with_loss(self.problem.loss.with_scale(self.scale))
        self.coefficients = _as_encoded(self.problem.coefficients(self.run.last.theta), self.basis)

    @property
    def scale(self) -> float | None:
        """The fitted spread of the residuals, if the loss depends on one."""
        return self.run.last.scale

    @property
    def start(self) -> Start:
        return Start(self.problem.coefficients(self.run.last.theta), self.problem.recent)

    def directions(self, thetas: Matrix) -> Matrix:
        """Columns over `theta` to (outputs, terms, columns) over the encoded terms."""
        return np.moveaxis(_as_encoded(self.problem.coefficients(thetas.T), self.basis), 0, -1)


def _as_encoded(coefficients: Matrix, basis: Matrix | None) -> Matrix:
    """Coefficients of a problem's terms, as coefficients of the encoded ones."""
    if basis is None:
        return coefficients
    end = len(basis)
    return np.concatenate([coefficients[..., :end] @ basis.T, coefficients[..., end:]], axis=-1)


def unpenalised_terms(data: Dataset) -> Mask:
    """All but the reference levels. With no intercept, the first category keeps its own, as in R."""
    terms = np.array([not term.reference for term in data.terms])
    terms[0] = data.intercept
    has_constant = data.intercept or any(term.low == term.high for term in data.terms[1 : data.dense_end])
    levels = [] if has_constant else [i for i in data.order if not terms[i] and data.terms[i].kind == "indicator"]
    terms[levels[:1]] = True
    return terms


def penalised_terms(data: Dataset) -> Mask:
    terms = np.ones(data.width, bool)
    terms[0] = data.intercept
    return terms


def solve(problem: Problem, tol: float, start: Start | None = None) -> Run:
    """The exact optimum."""
    problem.recent = start.curvature if start else None
    near = problem.theta_of(start.coefficients) if start else first_guess(problem)
    steps = exact_steps(problem, problem.null if near is None else near)
    may_separate = problem.loss.can_separate and not problem.penalty.on_all_terms
    found = run(
        separation.watch(problem, steps) if may_separate else steps, tol, most_exact_steps(problem), problem.least_value
    )
    if start and not found.converged:  # a start from a degenerate fold can be worse than none
        return solve(problem, tol)
    if may_separate and (near is None or found.iterations > 15):
        separation.confirm(problem, found.last.theta)
    return found


def fit_penalised(data: Dataset, penalty: Penalty, tol: float, start: Start | None = None) -> Fit:
    problem = pose(data, penalised_terms(data), penalty)
    return Fit(problem, solve(problem, tol, start))


def fit_exactly(data: Dataset, penalty: Penalty, tol: float, start: Start | None = None) -> Fit:
    if penalty.on_all_terms:
        return fit_penalised(data, penalty, tol, start)
    conditioned, terms, basis = condition_terms(data, unpenalised_terms(data))
    fit = _fit_unpenalised(data, conditioned, terms, basis, tol, None)
    if isinstance(fit.problem, GramProblem):
        _polish(data, fit)
    return fit


def refit(whole: Fit, data: Dataset, tol: float) -> Fit:
    """The same model on `data`, which is some folds of the rows of `whole`."""
    if whole.problem.penalty.on_all_terms:
        return fit_penalised(data, whole.problem.penalty, tol, whole.start)
    conditioned = data if whole.basis is None else whole.problem.data.excluding(data.without)
    return _fit_unpenalised(data, conditioned, independent(conditioned, whole.problem.terms), whole.basis, tol, whole)


def _fit_unpenalised(
    data: Dataset, conditioned: Dataset, terms: Mask, basis: Matrix | None, tol: float, near: Fit | None
) -> Fit:
    """Under separation there is no optimum, so l2 = 1 / rows falls on the levels at fault, or else on all terms."""
    l2 = 1 / max(data.moments.rows, data.moments.weight)  # a weight of 1,000 is so many trials
    held = separation.separating_levels(conditioned, terms) if data.loss.can_separate else np.zeros(data.width, bool)
    if near and near.problem.penalty.terms is not None:
        held |= near.problem.penalty.terms & terms
    # Newton needs no centring, and it can harm: once a far outlier is fitted, the rows that still count are off centre.
    units: Units = "scaled" if data.loss.can_separate and data.width * data.loss.outputs <= MOST_DENSE else "standard"
    while True:
        problem = pose(conditioned, terms, Penalty(l2=l2, terms=held) if held.any() else Penalty(), units)
        try:
            found = solve(problem, tol, near.start if near else None)
            return Fit(problem, found, basis, held.astype(float) if held.any() else None)
        except separation.Separated as separated:
            direction = _as_encoded(problem.coefficients(separated.direction), basis)
        if finite := _solve_beside_far_rows(problem, tol):
            return Fit(problem, finite, basis, held.astype(float) if held.any() else None)
        shares = abs(direction).max(axis=0) * np.ptp(data.extent, axis=0)
        involved = shares > 1e-3 * shares.max()
        if not data.two_valued[involved].all() or held[involved].all():
            fit = fit_penalised(data, Penalty(l2=l2), tol)
            fit.separating = np.maximum(shares / (shares.max() or 1), held)
            return fit
        held = held | involved
        held[0] = terms[0]


def _solve_beside_far_rows(problem: Problem, tol: float) -> Run | None:
    """The optimum, if what looked like separation is only rows with a far value.

    A solver spends its first steps on such a row, and those steps look like a drift to infinity. But if the other
    rows alone have a finite optimum, then so have all.
    """
    if (split := without_far_rows(problem.data)) is None:
        return None
    near, far_terms = split
    if not near.moments.weight or (independent(near, problem.terms) != problem.terms).any():
        return None
    near_problem = pose(near, problem.terms, problem.penalty)
    try:
        theta = problem.theta_of(near_problem.coefficients(solve(near_problem, tol).last.theta))
    except separation.Separated:
        return None
    for term in far_terms:  # a far row on the wrong side holds its term's slope near zero
        flattened = np.where(problem.free_terms == term, 0, theta)
        theta = min(theta, flattened, key=lambda each: problem.at(each).value)
    if has_hessian(problem):
        problem.hessian(theta)  # the curvature at the null fit is all the far rows'
    return run(exact_steps(problem, theta), tol, most_exact_steps(problem), problem.least_value)


def _polish(data: Dataset, fit: Fit) -> None:
    """Refine a least-squares answer where that is cheap, or where conditioning has cost digits."""
    hessian, extended = fit.problem.recent_hessian(), fit.basis is not None or is_small(data)
    if extended or condition(hessian) > 1e5:
        factor = fit.directions(Cholesky(hessian).inverse_factor())[0] / np.sqrt(data.moments.weight)
        fit.coefficients = refine(data, fit.coefficients, factor, extended=extended)
    if fit.basis is not None:
        fit.run = replace(fit.run, last=fit.run.last._replace(method="qr"))


def fit_as_asked(
    data: Dataset, penalty: Penalty, options: TrainOptions, start: Start | None, progress: Callable[[float], None]
) -> Fit:
    """The fit by the user's solver and limits. Terms and penalty are settled the same way for every solver."""
    if options.solver not in DESCENT and not (options.max_iter or options.tol):
        return fit_exactly(data, penalty, EXACT, start)
    settled = None
    if penalty.on_all_terms:
        problem = pose(data, penalised_terms(data), penalty)
    elif _sample_is_regular(data):
        problem = pose(data, unpenalised_terms(data), penalty)
    else:
        settled = fit_exactly(data, penalty, _SETTLING_TOL)
        if isinstance(settled.problem, GramProblem) and options.solver not in DESCENT:
            return settled
        problem = settled.problem
    basis, separating = (settled.basis, settled.separating) if settled else (None, None)
    terms, penalty = problem.terms, problem.penalty

    @cache
    def optimum() -> float:
        return (settled.run if settled else solve(pose(data, terms, penalty), _SETTLING_TOL)).last.value

    if options.learning_rate:  # the textbook knows no whitening
        problem, basis = pose(data, terms, penalty, "standard" if options.standardize else "raw"), None
    else:
        problem = pose(problem.data, terms, penalty)
    if options.solver in DESCENT:
        found = descend(problem, options, optimum, progress)
    else:
        steps, passes = exact_steps(problem, problem.null), options.max_iter or most_exact_steps(problem)
        found = run(steps, options.tol or EXACT, passes, problem.least_value, progress)
    # The textbook stops when the loss hardly changes, which a rate that crawls also brings about.
    worth_checking = found.converged and (options.learning_rate or settled)
    tolerance = max(options.tol or 0, _JITTER if found.is_jittering else 0)
    if worth_checking and not is_near_optimum(found.last.value, optimum(), problem.least_value, tolerance):
        found = replace(found, converged=False, stalled_above=optimum())
    return Fit(problem, found, basis, separating)


def _sample_is_regular(data: Dataset) -> bool:
    """If some of the rows have no dependent terms and no separation, neither have all, and no full fit need show it."""
    if not data.loss.can_separate or data.rows < 4 * SAMPLE_ROWS or not data.has_gram:
        return False
    fit = fit_exactly(data.sample(SAMPLE_ROWS), Penalty(), _SETTLING_TOL)
    return fit.separating is None and fit.basis is None and bool((fit.problem.terms == unpenalised_terms(data)).all())
