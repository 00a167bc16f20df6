"""A fit as one line of arithmetic that a reader can check by hand."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from fitline.assess.coefficients import CoefficientTable
from fitline.design.dataset import Dataset
from fitline.families.links import LOG
from fitline.features.target import Label, Target
from fitline.features.terms import INTERCEPT
from fitline.model.results import Coefficient

MOST_SHOWN = 30  # terms


def equation(data: Dataset, target: Target, table: CoefficientTable, exposure: str | None, mean_factor: float) -> str:
    """`Salary = 24848.2 + 9449.96 × YearsExperience`; with three or more classes, a line for each."""
    names = [term.name for term in data.terms]
    scales = dict(zip(names, data.scales.scale.tolist(), strict=True))
    by_class = {label: list(rows) for label, rows in groupby(table.rows, lambda row: row.get("class"))}
    has_reference = len(by_class) < len(target.classes)
    lines = []
    for label, rows in by_class.items():
        unlisted = len(table.all_estimates.terms) - len(rows) if table.all_estimates else 0
        summands = list(_summands(rows, scales, unlisted))
        lines.append(equate(target, label, summands, exposure, mean_factor, has_reference))
    return "\n".join(lines)


def equate(
    target: Target,
    label: Label | None,
    summands: list[str],
    exposure: str | None,
    mean_factor: float,
    has_reference: bool = False,
) -> str:
    """One line. `label` is its class, of three or more."""
    offset = [f"+ log({exposure})"] if exposure else []
    total = _without_leading_plus(" ".join(summands + offset))
    if target.log:
        factor = "" if mean_factor == 1 else f"{mean_factor:.6g} × "
        return f"{target.column.name} = {factor}exp({total})"
    return f"{_left_side(target, label, has_reference)} = {total}"


def _left_side(target: Target, label: Label | None, has_reference: bool) -> str:
    name = target.column.name
    if target.is_share:
        return f"log-odds({name})"
    if target.positive is not None:
        return f"log-odds({name} = {target.classes[target.positive]})"
    if has_reference:
        return f"log-odds({name} = {label} against {target.classes[0]})"
    if target.classes:
        return f"score({name} = {label})"
    return f"log({name})" if target.family.link is LOG else name


def _without_leading_plus(total: str) -> str:
    if total.startswith("- "):
        return "-" + total.removeprefix("- ")
    return total.removeprefix("+ ") or "0"


def _summands(rows: list[Coefficient], scales: dict[str, float], unlisted: int) -> Iterator[str]:
    """The strongest terms in their own order, less those that are zero but for rounding."""
    effects = np.array([abs(row["estimate"] or 0) * scales[row["term"]] for row in rows])
    is_intercept = np.array([row["term"] == INTERCEPT.name for row in rows])
    terms = np.flatnonzero(effects > 1e-12 * effects[~is_intercept].max(initial=0))
    priority = np.where(is_intercept, np.inf, effects)[terms]
    strongest = terms[np.argsort(-priority)[:MOST_SHOWN]]
    for place in sorted(strongest.tolist()):
        yield _summand(rows[place]["term"], rows[place]["estimate"] or 0)
    left_out = len(terms) - len(strongest) + unlisted
    if left_out:
        yield f"+ … ({left_out:,} more terms)"


def _summand(term: str, estimate: float) -> str:
    sign = "-" if estimate < 0 else "+"
    number = f"{sign} {abs(estimate):.6g}"
    if term == INTERCEPT.name:
        return number
    is_condition = "=" in term
    return f"{number} × [{term}]" if is_condition else f"{number} × {term}"
