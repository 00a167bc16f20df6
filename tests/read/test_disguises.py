"""Cells that are not what they seem: flagged figures, ticked boxes, codes and day numbers."""

import random

import pytest

from fitline.data.cells import read_date, read_label, read_number, write_date
from tests.read.helpers import codes, column_of, read, values

FIGURES = [n + 0.5 for n in range(50, 90)]
BLOCKS = pytest.mark.parametrize("block_bytes", [40, None])


@pytest.mark.parametrize("flag", [" p", "p", " (e)", "(r)", "*", " **", "†", "[1]", " b", " bep", " d", "E"])
@pytest.mark.parametrize("unflagged", [10, 39])
@BLOCKS
def test_a_footnote_flag_is_no_unit(flag, unflagged, block_bytes):
    cells = [f"{figure}{flag if row >= unflagged else ''}" for row, figure in enumerate(FIGURES)]
    profile, found, table = column_of(cells, block_bytes=block_bytes)
    assert (found, profile.column.unit, profile.ambiguity) == (FIGURES, None, None)
    assert codes(table) == (["flags_ignored"] if flag.strip().isalpha() else [])
    assert read_number(cells[-1], profile.column) == FIGURES[-1]


def test_whole_numbers_with_a_letter_among_decimals_may_be_pence():
    cells = ["73 p", *FIGURES, "67 p"]
    error = column_of(cells)[0].ambiguity
    assert (error.code, error.line) == ("unreadable_value", 2)
    _, found, table = column_of(cells, **error.fixes[0])
    assert (found, codes(table)) == ([73, *FIGURES, 67], ["flags_ignored"])


def test_a_eurostat_column():
    assert column_of(["1 234 b", "1 250", ": c", "987 p", ":", "1 301 e"])[1] == [1234, 1250, None, 987, None, 1301]


@pytest.mark.parametrize("unit", ["s", "d", "kg"])
def test_the_same_letters_throughout_are_a_unit(unit):
    assert column_of([f"{figure} {unit}" for figure in FIGURES])[0].column.unit == unit


@pytest.mark.parametrize("stray", ["1.5b", "5 k", "5 m", "5 (kg)"])
def test_other_letters_are_not_dropped(stray):
    assert column_of([*FIGURES, stray])[0].ambiguity.line == 42


@pytest.mark.parametrize("cells", ["1|2|2 b|3", "3*|4*|4", "1|2|3|1,2|1,3|2,3", "0|1|2|1,2", "3,1,2|1|2,1|4,2,1|10,2"])
@BLOCKS
def test_grades_and_ticked_boxes_are_labels(cells, block_bytes):
    cells = sorted(cells.split("|") * 12)
    assert column_of(cells, block_bytes=block_bytes)[1] == cells


@pytest.mark.parametrize("cells", ["1|1,3|1,7|2|2,3|2,7|3", "1|1,5|2|2,5|4,5|5", "1,2|2,1|1,3|3", "1,1|1,2|2"])
@BLOCKS
def test_marks_and_halves_keep_their_decimal_comma(cells, block_bytes):
    cells = sorted(cells.split("|") * 12)
    expected = [float(cell.replace(",", ".")) for cell in cells]
    assert column_of(cells, delimiter=";", block_bytes=block_bytes)[1] == expected


def beside(cells, other, delimiter):
    """The table of these cells, again and again, and of a column that shows the file's decimal mark."""
    return f"x{delimiter}y\n" + "".join(f'"{cell}"{delimiter}{other}\n' for cell in sorted(cells * 8))


@pytest.mark.parametrize(
    ("cells", "other", "delimiter"),
    [
        ("1|2|3|1,2|1,3|2,6", "0.5", ","),
        ("1|2|3|1,2|1,10", "0.5", ";"),
        ("1|2|3|1,2|2,6", "7", ","),
        ("1|2|3|1，2|2，3", "7", ","),
        ("1|2|3|1,2|1,3|2,3", "0,0", ";"),
    ],
)
@BLOCKS
def test_lists_of_boxes_are_labels_with_a_way_back(cells, other, delimiter, block_bytes):
    cells = cells.split("|")
    table = read(beside(cells, other, delimiter), block_bytes=block_bytes)
    assert (values(table)["x"], codes(table)) == (sorted(cells * 8), ["read_as_labels"])
    assert 1.2 in values(read(beside(cells, other, delimiter), **table.profiles[0].notices[0].fixes[0]))["x"]


@pytest.mark.parametrize("cells", ["1,2|1,4|1,6|2|2,5|3|5", "1|2|3|1,2|1,5|2,3"])
@BLOCKS
def test_decimals_that_could_be_lists_are_numbers_with_a_notice(cells, block_bytes):
    text = beside(cells.split("|"), "0,0", ";")
    table = read(text, block_bytes=block_bytes)
    assert (1.2 in values(table)["x"], codes(table)) == (True, ["maybe_codes"])
    assert "1,2" in values(read(text, **table.profiles[0].notices[0].fixes[0]))["x"]


def test_ticked_boxes_say_nothing_of_the_decimal_mark():
    table = read("boxes,again,size,y\n" + '"2,1","1,2",1.234,0.5\n1,2,2.500,1.5\n')
    assert (values(table)["boxes"], values(table)["size"]) == (["2,1", "1"], [1.234, 2.5])
    assert codes(table) == ["read_as_labels"] * 2


