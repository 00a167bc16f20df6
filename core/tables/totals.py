"""Rows of totals, subtotals and averages. The word alone is not proof, as Total is also an oil company."""

import re
from collections.abc import Callable
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Indices, Mask, Matrix, Vector
from core.table import Column
from core.tables.grid import Chunk
from core.tables.plain import read_plain
from core.tables.spellings import Spellings
from core.tables.strings import as_mask, is_text, matching, trimmed, unpack

_CERTAIN = re.compile(
    r"(?:sub-?total|sous-total|grand total|total général|zwischensumme|gesamtergebnis)(?:[ :].*)?"
    r"|(?:.{0,12}[合总總小]\s*[计計]|.+ 汇总)[:：]?"  # yearbooks write 合  计
)
_STATISTICS: dict[str, Callable[..., Vector]] = {
    "average|avg|mean|mittelwert|durchschnitt|moyenne|平均值?|均值": np.nanmean,
    "median|médiane|中位数": np.nanmedian,
    "min(?:imum)?|最小值": np.nanmin,
    "max(?:imum)?|最大值": np.nanmax,
    "std|stdev|std dev|sd|standard deviation|标准差": np.nanstd,
}
_SUMMARIES = "|".join(_STATISTICS)
_OTHERS = "suma|somme|razem|итого|insgesamt|ergebnis|ensemble|overall|全国|总和|共计"
_POSSIBLE = re.compile(
    rf"{_CERTAIN.pattern}|(?:total[set]?|totaal|totaux|sum|summe|gesamt(?:summe)?|{_OTHERS}|{_SUMMARIES})(?:[ :：].*)?"
    r"|.* (?:total|ergebnis|summe)|.*汇总"
)
_STEMS = f"tota|sum|gesamt|[计計]|汇总|{_OTHERS}|{_SUMMARIES}"  # quick to compile, and rules out nearly every cell
_LONGEST_LABEL = 48  # bytes


def total_rows(chunk: Chunk, last: bool) -> Indices:
    found = np.zeros(len(chunk), bool)
    if len(chunk.columns) > 1 and len(chunk) > 1:
        for cells in chunk.columns[:3]:
            if words := _total_words(cells):
                found |= _labelled_totals(chunk, pc.utf8_lower(trimmed(cells)), words, last)
        if last and len(chunk) > 4 and not found.any() and not chunk.columns[0][-1].is_valid:
            found[-1] = _is_unlabelled_total(chunk)
    return np.flatnonzero(found)


def _total_words(cells: pa.Array) -> list[str]:
    """The distinct cells, in lower case, that could label a total."""
    if not is_text(cells) or (unpack(cells)[1] | 32).max(initial=0) <= ord("e"):  # numbers and dates
        return []
    words = pc.utf8_lower(trimmed(pc.unique(cells.filter(np.diff(unpack(cells)[0]) <= _LONGEST_LABEL))))
    return [word for word in words.filter(matching(words, _STEMS)).to_pylist() if _POSSIBLE.fullmatch(word)]


def _labelled_totals(chunk: Chunk, labels: pa.Array, words: list[str], last: bool) -> Mask:
    named = as_mask(pc.is_in(labels, pa.array(words)))
    if named.all():
        return ~named
    certain = as_mask(pc.is_in(labels, pa.array(list(filter(_CERTAIN.fullmatch, words)), pa.string())))
    rows = np.flatnonzero(named)
    numbers = _numbers(chunk, named)
    adds_up = _adds_up(numbers, named)
    found = certain.copy()
    # Subtotals come in sets, and the rows of the first may lie in the chunk before.
    found[rows] |= 2 * adds_up.sum() > len(rows)
    closing = rows[rows >= np.flatnonzero(~named)[-1]] if last else rows[:0]
    for row in closing[-10:]:
        is_alone = pc.sum(pc.equal(labels, labels[row])).as_py() == 1
        has_company = len(closing) > 1 or not labels[row].as_py().startswith(("max", "min"))  # Max is also a name
        found[row] |= (
            is_alone and has_company and (adds_up[rows == row][0] or _stands_out(chunk, labels, numbers, named, row))
        )
    return found


def _numbers(chunk: Chunk, named: Mask) -> Matrix:
    """The columns that hold numbers, read roughly, since their types are not settled yet."""
    columns = []
    for cells in chunk.columns[:40]:
        if plain := read_plain(cells):
            columns.append(plain[0])
        else:
            spellings = Spellings.of(cells)
            numerals = [shape.numeral for shape in islice(spellings.shapes(), 20) if shape.numeral]
            if numerals:
                mark = "," if any(numeral.marks == (",",) for numeral in numerals) else "."
                column = Column(name="", type="number", decimal=mark, unit=numerals[0].unit)
                columns.append(spellings.per_row(spellings.numbers(column)))
    columns = [column for column in columns if not np.isnan(column[~named]).all()]
    return np.clip(np.column_stack(columns), -1e150, 1e150) if columns else np.zeros((len(chunk), 0))


def _adds_up(numbers: Matrix, named: Mask) -> Mask:
    """For each named row, whether half its numbers are sums: of the rows since the last such row, or of them all."""
    rows = np.flatnonzero(named)
    running = np.cumsum(np.where(named[:, None], 0, np.nan_to_num(numbers)), axis=0)
    since = np.diff(running[rows], axis=0, prepend=0)
    since[np.diff(rows, prepend=-1) < 3] = np.nan  # one row is no sum
    stated = numbers[rows]
    agrees = np.isclose(stated, since, rtol=2e-3, atol=0)
    if len(numbers) - len(rows) > 1:
        agrees |= np.isclose(stated, running[-1], rtol=2e-3, atol=0)
    telling = np.nan_to_num(stated) != 0
    result: Mask = 2 * (agrees & telling).sum(axis=1) >= np.maximum(telling.sum(axis=1), 1)
    return result


def _stands_out(chunk: Chunk, labels: pa.Array, numbers: Matrix, named: Mask, row: int) -> bool:
    """Whether a closing row is unlike data: its label sits among numbers or dates, or it has gaps or telling values."""
    if len(labels) > 3 and matching(labels.filter(~named), r"^\d").mean() > 0.9:
        return True
    for words, statistic in _STATISTICS.items():
        if re.match(words, labels[row].as_py()):
            tolerance = 0.01 + (statistic is np.nanstd) / np.count_nonzero(~named)  # it may divide by n or by n - 1
            agrees = np.isclose(numbers[row], statistic(numbers[~named], axis=0), rtol=tolerance)
            return bool(2 * agrees.sum() >= max(np.count_nonzero(~np.isnan(numbers[row])), 1))
    if any(cells.null_count == 1 and as_mask(cells.is_null())[row] for cells in chunk.columns[:40]):
        return True
    return bool((np.abs(numbers[row]) > 3 * np.nanmax(np.abs(numbers[~named]), axis=0)).any())


def _is_unlabelled_total(chunk: Chunk) -> bool:
    named = np.arange(len(chunk)) == len(chunk) - 1
    return bool(chunk.columns[0].null_count == 1 and _adds_up(_numbers(chunk, named), named)[0])
