"""Finding the levels of each column of labels, from the weight of each label in the usable rows."""

from collections import Counter
from collections.abc import Iterator, Mapping

from fitline.data.cells import read_label
from fitline.data.usable import UsableRows
from fitline.errors import InvalidOption
from fitline.features.levels import Levels, Lookup, in_sort_order, merge_cases
from fitline.notices import Notice, listing
from fitline.prepare.roles import Roles

_PUNCTUATION = ".,;。，；"


def learn_levels(usable: UsableRows, roles: Roles, notices: list[Notice]) -> dict[str, Levels]:
    """Of every category among the inputs."""
    columns = [column.name for column in roles.inputs if column.type == "category"]
    tallies = usable.tally(columns, roles.weights.name if roles.weights else None)
    levels = {}
    for column, tally in tallies.items():
        weights: dict[str | None, float] = {}
        if column in roles.levels:
            weights.update(_in_declared_order(usable, column, tally, roles.levels[column]))
        else:
            weights.update(merged_labels(column, tally, column in roles.exact_case, notices).items())
        if column in roles.references:
            weights = _with_reference_first(column, weights, roles)
        if tally[None]:
            weights[None] = tally[None]
        total = sum(weights.values())
        shares = tuple(weight / total for weight in weights.values())
        levels[column] = Levels(column=column, labels=tuple(weights), shares=shares)
    return levels


def merged_labels(
    column: str, tally: Mapping[str | None, float], exact: bool, notices: list[Notice]
) -> dict[str, float]:
    """Each level's weight, in sort order, with spellings that differ only in case made one unless `exact`."""
    counts = {label: weight for label, weight in tally.items() if label is not None}
    spelling = {} if exact else merge_cases(counts)
    merged: dict[str, float] = {}
    for label, weight in counts.items():
        level = spelling.get(label, label)
        merged[level] = merged.get(level, 0) + weight

    respelt = [label for label in counts if label not in merged]
    if respelt:
        example = min(respelt)
        notices.append(_merged_notice(column, example, spelling[example]))
    notices += _similar_labels(column, merged)
    return {label: merged[label] for label in in_sort_order(merged)}


def _merged_notice(column: str, label: str, level: str) -> Notice:
    message = (
        f"In '{column}', labels that differ only in case are one: '{label}' is read as '{level}'. "
        "To keep them apart, make it a category in types."
    )
    return Notice(code="labels_merged", column=column, message=message, fixes=[{"types": {column: "category"}}])


def _similar_labels(column: str, labels: Mapping[str, float]) -> Iterator[Notice]:
    """A notice, if one label is another with a stray mark at its end."""
    slips = [label for label in labels if label[-1] in _PUNCTUATION and label[:-1] in labels]
    if slips:
        slip = min(slips)
        message = f"In '{column}', '{slip}' and '{slip[:-1]}' are two labels. If they mean the same, correct the file."
        yield Notice(code="similar_labels", column=column, message=message)


def _with_reference_first(column: str, weights: dict[str | None, float], roles: Roles) -> dict[str | None, float]:
    """As R's `relevel`: the first level is the reference wherever the column has one."""
    if column in roles.levels:
        message = f"reference: '{column}' has ordered levels in types, and so one slope. Take it out of either option."
        raise InvalidOption(message, column)
    labels = list(weights)
    asked = read_label(roles.references[column]) or ""
    code = Lookup(labels, unknown=-1)[asked]
    if code < 0:
        message = f"reference: no usable row has {listing([asked])} in '{column}'. It has {listing(labels, 20)}."
        raise InvalidOption(message, column)
    return {label: weights[label] for label in (labels[code], *labels)}


def _in_declared_order(
    usable: UsableRows, column: str, tally: Counter[str | None], declared: list[str | int | float]
) -> dict[str | None, float]:
    """The weight of each of the levels that the option `types` lists. A row with any other label is refused."""
    labels = [read_label(level) for level in declared]
    weights: dict[str | None, float] = dict.fromkeys(labels, 0)
    has_repeats = len(weights) < len(labels)
    if None in weights or has_repeats or len(labels) < 2:
        raise InvalidOption(f"types: the ordered levels of '{column}' must be two or more different labels.", column)

    lookup = Lookup(labels, unknown=-1)
    complaint = f"its levels in types are {listing(labels, 20)}. Add it to them, or correct the cell."
    usable.refuse(column, lambda rows: rows.labels[column].recode(lookup, gap=0) < 0, complaint)
    for label, weight in tally.items():
        if label is not None:
            weights[labels[lookup[label]]] += weight
    return weights
