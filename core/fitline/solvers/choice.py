"""Which solver runs on a problem, and with what stopping rule."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from fitline.arrays import Vector
from fitline.families.links import IDENTITY
from fitline.options import TrainOptions
from fitline.solvers import gradient_descent
from fitline.solvers.driver import Progress, Run, Step, run
from fitline.solvers.extras import by_turns
from fitline.solvers.gram_problem import GramProblem
from fitline.solvers.lbfgs import lbfgs
from fitline.solvers.least_squares import least_squares
from fitline.solvers.newton import newton, solve_a_sample
from fitline.solvers.problem import Problem
from fitline.solvers.textbook import Textbook

EXACT = 1e-19  # a relative gap; a coefficient's error goes as its square root, so this is about nine digits
_DEFAULT_BATCH_SIZE = 32

# Modules with kernels are imported where they are needed: numba costs a worker 90 MB and half a second.


def exact_steps(problem: Problem, theta: Vector) -> Iterator[Step]:
    """The best exact method for a problem, from `theta` on."""
    if not problem.loss.fits_extra:
        return _at_a_fixed_extra(problem, theta)
    steps = by_turns(problem, theta, _at_a_fixed_extra)
    if problem.loss.link is IDENTITY and not problem.penalty.l1:  # each step is least squares on reweighted rows
        return (step._replace(method="irls") for step in steps)
    return steps


def _at_a_fixed_extra(problem: Problem, theta: Vector) -> Iterator[Step]:
    if problem.penalty.l1:
        from fitline.solvers.coordinate_descent import coordinate_descent
        from fitline.solvers.proximal import proximal

        return coordinate_descent(problem, theta) if problem.has_hessian else proximal(problem, theta)
    if isinstance(problem, GramProblem):
        return least_squares(problem)
    return newton(problem, theta) if problem.has_hessian else lbfgs(problem, theta)


def most_exact_steps(problem: Problem) -> int:
    """With the Hessian, a step is dear, and even a hard fit takes a few hundred. Without, it may need thousands."""
    return 1000 if problem.has_hessian else 3000


def first_guess(problem: Problem) -> Vector | None:
    """A start near the optimum, for the problems that Newton's method will solve."""
    if problem.loss.link is IDENTITY or problem.penalty.l1 or not problem.has_hessian:
        return None
    return solve_a_sample(problem)


def untuned_descent(problem: Problem, options: TrainOptions, progress: Progress) -> Run:
    """Batch, stochastic or mini-batch descent that chooses its own steps, and reaches the optimum."""
    if options.solver == "gradient_descent":
        steps = gradient_descent.gradient_descent(problem)
    else:
        from fitline.solvers.svrg import svrg

        steps = svrg(problem, _batch_size(problem, options), _seed(options))
    default_tol = 1e-14 if problem.data.moments.rows <= 100_000 else 1e-11
    return run(steps, _tol(options, default_tol), options.max_iter or 2000, problem.least_value, progress)


def textbook_descent(
    problem: Problem, rate: float, options: TrainOptions, optimum: Callable[[], float], progress: Progress
) -> Run:
    """The same three at a fixed rate, from zero. `optimum()` gives the least loss, by which the rate is judged.

    By default a large table gets fewer passes, so that the work stays bounded.
    """
    rows = problem.data.moments.rows
    if options.solver == "gradient_descent":
        batch_size: float = math.inf
        points = gradient_descent.at_fixed_rate(problem, rate)
        method = "textbook gradient descent"
        default_tol = 1e-9
        passes = 10_000 if isinstance(problem, GramProblem) else int(np.clip(5e8 // rows, 500, 10_000))
    else:
        from fitline.solvers import stochastic

        batch_size = _batch_size(problem, options)
        points = stochastic.at_fixed_rate(problem, rate, batch_size, _seed(options))
        method = f"textbook {options.solver}"
        default_tol = 1e-6
        passes = int(np.clip(2e7 // rows, 20, 1000))
    textbook = Textbook(problem, rate, batch_size, optimum)
    steps = textbook.steps(points, method)
    found = run(steps, _tol(options, default_tol), options.max_iter or passes, problem.least_value, progress)
    textbook.check_end()
    return found


def _batch_size(problem: Problem, options: TrainOptions) -> int:
    if options.solver == "sgd":
        return 1
    return min(options.batch_size or _DEFAULT_BATCH_SIZE, problem.data.moments.rows)


def _seed(options: TrainOptions) -> int | None:
    """None keeps the rows in the file's order."""
    return options.seed if options.shuffle else None


def _tol(options: TrainOptions, default: float) -> float:
    return default if options.tol is None else options.tol
