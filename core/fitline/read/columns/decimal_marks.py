"""Which mark is a column's decimal one, when 1.234 and 1,234 each have two readings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from fitline.data.numerals import Mark
from fitline.data.table import Source
from fitline.errors import UnreadableValue
from fitline.notices import Notice
from fitline.read.columns.specs import ColumnSpec
from fitline.read.columns.survey import WHOLE_SHARE, Example, Survey


@dataclass(frozen=True, slots=True)
class Evidence:
    """All that was seen of one column."""

    spec: ColumnSpec
    survey: Survey  # of the chunks where it was not plain numbers
    plain: dict[str, int]  # the cells of the others, by the mark that they showed
    doubts: dict[str, Example]

    @property
    def points(self) -> int:
        return self.survey.traits["?."] + self.plain.get("?.", 0)

    @property
    def commas(self) -> int:
        return self.survey.traits["?,"]

    @property
    def example(self) -> Example:
        return self.survey.first.get("?") or self.doubts.get("?") or Example(1, "1.234")

    @property
    def is_bare(self) -> bool:
        return self.survey.units.keys() <= {("", "")}

    @property
    def proven(self) -> list[Mark]:
        """The decimal marks that some cell proves, the more common first."""
        marks: tuple[Mark, Mark] = (".", ",")
        counts = {mark: count for mark in marks if (count := self.survey.traits[mark] + self.plain.get(mark, 0))}
        return sorted(counts, key=counts.__getitem__, reverse=True)

    @property
    def suggests_thousands(self) -> bool:
        """Whether its points seem to group digits: 1.465 beside 871, or euros with three decimals."""
        traits = self.survey.traits
        if not traits["?."] or self.commas or self.proven or traits["large"]:
            return False
        return ("", "€") in self.survey.units or traits["small"] >= max(WHOLE_SHARE * self.survey.cells, 2)


@dataclass(frozen=True, slots=True)
class Choice:
    mark: Mark
    is_guess: bool = False
    needs_text: bool = False  # the choice may change once plain chunks are seen as written


@dataclass(frozen=True, slots=True)
class Locale:
    """What the options and the file as a whole say."""

    given: Mark | None
    usual: Mark | None  # that most columns prove
    suggested: bool  # some column's points seem to group digits
    source: Source

    @classmethod
    def of(cls, numbers: Sequence[Evidence], given: Mark | None, source: Source) -> Self:
        proofs = Counter(mark for evidence in numbers for mark in evidence.proven)
        usual: Mark | None = None if proofs["."] == proofs[","] else "." if proofs["."] > proofs[","] else ","
        return cls(given, usual, any(evidence.suggests_thousands for evidence in numbers), source)

    @property
    def is_workbook(self) -> bool:
        return self.source.format in ("xlsx", "xls")

    def choose(self, evidence: Evidence) -> Choice:
        proven, known = evidence.proven, evidence.spec.known
        if sure := proven[0] if len(proven) == 1 else self.given or (proven[0] if proven else None):
            return Choice(sure)
        if self.usual:
            return Choice(self.usual, is_guess=self.usual == "." and evidence.suggests_thousands and not known)
        # A model's mark speaks for 1.234 only if its training wrote thousands so.
        if known and (evidence.commas or known.grouped):
            return Choice(known.decimal)
        if evidence.commas:
            return Choice("," if self.source.delimiter == ";" else ".", is_guess=True)
        return self._guess_points(evidence) if evidence.points else Choice(".")

    def _guess_points(self, evidence: Evidence) -> Choice:
        """Where commas or spaces separate the cells, a bare 1.234 is what a program wrote."""
        is_local = self.is_workbook or self.source.delimiter in (";", "\t", "|")
        needs_text = "whole" in evidence.doubts
        if not is_local and evidence.is_bare:
            return Choice(".", evidence.suggests_thousands and not evidence.spec.known, needs_text)
        if evidence.suggests_thousands or (self.suggested and is_local):
            return Choice(",", is_guess=True)
        return Choice(".", is_local and not evidence.spec.known, needs_text)


def guessed_mark(evidence: Evidence, mark: Mark) -> Notice:
    name, example, other = evidence.spec.name, evidence.example, "." if mark == "," else ","
    return Notice(
        code="decimal_guessed",
        column=name,
        line=example.line,
        message=f"Numbers such as '{example.text}' in '{name}' can be read two ways. They were read with "
        f"'{mark}' as the decimal mark; set decimal to '{other}' if that is wrong.",
        fixes=[{"decimal": other}],
    )


def unsure_mark(evidence: Evidence) -> UnreadableValue:
    """For a model's column, since a scored file has no place for a guess to be reported."""
    name, example = evidence.spec.name, evidence.example
    return UnreadableValue(
        f"Numbers in '{name}' such as '{example.text}' on line {example.line:,} can be read two ways. "
        "Set decimal to ',' if the point marks thousands, or else to '.'.",
        name,
        example.line,
        [{"decimal": ","}, {"decimal": "."}],
    )
