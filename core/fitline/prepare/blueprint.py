"""Learning the blueprint: from the usable rows' summaries to one encoder per feature. The target is never seen."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from fitline.arrays import Mask, Matrix
from fitline.data.cells import read_label
from fitline.data.quantiles import medians
from fitline.data.rows import Rows
from fitline.data.usable import UsableRows, any_gap
from fitline.errors import InvalidData, InvalidOption
from fitline.features.blueprint import Blueprint, Dense, Sparse
from fitline.features.calendar import MONTHLY_CYCLES, NAMES, TWO_CYCLES, Calendar, Cycle, phase
from fitline.features.formulas import Computed, Formula
from fitline.features.levels import Category, Levels, Lookup, Ordered, Slopes, in_sort_order, merge_cases
from fitline.features.numbers import Gaps, Imputer, Plain, Span
from fitline.features.text import BagOfWords, Text
from fitline.notices import Notice, counted, listing
from fitline.options import TrainOptions
from fitline.prepare.roles import Roles, dropped

_STOPS = ".,;。，；"
LARGEST = 1e100  # squares of squares must stay finite, and of the smallest, above zero


def learn_blueprint(used: UsableRows, roles: Roles, options: TrainOptions, notices: list[Notice]) -> Blueprint:
    weights = roles.weights.name if roles.weights else None
    counts = used.tally([column.name for column in roles.inputs if column.type == "category"], weights)
    levels = {name: _levels(used, name, tally, roles, notices) for name, tally in counts.items()}
    texts = _texts(used, [column.name for column in roles.features if column.type == "text"])
    features = list(_informative(used, roles, levels, texts, options.intercept, notices))
    needed = {*features, *(name for formula in roles.formulas for name in formula.columns)}
    if not needed:
        reasons = " ".join([notice.message for notice in notices if notice.code == "column_dropped"][:5])
        raise InvalidData(f"No column is left to predict '{roles.target.name}' from. {reasons}".strip())
    inputs = [column for column in roles.inputs if column.name in needed] + ([roles.exposure] if roles.exposure else [])
    spans = _spans(used, {column.name: column.type == "date" for column in inputs if column.type in ("number", "date")})

    plain = [n for n in features if n in spans and (spans[n].low < spans[n].high or not used.summary(n)[2])]
    powers = [
        Formula(operation="power", columns=(name,), power=power)
        for name in plain
        for power in range(2, options.degree + 1)
        if not spans[name].date and spans[name].low < spans[name].high
    ]
    extra = [formula for formula in roles.formulas if formula not in powers]
    gaps = [name for name in spans if name in needed and used.summary(name)[2]]
    notices += _filled_gaps(used, gaps)

    dense: list[Dense] = [Plain(columns=tuple(plain))] if plain else []
    dense += _computed(used, spans, powers, "own")
    dense += [Gaps(columns=tuple(gaps))] if gaps else []
    dense += [Ordered(**levels[name].model_dump()) for name in features if name in roles.levels]
    dense += _computed(used, spans, [formula for formula in extra if set(formula.columns) <= set(spans)], "extra")
    sparse: list[Sparse] = [
        Category(**levels[n].model_dump()) for n in features if n in levels and n not in roles.levels
    ]
    sparse += [text for name in features if (text := texts.get(name))]
    for formula in extra:
        if set(formula.columns) - set(spans):
            label, number = sorted(formula.columns, key=spans.__contains__)
            relative = number in plain or any(isinstance(e, Slopes) and e.number == number for e in sparse)
            sparse.append(Slopes(**levels[label].model_dump(), number=number, relative=relative))
    sparse += [cycle for name in plain if spans[name].date for cycle in _cycles(used, spans[name], weights)]
    return Blueprint(
        inputs=tuple(inputs),
        spans=tuple(spans.values()),
        dense=tuple(dense),
        sparse=tuple(sparse),
        exposure=roles.exposure.name if roles.exposure else None,
        centred=options.intercept,
    )


def _filled_gaps(used: UsableRows, columns: list[str]) -> list[Notice]:
    if not columns:
        return []
    count = used.blocks.reduce(lambda rows: int(np.count_nonzero(any_gap(columns, rows))))
    notice = Notice(
        code="missing_filled",
        columns=columns[:100],
        count=count,
        message=f"Gaps in {listing(columns)} were filled with the median and flagged, in {counted(count, 'row')}. "
        "R would leave those rows out, and so print other estimates; set missing=drop to do the same.",
        fixes=[{"missing": "drop"}] if count < used.rows else None,
    )
    return [notice]


def merged_labels(
    column: str, tally: Mapping[str | None, float], exact: bool, notices: list[Notice]
) -> dict[str, float]:
    """Each level's weight, in sort order, with spellings that differ only in case made one unless `exact`."""
    counts = {label: weight for label, weight in tally.items() if label is not None}
    merged: dict[str, float] = {}
    spelling = {} if exact else merge_cases(counts)
    for label, weight in counts.items():
        merged[spelling.get(label, label)] = merged.get(spelling.get(label, label), 0) + weight
    if changed := sorted(label for label in counts if label not in merged):
        message = (
            f"In '{column}', labels that differ only in case are one: '{changed[0]}' is read as "
            f"'{spelling[changed[0]]}'. To keep them apart, make it a category in types."
        )
        fix: dict[str, object] = {"types": {column: "category"}}
        notices.append(Notice(code="labels_merged", column=column, message=message, fixes=[fix]))
    if slip := min((label for label in merged if label[-1] in _STOPS and label[:-1] in merged), default=None):
        message = f"In '{column}', '{slip}' and '{slip[:-1]}' are two labels. If they mean the same, correct the file."
        notices.append(Notice(code="similar_labels", column=column, message=message))
    return {label: merged[label] for label in in_sort_order(merged)}


