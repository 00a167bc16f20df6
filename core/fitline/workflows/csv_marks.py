"""The separator and decimal mark of a file, so that answers can be added to it in its own way."""

from typing import NamedTuple

from fitline.read.grid import Grid
from fitline.read.strings import as_text, matching

_SEPARATORS = (",", ";", "\t", "|")  # those that a spreadsheet opens
_ROWS_SEEN = 2000
# Numbers that can be read in only one way: a mark before three digits may be for thousands.
_PROOFS = {
    ",": r"^[^0-9.,]{0,4}[0-9][0-9.' ]*,(?:[0-9]{1,2}|[0-9]{4,})[^0-9.,]{0,8}$",
    ".": r"^[^0-9.,]{0,4}[0-9][0-9,' ]*\.(?:[0-9]{1,2}|[0-9]{4,})[^0-9.,]{0,8}$",
}


class Marks(NamedTuple):
    delimiter: str = ","
    decimal: str = "."


def marks_of(grid: Grid, given_decimal: str | None) -> Marks:
    """All the columns have a say, since all are echoed, and not only those that a model reads."""
    source = grid.source()
    if source.format != "csv":
        return Marks()
    delimiter = source.delimiter if source.delimiter in _SEPARATORS else ","
    return Marks(delimiter, given_decimal or _decimal_mark(grid, delimiter))


def _decimal_mark(grid: Grid, delimiter: str) -> str:
    first = next(grid.chunks(as_written=grid.all_places), None)
    if first is None:
        return "."
    read_chunk, _ = first
    columns = [as_text(column[:_ROWS_SEEN]) for column in read_chunk().columns]
    commas, points = (sum(matching(cells, _PROOFS[mark]).sum() for cells in columns) for mark in ",.")
    if commas == points:  # semicolons are what a spreadsheet writes where the comma is taken
        return "," if delimiter == ";" else "."
    return "," if commas > points else "."
