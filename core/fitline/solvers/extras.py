"""A loss's extra, such as Huber's scale or theta, is fitted by turns with the coefficients, until neither moves.

R's `MASS::rlm` and `MASS::glm.nb` do the same.
"""

from collections.abc import Callable, Iterator

from fitline.arrays import Matrix, Vector
from fitline.design.dataset import Dataset
from fitline.design.fitted_rows import RowsOfFit
from fitline.families.loss import Loss
from fitline.solvers.driver import CLOSE_ENOUGH, Step
from fitline.solvers.problem import Problem

_LEFT_BY_A_ROUND = 1e-3  # of the gap at its start. More care is wasted, since the extra will move again


def refit_extra(data: Dataset, loss: Loss, coefficients: Matrix) -> Loss:
    """`loss` with the extra that suits these coefficients; or `loss` itself, if it has none to fit."""
    return loss.refitted(RowsOfFit(data, coefficients))


def by_turns(problem: Problem, theta: Vector, solver: Callable[[Problem, Vector], Iterator[Step]]) -> Iterator[Step]:
    """Rounds of a new extra and some steps of `solver`. Each step carries the problem as it then stood."""
    if theta is problem.null:  # the misses of a fit with no features would say little
        theta = next(solver(problem, theta)).theta
    tried: set[Loss] = set()
    while True:
        before = problem.loss
        loss = refit_extra(problem.data, before, problem.coefficients(theta))
        if loss in tried:  # an extra in round numbers could go to and fro for ever
            loss = before
        tried.add(loss)
        problem = problem.with_loss(loss)

        for taken, step in enumerate(solver(problem, theta)):
            theta = step.theta
            size = max(step.value, problem.least_value)
            gap = loss.gap_after_refit(before, step.gap, size)
            if taken == 0:  # only a round that starts with nothing to gain shows that both have settled
                gap_at_start = gap
            yield step._replace(gap=max(gap, gap_at_start), problem=problem)
            gap_of_coefficients = loss.gap_after_refit(loss, step.gap, size)
            if taken > 0 and gap_of_coefficients <= _LEFT_BY_A_ROUND * gap_at_start:
                break
        else:  # the solver can get no further
            if loss == before or gap_at_start <= 1e-4 * CLOSE_ENOUGH * size:
                return
