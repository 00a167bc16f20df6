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
from fitline.options import ReadOptions
from fitline.read.columns.column_types import Conversion
from fitline.read.columns.converting import GapsAndStrays, stray_error, stray_notice
from fitline.read.columns.disguises import may_be_disguised, unmasked
from fitline.read.columns.drafts import Draft
from fitline.read.columns.identifiers import judge_labels
from fitline.read.columns.label_gaps import gaps_among_labels
from fitline.read.columns.missing_codes import Codes, doubtful_notice, find_codes, may_hold_codes, written
from fitline.read.columns.value_counts import extremes, tally_columns


@dataclass(frozen=True)
class ProfiledBlocks:
    blocks: Blocks[Rows]
    profiles: list[Profile]


def refine_types(conversions: Sequence[Conversion], drafts: Blocks[Draft]) -> list[Conversion]:
    """The last word on each column's type, before its cells are converted."""
    return [_with_labels_judged(conversion, drafts) for conversion in conversions]


def profile_columns(
    conversions: Sequence[Conversion],
    blocks: Blocks[Rows],
    positions: Mapping[str, int],
    gaps_and_strays: GapsAndStrays,
    *,
    options: ReadOptions,
) -> ProfiledBlocks:
    """Profile the converted columns. `blocks` is used up: the result's have the final types and gaps."""
    has_header = not all(conversion.spec.unnamed for conversion in conversions)
    lows, highs = extremes(blocks)
    numbers = {
        conversion.spec.name: conversion
        for conversion in conversions
        if conversion.column.type == "number" and not conversion.spec.known
    }
    ends = {name: (lows[positions[name]], highs[positions[name]]) for name in numbers}
    suspects = [name for name, conversion in numbers.items() if may_be_disguised(conversion, *ends[name])]
    if not has_header:  # then only a column before an x and a y can be a counter
        suspects = [name for name in suspects if numbers[name].spec.place == 0 and len(conversions) >= 3]
    coded = [
        name for name, conversion in numbers.items() if conversion.spec.finds_codes and may_hold_codes(*ends[name])
    ]
    tallies = tally_columns(blocks, list(dict.fromkeys(suspects + coded)))

    for name in suspects:
        numbers[name] = unmasked(numbers[name], blocks, tallies[name], has_header=has_header)
    quantities = {
        name for name, conversion in numbers.items() if conversion.column.type == "number" and not conversion.identifier
    }
    codes = find_codes({name: tallies[name] for name in coded if name in quantities})

    changes = _Changes(
        gaps={name: list(found.gaps) for name, found in codes.items() if found.gaps},
        dates=[name for name in suspects if numbers[name].column.type == "date"],
        labels=[name for name in suspects if numbers[name].column.type == "category"],
    )
    if changes.gaps or changes.dates or changes.labels:
        blocks = blocks.map(partial(_changed, changes), release=True)
    conversions = [numbers.get(conversion.spec.name, conversion) for conversion in conversions]
    given = options.missing_values or []
    return ProfiledBlocks(
        blocks,
        [_profile(conversion, gaps_and_strays, codes.get(conversion.spec.name), given) for conversion in conversions],
    )


def _with_labels_judged(conversion: Conversion, drafts: Blocks[Draft]) -> Conversion:
    if conversion.column.type != "category" or conversion.spec.type:
        return conversion
    verdict = judge_labels(drafts, conversion.spec.place)
    if verdict == "text":
        return replace(conversion, column=conversion.column.model_copy(update={"type": "text"}))
    if verdict == "identifier":
        return replace(conversion, identifier=True)
    if conversion.spec.all_real:
        return conversion
    gaps = tuple(dict.fromkeys(conversion.column.missing_values + gaps_among_labels(drafts, conversion.spec)))
    return replace(conversion, column=conversion.column.model_copy(update={"missing_values": gaps}))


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


def _profile(
    conversion: Conversion, gaps_and_strays: GapsAndStrays, codes: Codes | None, given: Sequence[str]
) -> Profile:
    column, ambiguity = conversion.column, conversion.ambiguity
    notices = [conversion.notice] if conversion.notice else []
    if (strays := gaps_and_strays.strays.get(column.name)) and not ambiguity:
        if conversion.spec.declared:
            notices.append(stray_notice(conversion, strays))
        else:
            ambiguity = stray_error(conversion, strays)
    gaps = codes.gaps if codes else {}
    if gaps:
        column = column.model_copy(update={"missing_values": tuple(map(written, sorted(gaps)))})
    if codes and codes.doubtful:
        notices.append(doubtful_notice(column.name, codes, given))
    missing = gaps_and_strays.gaps[column.name] + sum(gaps.values())
    return Profile(column, missing, conversion.identifier, bool(gaps), ambiguity, tuple(notices))
