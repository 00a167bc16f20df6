"""Scoring a file. The model is y = 1 + 2x + 10 for Köln, exactly, so every answer is known."""

import csv
import io

import pandas as pd
import pytest

from fitline.errors import FitlineError
from fitline.model.prediction import PredictOptions
from fitline.options import ReadOptions, TrainOptions
from fitline.read.grid import File, Limits
from fitline.workflows.score import score_file
from fitline.workflows.train import train
from tests.read.helpers import read, workbook

CITIES = ["Köln", "Bern"]


@pytest.fixture(scope="module")
def linear():
    rows = "".join(f"{x},{city},{1 + 2 * x + 10 * (city == 'Köln')}\n" for x in range(-5, 6) for city in CITIES)
    return train(read("x,city,y\n" + rows), TrainOptions()).model


@pytest.fixture(scope="module")
def line():
    """y = 10 + 2x, and a gap is filled with the median, 5."""
    return train(read("x,y\n" + "".join(f"{x},{10 + 2 * x}\n" for x in range(11))), TrainOptions()).model


@pytest.fixture
def score(tmp_path):
    def run(model, content, block_bytes=2**22, missing_values=None, **options):
        (tmp_path / "in").write_bytes(content.encode() if isinstance(content, str) else content)
        limits = Limits(block_bytes=block_bytes)
        reading = ReadOptions(missing_values=missing_values)
        score_file(model, File(tmp_path / "in"), reading, tmp_path / "out", limits=limits, **options)
        text = (tmp_path / "out").read_bytes().decode()
        assert text[0] == "\ufeff"
        names, *rows = csv.reader(io.StringIO(text[1:], newline=""))
        return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))

    return run


@pytest.mark.parametrize("block_bytes", [12, 2**22])
def test_cells_are_echoed_as_written_beside_their_answers(linear, score, block_bytes):
    text = "New rows\n\nref;City;X\n007;Köln;1,50\n8;Bern;-2\n\n9;Oslo;90\n10;Bern;\n"
    scored = score(linear, text, block_bytes)
    assert list(scored) == ["ref", "City", "X", "prediction", "notices"]
    assert (scored["ref"], scored["X"]) == (["007", "8", "9", "10"], ["1,50", "-2", "90", ""])
    assert list(map(float, scored["prediction"])) == pytest.approx([14, -3, 186, 1])
    assert scored["notices"] == ["", "", "extrapolation unseen_category", "missing_filled"]


def test_a_workbook_with_chosen_columns_and_intervals(linear, score):
    content = workbook({"New": [["phone", "prediction", "x", "city"], [13800138000, "old", 1.5, "Bern"]]})
    scored = score(linear, content, keep=["prediction,PHONE"], asked=PredictOptions(interval=0.9))
    assert list(scored) == ["prediction (input)", "phone", "prediction", "lower", "upper", "notices"]
    assert (scored["phone"], float(scored["lower"][0])) == (["13800138000"], pytest.approx(4))


@pytest.mark.parametrize(
    "text",
    [
        "city,x\nBern,10\nBern,12\nTotal,50\n",
        "city,x\nBern,10\nBern,12\nKöln,11\nAverage,11\n",
        "x,city\n1,Bern\n2,Bern\n3,Total waste of money\n",
        "x,city\n1,Bern\n2,Bern\n3,Overall good\n4,Bern\n",
        "x,city\n1,Bern\n2,价格太高不合计\n3,Subtotal\n",
        "city,x,k\nA,1,2\nA,1,2\nShell,,\n",
        "city,x,k\nA,1,2\nB,1,2\nA,1,2\nB,1,2\n\nShell,,\n",
        "city,x\nBern,1\n# one,2\nBern,3\nKöln,4\n",
        "city,x,k\n" + "Bern,1,2\n" * 9 + "Schweiz,9,18\n",
    ],
)
def test_a_row_that_could_be_data_is_scored(linear, score, text):
    assert len(score(linear, text)["prediction"]) == len(text.strip().replace("\n\n", "\n").splitlines()) - 1


@pytest.mark.parametrize("gap", ["N/A", "n/a", "#N/A", "NA", "-", "---", "?", '""'])
@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("form", ["{}", "Ada,{}", "{},Ada"])
def test_a_gap_in_any_row_gets_its_answer(line, score, form, place, gap):
    cells, answers = ["1", "2"], [12, 14]
    cells.insert(place, gap)
    answers.insert(place, 20)
    text = "".join(form.format(cell) + "\n" for cell in cells)
    scored = score(line, form.format("x").replace("Ada", "name") + "\n" + text)
    assert list(map(float, scored["prediction"])) == pytest.approx(answers)


