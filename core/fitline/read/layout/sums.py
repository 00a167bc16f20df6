"""Whether a row's numbers are sums of other rows, and how unlikely that is to be chance."""

from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from fitline.arrays import Indices, Mask, Matrix
from fitline.data.cells import PADDING
from fitline.data.numerals import parse_numeral
from fitline.data.table import Column
from fitline.read.columns.plain import read_plain
from fitline.read.columns.spellings import Spellings
from fitline.read.grid import Chunk

MOST_COLUMNS = 40
_LONG_SUM = 8  # terms; one such sum is no accident, even if the other columns are rates


def rough_numbers(chunk: Chunk, named: Mask) -> Matrix:
    """The columns that hold numbers outside the named rows, read roughly, since their types are not settled yet."""
    columns = []
    for cells in chunk.columns[:MOST_COLUMNS]:
        if (plain := read_plain(cells)) and plain[1] != "?.":
            columns.append(plain[0])
            continue
        spellings = Spellings.of(cells)
        if numerals := [shape.numeral for shape in islice(spellings.shapes(), 20) if shape.numeral]:
            # If every point has three digits after it, sums hold with points as thousands marks, whatever they are.
            has_point = any(
                numeral.marks == (".",) or ("," in numeral.body and numeral.is_ambiguous) for numeral in numerals
            )
            mark = "." if has_point and not any(numeral.marks == (",",) for numeral in numerals) else ","
            column = Column(name="", type="number", decimal=mark, unit=numerals[0].unit)
            columns.append(spellings.per_row(spellings.numbers(column)))
    columns = [column for column in columns if not np.isnan(column[~named]).all()]
    return np.clip(np.column_stack(columns), -1e150, 1e150) if columns else np.zeros((len(chunk), 0))


@dataclass(frozen=True)
class Sums:
    """Of each named row, against the other rows: all of them, or those between it and the next such row."""

    columns: Indices  # that agree
    terms: Indices  # added up in those columns. Each makes chance less likely, as 1 + 2 = 3 is in any column of ids
    hold: Mask  # whether half its numbers agree, or a long sum does

    @classmethod
    def of(cls, numbers: Matrix, named: Mask, tolerance: float = 2e-3) -> Self:
        others = np.where(named[:, None], 0, np.nan_to_num(numbers))
        stated = np.nan_to_num(numbers[named])
        agrees = np.isclose(stated, _stretches(others, named), rtol=tolerance, atol=0) & (stated != 0)
        terms = (agrees * _stretches(others != 0, named)).max(axis=0).astype(np.intp)
        columns = np.count_nonzero(terms, axis=1)
        most = 2 * columns >= np.maximum(np.count_nonzero(stated, axis=1), 1)
        is_long = (terms >= _LONG_SUM) & (others >= 0).all(axis=0)  # with both signs, a sum is as small as its terms
        return cls(columns, (terms * (terms > 1)).sum(axis=1), most | is_long.any(axis=1))


def _stretches(values: Matrix | Mask, named: Mask) -> Matrix:
    """3 x named rows x columns: the sums of the stretch above each, of the stretch below it, and of all rows."""
    running = np.cumsum(values, axis=0, dtype=float)
    between = np.diff(running[named], axis=0, prepend=0, append=running[-1:])
    return np.stack([between[:-1], between[1:], np.broadcast_to(running[-1], between[1:].shape)])


def first_row_outweighs_next(chunk: Chunk) -> bool:
    """A quick test that spares ordinary tables the full one: in two columns, it exceeds the next four rows together."""
    large = 0
    for cells in chunk.columns[:MOST_COLUMNS]:
        first, *following = map(_size, cells[:5].to_pylist())
        if first:
            large += first >= 0.999 * sum(following)
        if large > 1:
            return True
    return False


def _size(cell: str | float | None) -> float:
    """A number's size with three digits after a mark taken for thousands; 0 for any other cell."""
    if not isinstance(cell, str):
        return abs(cell or 0)
    if cell[-4:-3] != "." and cell.replace(".", "", 1).isdecimal():
        return float(cell)
    if cell.replace(".", "").isdecimal():
        return float(cell.replace(".", ""))
    if cell[:1].isalpha() or not (numeral := parse_numeral(cell.strip(PADDING))):
        return 0
    spelt = numeral.spell("," if "." in numeral.body else ".", numeral.unit)
    return abs(float("".join(character for character, _ in spelt))) if spelt else 0
