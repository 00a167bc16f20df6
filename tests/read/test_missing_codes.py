"""Codes and marks that stand for a gap, and real values that look like them."""

import math

import pytest

from fitline.data.cells import read_number
from fitline.data.table import Column
from fitline.read.columns.missing_codes import blanked_target_error
from tests.read.helpers import codes, column_of, read, values

AGES = list(range(20, 80))
SCALE = [1, 2, 3, 4, 5] * 12
CHILDREN = [0] * 40 + [1] * 30 + [2] * 20 + [3] * 8 + [4] * 3 + [5]
BLOCKS = pytest.mark.parametrize("block_bytes", [50, None])


@pytest.mark.parametrize(
    ("real", "coded"),
    [
        (AGES, [999] * 4),
        (AGES, [997, 998, 999, 999]),
        (AGES, [-1] * 5),
        (AGES, [-99, 999, 999, 999]),
        ([n + 0.5 for n in AGES], [999.9] * 3),
        ([n - 50.5 for n in AGES], [-9999]),
        ([30 * n for n in AGES], [99_999] * 3),
        (range(-10, 20), [-200] * 5),
        (range(0, 3000, 100), [-9, -8, -1] * 5),
        (SCALE, [98, 99, 99]),
        (SCALE, [77, 88, 99]),
        (AGES, [-999.25]),
        (AGES, [-32768] * 2),
        (AGES, [65535] * 3),
        (range(20_000, 90_000, 900), [-999_999_999, -666_666_666]),
        (SCALE, [-9, -8, -1]),
        ([0, 1] * 30, [-99]),
        (range(-30, 45), [-99] * 6),
        ([-5, -3, -2, *range(40)], [-99] * 6),
        (range(0, 90_000, 900), [-99]),
    ],
)
@BLOCKS
def test_clear_codes_become_gaps_in_files_and_json(real, coded, block_bytes):
    profile, cells, _ = column_of([*real, *coded], block_bytes=block_bytes)
    assert (cells, profile.missing) == ([*real, *[None] * len(coded)], len(coded))
    assert profile.has_missing_codes
    assert all(math.isnan(read_number(code, profile.column)) for code in coded)


@pytest.mark.parametrize(
    ("name", "real", "doubtful"),
    [
        ("age", AGES, [999]),
        ("age", AGES, [99] * 6),
        ("price", AGES, [999] * 6),
        ("q1", SCALE, [9] * 6),
        ("q1", SCALE, [9]),
        ("income", range(0, 99_000, 900), [99_999] * 6),
        ("floor", SCALE, [-1] * 6),
        ("days", range(30), [-1] * 9),
        ("salary", range(800, 2000, 20), [9999] * 6),
        ("gift", AGES, [666, 888] * 3),
        ("dose", SCALE, [8, 9] * 6),
        ("return", range(-14, 20), [-100] * 6),
        ("stored_at", range(2, 26), [-20] * 12),
        ("balance", AGES, [-500] * 6),
        ("depth", AGES, [-888]),
    ],
)
@BLOCKS
def test_a_doubtful_code_is_kept_and_its_fix_spares_other_columns(name, real, doubtful, block_bytes):
    cells = [*real, *doubtful]
    text = f"{name},other\n" + "".join(f"{cell},{doubtful[0] + row % 30 - 15}\n" for row, cell in enumerate(cells))
    table = read(text, block_bytes=block_bytes)
    assert (values(table)[name], codes(table)) == (cells, ["maybe_missing_code"])
    fixed = read(text, **table.profiles[0].notices[0].fixes[0])
    assert ([profile.missing for profile in fixed.profiles], codes(fixed)) == ([len(doubtful), 0], [])


@pytest.mark.parametrize(
    "cells",
    [
        [*range(60, 100), *[99] * 20],  # capped
        [*range(49, 1000, 50)] * 5,
        [*CHILDREN, 9],
        [*range(20), 95],
        [3, 4, 5, 6, 8] * 12,
        [-2, -1, 1, 2] * 15,
        [-1, 0, 1] * 20,
        [*range(-10, 20), *[-20] * 5],
        [-14, -11, -7, -4, -2, *range(30)],
    ],
)
def test_real_values_are_left_in_peace(cells):
    _, found, table = column_of(cells)
    assert (found, codes(table)) == (cells, [])


