"""Delimiters, quotes, headers, and the rows around a table."""

import gzip

import pytest

from fitline.errors import FitlineError, UnreadableFile
from tests.read.helpers import codes, read, values

HOMES = {
    "city": ["Köln", "Bern", "Lyon", "Bern", "Köln", "Lyon"],
    "area": [50.5, 61.25, 72.0, 83.5, 94.75, 105.0],
    "price": [310.0, 420.0, 365.0, 540.0, 480.0, 515.0],
}
HEADER = "city,area,price\n"
LINES = [f"{city},{area},{price:.0f}\n" for city, area, price in zip(*HOMES.values(), strict=True)]
ROWS = "".join(LINES)
CLEAN = HEADER + ROWS

DIALECTS = {
    "carriage returns": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 3).rstrip(),
    "sep line": "\ufeffsep=;\r\n" + CLEAN.replace(",", ";"),
    "german excel": CLEAN.replace(",", ";").replace(".", ","),
    "aligned with spaces": CLEAN.replace(",", "  \t "),
    "full-width commas": CLEAN.replace(",", "，"),
    "spaces before quotes": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "rows end in a delimiter": HEADER + ROWS.replace("\n", ",\n"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "numpy header": "# " + CLEAN,
}
SURROUNDED = {
    "title with a comma": "Homes, 2024\n" + CLEAN,
    "padded details": "Report,Homes,\nExported,2024-01-31,\nRows,6,\n,,\n" + CLEAN,
    "details with colons": "Report:,Homes\nRows:,6\n" + CLEAN,
    "unit in the corner": "房价表,,\n,,单位：万元\n" + CLEAN,
    "comments": "# made by hand, mostly, today\n# v2\n" + HEADER + LINES[0] + "# checked, twice\n" + "".join(LINES[1:]),
    "code fence": f"```csv\n{CLEAN}```\n",
    "units": f"{HEADER},[m²],(EUR)\n{ROWS}",
    "dashes for units": f"{HEADER},-,-\n{ROWS}",
    "rule": f"{HEADER}----,----,-----\n{ROWS}\n(6 rows affected)\n",
    "blank under the header": f"{HEADER}\n   \n{ROWS}",
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "repeated header": HEADER + "".join(LINES[:3]) + "\n\ufeff" + HEADER + "".join(LINES[3:]),
    "total": f"{CLEAN}Total,467,2630\n",
    "total first": f"{HEADER}全国,467,2630\n{ROWS}",
    "total of one column": f"{CLEAN}Summe,,2630\n",
    "spaced chinese total": f"{CLEAN}合  计,467,2630\n注：数据来自统计局，仅供参考。\n",
    "total and average": f"{CLEAN}Total,467,2630\nAverage,77.8,438.3\n",
    "subtotals": f"{HEADER}{''.join(LINES[:3])}West Total,183.75,1095\n{''.join(LINES[3:])}East Total,283.25,1535\n"
    "Grand Total,467,2630\n",
    "footnotes with commas": f"{CLEAN}\nSource: registry, 2024, page 3, table 1\n* provisional\n",
    "statistics": f"{CLEAN}\nMin,50.5,310\nMax,105,540\nStd,20.6,90.2\n",
    "numbered notes": f"{CLEAN}注：1.按当年价格计算,仅供参考\n2.2004年以前执行旧标准\n",
    "long preamble": "# a setting, and its value\n" * 300 + CLEAN,
    "spaced total first": f"{HEADER}全  国,467,2630\n{ROWS}",
    "any label for a sum, first": f"{HEADER}Europa,467,2630\n{ROWS}",
    "any label for a sum, last": f"{CLEAN}全市,467,2630\n",
    "column numbers": f"{HEADER},(1),(2)\n{ROWS}",
    "caption and legend": f"{HEADER}GEO (Labels),,\n{ROWS},,\nSpecial value,,\n:,not available,\ne,estimated,\n",
    "footer of details": f"{CLEAN},,\nExported by,alice,\n",
}


@pytest.mark.parametrize("name", DIALECTS)
def test_every_dialect_gives_the_same_table(name):
    table = read(DIALECTS[name])
    assert (values(table), codes(table)) == (HOMES, [])


