"""Which terms a fit estimates, and what became of them, told by column."""

from collections.abc import Iterable

import numpy as np

from fitline.arrays import Indices, Mask
from fitline.design.dataset import Dataset
from fitline.fit.result import Fit

_LEAST_BLAME = 0.05  # of the most separating term's


def penalised_terms(data: Dataset) -> Mask:
    """Every level keeps its term, so that none is favoured by being the reference."""
    terms = np.ones(data.width, bool)
    terms[0] = data.intercept
    return terms


def unpenalised_terms(data: Dataset) -> Mask:
    """All but the reference levels. With no intercept, the first category keeps its own, as in R."""
    terms = np.array([not term.reference for term in data.terms])
    terms[0] = data.intercept
    has_constant = data.intercept or any(term.low == term.high for term in data.terms[1 : data.dense_end])
    if not has_constant:
        references = [term for term in data.order if not terms[term] and data.terms[term].kind == "indicator"]
        terms[references[:1]] = True
    return terms


def columns_of(data: Dataset, terms: Iterable[int]) -> list[str]:
    return list(dict.fromkeys(column for term in terms for column in data.terms[term].columns))


def dependent_terms(data: Dataset, fit: Fit) -> Indices:
    """Terms left without an estimate because earlier ones determine them. A cycle added unasked goes without a word."""
    is_lost = unpenalised_terms(data) & ~fit.problem.terms
    lost = data.in_order(is_lost)
    return np.array([term for term in lost if data.terms[term].stage != "calendar"], np.intp)


def separating_columns(data: Dataset, fit: Fit) -> list[str]:
    """The most to blame first."""
    assert fit.separating is not None
    by_blame = data.order[np.argsort(-fit.separating[data.order], kind="stable")]
    return columns_of(data, by_blame[fit.separating[by_blame] > _LEAST_BLAME])