def test_three_freezers_are_no_code_book():
    table = read("a,b,c\n" + "".join(f"{n},{n},{n}\n" for n in [*range(2, 26), *[-20] * 12]))
    assert [profile.missing for profile in table.profiles] == [0, 0, 0]


def test_a_doubtful_code_that_three_questions_share_is_a_code():
    seldom_five = [*[1, 2] * 27, 3, 3, 3, 4, 4, 5, 1, 1, 9]
    rows = (f"{n},{n},{n},{skewed}\n" for n, skewed in zip([*SCALE, 9, 9, 9], seldom_five, strict=True))
    assert [profile.missing for profile in read("a,b,c,d\n" + "".join(rows)).profiles] == [3, 3, 3, 1]


@pytest.mark.parametrize(
    "options",
    [{"missing_values": ["none"]}, {"missing_values": ["x=none"]}, {"known": [Column(name="x", type="number")]}],
)
def test_detection_can_be_stopped(options):
    assert column_of([*AGES, *[-999] * 5], **options)[0].missing == 0


def test_a_targets_fixes_name_every_code():
    cells = [*SCALE, 98, 99, 99]
    error = blanked_target_error(column_of(cells)[0].column, [])
    profiles = [column_of(cells, **fix)[0] for fix in error.fixes]
    assert [(profile.missing, profile.has_missing_codes) for profile in profiles] == [(3, False), (0, False)]


def test_given_codes_are_gaps_in_every_type():
    table = read("x,g,d\n-9.0,-9,-9\n1,a,2024-01-31\nrefused,refused,\n", missing_values=["-9,refused"])
    assert values(table) == {"x": [None, 1, None], "g": [None, "a", None], "d": [None, "2024-01-31", None]}


@pytest.mark.parametrize("given", [["a, b=8,9", "c=1"], ["A, B=8", "a, b=9", "C=1,7"]])
def test_codes_are_given_by_column(given):
    table = read('"a, b",c\n1,1\n8,8\n9,9\n', missing_values=given)
    assert values(table) == {"a, b": [1, None, None], "c": [None, 8, 9]}


@pytest.mark.parametrize("mark", [".a", ".Z", "*", "*****", "########", ": c", ": bu", "(NA)"])
@BLOCKS
def test_marks_keep_a_scale_numeric(mark, block_bytes):
    profile, cells, _ = column_of([*[mark] * 20, *SCALE], block_bytes=block_bytes)
    assert (cells, profile.ambiguity) == ([*[None] * 20, *SCALE], None)
    assert math.isnan(read_number(mark, profile.column))


@pytest.mark.parametrize(
    ("labels", "gaps"),
    [
        ("yes|no", "NA|n/a|NaN"),
        ("wt|het|null", ""),
        ("positive|negative|-", ""),
        ("*|**|ns|n.s.", ""),
        ("YES|NO", "NA"),
        ("TRUE", "NA"),
        ("是|否", "#N/A"),
        ("M|F", "NA"),
        ("low|mid|high", "NA"),
        ("low|mid|high|?", ""),
        ("NA|EU|APAC", ""),
        ("NA|Europe|Asia", "#N/A"),
        ("Na|K|Ca", ""),
        ("+|-|0", ""),
        ("+|-", "NA"),
        ("*|**|***", ""),
    ],
)
@pytest.mark.parametrize("block_bytes", [12, None])
def test_marks_among_labels(labels, gaps, block_bytes):
    labels, gaps = labels.split("|"), gaps.split("|") if gaps else []
    assert column_of([*labels, *gaps] * 9, block_bytes=block_bytes)[1] == [*labels, *[None] * len(gaps)] * 9


def test_a_label_that_became_a_gap_is_named_with_the_way_back():
    cells = ["yes", "no", "N/A"] * 9
    (notice,) = column_of(cells)[0].notices
    assert (notice.code, "'N/A'" in notice.message) == ("read_as_missing", True)
    assert column_of(cells, **notice.fixes[0])[1] == column_of(cells, missing_values=["none"])[1] == cells