@pytest.mark.parametrize("name", SURROUNDED)
def test_rows_that_are_not_data_are_skipped_with_a_notice(name):
    table = read(SURROUNDED[name])
    assert (values(table), codes(table)) == (HOMES, ["rows_skipped"])


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("brand,y\nEsso,3\nShell,5\nTotal,4\n", 3),
        ("brand,y\nEsso,3\nShell,5\nTotal,8\nEsso,2\nShell,1\nTotal,9\nTotal,1\n", 7),
        ("name,y\nAda,3\nBo,5\nMax,5\n", 3),
        ("rating,y\ngood,3\npoor,1\ngood,4\naverage,2\n", 4),
        ("g,y\na,1\nb,2\n\nc,oops\n" + "a,3\n" * 9, 12),
        ("film,y\nAlien,3\nHeat,5\nTotal Recall,4\nUp,1\n", 4),
        ("tag,x,y\n#red,1,2\n#blue,,\n#red,2,3\n#blue,3,\n", 4),
        ("x,y\n1,2\n#N/A,\n3,4\n", 3),
        (CLEAN + "Oslo,,\n", 7),
        (HEADER + "Oslo,,\n" + ROWS, 7),
        (HEADER + "Oslo,NA,NA\n" + ROWS, 7),
        (HEADER + "Oslo,-,-\n" + ROWS, 7),
        ("op,y\n" + "Subtotal gastrectomy,3\nTotal gastrectomy,5\nNone,4\n" * 3, 9),
        ("op,y\n" + "Subtotal,3\nTotal,5\nPartial,4\n" * 3, 9),
        ("review,y\n好,1\n差,2\n价格太高不合计,3\n行,1\n", 4),
        ("review,y\ngood,1\nbad,1\nfine,3\nTotal waste of money,5\n", 4),
        ("g,x,y\na,1,2\nb,2,1\nc,3,5\nd,4,2\ne,10,70\n", 5),
        ("g,built,sold\na,1990,2000\nb,1985,2010\nc,2001,2004\n", 3),
        ("a,1990,2000,2010\nb,1951,1992,2003\nc,1960,1971,2015\n", 3),
        ("g,a,b\nx,(1),(5)\ny,2,3\nz,4,1\n", 3),
        ("g,a,b\nAverage,1,1\nAverage,5,1\nEsso,4,3\nShell,1,1\nAverage,10,2\nShell,4,2\nEsso,1,1\n", 7),
        ("size,y\nS,1\nM,2\nm,3\n", 3),
        ("x,y\n2020,2021\n5,3\n7,1\n", 3),
        ("review,y\nit works as it should,1\nbad,0\nthis one was never given a score by anyone,\n", 3),
    ],
)
def test_data_that_resembles_other_rows_is_kept(text, rows):
    assert read(text).rows == rows


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (
            ",Income,,Spending,\nplace,town,farm,town,farm\na,1,2,3,5\nb,2,3,4,7\n",
            "place|Income town|Income farm|Spending town|Spending farm",
        ),
        ("地区,收入,\n,城镇,农村\n北京,1,2\n上海,2,5\n", "地区|收入 城镇|收入 农村"),
        ("country,2021,2022\nPeru,1.5,2.5\nChad,3.5,1\n", "country|2021|2022"),
        ("country,1999,2000\nPeru,745,2666\nChad,37737,80488\n", "country|1999|2000"),
        (",Output,\ncountry,2021,2022\nPeru,1.5,2.5\nChad,3.5,1\n", "country|Output 2021|Output 2022"),
        (
            "Region,Pop,,GDP,\n,2020,2021,2020,2021\na,1,2,3,5\nb,2,3,4,7\n",
            "Region|Pop 2020|Pop 2021|GDP 2020|GDP 2021",
        ),
        ("Region,Pop,,\n,2019,2020,2021\na,1,2,5\nb,2,3,7\n", "Region|Pop 2019|Pop 2020|Pop 2021"),
        ("Shop,In,,Out,\n,1,2,1,2\na,1,2,3,5\nb,2,3,4,7\n", "Shop|In 1|In 2|Out 1|Out 2"),
        ("country,1990,2000,2015\nPeru,1.5,2.5,4\nChad,3.5,1,2\n", "country|1990|2000|2015"),
        ('"a" "y"\n"1" 2.5 3\n"2" 1.5 4\n"3" 0.5 9\n', "column_1|a|y"),
        ("地区,2021年,2022年\n北京,1.5,2.5\n上海,3.5,1\n", "地区|2021年|2022年"),
        ("shop,2024-01,2024-02\na,1.5,2.5\nb,3.5,1\n", "shop|2024-01|2024-02"),
        ("400,402,404,protein\n0.1,0.2,0.3,12\n0.2,0.1,0.5,14\n", "400|402|404|protein"),
        ("0,1,2\n0.5,0.1,3\n0.2,0.7,1\n", "0|1|2"),
        (",0,1\n0,0.5,0.1\n1,0.2,0.7\n", "column_1|0|1"),
        (
            "Price,Close,High\nTicker,A,A\nDate,,\n2024-01-02,1,2\n2024-01-03,2,3\n2024-01-04,2,5\n",
            "Date|Close A|High A",
        ),
        ("a,,,,y\n1,2,3,4,5\n2,2,1,4,7\n", "a|column_2|column_3|column_4|y"),
        ("x,x,,x_2\n1,2,3,4\n", "x|x_3|column_3|x_2"),
        ('"floor\narea",y\n1,2\n', "floor area|y"),
        ("# of rooms,y\n1,2\n3,5\n", "# of rooms|y"),
        ("Name,Survey\nDate,2024-01-31\n\nx,y\n1,2\n3,5\n4,4\n", "x|y"),
        ("Answers\n\ncolour,size\nred,S\nblue,M\n", "colour|size"),
        ("Heights\nx\n1.5\n2.5\n", "x"),
        ("1.5,2\n2.5,4\n3.5,7\n", "column_1|column_2"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "column_1|column_2|column_3"),
        ("red,S\nblue,M\nred,M\nblue,S\n", "column_1|column_2"),
        ("1,5;3,25\n2,5;4,75\n", "column_1|column_2"),
    ],
)
def test_column_names(text, names):
    table = read(text)
    assert "|".join(values(table)) == names
    assert ("no_header" in codes(table)) == names.startswith("column_1|column_2")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1,5\n2,25\n3\n", [1.5, 2.25, 3]),
        ("x\n1\n2\n", [1, 2]),
        ("x\ngood item, very nice\nbad item\n", ["good item, very nice", "bad item"]),
        ("x\n很好,很快\n太差\n", ["很好,很快", "太差"]),
        ("x\nNew York\nSan Jose\n", ["New York", "San Jose"]),
    ],
)
def test_a_single_column(text, expected):
    assert values(read(text)) == {"x": expected}


