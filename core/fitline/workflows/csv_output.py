"""CSV that a spreadsheet opens correctly and safely."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitline.read.columns.plain import cast_numbers
from fitline.read.strings import first_bytes, is_text, matching, unpack

BYTE_ORDER_MARK = "\ufeff".encode()  # without it, Excel reads UTF-8 in the system's code page

# Spreadsheets also run full-width signs, and may trim what comes before a sign.
_FORMULA = r"^[\t\r]|^[\s\pZ]*[=+\-@＝＋－＠]"
_NUMBER = r"^ *(?:-+|[-+] ?\p{Sc}?[0-9.,' \pZ]*[0-9]\.?(?:[eE][-+]?[0-9]+)?\pZ?(?:[%\p{Sc}]|\pL{1,8})?) *$"
# Which bytes can start such a cell. The last four start those signs and spaces in UTF-8.
_SUSPECT = np.isin(np.arange(256), list(b"=+-@\t\r\n \xc2\xe2\xe3\xef"))
_WITH_DECIMAL_COMMA = r"^-?[0-9.]+,[0-9]+(?:e[-+]?[0-9]+)?$"


def csv_rows(columns: Sequence[pa.Array], delimiter: str = ",", decimal: str = ".") -> pa.Buffer:
    """One line a row. Null is an empty cell."""
    cells = [_written(column, delimiter, decimal) for column in columns]
    cells[-1] = pc.binary_join_element_wise(cells[-1], "\r\n", "", null_handling="replace")
    lines = pc.binary_join_element_wise(*cells, delimiter, null_handling="replace")
    _, text = unpack(lines)
    return pa.py_buffer(text)


def _written(column: pa.Array, delimiter: str, decimal: str) -> pa.Array:
    if is_text(column):
        return _quoted(defused(column), delimiter)
    numbers = column.cast(pa.string())
    return numbers if decimal == "." else _quoted(pc.replace_substring(numbers, ".", decimal), delimiter)


def defused(cells: pa.Array) -> pa.Array:
    """Text that would run as a formula gets a leading apostrophe. Numbers do not."""
    rows = np.flatnonzero(_SUSPECT[first_bytes(cells)])
    if not len(rows):
        return cells
    suspects = cells.take(rows)
    if _are_plain_numbers(suspects):  # far quicker than the patterns
        return cells
    risky = np.zeros(len(cells), bool)
    risky[rows] = matching(suspects, _FORMULA) & ~matching(suspects, _NUMBER)
    if not risky.any():
        return cells
    return pc.if_else(risky, pc.binary_join_element_wise("'", cells, ""), cells)


def restored(cells: pa.Array) -> pa.Array:
    """The texts that `defused` made these of."""
    bare = pc.utf8_slice_codeunits(cells, 1)
    was_defused = pc.and_(pc.starts_with(cells, "'"), pc.equal(defused(bare), cells))
    return pc.if_else(was_defused, bare, cells)


def _are_plain_numbers(cells: pa.Array) -> bool:
    if cast_numbers(cells[:4]) is None:  # a failing cast is slow, so a few cells go first
        return False
    numbers = cast_numbers(cells)
    return numbers is not None and bool(np.isfinite(numbers).all())


def _quoted(cells: pa.Array, delimiter: str) -> pa.Array:
    """Semicolons and tabs are quoted too: a spreadsheet that splits at them could find a formula after one."""
    data = unpack(cells)[1].tobytes()
    if not any(special in data for special in b',"\r\n;\t' + delimiter.encode()):
        return cells
    wrapped = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    needs_quotes = matching(cells, rf'[,"\r\n;\t{delimiter}]')
    if delimiter != ",":
        needs_quotes &= ~matching(cells, _WITH_DECIMAL_COMMA)
    return pc.if_else(needs_quotes, wrapped, cells)
