"""What kind of thing the target is: a number, a count or classes, and which class is the positive one."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fitline.arrays import Vector
from fitline.data.cells import read_label
from fitline.data.rows import Rows
from fitline.data.table import Column
from fitline.data.usable import UsableRows
from fitline.errors import InvalidData, InvalidOption
from fitline.families import FOR_CLASSES, FOR_NUMBERS, Family
from fitline.families.links import LOG
from fitline.features.levels import as_number
from fitline.features.target import LARGEST_EXACT_INTEGER, Label, Target
from fitline.features.training import check_magnitude
from fitline.notices import Notice, listing
from fitline.options import TrainOptions
from fitline.prepare.levels import merged_labels
from fitline.prepare.positive import choose_positive
from fitline.prepare.roles import Roles

MOST_CLASSES = 100
_MOST_LIKELY_CLASSES = 20  # of whole numbers, for a notice to ask whether they name classes
_FIRST_LOOK = 1000  # rows, which mostly show at once that a target has too many values to be classes


def learn_target(usable: UsableRows, roles: Roles, options: TrainOptions, notices: list[Notice]) -> Target:
    name = roles.target.name
    if roles.target.type == "date":
        raise InvalidOption(f"'{name}' holds dates, and a target must be numbers or labels. Choose another.", name)
    if roles.target.type == "number":
        values = _distinct_numbers(usable, name)
        family = _family_for_numbers(roles, options, values)
    else:
        values = _distinct_labels(usable, roles, notices)
        family = _family_for_labels(roles, options, values)
    if family is FOR_NUMBERS and options.known_family is None and not roles.log:
        notices += _maybe_classes(name, values, usable.rows)

    if family.takes_classes and not _holds_shares(usable, roles, values):
        return _target_of_classes(usable, roles.target, family, values, options, notices)
    _refuse_options_of_two_classes(options, name, f"is fitted as a number by family={family.name}")
    target = Target(column=roles.target, family_name=family.name, log=roles.log, extra=options.given_extra)
    _check_numbers(usable, target)
    return target


def _target_of_classes(
    usable: UsableRows,
    column: Column,
    family: Family,
    values: list[Label],
    options: TrainOptions,
    notices: list[Notice],
) -> Target:
    _check_classes(column.name, values, usable.rows)
    classes = tuple(values)
    if len(classes) > 2:
        _refuse_options_of_two_classes(options, column.name, f"has {len(classes)}")
        return Target(column=column, family_name=family.name, classes=classes)
    positive = choose_positive(usable, column, classes, options.positive, notices)
    threshold = 0.5 if options.threshold is None else options.threshold
    if options.costs:
        threshold = options.costs.threshold
    return Target(
        column=column,
        family_name=family.name,
        classes=classes,
        positive=positive,
        threshold=threshold,
        costs=options.costs,
    )


def _refuse_options_of_two_classes(options: TrainOptions, name: str, why: str) -> None:
    for option in ("positive", "threshold", "costs"):
        if getattr(options, option) is not None:
            raise InvalidOption(f"{option} applies to two classes, but '{name}' {why}. Leave it unset.", name)


def _family_for_numbers(roles: Roles, options: TrainOptions, values: list[Label]) -> Family:
    is_yes_or_no = not roles.log and values in ([0, 1], [-1, 1])
    default = FOR_CLASSES if is_yes_or_no else FOR_NUMBERS
    family = options.known_family or default
    if roles.log and not family.takes_log_target:
        name = roles.target.name
        message = f"family={family.name} takes no log target. Set target to '{name}'."
        raise InvalidOption(message, name, fixes=[{"target": name}])
    return family


def _family_for_labels(roles: Roles, options: TrainOptions, values: list[Label]) -> Family:
    family = options.known_family or FOR_CLASSES
    fix: dict[str, object] = {"solver": "auto", "family": "auto"}
    if roles.log:
        culprit = "a log"
        fix["target"] = roles.target.name
    elif family.takes_classes:
        return family
    elif options.family == "auto":
        culprit = f"solver={options.solver}"
    else:
        culprit = f"family={options.family}"
    raise InvalidOption(
        f"{culprit} needs a target of numbers, but '{roles.target.name}' holds labels such as "
        f"{listing(values, 3)}. Leave solver and family unset to predict them as classes.",
        roles.target.name,
        fixes=[fix],
    )


def _holds_shares(usable: UsableRows, roles: Roles, values: list[Label]) -> bool:
    """Whether a logistic target is shares of trials. Two values with no trials beside them are two classes."""
    name = roles.target.name
    has_two_classes = len(values) <= 2 and not roles.weights
    if roles.target.type != "number" or has_two_classes:
        return False
    if roles.target.unit == "%" and len(values) > 2:
        raise InvalidData(f"'{name}' is in percent. For family=logistic, write each share from 0 to 1.", name)
    summary = usable.summary(name)
    return summary.low >= 0 and summary.high <= 1 and _has_fractions(values)


def _distinct_numbers(usable: UsableRows, name: str) -> list[Label]:
    """In rising order; of very many, just one more than could be classes."""
    of_each_block = usable.blocks.gather(partial(_distinct_in_block, name))
    values = np.unique(np.concatenate(of_each_block))[: MOST_CLASSES + 1]
    return [_as_int_if_whole(value) for value in values.tolist()]


def _distinct_in_block(name: str, rows: Rows) -> Vector:
    values = rows.number(name)
    of_first_rows = np.unique(values[:_FIRST_LOOK])
    if len(of_first_rows) > MOST_CLASSES:
        return of_first_rows
    return np.unique(values)[: MOST_CLASSES + 1]


def _distinct_labels(usable: UsableRows, roles: Roles, notices: list[Notice]) -> list[Label]:
    """In sort order, and as booleans or numbers where every label spells one."""
    name = roles.target.name
    tally = usable.tally([name], weights=None)[name]
    labels = list(merged_labels(name, tally, name in roles.exact_case, notices))
    if sorted(label.lower() for label in labels) == ["false", "true"]:
        return [False, True]
    numbers = [_as_int_if_whole(value) for value in map(as_number, labels) if value is not None]
    are_spelt_alike = [read_label(number) for number in numbers] == labels  # 007 must not become 7
    return list(numbers) if are_spelt_alike else list(labels)


def _as_int_if_whole(value: float) -> int | float:
    return int(value) if value.is_integer() and abs(value) <= LARGEST_EXACT_INTEGER else value


def _has_fractions(values: list[Label]) -> bool:
    return any(isinstance(value, float) for value in values)


def _maybe_classes(name: str, values: list[Label], rows: int) -> Iterator[Notice]:
    are_few = 2 <= len(values) <= min(_MOST_LIKELY_CLASSES, rows / 2)
    if are_few and not _has_fractions(values):
        message = f"'{name}' holds only {len(values)} whole numbers. If they name classes, set family=logistic."
        yield Notice(code="maybe_classes", column=name, message=message, fixes=[{"family": FOR_CLASSES.name}])


def _check_classes(name: str, classes: list[Label], rows: int) -> None:
    count = len(classes)
    if count < 2:
        raise InvalidData(f"Every usable row of '{name}' is {listing(classes)}. Two or more classes are needed.", name)
    # Classes repeat. Fractions look like measurements, so more is asked of them.
    too_many = rows / 2 + 1 if _has_fractions(classes) else rows
    if count > MOST_CLASSES or count >= max(3, too_many):
        many = f"over {MOST_CLASSES}" if count > MOST_CLASSES else f"{count}"
        raise InvalidData(
            f"'{name}' has {many} different values in {rows:,} rows, too many to be classes. "
            "Choose another target or, if it is a quantity, family=linear.",
            name,
        )


def _check_numbers(usable: UsableRows, target: Target) -> None:
    name = target.column.name
    low, high, _ = usable.summary(name)
    check_magnitude(name, name, low, high)
    refuse_impossible_values(usable, target)
    if target.family.link is LOG and high == 0:
        raise InvalidData(f"Every value of '{name}' is 0, so there is no mean whose log could be fitted.", name)


def refuse_impossible_values(usable: UsableRows, target: Target) -> None:
    """Numbers that the family cannot give, whether they are to be fitted or scored."""
    name = target.column.name
    if target.log:
        usable.refuse(name, lambda rows: rows.number(name) <= 0, "only numbers above 0 have a log.")
    family = target.family
    if not target.classes and family.requirement:
        usable.refuse(name, lambda rows: family.impossible(rows.number(name)), family.requirement)
