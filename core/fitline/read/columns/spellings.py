"""A chunk's column as its distinct cells, grouped by shape: `$1,234.50` and `$7,000.25` are both `$9,999.99`.

Cells of one shape have their digits in the same places. So the rules for one cell run once a shape, in Python, and
numpy applies the outcome to all its cells. That keeps files and JSON to one set of rules at compiled speed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitline.arrays import Codes, Indices, Mask, Vector
from fitline.data.cells import MISSING_MARKS, PLAIN_NUMBER, TRUTHS, date_formats, read_label, without_flag
from fitline.data.dates import CLOCKS, FIRST_YEAR, LAST_SERIAL, SERIAL, SERIAL_OF_1970, days_of, match_date
from fitline.data.durations import duration_of, from_hours, match_duration
from fitline.data.numerals import LONGEST, Mark, Numeral, parse_numeral
from fitline.data.rows import Labels
from fitline.data.table import Column
from fitline.read.strings import Bytes, as_mask, as_text, as_vector, is_digit, matching, pack, trimmed, unpack, zone_of


@cache
def _marks() -> pa.Array:
    """The marks for a gap, also in full width."""
    wide = {code: code + 0xFEE0 for code in range(ord("!"), ord("~"))}
    return pa.array([*MISSING_MARKS, *(mark.translate(wide) for mark in MISSING_MARKS)])


def gap_marks(cells: pa.Array) -> pa.Array:
    """Which trimmed cells say that there is no number."""
    return pc.is_in(pc.utf8_lower(cells), _marks())


def _digit_bytes(data: Bytes) -> Mask:
    """The bytes of UTF-8 text that end a digit. A full-width one is EF BC 90 to EF BC 99."""
    ends_digit = is_digit(data)
    if data.max(initial=0) >= 0xEF:
        ends_digit[2:] |= (data[:-2] == 0xEF) & (data[1:-1] == 0xBC) & (data[2:] - np.uint8(0x90) < 10)
    return ends_digit


def _outlines(offsets: Codes, data: Bytes, digits: Mask) -> pa.Array:
    """Each digit as 9. A leading zero stays, because 007 is a code and 0,123 cannot be a thousand and more."""
    outlines = np.where(digits, data & 0xF0 | 9, data)  # the low half of a digit's last byte is its value
    starts = offsets[:-1]
    runs_of_digits = np.flatnonzero(digits[1:] > digits[:-1]) + 1
    next_run = np.append(runs_of_digits, 0)[np.searchsorted(runs_of_digits, starts)]
    first_digits = np.where(digits[starts], starts, next_run)
    leading_zeros = first_digits[data[first_digits] & 0x0F == 0]
    outlines[leading_zeros] = data[leading_zeros]
    return pack(offsets, outlines)


def _written(cells: pa.Array) -> pa.Array:
    """A typed 1.234 gains a zero, so that it cannot be taken for a thousand and more."""
    if pa.types.is_floating(cells.type):
        return pc.replace_substring_regex(as_text(cells), r"^(-?[1-9]\d{0,2}\.\d{3})$", r"\10")
    return as_text(cells)


def _codes(cells: pa.DictionaryArray) -> Codes:
    indices = cells.indices.fill_null(-1) if cells.null_count else cells.indices
    codes: Codes = indices.to_numpy()
    return codes


def _shapeless_number(text: str, truths: bool) -> float:
    """A boolean, or a plain number with more digits than a numeral has."""
    if PLAIN_NUMBER.fullmatch(text) and np.isfinite(float(text)):
        return float(text)
    return TRUTHS.get(text.lower(), np.nan) if truths else np.nan


class Shape:
    """Distinct cells that differ only in their digits."""

    def __init__(self, values: pa.Array, members: Indices, cells: int) -> None:
        self._values = values
        self.members = members  # their places in `values`
        self.cells = cells  # how many rows hold one of them

    @cached_property
    def sample(self) -> str:
        return str(self._values[self.members[0]].as_py())

    @cached_property
    def numeral(self) -> Numeral | None:
        return parse_numeral(self.sample)

    @cached_property
    def _digits(self) -> Bytes:
        """Characters x cells. A digit's value is the low half of its last byte, in ASCII and in full width alike."""
        last_bytes = np.cumsum([len(character.encode()) for character in self.sample]) - 1
        _, data = unpack(self._values.take(self.members))
        bytes_by_cell = data.reshape(len(self.members), -1)
        digits: Bytes = bytes_by_cell.T[last_bytes] & 0x0F
        return digits

    def _integers(self, start: int, end: int) -> Indices:
        """What each cell's digits between two positions spell."""
        place_values = 10 ** np.arange(end - start)[::-1]
        integers: Indices = place_values @ self._digits[start:end]
        return integers

    def numbers(self, numeral: Numeral, mark: Mark, unit: str | None) -> Vector | float:
        """Each cell is respelt in plain form for Arrow to cast, so that it is rounded as `float` would round it."""
        spelt = numeral.spell(mark, unit)
        if spelt is None:
            return np.nan
        plain = np.empty((len(self.members), len(spelt)), np.uint8)
        for place, (character, position) in enumerate(spelt):
            plain[:, place] = ord(character) if position is None else self._digits[position] + ord("0")
        offsets = np.arange(0, plain.size + 1, len(spelt), dtype=np.int32)
        numbers = as_vector(pack(offsets, plain.ravel()).cast(pa.float64()))
        return np.where(np.isinf(numbers), np.nan, numbers)

    def days(self, date_format: str, zone: str | None = None, first_year: int = FIRST_YEAR) -> Vector | None:
        """NaN for a cell that the calendar lacks; None if the shape is not of this format."""
        if date_format == SERIAL:
            if not self.numeral or self.numeral.unit:
                return None
            serials = np.asarray(self.numbers(self.numeral, ".", None))
            return np.where((serials > 0) & (serials < LAST_SERIAL), serials - SERIAL_OF_1970, np.nan)
        found = match_date(self.sample, date_format)
        if not found:
            return None
        days, valid = days_of(found, self._integers, zone, first_year)
        return np.where(valid, days, np.full(len(self.members), np.nan))

    def durations(self, clock: str, unit: str | None, zone: str | None = None) -> Vector | None:
        """Times of day and lengths of time, in that unit; None if the shape is neither."""
        days = self.days(clock, zone)
        if days is not None:
            return np.asarray(from_hours(days * 24, unit))
        found = match_duration(self.sample, clock)
        return np.asarray(duration_of(found, self._integers, unit)) if found else None