@pytest.mark.parametrize(
    ("content", "answers"),
    [
        ("x\n1\n\n\n3\n", [12, 20, 20, 16]),
        ("x\n\n2\n3\n", [20, 14, 16]),
        ("x\n1\n2\n\n\n", [12, 14]),
        ("x\r\r\n1\r\r\n2\r\r\n", [12, 14]),
        ("Staff\n\nx\n1\n\n3\n\nSource: HR\n", [12, 20, 16]),
        (workbook({"New": [["x"], [1], [None], [3]]}), [12, 20, 16]),
    ],
    ids=["between", "first", "after the end", "double spacing", "before a note", "workbook"],
)
def test_blank_lines_in_one_column_are_gaps(line, score, content, answers):
    assert list(map(float, score(line, content)["prediction"])) == pytest.approx(answers)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("name,x,a,b\nAl,,high,low\nBo,2,1,1\nCy,3,1,2\n", ["Al", "Bo", "Cy"]),
        ("name,x,weight\nAl,,kg\nBo,2,1\n", ["Al", "Bo"]),
        ("name,x,a,b\nAl,1,2,3\nBo,1,2,3\n\nCy,,late,sick\nDi,4,1,1\n", ["Al", "Bo", "Cy", "Di"]),
        ("name,x\n1,2\nnew,\n2,3\n", ["1", "new", "2"]),
        ("name,x\nAl,1\nBo,2\nCy,3\n,6\n", ["Al", "Bo", "Cy", ""]),
        ("name,x\nAl,1\nSecond site,\nname,x\nBo,900\n", ["Al", "Bo"]),
        ("a,b,c\n1,2,3\n4,5,6\n\nname,x\nAl,1\nBo,2\n", ["Al", "Bo"]),
        ("x,years of service\n\nname,x\nAl,1\nBo,2\n", ["Al", "Bo"]),
        ("name,x\nAl,1\nBo,2\n\nName,count\nA,1\n", ["Al", "Bo"]),
    ],
)
def test_the_models_columns_settle_which_rows_are_scored(line, score, text, names):
    assert score(line, text)["name"] == names


@pytest.mark.parametrize("above", ["", "Al,1,1\nBo,2,1\n", "Al,1,1\nBo,2,1\n\n", "Al,1,1\nBo,2,1\n\nClass B,,\n"])
@pytest.mark.parametrize("row", ["Tom,absent,sick", "张三,缺考,免考", "Tom,why?,sick"])
def test_a_row_of_words_is_refused_or_answered_and_costs_no_other_row(line, score, above, row):
    text = f"name,x,z\n{above}{row}\nCy,3,1\nDi,4,2\n"
    name, *words = row.split(",")
    with pytest.raises(FitlineError) as refusal:
        score(line, text)
    assert (refusal.value.code, refusal.value.line) == ("unreadable_value", above.count("\n") + 2)
    scored = score(line, text, missing_values=words)
    assert scored["name"][-3:] == [name, "Cy", "Di"]
    assert list(map(float, scored["prediction"][-3:])) == pytest.approx([20, 16, 18])


@pytest.mark.parametrize("block_bytes", [8, 2**22])
@pytest.mark.parametrize(
    ("content", "answers"),
    [
        ("x,z\n1,1\n,\n3,1\n", [12, 20, 16]),
        ("x,z\n,\n1,1\n,\n,\n3,1\n", [20, 12, 20, 20, 16]),
        ("x,z\n1,1\n\n3,1\n", [12, 16]),
        (workbook({"New": [["x", "z"], [1, 1], [], [3, 1]]}), [12, 20, 16]),
    ],
    ids=["between", "first and twice", "an empty line", "workbook"],
)
def test_a_row_of_empty_cells_among_data_keeps_its_place(line, score, content, answers, block_bytes):
    assert list(map(float, score(line, content, block_bytes)["prediction"])) == pytest.approx(answers)


@pytest.mark.parametrize("ending", [",\n,\n", ",\nSource: HR,\n", ",\nx,z\n"])
def test_a_row_of_empty_cells_after_the_data_is_not_scored(line, score, ending):
    assert score(line, "x,z\n1,1\n2,1\n3,1\n" + ending)["x"] == ["1", "2", "3"]


def test_a_models_names_find_the_header_among_labels(score):
    model = train(read("city,y\n" + "Bern,1.5\nKöln,2.5\n" * 5), TrainOptions()).model
    assert score(model, "Report,Spring\nname,city\nAl,Bern\nBo,Köln\n")["name"] == ["Al", "Bo"]
    assert score(model, "city\nBern\nBern\n")["city"] == ["Bern", "Bern"]


def test_the_sheet_with_the_models_columns_is_scored_and_reported(line, tmp_path):
    sheets = {"Summary": [["team", "count"], *[["a", 4]] * 9], "New": [["Staff"], ["name", "x"], ["Al", 1], ["Bo", 2]]}
    (tmp_path / "in").write_bytes(workbook(sheets))
    scored = score_file(line, File(tmp_path / "in"), ReadOptions(), tmp_path / "out")
    assert (scored.sheet, scored.rows_scored, scored.rows_skipped) == ("New", 2, 1)


