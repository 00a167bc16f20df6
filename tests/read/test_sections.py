"""Second tables, sections of one table, and rows that sum up others."""

import random
import statistics

import pytest

from fitline.errors import FitlineError, UnreadableFile
from tests.read.helpers import codes, read, values, workbook

REGIONS = ["North", "South", "East", "West"]
HEADER = "region,ads,sales\n"


def shops(count, seed=0):
    rng = random.Random(seed)
    return [[REGIONS[row % 4], rng.randint(1, 40), rng.randint(100, 400)] for row in range(count)]


def text(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


SHOPS = shops(40)
CLEAN = HEADER + text(SHOPS)
SUMS = [[region, *(sum(row[at] for row in SHOPS if row[0] == region) for at in (1, 2))] for region in REGIONS]
MEANS = [[region, ads / 10, round(sales / 10)] for region, ads, sales in SUMS]
OPENINGS = [
    blank + title + names
    for blank in ("", "\n", ",,\n")
    for title in ("", "Summary,,\n", "Northern lights\n")
    for names in ("", HEADER, "group,spend,revenue\n")
    if blank or title or names
]


@pytest.mark.parametrize("rows", [SUMS, MEANS], ids=["sums", "means"])
@pytest.mark.parametrize("opening", OPENINGS)
def test_a_summary_is_left_out_however_it_opens(opening, rows):
    assert values(read(CLEAN + opening + text(rows))) == values(read(CLEAN))


@pytest.mark.parametrize(
    "second",
    [
        "\nregion,total\nNorth,5\nSouth,7\n",
        "region,total\nNorth,5\nSouth,7\n",
        "\nstatistic,a,b,c,d\nn,5,1,2,3\nskew,7,1,2,3\n",
        "\nVariable,Meaning,Unit\nads,Money spent,euros\nsales,Units sold,pieces\n",
        f"\nTotals by quarter\n{HEADER}Q1,550,2600\nQ2,700,1500\n",
        "\nArea,2022,2023\nTown,12,130\nFarm,14,133\n",
        "\nHeadcount\n地区,2023年,2022年\nNorth,12,130\nNorth,14,133\n",
    ],
)
def test_a_smaller_table_below_is_left_out_and_named(second):
    table = read(CLEAN + second)
    assert (values(table), codes(table)) == (values(read(CLEAN)), ["rows_skipped", "other_table"])


def test_a_wider_table_below_is_left_out_of_a_sheet():
    wider = [[], ["team", "a", "b", "c"], ["red", 4, 120, 1], ["blue", 5, 130, 2]]
    assert read(workbook({"Data": [["region", "ads", "sales"], *SHOPS, *wider]})).rows == 40


def test_the_notice_leads_to_the_other_table():
    content = workbook({"Data": [["region", "ads", "sales"], *SHOPS, [], ["team", "size"], ["a", 4], ["b", 5]]})
    (fix,) = read(content).notices[-1].fixes
    assert values(read(content, **fix))["size"] == [4, 5]


def test_a_summary_under_many_blocks_is_left_out():
    table = read(HEADER + text(shops(2000)) + "\nTotals by region\n" + HEADER + text(SUMS), block_bytes=2000)
    assert (table.rows, table.notices[-1].line) == (2000, 2004)


def test_of_two_large_tables_the_user_picks_one():
    content = CLEAN + "\nshop,cost,gain\n" + "".join(f"s{n},{n}.5,{n % 7}\n" for n in range(45))
    with pytest.raises(FitlineError, match=r"Line 43 .* another table starts") as refusal:
        read(content)
    assert [read(content, **fix).rows for fix in refusal.value.fixes] == [86, 40, 45]


def test_a_second_table_of_several_blocks_is_refused():
    content = CLEAN + "\nshop,cost\n" + "".join(f"s{n},{n}.5\n" for n in range(900))
    with pytest.raises(UnreadableFile, match="Another table starts on line 43"):
        read(content, block_bytes=2000)


@pytest.mark.parametrize("count", [20, 80])
def test_a_summary_between_two_sections_costs_neither_its_rows(count):
    with pytest.raises(UnreadableFile, match="line 44, between two parts"):
        read(f"{CLEAN}\nSummary\n{HEADER}{text(SUMS)}\nSecond site\n{HEADER}{text(shops(count))}")


@pytest.mark.parametrize(
    "section",
    [
        f"{HEADER}Q1,550,2600\nQ2,700,1500\n",
        "Summary,,\nQ1,20,260\nQ2,30,150\n",
        "Min,7,150\nMax,30,300\nStdDev,3,20\n",
    ],
    ids=["far off", "titled so", "labelled so"],
)
def test_rows_that_may_be_a_summary_are_asked_about_and_can_be_kept(section):
    content = f"{CLEAN}\n{section}"
    with pytest.raises(UnreadableFile, match="from line 43 on may be a summary") as refusal:
        read(content)
    (fix,) = refusal.value.fixes
    table = read(content, **fix)
    assert values(table)["sales"][-1] == float(section.split(",")[-1])
    assert "possible_total" in codes(table)


@pytest.mark.parametrize("scale", [1, 20])
@pytest.mark.parametrize("count", [3, 15])
@pytest.mark.parametrize(
    ("title", "label"),
    [
        *(("", label) for label in ["Average", "Total", "Subtotal", "truck"]),
        *((f"{title},,\n", "Centre") for title in ["Average", "低于均值", "Annual plans", "按揭贷款"]),
    ],
)
def test_a_last_group_is_data_whatever_it_is_called(title, label, count, scale):
    group = [[label, ads * scale, sales * scale] for _, ads, sales in shops(count, seed=2)]
    table = read(f"{CLEAN}\n{title}{text(group)}")
    assert values(table)["sales"][-count:] == [sales for *_, sales in group]


def test_larger_things_with_names_of_their_own_are_kept_and_pointed_out():
    table = read(f"{CLEAN}\nActros,550,2600\nScania,700,1500\n")
    assert (table.rows, codes(table)) == (42, ["rows_skipped", "possible_total"])


STATISTICS = [min, max, statistics.stdev, len]


@pytest.mark.parametrize(
    ("gap", "labels"),
    [
        ("\n", "Min Max StdDev N"),
        ("", "Min Max StdDev N"),
        (",,\n", "Minimum Maximum Standardabweichung Anzahl"),
        ("\n", "najmanj največ odklon število"),
    ],
)
def test_a_block_of_statistics_is_known_by_its_numbers(gap, labels):
    _, *columns = zip(*SHOPS, strict=True)
    figures = ([round(statistic(column), 1) for column in columns] for statistic in STATISTICS)
    block = [[label, *row] for label, row in zip(labels.split(), figures, strict=True)]
    assert values(read(CLEAN + gap + text(block))) == values(read(CLEAN))


@pytest.mark.parametrize("opening", ["\n", "\nClass B,,\n"])
@pytest.mark.parametrize("row", ["Tom,absent,sick", "张三,缺考,免考"])
def test_a_row_of_words_after_a_blank_costs_no_row(opening, row):
    content = f"{CLEAN}{opening}{row}\n{text(shops(9, seed=1))}"
    with pytest.raises(FitlineError) as refusal:
        read(content)
    assert (refusal.value.code, refusal.value.column) == ("unreadable_value", "ads")
    assert refusal.value.line == 42 + opening.count("\n")
    ads = values(read(content, **refusal.value.fixes[0]))["ads"]
    assert ads[-10:] == [None, *(ads for _, ads, _ in shops(9, seed=1))]


def test_closing_rows_of_the_same_words_are_not_a_table():
    assert read(f"{CLEAN}\nTom,absent,sick\nAnn,sick,late\nJo,late,absent\n").rows == 43


def test_numbers_like_years_are_data_among_their_like():
    rents = "".join(f"flat {n},{1500 + 37 * n},{2900 - 41 * n}\n" for n in range(20))
    assert read(f"flat,cold,warm\n{rents}\nloft,2020,2025\nattic,900,950\n").rows == 22


def test_a_second_table_of_years_is_not_merged():
    first = "country,2020,2021\n" + "".join(f"L{n},{n % 7}.5,{n % 5}.5\n" for n in range(30))
    assert read(first + "country,2010,2011\nA,1.5,2.5\nB,3.5,0.5\n").rows == 30


def test_a_table_of_counts_under_labels_is_left_out():
    answers = "cycles,lives\n" + "yes,town\nno,town\nno,country\n" * 10
    assert read(answers + "\nAnswer,Count\nyes,10\nno,20\n").rows == 30


def test_a_small_table_on_top_is_passed_over():
    assert values(read("Region,Total\nNorth,4\nSouth,5\n\n" + CLEAN)) == values(read(CLEAN))


@pytest.mark.parametrize("block_bytes", [300, None])
@pytest.mark.parametrize(
    ("content", "line"),
    [
        (CLEAN + "region,sales,ads\n" + text(SHOPS), 42),
        (CLEAN + "\nMay\nSales,Ads,Region\n1,2,North\n", 44),
        (CLEAN + "region,sales,returns\n" + text(SHOPS * 2), 42),
        ("a,b\n" + "yes,town\nno,city\n" * 10 + "b,a\n" + "town,yes\n" * 9, 22),
    ],
    ids=["swapped", "under a title", "one replaced", "labels only"],
)
def test_names_in_another_order_are_refused(content, line, block_bytes):
    with pytest.raises(UnreadableFile, match=f"ine {line}") as refusal:
        read(content, block_bytes=block_bytes)
    assert refusal.value.line == line


@pytest.mark.parametrize("count", [8, 40])
@pytest.mark.parametrize(
    "opening",
    ["\n", HEADER, HEADER.title(), f"Second site,,\n{HEADER}", f"\nSecond site\nMay 2024 to June\n\n{HEADER}"],
)
def test_sections_of_one_table_are_joined(opening, count):
    more = text(shops(count, seed=1))
    assert values(read(CLEAN + opening + more)) == values(read(CLEAN + more))


def test_titles_in_a_column_of_numbers_are_skipped():
    run = "".join(f"{t},{t % 7}\n" for t in range(30))
    assert values(read(f"t,y\nMorning,\n{run}Evening run,\n{run}"))["t"] == [*range(30)] * 2


@pytest.mark.parametrize("opening", ["\n", "\nangle,distance,car\n"])
def test_the_third_of_three_numbered_groups_is_not_the_sum_of_the_others(opening):
    groups = [text([angle, angle * 7 % 5 + car / 10, car] for angle in range(1, 10)) for car in (1, 2, 3)]
    assert read("angle,distance,car\n" + opening.join(groups)).rows == 27


def test_groups_that_grow_are_not_a_summary():
    groups = ["".join(f"{dose},{dose + n}\n" for n in range(5)) for dose in (1, 10, 100, 1000)]
    assert read("dose,y\n" + "\n".join(groups)).rows == 20


@pytest.mark.parametrize("seed", range(30))
def test_rows_that_are_mostly_gaps_are_all_kept(seed):
    rng = random.Random(seed)
    rows = [[cell if rng.random() < 0.6 else "" for cell in row] for row in shops(40, seed)]
    rows = [*(row for row in rows if any(row)), SHOPS[0]]
    assert read(HEADER + text(rows)).rows == len(rows)


def beside(left, right):
    """Two tables with an empty column between them."""
    height = max(len(left), len(right))
    left, right = ([*rows, *[[""] * len(rows[-1])] * (height - len(rows))] for rows in (left, right))
    return [[*one, "", *other] for one, other in zip(left, right, strict=True)]


MAIN = [["region", "ads", "sales"], *SHOPS]
SMALL = [["region", "total"], ["North", 1], ["South", 2], ["East", 4]]


@pytest.mark.parametrize("save", [text, lambda rows: workbook({"Data": rows})], ids=["csv", "xlsx"])
@pytest.mark.parametrize(
    "rows",
    [beside(MAIN, SMALL), beside(SMALL, MAIN), beside(MAIN, [["", ""], ["", ""], *SMALL]), beside(MAIN, MAIN)],
    ids=["right", "left", "lower", "same names"],
)
def test_a_table_at_the_side_is_left_out(rows, save):
    table = read(save(rows))
    assert (values(table), codes(table)) == (values(read(CLEAN)), ["other_table"])


def test_an_empty_column_within_one_table_parts_nothing():
    table = read(text(beside(MAIN, [["rent", "staff"], *(row[1:] for row in SHOPS)])))
    assert (list(values(table)), codes(table)) == (["region", "ads", "sales", "column_4", "rent", "staff"], [])


@pytest.mark.parametrize("block_bytes", [100, None])
@pytest.mark.parametrize("label", ["", "Megastore"])
def test_a_last_row_that_is_the_sum_of_the_others_is_kept_and_pointed_out(label, block_bytes):
    last = [label, sum(row[1] for row in SHOPS), sum(row[2] for row in SHOPS)]
    table = read(CLEAN + text([last]), block_bytes=block_bytes)
    assert (table.rows, codes(table), table.notices[0].line) == (41, ["possible_total"], 42)


def test_a_last_row_that_is_only_large_is_not_pointed_out():
    assert not read(CLEAN + "Megastore,5000,90000\n").notices
