"""Rows of totals, subtotals and averages. The word alone is not proof, as Total is also an oil company."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.read.grid import Chunk
from fitline.read.layout.kinds import are_values, cell_kind
from fitline.read.layout.summaries import Comparison
from fitline.read.layout.sums import (
    MOST_COLUMNS,
    PRINTED_TOLERANCE,
    ROWS_OUTWEIGHED,
    Sums,
    first_row_outweighs_next,
    rough_numbers,
)
from fitline.read.strings import as_mask, is_text, matching, trimmed, unpack

_PLAIN_TOTALS = "sub-?total|sous-total|grand total|total général|zwischensumme|gesamtergebnis|[合总總小][计計]"
_STATISTICS: dict[str, Callable[..., Vector]] = {
    "average|avg|mean|mittelwert|durchschnitt|moyenne|平均值?|均值": np.nanmean,
    "median|médiane|中位数": np.nanmedian,
    "min(?:imum)?|最小值": np.nanmin,
    "max(?:imum)?|最大值": np.nanmax,
    "std|std? ?dev|sd|standard deviation|standardabweichung|标准差": np.nanstd,
}
_SUMMARIES = "|".join(_STATISTICS)
_OTHERS = "suma|somme|razem|итого|insgesamt|ergebnis|ensemble|overall|全[国省市区县]|总和|共计|汇总"
_TOTALS = f"{_PLAIN_TOTALS}|total[set]?|totaal|totaux|sum|summe|gesamt(?:summe)?|{_OTHERS}"
_TAIL = r" ?(?:[(（].*[)）])? ?[:：]?"

_CERTAIN = re.compile(f"(?:{_PLAIN_TOTALS}){_TAIL}")
_TOTAL = re.compile(f"(?:{_TOTALS}){_TAIL}")
_SUMMARY = re.compile(f"(?:{_SUMMARIES}){_TAIL}")
_WHOLE = re.compile(f"(?:{_TOTALS}|{_SUMMARIES}){_TAIL}")
# West Total may be a subtotal, and Total Recall is a film. Only sums can tell.
_POSSIBLE = re.compile(
    rf"{_WHOLE.pattern}|(?:{_TOTALS}|{_SUMMARIES})[ :：].*|.* (?:(?:sub-?)?total|ergebnis|summe):?"
    r"|.*(?:[合总總小][计計]|汇总)[:：]?"
)
_TITLE = re.compile(rf"(?:\w+ )?(?:summary|zusammenfassung|{_TOTALS}|{_SUMMARIES})s?(?:[ :：].*)?|.*汇总.*")
_STEMS = f"tota|sum|gesamt|[计計]|{_OTHERS}|{_SUMMARIES}"  # quick to compile, and rules out nearly every cell
_LONGEST_LABEL = 48  # bytes
_LABEL_COLUMNS = 3
_MOST_CLOSING_ROWS = 12
_FEW_WORDS = 50  # for so few, compiling a pattern for Arrow takes longer than trying each
_FIRST_CHINESE_BYTE = 0xE4  # in UTF-8

# How many terms the sums must have: under a closing Total, elsewhere, and where the row could well be data.
_FEW_TERMS, _SOME_TERMS, _MANY_TERMS = 3, 6, 10


def likely_totals(chunk: Chunk, ends_table: bool) -> tuple[Indices, Indices]:
    """The rows that are very likely totals, and those that read as totals without proof."""
    found = np.zeros(len(chunk), bool)
    doubtful = np.zeros(len(chunk), bool)
    for named in _named_rows(chunk, ends_table):
        found |= named.proven(_SOME_TERMS) | named.likely()
        doubtful |= named.suspect()
    if ends_table:
        found[_start_of_statistics(chunk) :] = True
    if ends_table and len(chunk) > ROWS_OUTWEIGHED and not found.any():
        found[0] = _first_row_sums_the_rest(chunk)
    return np.flatnonzero(found), np.flatnonzero(doubtful & ~found)


def proven_totals(chunk: Chunk, ends_table: bool) -> Indices:
    """The rows that cannot be data. Nothing is taken on the word."""
    found = np.zeros(len(chunk), bool)
    for named in _named_rows(chunk, ends_table):
        found |= named.proven(_MANY_TERMS)
    return np.flatnonzero(found)


def is_total_label(label: str) -> bool:
    """Whether a label is just a word such as Total or Mean."""
    return bool(_WHOLE.fullmatch(label[:_LONGEST_LABEL].lower()))


def speaks_of_totals(title: str) -> bool:
    """Whether a title in lower case is such as `summary` or `totals by region`."""
    return bool(_TITLE.fullmatch(title))


def _named_rows(chunk: Chunk, ends_table: bool) -> Iterator["_Named"]:
    """For each of the first columns that has such words, in some rows but not all."""
    if len(chunk.columns) < 2 or len(chunk) < 2:
        return
    for cells in chunk.columns[:_LABEL_COLUMNS]:
        if words := _total_words(cells):
            named = _Named(chunk, cells, words, ends_table)
            if not named.mask.all():
                yield named


def _start_of_statistics(chunk: Chunk) -> int:
    """Where a closing block such as Min, Max, StdDev, N starts, or else the chunk's length.

    It opens after a blank row or with such a word, and each row has a word of its own. Its numbers are the proof.
    """
    first = chunk.columns[0]
    if not is_text(first):
        return len(chunk)
    earliest = max(len(chunk) - _MOST_CLOSING_ROWS, 1)
    labels = [(label or "").strip() for label in first[earliest:].to_pylist()]
    for place, label in enumerate(labels[:-1]):
        start = earliest + place
        follows_blank = chunk.lines[start] > chunk.lines[start - 1] + 1
        if not follows_blank and not is_total_label(label):
            continue
        block = labels[place:]
        are_words = len(set(block)) == len(block) and all(cell_kind(each) == "word" for each in block)
        if are_words and not pc.any(pc.is_in(first[:start], pa.array(block))).as_py():
            fewest = 2 if any(map(is_total_label, block)) else 3
            if Comparison(chunk, start).count_statistics() >= max(fewest, len(block) / 2):
                return start
    return len(chunk)


def _keys(cells: pa.Array) -> pa.Array:
    """Labels in lower case. Yearbooks space Chinese ones out to one width: 全  国."""
    labels = pc.utf8_lower(trimmed(cells))
    if unpack(labels)[1].max(initial=0) < _FIRST_CHINESE_BYTE:
        return labels
    closed = pc.replace_substring(pc.replace_substring(labels, " ", ""), "\u3000", "")
    return pc.if_else(pc.greater_equal(labels, "\u4e00"), closed, labels)


def _total_words(cells: pa.Array) -> list[str]:
    """The distinct cells that could label a total."""
    if not is_text(cells):
        return []
    offsets, data = unpack(cells)
    if data.max(initial=0) <= ord("9") or (data | 32).max() <= ord("e"):  # numbers and dates; 32 makes a letter small
        return []
    is_short = np.diff(offsets) <= _LONGEST_LABEL
    words = _keys(pc.unique(cells if is_short.all() else cells.filter(is_short)))
    if len(words) > _FEW_WORDS:
        words = words.filter(matching(words, _STEMS))
    return [word for word in words.to_pylist() if word and _POSSIBLE.fullmatch(word)]


class _Named:
    """The rows that one column labels with such words."""

    def __init__(self, chunk: Chunk, cells: pa.Array, words: list[str], ends_table: bool) -> None:
        self.chunk = chunk
        self.labels = _keys(cells)
        self.words = words
        self.ends_table = ends_table
        self.mask = self._labelled(_POSSIBLE)
        self.rows = np.flatnonzero(self.mask)

    def _labelled(self, pattern: re.Pattern[str]) -> Mask:
        words = [word for word in self.words if pattern.fullmatch(word)]
        return as_mask(pc.is_in(self.labels, pa.array(words, pa.string())))

    @cached_property
    def _numbers(self) -> Matrix:
        return rough_numbers(self.chunk, self.mask)

    @cached_property
    def _sums(self) -> Sums:
        sums = Sums.of(self._numbers, self.mask)  # an average that equals a sum does so by chance
        return replace(sums, hold=sums.hold & ~self._labelled(_SUMMARY)[self.rows])

    @cached_property
    def _counts(self) -> Indices:
        """How often each row's label occurs; 0 for an empty cell."""
        codes = self.labels.dictionary_encode().indices.fill_null(-1).to_numpy() + 1
        counts: Indices = np.where(codes > 0, np.bincount(codes)[codes], 0)
        return counts

    @cached_property
    def _closing(self) -> Indices:
        """Those under all the data, each with a label of its own."""
        if not self.ends_table:
            return self.rows[:0]
        last_other = np.flatnonzero(~self.mask)[-1]
        rows = self.rows[self.rows > last_other][-_MOST_CLOSING_ROWS:]
        return np.extract(self._counts[rows] == 1, rows)

    def proven(self, needed: int) -> Mask:
        """Those that cannot be data: their sums hold, or their label closes a column of numbers or dates."""
        sums = self._sums
        found = np.zeros(len(self.chunk), bool)
        found[self.rows] = sums.hold & (sums.terms >= needed) & (self._counts[self.rows] == 1)
        # Subtotals come in sets. A label that also recurs with no sum behind it is data, unless that is the first row.
        failing = self.labels.take(self.rows[1:][~sums.hold[1:]])
        holding = sums.hold & ~as_mask(pc.is_in(self.labels.take(self.rows), failing))
        is_set = 2 * holding.sum() > len(self.rows) or sums.hold.mean() >= 0.8
        if is_set and sums.terms[sums.hold].sum() >= needed:
            found[self.rows] = sums.hold
        if len(self._closing) and len(self.chunk) > 3 and are_values(self.labels.filter(~self.mask)):
            found[self._closing] = True
        return found

    def likely(self) -> Mask:
        """Those whose whole label is such a word, with some lesser sign."""
        repeats_like_others = (self._counts > 1) & (self._counts <= 3 * self._most_repeats())
        found = self._labelled(_CERTAIN) & ~repeats_like_others & ~self._names_a_group()
        if len(self.rows) > 2 and self.proven(_SOME_TERMS)[self.rows[1:]].all():
            found[self.rows[0]] = True  # a subtotal like the later ones, whose rows may lie in the chunk before
        for row in self._closing:
            label = self.labels[row].as_py()
            place = np.searchsorted(self.rows, row)
            has_company = len(self._closing) > 1 or not label.startswith(("max", "min"))  # Max is also a name
            if _WHOLE.fullmatch(label) and has_company:
                adds_up = self._sums.hold[place] and self._sums.terms[place] >= _FEW_TERMS
                found[row] |= adds_up or self._stands_out(row, label)
        return found

    def suspect(self) -> Mask:
        """Those that deserve a notice if they stay, such as a national rate above the provinces' rates."""
        ends = np.zeros(len(self.chunk), bool)
        ends[0] = self._counts[0] == 1
        ends[self._closing] = True
        return ends & self._labelled(_WHOLE if len(self._closing) > 1 else _TOTAL)

    def _names_a_group(self) -> Mask:
        """The rows whose label also stands on three rows running, as no total's does."""
        is_repeat = as_mask(pc.equal(self.labels[1:], self.labels[:-1]))
        run_starts = np.flatnonzero(is_repeat[:-1] & is_repeat[1:])
        return as_mask(pc.is_in(self.labels, pc.unique(self.labels.take(run_starts))))

    def _most_repeats(self) -> int:
        most = int(self._counts[~self._labelled(_CERTAIN)].max(initial=0))
        return most if most > 1 else 0

    def _stands_out(self, row: int, label: str) -> bool:
        """Whether a closing row is unlike data: other labels start with digits, or it has gaps or telling values."""
        own = self._numbers[row]
        others = self._numbers[~self.mask]
        if len(others) < 3:
            return False
        if matching(self.labels.filter(~self.mask), r"^\d").mean() > 0.9:
            return True
        for words, statistic in _STATISTICS.items():
            if re.match(words, label):
                tolerance = 0.01
                if statistic is np.nanstd:
                    tolerance += 1 / len(others)  # it may divide by n or by n - 1
                agrees = np.isclose(own, statistic(others, axis=0), rtol=tolerance)
                return bool(2 * agrees.sum() >= max(np.count_nonzero(~np.isnan(own)), 1))
        if any(cells.null_count == 1 and not cells[row].is_valid for cells in self.chunk.columns[:MOST_COLUMNS]):
            return True
        return bool((np.abs(own) > 3 * np.nanmax(np.abs(others), axis=0)).any())


def _first_row_sums_the_rest(chunk: Chunk) -> bool:
    """Deutschland above its states. With no word to go by, several columns must agree, to within rounding."""
    labels = (cells[0].as_py() for cells in chunk.columns[:2] if is_text(cells))
    has_label = any(label and cell_kind(label) == "word" for label in labels)
    if not has_label or not first_row_outweighs_next(chunk):
        return False
    is_first = np.arange(len(chunk)) == 0
    sums = Sums.of(rough_numbers(chunk, is_first), is_first, tolerance=PRINTED_TOLERANCE)
    return bool(sums.hold[0] and sums.columns[0] > 1 and sums.terms[0] >= _MANY_TERMS)
