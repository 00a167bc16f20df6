"""Which of two classes is the positive one: the event that precision, recall and the odds are about."""

import re
from collections.abc import Sequence

import numpy as np

from fitline.data.cells import read_label
from fitline.data.table import Column
from fitline.data.usable import UsableRows
from fitline.errors import InvalidOption
from fitline.families import FOR_CLASSES
from fitline.features.levels import Lookup
from fitline.features.target import Label, Target
from fitline.notices import Notice, listing

_YES = {
    "true", "yes", "y", "是", "有", "ja", "j", "oui", "sí", "si",
    "sì", "sim", "tak", "ano", "wahr", "vrai", "да", "阳性",
}  # fmt: skip
_NO = {
    "false", "no", "n", "none", "否", "无", "nein", "non", "nee", "não",
    "nie", "ne", "falsch", "faux", "нет", "阴性",
}  # fmt: skip
_NEGATION = re.compile(r"(?:did not|not|non|no|never|nicht|keine?|ohne|pas|sans|sin|geen|niet)[ _-]|不|未|非|无|没")
_PREFIXES = ("non", "not", "no", "un", "in", "im", "dis", "nicht")  # these deny only before the other label itself
_LARGE_MAJORITY = 0.7


def choose_positive(
    usable: UsableRows, column: Column, classes: Sequence[Label], wanted: str | None, notices: list[Notice]
) -> int:
    """Its place among the two sorted classes: the one asked for, else the one that reads as yes, else the later."""
    labels = [read_label(label) or "" for label in classes]
    if wanted is not None:
        return _place_of(wanted, labels, column.name)
    first, second = (label.casefold() for label in labels)
    first_is_yes = _reads_as_yes(first, second)
    second_is_yes = _reads_as_yes(second, first)
    if first_is_yes != second_is_yes:
        return 0 if first_is_yes else 1
    if second == "1":  # by convention the event, however common it is
        return 1
    share = _share_of_the_second(usable, column, classes)
    if share >= _LARGE_MAJORITY:
        message = (
            f"'{labels[1]}' counts as the positive class, so precision and recall are about it, but it is {share:.0%} "
            f"of the rows. If it is '{labels[0]}' that you want to find, set positive to that."
        )
        fix: dict[str, object] = {"positive": labels[0]}
        notices.append(Notice(code="positive_guessed", column=column.name, message=message, fixes=[fix]))
    return 1


def _place_of(wanted: str, labels: list[str], name: str) -> int:
    place = Lookup(labels, unknown=-1)[read_label(wanted) or ""]
    if place < 0:
        message = f"positive is {listing([wanted])}, but '{name}' holds {listing(labels)}."
        raise InvalidOption(message, name, fixes=[{"positive": label} for label in labels])
    return place


def _reads_as_yes(label: str, other: str) -> bool:
    """Whether the label says yes, or the other one says no: `fraud` beside `not fraud`, `流失` beside `未流失`."""
    denies_the_label = any(other == prefix + label for prefix in _PREFIXES)
    return label in _YES or other in _NO or denies_the_label or _NEGATION.match(other) is not None


def _share_of_the_second(usable: UsableRows, column: Column, classes: Sequence[Label]) -> float:
    target = Target(column=column, family_name=FOR_CLASSES.name, classes=tuple(classes), positive=1, threshold=0.5)
    count = usable.blocks.reduce(lambda rows: int(np.count_nonzero(target.encode(rows) == 1)))
    return count / usable.rows
