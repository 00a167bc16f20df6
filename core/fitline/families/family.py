"""A family: all that is particular to one kind of regression. No other code asks for a family by name."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, TypeAlias

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.families.links import IDENTITY, LOG, Link
from fitline.families.loss import CurvatureRule, FittedRows, Loss, OfRows

HeadlineScore: TypeAlias = Literal["rmse", "mae", "mean_deviance", "log_loss"]


@dataclass(frozen=True)
class Fitted:
    """A finished fit, as its family sees it."""

    loss: Loss  # with its extra as fitted
    rows: int
    weight: float  # of all rows together
    parameters: int
    total_loss: float  # weighted, and less the loss's constant
    total_constant: float
    all_rows: FittedRows
    sum_over_weights: Callable[[Callable[[Vector], Vector]], float]  # quicker, where y and eta are unused

    def sum_over_rows(self, per_row: OfRows[Vector]) -> float:
        """Takes a pass over the rows, wherever they are."""
        return sum(self.all_rows.gather(lambda y, eta, weights: float(per_row(y, eta, weights).sum())))

    @cached_property
    def deviance(self) -> float:
        loss = self.loss
        saturated = 0.0 if loss.is_of_classes else self.sum_over_rows(lambda y, _, weights: weights * loss.saturated(y))
        return max(2 * (self.total_loss - saturated), 0)

    @cached_property
    def pearson_dispersion(self) -> float:
        """The sum of (y - mean)^2 / variance, per degree of freedom. A term is a slope squared over its information."""
        loss = self.loss

        def pearson(y: Vector, eta: Matrix, weights: Vector) -> Vector:
            [information] = loss.expected_diagonal(eta)
            [slope] = loss.slopes(y, eta)
            return np.asarray(weights * slope**2 / np.maximum(information, 1e-300))

        return self.sum_over_rows(pearson) / (self.rows - self.parameters)


class Family(ABC):
    """The defaults are those of a generalised linear model, as R's `glm` treats it."""

    name: ClassVar[str]  # as the `family` option spells it
    title: ClassVar[str]  # as a report names it
    link: ClassVar[Link]
    extra_name: ClassVar[Literal["power", "theta"] | None] = None  # the model's field for its loss's extra
    default_extra: ClassVar[float | None] = None  # None if it is fitted

    # Its targets.
    requirement: ClassVar[str] = ""  # why `impossible` values are, to follow "'y' holds -1 on line 4, but"
    takes_classes: ClassVar[bool] = False

    # What `shape=auto` may fit instead: the same mean of the same target, with effects that multiply.
    multiplied: ClassVar["Family | None"] = None

    # Its solvers.
    exact_solver: ClassVar[str] = "newton"
    takes_descent: ClassVar[bool] = True

    # Its errors. With a dispersion they are scaled by Pearson's estimate of it, and follow Student's t.
    has_dispersion: ClassVar[bool] = False
    has_classic_intervals: ClassVar[bool] = False  # whether its noise is normal, so that a formula gives them
    wider_family: ClassVar[str | None] = None  # the one to offer if the target varies more than this one allows

    # How it is judged: by this score, against always guessing this.
    headline_score: ClassVar[HeadlineScore] = "mean_deviance"
    guess: ClassVar[Literal["mean", "median"]] = "mean"

    @abstractmethod
    def loss(self, classes: int) -> Loss:
        """For a target of so many classes; 0 is a target of numbers."""

    @abstractmethod
    def draw(self, mean: Vector, rng: np.random.Generator) -> Vector:
        """Targets around these means, with the noise that the family assumes."""

    def log_likelihood(self, fit: Fitted) -> float:
        """As R's `logLik`. A family that has a dispersion must say how that enters."""
        if self.has_dispersion:
            raise NotImplementedError
        return -(fit.total_loss + fit.total_constant)

    def impossible(self, y: Vector) -> Mask:
        """Which of these numbers the family cannot give. A gap is not impossible."""
        return np.zeros(len(y), bool)

    def suits(self, y: Vector) -> bool:
        """Whether to try it in place of `linear`, on a skewed target of which these are some values."""
        return False

    def allows_extra(self, extra: float) -> bool:
        return False

    @property
    def takes_exposure(self) -> bool:
        return self.link is LOG

    @property
    def takes_log_target(self) -> bool:
        return self.link is IDENTITY

    def observations(self, fit: Fitted) -> float:
        """How many the classic errors count on. With no dispersion to absorb it, a weight is so many rows."""
        return fit.rows if self.has_dispersion else fit.weight

    def dispersion(self, fit: Fitted) -> float | None:
        """What the inverse information is multiplied by, to give the covariance. None if too few rows are left."""
        if not self.has_dispersion:
            return 1.0
        return fit.pearson_dispersion if fit.rows > fit.parameters else None

    def plainer_family(self, loss: Loss) -> str | None:
        """The family that this one has turned into, if its fitted extra ran to a limit."""
        return None

    def sandwich_curvatures(self, loss: Loss) -> CurvatureRule | None:
        """The outer layers of robust errors, if they are not the information."""
        return None

    def fit_scores(self, fit: Fitted) -> dict[str, float]:
        """What describes an unpenalised fit of its own rows. A score that is undefined is not finite."""
        return {**self.likelihood_scores(fit), "deviance": fit.deviance}

    def likelihood_scores(self, fit: Fitted) -> dict[str, float]:
        log_likelihood = self.log_likelihood(fit)
        estimated = fit.parameters
        if self.has_dispersion:
            estimated += 1
        if fit.loss.fits_extra:
            estimated += 1
        return {"log_likelihood": log_likelihood, "aic": 2 * (estimated - log_likelihood)}