def test_unsaved_formulas_are_not_scored_as_gaps(line, score):
    with pytest.raises(FitlineError, match="no saved value"):
        score(line, workbook({"New": [["name", "x"], ["Al", "=1+1"], ["Bo", "=2+2"]]}))


def test_a_rows_weight_sets_its_interval(score):
    rows = "".join(f"{x},{1 + x % 3},{2 * x + x * x % 5}\n" for x in range(30))
    model = train(read("x,w,y\n" + rows), TrainOptions(weights="w")).model

    def widths(text):
        scored = score(model, text, asked=PredictOptions(interval=0.9))
        return [float(upper) - float(lower) for lower, upper in zip(scored["lower"], scored["upper"], strict=True)]

    light, mean, heavy = widths("w,x\n1,9\n2,9\n8,9\n")
    assert light > mean > heavy
    assert widths("x\n9\n") == pytest.approx([mean])


def test_a_proven_total_and_a_footnote_are_not_scored(linear, score):
    text = "city,x\n" + "Bern,2\n" * 12 + "Total,24\n\nSource: registry\n"
    assert score(linear, text)["city"] == ["Bern"] * 12


def test_a_code_fence_is_not_scored(linear, score):
    assert score(linear, "```csv\ncity,x\nBern,1\nKöln,2\n```\n")["city"] == ["Bern", "Köln"]


def test_a_boolean_is_0_or_1_for_a_number(linear, score):
    content = workbook({"New": [["x", "city"], [True, "Bern"], [False, "Bern"]]})
    assert list(map(float, score(linear, content)["prediction"])) == pytest.approx([3, 1])


def test_no_cell_can_run_as_a_formula(score):
    rows = "".join(f"{x},{'=up' if x + (x % 3 - 1) * 2 > 0 else 'down'}\n" for x in range(-9, 10))
    model = train(read("x,y\n" + rows), TrainOptions()).model
    formulas = ["=1+1", "+A1", "-1+2", "@SUM(A1)", " =1", "\t1", "＝1", "-inf"]
    harmless = ["-1.5", "+3", "-1,5 €", "-12%", "-", "a;=b", 'say "hi",\ntwice', "北京"]
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([["=note", "x"], *([cell, 9] for cell in formulas + harmless)])
    scored = score(model, text.getvalue())
    assert list(scored) == ["'=note", "x", "prediction", "probability_=up", "probability_down", "notices"]
    assert scored["'=note"] == ["'" + cell for cell in formulas] + harmless
    assert set(scored["prediction"]) == {"'=up"}


@pytest.mark.parametrize(
    ("text", "options", "code", "words"),
    [
        ("x\n1\n", {}, "missing_column", "needs 'city'"),
        ("x,city\n", {}, "unreadable_file", "no rows"),
        ("x,city\n1,Bern\n", {"keep": ["town"]}, "unknown_column", "keep names 'town'"),
        ("x,city\n" + "1,Bern\n" * 50 + "oops,Bern\n1,Bern\n", {}, "unreadable_value", "line 52 has 'oops'"),
        ("x,city\n" + "1,Bern\n" * 50 + "1,Oslo\n", {"asked": PredictOptions(strict=True)}, "strict", "52"),
    ],
)
def test_refusals(linear, score, text, options, code, words):
    with pytest.raises(FitlineError, match=words) as refusal:
        score(linear, text, 40, **options)
    assert refusal.value.code == code


@pytest.mark.parametrize(
    ("text", "delimiter", "decimal"),
    [
        ("x;note\n1,5;a\n2;b|c\n", ";", ","),
        ("x;note\n1.5;a\n2;b|c\n", ";", "."),
        ("x;note\n1;a\n2;b|c\n", ";", ","),
        ("x\tcost\tnote\n1\t7,25\ta\n2\t8\tb|c\n", "\t", ","),
        ('x|note\n1.5|a\n2|"b|c"\n', "|", "."),
        ('x,note\n"1,5",a\n2,b|c\n', ",", ","),
    ],
)
def test_a_file_can_come_back_in_its_own_marks(line, tmp_path, text, delimiter, decimal):
    (tmp_path / "in").write_text(text)
    for name, keep_format in ("own", True), ("plain", False):
        score_file(line, File(tmp_path / "in"), ReadOptions(), tmp_path / name, keep_format=keep_format)
    own = pd.read_csv(tmp_path / "own", sep=delimiter, decimal=decimal)
    assert list(own.prediction) == list(pd.read_csv(tmp_path / "plain").prediction)
    assert list(own.note) == ["a", "b|c"]
