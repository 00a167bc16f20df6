"""The part that each column plays: target, feature, weights, exposure, cluster, or none."""

from dataclasses import dataclass
from functools import cached_property

from fitline.data import names
from fitline.data.table import Column, Profile, Table
from fitline.errors import InvalidOption
from fitline.features.formulas import Formula, parse_all
from fitline.notices import Notice, counted
from fitline.options import TrainOptions
from fitline.prepare.target_column import guess_target, named_target
from fitline.read.columns.missing_codes import blanked_notice, blanked_target_error


@dataclass
class Roles:
    """What each column is for, once the options are checked against the table."""

    target: Column
    log: bool  # whether it is the target's log that is fitted
    features: list[Column]  # those with terms of their own
    formulas: list[Formula]
    inputs: list[Column]  # the features and the formulas' operands, in file order
    weights: Column | None
    exposure: Column | None
    cluster: Column | None
    validate_by: Column | None
    groups: Column | None  # `validate_by`, unless that is a date
    declared_types: dict[str, str | list[str | int | float]]  # the option `types`, under the columns' own names
    references: dict[str, str | float]  # and so the option `reference`

    @cached_property
    def levels(self) -> dict[str, list[str | int | float]]:
        """Of the ordered columns."""
        return {name: kind for name, kind in self.declared_types.items() if isinstance(kind, list)}

    @cached_property
    def exact_case(self) -> set[str]:
        """The columns declared to be categories, whose labels are kept as they are spelt."""
        return {name for name, kind in self.declared_types.items() if kind == "category"}


class _NamedColumns:
    """The columns that the options name, found in the table. A name that is not there is refused."""

    def __init__(self, options: TrainOptions, columns: list[Column]) -> None:
        def several(option: str, texts: list[str]) -> set[str]:
            return {names.require(name, columns, option).name for name in names.expand(texts, columns)}

        def one(option: str, name: str | None) -> Column | None:
            return names.require(name, columns, option) if name else None

        self.features = several("features", options.features or [])
        self.excluded = several("exclude", options.exclude)
        self.weights = one("weights", options.weights)
        self.exposure = one("exposure", options.exposure)
        self.cluster = one("cluster", options.cluster)
        self.validate_by = one("validate_by", options.validate_by)
        self.groups = self.validate_by if self.validate_by and self.validate_by.type != "date" else None
        self.formulas = parse_all(options.terms, columns)
        self.references = [
            (names.require(name, columns, "reference"), level) for name, level in options.reference.items()
        ]
        self.operands = {name for formula in self.formulas for name in formula.columns}
        self.by_option = {
            "features": self.features,
            "terms": self.operands,
            "reference": {column.name for column, _ in self.references},
            "weights": _names_of(self.weights),
            "exposure": _names_of(self.exposure),
            "cluster": _names_of(self.cluster),
            "validate_by": _names_of(self.validate_by),
        }
        self.in_use = {name for named in self.by_option.values() for name in named}


def assign_roles(table: Table, options: TrainOptions, notices: list[Notice]) -> Roles:
    columns = [profile.column for profile in table.profiles]
    named = _NamedColumns(options, columns)
    if options.target:
        target, log = named_target(options.target, columns)
    else:
        target = guess_target(table, named.in_use | named.excluded, notices)
        log = False
    _refuse_two_roles(target, named)

    features = _choose_features(table, target, named, notices)
    input_names = named.operands | _names_of(*features)
    needed = input_names | named.in_use | {target.name}
    for profile in table.profiles:
        if profile.column.name in needed:
            _check_readable(profile, profile.column.name == target.name, options, notices)
    _check_weights_and_exposure(named, input_names)
    _check_references(named)
    return Roles(
        target=target,
        log=log,
        features=features,
        formulas=named.formulas,
        inputs=[column for column in columns if column.name in input_names],
        weights=named.weights,
        exposure=named.exposure,
        cluster=named.cluster,
        validate_by=named.validate_by,
        groups=named.groups,
        declared_types={names.require(name, columns, "types").name: kind for name, kind in options.types.items()},
        references={column.name: level for column, level in named.references},
    )


