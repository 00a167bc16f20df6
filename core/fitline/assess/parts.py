"""A curved model as users read it: a sum of named parts, and the coefficients of the terms that stayed straight."""

import numpy as np

from fitline.assess.coefficients import CoefficientTable, origins
from fitline.assess.equation import MOST_SHOWN, equate
from fitline.assess.metrics import Scorer
from fitline.design.dataset import Dataset
from fitline.design.solution import Solution
from fitline.features.blueprint import Blueprint
from fitline.features.target import Target
from fitline.model.estimates import MOST_LISTED, Estimates
from fitline.model.results import Effect
from fitline.stored import pack


def equation_of_parts(
    data: Dataset, scorer: Scorer, solution: Solution, effects: list[Effect], exposure: str | None
) -> str:
    """`y = 3.2 + f(age) + f(age, city)`. Each part averages zero, so the constant is the average row's."""
    target = scorer.target
    parts = [f"+ f({', '.join(effect['columns'])})" for effect in effects[:MOST_SHOWN]]
    if len(effects) > MOST_SHOWN:
        parts.append(f"+ … ({len(effects) - MOST_SHOWN:,} more parts)")
    constants = solution.coefficients @ data.scales.mean
    labels = target.classes if len(constants) > 1 else [None]
    lines = [
        equate(target, label, [f"{constant:.6g}", *parts], exposure, scorer.mean_factor)
        for label, constant in zip(labels, constants, strict=True)
    ]
    return "\n".join(lines)


def straight_part(data: Dataset, blueprint: Blueprint, target: Target, solution: Solution) -> CoefficientTable:
    """They are shrunk, so they have no standard errors. A line that went into its curve is left out."""
    estimates = solution.coefficients.copy()
    estimates[:, 0] -= estimates @ origins(blueprint)
    is_listed = np.count_nonzero(estimates, axis=0) > 0
    is_listed[0] = True
    order = data.in_order(is_listed)
    names = tuple(data.terms[term].name for term in order.tolist())
    every = Estimates(
        terms=names,
        classes=target.classes if len(estimates) > 1 else (),
        values=pack(estimates[:, order]),
        link=target.family.link.name,
    )
    if every.count <= MOST_LISTED:
        return CoefficientTable(every.rows(range(every.count)), None)
    deviations = dict(zip(names, data.scales.deviation[order], strict=True))
    return CoefficientTable(every.strongest(deviations), every)
