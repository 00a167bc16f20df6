"""The layouts of statistics offices, loggers, survey tools, banks and printed listings, with made-up figures."""

import pandas as pd
import pytest

from fitline.errors import UnreadableFile
from tests.read.helpers import read, values

COUNT = 24
Y = [row * 7 % 11 + 0.5 for row in range(COUNT)]
NAMES = ["Mazda RX4", "Valiant", "Fiat Panda"]


def rows(line):
    """The lines of data: `line` is given each row's number from 1, and its y."""
    return "".join(line(number, y) + "\n" for number, y in enumerate(Y, 1))


SHOPS = "region,ads,y\n" + rows(lambda n, y: f"R{n % 3},{n},{y}")
SPACED = "t load y\n" + rows(lambda n, y: f"{n} {n % 7} {y}")

# Each file, with the names that it should give. Its last column is Y.
EXPORTS = {
    "sentence above the names": ("Sales by region, monthly, in euros\n" + SHOPS, "region|ads|y"),
    "longer sentence": ("This lists sales, ads, regions, and more, by month\n" + SHOPS, "region|ads|y"),
    "marked note": ("Note: figures are rounded, See annex, Page three\n" + SHOPS, "region|ads|y"),
    "export details": ("Exported,2024-01-31,Anna\n" + SHOPS, "region|ads|y"),
    "wide title and a blank": ("Prepared by Anna,Finance,Internal\n\n" + SHOPS, "region|ads|y"),
    "comment above spaced numbers": ("# logger 7, north field\n" + SPACED, "t|load|y"),
    "other comment marks": ("% logger, v2\n// a; b\n" + SPACED, "t|load|y"),
    "title above spaced numbers": ("Logger 7, north field\n" + SPACED, "t|load|y"),
    "comment among spaced numbers": (SPACED.replace("\n9 ", "\n# paused for 5 min\n9 "), "t|load|y"),
    "names in a comment": ("# CO2\n#\n# year   y\n" + rows(lambda n, y: f"  {1990 + n} {y:4}"), "year|y"),
    "series notes": (
        'Series export,\n,\nRENT01,"Average rent, monthly"\n,\nFrequency: monthly,\nperiod,RENT01\n'
        + rows(lambda n, y: f"{1990 + n}-01-01,{y}"),
        "period|RENT01",
    ),
    "a series described row by row": (
        "Title,Prices\nCode,D7\nDataset,MM23\nUnit,%\nRelease date,17-01-2024\nImportant notes,\n"
        + rows(lambda n, y: f"{1990 + n},{y}"),
        "Title Code|Prices D7",
    ),
    "long block of settings": (
        "-BEGIN HEADER-\n" + "T2M   Temperature at 2 metres\n" * 28 + "-END HEADER-\n" + SHOPS,
        "region|ads|y",
    ),
    "logger with four header rows": (
        "TOA5,North,CR1000,1234,Std.32,met.CR1,5678,Hourly\nTIMESTAMP,RECORD,BattV,AirT\nTS,RN,Volts,Deg C\n,,Smp,Avg\n"
        + rows(lambda n, y: f"2024-01-{n:02} 10:00:00,{n},12.{n},{y}"),
        "TIMESTAMP|RECORD|BattV|AirT",
    ),
    "row of formats": (
        "# river gauge, daily\n#\n" * 150 + "agency\tday\tflow\n5s\t20d\t14n\n"
        + rows(lambda n, y: f"GS\t2024-01-{n:02}\t{y}"),
        "agency|day|flow",
    ),
    "bank statement": (
        "Description,,Summary Amt.\nBeginning balance,,1000.00\nEnding balance,,1300.00\n\nDate,Text,Amount,Balance\n"
        + rows(lambda n, y: f"2024-01-{n:02},Shop {n % 3},{n},{y}"),
        "Date|Text|Amount|Balance",
    ),
    "footer under a rule": (
        "交易明细\n交易号,时间,状态,金额\n" + rows(lambda n, y: f"T{n},2024-01-{n:02},成功,{y}")
        + "----------\n共24笔记录\n已收入:1笔,5.00元\n",
        "交易号|时间|状态|金额",
    ),
    "yearbook with three rows of names": (
        "2-1 人口,,,,\n地区,城镇,,乡村,\n,户籍,,户籍,\n,男,女,男,女\n"
        + rows(lambda n, y: f"省{n},{n},{n % 5},{n % 7},{y}"),
        "地区|城镇 户籍 男|城镇 户籍 女|乡村 户籍 男|乡村 户籍 女",
    ),
    "survey with answer choices": (
        "Respondent ID,Which do you use?,,Hours?\n,Bus,Car,Open-Ended Response\n"
        + rows(lambda n, y: f"{1180 + n},{'Bus' * (n % 2)},{'Car' * (n % 3 > 0)},{y}"),
        "Respondent ID|Which do you use? Bus|Which do you use? Car|Hours?",
    ),
    "survey with questions": (
        "ResponseId,Q1,Q2\nResponse,Do you cycle?,Age\n" + rows(lambda n, y: f"R_{n}x,{['Yes', 'No'][n % 2]},{y}"),
        "ResponseId Response|Q1 Do you cycle?|Q2 Age",
    ),
    "R data frame": (
        "              cyl    y\n" + rows(lambda n, y: f"{NAMES[n % 3]:13} {n:3} {y:4}"),
        "column_1|cyl|y",
    ),
    "pandas data frame": (
        pd.DataFrame({"city": ["New York", "Rome"] * 12, "floor area": range(COUNT), "y": Y}).to_string(),
        "column_1|city|floor area|y",
    ),
    "Stata listing": (
        "     +-------------------------+\n     | make        price     y |\n     |-------------------------|\n"
        + rows(lambda n, y: f"{n:3}. | {NAMES[n % 3]:10} {3000 + n:6,} {y:5} |")
        + "     +-------------------------+\n",
        "column_1|make|price|y",
    ),
    "SPSS listing": (
        "  id  age      y\n\n" + rows(lambda n, y: f"{n:4} {n + 20:4} {y:6}")
        + "\n\nNumber of cases read:  24    Number of cases listed:  24\n",
        "id|age|y",
    ),
    "database console": (
        "name       qty         y\n---------- ----------- ------\n"
        + rows(lambda n, y: f"{NAMES[n % 3]:10} {n:11} {y:6}") + "\n(24 rows affected)\n",
        "name|qty|y",
    ),
    "psql": (" id | g |  y\n----+---+-----\n" + rows(lambda n, y: f" {n:2} | a | {y}") + "(24 rows)\n", "id|g|y"),
    "weather station": (
        "Oxford\nLocation: 450900E 207200N, 63 metres\nEstimated data is marked with a star after the value.\n"
        "   yyyy  mm    tmax\n               degC\n" + rows(lambda n, y: f"   {1990 + n}  {n % 12 + 1:2} {y:7}"),
        "yyyy|mm|tmax",
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_its_names_and_rows(name):
    content, names = EXPORTS[name]
    table = read(content)
    columns = values(table)
    assert "|".join(columns) == names
    assert list(columns.values())[-1] == Y
    assert not any(profile.ambiguity for profile in table.profiles)


ANSWERS = rows(lambda n, y: f"{1180 + n},{['Yes', 'No'][n % 2]},{['Town', 'Country'][n % 3 > 0]}")


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Id,Cycle?,Home?\n,Response,Response\n", "Id|Cycle?|Home?"),
        ("Id,About you,\n,Cycling,Home\n", "Id|About you Cycling|About you Home"),
        ("V1,Q1,Q2\nId,Do you cycle?,Where?\n", "V1 Id|Q1 Do you cycle?|Q2 Where?"),
        ('V1,Q1,Q2\n,a,b\n"{""ImportId"":""id""}","{""ImportId"":""QID1""}",x\n', "V1|Q1 a|Q2 b"),
    ],
)
def test_a_second_header_row_above_labels_is_not_data(header, names):
    table = read(header + ANSWERS)
    assert ("|".join(values(table)), table.rows) == (names, COUNT)


