"""Which mark is a column's decimal one, when 1.234 and 1,234 each have two readings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from fitline.data.numerals import Mark
from fitline.data.table import Source
from fitline.errors import UnreadableValue
from fitline.notices import Notice
from fitline.read.columns.plain import EITHER_MARK
from fitline.read.columns.specs import ColumnSpec
from fitline.read.columns.survey import WHOLE_SHARE, Example, Survey, Topic
from fitline.read.columns.traits import Trait


@dataclass(slots=True)
class Evidence:
    """All that was seen of one column."""

    spec: ColumnSpec
    survey: Survey  # of the chunks where it was not plain numbers
    plain: dict[str, int]  # the cells of the others, by the mark that they showed
    doubts: dict[Topic, Example]  # about those
    proven_marks: tuple[Mark, ...] = field(init=False)  # by some cell; the more common first

    def __post_init__(self) -> None:
        points = self.survey.traits.get(Trait.DECIMAL_POINT, 0) + self.plain.get(".", 0)
        commas = self.survey.traits.get(Trait.DECIMAL_COMMA, 0) + self.plain.get(",", 0)
        self.proven_marks = _commoner_first(points, commas)

    @property
    def has_unsure_points(self) -> bool:
        return Trait.UNSURE_POINT in self.survey.traits or EITHER_MARK in self.plain

    @property
    def has_unsure_commas(self) -> bool:
        return Trait.UNSURE_COMMA in self.survey.traits

    @property
    def unsure_cell(self) -> Example:
        return self.survey.examples.get("two readings") or self.doubts.get("two readings") or Example(1, "1.234")

    @property
    def suggests_thousands(self) -> bool:
        """Whether its points seem to group digits: 1.465 beside 871, or euros with three decimals."""
        survey = self.survey
        if Trait.UNSURE_POINT not in survey.traits:
            return False
        if self.has_unsure_commas or self.proven_marks or survey.traits[Trait.LARGE_WHOLE]:
            return False
        has_many_whole = survey.traits[Trait.SMALL_WHOLE] >= max(WHOLE_SHARE * survey.cells, 2)
        return has_many_whole or ("", "€") in survey.units


def _commoner_first(points: int, commas: int) -> tuple[Mark, ...]:
    if points and commas:
        return (".", ",") if points >= commas else (",", ".")
    if points:
        return (".",)
    return (",",) if commas else ()


@dataclass(frozen=True, slots=True)
class MarkChoice:
    mark: Mark
    is_guess: bool = False
    needs_text: bool = False  # the choice may change once plain chunks are seen as written


def usual_mark(columns: Sequence[Evidence]) -> Mark | None:
    """The decimal mark that most of these columns prove."""
    proofs = Counter(mark for column in columns for mark in column.proven_marks)
    if proofs["."] == proofs[","]:
        return None
    return "." if proofs["."] > proofs[","] else ","


@dataclass(frozen=True, slots=True)
class Locale:
    """What the options and the file as a whole say of the decimal mark."""

    given: Mark | None  # by the `decimal` option
    usual: Mark | None
    suggests_thousands: bool  # some column's points seem to group digits
    source: Source

    @classmethod
    def of(cls, numbers: Sequence[Evidence], given: Mark | None, source: Source) -> Self:
        return cls(given, usual_mark(numbers), any(column.suggests_thousands for column in numbers), source)

    @property
    def is_workbook(self) -> bool:
        return self.source.format in ("xlsx", "xls")

    def choose_mark(self, evidence: Evidence) -> MarkChoice:
        """The first that speaks decides: the column's own cells, the option, the other columns, a model."""
        proven, known = evidence.proven_marks, evidence.spec.known
        if len(proven) == 1:
            return MarkChoice(proven[0])
        if self.given:
            return MarkChoice(self.given)
        if proven:
            return MarkChoice(proven[0])
        if self.usual:
            return MarkChoice(self.usual, is_guess=self.usual == "." and evidence.suggests_thousands and not known)
        # A model's mark speaks for 1.234 only if its training wrote thousands so.
        if known and (evidence.has_unsure_commas or known.grouped):
            return MarkChoice(known.decimal)
        if evidence.has_unsure_commas:
            return MarkChoice("," if self.source.delimiter == ";" else ".", is_guess=True)
        return self._guess_points(evidence) if evidence.has_unsure_points else MarkChoice(".")

    def _guess_points(self, evidence: Evidence) -> MarkChoice:
        """Where commas or spaces separate the cells, a bare 1.234 is what a program wrote."""
        may_be_european = self.is_workbook or self.source.delimiter in (";", "\t", "|")
        is_bare = evidence.survey.bare_numerals == evidence.survey.numerals
        is_training = not evidence.spec.known
        needs_text = "whole" in evidence.doubts or "" in evidence.plain  # whole numbers that no survey has counted
        if is_bare and not may_be_european:
            return MarkChoice(".", is_guess=is_training and evidence.suggests_thousands, needs_text=needs_text)
        if evidence.suggests_thousands or (self.suggests_thousands and may_be_european):
            return MarkChoice(",", is_guess=True)
        return MarkChoice(".", is_guess=is_training and may_be_european, needs_text=needs_text)


def guessed_mark_notice(evidence: Evidence, mark: Mark) -> Notice:
    name, example = evidence.spec.name, evidence.unsure_cell
    other = "." if mark == "," else ","
    return Notice(
        code="decimal_guessed",
        column=name,
        line=example.line,
        message=f"Numbers such as '{example.text}' in '{name}' can be read two ways. They were read with "
        f"'{mark}' as the decimal mark; set decimal to '{other}' if that is wrong.",
        fixes=[{"decimal": other}],
    )


def unsure_mark_error(evidence: Evidence) -> UnreadableValue:
    """For a model's column, since a scored file has no place for a guess to be reported."""
    name, example = evidence.spec.name, evidence.unsure_cell
    return UnreadableValue(
        f"Numbers in '{name}' such as '{example.text}' on line {example.line:,} can be read two ways. "
        "Set decimal to ',' if the point marks thousands, or else to '.'.",
        name,
        example.line,
        [{"decimal": ","}, {"decimal": "."}],
    )
