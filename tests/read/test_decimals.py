"""Columns of proven decimals are cast straight from the text, in every piece but a file's last."""

import pytest

from fitline.errors import FitlineError
from tests.read.helpers import read, values

NUMBERS = [[f"{row}.5", f"-{row % 7}.25", f"{row % 11}.0625"] for row in range(1, 120)]
LABELLED = [[("Oslo", "Lima")[row % 2], *cells[1:]] for row, cells in enumerate(NUMBERS)]
ODD_ROWS = [
    ["NA", "NA", "NA"],
    ["--", "--", "--"],
    ["", "n/a", ""],
    ["", "", ""],
    ["# not measured", "NA", "NA"],
    ["# checked", "", ""],
    ["3.5", "NA", "#N/A"],
    ["3.5", "trace", "1.5"],
    ["3.5", " 2.5", "1.5E-3"],
    ["3.5", "1e999", "1.5"],
    ["3.5", "1.5"],
    ["a", "b", "c"],
]


def outcome(text, **limits):
    try:
        table = read(text, **limits)
    except FitlineError as error:
        return error.detail
    return values(table), table.notices, [(each.column, each.notices, str(each.ambiguity)) for each in table.profiles]


@pytest.mark.parametrize(("delimiter", "mark", "line_end"), [(",", ".", "\n"), (";", ",", "\r\n")])
@pytest.mark.parametrize("rows", [NUMBERS, LABELLED], ids=["numbers", "labelled"])
@pytest.mark.parametrize("odd_row", ODD_ROWS, ids=" ".join)
def test_a_file_in_pieces_reads_as_in_one(odd_row, rows, delimiter, mark, line_end):
    lines = [["a", "b", "c"], *rows[:30], odd_row, *rows[30:]]
    text = "".join(delimiter.join(cells).replace(".", mark) + line_end for cells in lines)
    assert outcome(text, block_bytes=700) == outcome(text)
