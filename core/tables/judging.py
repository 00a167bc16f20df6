"""What each column is, once its cells are typed: an identifier, a quantity with missing codes, or what it seems."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from core.blocks import Blocks
from core.notices import Notice
from core.options import ReadOptions
from core.rows import Rows
from core.table import Profile
from core.tables.drafts import Draft
from core.tables.identifiers import is_counter, is_named_as_counter, judge_labels
from core.tables.missing_codes import find_codes, without_codes
from core.tables.settling import Plan
from core.tables.typed import Flaws, stray_error, stray_notice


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
    """Profile the converted columns. `blocks` is used up: its missing codes are gaps in the result's."""
    free = [plan.column.name for plan in plans if plan.column.type == "number" and not plan.hint.known]
    codes = find_codes(blocks, positions, free) if options.missing_values is None else {}
    if codes:
        blocks = blocks.map(partial(without_codes, {name: code for name, (code, _) in codes.items()}), release=True)
    plans = [
        _with_counter_judged(plan, blocks, rows - flaws.gaps[plan.hint.name], has_header, len(plans)) for plan in plans
    ]
    profiles = [_profile(plan, flaws, codes.get(plan.hint.name)) for plan in plans]
    return Judged(blocks, profiles, _cell_notices(plans, flaws))


def _with_labels_judged(plan: Plan, drafts: Blocks[Draft]) -> Plan:
    if plan.column.type != "category" or plan.hint.type:
        return plan
    verdict, gaps = judge_labels(drafts, plan.hint.place)
    changes = {"type": "text" if verdict == "text" else "category", "missing_values": plan.column.missing_values + gaps}
    return replace(plan, column=plan.column.model_copy(update=changes), identifier=verdict == "identifier")


def _with_counter_judged(plan: Plan, blocks: Blocks[Rows], cells: int, has_header: bool, width: int) -> Plan:
    if plan.column.type != "number" or plan.hint.type or not is_named_as_counter(plan.hint):
        return plan
    # With no header every column is unnamed, so that says little: only 1, 2, 3 before an x and a y is a counter.
    if not has_header and (plan.hint.place > 0 or width < 3):
        return plan
    return replace(plan, identifier=is_counter(blocks, plan.hint.name, cells, consecutive=not has_header))


def _profile(plan: Plan, flaws: Flaws, code: tuple[float, int] | None) -> Profile:
    column, ambiguity = plan.column, plan.ambiguity
    if column.name in flaws.strays and not plan.hint.declared:
        ambiguity = ambiguity or stray_error(plan, flaws.strays[column.name])
    value, hits = code or (None, 0)
    if value is not None:
        column = column.model_copy(update={"missing_values": (str(int(value)),)})
    return Profile(column, flaws.gaps[column.name] + hits, plan.identifier, value, ambiguity)


def _cell_notices(plans: Sequence[Plan], flaws: Flaws) -> list[Notice]:
    excused = [plan for plan in plans if plan.hint.declared and plan.hint.name in flaws.strays and not plan.ambiguity]
    guesses = [plan.notice for plan in plans if plan.notice]
    return guesses + [stray_notice(plan, flaws.strays[plan.hint.name]) for plan in excused]
