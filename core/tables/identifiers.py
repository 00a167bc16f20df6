"""Telling categories from free text, and both from identifiers, which name a row but say nothing about it."""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from core.blocks import Blocks
from core.cells import is_gap
from core.rows import Rows
from core.tables.distinct import Distinct
from core.tables.drafts import Draft
from core.tables.hints import Hint

_HAN = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_PLACEHOLDER = re.compile(r"(?:\.\.\.|…)\d+|_c0")  # what R and Spark call an unnamed column
# Short remarks are as long as names and may be capitalised like them, but names lack these.
_EVERYDAY = re.compile(
    r"[很太了不好的啊吧呢也还都真挺没差！。!?]|\b(?:the|it|is|was|not|very|too|my|this|for|but|great"
    r"|good|bad|nice|best|love|hate|poor|works|excellent|perfect"
    r"|sehr|nicht|gut|schlecht|très|pas|bien|muy|molto)\b",
    re.IGNORECASE,
)
_BOOLEANS = ({"true", "false"}, {"wahr", "falsch"}, {"vrai", "faux"})
_COUNTER_NAME = re.compile(
    r"(?:.* )?(?:id|uid|key|pk|nr|no|identifier|identifiant)|(?:.* )?id .*|index|idx"
    r"|row(?: ?(?:names?|num(?:ber)?|id))?"
    r"|(?:user|customer|client|order|item|product|employee|student|patient|record|case|object|passenger)(?:id| number)"
    r"|unnamed(?: \d+)+(?: level \d)?|level 0|obs|serial(?: number)?|s n|n°|nº|№|numéro"
    r"|.*nummer|(?:kunden|lfd|personal)nr|"
    r"|.*(?:序号|编号|学号|工号|单号|行号|序號|編號)|.*[\u3400-\u9fff]id"
)


@dataclass(frozen=True)
class _Wording:
    """Of a column of labels. Word counts come from a sample of each block's distinct values."""

    cells: int
    most_distinct: int
    sampled: int
    words: int
    lower_case: int
    han: int
    few: tuple[str, ...] = ()  # each block's labels, if it has no more than a column of booleans could

    @classmethod
    def of(cls, place: int, draft: Draft) -> "_Wording":
        if place not in draft.spelt:
            return cls(0, 0, 0, 0, 0, 0)
        spellings = draft.spelt[place]
        values = spellings.values
        sample = _sample(values)
        text = " ".join(value[:200] for value in sample)
        words = text.split()
        lower_case = sum(map(str.islower, words))
        return cls(
            int(spellings.counts.sum()),
            len(values),
            len(sample),
            len(words),
            lower_case,
            len(_HAN.findall(text)),
            tuple(sample) if len(values) < 8 else ("many",),
        )

    def __add__(self, other: "_Wording") -> "_Wording":
        return _Wording(
            *(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    @property
    def is_prose(self) -> bool:
        """Names and addresses have several words too, but few in lower case."""
        words, lower_case, han = (count / max(self.sampled, 1) for count in (self.words, self.lower_case, self.han))
        return words >= 6 or (words >= 3 and lower_case >= 2) or han >= 6

    @property
    def gaps(self) -> tuple[str, ...]:
        """NA may be a label, but among TRUE and FALSE it is how R writes a gap."""
        labels = {label.lower() for label in self.few if not is_gap(label)}
        is_boolean = labels and any(labels <= pair for pair in _BOOLEANS)
        return tuple(sorted(set(filter(is_gap, self.few)))) if is_boolean else ()


def _sample(values: pa.Array) -> list[str]:
    sample: list[str] = (values[:: len(values) // 100 + 1] if len(values) > 100 else values).to_pylist()
    return sample


def judge_labels(drafts: Blocks[Draft], place: int) -> tuple[str, tuple[str, ...]]:
    """`category`, `text` or `identifier`; and the labels that are gaps."""
    wording = drafts.reduce(partial(_Wording.of, place))
    cells, distinct = wording.cells, float(wording.most_distinct)
    if len(drafts) > 1 and distinct > cells / 10:
        distinct = drafts.reduce(partial(_distinct_labels, place)).count
    if wording.is_prose and (distinct > cells / 2 or distinct > max(cells / 10, 30)):
        return "text", ()
    if cells <= 2 or (distinct <= cells / 2 if cells >= 100 else distinct < 0.9 * cells):
        return "category", wording.gaps
    remarks = sum(drafts.gather(partial(_remarks, place)))
    return "text" if remarks > 0.4 * wording.sampled else "identifier", ()


def _remarks(place: int, draft: Draft) -> int:
    """How many of the sampled labels have an everyday word. Codes such as IT-17 and links do not count."""
    sample = _sample(draft.spelt[place].values) if place in draft.spelt else []
    return sum(bool(_EVERYDAY.search(label[:200])) for label in sample if not re.search(r"[\d/@_]", label[:200]))


def _distinct_labels(place: int, draft: Draft) -> Distinct:
    return Distinct.of_texts(draft.spelt[place].values) if place in draft.spelt else Distinct.of_numbers(np.zeros(0))


def is_named_as_counter(hint: Hint) -> bool:
    """PassengerId, customer_id, Nr., 序号 and the like; a name of signs only, such as #; or none."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[-_.:/# ]+", " ", hint.name).lower().strip()
    # NO is a gas, and No. a number.
    is_unnamed = hint.unnamed or _PLACEHOLDER.fullmatch(hint.name) is not None
    return is_unnamed or (_COUNTER_NAME.fullmatch(words) is not None and hint.name != "NO")


def is_counter(blocks: Blocks[Rows], name: str, cells: int, consecutive: bool) -> bool:
    """Whether a number column's cells are all whole and all different and, if asked, leave none out."""
    if (
        consecutive
        and np.ptp(blocks.gather(lambda rows: [end[rows.positions[name]] for end in rows.extent()])) != cells - 1
    ):
        return False
    if cells < 2 or not all(blocks.gather(lambda rows: not (rows.number(name) % 1 > 0).any())):
        return False
    return blocks.reduce(partial(_distinct_numbers, name)).covers(cells)


def _distinct_numbers(name: str, rows: Rows) -> Distinct:
    numbers = rows.number(name)
    return Distinct.of_numbers(numbers[~np.isnan(numbers)])
