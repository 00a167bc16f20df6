"""What one cell means, and how names match."""

import math
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from fitline.data import names
from fitline.data.cells import read_date, read_label, read_number, write_date
from fitline.data.table import Column
from fitline.errors import UnknownColumn

NUMBER = Column(name="x", type="number")
DATE = Column(name="d", type="date", date_format="%d/%m/%Y")


@pytest.mark.parametrize(
    ("cell", "spelling", "expected"),
    [
        (3, {}, 3),
        (" 1e3 ", {}, 1000),
        ("1,234.5", {}, 1234.5),
        ("１２．５", {}, 12.5),
        ("($1,200.50)", {"unit": "$"}, -1200.5),
        ("12%", {"unit": "%"}, 12),
        ("1,5", {"decimal": ","}, 1.5),
        ("1,5", {}, 1.5),
        ("TRUE", {}, 1),
        ("50.5 p", {}, 50.5),
        ("5 d", {"flagged": True}, 5),
        (timedelta(minutes=90), {}, 1.5),
        ("1.234", {"decimal": ","}, 1.234),
        ("1.234", {"decimal": ",", "grouped": True}, 1234),
        ("1.5", {"decimal": ",", "grouped": True}, 1.5),
        ("1.1万", {}, 11_000),
        ("350万元", {"unit": "万元"}, 350),
        ("1.2亿元", {"unit": "万元"}, 12_000),
        ("1:30", {"unit": "hours", "date_format": "%H:%M"}, 1.5),
    ],
)
def test_a_number_is_plain_or_spelt_as_in_training(cell, spelling, expected):
    assert read_number(cell, NUMBER.model_copy(update=spelling)) == expected


@pytest.mark.parametrize("cell", [None, "", " NA ", "#DIV/0!", "?", -999, "-999.0", "refused"])
def test_gaps(cell):
    assert math.isnan(read_number(cell, NUMBER.model_copy(update={"missing_values": ("-999", "refused")})))


@pytest.mark.parametrize("cell", ["four", [4], {}, "inf", "1e999", 10**400, math.nan, "1_0", "10²", "5 kg", "5 d"])
def test_what_is_not_a_finite_number_is_refused(cell):
    with pytest.raises(ValueError, match="number"):
        read_number(cell, NUMBER)


def test_days_agree_with_the_standard_library():
    for seconds in np.random.default_rng(0).integers(-20 * 10**9, 50 * 10**9, 2000).tolist():
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
        assert read_date(moment.isoformat(), DATE) == seconds / 86400
        assert read_date(moment.strftime("%d/%m/%Y %H:%M:%S"), DATE) == seconds / 86400
        assert datetime.fromisoformat(write_date(seconds / 86400)) == moment.replace(tzinfo=None)


@pytest.mark.parametrize("cell", ["soon", "29/02/2023", "2024-13-01", "2024-01-01 25:00", 5, [], True])
def test_what_is_not_a_date_is_refused(cell):
    with pytest.raises(ValueError, match="not a"):
        read_date(cell, DATE)


@pytest.mark.parametrize(
    ("cells", "label"),
    [
        ([1, 1.0, "1", " 1.0 ", "1.000000E+00", "１"], "1"),
        ([2.5, "2.50"], "2.5"),
        (["007"], "007"),
        (["1E5"], "1E5"),
        ([110101199003071234, "110101199003071234", "110101199003071234.0"], "110101199003071234"),
        ([True, "true"], "true"),
        (["cafe\u0301\u00a0", "café"], "café"),
        (["d’Or 18–24", "d'Or 18-24"], "d'Or 18-24"),
        (["m²（大）"], "m²（大）"),
        ([None, "", " \u3000"], None),
    ],
)
def test_a_label_has_one_spelling(cells, label):
    assert {read_label(cell) for cell in cells} == {label}


COLUMNS = [
    Column(name=name, type="number", aliases=aliases)
    for name, aliases in [
        ("Größe", ()),
        ("a", ()),
        ("A", ()),
        ("x, y", ()),
        ("In 1", ("In", "1")),
        ("In 2", ("In", "2")),
    ]
]


@pytest.mark.parametrize(("asked", "found"), [(" GRO\u0308SSE", "Größe"), ("A", "A"), ("2", "In 2"), ("In", None)])
def test_names_match_exactly_then_loosely_then_by_alias(asked, found):
    assert getattr(names.find(asked, COLUMNS), "name", None) == found


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(UnknownColumn, match=r"target names 'grose', .* Did you mean 'Größe'\?"):
        names.require("grose", COLUMNS, "target")


def test_a_list_is_split_at_commas_except_in_a_name():
    assert names.expand(["x, y", "a, A,"], COLUMNS) == ["x, y", "a", "A"]


def test_a_list_is_split_at_chinese_commas_too():
    columns = [Column(name=name, type="number") for name in ("面积", "楼层", "朝向", "总价（含税，万）")]
    assert names.expand(["面积，楼层、朝向"], columns) == ["面积", "楼层", "朝向"]
    assert names.expand(["总价（含税，万）,面积"], columns) == ["总价（含税，万）", "面积"]


def test_a_flood_of_accents_in_a_label_is_cut_short():
    """Putting these accents in their canonical order takes quadratic time."""
    label = "x" + "\u0301\u0316" * 30_000
    assert read_label(label) == names.fold(label) == "x" + "\u0316" * 125 + "\u0301" * 125


def test_a_long_label_has_one_spelling_too():
    assert read_label("cafe\u0301 " * 300) == " ".join(["café"] * 300)


def test_a_zone_must_exist():
    with pytest.raises(ValueError, match="no such time zone"):
        Column(name="d", type="date", zone="../Mars/Olympus")
