"""Measuring how the training rows are spread over each input and over the predictions."""

from itertools import pairwise

import numpy as np

from fitline.arrays import Vector
from fitline.data.rows import Labels, Rows
from fitline.features.blueprint import Blueprint
from fitline.features.levels import Levels
from fitline.model.distributions import Distribution

_MOST_BINS = 10
_LEAST_ROWS_A_BIN = 20  # fewer would say little of the column, and much of single rows
_MOST_LABELS = 50


def input_distributions(blueprint: Blueprint, rows: Rows) -> tuple[Distribution, ...]:
    levels = blueprint.levels
    distributions = []
    for column in blueprint.inputs:
        if column.name in levels:
            distributions.append(_label_distribution(rows.labels[column.name], levels[column.name]))
        elif column.type == "text":
            missing = float(rows.gaps(column.name).mean())
            distributions.append(Distribution(shares=(1 - missing,), missing=missing))
        else:
            distributions.append(number_distribution(rows.number(column.name)))
    return tuple(distributions)


def number_distribution(values: Vector) -> Distribution:
    """Bins of about equal size. Equal values stay together, and an edge lies midway between two neighbours."""
    ordered = np.sort(values)
    count = int(ordered.searchsorted(np.nan))  # gaps come last
    cuts = _cuts(ordered[:count])
    edges = [ordered.item(cut - 1) / 2 + ordered.item(cut) / 2 for cut in cuts]
    shares = [(end - start) / len(values) for start, end in pairwise([0, *cuts, count])]
    return Distribution(edges=edges, shares=shares, missing=1 - count / len(values))


def _cuts(ordered: Vector) -> list[int]:
    """Where in the sorted values each bin but the first starts."""
    count = len(ordered)
    bins = min(count // _LEAST_ROWS_A_BIN, _MOST_BINS)
    quantiles = [ordered.item(count * step // bins - 1) for step in range(1, bins)]
    cuts = set(ordered.searchsorted(quantiles, side="right").tolist())
    if count in cuts:  # the highest value fills a bin or more, so cut before it instead
        cuts.add(int(ordered.searchsorted(ordered[-1])))
    return sorted(cuts - {0, count})


def _label_distribution(cells: Labels, levels: Levels) -> Distribution:
    codes = cells.recode(levels.lookup, gap=-1)
    counts = np.bincount(codes[codes >= 0], minlength=len(levels.labels))
    commonest = np.argsort(-counts, kind="stable")[: min(_MOST_LABELS, np.count_nonzero(counts))]
    others = counts.sum() - counts[commonest].sum()
    return Distribution(
        labels=tuple(str(levels.labels[code]) for code in commonest.tolist()),
        shares=tuple((np.append(counts[commonest], others) / len(codes)).tolist()),
        missing=float((codes < 0).mean()),
    )
