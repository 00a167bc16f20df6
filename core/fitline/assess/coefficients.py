"""A fit as users read it: a table of terms in the data's own units, and an equation."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from fitline.arrays import Matrix, Vector
from fitline.assess.inference import Inference
from fitline.design.dataset import Dataset
from fitline.families.links import LOG, LOGIT
from fitline.features.blueprint import Blueprint
from fitline.features.target import Label, Target
from fitline.features.terms import INTERCEPT
from fitline.fit.result import Fit
from fitline.fit.terms import dependent_terms
from fitline.model.estimates import MOST_LISTED, Estimates
from fitline.model.results import Coefficient
from fitline.stored import pack

_MOST_SHOWN = 30


def origins(blueprint: Blueprint) -> Vector:
    """What to add to each encoded term to get the user's. With an intercept, a trend counts from its first date."""
    origin, firsts = blueprint.shift.copy(), {span.column: span.low for span in blueprint.spans if span.date}
    for index, term in enumerate(blueprint.terms[: 1 + blueprint.dense_width] if blueprint.centred else []):
        if term.kind == "number" and term.columns[0] in firsts:
            origin[index] -= firsts[term.columns[0]]
    return origin


class CoefficientTable(NamedTuple):
    rows: list[Coefficient]  # only the strongest, if there are too many to list
    all_estimates: Estimates | None  # and then the rest


def tabulate(data: Dataset, fit: Fit, target: Target, to_user: Vector, inference: Inference | None) -> CoefficientTable:
    penalty, dependent = fit.problem.penalty, dependent_terms(data, fit)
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
    order = data.order[shown[data.order]]
    names = tuple(data.terms[term].name for term in order.tolist())
    estimates, errors = estimates[:, order], errors[:, order]
    are_log_odds = target.family.link is LOGIT
    if estimates.size > MOST_LISTED:
        every = Estimates(terms=names, classes=classes, values=pack(estimates), are_log_odds=are_log_odds)
        return CoefficientTable(every.strongest(dict(zip(names, data.scales.deviation[order], strict=True))), every)

    table: list[Coefficient] = []
    for output in range(len(estimates)):
        figures = _figures(estimates[output], errors[output], inference)
        for name, (estimate, error, p, low, high, *odds) in zip(names, figures, strict=True):
            row = Coefficient(term=name, estimate=estimate, std_error=error, p_value=p, ci_low=low, ci_high=high)
            if are_log_odds:
                row["odds_ratio"], row["odds_ratio_low"], row["odds_ratio_high"] = odds
            if classes:
                row["class"] = classes[output]
            table.append(row)
    return CoefficientTable(table, None)


@np.errstate(all="ignore")  # what is not finite becomes null
def _figures(estimates: Vector, errors: Vector, inference: Inference | None) -> list[list[float | None]]:
    """For each term: its estimate, error, p-value and interval, then exp of the estimate and of the interval."""
    freedom = inference.degrees_of_freedom if inference else None
    distance = -abs(estimates / errors)
    p_values = 2 * (stdtr(freedom, distance) if freedom else ndtr(distance))
    if inference and inference.is_exact:  # they would be ratios of rounding errors
        p_values[:] = np.nan
    margin = errors * (stdtrit(freedom, 0.975) if freedom else ndtri(0.975))
    low, high = estimates - margin, estimates + margin
    figures: Matrix = np.array([estimates + 0.0, errors, p_values, low, high, *np.exp([estimates, low, high])]).T
    rows: list[list[float | None]] = np.where(np.isfinite(figures), figures, np.array(None)).tolist()
    return rows


def equation(data: Dataset, target: Target, table: CoefficientTable, exposure: str | None, mean_factor: float) -> str:
    """`Salary = 24848.2 + 9449.96 × YearsExperience`; with three or more classes, a line for each."""
    sizes = dict(zip((term.name for term in data.terms), data.scales.scale.tolist(), strict=True))
    by_class = {label: list(rows) for label, rows in groupby(table.rows, lambda row: row.get("class"))}
    lines = []
    for label, rows in by_class.items():
        unlisted = len(table.all_estimates.terms) - len(rows) if table.all_estimates else 0
        summands = list(_summands(rows, sizes, unlisted))
        if exposure:
            summands.append(f"+ log({exposure})")
        total = _without_leading_plus(" ".join(summands))
        if target.log:
            factor = "" if mean_factor == 1 else f"{mean_factor:.6g} × "
            lines.append(f"{target.column.name} = {factor}exp({total})")
        else:
            lines.append(f"{_left_side(target, label, has_reference=len(by_class) < len(target.classes))} = {total}")
    return "\n".join(lines)


def _left_side(target: Target, label: Label | None, has_reference: bool) -> str:
    name = target.column.name
    if target.is_share:
        return f"log-odds({name})"
    if target.positive is not None:
        return f"log-odds({name} = {target.classes[target.positive]})"
    if target.classes:
        return (
            f"log-odds({name} = {label} against {target.classes[0]})" if has_reference else f"score({name} = {label})"
        )
    return f"log({name})" if target.family.link is LOG else name


def _without_leading_plus(total: str) -> str:
    if total.startswith("- "):
        return "-" + total.removeprefix("- ")
    return total.removeprefix("+ ") or "0"


def _summands(rows: list[Coefficient], sizes: dict[str, float], unlisted: int) -> Iterator[str]:
    """The strongest terms in their own order, less those that are zero but for rounding."""
    effects = np.array([abs(row["estimate"] or 0) * sizes[row["term"]] for row in rows])
    is_intercept = np.array([row["term"] == INTERCEPT.name for row in rows])
    terms = np.flatnonzero(effects > 1e-12 * effects[~is_intercept].max(initial=0))
    priority = np.where(is_intercept, np.inf, effects)[terms]
    strongest = terms[np.argsort(-priority)[:_MOST_SHOWN]]
    for place in sorted(strongest.tolist()):
        term, estimate = rows[place]["term"], rows[place]["estimate"] or 0
        factor = "" if is_intercept[place] else f" × [{term}]" if "=" in term else f" × {term}"
        yield f"{'-' if estimate < 0 else '+'} {abs(estimate):.6g}{factor}"
    if left_out := len(terms) - len(strongest) + unlisted:
        yield f"+ … ({left_out:,} more terms)"
