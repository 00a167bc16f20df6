"""What the cells of each column look like. Surveys of chunks are small, and add up to the survey of the table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from fitline.arrays import Indices, Mask, Vector
from fitline.data.dates import CLOCK, MINUTES, SERIAL, SERIAL_OF_1970, YEAR_FIRST, match_date
from fitline.data.numerals import Numeral, narrow
from fitline.read.columns.drafts import Draft
from fitline.read.columns.plain import EITHER_MARK
from fitline.read.columns.specs import ColumnSpec
from fitline.read.columns.spellings import Shape, Spellings
from fitline.read.columns.traits import Trait, numeral_traits

FEW = 20  # distinct values
WHOLE_SHARE = 0.1  # of numbers rounded to three decimals, only one in a thousand is whole
_SAMPLE = 64  # distinct cells
_LONGEST_WORD = 80  # characters
_PATIENCE = 40  # shapes that are neither numbers nor dates, after which a column is plainly labels


# Cells that a message may have to show.
Topic: TypeAlias = Literal["two readings", "whole", "fraction", "flag", "date", "short time"]


@dataclass(frozen=True)
class Example:
    """A cell, for a message."""

    line: int
    text: str


@dataclass(frozen=True)
class DateMatches:
    """The cells that are dates in some format, and the days that they then span."""

    cells: int = 0
    low: float = np.inf
    high: float = -np.inf
    short_years: frozenset[int] = frozenset()  # from 0 to 99, if the format has two-digit years

    @classmethod
    def of(cls, date_format: str, days: Vector, cells: int) -> Self:
        short_years = np.unique(years_of(days) % 100).tolist() if "%y" in date_format else []
        return cls(cells, days.min(), days.max(), frozenset(short_years))

    def __add__(self, other: "DateMatches") -> "DateMatches":
        low, high = min(self.low, other.low), max(self.high, other.high)
        return DateMatches(self.cells + other.cells, low, high, self.short_years | other.short_years)


def years_of(days: Vector) -> Indices:
    return np.floor(days).astype("datetime64[D]").astype("datetime64[Y]").astype(np.intp) + 1970


@dataclass
class Survey:
    """Of one column. Counts are of cells, and leave out gaps."""

    cells: int = 0
    units: Counter[tuple[str, str]] = field(default_factory=Counter)  # numerals, by scale and unit
    traits: Counter[Trait] = field(default_factory=Counter)
    flags: Counter[str] = field(default_factory=Counter)  # numerals whose unit may be a footnote flag
    dates: dict[str, DateMatches] = field(default_factory=dict)  # by format
    most_hours: dict[int, float] = field(default_factory=dict)  # by the times' colons; under 0 if they say AM or PM
    values: set[str] = field(default_factory=set)  # some of the distinct cells that are numbers, dates or times
    words: set[str] = field(default_factory=set)  # some of the others
    examples: dict[Topic, Example] = field(default_factory=dict)  # the first of each
    zone: str | None = None

    @property
    def numerals(self) -> int:
        return self.units.total()

    @property
    def bare_numerals(self) -> int:
        """Those with neither scale nor unit."""
        return self.units["", ""]

    @property
    def decimals(self) -> int:
        """The numerals that prove a decimal mark."""
        return self.traits[Trait.DECIMAL_POINT] + self.traits[Trait.DECIMAL_COMMA]

    def without_flags(self) -> "Survey":
        """As it would be if the letters that may be flags were not there."""
        flagged = Counter({("", flag): cells for flag, cells in self.flags.items()})
        return replace(self, units=self.units - flagged + Counter({("", ""): flagged.total()}))

    def __add__(self, later: "Survey") -> "Survey":
        dates = dict(self.dates)
        for date_format, matches in later.dates.items():
            dates[date_format] = dates.get(date_format, DateMatches()) + matches
        most_hours = dict(self.most_hours)
        for colons, hours in later.most_hours.items():
            most_hours[colons] = max(most_hours.get(colons, 0), hours)
        return Survey(
            cells=self.cells + later.cells,
            units=self.units + later.units,
            traits=self.traits + later.traits,
            flags=self.flags + later.flags,
            dates=dates,
            most_hours=most_hours,
            values=set(sorted(self.values | later.values)[:_SAMPLE]),
            words=set(sorted(self.words | later.words)[:_SAMPLE]),
            examples=later.examples | self.examples,
            zone=self.zone or later.zone,
        )


@dataclass(frozen=True)
class Surveys:
    """Of every column, by its place. A plain column only shows a decimal mark, so it costs one entry."""

    spelt: dict[int, Survey] = field(default_factory=dict)
    plain: Counter[tuple[int, str]] = field(default_factory=Counter)  # cells, by what they show of the mark
    doubts: dict[tuple[int, Topic], Example] = field(default_factory=dict)  # of plain columns

    @classmethod
    def of(cls, specs: Sequence[ColumnSpec], draft: Draft) -> Self:
        spelt = {
            spec.place: _Surveyor(draft.spelt[spec.place], draft, spec.date_formats).run()
            for spec in specs
            if spec.place in draft.spelt and spec.type not in ("category", "text")
        }
        filled = [(place, mark) for place, mark in draft.plain.items() if place not in draft.empty]
        plain = Counter(dict.fromkeys(filled, len(draft.rows)))
        doubts = {(place, topic): example for place, topic, example in _doubts(specs, draft)}
        return cls(spelt, plain, doubts)

    def __add__(self, later: "Surveys") -> "Surveys":
        both = {place: self.spelt[place] + later.spelt[place] for place in self.spelt.keys() & later.spelt.keys()}
        return Surveys(self.spelt | later.spelt | both, self.plain + later.plain, later.doubts | self.doubts)


def _doubts(specs: Sequence[ColumnSpec], draft: Draft) -> Iterator[tuple[int, Topic, Example]]:
    """Examples of plain numbers that may not be what they seem, from a block's first rows.

    They have `two readings` if like 1.234, and are also `whole` if many beside them are. A `fraction` is small for a
    model's percentages.
    """
    percents = {spec.place for spec in specs if spec.known and spec.known.unit == "%" and not spec.declared}
    for position, (place, mark) in enumerate(draft.plain.items()):
        if mark != EITHER_MARK and place not in percents:
            continue
        first_numbers = draft.rows.numbers[:1000, position]
        rows = np.flatnonzero(np.abs(first_numbers) > 0)
        if not len(rows):
            continue
        numbers = first_numbers[rows]
        if place in percents and np.median(np.abs(numbers)) < 2:
            yield place, "fraction", Example(draft.lines[int(rows[0])], f"{numbers[0]:g}")
        if mark == EITHER_MARK:
            is_whole = numbers == np.floor(numbers)
            first_with_point = int(is_whole.argmin())
            example = Example(draft.lines[int(rows[first_with_point])], f"{numbers[first_with_point]:.3f}")
            yield place, "two readings", example
            if np.count_nonzero(is_whole) >= WHOLE_SHARE * len(numbers):
                yield place, "whole", example


class _Surveyor:
    """Surveys one column of one chunk, a shape at a time."""

    def __init__(self, spellings: Spellings, draft: Draft, date_formats: Sequence[str]) -> None:
        self.spellings = spellings
        self.lines = draft.lines
        self.date_formats = date_formats
        self.survey = Survey(cells=int(spellings.counts[~spellings.gaps].sum()), zone=spellings.zone)
        self.is_value = np.zeros(len(spellings.values), bool)  # a number, a date or a time
        self.first_values: dict[Topic, int] = {}

    def run(self) -> Survey:
        self._count_shapes()
        survey, spellings = self.survey, self.spellings
        survey.traits[Trait.STARS] = len([mark for mark in spellings.gap_values() if mark.startswith("*")])
        survey.values = set(self._sample(self.is_value))
        survey.words = {word[:_LONGEST_WORD] for word in self._sample(~self.is_value & ~spellings.gaps)}
        for topic, value in self.first_values.items():
            survey.examples[topic] = Example(self.lines[spellings.first_row(value)], spellings.values[value].as_py())
        return survey

    def _count_shapes(self) -> None:
        misses = 0
        for shape in self.spellings.shapes():
            self._count_dates(shape)
            if shape.numeral:
                self._count_numeral(shape, shape.numeral)
            else:
                self._count_times(shape)
            is_worded = shape.numeral is not None and shape.numeral.is_worded
            if is_worded or not self.is_value[shape.members].any():
                misses += 1
            if misses > _PATIENCE:
                break

    def _sample(self, is_wanted: Mask) -> list[str]:
        wanted = np.flatnonzero(is_wanted)[:_SAMPLE]
        sample: list[str] = self.spellings.values.take(wanted).to_pylist() if len(wanted) else []
        return sample

    def _note_example(self, topic: Topic, value: int) -> None:
        self.first_values[topic] = min(value, self.first_values.get(topic, value))  # values are in order of first use

    def _count_numeral(self, shape: Shape, numeral: Numeral) -> None:
        self.is_value[shape.members] = True
        self.survey.units[numeral.scale, numeral.unit] += shape.cells
        for trait in numeral_traits(numeral, shape.sample):
            self.survey.traits[trait] += shape.cells
        if numeral.may_be_flagged:
            self.survey.flags[numeral.unit] += shape.cells
            self._note_example("flag", int(shape.members[0]))
        if numeral.is_ambiguous:
            self._note_example("two readings", int(shape.members[0]))

    def _count_dates(self, shape: Shape) -> None:
        counts = self.spellings.counts[shape.members]
        is_date = np.zeros(len(shape.members), bool)
        for date_format in self.date_formats:
            days = shape.days(date_format)
            if days is None:
                continue
            is_valid = _is_likely(date_format, days)
            if not is_valid.any():
                continue
            matches = DateMatches.of(date_format, days[is_valid], int(counts[is_valid].sum()))
            self.survey.dates[date_format] = self.survey.dates.get(date_format, DateMatches()) + matches
            is_date |= is_valid
            if date_format not in YEAR_FIRST:
                self._note_example("date", int(shape.members[is_valid.argmax()]))
        self.survey.traits[Trait.DATE] += int(counts[is_date].sum())
        self.is_value[shape.members] |= is_date

    def _count_times(self, shape: Shape) -> None:
        traits, most_hours = self.survey.traits, self.survey.most_hours
        sample = narrow(shape.sample)
        colons = sample.count(":")
        as_minutes = match_date(sample, MINUTES)
        is_lap = bool(as_minutes and as_minutes["fraction"] and colons == 1)
        hours = shape.durations(MINUTES if is_lap else CLOCK, "hours")
        if hours is None:
            return
        counts = self.spellings.counts[shape.members]
        is_time = ~np.isnan(hours)
        has_seconds = np.round(hours * 3600) % 60 > 0
        self.is_value[shape.members] |= is_time
        traits[Trait.TIME] += int(counts[is_time].sum())
        traits[Trait.TO_THE_SECOND] += int(counts[has_seconds].sum())
        if is_lap:
            traits[Trait.LAP_TIME] += shape.cells
        elif not match_date(sample, CLOCK):
            traits[Trait.SPELT_TIME] += shape.cells
        else:
            kind = colons if as_minutes else 0  # 8:30 PM cannot be minutes and seconds
            most_hours[kind] = max(most_hours.get(kind, 0), np.nan_to_num(hours).max())
            if colons == 1:
                self._note_example("short time", int(shape.members[0]))


def _is_likely(date_format: str, days: Vector) -> Mask:
    """Digits alone are taken for a date only in years that people write about."""
    if date_format == SERIAL:  # 1954 to 2064
        return (days > 20_000 - SERIAL_OF_1970) & (days < 60_000 - SERIAL_OF_1970)
    if date_format in ("%Y%m%d", "%Y%m"):  # 1900 to 2100
        return (days > -70 * 366) & (days < 130 * 366)
    return ~np.isnan(days)
