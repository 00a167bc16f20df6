"""Which column is to be predicted: the one that the option `target` names, or else a guess."""

import re

from fitline.data import names
from fitline.data.table import Column, Profile, Table
from fitline.data.usable import UsableRows
from fitline.errors import TargetNeeded
from fitline.notices import Notice, listing

_LOG = re.compile(r"\s*(?:log|ln)\s*\((.+)\)\s*", re.IGNORECASE | re.DOTALL)
_MOST_OFFERED = 30  # of the columns that could be the target


def named_target(text: str, columns: list[Column]) -> tuple[Column, bool]:
    """The column, and whether its log is asked for. A column that is itself called `log(y)` is taken as it is."""
    if column := names.find(text, columns):
        return column, False
    if log := _LOG.fullmatch(text):
        return names.require(log[1], columns, "target"), True
    return names.require(text, columns, "target"), False


def guess_target(table: Table, taken: set[str], notices: list[Notice]) -> Column:
    """The last column that is at least half filled, and that no option has `taken` for another use."""
    free = [profile for profile in table.profiles if profile.column.name not in taken]
    filled = [profile for profile in free if 2 * profile.missing <= table.rows]
    which = "the last filled column"
    while len(filled) > 2 and _is_constant(table, filled[-1]):  # such as a remark that every row was checked
        filled.pop()
        which = "the last filled column that varies"
    if not filled or not _can_be_target(filled[-1]):
        raise _no_guess(filled)
    column = filled[-1].column
    message = f"No target was given, so {which}, '{column.name}', is predicted. Set target to choose another."
    notices.append(Notice(code="target_guessed", column=column.name, message=message))
    return column


def _can_be_target(profile: Profile) -> bool:
    return profile.column.type in ("number", "category") and not profile.identifier


def _is_constant(table: Table, profile: Profile) -> bool:
    if profile.missing:
        return False
    name = profile.column.name
    all_rows = UsableRows(table.blocks, table.rows, table.line_of)
    if profile.column.type in ("number", "date"):
        summary = all_rows.summary(name)
        return summary.low == summary.high
    labels = all_rows.tally([name], weights=None)[name]
    return len(labels) == 1


def _no_guess(filled: list[Profile]) -> TargetNeeded:
    if filled:
        reason = f"The last filled column, '{filled[-1].column.name}', is {_what_it_is(filled[-1])}"
    else:
        reason = "No column that is at least half filled is left"
    candidates = [profile.column.name for profile in filled if _can_be_target(profile)]
    hint = f": {listing(candidates, _MOST_OFFERED)}" if candidates else ""
    return TargetNeeded(
        f"{reason}, so there is no target to guess. Set target to the column to predict{hint}.",
        fixes=[{"target": name} for name in candidates[:_MOST_OFFERED]],
    )


def _what_it_is(profile: Profile) -> str:
    if profile.identifier:
        return "an identifier"
    return "a date" if profile.column.type == "date" else "text"
