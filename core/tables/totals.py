"""Rows of totals and subtotals. The word alone is not proof, as Total is also an oil company."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Indices, Mask, Matrix
from core.table import Column
from core.tables.grid import Chunk
from core.tables.plain import read_plain
from core.tables.spellings import Spellings
from core.tables.strings import as_mask, is_text, matching, trimmed, unpack

_CERTAIN = ("subtotal", "sub-total", "sous-total", "grand total", "total général", "zwischensumme", "gesamtergebnis")
_CERTAIN_CHINESE = ("合计", "总计", "小计", "汇总", "合計", "總計", "小計")
_POSSIBLE = (
    *("total", "totals", "totale", "totaal", "totalt", "totaux", "sum", "summe", "suma", "somme", "razem", "итого"),
    *("gesamt", "gesamtsumme", "insgesamt", "ergebnis", "ensemble", "overall", "全国", "总和", "共计"),
    *("average", "mean", "mittelwert", "durchschnitt", "moyenne", "平均", "平均值", "均值"),
)
_AVERAGES = r"(?i)^(?:average|mean|mittelwert|durchschnitt|moyenne|平均值?|均值)"
_SPACED = "|".join(r"[\s\pZ]*".join(word) for word in _CERTAIN_CHINESE)  # yearbooks write 合  计
_IS_CERTAIN = rf"(?i)^(?:{'|'.join(_CERTAIN)})(?:$|[ :])|^.{{0,12}}(?:{_SPACED})[:：]?$"
_WORDS = "|".join(_POSSIBLE)
_IS_POSSIBLE = rf"{_IS_CERTAIN}|^(?:{_WORDS})(?:[:：]| .{{1,30}})?$|^.{{1,30}} (?:total|ergebnis|summe)$"
_STEMS = [stem.encode() for stem in ("tota", "sum", "somme", "gesamt", "ergebnis", "计", "計", "汇总", "того")] + [
    word.encode() for word in _POSSIBLE if not word.startswith(("tota", "sum", "gesamt"))
]


def total_rows(chunk: Chunk, last: bool) -> Indices:
    found = np.zeros(len(chunk), bool)
    if len(chunk.columns) > 1 and len(chunk) > 1:
        for cells in filter(_mentions_total, chunk.columns[:3]):
            found |= _labelled_totals(chunk, trimmed(cells), last)
        if last and len(chunk) > 4 and not found.any() and not chunk.columns[0][-1].is_valid:
            found[-1] = _is_unlabelled_total(chunk)
    return np.flatnonzero(found)


def _mentions_total(cells: pa.Array) -> bool:
    if not is_text(cells) or (data := unpack(cells)[1]).max(initial=0) < ord("A"):
        return False
    text = data.tobytes().lower()
    return any(stem in text for stem in _STEMS)


def _labelled_totals(chunk: Chunk, labels: pa.Array, last: bool) -> Mask:
    named = matching(labels, _IS_POSSIBLE)
    if not named.any() or named.all():
        return np.zeros(len(chunk), bool)
    certain, rows = matching(labels, _IS_CERTAIN), np.flatnonzero(named)
    numbers = _numbers(chunk, named)
    adds_up = _adds_up(numbers, named)
    found = certain.copy()
    # Subtotals come in sets, and the rows of the first may lie in the chunk before.
    found[rows] |= 2 * adds_up.sum() > len(rows)
    closing = rows[rows >= np.flatnonzero(~named)[-1]] if last else rows[:0]
    for row in closing[-5:]:
        is_alone = pc.sum(pc.equal(labels, labels[row])).as_py() == 1
        found[row] |= is_alone and _stands_out(chunk, labels, numbers, named, row)
    return found


def _numbers(chunk: Chunk, named: Mask) -> Matrix:
    """The columns that hold numbers, read roughly, since their types are not settled yet."""
    columns = []
    for cells in chunk.columns[:40]:
        if plain := read_plain(cells):
            columns.append(plain[0])
        else:
            spellings = Spellings.of(cells)
            numerals = [shape.numeral for shape in spellings.shapes()[:20] if shape.numeral]
            if numerals:
                mark = "," if any(numeral.marks == (",",) for numeral in numerals) else "."
                column = Column(name="", type="number", decimal=mark, unit=numerals[0].unit)
                columns.append(spellings.per_row(spellings.numbers(column)))
    columns = [column for column in columns if not np.isnan(column[~named]).all()]
    return np.clip(np.column_stack(columns), -1e290, 1e290) if columns else np.zeros((len(chunk), 0))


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
    if matching(labels[row : row + 1], _AVERAGES)[0]:
        return bool(np.isclose(numbers[row], np.nanmean(numbers[~named], axis=0), rtol=0.01).any())
    if any(cells.null_count == 1 and as_mask(cells.is_null())[row] for cells in chunk.columns[:40]):
        return True
    return bool((np.abs(numbers[row]) > 3 * np.nanmax(np.abs(numbers[~named]), axis=0)).any())


def _is_unlabelled_total(chunk: Chunk) -> bool:
    named = np.arange(len(chunk)) == len(chunk) - 1
    return bool(chunk.columns[0].null_count == 1 and _adds_up(_numbers(chunk, named), named)[0])
