"""Which of a category's labels, such as NA, stand for a gap."""

import re
from dataclasses import dataclass
from functools import partial

from fitline.data.cells import is_gap
from fitline.executors.blocks import Blocks
from fitline.read.columns.column_names import REGION_NAMES
from fitline.read.columns.drafts import Draft
from fitline.read.columns.specs import ColumnSpec

_MOST_LABELS = 50  # among more, NA may be anything: Namibia, or someone's initials
_NAMES = frozenset({"Na", "Nan", "Nat", "nat", "NAT"})  # sodium, a province, a party
_REGION = re.compile(r"(?!NO$|OK$|NG$|JA$|SI$)[A-Z]{2}|(?i:emea|apac|apj|latam|mena|anz|europe|asia|africa|oceania)")


@dataclass(frozen=True)
class _Labels:
    labels: frozenset[str] | None  # None if there are many
    has_blanks: bool

    @classmethod
    def of(cls, place: int, draft: Draft) -> "_Labels":
        if place not in draft.spelt:
            return cls(frozenset(), has_blanks=len(draft.rows) > 0)
        spellings = draft.spelt[place]
        labels = frozenset(spellings.values.to_pylist()) if len(spellings.values) <= _MOST_LABELS else None
        return cls(labels, has_blanks=bool(spellings.codes.min(initial=0) < 0))

    def __add__(self, other: "_Labels") -> "_Labels":
        has_blanks = self.has_blanks or other.has_blanks
        if self.labels is None or other.labels is None:
            return _Labels(None, has_blanks)
        both = self.labels | other.labels
        return _Labels(both if len(both) <= _MOST_LABELS else None, has_blanks)


def gaps_among_labels(drafts: Blocks[Draft], spec: ColumnSpec) -> tuple[str, ...]:
    """Beside two labels, such as yes and no, any mark is a gap.

    Beside more, only a program's word for one is, and only if the column has no other way to leave a gap.
    """
    found = drafts.reduce(partial(_Labels.of, spec.place))
    if found.labels is None:
        return ()
    marks = {label for label in found.labels if is_gap(label) and label not in _NAMES}
    if not marks:
        return ()
    if _are_regions(spec.name, found.labels - marks):
        marks.discard("NA")
    words = {label.casefold() for label in found.labels - marks}
    if words in ({"true"}, {"false"}) or (len(words) == 2 and all(map(_has_letters, words))):
        return tuple(sorted(marks))
    lettered = set(filter(_has_letters, marks))  # beside +, a dash is a minus
    others = len({label.casefold() for label in found.labels - lettered})
    are_gaps = others == 2 or (others > 2 and not found.has_blanks)
    return tuple(sorted(lettered)) if are_gaps else ()


def _has_letters(label: str) -> bool:
    return any(map(str.isalpha, label))


def _are_regions(name: str, labels: frozenset[str]) -> bool:
    """Then NA is North America, or Namibia."""
    are_abbreviated = all(label.isupper() for label in labels) and not labels & {"YES", "Y", "TRUE"}
    return any(map(_REGION.fullmatch, labels)) or (name in REGION_NAMES and are_abbreviated)
