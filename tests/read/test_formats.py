"""Workbooks, Parquet files, and the limits on what a file may unpack to."""

import gzip
import io
import re
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fitline.data.table import Column
from fitline.errors import InvalidOption, TooLarge, TooManyColumns, UnreadableFile
from fitline.options import TrainOptions
from fitline.read.formats import in_place
from fitline.read.formats.pieces import Piece
from fitline.read.grid import File, Limits
from fitline.workflows.inspect import inspect
from fitline.workflows.train import train
from tests.read.helpers import codes, read, values, workbook

ROWS = [["x", "y"], *([n, n * n] for n in range(8))]


def parquet(columns):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("block_bytes", [60, None])
def test_a_sheets_typed_cells(block_bytes):
    rows = [
        ["day", "at", "ok", "code", "amount", 2024],
        [date(2024, 1, 31), time(8, 30), True, 13800138000, 1.234, 1.5],
        [datetime(2024, 2, 1, 6), time(9), False, "007", "2,5", "#DIV/0!"],
        ["13/02/2024", None, True, 15, 3, 2.125],
    ]
    assert values(read(workbook({"Data": rows}), block_bytes=block_bytes)) == {
        "day": ["2024-01-31", "2024-02-01T06:00:00", "2024-02-13"],
        "at": ["08:30:00", "09:00:00", None],
        "ok": ["true", "false", "true"],
        "code": ["13800138000", "007", "15"],
        "amount": [1.234, 2.5, 3],
        "2024": [1.5, None, 2.125],
    }


def test_a_duration_keeps_its_fraction_of_a_second():
    seconds = [83.456, 84.5, 90, 90061.007]
    rows = [[timedelta(seconds=each), 1] for each in seconds]
    hours = values(read(workbook({"Laps": [["lap", "y"], *rows]})))["lap"]
    assert [3600 * each for each in hours] == pytest.approx(seconds, abs=1e-6)


def test_a_table_away_from_the_corner_keeps_its_row_numbers():
    rows = [[], [], [None, None, "Squares"], *([None, None, *row] for row in ROWS), [None, None, "Total", 140]]
    table = read(workbook({"Data": rows}))
    assert values(table) == {"x": list(range(8)), "y": [n * n for n in range(8)]}
    assert (table.source.header_row, table.line_of(0)) == (4, 5)


def test_a_cell_merged_down_a_column_fills_its_rows():
    rows = [["city", "y"], ["北京", 1], [None, 2], [None, 3], ["上海", 4], [None, 5]]
    table = read(workbook({"Data": rows}, lambda book: book["Data"].merge_cells("A2:A4")), block_bytes=30)
    assert values(table)["city"] == ["北京", "北京", "北京", "上海", None]


def test_the_first_sheet_with_a_table_is_read_unless_told():
    content = workbook({"Empty": [], "Cover": [["Read me"]], "Data": ROWS, "2": ROWS[:3], "More": ROWS[:4]})
    table = read(content)
    assert (table.source.sheet, codes(table)) == ("Data", ["other_sheets"])
    assert [read(content, sheet=sheet).source.sheet for sheet in ("more", "2", "3")] == ["More", "2", "Data"]
    with pytest.raises(InvalidOption, match="It has 'Empty', 'Cover'"):
        read(content, sheet="Final")


def test_hidden_rows_and_columns_are_read_and_mentioned():
    def hide(book):
        book["Data"].column_dimensions["B"].hidden = True
        for row in (1, 5, 6, 50):  # a title, two rows of data, and one past the end
            book["Data"].row_dimensions[row].hidden = True

    table = read(workbook({"Data": [["Squares"], *ROWS]}, hide))
    rows, columns, _ = table.notices
    assert table.rows == 8
    assert (rows.code, rows.count, rows.line) == ("hidden_rows", 2, 5)
    assert (columns.code, columns.columns) == ("hidden_columns", ["y"])


