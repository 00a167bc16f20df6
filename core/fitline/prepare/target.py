"""What kind of thing the target is: a number, a count or classes, and which class is the positive one."""

import numpy as np

from fitline.arrays import Vector
from fitline.data.cells import read_label
from fitline.data.rows import Rows
from fitline.data.usable import UsableRows
from fitline.errors import InvalidData, InvalidOption
from fitline.families import FOR_CLASSES, FOR_NUMBERS, Family
from fitline.families.links import LOG
from fitline.features.levels import as_number
from fitline.features.target import Label, Target
from fitline.features.training import check_magnitude
from fitline.notices import Notice, listing
from fitline.options import TrainOptions
from fitline.prepare.levels import merged_labels
from fitline.prepare.positive import choose_positive
from fitline.prepare.roles import Roles

MOST_CLASSES = 100


def learn_target(used: UsableRows, roles: Roles, options: TrainOptions, notices: list[Notice]) -> Target:
    column, name = roles.target, roles.target.name
    if column.type == "date":
        raise InvalidOption(f"'{name}' holds dates, and a target must be numbers or labels. Choose another.", name)
    values = _values(used, roles, notices)
    family = _choose_family(roles, options, values)
    if family is FOR_NUMBERS and options.known_family is None and not roles.log:
        notices += _maybe_classes(name, values, used.rows)
    if roles.log and not family.takes_log_target:
        raise InvalidOption(f"family={family.name} takes no log target. Set target to '{name}'.", name)

    has_classes = family.takes_classes and not _holds_shares(used, roles, values)
    classes = tuple(values) if has_classes else ()
    if has_classes:
        _check_classes(name, values, used.rows)
    if len(classes) == 2:
        threshold = 0.5 if options.threshold is None else options.threshold
        positive = choose_positive(used, column, classes, options.positive, notices)
        return Target(column=column, family_name=family.name, classes=classes, positive=positive, threshold=threshold)
    for option in ("positive", "threshold"):
        if getattr(options, option) is not None:
            has = f"has {len(classes)}" if classes else f"is fitted as a number by family={family.name}"
            raise InvalidOption(f"{option} applies to two classes, but '{name}' {has}. Leave it unset.", name)
    target = Target(column=column, family_name=family.name, log=roles.log, classes=classes)
    if not has_classes:
        _check_numbers(used, target)
    return target


def _choose_family(roles: Roles, options: TrainOptions, values: list[Label]) -> Family:
    if roles.target.type == "number":
        is_flag = not roles.log and values in ([0, 1], [-1, 1])
        return options.known_family or (FOR_CLASSES if is_flag else FOR_NUMBERS)
    family = options.known_family or FOR_CLASSES
    if family.takes_classes and not roles.log:
        return family
    asked = f"solver={options.solver}" if options.family == "auto" else f"family={options.family}"
    raise InvalidOption(
        f"{'a log' if roles.log else asked} needs a target of numbers, but '{roles.target.name}' holds labels such as "
        f"{listing(values, 3)}. Leave solver and family unset to predict them as classes.",
        roles.target.name,
    )


def _holds_shares(used: UsableRows, roles: Roles, values: list[Label]) -> bool:
    """Whether a logistic target is shares of trials. Two values with no trials beside them are two classes."""
    name = roles.target.name
    if roles.target.type != "number" or (len(values) <= 2 and not roles.weights):
        return False
    if roles.target.unit == "%" and len(values) > 2:
        raise InvalidData(f"'{name}' is in percent. For family=logistic, write each share from 0 to 1.", name)
    low, high, _ = used.summary(name)
    return low >= 0 and high <= 1 and any(isinstance(value, float) for value in values)


def _values(used: UsableRows, roles: Roles, notices: list[Notice]) -> list[Label]:
    """The target's distinct values, sorted and in the file's type; of very many numbers, just too many."""
    name = roles.target.name
    if roles.target.type == "number":
        values = np.unique(np.concatenate(used.blocks.gather(lambda rows: _distinct(rows, name))))
        return [_plain(value) for value in values[: MOST_CLASSES + 1].tolist()]
    labels = list(merged_labels(name, used.tally([name], None)[name], name in roles.exact_case, notices))
    if [label.lower() for label in sorted(labels, key=str.lower)] == ["false", "true"]:
        return [False, True]
    numbers = [_plain(value) for label in labels if (value := as_number(label)) is not None]
    return list(numbers) if list(map(read_label, numbers)) == labels else list(labels)


def _distinct(rows: Rows, column: str) -> Vector:
    values = rows.number(column)
    first = np.unique(values[:1000])
    return first if len(first) > MOST_CLASSES else np.unique(values)[: MOST_CLASSES + 1]


def _plain(value: float) -> int | float:
    return int(value) if value.is_integer() and abs(value) <= 2**53 else value


def _maybe_classes(name: str, values: list[Label], rows: int) -> list[Notice]:
    if not 2 <= len(values) <= min(20, rows / 2) or not all(isinstance(value, int) for value in values):
        return []
    message = f"'{name}' holds only {len(values)} whole numbers. If they name classes, set family=logistic."
    return [Notice(code="maybe_classes", column=name, message=message, fixes=[{"family": FOR_CLASSES.name}])]


def _check_classes(name: str, classes: list[Label], rows: int) -> None:
    if len(classes) < 2:
        raise InvalidData(f"Every usable row of '{name}' is {listing(classes)}. Two or more classes are needed.", name)
    measured = any(isinstance(label, float) for label in classes)
    if len(classes) > MOST_CLASSES or len(classes) >= max(3, rows / 2 + 1 if measured else rows):
        many = f"over {MOST_CLASSES}" if len(classes) > MOST_CLASSES else f"{len(classes)}"
        raise InvalidData(
            f"'{name}' has {many} different values in {rows:,} rows, too many to be classes. "
            "Choose another target or, if it is a quantity, family=linear.",
            name,
        )


def _check_numbers(used: UsableRows, target: Target) -> None:
    name = target.column.name
    low, high, _ = used.summary(name)
    check_magnitude(name, name, low, high)
    refuse_impossible_values(used, target)
    if target.family.link is LOG and high == 0:
        raise InvalidData(f"Every value of '{name}' is 0, so there is no mean whose log could be fitted.", name)


def refuse_impossible_values(used: UsableRows, target: Target) -> None:
    """Numbers that the family cannot give, whether they are to be fitted or scored."""
    name = target.column.name
    if target.log:
        used.refuse(name, lambda rows: rows.number(name) <= 0, "only numbers above 0 have a log.")
    if not target.classes and (family := target.family).requirement:
        used.refuse(name, lambda rows: family.impossible(rows.number(name)), family.requirement)
