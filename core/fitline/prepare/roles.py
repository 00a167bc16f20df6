"""The part that each column plays: target, feature, weights, exposure, or none."""

import re
from dataclasses import dataclass
from functools import cached_property

from fitline.data import names
from fitline.data.table import Column, Profile, Table
from fitline.data.usable import UsableRows
from fitline.errors import InvalidOption, TargetNeeded
from fitline.features.formulas import Formula, parse
from fitline.notices import Notice, counted, listing
from fitline.options import TrainOptions
from fitline.read.columns.missing_codes import blanked_notice, blanked_target_error

_LOG = re.compile(r"\s*(?:log|ln)\s*\((.+)\)\s*", re.IGNORECASE | re.DOTALL)


@dataclass
class Roles:
    target: Column
    log: bool
    features: list[Column]  # those with terms of their own
    formulas: list[Formula]
    inputs: list[Column]  # the features and the formulas' operands, in file order
    weights: Column | None
    exposure: Column | None
    validate_by: Column | None
    declared_types: dict[str, str | list[str | int | float]]  # the option `types`, under the columns' own names

    @cached_property
    def levels(self) -> dict[str, list[str | int | float]]:
        """Of the ordered columns."""
        return {name: kind for name, kind in self.declared_types.items() if isinstance(kind, list)}

    @cached_property
    def exact_case(self) -> set[str]:
        """The columns declared to be categories, whose labels are kept as they are spelt."""
        return {name for name, kind in self.declared_types.items() if kind == "category"}


def assign_roles(table: Table, options: TrainOptions, notices: list[Notice]) -> Roles:
    columns = [profile.column for profile in table.profiles]
    profiles = {profile.column.name: profile for profile in table.profiles}

    def several(option: str, values: list[str] | None) -> list[Column]:
        return [names.require(name, columns, option) for name in names.expand(values or [], columns)]

    def one(option: str) -> Column | None:
        return names.require(name, columns, option) if (name := getattr(options, option)) else None

    wanted, excluded = several("features", options.features), several("exclude", options.exclude)
    weights, exposure, validate_by = one("weights"), one("exposure"), one("validate_by")
    formulas = list(dict.fromkeys(parse(text, columns) for text in names.expand(options.terms, columns)))
    operands = {name for formula in formulas for name in formula.columns}
    groups = validate_by if validate_by and validate_by.type != "date" else None
    chosen = {column.name for column in wanted}
    spoken_for = {column.name for column in (*excluded, weights, exposure, groups) if column}

    if options.target:
        target, log = _named_target(options.target, columns)
    else:
        taken = spoken_for | chosen | operands | ({validate_by.name} if validate_by else set())
        target, log = _guess_target(table, taken, notices), False
    uses = {"features": chosen, "terms": operands}
    uses |= {option: {column.name} for option in ("weights", "exposure", "validate_by") if (column := one(option))}
    for option, named in uses.items():
        if target.name in named:
            raise InvalidOption(f"'{target.name}' is the target, so it cannot also be in {option}.", target.name)
    if groups and groups.name in chosen | operands:
        raise InvalidOption(f"validate_by keeps '{groups.name}' whole, so it cannot also be a feature.", groups.name)

    left_out = {target.name} | ({column.name for column in excluded} if wanted else spoken_for)
    features = []
    for name, profile in profiles.items():
        if name not in left_out and (name in chosen or not wanted):
            if reason := _useless(profile, table.rows, name in chosen | operands):
                notices.append(dropped(name, reason))
            else:
                features.append(profile.column)

    used = operands | {column.name for column in features}
    for name in (name for name in profiles if name in used or name in {target.name}.union(*uses.values())):
        _check_readable(profiles[name], name == target.name, options, notices)
    for option, column in (("weights", weights), ("exposure", exposure)):
        if column and column.type != "number":
            raise InvalidOption(f"{option} needs numbers, but '{column.name}' is a {column.type} column.", column.name)
    if exposure and exposure.name in used:
        raise InvalidOption(f"'{exposure.name}' is the exposure, so it cannot also be a feature.", exposure.name)
    types = {names.require(name, columns, "types").name: kind for name, kind in options.types.items()}
    return Roles(
        target,
        log,
        features,
        formulas,
        [column for column in columns if column.name in used],
        weights,
        exposure,
        validate_by,
        types,
    )


def dropped(column: str, reason: str) -> Notice:
    return Notice(code="column_dropped", column=column, message=f"'{column}' {reason}")


def _named_target(text: str, columns: list[Column]) -> tuple[Column, bool]:
    call = None if names.find(text, columns) else _LOG.fullmatch(text)
    return names.require(call[1] if call else text, columns, "target"), bool(call)


def _guess_target(table: Table, taken: set[str], notices: list[Notice]) -> Column:
    filled = [p for p in table.profiles if p.column.name not in taken and 2 * p.missing <= table.rows]
    skipped = None
    while len(filled) > 2 and _is_constant(table, filled[-1]):  # such as a remark that every row was checked
        skipped = filled.pop().column.name
    candidates = [p.column.name for p in filled if p.column.type in ("number", "category") and not p.identifier]
    if filled and (name := filled[-1].column.name) in candidates:
        which = "the last filled column that varies" if skipped else "the last filled column"
        message = f"No target was given, so {which}, '{name}', is predicted. Set target to choose another."
        notices.append(Notice(code="target_guessed", column=name, message=message))
        return filled[-1].column
    if filled:
        kind = "an identifier" if filled[-1].identifier else {"date": "a date"}.get(filled[-1].column.type, "text")
        reason = f"The last filled column, '{filled[-1].column.name}', is {kind}"
    else:
        reason = "No column that is at least half filled is left"
    hint = f": {listing(candidates, 30)}" if candidates else ""
    fixes: list[dict[str, object]] = [{"target": name} for name in candidates[:30]]
    raise TargetNeeded(
        f"{reason}, so there is no target to guess. Set target to the column to predict{hint}.", fixes=fixes
    )


def _is_constant(table: Table, profile: Profile) -> bool:
    if profile.missing:
        return False
    name, rows = profile.column.name, UsableRows(table.blocks, table.rows, table.line_of)
    if profile.column.type in ("number", "date"):
        low, high, _ = rows.summary(name)
        return low == high
    return len(rows.tally([name], None)[name]) == 1


def _useless(profile: Profile, rows: int, wanted: bool) -> str | None:
    if profile.missing == rows:
        return "is empty, so it is not a feature."
    if wanted:
        return None
    if profile.missing >= 0.99 * rows:
        filled = counted(rows - profile.missing, "filled cell")
        return f"has only {filled}, so it is not a feature. Name it in features to keep it."
    if profile.identifier:
        kind = (
            "a row counter or identifier"
            if profile.column.type == "number"
            else "an identifier (its labels hardly repeat)"
        )
        return f"is {kind}, so it is not a feature. Name it in features to keep it."
    return None


def _check_readable(profile: Profile, is_target: bool, options: TrainOptions, notices: list[Notice]) -> None:
    if profile.ambiguity:
        raise profile.ambiguity
    notices += profile.notices
    if not profile.has_missing_codes:
        return
    if is_target:
        raise blanked_target_error(profile.column, options.missing_values or [])
    notices.append(blanked_notice(profile.column))
