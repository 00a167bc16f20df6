"""What kind of thing the target is: a number, a count or classes, and which class is the positive one."""

import numpy as np

from core.arrays import Vector
from core.cells import read_label
from core.errors import InvalidData, InvalidOption
from core.features.levels import Lookup, as_number
from core.features.target import Label, Target
from core.learning import check_magnitude, merged_labels
from core.notices import Notice, listing
from core.options import Family, TrainOptions
from core.roles import Roles
from core.rows import Rows
from core.usable import Usable

MOST_CLASSES = 100
_YES = ("true", "yes", "y", "是", "ja", "oui", "sí", "si", "wahr", "vrai")


def learn_target(used: Usable, roles: Roles, options: TrainOptions, notices: list[Notice]) -> Target:
    column, name = roles.target, roles.target.name
    if column.type == "date":
        raise InvalidOption(f"'{name}' holds dates, and a target must be numbers or labels. Choose another.", name)
    family, classes = options.known_family, _values(used, roles, notices)
    if column.type == "number":
        is_flag = not roles.log and classes in ([0, 1], [-1, 1])
        if family is None and not is_flag and not roles.log:
            notices += _maybe_classes(name, classes, used.rows)
        family = family or ("logistic" if is_flag else "linear")
    elif roles.log or (family := family or "logistic") != "logistic":
        asked = "a log" if roles.log else f"solver={options.solver}" if options.family == "auto" else f"family={family}"
        raise InvalidOption(
            f"{asked} needs a target of numbers, but '{name}' holds labels such as {listing(classes, 3)}. "
            "Leave solver and family unset to predict them as classes.",
            name,
        )
    assert family
    if roles.log and family not in ("linear", "huber"):
        raise InvalidOption(f"family={family} takes no log target. Set target to '{name}'.", name)
    if family == "logistic":
        _check_classes(name, classes, used.rows)
    else:
        _check_numbers(used, name, family, roles.log)
        classes = []
    if len(classes) == 2:
        threshold = 0.5 if options.threshold is None else options.threshold
        positive = _positive(name, classes, options.positive)
        return Target(column=column, family=family, classes=tuple(classes), positive=positive, threshold=threshold)
    for option in ("positive", "threshold"):
        if getattr(options, option) is not None:
            has = f"has {len(classes)}" if classes else f"is fitted by family={family}"
            raise InvalidOption(f"{option} applies to two classes, but '{name}' {has}. Leave it unset.", name)
    return Target(column=column, family=family, log=roles.log, classes=tuple(classes))


def _values(used: Usable, roles: Roles, notices: list[Notice]) -> list[Label]:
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
    if not 3 <= len(values) <= min(20, rows / 2) or not all(isinstance(value, int) for value in values):
        return []
    message = f"'{name}' holds only {len(values)} whole numbers. If they name classes, set family=logistic."
    return [Notice(code="maybe_classes", column=name, message=message, fixes=[{"family": "logistic"}])]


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


def _check_numbers(used: Usable, name: str, family: Family, log: bool) -> None:
    low, high, _ = used.survey.of(name)
    check_magnitude(name, name, low, high)
    if log and low <= 0:
        refuse_without_log(used, name)
    if family == "poisson" and low < 0:
        used.refuse(name, lambda rows: rows.number(name) < 0, "family=poisson needs counts, which start at 0.")
    if family == "poisson" and high == 0:
        raise InvalidData(f"Every count in '{name}' is 0, so there is no rate to fit.", name)


def refuse_without_log(used: Usable, name: str) -> None:
    used.refuse(name, lambda rows: rows.number(name) <= 0, "only numbers above 0 have a log.")


def _positive(name: str, classes: list[Label], asked: str | None) -> int:
    labels = [read_label(label) or "" for label in classes]
    if asked is None:
        return 0 if labels[0].casefold() in _YES and labels[1].casefold() not in _YES else 1
    if (place := Lookup(labels, unknown=-1)[read_label(asked) or ""]) < 0:
        fixes: list[dict[str, object]] = [{"positive": label} for label in labels]
        raise InvalidOption(f"positive is {listing([asked])}, but '{name}' holds {listing(labels)}.", name, fixes=fixes)
    return place
