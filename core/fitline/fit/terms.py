"""What became of the terms in a fit, told by column."""

from collections.abc import Iterable

import numpy as np

from fitline.arrays import Indices
from fitline.design.dataset import Dataset
from fitline.fit.single import Fit, unpenalised_terms


def columns_of(data: Dataset, terms: Iterable[int]) -> list[str]:
    return list(dict.fromkeys(column for term in terms for column in data.terms[term].columns))


def dependent_terms(data: Dataset, fit: Fit) -> Indices:
    """Terms left without an estimate because earlier ones determine them. The calendar's go without a word."""
    lost = unpenalised_terms(data) & ~fit.problem.terms
    return np.array([term for term in data.order[lost[data.order]] if data.terms[term].stage != "calendar"], np.intp)


def separating_columns(data: Dataset, fit: Fit) -> list[str]:
    assert fit.separating is not None
    terms = data.order[np.argsort(-fit.separating[data.order], kind="stable")]
    return columns_of(data, terms[fit.separating[terms] > 0.05])
