"""A fit as users read it: a table of terms in the data's own units, and an equation."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from core.arrays import Matrix, Vector
from core.dataset import Dataset
from core.evaluation.diagnostics import dependent_terms
from core.evaluation.inference import Inference
from core.features.blueprint import INTERCEPT, Blueprint
from core.features.target import Target
from core.fitting import Fit
from core.results import Coefficient

_MOST_SHOWN = 30


def origins(blueprint: Blueprint) -> Vector:
    """What to add to each encoded term to get the user's. With an intercept, a trend counts from its first date."""
    origin, firsts = blueprint.shift.copy(), {span.column: span.low for span in blueprint.spans if span.date}
    for index, term in enumerate(blueprint.terms[: 1 + blueprint.dense_width] if blueprint.centred else []):
        if term.kind == "number" and term.columns[0] in firsts:
            origin[index] -= firsts[term.columns[0]]
    return origin


def tabulate(
    data: Dataset, fit: Fit, target: Target, to_user: Vector, inference: Inference | None
) -> list[Coefficient]:
    estimates, penalty = fit.coefficients.copy(), fit.problem.penalty
    estimates[:, 0] -= estimates @ to_user
    outputs = range(len(estimates) > 1 and not penalty.on_all_terms, len(estimates))
    if len(estimates) > 1 and penalty.on_all_terms:  # intercepts are free to move together; scikit-learn centres them
        estimates[:, 0] -= estimates[:, 0].mean()
    shown, dependent = fit.problem.terms.copy(), dependent_terms(data, fit)
    shown[dependent], estimates[:, dependent] = True, np.nan
    errors = inference.errors.copy() if inference else np.full_like(estimates, np.nan)
    errors[:, dependent] = np.nan
    if penalty.terms is not None:
        errors[:, penalty.terms] = np.nan
    order = data.order[shown[data.order]]
    names = [data.terms[term].name for term in order.tolist()]
    freedom = inference.degrees_of_freedom if inference else None
    table: list[Coefficient] = []
    for output in outputs:
        figures = _figures(estimates[output, order], errors[output, order], freedom)
        for name, (estimate, error, p, low, high, odds) in zip(names, figures, strict=True):
            p = None if inference and inference.exact else p  # it would be a ratio of rounding errors
            row = Coefficient(term=name, estimate=estimate, std_error=error, p_value=p, ci_low=low, ci_high=high)
            if target.classes:
                row["odds_ratio"] = odds
            if len(estimates) > 1:
                row["class"] = target.classes[output]
            table.append(row)
    return table


@np.errstate(all="ignore")  # what is not finite becomes null
def _figures(estimates: Vector, errors: Vector, freedom: int | None) -> list[list[float | None]]:
    distance = -abs(estimates / errors)
    p_values = 2 * (stdtr(freedom, distance) if freedom else ndtr(distance))
    margin = errors * (stdtrit(freedom, 0.975) if freedom else ndtri(0.975))
    figures: Matrix = np.array(
        [estimates + 0.0, errors, p_values, estimates - margin, estimates + margin, np.exp(estimates)]
    ).T
    rows: list[list[float | None]] = np.where(np.isfinite(figures), figures, np.array(None)).tolist()
    return rows


def equation(data: Dataset, target: Target, table: list[Coefficient], exposure: str | None) -> str:
    """`Salary = 24848.2 + 9449.96 × YearsExperience`; with three or more classes, a line for each."""
    name, lines = target.column.name, []
    sizes = dict(zip((term.name for term in data.terms), data.scales.scale.tolist(), strict=True))
    for label, rows in groupby(table, lambda row: row.get("class")):
        if target.positive is not None:
            left = f"log-odds({name} = {target.classes[target.positive]})"
        elif label is None:
            left = f"log({name})" if target.family == "poisson" else target.name
        elif table[0]["class"] == target.classes[0]:
            left = f"score({name} = {label})"
        else:
            left = f"log-odds({name} = {label} against {target.classes[0]})"
        right = " ".join([*_summands(list(rows), sizes), *([f"+ log({exposure})"] if exposure else [])])
        lines.append(f"{left} = {right.removeprefix('+ ').replace('- ', '-', right.startswith('- ')) or 0}")
    return "\n".join(lines)


def _summands(rows: list[Coefficient], sizes: dict[str, float]) -> Iterator[str]:
    """The strongest terms in their own order, less those that are zero but for rounding."""
    effects = np.array([abs(row["estimate"] or 0) * sizes[row["term"]] for row in rows])
    is_intercept = np.array([row["term"] == INTERCEPT.name for row in rows])
    terms = np.flatnonzero(effects > 1e-12 * effects[~is_intercept].max(initial=0))
    for place in sorted(terms[np.argsort(-np.where(is_intercept, np.inf, effects)[terms])[:_MOST_SHOWN]].tolist()):
        term, estimate = rows[place]["term"], rows[place]["estimate"] or 0
        factor = "" if is_intercept[place] else f" × [{term}]" if "=" in term else f" × {term}"
        yield f"{'-' if estimate < 0 else '+'} {abs(estimate):.6g}{factor}"
    if len(terms) > _MOST_SHOWN:
        yield f"+ … ({len(terms) - _MOST_SHOWN:,} more terms)"