def dropped(column: str, reason: str) -> Notice:
    """The notice that a column is no feature. The `reason` follows its name."""
    return Notice(code="column_dropped", column=column, message=f"'{column}' {reason}")


def _names_of(*columns: Column | None) -> set[str]:
    return {column.name for column in columns if column}


def _refuse_two_roles(target: Column, named: _NamedColumns) -> None:
    for option, names_in_option in named.by_option.items():
        if target.name in names_in_option:
            raise InvalidOption(f"'{target.name}' is the target, so it cannot also be in {option}.", target.name)
    groups = named.groups
    if groups and groups.name in named.features | named.operands:
        raise InvalidOption(f"validate_by keeps '{groups.name}' whole, so it cannot also be a feature.", groups.name)
    cluster = named.cluster
    if cluster and cluster.type == "text" and cluster.name in named.features:
        message = f"'{cluster.name}' names the clusters, so it cannot also be learned from as free text."
        raise InvalidOption(message, cluster.name, fixes=[{"types": {cluster.name: "category"}}])


def _choose_features(table: Table, target: Column, named: _NamedColumns, notices: list[Notice]) -> list[Column]:
    """The columns named as features, or else all that have no other role; less those that cannot help."""
    if named.features:
        candidates = named.features - named.excluded
    else:
        with_a_role = _names_of(target, named.weights, named.exposure, named.cluster, named.groups)
        candidates = {profile.column.name for profile in table.profiles} - with_a_role - named.excluded
    asked_for = named.features | named.operands
    features = []
    for profile in table.profiles:
        name = profile.column.name
        if name not in candidates:
            continue
        if reason := _reason_to_drop(profile, table.rows, is_asked_for=name in asked_for):
            notices.append(dropped(name, reason))
        else:
            features.append(profile.column)
    return features


def _reason_to_drop(profile: Profile, rows: int, is_asked_for: bool) -> str | None:
    if profile.missing == rows:
        return "is empty, so it is not a feature."
    if is_asked_for:
        return None
    if profile.is_nearly_empty(rows):
        fault = f"has only {counted(rows - profile.missing, 'filled cell')}"
    elif profile.identifier and profile.column.type == "number":
        fault = "is a row counter or identifier"
    elif profile.identifier:
        fault = "is an identifier (its labels hardly repeat)"
    else:
        return None
    return f"{fault}, so it is not a feature. Name it in features to keep it."


def _check_weights_and_exposure(named: _NamedColumns, input_names: set[str]) -> None:
    exposure = named.exposure
    for option, column in (("weights", named.weights), ("exposure", exposure)):
        if column and column.type != "number":
            raise InvalidOption(f"{option} needs numbers, but '{column.name}' is a {column.type} column.", column.name)
    if exposure and exposure.name in input_names:
        raise InvalidOption(f"'{exposure.name}' is the exposure, so it cannot also be a feature.", exposure.name)


def _check_references(named: _NamedColumns) -> None:
    for column, _ in named.references:
        if column.type != "category":
            raise InvalidOption(
                f"reference needs a category, but '{column.name}' is a {column.type} column. "
                "If its values are labels, make it a category in types.",
                column.name,
                fixes=[{"types": {column.name: "category"}}],
            )


def _check_readable(profile: Profile, is_target: bool, options: TrainOptions, notices: list[Notice]) -> None:
    """Of a column that is used: raise the doubts that reading had about it, and pass on its notices."""
    if profile.ambiguity:
        raise profile.ambiguity
    notices += profile.notices
    if not profile.has_missing_codes:
        return
    if is_target:
        raise blanked_target_error(profile.column, options.missing_values or [])
    notices.append(blanked_notice(profile.column))
