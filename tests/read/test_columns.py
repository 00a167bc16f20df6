"""Each column's type and spelling."""

from itertools import permutations

import numpy as np
import pytest

from fitline.data.cells import read_date, read_number
from fitline.data.table import Column
from tests.read.helpers import codes, column_of, read, values

MANY = [f"{n}.5" for n in range(40)]
CODES = ("T-{}", "L{:04}", "IT-{}", "Block {}B", "Store {}", "第{}中学", "用户{}号")


def pairs(words, space):
    return [space.join(pair) for pair in permutations(words.split(), 2)]


@pytest.mark.parametrize(
    ("cells", "expected", "unit"),
    [
        ("1.234,5|12,25|7|1.000", [1234.5, 12.25, 7, 1000], None),
        ("1\u202f234,5|−3,5|n/a", [1234.5, -3.5, None], None),
        ("1'234.50|12.25", [1234.5, 12.25], None),
        ("12,34,567|1,000", [1234567, 1000], None),
        ("1,234|0,123", [1.234, 0.123], None),
        ("1,5E+03|2,25e-1", [1500, 0.225], None),
        ("12,50-|3,00", [-12.5, 3], None),
        ("($1,200.50)|$ 30|-$4|$(2)|0", [-1200.5, 30, -4, -2, 0], "$"),
        ("$1,200.50| $-   ", [1200.5, 0], "$"),
        ("1.200,- €|30,50 €|-   €", [1200, 30.5, 0], "€"),
        ("￥１２．５|￥3", [12.5, 3], "¥"),
        ("12%|7.5 %|0", [12, 7.5, 0], "%"),
        ("1 year|2 years", [1, 2], "year"),
        ("89.5㎡|120㎡", [89.5, 120], "m²"),
        ("89.5㎡|120m²|60平米|7 qm", [89.5, 120, 60, 7], "m²"),
        ("100元/㎡|200元/平米", [100, 200], "元/m²"),
        ("581,7 Mio. €|12 Mio. €", [581.7, 12], "Mio €"),
        ("581,7 Mio. €|1,2 Mrd. EUR", [581_700_000, 1_200_000_000], "€"),
        ("3千克|4.5千克", [3, 4.5], "kg"),
        ("350万|1200.5万", [350, 1200.5], "万"),
        ("8000|1.1万|2亿", [8000, 11_000, 200_000_000], None),
        ("1.5|-|.|#N/A|NULL| 2 ", [1.5, None, None, None, None, 2], None),
        ("0.1234567890123456789|1e-320|9007199254740993", [0.1234567890123456789, 1e-320, 9007199254740992], None),
    ],
)
@pytest.mark.parametrize("block_bytes", [10, None])
def test_numbers_as_people_write_them(cells, expected, unit, block_bytes):
    profile, found, _ = column_of(cells.split("|"), block_bytes=block_bytes)
    assert (found, profile.column.unit, profile.ambiguity) == (expected, unit, None)
    sent = [read_number(cell, profile.column) for cell in cells.split("|")]
    np.testing.assert_array_equal(sent, np.array(expected, float))


@pytest.mark.parametrize(
    ("text", "options", "expected", "guessed"),
    [
        ('x,y\n"1,234",1\n', {}, 1234, True),
        ("x;y\n1,234;1\n", {}, 1.234, True),
        ("x;y\n1.234;1\n", {}, 1.234, True),
        ("x,y\n1.234,1\n", {}, 1.234, False),
        ("x;y\n1,234;1.5\n", {}, 1234, False),
        ("x;y\n1.234;1,5\n", {}, 1234, False),
        ("x;y\n1.234;1\n", {"decimal": ","}, 1234, False),
        ("x;y\n1.234;1\n", {"known": [Column(name="x", type="number", decimal=",", grouped=True)]}, 1234, False),
        ('x,y\n"1,234",1\n', {"known": [Column(name="x", type="number", decimal=",")]}, 1.234, False),
    ],
)
def test_a_number_with_two_readings_follows_the_file(text, options, expected, guessed):
    table = read(text, **options)
    assert (values(table)["x"], "decimal_guessed" in codes(table)) == ([expected], guessed)