def check_magnitude(name: str, column: str, low: float, high: float) -> None:
    if (size := max(abs(low), abs(high))) > LARGEST or 0 < size < 1 / LARGEST:
        raise InvalidData(
            f"'{name}' reaches {size:.3g}. Change its unit so that it is between 1e-100 and 1e100.", column
        )


def _levels(used: UsableRows, column: str, tally: Counter[str | None], roles: Roles, notices: list[Notice]) -> Levels:
    weights: dict[str | None, float]
    if column in roles.levels:
        weights = dict.fromkeys(map(read_label, roles.levels[column]), 0)
        if None in weights or len(weights) < max(len(roles.levels[column]), 2):
            raise InvalidOption(
                f"types: the ordered levels of '{column}' must be two or more different labels.", column
            )
        labels, lookup = list(weights), Lookup(weights, unknown=-1)
        complaint = f"its levels in types are {listing(labels, 20)}. Add it to them, or correct the cell."
        used.refuse(column, lambda rows: rows.labels[column].recode(lookup, 0) < 0, complaint)
        for label, weight in tally.items():
            if label is not None:
                weights[labels[lookup[label]]] += weight
    else:
        weights = dict(merged_labels(column, tally, column in roles.exact_case, notices).items())
    if tally[None]:
        weights[None] = tally[None]
    total = sum(weights.values())
    return Levels(column=column, labels=tuple(weights), shares=tuple(weight / total for weight in weights.values()))


def _texts(used: UsableRows, columns: list[str]) -> dict[str, Text | None]:
    def split(rows: Rows) -> Rows:
        return replace(rows, labels={**rows.labels, **{name: BagOfWords.of(rows.labels[name]) for name in columns}})

    def frequencies(name: str, rows: Rows) -> Counter[str]:
        return BagOfWords.of(rows.labels[name]).rows_with_each_word()

    def add(total: Counter[str], more: Counter[str]) -> Counter[str]:
        total.update(more)
        return total

    if columns:  # once, for the vocabulary here and for encoding later
        used.blocks = used.blocks.map(split, release=True)
    return {name: Text.learn(name, used.blocks.reduce(partial(frequencies, name), add), used.rows) for name in columns}