def test_a_note_wider_than_the_table_is_not_part_of_its_names():
    table = read("Finance,Internal,Draft,Anna,Spring\n" + SHOPS.replace("\n", ",,\n"))
    assert list(values(table))[:3] == ["region", "ads", "y"]


def test_a_rare_label_in_the_first_row_is_data():
    assert read("Id,Cycle?,Home?\n,Maybe,Town\n" + ANSWERS).rows == COUNT + 1


@pytest.mark.parametrize("block_bytes", [200, None])
@pytest.mark.parametrize("blank_column", [0, 1, 2])
@pytest.mark.parametrize("first_blank", [0, 3, 250])
@pytest.mark.parametrize("form", ["{:>6}{:>6}{:>6}", "{:<6}{:<6}{:<6}", "{} {} {}"], ids=["right", "left", "single"])
def test_a_blank_among_spaces_shifts_nothing(form, first_blank, blank_column, block_bytes):
    table = [[row * 3, row * 7 % 11, row + 5] for row in range(300)]
    for row in table[first_blank::8]:
        row[blank_column] = None
    lines = [form.format(*("" if cell is None else cell for cell in row)) for row in [["a", "b", "c"], *table]]
    columns = values(read("\n".join(lines), block_bytes=block_bytes))
    assert list(columns) == ["a", "b", "c"]
    assert list(map(list, zip(*columns.values(), strict=True))) == table


@pytest.mark.parametrize("by_screen_width", [False, True])
def test_chinese_cells_line_up_by_characters_or_by_screen_width(by_screen_width):
    cities = ["北京", "哈尔滨", "乌鲁木齐"] * 8
    ages = [None if row % 5 == 1 else row + 0.5 for row in range(COUNT)]
    frame = pd.DataFrame({"城市": cities, "房龄": pd.Series(ages, dtype=float), "价格": Y})
    with pd.option_context("display.unicode.east_asian_width", by_screen_width):
        content = frame.to_string(index=False, na_rep="")
    assert values(read(content)) == {"城市": cities, "房龄": ages, "价格": Y}


def test_a_blank_that_cannot_be_placed_is_refused():
    content = "a  b  c\n" + "".join(f"{n**3}  {n}  {n * n}\n" for n in range(30)) + "5    7\n"
    with pytest.raises(UnreadableFile, match="Line 32 has too few values"):
        read(content)


def test_sentences_with_numbers_stay_one_column():
    assert list(values(read("text\n" + rows(lambda n, y: f"I bought {n} of  them" + " again" * (n % 4))))) == ["text"]