@pytest.mark.parametrize("stray", ["about 80", "inf", "1e999", "80 kg", "<0.5", "1.2.3", "10²"])
@pytest.mark.parametrize("block_bytes", [40, None])
def test_a_stray_among_numbers_is_located(stray, block_bytes):
    cells = [*MANY[:30], stray, *MANY[30:]]
    error = column_of(cells, block_bytes=block_bytes)[0].ambiguity
    assert (error.code, error.column, error.line) == ("unreadable_value", "x", 32)
    profile, found, table = column_of(cells, block_bytes=block_bytes, **error.fixes[0])
    assert (found[30], profile.missing, profile.ambiguity, codes(table)) == (None, 1, None, ["read_as_missing"])


@pytest.mark.parametrize("cells", ["12%|13%|14%|0.15|16%", "$1|$2|$3|€4|$5", "1,5|2.25|3,5|1,234|4,5"])
def test_numbers_on_two_scales_are_not_mixed(cells):
    assert column_of(cells.split("|"))[0].ambiguity.line == 5


@pytest.mark.parametrize(
    "cells",
    [
        "0|1|3+",
        "007|12|450",
        "NA|EU|None",
        "true|false",
        "1st|2nd|3rd",
        "18-24|25-34",
        "8:00 AM|9:30 AM",
        "1|2|1,2|1,2,3",
    ],
)
@pytest.mark.parametrize("block_bytes", [12, None])
def test_labels_are_kept_as_written(cells, block_bytes):
    cells = sorted(cells.split("|") * 20)
    profile, found, _ = column_of(cells, block_bytes=block_bytes)
    assert (profile.column.type, found, profile.identifier) == ("category", cells, False)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("2024/1/31|2024/2/1", "2024-01-31|2024-02-01"),
        ("31.01.2024|1.2.2024 13:05", "2024-01-31|2024-02-01T13:05:00"),
        ("1/31/24 12:05 AM|2/1/24 1:05:09 PM", "2024-01-31T00:05:00|2024-02-01T13:05:09"),
        ("31.01.99|01.02.00", "1999-01-31|2000-02-01"),
        ("13/01/24|28/01/24|01/02/24", "2024-01-13|2024-01-28|2024-02-01"),
        ("2024年1月31日|2024年2月1日 下午3:05", "2024-01-31|2024-02-01T15:05:00"),
        ("31-Jan-24|1-Feb-24", "2024-01-31|2024-02-01"),
        ("31. März 2024|1 févr. 2024|01OCT2024", "2024-03-31|2024-02-01|2024-10-01"),
        ("Wednesday, January 31, 2024|Feb 1st, 2024", "2024-01-31|2024-02-01"),
        ("2024-01|2024-02", "2024-01-01|2024-02-01"),
        ("Jan-24|Feb-24", "2024-01-01|2024-02-01"),
        ("2024Q1|2024-Q4", "2024-01-01|2024-10-01"),
        ("20240131|20240201|20240229", "2024-01-31|2024-02-01|2024-02-29"),
        ("2024-01-31T23:30:00.25-01:00|2024-02-01T00:00Z", "2024-01-31T23:30:00.250|2024-02-01"),
        ("20141013T000000|20141014T083000", "2014-10-13|2014-10-14T08:30:00"),
        ("19-4月-22|1-12月-21", "2022-04-19|2021-12-01"),
        ("Mon May 04 17:43:11 +0200 2020|Tue May 05 01:00:00 CST 2020", "2020-05-04T17:43:11|2020-05-05T01:00:00"),
        ("1990年一季度|1990年第四季度|1991年2季度", "1990-01-01|1990-10-01|1991-04-01"),
        ("2024-02-01|31/01/2024", "2024-02-01|2024-01-31"),
    ],
)
@pytest.mark.parametrize("block_bytes", [10, None])
def test_dates_as_people_write_them(cells, expected, block_bytes):
    profile, found, table = column_of(cells.split("|"), block_bytes=block_bytes)
    assert (found, profile.ambiguity) == (expected.split("|"), None)
    days = np.concatenate(table.blocks.gather(lambda rows: rows.number("x")))
    assert [read_date(cell, profile.column) for cell in cells.split("|")] == days.tolist()


