"""What a column of labels holds: categories, free text, or identifiers, which name a row but say nothing about it."""

import re
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from fitline.executors.blocks import Blocks
from fitline.read.columns.column_names import REGION_NAMES
from fitline.read.columns.conversion import Conversion
from fitline.read.columns.distinct import Distinct
from fitline.read.columns.drafts import Draft

_SAMPLE = 100  # distinct labels of a block whose words are counted
_OPENING = 200  # characters of each that are looked at
_MOST_LABELS = 50  # among more, NA may be anything: Namibia, or someone's initials

_CHINESE_OR_JAPANESE = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
# Short remarks are as long as names and may be capitalised like them, but names lack these.
_EVERYDAY_WORD = re.compile(
    r"[很太了不好的啊吧呢也还都真挺没差！。!?]|\b(?:the|it|is|was|not|very|too|my|this|for|but|great"
    r"|good|bad|nice|best|love|hate|poor|works|excellent|perfect"
    r"|sehr|nicht|gut|schlecht|très|pas|bien|muy|molto)\b",
    re.IGNORECASE,
)
_CODE_OR_LINK = re.compile(r"[\d/@_]")
# What programs write for a gap. Case counts: Na is sodium, and Nan a province. A dash, a star or null may be an answer.
_GAP_LABELS = frozenset({"NA", "N/A", "n/a", "NaN", "nan", "<NA>", "\\N", "#N/A", "#NA", "#NV", "#N/D", "#N/B"})
_REGION = re.compile(r"(?!NO$|OK$|NG$|JA$|SI$)[A-Z]{2}|(?i:emea|apac|apj|latam|mena|anz|europe|asia|africa|oceania)")


@dataclass(frozen=True)
class _Summary:
    """Of a column of labels. Those of blocks add up."""

    cells: int = 0
    blanks: int = 0
    distinct: int = 0  # summed over the blocks, so a label may count more than once
    few_labels: frozenset[str] | None = frozenset()  # None if there are many
    sampled: int = 0  # distinct labels, to which the next three counts refer
    words: int = 0
    lower_case_words: int = 0
    ideographs: int = 0

    @classmethod
    def of(cls, place: int, draft: Draft) -> "_Summary":
        if place not in draft.spelt:
            return cls(blanks=len(draft.rows))
        spellings = draft.spelt[place]
        cells = int(spellings.counts.sum())
        sample = _sample(spellings.values)
        text = " ".join(label[:_OPENING] for label in sample)
        words = text.split()
        return cls(
            cells=cells,
            blanks=len(spellings.codes) - cells,
            distinct=len(spellings.values),
            few_labels=frozenset(sample) if len(spellings.values) <= _MOST_LABELS else None,
            sampled=len(sample),
            words=len(words),
            lower_case_words=sum(map(str.islower, words)),
            ideographs=len(_CHINESE_OR_JAPANESE.findall(text)),
        )

    def __add__(self, other: "_Summary") -> "_Summary":
        few_labels = None
        if self.few_labels is not None and other.few_labels is not None:
            both = self.few_labels | other.few_labels
            few_labels = both if len(both) <= _MOST_LABELS else None
        return _Summary(
            cells=self.cells + other.cells,
            blanks=self.blanks + other.blanks,
            distinct=self.distinct + other.distinct,
            few_labels=few_labels,
            sampled=self.sampled + other.sampled,
            words=self.words + other.words,
            lower_case_words=self.lower_case_words + other.lower_case_words,
            ideographs=self.ideographs + other.ideographs,
        )

    @property
    def is_prose(self) -> bool:
        """Names and addresses have several words too, but few in lower case."""
        labels = max(self.sampled, 1)
        is_long = self.words >= 6 * labels or self.ideographs >= 6 * labels
        is_phrase = self.words >= 3 * labels and self.lower_case_words >= 2 * labels
        return is_long or is_phrase


def refine_labels(conversion: Conversion, drafts: Blocks[Draft]) -> Conversion:
    """A category may turn out to be text or an identifier, or to have a label such as NA for its gaps."""
    spec = conversion.spec
    summary = drafts.reduce(partial(_Summary.of, spec.place))
    cells = summary.cells
    distinct = float(summary.distinct)
    if len(drafts) > 1 and distinct > cells / 10:  # then it matters which labels recur in several blocks
        distinct = drafts.reduce(partial(_distinct_labels, spec.place)).count

    is_varied = distinct > cells / 2 or distinct > max(cells / 10, 30)
    if summary.is_prose and is_varied:
        return conversion.with_column(type="text")
    if hardly_repeat(distinct, cells):
        remarks = sum(drafts.gather(partial(_count_remarks, spec.place)))
        are_remarks = remarks > 0.4 * summary.sampled
        return conversion.with_column(type="text") if are_remarks else replace(conversion, identifier=True)
    return conversion.with_gap_labels(_gap_labels(spec.name, summary))


def hardly_repeat(distinct: float, cells: int) -> bool:
    """Whether labels are too nearly all different to teach anything. In a short column, any labels may be half so."""
    if cells >= 100:
        return distinct > cells / 2
    return cells > 2 and distinct >= 0.9 * cells


def _sample(values: pa.Array) -> list[str]:
    if len(values) > _SAMPLE:
        values = values[:: len(values) // _SAMPLE + 1]
    sample: list[str] = values.to_pylist()
    return sample


def _distinct_labels(place: int, draft: Draft) -> Distinct:
    return Distinct.of_texts(draft.spelt[place].values) if place in draft.spelt else Distinct.of_nothing()


def _count_remarks(place: int, draft: Draft) -> int:
    """How many of the sampled labels have an everyday word. Codes such as IT-17 and links do not count."""
    if place not in draft.spelt:
        return 0
    openings = [label[:_OPENING] for label in _sample(draft.spelt[place].values)]
    return len([text for text in openings if _EVERYDAY_WORD.search(text) and not _CODE_OR_LINK.search(text)])


def _gap_labels(name: str, summary: _Summary) -> set[str]:
    """Beside two labels, NA is a gap. Beside more, it is one only if the column has no other way to leave a gap."""
    if summary.few_labels is None:
        return set()
    gaps = set(summary.few_labels & _GAP_LABELS)
    if gaps and _are_regions(name, summary.few_labels - gaps):
        gaps.discard("NA")
    others = {label.casefold() for label in summary.few_labels - gaps}
    is_yes_or_no = len(others) == 2 or others in ({"true"}, {"false"})
    return gaps if is_yes_or_no or (len(others) > 2 and not summary.blanks) else set()


def _are_regions(name: str, labels: frozenset[str]) -> bool:
    """Then NA is North America, or Namibia."""
    are_abbreviated = all(label.isupper() for label in labels) and not labels & {"YES", "Y", "TRUE"}
    return any(map(_REGION.fullmatch, labels)) or (name in REGION_NAMES and are_abbreviated)