@pytest.mark.parametrize("name", ["zip", "ZipCode", "PLZ", "邮编", "postal_code", "region_code", "StoreID", "行业代码"])
@BLOCKS
def test_codes_are_labels_where_the_name_says_so(name, block_bytes):
    cells = [10115, 80331, 99999, ""] * 10
    profile, found, table = column_of(cells, name=name, block_bytes=block_bytes)
    assert (found, profile.identifier, profile.missing) == (list(map(read_label, cells)), False, 10)
    assert values(table)["y"] == [row % 3 for row in range(40)]
    assert column_of(cells, name=name, **profile.notices[0].fixes[0])[0].column.type == "number"


@pytest.mark.parametrize(
    ("cells", "delimiter", "gaps"),
    [
        ("1,100|2,200|300|400", ",", 0),
        ("1.100|2.200|300|400", ";", 0),
        ("1,0|2,0|3,0", ";", 0),
        ("1.0|2.0|3.0|4", ",", 0),
        ("12E3|+5|7|8", ",", 0),
        ("1|2|3|NA|.", ",", 24),
    ],
)
@BLOCKS
def test_codes_match_their_own_cells_when_scored(cells, delimiter, gaps, block_bytes):
    cells = sorted(cells.split("|") * 12)
    file = {"name": "store_id", "delimiter": delimiter, "block_bytes": block_bytes}
    profile, trained, _ = column_of(cells, **file)
    assert (profile.column.type, profile.missing) == ("category", gaps)
    assert column_of(cells, known=[profile.column], **file)[1] == trained
    assert [None if cell in profile.column.missing_values else read_label(cell) for cell in cells] == trained


@BLOCKS
def test_code_one_thousand_is_not_merged_with_code_one(block_bytes):
    cells = sorted(["1", "1.000", "1.100", "300"] * 12)
    error = column_of(cells, name="store_id", delimiter=";", block_bytes=block_bytes)[0].ambiguity
    assert (error.code, "'1.000'" in error.detail) == ("unreadable_value", True)


NAMES = "dob born Geburtsdatum 出生日期 date day month start due id Nr. zip code phone region price duration time"
SCANT = ["", "NA", "*", "0", "-1", "999", "-999", "45000", "1e308", "1,2", "1:10", "3 m", "5 p", "1/2/03", "a"]


@pytest.mark.parametrize("name", NAMES.split())
def test_no_name_rule_trips_over_an_empty_constant_or_tiny_column(name):
    rng = random.Random(name)
    columns = [[cell] * height for cell in SCANT for height in (1, 12)]
    columns += [rng.sample(SCANT, 2) for _ in range(10)]
    for cells in columns:
        text = f"a,{name},b\n" + "".join(f'{row % 3},"{cell}",{row % 5}\n' for row, cell in enumerate(cells))
        table = read(text, header_row=1, block_bytes=rng.choice([30, None]))
        found = values(table)[name]
        assert len(found) == table.rows
        assert table.profiles[1].missing == found.count(None)


@pytest.mark.parametrize("name", ["mobile_subscriptions", "zip_population", "iphone"])
def test_large_counts_are_no_phones_or_postcodes(name):
    profile = column_of(range(5_000_000, 5_000_040), name=name)[0]
    assert (profile.column.type, profile.identifier) == ("number", False)


def test_a_longer_postcode_is_no_stray():
    profile = column_of([*range(10_001, 10_031)] * 4 + ["10001-2345"], name="zip")[0]
    assert (profile.column.type, profile.ambiguity) == ("category", None)


@pytest.mark.parametrize("name", ["region", "JobType", "婚姻状况"])
def test_likely_codes_get_a_notice_with_a_fix(name):
    profile, found, table = column_of([1, 2, 3] * 10, name=name)
    assert (found[0], codes(table)) == (1, ["maybe_codes"])
    assert column_of([1, 2, 3] * 10, name=name, **profile.notices[0].fixes[0])[1][0] == "1"


@pytest.mark.parametrize(
    "name",
    [
        "children",
        "cylinders",
        "rank",
        "lines_of_code",
        "group_size",
        "code_size",
        "Count of ID",
        "zip",
        "day",
        "id_score",
    ],
)
def test_counts_and_scales_keep_their_numbers_in_silence(name):
    _, found, table = column_of([1, 2, 3] * 10, name=name)
    assert (found[0], codes(table)) == (1, [])


@pytest.mark.parametrize("name", ["dteday", "Day", "orderdate", "created_at"])
@BLOCKS
def test_day_numbers_are_dates_under_the_name_of_a_day(name, block_bytes):
    profile, found, table = column_of(range(40_544, 40_564), name=name, block_bytes=block_bytes)
    assert (found[0], codes(table)) == ("2011-01-01", ["date_guessed"])  # as Excel shows 40544
    assert write_date(read_date(40_544, profile.column)) == "2011-01-01"
    assert column_of([40_544, 40_545], name=name, known=[profile.column])[1] == ["2011-01-01", "2011-01-02"]


@pytest.mark.parametrize(
    ("name", "notices"),
    [*((name, ["maybe_dates"]) for name in ("start", "Month", "时间")), ("steps_per_day", []), ("update", [])],
)
def test_day_numbers_under_other_names_stay_numbers(name, notices):
    _, found, table = column_of(range(40_544, 40_564), name=name)
    assert (found[0], codes(table)) == (40_544, notices)