@pytest.mark.parametrize("block_bytes", [8, 30, None])
def test_quotes_and_line_numbers(block_bytes):
    text = 'Title\n\nitem,y\n5" disk,1\n"two\nlines, ""quoted""",2\n\n"a" b,3\n3" nail,4\n'
    table = read(text, block_bytes=block_bytes)
    assert values(table)["item"] == ['5" disk', 'two\nlines, "quoted"', "a b", '3" nail']
    assert [table.line_of(row) for row in range(4)] == [4, 5, 8, 9]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (CLEAN + "Oslo,1,234,5\n" + ROWS, 8, "more values"),
        ("x,y\n1,2,3\n2,4,5\n", 2, "more values"),
        (HEADER + '"Oslo,1,2\n' + ROWS, 2, "quotation mark"),
        (CLEAN + '"Oslo,1,2\n' + ROWS + '"Rome",1,2\n', 8, "quotation mark"),
        (CLEAN + '",1,2\n' + ROWS + '",1,2\n', 8, "quotation mark"),
    ],
)
def test_a_row_is_never_shifted_or_swallowed(text, line, words):
    with pytest.raises(UnreadableFile, match=words) as refusal:
        read(text)
    assert refusal.value.line == line


def test_a_stray_in_the_first_row_is_not_taken_for_a_name():
    assert read("g,y\na,oops\n" + "".join(f"b,{n}.5\n" for n in range(30))).profiles[1].ambiguity.line == 2


@pytest.mark.parametrize(
    "row",
    [
        "A0,None,None",
        "Oslo,unknown,None",
        "L0,high,low",
        "张三,缺考,免考",
        "North,trace,ND",
        "Id unknown (new),trace,lost (rain)",
    ],
)
def test_a_first_row_of_strays_is_not_taken_for_names(row):
    table = read(f"id,a,y\n{row}\n" + "".join(f"L{n},{n}.5,{n}.25\n" for n in range(1, 30)))
    assert (list(values(table)), table.profiles[1].ambiguity.line) == (["id", "a", "y"], 2)


@pytest.mark.parametrize("missing_values", [["缺考,免考"], ["a=缺考", "y=免考"]])
@pytest.mark.parametrize("label", ["张三", "", "2024-01-31"])
def test_missing_values_make_gaps_of_a_first_row_of_words(label, missing_values):
    rows = "".join(f"L{n},{n}.5,{n}.25\n" for n in range(5))
    columns = values(read(f"id,a,y\n{label},缺考,免考\n{rows}", missing_values=missing_values))
    assert columns["y"] == [None, 0.25, 1.25, 2.25, 3.25, 4.25]