def _informative(
    used: UsableRows,
    roles: Roles,
    levels: dict[str, Levels],
    texts: dict[str, Text | None],
    intercept: bool,
    notices: list[Notice],
) -> Iterator[str]:
    """The features that vary. One value beside gaps counts: that a cell is filled may be the point."""
    needs_constant = not intercept
    for name in (column.name for column in roles.features):
        reason = "is the same in every row, so it is not a feature."
        if name in texts:
            varies, reason = texts[name] is not None, "has no word that enough rows share, so it is not a feature."
        elif name in levels:
            varies = sum(share > 0 for share in levels[name].shares) > 1
        else:
            low, high, gaps = used.summary(name)
            varies = low < high or 0 < gaps < used.rows
            if not varies and needs_constant and not gaps and low != 0:  # it stands in for the intercept
                varies, needs_constant = True, False
        if varies:
            yield name
        else:
            notices.append(dropped(name, reason))


def _spans(used: UsableRows, is_date: dict[str, bool]) -> dict[str, Span]:
    found = {name: used.summary(name) for name in is_date}
    for name, (low, high, gaps) in found.items():
        if gaps == used.rows:
            raise InvalidData(f"'{name}' is empty in every usable row. Take it out of terms.", name)
        check_magnitude(name, name, low, high)
    middles = medians(used.blocks, used.rows, list(found), [gaps for *_, gaps in found.values()])
    return {
        name: Span(column=name, date=is_date[name], low=low, high=high, median=median)
        for (name, (low, high, _)), median in zip(found.items(), middles, strict=True)
    }


def _computed(
    used: UsableRows, spans: dict[str, Span], formulas: list[Formula], stage: Literal["own", "extra"]
) -> list[Computed]:
    if not formulas:
        return []
    numbers = Imputer(list(spans.values()))

    def extents(rows: Rows) -> Matrix:
        filled = numbers.fill(rows, None)
        return np.array([(v.min(initial=np.inf), v.max(initial=-np.inf)) for v in (f.of(filled) for f in formulas)])

    def undefined(formula: Formula, rows: Rows) -> Mask:
        return ~np.isfinite(formula.of(numbers.fill(rows, None))) & ~rows.gaps(formula.columns[0])

    found, encoders = np.array(used.blocks.gather(extents)), []
    for formula, low, high in zip(formulas, found[..., 0].min(axis=0), found[..., 1].max(axis=0), strict=True):
        if not np.isfinite([low, high]).all():
            hint = " log1p takes zeros." if formula.operation == "log" else ""
            used.refuse(
                formula.columns[0], partial(undefined, formula), f"{formula.name} has no finite value there.{hint}"
            )
        check_magnitude(formula.name, formula.columns[0], low, high)
        encoders.append(Computed(formula=formula, low=low, high=high, stage=stage))
    return encoders


def _cycles(used: UsableRows, span: Span, weights: str | None) -> Iterator[Calendar]:
    """A cycle gets terms once the dates go round it twice, with at least two rows for each of its phases."""
    numbers = Imputer([span])

    def tally(rows: Rows, cycle: Cycle) -> Matrix:
        phases = phase(cycle, numbers.fill(rows, None).values[:, 0])
        return np.bincount(phases, rows.number(weights) if weights else None, len(NAMES[cycle])).astype(float)

    def is_monthly(rows: Rows) -> bool:
        days = rows.number(span.column)[~rows.gaps(span.column)][:100]
        return bool((phase("month", days - 1) != phase("month", days + 1)).all())

    monthly = all(used.blocks.gather(is_monthly))
    for cycle, days in (MONTHLY_CYCLES if monthly else TWO_CYCLES).items():
        if span.high - span.low >= days:
            totals = used.blocks.reduce(partial(tally, cycle=cycle))
            seen = np.flatnonzero(totals)
            if 1 < len(seen) <= used.rows / 2:
                shares = tuple(totals[seen] / totals.sum())
                yield Calendar(column=span.column, cycle=cycle, phases=tuple(seen.tolist()), shares=shares)
