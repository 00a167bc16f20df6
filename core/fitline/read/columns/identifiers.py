"""Telling categories from free text, and both from identifiers, which name a row but say nothing about it."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pyarrow as pa

from fitline.data.rows import Rows
from fitline.executors.blocks import Blocks
from fitline.read.columns.column_names import COUNTER_NAMES, ID_NAMES
from fitline.read.columns.distinct import Distinct
from fitline.read.columns.drafts import Draft
from fitline.read.columns.specs import ColumnSpec
from fitline.read.columns.value_counts import ValueCounts

_HAN = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
# Short remarks are as long as names and may be capitalised like them, but names lack these.
_EVERYDAY = re.compile(
    r"[很太了不好的啊吧呢也还都真挺没差！。!?]|\b(?:the|it|is|was|not|very|too|my|this|for|but|great"
    r"|good|bad|nice|best|love|hate|poor|works|excellent|perfect"
    r"|sehr|nicht|gut|schlecht|très|pas|bien|muy|molto)\b",
    re.IGNORECASE,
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


def _sample(values: pa.Array) -> list[str]:
    sample: list[str] = (values[:: len(values) // 100 + 1] if len(values) > 100 else values).to_pylist()
    return sample


def judge_labels(drafts: Blocks[Draft], place: int) -> Literal["category", "text", "identifier"]:
    wording = drafts.reduce(partial(_Wording.of, place))
    cells, distinct = wording.cells, float(wording.most_distinct)
    if len(drafts) > 1 and distinct > cells / 10:
        distinct = drafts.reduce(partial(_distinct_labels, place)).count
    if wording.is_prose and (distinct > cells / 2 or distinct > max(cells / 10, 30)):
        return "text"
    if not hardly_repeat(distinct, cells):
        return "category"
    remarks = sum(drafts.gather(partial(_remarks, place)))
    return "text" if remarks > 0.4 * wording.sampled else "identifier"


def hardly_repeat(distinct: float, cells: int) -> bool:
    """Whether labels are too nearly all different to teach anything. In a short column, any labels may be half so."""
    return cells > 2 and (distinct > cells / 2 if cells >= 100 else distinct >= 0.9 * cells)


def _remarks(place: int, draft: Draft) -> int:
    """How many of the sampled labels have an everyday word. Codes such as IT-17 and links do not count."""
    sample = _sample(draft.spelt[place].values) if place in draft.spelt else []
    return sum(bool(_EVERYDAY.search(label[:200])) for label in sample if not re.search(r"[\d/@_]", label[:200]))


def _distinct_labels(place: int, draft: Draft) -> Distinct:
    return Distinct.of_texts(draft.spelt[place].values) if place in draft.spelt else Distinct.of_numbers(np.zeros(0))


def may_be_identifier(spec: ColumnSpec) -> bool:
    return spec.unnamed or spec.name in ID_NAMES or spec.name in COUNTER_NAMES


def is_identifier(spec: ColumnSpec, blocks: Blocks[Rows], tally: ValueCounts, has_header: bool) -> bool:
    """Whether the numbers of a column that `may_be_identifier` only name its rows."""
    if tally.cells < 2 or not tally.is_whole:
        return False
    if spec.name == "NO":  # a gas, where No. is a number
        return False
    distinct, span = count_distinct(blocks, spec.name), tally.high - tally.low + 1
    if spec.name in ID_NAMES:
        return distinct.count > tally.cells / 2
    # With no header every column is unnamed, so that says little: only 1, 2, 3 is a counter.
    if not has_header:
        return distinct.covers(tally.cells) and span == tally.cells
    is_running = span <= 1.1 * tally.cells
    return distinct.covers(tally.cells) or (is_running and distinct.count >= 0.9 * tally.cells)


def count_distinct(blocks: Blocks[Rows], name: str) -> Distinct:
    return blocks.reduce(partial(_distinct_numbers, name))


def _distinct_numbers(name: str, rows: Rows) -> Distinct:
    numbers = rows.number(name)
    return Distinct.of_numbers(numbers[~np.isnan(numbers)])
