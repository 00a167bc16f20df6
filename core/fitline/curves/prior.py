"""How large each coefficient is expected to be, which is the inverse of its ridge.

Terms share variance components: a number's line has one, a category's levels have one, and a grid has a few. They are
chosen by the marginal likelihood, with Fellner–Schall updates (Wood and Fasiolo, Biometrics 73, 2017).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.curves.grid import Grid
from fitline.families.loss import contrasts_of

_FREE = 1e8  # the intercept's variance, over the first guess at any other
_SHRUNK = 1e-3  # of a variance
_LARGEST_CHANGE = 100  # in one update


@dataclass(frozen=True)
class Prior:
    """Component `components[e]` gives `shares[e]` of its variance to the term `terms[e]`. The intercept is in none."""

    variances: Vector  # of each component
    owners: Indices  # each component's grid, or -1 for a straight term's
    components: Indices
    terms: Indices
    shares: Vector
    typical: float  # the first guess at a variance

    @classmethod
    def of_straight_terms(cls, components: Indices, total: float) -> "Prior":
        """From the component of each term but the intercept, and a guess at the variance that they explain together."""
        count = components.max() + 1
        typical = total / count
        terms = 1 + np.arange(len(components))
        return cls(
            variances=np.full(count, typical),
            owners=np.full(count, -1),
            components=components,
            terms=terms,
            shares=np.ones(len(terms)),
            typical=typical,
        )

    @cached_property
    def of_terms(self) -> Vector:
        variances = np.bincount(self.terms, self.variances[self.components] * self.shares)
        variances[0] = _FREE * self.typical
        return np.asarray(np.maximum(variances, 1e-30 * self.typical))

    def with_grids(self, grids: Sequence[Grid], variances: Sequence[Vector]) -> "Prior":
        """The straight terms as they are, and after them these grids, each with its components' variances."""
        is_straight: Mask = self.owners < 0
        entries = is_straight[self.components]
        owners = [self.owners[is_straight]]
        components = [self.components[entries]]
        terms = [self.terms[entries]]
        shares = [self.shares[entries]]
        component_count = len(owners[0])
        width = 1 + len(terms[0])  # with the intercept
        for owner, grid in enumerate(grids):
            own_components, own_terms = grid.shapes.nonzero()
            components.append(own_components + component_count)
            terms.append(own_terms + width)
            shares.append(grid.shapes[own_components, own_terms])
            owners.append(np.full(len(grid.shapes), owner))
            component_count += len(grid.shapes)
            width += grid.width
        return Prior(
            variances=np.concatenate([self.variances[is_straight], *variances]),
            owners=np.concatenate(owners),
            components=np.concatenate(components),
            terms=np.concatenate(terms),
            shares=np.concatenate(shares),
            typical=self.typical,
        )

    def of_grid(self, grid: int) -> Vector:
        """The variances of its components."""
        return np.asarray(self.variances[self.owners == grid])

    def updated(self, coefficients: Matrix, freedom: Vector) -> "Prior":
        """Each variance becomes its component's sum of squares over its degrees of freedom.

        Where components overlap, each has its part of a term's coefficient and of its degrees of freedom.
        """
        totals = self.of_terms[self.terms]
        parts = self.variances[self.components] * self.shares / totals
        relative_squares = (coefficients**2).sum(axis=0)[self.terms] / totals
        squares = np.bincount(self.components, parts * relative_squares)
        degrees = np.bincount(self.components, parts * freedom[self.terms])
        changes = (squares + 1e-300) / (degrees + 1e-300)
        return replace(self, variances=self.variances * changes.clip(1 / _LARGEST_CHANGE, _LARGEST_CHANGE))

    def with_lines_as_free(self, line_of_grid: dict[int, int]) -> "Prior":
        """A curve's straight term is left at least as free as the curve, which would otherwise come to mimic it."""
        variances = self.variances.copy()
        for grid, term in line_of_grid.items():
            component = self.components[term - 1]
            variances[component] = max(variances[component], self.of_grid(grid).sum())
        return replace(self, variances=variances)

    def shrinking(self, terms: list[int]) -> "Prior":
        """These straight terms start at next to nothing, and grow only if they add to what the others say."""
        variances = self.variances.copy()
        variances[self.components[np.array(terms, np.intp) - 1]] *= _SHRUNK
        return replace(self, variances=variances)

    def at_least(self, variance: float) -> "Prior":
        return replace(self, variances=np.maximum(self.variances, variance))

    def without(self, components: Indices | Mask) -> "Prior":
        variances = self.variances.copy()
        variances[components] = 0
        return replace(self, variances=variances)

    def evidence_over(self, plainer: "Prior", coefficients: Matrix, freedom: Vector) -> Vector:
        """For each term, roughly what the log of the marginal likelihood would lose under a plainer prior.

        A term's coefficient and degrees of freedom give its score and its information (Tipping and Faul, 2003).
        """
        contrasts = contrasts_of(len(coefficients))
        fitted = np.minimum(freedom / contrasts, 1 - 1e-9)
        unfitted_variances = self.of_terms * (1 - fitted)
        squared_scores = ((coefficients / unfitted_variances) ** 2).sum(axis=0)
        information = fitted / unfitted_variances

        def gain(variances: Vector) -> Vector:
            shrinkage = 1 + variances * information
            return np.asarray((squared_scores * variances / shrinkage - contrasts * np.log(shrinkage)) / 2)

        return gain(self.of_terms) - gain(plainer.of_terms)
