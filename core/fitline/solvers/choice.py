"""Which solver runs on a problem, and with what stopping rule."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from fitline.arrays import Vector
from fitline.families.links import IDENTITY
from fitline.families.loss import ScaledLoss
from fitline.options import TrainOptions
from fitline.solvers import gradient_descent
from fitline.solvers.driver import Run, Step, run
from fitline.solvers.lbfgs import lbfgs
from fitline.solvers.least_squares import least_squares
from fitline.solvers.newton import newton, solve_a_sample
from fitline.solvers.problem import GramProblem, Problem
from fitline.solvers.reweighted import reweighted
from fitline.solvers.steps import has_hessian
from fitline.solvers.textbook import Textbook

EXACT = 1e-19  # a relative gap; a coefficient's error goes as its square root, so this is about nine digits


def most_exact_steps(problem: Problem) -> int:
    """With the Hessian, a step is dear, and even a hard fit takes a few hundred. Without, it may need thousands."""
    return 1000 if has_hessian(problem) else 3000


def first_guess(problem: Problem) -> Vector | None:
    """A start near the optimum, for the problems that Newton's method will solve."""
    wanted = problem.loss.link is not IDENTITY and has_hessian(problem) and not problem.penalty.l1
    return solve_a_sample(problem) if wanted else None


def exact_steps(problem: Problem, theta: Vector) -> Iterator[Step]:
    """The best exact method for a problem."""
    # Modules with kernels are imported when needed: numba costs a worker 90 MB and half a second.
    if problem.penalty.l1:
        from fitline.solvers.coordinate_descent import coordinate_descent
        from fitline.solvers.proximal import proximal

        return (coordinate_descent if has_hessian(problem) else proximal)(problem, theta)
    if isinstance(problem, GramProblem):
        return least_squares(problem)
    if isinstance(problem.loss, ScaledLoss):
        return reweighted(problem, theta)
    return (newton if has_hessian(problem) else lbfgs)(problem, theta)


def descend(
    problem: Problem, options: TrainOptions, optimum: Callable[[], float], progress: Callable[[float], None] | None
) -> Run:
    """Gradient descent, stochastic or mini-batch: the textbook's if there is a learning rate.

    `optimum()` gives the least loss there is, by which the textbook's rate is judged.
    """
    rows, rate, seed = problem.data.moments.rows, options.learning_rate, options.seed if options.shuffle else None
    is_batch = options.solver == "gradient_descent"
    batch_size = 1 if options.solver == "sgd" else min(options.batch_size or 32, rows)
    if not is_batch:
        from fitline.solvers import stochastic

    if rate is None:
        steps = gradient_descent.gradient_descent(problem) if is_batch else stochastic.svrg(problem, batch_size, seed)
        tol = (1e-14 if rows <= 100_000 else 1e-11) if options.tol is None else options.tol
        return run(steps, tol, options.max_iter or 2000, problem.least_value, progress)

    textbook = Textbook(problem, rate, math.inf if is_batch else batch_size, optimum)
    if is_batch:
        points, method = gradient_descent.at_fixed_rate(problem, rate), "textbook gradient descent"
        tol, passes = 1e-9, 10_000 if isinstance(problem, GramProblem) else int(np.clip(5e8 // rows, 500, 10_000))
    else:
        points, method = stochastic.at_fixed_rate(problem, rate, batch_size, seed), f"textbook {options.solver}"
        tol, passes = 1e-6, int(np.clip(2e7 // rows, 20, 1000))
    tol = tol if options.tol is None else options.tol
    found = run(textbook.steps(points, method), tol, options.max_iter or passes, problem.least_value, progress)
    textbook.check_end()
    return found