def test_day_numbers_are_dates_only_under_such_a_name():
    cells = ["45322", "45323", "45324.5"]  # Excel shows 45322 as 31 January 2024
    assert column_of(cells, name="Order date")[1] == ["2024-01-31", "2024-02-01", "2024-02-02T12:00:00"]
    assert column_of(cells, name="salary")[0].column.type == "number"


def test_dates_that_read_both_ways_need_a_format_or_a_model():
    cells = ["01/02/2024", "03/04/2024"]
    error = column_of(cells)[0].ambiguity
    assert (error.code, error.line) == ("ambiguous_date", 2)
    assert [column_of(cells, **fix)[1][0] for fix in error.fixes] == ["2024-02-01", "2024-01-02"]
    trained = Column(name="X", type="date", date_format="%m/%d/%Y")
    assert column_of(cells, known=[trained])[1] == ["2024-01-02", "2024-03-04"]
    assert column_of(["1.2.24", "3.4.24"], known=[trained])[1] == ["2024-01-02", "2024-03-04"]
    assert column_of([*cells, "31/01/2024"], known=[trained])[1][0] == "2024-02-01"


def test_a_date_in_the_other_order_is_a_stray():
    assert column_of([*(f"{day}/01/2024" for day in range(1, 31)), "01/31/2024"])[0].ambiguity.line == 32


def test_a_wrong_format_does_not_empty_the_column():
    error = column_of(["01/02/2024", "13/02/2024"], types={"x": "%m/%d/%Y"})[0].ambiguity
    assert error.fixes == [{"types": {"x": "%d/%m/%Y"}}]


@pytest.mark.parametrize("block_bytes", [100, None])
def test_race_times_with_and_without_hours_share_a_scale(block_bytes):
    seconds = range(2000, 5000, 41)
    cells = [f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}".removeprefix("0:") for s in seconds]
    profile, found, table = column_of(cells, block_bytes=block_bytes)
    assert (found, codes(table)) == (pytest.approx([s / 3600 for s in seconds]), ["time_guessed"])
    assert read_number("30:00", profile.column) == pytest.approx(0.5)
    in_hours = Column(name="x", type="number", unit="hours", date_format="%H:%M")
    assert "minutes and seconds" in column_of(cells, known=[in_hours])[0].ambiguity.detail


def test_times_of_day_with_and_without_seconds_are_hours():
    cells = [f"{m // 60}:{m % 60:02}" + ":00" * (m % 2) for m in range(0, 1440, 15)]
    assert column_of(cells)[1] == pytest.approx([m / 60 for m in range(0, 1440, 15)])


@pytest.mark.parametrize(
    ("cells", "delimiter", "first", "guessed"),
    [
        *(("1.465 km|871 km|12.003 km|95 km", delimiter, 1465, True) for delimiter in ",;\t"),
        *(("357.246 €|120.500 €", delimiter, 357_246, True) for delimiter in ",;\t"),
        ("1.465|871|12.003|95", ";", 1465, True),
        ("1.465|871|12.003|95", "\t", 1465, True),
        ("1.465|871|12.003|95", ",", 1.465, True),
        ("1.465|2.871", "\t", 1.465, True),
        ("1.465|2.871|3.000|0", ",", 1.465, False),
        ("1.465 kg|2.871 kg", ",", 1.465, False),
        ("1.465|871|0.5|95", "\t", 1.465, False),
    ],
)
@pytest.mark.parametrize("block_bytes", [20, None])
def test_a_point_before_three_digits_follows_its_column(cells, delimiter, first, guessed, block_bytes):
    _, found, table = column_of(cells.split("|"), delimiter=delimiter, block_bytes=block_bytes)
    assert (found[0], "decimal_guessed" in codes(table)) == (first, guessed)


def test_a_models_column_is_not_guessed_to_hold_thousands():
    cells, known = ["1.465", "871", "95"], [Column(name="x", type="number")]
    error = column_of(cells, delimiter=";", known=known)[0].ambiguity
    assert [column_of(cells, delimiter=";", known=known, **fix)[1][0] for fix in error.fixes] == [1465, 1.465]