@pytest.mark.parametrize(
    "header",
    [
        "who,height,y\nName,Height in cm,Weight\n",
        "who,a,y\nName,Size (cm),Weight\n",
        "who,a,y\nName,How tall?,Weight\n",
        "who,a,y\n,Size,Weight\n",
        "who,a,y\nName,Size,Weight\n,cm,kg\n",
    ],
)
def test_a_second_row_that_explains_the_names_joins_them(header):
    assert values(read(header + "".join(f"L{n},{n}.5,{n}\n" for n in range(5))))["y Weight"] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("first_cells", [["A", "B"], ["S7", "S12"], ["4", "23.5"]])
def test_a_row_that_is_commented_out_is_skipped(first_cells):
    one, other = first_cells
    table = read(f"g,x,y\n{one},1,2\n#{other},12,30\n# paused\n{other},2,5\n{one},3,4\n{other},4,9\n")
    assert (values(table)["y"], codes(table)) == ([2, 5, 4, 9], ["rows_skipped"])


@pytest.mark.parametrize("answers", [[1, 2, 1, 2], ["good", "bad", "good", "bad"]])
def test_a_text_that_starts_with_a_hash_is_data(answers):
    texts = ["nice day", "# metoo is trending", "#love it", "rain again"]
    rows = "".join(f"{text},{answer}\n" for text, answer in zip(texts, answers, strict=True))
    assert values(read("text,y\n" + rows))["text"] == texts


def test_column_numbers_that_a_spreadsheet_made_negative_are_skipped():
    assert values(read("g,a,b,y\n,-1,-2,-3\np,1,5,2\nq,4,2,7\n"))["a"] == [1, 4]


def test_a_total_among_rates_is_skipped_if_one_column_adds_up_and_else_reported():
    rows = "".join(f"L{n},{n},{n % 7}.5,{n % 5}.5,{n % 3}.5\n" for n in range(1, 21))
    assert read(f"g,n,a,b,y\nTotal,{20 * 21 // 2},3,2,1\n{rows}").rows == 20
    table = read(f"g,n,a,b,y\nTotal,10,3,2,1\n{rows}")
    assert (table.rows, codes(table), table.notices[0].line) == (21, ["possible_total"], 2)


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("gbk", "北京 上海 广州"),
        ("cp1252", "Köln München Düsseldorf"),
        ("cp1252", "Genève Besançon Orléans"),
        ("cp949", "서울 부산 대구"),
        ("cp1253", "Αθήνα Πάτρα Βόλος"),
        ("cp1254", "İstanbul Eskişehir Muğla Diyarbakır"),
    ],
)
def test_a_code_page_is_found_and_reported(encoding, labels):
    content = ("city,y\n" + "".join(f"{label},1\n" for label in labels.split())).encode(encoding)
    table = read(content)
    assert (values(table)["city"], codes(table)) == (labels.split(), [])
    assert content.decode(table.source.encoding) == content.decode(encoding)


def test_two_repeated_characters_are_enough_to_find_gbk():
    assert values(read(("sex,y\n" + "男,1.5\n女,2.5\n" * 20).encode("gbk")))["sex"] == ["男", "女"] * 20


def test_short_rows_are_padded_with_a_notice():
    table = read(HEADER + "Oslo,12\n" + ROWS)
    assert (values(table)["price"][0], codes(table)) == (None, ["short_rows"])


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        (b"", {}, "empty"),
        (" \n,,\n", {}, "empty"),
        ("x,y\n", {}, "no rows"),
        ("x,y\n,\n", {}, "no rows"),
        pytest.param(
            "x," * 999 + "y\n" + "1," * 999 + "2" + "\n" * 10**5 + "1", {}, "cells are absent", id="blank bomb"
        ),
        (bytes(range(256)) * 4, {}, "not a table"),
        (CLEAN.encode("utf-16-le").replace(b"\xf6", b"o"), {}, "encoding"),
        ('"x,y"\n"1,2"\n"3,5"\n', {}, "single cell"),
        ("<html><table><tr><td>1", {}, "web page"),
        ('[{"x": 1}]', {}, "JSON"),
        (gzip.compress(CLEAN.encode())[:-12], {}, "cut short"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "Line 2 is not utf-8"),
        (CLEAN, {"encoding": "klingon"}, "not an encoding"),
        (CLEAN, {"encoding": "hex"}, "not an encoding"),
        (CLEAN, {"delimiter": ";;"}, "one character"),
        (CLEAN, {"header_row": 99}, "no row of names"),
        (CLEAN, {"types": {"aera": "number"}}, "Did you mean 'area'"),
        (CLEAN, {"types": {"area": "colour"}}, "Use number"),
        (CLEAN, {"types": {"area": "%Y %Y"}}, "no date format"),
    ],
)
def test_refusals_name_their_cause(content, options, words):
    with pytest.raises(FitlineError, match=words):
        read(content, **options)
