"""Cells such as 99999999999 among numbers near 1. Beside one of them, the rest of its column is lost in rounding."""

from collections.abc import Iterator
from functools import partial

from fitline.arrays import Mask, Vector
from fitline.data.quantiles import FAR_SPREADS, usual_range
from fitline.data.rows import Rows
from fitline.data.usable import UsableRows
from fitline.features.blueprint import Blueprint
from fitline.notices import Notice


def far_value_notices(usable: UsableRows, blueprint: Blueprint, sample: Rows) -> Iterator[Notice]:
    """A notice for each feature that enters the fit as it is, and has such a cell."""
    dense_terms = {term.name for term in blueprint.terms[: 1 + blueprint.dense_width]}
    for span in blueprint.spans:
        values = sample.number(span.column)
        if span.column not in dense_terms or _is_plainly_near(values[:3], span.high - span.low):
            continue
        low, high = usual_range(values)
        if low <= span.low and span.high <= high:
            continue
        if cell := usable.first(span.column, partial(_is_outside, span.column, low, high)):
            yield Notice(
                code="far_value",
                column=span.column,
                line=cell.line,
                message=f"'{span.column}' holds {cell.text} on line {cell.line:,}, so far from its other values that "
                "this row can decide the slope alone. If it is a slip or a code for a gap, correct it or set "
                "missing_values; if it is real, fit the column's log.",
            )


def _is_plainly_near(some: Vector, whole_range: float) -> bool:
    """A quick test that spares most columns a sort: no two of three values are close beside the range."""
    if len(some) < 3:
        return True
    lowest, middle, highest = sorted(some.tolist())
    return bool(min(middle - lowest, highest - middle) * FAR_SPREADS > whole_range)


def _is_outside(column: str, low: float, high: float, rows: Rows) -> Mask:
    return (rows.number(column) < low) | (rows.number(column) > high)
