"""The fit by the solver and the limits that the user asked for.

Terms, penalty and extra are settled by the exact method first, so the solver changes the route and not the answer.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from fitline.data.quantiles import SAMPLE_ROWS
from fitline.design.dataset import Dataset
from fitline.fit.result import Fit, Start
from fitline.fit.single import fit_exactly, solve
from fitline.fit.terms import penalised_terms, unpenalised_terms
from fitline.options import DESCENT, TrainOptions
from fitline.solvers.choice import EXACT, exact_steps, most_exact_steps, textbook_descent, untuned_descent
from fitline.solvers.driver import Progress, Run, is_near_optimum, run
from fitline.solvers.gram_problem import GramProblem, pose
from fitline.solvers.penalty import Penalty
from fitline.solvers.problem import Problem

_SETTLING_TOL = 1e-13  # far enough to notice separation
_JITTER = 0.005  # a stochastic descent that circles this close to the least loss has arrived


def fit_as_requested(
    data: Dataset, penalty: Penalty, options: TrainOptions, start: Start | None, progress: Progress
) -> Fit:
    is_descent = options.solver in DESCENT
    if not (is_descent or options.max_iter or options.tol):
        return fit_exactly(data, penalty, EXACT, start)

    settled = None
    if is_descent and data.loss.fits_extra:
        settled = fit_exactly(data, penalty, EXACT, start)
        terms, penalty = settled.problem.terms, settled.problem.penalty
    elif penalty.on_all_terms:
        terms = penalised_terms(data)
    elif _sample_is_regular(data):
        terms = unpenalised_terms(data)
    else:
        settled = fit_exactly(data, penalty, _SETTLING_TOL)
        if isinstance(settled.problem, GramProblem) and not is_descent:  # a closed form has no steps to limit
            return settled
        terms, penalty = settled.problem.terms, settled.problem.penalty

    @cache
    def optimum() -> float:
        exact = settled.run if settled else solve(pose(data, terms, penalty), _SETTLING_TOL)
        return exact.last.value

    separating = settled.separating if settled else None
    loss = settled.problem.loss if settled else data.loss
    if options.learning_rate:  # the textbook knows no change of basis
        problem = pose(data, terms, penalty, "standard" if options.standardize else "raw").with_loss(loss)
        found = textbook_descent(problem, options.learning_rate, options, optimum, progress)
        return Fit.of(problem, _checked(found, problem, options, optimum), None, separating)

    problem = pose(settled.problem.data if settled else data, terms, penalty).with_loss(loss)
    solver = untuned_descent if is_descent else _exact_within_limits
    found = solver(problem, options, progress)
    if settled is None:
        return Fit.of(problem, found)
    return Fit.of(problem, _checked(found, problem, options, optimum), settled.basis, separating)


def _exact_within_limits(problem: Problem, options: TrainOptions, progress: Progress) -> Run:
    steps = exact_steps(problem, problem.null)
    passes = options.max_iter or most_exact_steps(problem)
    return run(steps, options.tol or EXACT, passes, problem.least_value, progress)


def _checked(found: Run, problem: Problem, options: TrainOptions, optimum: Callable[[], float]) -> Run:
    """A solver stops when the loss hardly changes, which a crawl also brings about. That is not convergence."""
    tolerance = max(options.tol or 0, _JITTER if found.is_jittering else 0)
    if found.converged and not is_near_optimum(found.last.value, optimum(), problem.least_value, tolerance):
        return replace(found, converged=False, stalled_above=optimum())
    return found


def _sample_is_regular(data: Dataset) -> bool:
    """If some of the rows have no dependent terms and no separation, neither have all, and no full fit need show it."""
    if not data.loss.can_separate or data.rows < 4 * SAMPLE_ROWS or not data.has_gram:
        return False
    fit = fit_exactly(data.sample(SAMPLE_ROWS), Penalty(), _SETTLING_TOL)
    has_every_term = bool((fit.problem.terms == unpenalised_terms(data)).all())
    return has_every_term and fit.separating is None and fit.basis is None
