"""Actual against predicted in the groups of one column. However many values it has, the groups are few."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from fitline.arrays import Codes, Indices, Matrix, Vector
from fitline.assess.metrics import Scorer
from fitline.data.cells import read_label, write_date
from fitline.data.quantiles import sorted_sample
from fitline.data.rows import Rows
from fitline.data.table import Column
from fitline.data.usable import UsableRows
from fitline.features.levels import Levels, in_sort_order
from fitline.model.evaluation import Group, GroupMean
from fitline.model.results import figure
from fitline.notices import Notice

MOST_LABELS = 100
MOST_VALUES = 60  # of a number, or periods of a date, that are each a group
OTHERS = "(others)"

_MOST_COUNTED = 10_000  # labels. Past that, the rarest are forgotten as the blocks are added up
_PERIODS = ("datetime64[D]", "datetime64[M]", "datetime64[Y]")


@dataclass(frozen=True)
class Grouping:
    labels: list[str]
    place_of: Callable[[Rows], Indices | Codes]  # each row's among the labels; one past the last for an empty cell

    def sums(self, rows: Rows, scorer: Scorer, y: Vector, eta: Matrix, weights: Vector | None) -> Matrix:
        """A column for each group: its rows, their weight, the actual totals, then the predicted ones."""
        if weights is None:
            weights = np.ones(len(y))
        actual, predicted = _outcomes(scorer, y, eta)
        per_row = [None, weights, *(actual * weights), *(predicted * weights)]
        places = self.place_of(rows)
        return np.array([np.bincount(places, values, len(self.labels) + 1) for values in per_row], float)

    def groups(self, sums: Matrix) -> list[Group]:
        groups = []
        for label, of_group in zip([*self.labels, None], sums.T, strict=True):
            rows, weight = of_group[:2]
            if rows:
                actual, predicted = np.split(of_group[2:] / weight, 2)
                groups.append(Group(label=label, rows=int(rows), actual=_shown(actual), predicted=_shown(predicted)))
        return groups


def _outcomes(scorer: Scorer, y: Vector, eta: Matrix) -> tuple[Matrix, Matrix]:
    """Actual and predicted, shaped (outputs, rows)."""
    if len(scorer.target.classes) > 2:
        return scorer.loss.outcomes(y), scorer.loss.mean(eta)
    actual, predicted = scorer.in_own_units(y, eta)
    return actual[None], predicted[None]


def _shown(means: Vector) -> GroupMean:
    return figure(means[0]) if len(means) == 1 else [figure(mean) for mean in means]


def plan_groups(used: UsableRows, column: Column, levels: Levels | None, notices: list[Notice]) -> Grouping:
    """`levels` are the model's, if the column is one of its categories."""
    if column.type in ("category", "text"):
        return _by_label(used, column.name, levels, notices)
    if column.type == "date":
        return _by_period(used, column.name)
    return _by_value(used, column.name)


def _by_label(used: UsableRows, name: str, levels: Levels | None, notices: list[Notice]) -> Grouping:
    counts = used.blocks.reduce(partial(_count_labels, name, levels), _add_commonest)
    labels = in_sort_order(label for label, _ in counts.most_common(MOST_LABELS))
    places = {label: place for place, label in enumerate(labels)}
    if len(counts) > MOST_LABELS:
        message = f"'{name}' has over {MOST_LABELS} labels. All but the commonest are in the group {OTHERS}."
        notices.append(Notice(code="groups_pooled", column=name, message=message))

    def place_of(rows: Rows) -> Indices:
        of_values = [places.get(label, len(labels)) for label in _as_the_model_reads(rows, name, levels)]
        return np.array([*of_values, len(labels) + 1]).take(rows.labels[name].codes)  # code -1 takes the last

    return Grouping([*labels, OTHERS], place_of)


def _as_the_model_reads(rows: Rows, name: str, levels: Levels | None) -> list[str]:
    """A block's distinct labels. Spellings that are one level to the model are one group."""
    values = rows.labels[name].values
    if levels is None:
        return list(values)
    spellings = [*levels.labels, None]  # the last is for a label that training never saw
    return [spellings[levels.lookup[value]] or value for value in values]


def _count_labels(name: str, levels: Levels | None, rows: Rows) -> Counter[str]:
    labels = _as_the_model_reads(rows, name, levels)
    sizes = np.bincount(rows.labels[name].codes + 1, minlength=len(labels) + 1)[1:]
    counts: Counter[str] = Counter()
    for place in np.argsort(-sizes, kind="stable")[:_MOST_COUNTED].tolist():
        counts[labels[place]] += int(sizes[place])
    return +counts  # which drops the labels that no row has


def _add_commonest(counts: Counter[str], more: Counter[str]) -> Counter[str]:
    counts.update(more)
    return counts if len(counts) <= 2 * _MOST_COUNTED else Counter(dict(counts.most_common(_MOST_COUNTED)))


def _by_period(used: UsableRows, name: str) -> Grouping:
    """Days, months or years: the shortest of which there are few enough."""
    low, high, gaps = used.summary(name)
    if gaps == used.rows:
        return _from_each_start(name, [], np.empty(0))
    first, last = np.floor([low, high]).astype("datetime64[D]")
    for period in _PERIODS:
        periods = np.arange(first.astype(period), last.astype(period) + 1)
        if len(periods) <= MOST_VALUES:
            starts = periods.astype("datetime64[D]").astype(float)
            return _from_each_start(name, periods.astype(str).tolist(), starts)
    return _by_tenth(used, name, write_date)


def _by_value(used: UsableRows, name: str) -> Grouping:
    lowest_of_blocks = used.blocks.gather(lambda rows: np.unique(rows.number(name))[: MOST_VALUES + 1].copy())
    values = np.unique(np.concatenate(lowest_of_blocks))
    values = values[~np.isnan(values)]
    if len(values) > MOST_VALUES:
        return _by_tenth(used, name, _write_number)
    return _from_each_start(name, list(map(_write_number, values)), values)


def _by_tenth(used: UsableRows, name: str, write: Callable[[float], str]) -> Grouping:
    """Ranges of about equal numbers of rows. Rows of one value stay together, so there may be fewer than ten."""
    sample = sorted_sample(used.blocks, used.rows, name)
    edges = sample[np.arange(1, 10) * len(sample) // 10] if len(sample) else sample
    starts = np.unique([used.summary(name).low, *edges])
    labels = [f"{write(start)} to under {write(end)}" for start, end in pairwise(starts)]
    return _from_each_start(name, [*labels, f"{write(starts[-1])} and over"], starts)


def _write_number(value: float) -> str:
    return read_label(value) or ""


def _from_each_start(name: str, labels: list[str], starts: Vector) -> Grouping:
    def place_of(rows: Rows) -> Indices:
        values = rows.number(name)
        return np.where(np.isnan(values), len(labels), starts.searchsorted(values, side="right") - 1)

    return Grouping(labels, place_of)
