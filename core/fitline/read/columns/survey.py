"""What the cells of each column look like. Surveys of chunks are small, and add up to the survey of the table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from fitline.arrays import Indices, Vector
from fitline.data.dates import CLOCK, MINUTES, SERIAL, SERIAL_OF_1970, YEAR_FIRST, match_date
from fitline.data.durations import match_duration
from fitline.data.numerals import Numeral, narrow
from fitline.read.columns.drafts import Draft
from fitline.read.columns.specs import ColumnSpec
from fitline.read.columns.spellings import Shape, Spellings

SAMPLE = 64
WHOLE_SHARE = 0.1  # of numbers rounded to three decimals, only one in a thousand is whole
_PATIENCE = 40  # shapes that are neither numbers nor dates, after which a column is plainly labels


@dataclass(frozen=True, order=True)
class Example:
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
    """Counts are of cells, and leave out gaps."""

    cells: int = 0
    units: Counter[tuple[str, str]] = field(default_factory=Counter)  # numerals, by scale and unit
    # Numerals that prove a decimal mark (".", ","), have two readings ("?.", "?,"), or are "grouped" with points,
    # "zero", "padded" with a leading zero, "long", "worded", or whole with no mark and "small" (under 1000) or "large".
    # Numerals with a "footnote" sign or a possible flag, and those "timed" in a unit such as h.
    # Cells that are a "date" or a "clock" time; of those, a "lap" has tenths after its minutes and seconds, one that
    # is "spelt" has words or days, and one "to the second" is not a whole minute. "stars" are gaps such as ***.
    traits: Counter[str] = field(default_factory=Counter)
    flags: Counter[str] = field(default_factory=Counter)  # numerals whose unit may be a footnote flag
    dates: dict[str, DateMatches] = field(default_factory=dict)
    clocks: dict[int, float] = field(default_factory=dict)  # the most hours, by how many colons the times have
    values: set[str] = field(default_factory=set)  # some of the distinct cells that are numbers, dates or times
    words: set[str] = field(default_factory=set)  # some of the others
    first: dict[str, Example] = field(default_factory=dict)  # an example of a trait, for messages
    zone: str | None = None

    def without_flags(self) -> "Survey":
        """As it would be if the letters that may be flags were not there."""
        flagged = Counter({("", flag): cells for flag, cells in self.flags.items()})
        return replace(self, units=self.units - flagged + Counter({("", ""): flagged.total()}))

    def __add__(self, other: "Survey") -> "Survey":
        return Survey(
            self.cells + other.cells,
            self.units + other.units,
            self.traits + other.traits,
            self.flags + other.flags,
            {
                key: self.dates.get(key, DateMatches()) + other.dates.get(key, DateMatches())
                for key in self.dates | other.dates
            },
            {key: max(self.clocks.get(key, 0), other.clocks.get(key, 0)) for key in self.clocks | other.clocks},
            set(sorted(self.values | other.values)[:SAMPLE]),
            set(sorted(self.words | other.words)[:SAMPLE]),
            other.first | self.first,
            self.zone or other.zone,
        )


@dataclass(frozen=True)
class Surveys:
    """Of every column, by its place. A plain column only shows a decimal mark, so it costs one entry."""

    spelt: dict[int, Survey] = field(default_factory=dict)
    plain: Counter[tuple[int, str]] = field(default_factory=Counter)
    doubts: dict[tuple[int, str], Example] = field(default_factory=dict)  # of plain columns

    @classmethod
    def of(cls, specs: Sequence[ColumnSpec], draft: Draft) -> Self:
        spelt = {
            spec.place: _Surveyor(draft.spelt[spec.place], draft, spec.date_formats).run()
            for spec in specs
            if spec.place in draft.spelt and spec.type not in ("category", "text")
        }
        plain = Counter({key: len(draft.rows) for key in draft.plain.items() if key[0] not in draft.empty})
        return cls(spelt, plain, dict(_doubts(specs, draft)))

    def __add__(self, other: "Surveys") -> "Surveys":
        both = {place: self.spelt[place] + other.spelt[place] for place in self.spelt.keys() & other.spelt.keys()}
        return Surveys(self.spelt | other.spelt | both, self.plain + other.plain, other.doubts | self.doubts)


def _doubts(specs: Sequence[ColumnSpec], draft: Draft) -> Iterator[tuple[tuple[int, str], Example]]:
    """Examples of plain numbers that may not be what they seem.

    They are `?` if like 1.234, and also `whole` if many beside them are; `fraction` if small for a model's percentages.
    """
    percents = {spec.place for spec in specs if spec.known and spec.known.unit == "%" and not spec.declared}
    for position, (place, mark) in enumerate(draft.plain.items()):
        if mark != "?." and place not in percents:
            continue
        numbers = draft.rows.numbers[:1000, position]
        if not len(rows := np.flatnonzero(np.abs(numbers) > 0)):
            continue
        line, numbers = draft.lines[int(rows[0])], numbers[rows]
        if place in percents and np.median(np.abs(numbers)) < 2:
            yield (place, "fraction"), Example(line, f"{numbers[0]:g}")
        if mark == "?.":
            is_whole = numbers == np.floor(numbers)
            row = int(is_whole.argmin())
            yield (place, "?"), (example := Example(draft.lines[int(rows[row])], f"{numbers[row]:.3f}"))
            if np.count_nonzero(is_whole) >= WHOLE_SHARE * len(numbers):
                yield (place, "whole"), example


class _Surveyor:
    def __init__(self, spellings: Spellings, draft: Draft, formats: Sequence[str]) -> None:
        self.spellings, self.lines, self.formats = spellings, draft.lines, formats
        self.survey = Survey(cells=int(spellings.counts[~spellings.gaps].sum()), zone=spellings.zone)
        self.is_value = np.zeros(len(spellings.values), bool)
        self.first_values: dict[str, int] = {}

    def run(self) -> Survey:
        survey, values, misses = self.survey, self.spellings.values, 0
        for shape in self.spellings.shapes():
            if shape.numeral:
                self._count_numeral(shape, shape.numeral)
            self._count_dates(shape)
            self._count_times(shape)
            misses += not self.is_value[shape.members].any() or bool(shape.numeral and shape.numeral.is_worded)
            if misses > _PATIENCE:
                break
        survey.traits["stars"] = sum(mark.startswith("*") for mark in values.filter(self.spellings.gaps).to_pylist())
        others = ~self.is_value & ~self.spellings.gaps
        survey.values = set(values.take(np.flatnonzero(self.is_value)[:SAMPLE]).to_pylist())
        survey.words = {word[:80] for word in values.take(np.flatnonzero(others)[:SAMPLE]).to_pylist()}
        for trait, value in self.first_values.items():
            survey.first[trait] = Example(
                self.lines[int(np.argmax(self.spellings.codes == value))], values[value].as_py()
            )
        return survey

    def _note(self, trait: str, value: int) -> None:
        self.first_values[trait] = min(value, self.first_values.get(trait, value))  # values are in order of first use

    def _count_numeral(self, shape: Shape, numeral: Numeral) -> None:
        traits, body = self.survey.traits, numeral.body
        self.is_value[shape.members] = True
        self.survey.units[numeral.scale, numeral.unit] += shape.cells
        traits["worded"] += shape.cells * numeral.is_worded
        if numeral.has_footnote or numeral.may_be_flagged:
            traits["footnote"] += shape.cells
        if numeral.may_be_flagged:
            self.survey.flags[numeral.unit] += shape.cells
            self._note("flag", int(shape.members[0]))
        if body.isdigit() and body != "0":
            traits["small" if len(body) < 4 else "large"] += shape.cells
        if numeral.is_ambiguous:
            trait = "?," if "," in body else "?."
            traits[trait] += shape.cells
            self._note("?", int(shape.members[0]))
        elif len(numeral.marks) == 1:
            traits[numeral.marks[0]] += shape.cells
            traits["grouped"] += shape.cells * (numeral.marks[0] == "," and "." in body)
        elif shape.sample == "0":
            traits["zero"] += shape.cells
        elif shape.sample.isdigit():
            traits["padded"] += shape.cells * (len(body) > 1 and body[0] == "0")
            traits["long"] += shape.cells * (len(body) > 15)

    def _count_dates(self, shape: Shape) -> None:
        counts, is_date = self.spellings.counts[shape.members], np.zeros(len(shape.members), bool)
        for date_format in self.formats:
            if (days := shape.days(date_format)) is None:
                continue
            valid = ~np.isnan(days) & _is_likely(date_format, days)
            if valid.any():
                fit = DateMatches.of(date_format, days[valid], int(counts[valid].sum()))
                self.survey.dates[date_format] = self.survey.dates.get(date_format, DateMatches()) + fit
                is_date |= valid
                if date_format not in YEAR_FIRST:
                    self._note("date", int(shape.members[valid.argmax()]))
        self.survey.traits["date"] += int(counts[is_date].sum())
        self.is_value[shape.members] |= is_date

    def _count_times(self, shape: Shape) -> None:
        traits, sample = self.survey.traits, narrow(shape.sample)
        if shape.numeral:
            traits["timed"] += shape.cells if shape.numeral.unit and match_duration(sample, CLOCK) else 0
            return
        colons, as_minutes = sample.count(":"), match_date(sample, MINUTES)
        is_lap = bool(as_minutes and as_minutes["fraction"] and colons == 1)
        hours = shape.hours(MINUTES if is_lap else CLOCK)
        if hours is None:
            return
        counts, is_time = self.spellings.counts[shape.members], ~np.isnan(hours)
        self.is_value[shape.members] |= is_time
        traits["clock"] += int(counts[is_time].sum())
        traits["to the second"] += int(counts[np.round(hours * 3600) % 60 > 0].sum())
        if is_lap:
            traits["lap"] += shape.cells
        elif not match_date(sample, CLOCK):
            traits["spelt"] += shape.cells
        else:
            kind = colons if as_minutes else 0  # 8:30 PM cannot be minutes and seconds
            self.survey.clocks[kind] = max(self.survey.clocks.get(kind, 0), np.nan_to_num(hours).max())
            self._note(":" * colons, int(shape.members[0]))


def _is_likely(date_format: str, days: np.ndarray) -> np.ndarray | bool:
    """Digits alone are taken for a date only in years that people write about."""
    if date_format == SERIAL:
        return (days > 20_000 - SERIAL_OF_1970) & (days < 60_000 - SERIAL_OF_1970)
    return (days > -70 * 366) & (days < 130 * 366) if date_format in ("%Y%m%d", "%Y%m") else True
