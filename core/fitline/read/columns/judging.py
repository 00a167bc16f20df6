"""What each column is, once its cells are typed: an identifier, a quantity with missing codes, or what it seems."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fitline.arrays import Vector
from fitline.data.dates import SERIAL_OF_1970
from fitline.data.rows import Labels, Rows
from fitline.data.table import Profile
from fitline.executors.blocks import Blocks
from fitline.notices import Notice
from fitline.options import ReadOptions
from fitline.read.columns.disguises import may_be_disguised, unmasked
from fitline.read.columns.drafts import Draft
from fitline.read.columns.identifiers import judge_labels
from fitline.read.columns.label_gaps import gaps_among_labels
from fitline.read.columns.missing_codes import Codes, doubtful_notice, find_codes, may_hold_codes, written
from fitline.read.columns.settling import Plan
from fitline.read.columns.tally import extremes, tally_columns
from fitline.read.columns.typed import Flaws, stray_error, stray_notice


@dataclass(frozen=True)
class Judged:
    blocks: Blocks[Rows]
    profiles: list[Profile]
    notices: list[Notice]  # about the table as a whole; a column's own are on its profile


def judge_plans(plans: Sequence[Plan], drafts: Blocks[Draft]) -> list[Plan]:
    """The last word on each column's type, before its cells are converted."""
    return [_with_labels_judged(plan, drafts) for plan in plans]


def judge_columns(
    plans: Sequence[Plan],
    blocks: Blocks[Rows],
    positions: Mapping[str, int],
    flaws: Flaws,
    *,
    rows: int,
    has_header: bool,
    options: ReadOptions,
) -> Judged:
    """Profile the converted columns. `blocks` is used up: the result's have the final types and gaps."""
    lows, highs = extremes(blocks)
    numbers = {plan.hint.name: plan for plan in plans if plan.column.type == "number" and not plan.hint.known}
    ends = {name: (lows[positions[name]], highs[positions[name]]) for name in numbers}
    suspects = [name for name, plan in numbers.items() if may_be_disguised(plan, *ends[name])]
    if not has_header:  # then only a column before an x and a y can be a counter
        suspects = [name for name in suspects if numbers[name].hint.place == 0 and len(plans) >= 3]
    coded = [name for name, plan in numbers.items() if plan.hint.finds_codes and may_hold_codes(*ends[name])]
    tallies = tally_columns(blocks, list(dict.fromkeys(suspects + coded)))

    for name in suspects:
        numbers[name] = unmasked(numbers[name], blocks, tallies[name], has_header=has_header)
    quantities = {name for name, plan in numbers.items() if plan.column.type == "number" and not plan.identifier}
    codes = find_codes({name: tallies[name] for name in coded if name in quantities})

    changes = _Changes(
        gaps={name: list(found.gaps) for name, found in codes.items() if found.gaps},
        dates=[name for name in suspects if numbers[name].column.type == "date"],
        labels=[name for name in suspects if numbers[name].column.type == "category"],
    )
    if changes.gaps or changes.dates or changes.labels:
        blocks = blocks.map(partial(_changed, changes), release=True)
    plans = [numbers.get(plan.hint.name, plan) for plan in plans]
    given = options.missing_values or []
    return Judged(blocks, [_profile(plan, flaws, codes.get(plan.hint.name), given) for plan in plans], [])


def _with_labels_judged(plan: Plan, drafts: Blocks[Draft]) -> Plan:
    if plan.column.type != "category" or plan.hint.type:
        return plan
    verdict = judge_labels(drafts, plan.hint.place)
    if verdict == "text":
        return replace(plan, column=plan.column.model_copy(update={"type": "text"}))
    if verdict == "identifier":
        return replace(plan, identifier=True)
    if plan.hint.all_real:
        return plan
    gaps = tuple(dict.fromkeys(plan.column.missing_values + gaps_among_labels(drafts, plan.hint)))
    return replace(plan, column=plan.column.model_copy(update={"missing_values": gaps}))


@dataclass(frozen=True)
class _Changes:
    """To columns that were converted as numbers."""

    gaps: Mapping[str, Sequence[float]]
    dates: Sequence[str]
    labels: Sequence[str]


def _changed(changes: _Changes, rows: Rows) -> Rows:
    labels = {**rows.labels, **{name: _as_labels(rows.number(name)) for name in changes.labels}}
    kept = {name: position for name, position in rows.positions.items() if name not in labels}
    numbers = rows.numbers.T.take(list(kept.values()), axis=0).T
    changed = Rows(numbers, {name: position for position, name in enumerate(kept)}, labels, rows.start)
    for name, codes in changes.gaps.items():
        column = changed.number(name)
        column[np.isin(column, codes)] = np.nan
    for name in changes.dates:
        changed.number(name)[:] -= SERIAL_OF_1970
    changed.extent()
    return changed


def _as_labels(whole_numbers: Vector) -> Labels:
    is_filled = ~np.isnan(whole_numbers)
    values, places = np.unique(whole_numbers[is_filled], return_inverse=True)
    codes = np.full(len(whole_numbers), -1, np.int32)
    codes[is_filled] = places
    return Labels(codes, [str(int(value)) for value in values.tolist()])


def _profile(plan: Plan, flaws: Flaws, codes: Codes | None, given: Sequence[str]) -> Profile:
    column, ambiguity = plan.column, plan.ambiguity
    notices = [plan.notice] if plan.notice else []
    if (strays := flaws.strays.get(column.name)) and not ambiguity:
        if plan.hint.declared:
            notices.append(stray_notice(plan, strays))
        else:
            ambiguity = stray_error(plan, strays)
    gaps = codes.gaps if codes else {}
    if gaps:
        column = column.model_copy(update={"missing_values": tuple(map(written, sorted(gaps)))})
    if codes and codes.doubtful:
        notices.append(doubtful_notice(column.name, codes, given))
    missing = flaws.gaps[column.name] + sum(gaps.values())
    commonest_code = max(gaps, key=gaps.__getitem__, default=None)
    return Profile(column, missing, plan.identifier, commonest_code, ambiguity, tuple(notices))
