"""A curved model on its way: its grids, prior and coefficients, and the steps that improve them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import TypeAlias

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.curves.grid import Grid
from fitline.curves.information import Information, Posterior, measure_information, row_information
from fitline.curves.layout import Layout
from fitline.curves.prior import Prior
from fitline.curves.rows import CurvedData
from fitline.design.batch import Batch
from fitline.families.loss import Loss, contrasts_of
from fitline.solvers.extras import refit_extra
from fitline.solvers.lbfgs import quasi_newton
from fitline.solvers.penalty import Penalty
from fitline.solvers.problem import Problem

# A fit stops when so little log-likelihood is left to gain, or after so many steps. The prior will move again anyway.
_ROUGH_GAP, _ROUGH_STEPS = 1.0, 6
_FINAL_GAP, _FINAL_STEPS = 0.05, 100
_LEAST_FREEDOM = 0.5  # a grid that takes up less is dropped
_NEVER = 10**9
_ALIKE_NOISE = 1.25  # a sample stands for all the rows if their noise's variances are within this factor

Check: TypeAlias = Callable[[], None]  # called at every step, and may raise to cancel


@dataclass
class Estimate:
    layout: Layout
    data: CurvedData
    sample: CurvedData  # `data` itself, or some rows of a large table
    loss: Loss
    prior: Prior
    coefficients: Matrix  # of the terms as encoded
    evidence_a_row: float  # less than 1 if rows have copies
    dispersion: float = 1.0  # the noise's variance, at a weight and a curvature of 1
    posteriors: Sequence[Posterior] = ()  # of each output
    freedom: Vector = field(default_factory=lambda: np.ones(1))  # each term's effective degrees of freedom
    information: float = 1.0  # what the rows say of a standardised term, at a dispersion of 1
    passes: int = 0
    constant: float = 0.0  # the part of the rows' total loss that no coefficient changes
    gap: float = np.inf  # the log-likelihood that the last fit left to gain
    is_sample_typical: bool = True  # in its noise, which is otherwise measured on all the rows

    @property
    def standardised(self) -> Matrix:
        """The coefficients as the prior sees them."""
        return self.coefficients * self.data.scales.scale

    @property
    def line_of_grid(self) -> dict[int, int]:
        """For each curve, by its place among the grids, the straight term of its number."""
        grids = enumerate(self.data.grids)
        return {place: self.layout.axes[grid.down.axis].term for place, grid in grids if not grid.is_pair}

    @property
    def freedom_of_grids(self) -> Vector:
        return np.array([self.freedom[span].sum() for _, span in self.data.spans])

    @property
    def live_grids(self) -> list[int]:
        """The places of those that are worth keeping."""
        return [place for place, freedom in enumerate(self.freedom_of_grids) if freedom > _LEAST_FREEDOM]

    def curve_with_line(self, grid: Grid, span: slice) -> Matrix:
        """A number's whole effect at its knots, a row for each output."""
        axis = self.layout.numbers[grid.down.axis]
        lines = np.outer(self.coefficients[:, axis.term], axis.knots)
        return np.asarray(lines + self.coefficients[:, span] @ grid.down.values.T)

    def evidence_over(self, plainer: Prior) -> Vector:
        """For each grid."""
        of_terms = self.prior.evidence_over(plainer, self.standardised, self.freedom)
        return np.array([of_terms[span].sum() for _, span in self.data.spans])

    def set_grids(self, kept: Sequence[int], added: Sequence[Grid] = (), variances: Sequence[Vector] = ()) -> None:
        """Keep some of the grids as they are, and add others, which start flat."""
        grids = [*(self.data.grids[place] for place in kept), *added]
        kept_variances = [self.prior.of_grid(place) for place in kept]
        self.prior = self.prior.with_grids(grids, [*kept_variances, *variances])
        straight = self.coefficients[:, : self.data.straight.width]
        of_kept = [self.coefficients[:, self.data.spans[place][1]] for place in kept]
        of_added = np.zeros((len(self.coefficients), sum(grid.width for grid in added)))
        self.coefficients = np.hstack([straight, *of_kept, of_added])
        is_sampled = self.sample is not self.data
        self.data = self.data.with_grids(grids)
        self.sample = self.sample.with_grids(grids) if is_sampled else self.data

    def improve(self, updates: int, check: Check, finish: bool = False) -> None:
        """Fit the coefficients and update the prior in turn, ending on the coefficients."""
        if self.passes:
            self.loss = refit_extra(self.sample, self.loss, self.coefficients)
        relative_prior = self.prior.of_terms / self.dispersion
        information = measure_information(self.data, self.sample, self.loss, self.coefficients, relative_prior)
        self.information = float(np.mean([own.diagonal[0] for own in information]))
        for _ in range(updates):
            self._fit(information, _ROUGH_GAP, _ROUGH_STEPS, check)
            updated = self.prior.updated(self.standardised, self.freedom)
            self.prior = updated.with_lines_as_free(self.line_of_grid)
        if finish:
            self._fit(information, _FINAL_GAP, _FINAL_STEPS, check)
        else:
            self._fit(information, _ROUGH_GAP, _ROUGH_STEPS, check)

    def _fit(self, information: list[Information], gap: float, most_steps: int, check: Check) -> None:
        """The penalised fit under the present prior, by the solver of any wide problem."""
        ridge = self.dispersion / self.prior.of_terms
        self.posteriors = [Posterior(own, ridge) for own in information]
        outputs = len(information)
        self.freedom = np.sum([own.freedom for own in self.posteriors], axis=0) * contrasts_of(outputs) / outputs

        weight = self.data.moments.weight
        penalty = Penalty(l2=1 / weight, multipliers=ridge)
        problem = Problem(self.data, np.ones(self.data.width, bool), penalty).with_loss(self.loss)
        inverse = partial(_solve_each_output, problem, self.posteriors)
        steps = quasi_newton(problem, problem.theta_of(self.coefficients), inverse, patience=_NEVER, method="l-bfgs")
        for step in islice(steps, most_steps):
            check()
            self.passes += 1
            self.gap = step.gap * weight / self.dispersion
            if self.gap < gap:
                break
        self.coefficients = problem.coefficients(step.theta)
        self.constant = problem.constant
        self.measure_noise()

    def check_sample(self) -> None:
        """A sample that lacks a far target understates the noise, and the curves would then chase that one row."""
        ratio = self._dispersion_of(self.data) / self._dispersion_of(self.sample)
        self.is_sample_typical = 1 / _ALIKE_NOISE < ratio < _ALIKE_NOISE
        if not self.is_sample_typical:
            self.measure_noise()

    def measure_noise(self) -> None:
        self.dispersion = self._dispersion_of(self.sample if self.is_sample_typical else self.data)

    def _dispersion_of(self, data: CurvedData) -> float:
        """The slopes' variance over the curvature: right for overdispersed counts, and for any scale of weights."""
        squares, information = data.reduce(partial(_noise_sums, self.loss, self.coefficients))
        dispersion = squares / information / self.evidence_a_row
        if not self.loss.is_of_classes:
            dispersion /= self.unfitted_share  # fitted rows miss by less than new ones
        of_an_exact_fit = 1e-10 * self.prior.typical * information / data.rows
        return float(max(dispersion, of_an_exact_fit))

    @property
    def has_converged(self) -> bool:
        """Whether what is left to gain is slight beside what the noise of the fit costs anyway."""
        return self.gap < max(_ROUGH_GAP, 0.01 * self.freedom.sum())

    @property
    def unfitted_share(self) -> float:
        """Of the rows' degrees of freedom, those that are left to the residuals."""
        return max(1 - float(self.freedom.sum()) / self.data.moments.rows, 0.05)


def _noise_sums(loss: Loss, coefficients: Matrix, batch: Batch) -> Vector:
    if loss.is_of_classes:
        weights = batch.row_weights
        return np.array([weights @ weights, weights.sum()])
    eta = batch.eta(coefficients)
    information = row_information(loss, batch, eta)
    slopes = batch.weigh(loss.slopes(batch.y, eta))
    return np.array([np.vdot(slopes, slopes), information.sum()])


def _solve_each_output(problem: Problem, posteriors: Sequence[Posterior], gradient: Vector) -> Vector:
    """Nearly the inverse Hessian times a gradient."""
    gradients = problem.spread(gradient) * problem.data.moments.weight
    if len(posteriors) == 1:
        return problem.pick(posteriors[0](gradients[0])[None])
    # Adding the same to every class changes nothing, so no step goes that way. The first intercept is held at 0.
    gradients[0, 0] = -gradients[1:, 0].sum()
    gradients -= gradients.mean(axis=0)
    steps = np.array([posterior(own) for posterior, own in zip(posteriors, gradients, strict=True)])
    steps -= steps.mean(axis=0)
    steps[:, 0] -= steps[0, 0]
    return problem.pick(steps)