def with_saved_results(content, attribute, result):
    """The workbook with this result for every formula. openpyxl itself saves none."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(buffer, "w") as new:
        for name in old.namelist():
            saved = rb"%b>\1<v>%b</v>" % (attribute, result)
            new.writestr(name, re.sub(rb">(<f>[^<]*</f>)(?:<v ?/>|<v></v>)", saved, old.read(name)))
    return buffer.getvalue()


FORMULAS = workbook({"Data": [["x", "y"], *([n, f"=A{n + 2}*2"] for n in range(8))]})


@pytest.mark.parametrize("content", [FORMULAS, with_saved_results(FORMULAS, b"", b"0")], ids=["empty", "zeros"])
def test_formulas_with_no_saved_value_are_named(content):
    table = read(content)
    (notice,) = table.notices
    assert (notice.code, notice.columns, notice.line) == ("unsaved_formulas", ["y"], 2)


@pytest.mark.parametrize("target", ["y", "log(y)"])
def test_a_target_of_unsaved_formulas_is_refused_for_that_reason(target):
    with pytest.raises(UnreadableFile, match="no saved value"):
        train(read(FORMULAS), TrainOptions(target=target))


@pytest.mark.parametrize(("attribute", "result"), [(b"", b"14"), (b' t="str"', b"")], ids=["number", "empty text"])
def test_formulas_with_a_saved_value_need_no_notice(attribute, result):
    assert not read(with_saved_results(FORMULAS, attribute, result)).notices


def test_an_unsaved_total_needs_no_notice():
    table = read(workbook({"Data": [*ROWS, ["Total", "=SUM(B2:B9)"]]}))
    assert (table.rows, codes(table)) == (8, ["rows_skipped"])


def test_a_models_columns_pick_the_sheet_and_the_table():
    content = workbook({"Other": [["a", "b"], *ROWS[1:]], "Empty": [], "Form": [["x", "y"]], "New": ROWS[:3]})
    table = read(content, known=[Column(name="x", type="number"), Column(name="y", type="number")])
    assert (table.source.sheet, table.rows) == ("New", 2)


@pytest.mark.parametrize("cell", ["XFD1048576", "CV100000"])
def test_a_far_away_cell_is_refused(cell):
    with pytest.raises(UnreadableFile, match="far from the table"):
        read(workbook({"Data": ROWS}, lambda book: book["Data"].__setitem__(cell, 1)))


def test_a_far_away_cell_that_is_only_formatted_is_harmless():
    assert (
        read(workbook({"Data": ROWS}, lambda book: setattr(book["Data"]["CV100000"], "number_format", "0%"))).rows == 8
    )


def test_parquet_types():
    moments = pd.to_datetime(["2024-01-31 01:00", None]).tz_localize("Europe/Paris")
    table = read(
        parquet(
            {
                "price": [Decimal("1.234"), None],
                "at": pa.array(moments),
                "day": [date(2024, 1, 31), None],
                "ok": [True, None],
                "card": [110101199003071234, 110101199003071235],
                "city": pa.array(["Köln", ""]).dictionary_encode(),
                "x": [float("nan"), 0.1],
                "tags": [[1], []],
                "took": pa.array([5400, None], pa.duration("s")),
            }
        )
    )
    assert values(table) == {
        "price": [1.234, None],
        "at": ["2024-01-31T01:00:00", None],
        "day": ["2024-01-31", None],
        "ok": ["true", None],
        "card": ["110101199003071234", "110101199003071235"],
        "city": ["Köln", None],
        "x": [None, 0.1],
        "tags": [None, None],
        "took": [1.5, None],
    }
    assert codes(table) == ["nested_columns"]


@pytest.mark.parametrize("frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h", "min", "ms"])
def test_a_pandas_period_is_its_start(frequency):
    periods = pd.period_range("2020-01-15", periods=5, freq=frequency).insert(2, pd.NaT)
    found, expected = (read(pd.DataFrame({"p": p}).to_parquet()) for p in (periods, periods.start_time))
    assert values(found) == values(expected)


def shown_as(number_format, fractions):
    def edit(book):
        for cell in book["Data"]["B"][2:]:
            cell.number_format = number_format

    return workbook({"Data": [[], [None, "x", "y"], *([None, fraction, 1] for fraction in fractions)]}, edit)


@pytest.mark.parametrize("number_format", ["0%", "0.00%", "0.0%;[Red]-0.0%"])
def test_a_percentage_in_a_sheet_reads_as_in_csv(number_format):
    sheet = read(shown_as(number_format, [0.07, 0.01234, 1, None, -0.5]))
    text = read("x,y\n7%,1\n1.2340%,1\n100%,1\n,1\n-50%,1\n")
    assert (values(sheet), sheet.profiles) == (values(text), text.profiles)


@pytest.mark.parametrize("number_format", ['0"%"', "0\\%", "0.00"])
def test_a_percent_sign_that_is_only_text_does_not_multiply(number_format):
    assert values(read(shown_as(number_format, [7, 12])))["x"] == [7, 12]


def test_percentages_and_fractions_are_never_confused():
    percent, bare = [Column(name="x", type="number", unit="%")], [Column(name="x", type="number")]
    fractions = shown_as("General", [0.12, 0.3])
    error = read(fractions, known=percent).profiles[0].ambiguity
    assert (error.line, read(fractions, known=percent, **error.fixes[0]).profiles[0].ambiguity) == (3, None)
    assert read(shown_as("General", [12, 30]), known=percent).profiles[0].ambiguity is None
    assert read("x,y\n12%,1\n0.3,1\n", known=percent).profiles[0].ambiguity.line == 3
    error = read("x,y\n12%,1\n", known=bare).profiles[0].ambiguity
    assert ("0.12" in error.detail, error.fixes) == (True, [])


def test_a_pandas_index_is_not_taken_for_the_last_column():
    table = read(pd.DataFrame({"x": [1.5, 2.5, 4], "y": [3, 5, 9]}, index=[7, 2, 4]).to_parquet())
    assert [(p.column.name, p.identifier) for p in table.profiles] == [("column_1", True), ("x", False), ("y", False)]


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(b"x,y\n" + b"1,2\n" * 10**6),
        workbook({"Data": [[f"{n}" + "word " * 6000] for n in range(50)]}),
        parquet({"x": pa.repeat(1, 10**6)}),
        parquet({"x": pa.DictionaryArray.from_arrays([0] * 1000, ["word " * 6000])}),
    ],
    ids=["gzip", "xlsx", "parquet cells", "parquet text"],
)
def test_the_size_limit_applies_after_unpacking(content):
    assert len(content) < 2**20
    with pytest.raises(TooLarge, match="limit of 1 MB"):
        read(content, limits=Limits(max_bytes=2**20))


@pytest.mark.parametrize("content", ["x,y\n1,2\n", workbook({"Data": ROWS}), parquet({"x": [1], "y": [2]})], ids=type)
def test_the_column_limit(content):
    with pytest.raises(TooManyColumns):
        read(content, limits=Limits(max_columns=1))


def test_a_zipped_table_is_named():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("homes.csv", "x,y\n1,2\n")
    with pytest.raises(UnreadableFile, match=r"zip archive of 'homes\.csv'"):
        read(buffer.getvalue())


def test_inspecting_shows_the_reading_and_its_doubts(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("id;day;x\n" + "".join(f"{n};{n}/02/2024;{n},5\n" for n in range(1, 13)))
    found = inspect(File(path, "t.csv"), limits=Limits(block_bytes=50))
    assert (found.source.filename, found.source.delimiter, found.rows.read) == ("t.csv", ";", 12)
    assert [(c.type, c.identifier) for c in found.columns] == [("number", True), ("date", False), ("number", False)]
    assert [row["x"] for row in found.preview] == [n + 0.5 for n in range(1, 11)]
    assert [(notice.code, len(notice.fixes)) for notice in found.notices] == [("ambiguous_date", 2)]


@pytest.mark.parametrize(("mark", "end"), [(".", "\n"), (",", "\r\n")])
def test_numbers_are_cast_in_place_as_python_would_read_them(mark, end, monkeypatch):
    monkeypatch.setattr(in_place, "TILE", 100)
    rows = [[repr(row / 7), str(row - 9), "NA" if row % 5 else "0.25", "Süd" if row % 3 else ""] for row in range(40)]
    cells = [[cell.replace(".", mark) for cell in row] for row in rows]
    piece = Piece("".join(";".join(row) + end for row in cells).encode(), 1, len(rows))

    columns = in_place.split_in_place(piece, ";", 4, in_place.NumberColumns.shown_by(cells[:16], as_written=()))

    expected = [[float(a), float(b), None if c == "NA" else float(c), d or None] for a, b, c, d in rows]
    assert [list(row) for row in zip(*(column.to_pylist() for column in columns), strict=True)] == expected


@pytest.mark.parametrize(
    "line", ["007;1,5", "1,000;1,5", "3;1.500", "3;high", "3", "3;1,5;9", '"3";1,5', "3;1,5\r4;2,5"]
)
def test_a_cell_that_needs_a_closer_look_is_not_cast_in_place(line):
    columns = in_place.NumberColumns.shown_by([["3", "0,5"]], as_written=())
    assert in_place.split_in_place(Piece(b"3;0,5\n", 1, 1), ";", 2, columns)
    text = f"3;0,5\n{line}\n".encode()
    assert in_place.split_in_place(Piece(text, 1, len(text.splitlines())), ";", 2, columns) is None
