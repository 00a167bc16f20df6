"""Which mark is a column's decimal one, when 1.234 and 1,234 each have two readings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from fitline.data.numerals import Mark
from fitline.data.table import Source
from fitline.errors import UnreadableValue
from fitline.notices import Notice
from fitline.read.columns.hints import Hint
from fitline.read.columns.survey import WHOLE_SHARE, Spot, Survey


@dataclass(frozen=True, slots=True)
class Seen:
    """All that was seen of one column."""

    hint: Hint
    survey: Survey  # of the chunks where it was not plain numbers
    plain: dict[str, int]  # the cells of the others, by the mark that they showed
    doubts: dict[str, Spot]

    @property
    def points(self) -> int:
        return self.survey.traits["?."] + self.plain.get("?.", 0)

    @property
    def commas(self) -> int:
        return self.survey.traits["?,"]

    @property
    def example(self) -> Spot:
        return self.survey.first.get("?") or self.doubts.get("?") or Spot(1, "1.234")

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
class Customs:
    """What the options and the file as a whole say."""

    given: Mark | None
    usual: Mark | None  # that most columns prove
    suggested: bool  # some column's points seem to group digits
    source: Source

    @classmethod
    def of(cls, numbers: Sequence[Seen], given: Mark | None, source: Source) -> Self:
        proofs = Counter(mark for seen in numbers for mark in seen.proven)
        usual: Mark | None = None if proofs["."] == proofs[","] else "." if proofs["."] > proofs[","] else ","
        return cls(given, usual, any(seen.suggests_thousands for seen in numbers), source)

    @property
    def is_workbook(self) -> bool:
        return self.source.format in ("xlsx", "xls")

    def choose(self, seen: Seen) -> Choice:
        proven, known = seen.proven, seen.hint.known
        if sure := proven[0] if len(proven) == 1 else self.given or (proven[0] if proven else None):
            return Choice(sure)
        if self.usual:
            return Choice(self.usual, is_guess=self.usual == "." and seen.suggests_thousands and not known)
        # A model's mark speaks for 1.234 only if its training wrote thousands so.
        if known and (seen.commas or known.grouped):
            return Choice(known.decimal)
        if seen.commas:
            return Choice("," if self.source.delimiter == ";" else ".", is_guess=True)
        return self._guess_points(seen) if seen.points else Choice(".")

    def _guess_points(self, seen: Seen) -> Choice:
        """Where commas or spaces separate the cells, a bare 1.234 is what a program wrote."""
        is_local = self.is_workbook or self.source.delimiter in (";", "\t", "|")
        needs_text = "whole" in seen.doubts
        if not is_local and seen.is_bare:
            return Choice(".", seen.suggests_thousands and not seen.hint.known, needs_text)
        if seen.suggests_thousands or (self.suggested and is_local):
            return Choice(",", is_guess=True)
        return Choice(".", is_local and not seen.hint.known, needs_text)


def guessed_mark(seen: Seen, mark: Mark) -> Notice:
    name, spot, other = seen.hint.name, seen.example, "." if mark == "," else ","
    return Notice(
        code="decimal_guessed",
        column=name,
        line=spot.line,
        message=f"Numbers such as '{spot.text}' in '{name}' can be read two ways. They were read with "
        f"'{mark}' as the decimal mark; set decimal to '{other}' if that is wrong.",
        fixes=[{"decimal": other}],
    )


def unsure_mark(seen: Seen) -> UnreadableValue:
    """For a model's column, since a scored file has no place for a guess to be reported."""
    name, spot = seen.hint.name, seen.example
    return UnreadableValue(
        f"Numbers in '{name}' such as '{spot.text}' on line {spot.line:,} can be read two ways. "
        "Set decimal to ',' if the point marks thousands, or else to '.'.",
        name,
        spot.line,
        [{"decimal": ","}, {"decimal": "."}],
    )
