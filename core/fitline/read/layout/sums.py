"""Whether a row's numbers are sums of other rows, and how unlikely that is to be chance."""

from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Self

import numpy as np
import pyarrow as pa

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.data.cells import PADDING
from fitline.data.numerals import parse_numeral
from fitline.data.rows import Rows
from fitline.data.table import Column
from fitline.executors.blocks import Blocks
from fitline.read.columns.plain import EITHER_MARK, read_plain
from fitline.read.columns.spellings import Spellings
from fitline.read.grid import Chunk

MOST_COLUMNS = 40
PRINTED_TOLERANCE = 2e-4  # relative; printed figures are rounded
ROWS_OUTWEIGHED = 4  # by a first row that may be the total
_LONG_SUM = 8  # terms; one such sum is no accident, even if the other columns are rates
_FEWEST_TERMS = 5  # in all of an unlabelled row's sums together
_NEIGHBOURS = 20
_MOST_SHAPES = 20
_LARGEST = 1e150  # so that no sum or square overflows


def rough_numbers(chunk: Chunk, named: Mask) -> Matrix:
    """The columns that hold numbers outside the named rows, read roughly, since their types are not settled yet."""
    read = map(_rough_column, chunk.columns[:MOST_COLUMNS])
    columns = [numbers for numbers in read if numbers is not None and not np.isnan(numbers[~named]).all()]
    if not columns:
        return np.zeros((len(chunk), 0))
    return np.clip(np.column_stack(columns), -_LARGEST, _LARGEST)


def _rough_column(cells: pa.Array) -> Vector | None:
    if plain := read_plain(cells):
        numbers, mark = plain
        if mark != EITHER_MARK:  # unless every point may be a thousands mark
            return numbers
    spellings = Spellings.of(cells)
    numerals = [shape.numeral for shape in islice(spellings.shapes(), _MOST_SHAPES) if shape.numeral]
    if not numerals:
        return None
    # If every point has three digits after it, sums hold with points as thousands marks, whatever they are.
    proves_point = any(numeral.marks == (".",) for numeral in numerals)
    proves_comma = any(numeral.marks == (",",) for numeral in numerals)
    may_group_by_commas = any("," in numeral.body and numeral.is_ambiguous for numeral in numerals)
    has_point = (proves_point or may_group_by_commas) and not proves_comma
    column = Column(name="", type="number", decimal="." if has_point else ",", unit=numerals[0].unit)
    return spellings.per_row(spellings.numbers(column))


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
        terms = np.where(agrees, _stretches(others != 0, named), 0).max(axis=0).astype(np.intp)
        columns = np.count_nonzero(terms, axis=1)
        half_agree = 2 * columns >= np.maximum(np.count_nonzero(stated, axis=1), 1)
        is_long = (terms >= _LONG_SUM) & (others >= 0).all(axis=0)  # with both signs, a sum is as small as its terms
        return cls(columns, terms.sum(axis=1, where=terms > 1), half_agree | is_long.any(axis=1))


def _stretches(values: Matrix | Mask, named: Mask) -> Matrix:
    """3 x named rows x columns: the sums of the stretch above each, of the stretch below it, and of all rows."""
    running = np.cumsum(values, axis=0, dtype=float)
    between = np.diff(running[named], axis=0, prepend=0, append=running[-1:])
    return np.stack([between[:-1], between[1:], np.broadcast_to(running[-1], between[1:].shape)])


def first_row_outweighs_next(chunk: Chunk) -> bool:
    """A quick test that spares ordinary tables the full one: in two columns, it exceeds the next four rows together."""
    large = 0
    for cells in chunk.columns[:MOST_COLUMNS]:
        first, *following = map(_size, cells[: ROWS_OUTWEIGHED + 1].to_pylist())
        if first and first >= 0.999 * sum(following):
            large += 1
        if large > 1:
            return True
    return False


def _size(cell: str | float | None) -> float:
    """A number's size with three digits after a mark taken for thousands; 0 for any other cell."""
    if not isinstance(cell, str):
        return abs(cell or 0)
    may_be_grouped = cell[-4:-3] == "."
    if not may_be_grouped and cell.replace(".", "", 1).isdecimal():
        return float(cell)
    if cell.replace(".", "").isdecimal():
        return float(cell.replace(".", ""))
    numeral = None if cell[:1].isalpha() else parse_numeral(cell.strip(PADDING))
    if not numeral:
        return 0
    spelt = numeral.spell("," if "." in numeral.body else ".", numeral.unit)
    if not spelt:
        return 0
    plain = "".join(character for character, _ in spelt)
    return abs(float(plain))


def last_row_sums_the_rest(blocks: Blocks[Rows]) -> bool:
    """Whether the last typed row does, in half of its columns or in two. With no label, that may be chance.

    Only a row that outweighs its neighbours costs a pass over the table.
    """
    end = blocks.only([len(blocks) - 1]).gather(_last_rows)[0]
    last = end[-1]
    neighbours = end[:-1]
    stated = np.flatnonzero(np.nan_to_num(last))
    outweighs = np.abs(last[stated]) >= (1 - PRINTED_TOLERANCE) * np.nansum(np.abs(neighbours[:, stated]), axis=0)
    fewest_columns = min(len(stated) / 2, 2)
    suspects = stated[outweighs]
    if not len(suspects) or len(suspects) < fewest_columns:
        return False
    totals, counts = blocks.reduce(partial(_totals_and_counts, suspects))
    agrees = np.isclose(totals - last[suspects], last[suspects], rtol=PRINTED_TOLERANCE, atol=0)
    terms = (counts[agrees] - 1).sum()
    return bool(agrees.sum() >= fewest_columns and terms >= _FEWEST_TERMS)


def _last_rows(rows: Rows) -> Matrix:
    return np.clip(rows.numbers[-_NEIGHBOURS - 1 :], -_LARGEST, _LARGEST)


def _totals_and_counts(columns: Indices, rows: Rows) -> Matrix:
    numbers = np.nan_to_num(np.clip(rows.numbers[:, columns], -_LARGEST, _LARGEST))
    return np.array([numbers.sum(axis=0), np.count_nonzero(numbers, axis=0)])
