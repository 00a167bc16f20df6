"""The steps that need whole columns: the last word on each type, and after conversion, each column's profile."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fitline.data.rows import Rows
from fitline.data.table import Profile
from fitline.executors.blocks import Blocks
from fitline.notices import Notice, listing
from fitline.options import ReadOptions
from fitline.read.columns.code_suspects import may_hold_codes, written
from fitline.read.columns.conversion import Conversion
from fitline.read.columns.converting import GapsAndStrays, stray_error, stray_notice
from fitline.read.columns.disguises import refine_numbers
from fitline.read.columns.drafts import Draft
from fitline.read.columns.labels import refine_labels
from fitline.read.columns.missing_codes import MissingCodes, doubtful_notice, find_codes
from fitline.read.columns.value_counts import count_values, extremes


@dataclass(frozen=True)
class ProfiledBlocks:
    blocks: Blocks[Rows]
    profiles: list[Profile]


def refine_types(conversions: Sequence[Conversion], drafts: Blocks[Draft]) -> list[Conversion]:
    """Labels may be text or identifiers; numbers may be identifiers, codes or days."""
    refined = []
    for conversion in conversions:
        is_inferred_category = conversion.column.type == "category" and not conversion.spec.type
        refined.append(refine_labels(conversion, drafts) if is_inferred_category else conversion)
    return refine_numbers(refined, drafts)


def profile_columns(
    conversions: Sequence[Conversion],
    blocks: Blocks[Rows],
    positions: Mapping[str, int],
    gaps_and_strays: GapsAndStrays,
    *,
    options: ReadOptions,
) -> ProfiledBlocks:
    """Profile the converted columns. `blocks` is used up: in the result's, missing codes are gaps."""
    lows, highs = extremes(blocks)
    quantities = [conversion.column.name for conversion in conversions if _is_searched_for_codes(conversion)]
    suspects = [name for name in quantities if may_hold_codes(lows[positions[name]], highs[positions[name]])]
    codes = find_codes(count_values(blocks, suspects))

    gaps = {name: list(found.gaps) for name, found in codes.items() if found.gaps}
    if gaps:
        blocks = blocks.map(partial(_with_gaps, gaps), release=True)
    given = options.missing_values or []
    profiles = [
        _profile(conversion, gaps_and_strays, codes.get(conversion.column.name), given) for conversion in conversions
    ]
    return ProfiledBlocks(blocks, profiles)


def _is_searched_for_codes(conversion: Conversion) -> bool:
    is_quantity = conversion.column.type == "number" and not conversion.identifier
    return is_quantity and conversion.spec.finds_codes and not conversion.spec.known


def _with_gaps(codes: Mapping[str, Sequence[float]], rows: Rows) -> Rows:
    blanked = Rows(rows.numbers.copy(order="F"), rows.positions, rows.labels, rows.start)
    for name, column_codes in codes.items():
        numbers = blanked.number(name)
        numbers[np.isin(numbers, column_codes)] = np.nan
    blanked.extent()
    return blanked


def _profile(
    conversion: Conversion, gaps_and_strays: GapsAndStrays, codes: MissingCodes | None, given: Sequence[str]
) -> Profile:
    """`given` is the `missing_values` option, which fixes add to."""
    column, ambiguity = conversion.column, conversion.ambiguity
    missing = gaps_and_strays.gaps.get(column.name, 0)
    notices = [conversion.notice] if conversion.notice else []

    strays = gaps_and_strays.strays.get(column.name)
    if strays and not ambiguity:
        if conversion.spec.declared:
            notices.append(stray_notice(conversion, strays))
        else:
            ambiguity = stray_error(conversion, strays)
    if conversion.gap_labels:
        notices.append(_gap_labels_notice(column.name, conversion.gap_labels, given))
    if codes and codes.doubtful:
        notices.append(doubtful_notice(column.name, codes, given))
    if codes and codes.gaps:
        column = column.model_copy(update={"missing_values": tuple(map(written, sorted(codes.gaps)))})
        missing += sum(codes.gaps.values())
    has_missing_codes = bool(codes and codes.gaps)
    return Profile(column, missing, conversion.identifier, has_missing_codes, ambiguity, tuple(notices))


def _gap_labels_notice(name: str, labels: Sequence[str], given: Sequence[str]) -> Notice:
    as_real = f"{name}=none"
    message = f"In '{name}', cells of {listing(labels)} are gaps. If they are labels, set missing_values to {as_real}."
    return Notice(code="read_as_missing", column=name, message=message, fixes=[{"missing_values": [*given, as_real]}])
