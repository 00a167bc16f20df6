"""What a fit is, once a solver has stopped."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.families.loss import Loss
from fitline.solvers.driver import Run
from fitline.solvers.problem import Grams, Problem


class Start(NamedTuple):
    """The answer to a similar problem, which saves most of the steps."""

    coefficients: Matrix
    curvature: Grams | None
    loss: Loss | None = None  # with its extra as fitted


@dataclass(frozen=True)
class Fit:
    problem: Problem  # whose loss has the fitted extra, if it has one
    run: Run
    coefficients: Matrix  # (outputs, terms), of the terms as encoded
    basis: Matrix | None  # if the problem's dense terms are the encoded ones times this
    separating: Vector | None  # how much of the separation each term accounts for
    limit: "Fit | None" = None  # as the ridge on separating levels fades. It gives the errors and the likelihood

    @classmethod
    def of(cls, problem: Problem, run: Run, basis: Matrix | None = None, separating: Vector | None = None) -> "Fit":
        problem = run.last.problem or problem
        coefficients = as_encoded(problem.coefficients(run.last.theta), basis)
        return cls(problem, run, coefficients, basis, separating)

    @property
    def start(self) -> Start:
        return Start(self.problem.coefficients(self.run.last.theta), self.problem.recent, self.problem.loss)

    def directions(self, thetas: Matrix) -> Matrix:
        """Columns over `theta` to (outputs, terms, columns) over the encoded terms."""
        return np.moveaxis(as_encoded(self.problem.coefficients(thetas.T), self.basis), 0, -1)


def as_encoded(coefficients: Matrix, basis: Matrix | None) -> Matrix:
    """Coefficients of a problem's terms, as coefficients of the encoded ones."""
    if basis is None:
        return coefficients
    dense, sparse = coefficients[..., : len(basis)], coefficients[..., len(basis) :]
    return np.concatenate([dense @ basis.T, sparse], axis=-1)
