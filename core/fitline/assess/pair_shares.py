"""Counting a sample of the training rows on a coarse grid over each pair."""

from functools import cache
from typing import NamedTuple

import numpy as np

from fitline.arrays import Codes, Indices, Vector
from fitline.data.rows import Rows
from fitline.features.blueprint import Blueprint
from fitline.features.curves import Curves
from fitline.features.cycles import phase
from fitline.model.pair_shares import MOST_ON_A_SIDE, PairShares, Side
from fitline.model.parts import Variable, as_variables, parts_of_effects

_STEPS = 16  # along a number
_TAIL = 0.005  # the share of rows at each end that may lie far out


class _Placed(NamedTuple):
    side: Side
    places: Indices  # of each row on it, or -1


def count_pairs(blueprint: Blueprint, curves: Curves | None, rows: Rows) -> tuple[PairShares, ...]:
    has_products = any(len(term.columns) > 1 or term.stage == "calendar product" for term in blueprint.terms)
    if not curves and not has_products:
        return ()
    pairs = {}
    for columns, parts in parts_of_effects(blueprint, curves).items():
        candidates = [as_variables(columns), *(part.variables for part in parts)]
        pairs.update(dict.fromkeys(variables for variables in candidates if len(variables) == 2))

    @cache
    def placed(variable: Variable) -> _Placed:
        return _place(blueprint, variable, rows)

    return tuple(_count(placed(first), placed(second)) for first, second in pairs)


def _count(first: _Placed, second: _Placed) -> PairShares:
    height, width = len(first.side.at), len(second.side.at)
    is_on_both = (first.places >= 0) & (second.places >= 0)
    cells = first.places * width + second.places
    counts = np.bincount(cells[is_on_both], minlength=height * width)
    return PairShares(sides=(first.side, second.side), counts=counts.tolist(), rows=len(cells))


def _place(blueprint: Blueprint, variable: Variable, rows: Rows) -> _Placed:
    column, cycle = variable
    if column in rows.labels:
        levels = blueprint.levels[column]
        gap = len(levels.labels) - 1 if levels.labels[-1] is None else levels.lookup.unknown
        codes = rows.labels[column].recode(levels.lookup, gap)
        at, places = _among_commonest(codes, len(levels.labels))
    else:
        imputer = blueprint.imputer
        gaps = rows.gaps(column)
        values = np.where(gaps, imputer.median[imputer.positions[column]], rows.number(column))
        if cycle:
            phases = phase(cycle, values)
            at, places = _among_commonest(phases, phases.max() + 1)
        else:
            at = _steps(values)
            places = (at[:-1] / 2 + at[1:] / 2).searchsorted(values)
        places[gaps] = -1
    return _Placed(Side(column=column, cycle=cycle, at=at.tolist()), places)


def _among_commonest(codes: Codes | Indices, count: int) -> tuple[Vector, Indices]:
    """The commonest codes below `count`, and each row's place among them."""
    rows_of_code = np.bincount(codes, minlength=count)[:count]
    kept = min(max(int(np.count_nonzero(rows_of_code)), 1), MOST_ON_A_SIDE)
    commonest = np.sort(np.argsort(-rows_of_code, kind="stable")[:kept])
    place_of_code = np.full(count + 1, -1)
    place_of_code[commonest] = np.arange(kept)
    return commonest.astype(float), place_of_code[codes]


def _steps(values: Vector) -> Vector:
    """Even in a mix of rank and value, so that crowds of rows and sparse tails both get some."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= _STEPS:
        return distinct
    ranks = counts.cumsum() / len(values)
    first, last = ranks.searchsorted([_TAIL, 1 - _TAIL])
    if first < last:
        distinct, ranks = distinct[first : last + 1], ranks[first : last + 1]
    distance = (distinct - distinct[0]) / np.ptp(distinct) + (ranks - ranks[0]) / np.ptp(ranks)
    nearest = np.interp(np.linspace(0, 2, _STEPS), distance, np.arange(len(distinct))).round()
    return np.asarray(distinct[np.unique(nearest.astype(np.intp))])