def _shape_numbers(shape: Shape, column: Column, needs_unit: bool, needs_sure_mark: bool) -> Vector | float | None:
    """NaN for numerals that this column cannot read; None if the shape is no numeral or time at all."""
    if column.date_format in CLOCKS:
        durations = shape.durations(column.date_format, column.unit, column.zone)
        if durations is not None:
            return durations
    if shape.numeral is None:
        return None
    if needs_sure_mark and shape.numeral.is_ambiguous:
        return np.nan
    numeral = without_flag(shape.numeral, column)
    numbers = shape.numbers(numeral, column.decimal, column.unit)
    if needs_unit and not numeral.unit and not numeral.scale:
        return np.where(numbers == 0, 0, np.nan)  # only zero needs no unit
    return numbers


@dataclass(frozen=True)
class Spellings:
    """Row i holds `values[codes[i]]`, trimmed; code -1 is an empty cell."""

    codes: Codes
    values: pa.Array
    missing_values: tuple[str, ...] = ()
    zone: str | None = None  # of a Parquet or SQL column of times

    @classmethod
    def of(cls, cells: pa.Array, missing_values: tuple[str, ...] = ()) -> Self:
        written = _written(cells).dictionary_encode()
        values = trimmed(written.dictionary)
        codes = _codes(written)
        lengths = np.diff(unpack(values)[0])
        _, untrimmed = unpack(written.dictionary)
        if not lengths.all() or lengths.sum() < len(untrimmed):  # trimming may have emptied some, or made two alike
            merged = pc.if_else(lengths > 0, values, pa.scalar(None, pa.string())).dictionary_encode()
            codes = np.append(_codes(merged), np.int32(-1))[codes]
            values = merged.dictionary
        return cls(codes, values, missing_values, zone_of(cells))

    @cached_property
    def counts(self) -> Indices:
        """How many rows hold each value."""
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    @cached_property
    def gaps(self) -> Mask:
        """The values that stand for a gap, should this be a column of numbers or dates."""
        gaps = as_mask(gap_marks(self.values))
        if not self.missing_values:
            return gaps
        return gaps | as_mask(pc.is_in(self.values, pa.array(self.missing_values)))

    def gap_values(self) -> list[str]:
        values: list[str] = self.values.filter(self.gaps).to_pylist() if self.gaps.any() else []
        return values

    def first_row(self, value: int) -> int:
        """The first row that holds `values[value]`."""
        return int(np.argmax(self.codes == value))

    def shapes(self) -> Iterator[Shape]:
        """The shapes that may be numbers or dates, the most common first."""
        offsets, data = unpack(self.values)
        ends_digit = _digit_bytes(data)
        is_telling = ends_digit | (data == ord("-"))  # $- is a zero
        if not is_telling.any():
            return
        is_short = np.diff(offsets) <= 3 * LONGEST  # a character takes up to three bytes
        candidates = np.flatnonzero(np.logical_or.reduceat(is_telling, offsets[:-1]) & is_short & ~self.gaps)
        outlines = _outlines(offsets, data, ends_digit).take(candidates)
        shape_of = outlines.dictionary_encode().indices.to_numpy()
        cells = np.bincount(shape_of, self.counts[candidates]).astype(int)
        by_shape = candidates[np.argsort(shape_of, kind="stable")]
        sizes = np.bincount(shape_of)
        ends = np.cumsum(sizes)
        starts = ends - sizes
        for shape in np.argsort(-cells, kind="stable"):
            yield Shape(self.values, by_shape[starts[shape] : ends[shape]], int(cells[shape]))

    def numbers(
        self, column: Column, *, needs_unit: bool = False, needs_sure_mark: bool = False, truths: bool = True
    ) -> Vector:
        """Each value as a number; NaN for a gap, and for what cannot be read. With `truths`, TRUE is 1."""
        numbers = np.full(len(self.values), np.nan)
        is_left = ~self.gaps
        for shape in self.shapes():
            read = _shape_numbers(shape, column, needs_unit, needs_sure_mark)
            if read is not None:
                numbers[shape.members] = read
                is_left[shape.members] = False
        if is_left.any():
            left = self.values.filter(is_left).to_pylist()
            numbers[is_left] = [_shapeless_number(text, truths) for text in left]
        return numbers

    def days(self, column: Column) -> Vector:
        """Each value as days since 1970; NaN for a gap, and for what cannot be read."""
        days = np.full(len(self.values), np.nan)
        formats = (SERIAL, *date_formats(column)) if column.date_format == SERIAL else date_formats(column)
        for shape in self.shapes():
            for date_format in formats:
                read = shape.days(date_format, column.zone, column.first_year)
                if read is not None:
                    read_earlier = days[shape.members]
                    days[shape.members] = np.where(np.isnan(read_earlier), read, read_earlier)
        return days

    def labels(self, column: Column) -> Labels:
        """Each row's label, in the one spelling that JSON gets too."""
        values: list[str] = self.values.to_pylist()
        if column.type == "category":
            for index in self._may_be_respelt():
                values[index] = read_label(values[index]) or ""
        if not column.missing_values:
            return Labels(self.codes, values)
        gaps = set(map(read_label, column.missing_values))
        new_codes = [-1 if value in gaps else code for code, value in enumerate(values)]
        return Labels(np.array([*new_codes, -1], np.int32)[self.codes], values)

    def _may_be_respelt(self) -> Sequence[int]:
        """The values that `read_label` may change: numbers with a point or an exponent, and letters beyond ASCII."""
        if len(self.values) < 100:  # finding them would take longer than reading all
            return range(len(self.values))
        _, data = unpack(self.values)
        if not ((data == ord(".")) | (data == ord("e")) | (data == ord("E")) | (data > 127)).any():
            return []
        is_respelt = matching(self.values, r"^-?\d+[.eE]|[^\x00-\x7f\x{4e00}-\x{9fff}]")
        places: list[int] = np.flatnonzero(is_respelt).tolist()
        return places

    def per_row(self, values: Vector) -> Vector:
        """From one number for each value to one for each row; NaN for an empty cell."""
        return np.append(values, np.nan)[self.codes]