def test_varied_times_of_day_are_hours():
    minutes = range(0, 1440, 15)
    assert column_of([f"{m // 60}:{m % 60:02}" for m in minutes])[1] == pytest.approx([m / 60 for m in minutes])


@pytest.mark.parametrize(
    ("name", "cells", "kind", "identifier"),
    [
        ("PassengerId", range(50), "number", True),
        ("Nr.", range(50, 0, -1), "number", True),
        ("学号", range(50), "number", True),
        *((name, range(50), "number", True) for name in ("...1", "Unnamed: 0.1", "SK_ID_CURR", "_c0")),
        ("单价", [f"单价{20_000 + 7 * n}元/平米" for n in range(50)], "number", False),
        ("组", [f"等级{n % 5}级" for n in range(50)], "category", False),
        *(("code", [form.format(n) for n in range(50)], "category", True) for form in CODES),
        ("评论", pairs("很好 好吃 难吃 太慢 不错 差评 一般", ""), "text", False),
        ("summary", pairs("Great Bad Product Love Works Broke", " "), "text", False),
        ("姓名", ["王" + name for name in pairs("伟 芳 娜 敏 静 强 好", "")], "category", True),
        ("name", pairs("James Mary Lee Anna Love Paul Marie", " "), "category", True),
        ("paid", range(50), "number", False),
        ("shop_id", [1, 2] * 25, "number", False),
        ("customer_id", [7, *range(7, 56)], "number", True),
        ("Nr.", [7, *range(7, 56)], "number", True),
        ("index", [100, *range(100, 247, 3)], "number", False),
        ("NO", range(50), "number", False),
        ("subject_id", [n // 3 for n in range(180)], "category", True),
        ("手机号", [13_800_138_000 + n % 9 for n in range(50)], "number", True),
        ("phone_calls", range(50), "number", False),
        ("PLZ", range(10_115, 10_165), "category", True),
        ("card", [110101199003070000 + n for n in range(50)], "category", True),
        ("code", [f"{1000 + n}-{'ABCDEFGHIJK'[n % 11]}X" for n in range(50)], "category", True),
        ("name", [f"Smith, Mr. John Paul {'I' * n}" for n in range(1, 50)], "category", True),
        ("ticket", [f"T{n % 61}" for n in range(120)], "category", True),
        ("ticket", [f"T{n % 60}" for n in range(120)], "category", False),
        ("answer", ["neither agree nor disagree", "I do not know"] * 25, "category", False),
        ("review", [f"it broke after {n} days" for n in range(50)], "text", False),
        ("评论", [f"用了{n}天就坏了，很失望" for n in range(50)], "text", False),
    ],
)
@pytest.mark.parametrize("block_bytes", [100, None])
def test_identifiers_and_text(name, cells, kind, identifier, block_bytes):
    profile = column_of(cells, name=name, block_bytes=block_bytes)[0]
    assert (profile.column.type, profile.identifier) == (kind, identifier)


@pytest.mark.parametrize(("period", "identifier"), [(100_000, True), (80_000, False)])
def test_a_long_counter_is_judged_from_a_sketch(period, identifier):
    text = "index,y\n" + "".join(f"{n % period},1\n" for n in range(100_000))
    assert read(text, block_bytes=200_000).profiles[0].identifier == identifier


@pytest.mark.parametrize(("first", "identifier"), [((1, 2, 3), True), ((2104, 1600, 2400), False)])
def test_with_no_header_only_a_running_number_is_a_counter(first, identifier):
    table = read("".join(f"{n},{3 * n},{7 * n}\n" for n in first))
    assert [profile.identifier for profile in table.profiles] == [identifier, False, False]


def test_a_models_columns_keep_their_names_and_types():
    known = [Column(name="Zip", type="category"), Column(name="In Town", type="number", aliases=("In", "Town"))]
    table = read("zip,town\n1.0,4\n20,x\n", known=known)
    assert values(table) == {"Zip": ["1", "20"], "In Town": [4, None]}
    assert table.profiles[1].ambiguity.line == 3
