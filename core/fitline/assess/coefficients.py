"""A fit as users read it: a table of terms in the data's own units."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from fitline.arrays import Matrix, Vector
from fitline.assess.inference import Inference
from fitline.design.dataset import Dataset
from fitline.features.blueprint import Blueprint
from fitline.features.target import Target
from fitline.fit.result import Fit
from fitline.fit.terms import dependent_terms
from fitline.model.estimates import MOST_LISTED, Estimates, add_ratios
from fitline.model.results import Coefficient
from fitline.stored import pack


def origins(blueprint: Blueprint) -> Vector:
    """What to add to each encoded term to get the user's. With an intercept, a trend counts from its first date."""
    origin = blueprint.shift.copy()
    if not blueprint.centred:
        return origin
    first_dates = {span.column: span.low for span in blueprint.spans if span.date}
    for index, term in enumerate(blueprint.terms[: 1 + blueprint.dense_width]):
        if term.kind == "number" and term.columns[0] in first_dates:
            origin[index] -= first_dates[term.columns[0]]
    return origin


class CoefficientTable(NamedTuple):
    rows: list[Coefficient]  # only the strongest, if there are too many to list
    all_estimates: Estimates | None  # and then the rest


def tabulate(data: Dataset, fit: Fit, target: Target, to_user: Vector, inference: Inference | None) -> CoefficientTable:
    """`to_user` is from `origins`. A term that others determine is listed, with no estimate."""
    penalty = fit.problem.penalty
    dependent = dependent_terms(data, fit)
    estimates = fit.coefficients.copy()
    estimates[:, 0] -= estimates @ to_user
    estimates[:, dependent] = np.nan
    errors = inference.errors.copy() if inference else np.full_like(estimates, np.nan)
    errors[:, dependent] = np.nan
    if penalty.terms is not None:
        errors[:, penalty.terms] = np.nan

    classes = target.classes if len(estimates) > 1 else ()
    if classes and penalty.on_all_terms:  # intercepts are free to move together; scikit-learn centres them
        estimates[:, 0] -= estimates[:, 0].mean()
    elif classes:  # the first is the reference, and has nothing to report
        classes, estimates, errors = classes[1:], estimates[1:], errors[1:]

    shown = fit.problem.terms.copy()
    shown[dependent] = True
    order = data.in_order(shown)
    names = tuple(data.terms[term].name for term in order.tolist())
    estimates, errors = estimates[:, order], errors[:, order]
    link = target.family.link.name
    if estimates.size > MOST_LISTED:
        every = Estimates(terms=names, classes=classes, values=pack(estimates), link=link)
        deviations = dict(zip(names, data.scales.deviation[order], strict=True))
        return CoefficientTable(every.strongest(deviations), every)

    table: list[Coefficient] = []
    for output in range(len(estimates)):
        figures = _figures(estimates[output], errors[output], inference)
        for name, (estimate, error, p, low, high) in zip(names, figures, strict=True):
            row = Coefficient(term=name, estimate=estimate, std_error=error, p_value=p, ci_low=low, ci_high=high)
            add_ratios(row, link)
            if classes:
                row["class"] = classes[output]
            table.append(row)
    return CoefficientTable(table, None)


@np.errstate(all="ignore")  # what is not finite becomes null
def _figures(estimates: Vector, errors: Vector, inference: Inference | None) -> list[list[float | None]]:
    """For each term: its estimate, error, p-value and interval."""
    freedom = inference.degrees_of_freedom if inference else None
    statistics = abs(estimates / errors)
    if freedom:  # Student's t
        p_values = 2 * stdtr(freedom, -statistics)
        margin = errors * stdtrit(freedom, 0.975)
    else:  # the normal
        p_values = 2 * ndtr(-statistics)
        margin = errors * ndtri(0.975)
    if inference and inference.is_exact:  # they would be ratios of rounding errors
        p_values[:] = np.nan
    low, high = estimates - margin, estimates + margin
    estimates = estimates + 0.0  # turns -0.0 into 0.0
    figures: Matrix = np.array([estimates, errors, p_values, low, high]).T
    rows: list[list[float | None]] = np.where(np.isfinite(figures), figures, np.array(None)).tolist()
    return rows
