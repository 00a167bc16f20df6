"""Seeded random tables come back as they were written, and random damage never gives an unplanned error."""

import csv
import gzip
import io
import math
import os
import random
from contextlib import suppress
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fitline.data.cells import read_date, read_label, read_number
from fitline.data.table import Column
from fitline.errors import FitlineError
from fitline.read.columns.spellings import Spellings
from fitline.read.formats import decoding
from tests.read.helpers import read, values, workbook

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1"))
LABELS = ["Köln", "北京", "a,b", "x;y", 'say "hi"', "two\r\nlines", "None", "plain"]
PIECES = [
    *"0123456789" * 3,
    *',,,..;;\t|""\n\n\n\r--//:: +()%$€万年月日eE#\'\0\ufeff１，٣',
    *("Total", "合计", "NA", "2024-01-31", "13/02/24", "Jan", "1,234", "007", "1e999", "kg", "x", "Source:", "\n\n"),
    *("TRUE", " p", " b", "*", "(e)", "h", "m", " days ", ":30", "T08:30", "+02:00", "Z", "9" * 70, "e-00001"),
]


def random_table(rng):
    """Cells as written in a random locale, and what they mean."""
    height, comma = rng.randint(8, 40), rng.random() < 0.5
    marks = str.maketrans(",.", ".,") if comma else {}
    form = rng.choice(["{:.2f}", "{:,.2f}", "€{:,.2f}", "{:.2f} kg"])
    layout = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%Y年%m月%d日"])
    days = [date(2023, 1, 25), *(date(2023, 1, 1) + timedelta(rng.randrange(700)) for _ in range(height - 1))]
    meant = {
        "label": [rng.choice(LABELS) for _ in range(height)],
        "amount": [None if rng.random() < 0.1 else round(rng.uniform(-9999, 9999), 2) for _ in range(height)],
        "count": [rng.randrange(1000) for _ in range(height)],
        "day": [day.isoformat() for day in days],
    }
    gap = rng.choice(["", "NA", "-"])
    written = meant | {
        "amount": [gap if x is None else form.format(x).translate(marks) for x in meant["amount"]],
        "day": [day.strftime(layout) for day in days],
    }
    order = rng.sample(list(meant), 4)
    return [order, *zip(*(written[name] for name in order), strict=True)], meant


@pytest.mark.parametrize("seed", range(60 * ROUNDS))
def test_a_table_survives_a_random_dialect(seed, monkeypatch):
    rng = random.Random(seed)
    rows, meant = random_table(rng)
    if rng.random() < 0.3:
        rows.insert(rng.randrange(1, len(rows)), [])
    rows = rng.choice([[], [["Sales report"], []], [["Sales", "", "", ""]]]) + rows
    text = io.StringIO()
    quoting, end = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), rng.choice(["\n", "\r\n", "\r"])
    csv.writer(text, delimiter=rng.choice(",;\t|"), lineterminator=end, quoting=quoting).writerows(rows)
    content = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
    monkeypatch.setattr(decoding, "BLOCK", rng.choice([1001, 2**22]))
    table = read(rng.choice([bytes, gzip.compress])(content), block_bytes=rng.choice([20, 300, None]))
    assert values(table) == meant
    sizes, starts = zip(*table.blocks.gather(lambda rows: (len(rows), rows.start)), strict=True)
    assert all(sizes)
    assert list(starts) == np.cumsum([0, *sizes[:-1]]).tolist()


ODD_CELLS = ("|007|00|-0|+5|1e3|1e999|inf|0x1A|NA|-|.|--|True|1,5|1.5|2.000|2,000| 4|20240131|" + "9" * 20).split("|")


@pytest.mark.parametrize("seed", range(60 * ROUNDS))
def test_numeric_chunks_read_as_the_whole_file_does(seed):
    rng = random.Random(seed)
    mark = rng.choice(".,")
    forms = [rng.choice(["{:.0f}", "{:.0f}", "{:.3f}", "{:.1f}", "{!r}", "{:e}"]) for _ in range(3)]
    rows = [[form.format(rng.uniform(-5, 900)).replace(".", mark) for form in forms] for _ in range(300)]
    for _ in range(rng.randrange(3)):
        rng.choice(rows[20:])[rng.randrange(3)] = rng.choice(ODD_CELLS)
    place, end = rng.randrange(4), rng.choice(["\n", "\r\n", "\r"])
    for row in rows:
        row.insert(place, rng.choices(["north", "Süd", "NA", "", "a.b,c", '"a;b"'], [40, 20, 20, 10, 9, 1])[0])
    text = "a;b;c;d" + end + "".join(";".join(row) + end for row in rows)
    chunked, whole = read(text, block_bytes=800), read(text)
    assert [p.column for p in chunked.profiles] == [p.column for p in whole.profiles]
    assert values(chunked) == values(whole)


def random_cells(rng):
    starts = ["", "", "", "2024-03-31T01:30", "13/02/45", "12", "1:03"]
    return sorted({rng.choice(starts) + "".join(rng.choices(PIECES, k=rng.randrange(4))) for _ in range(600)})


def outcome(read_cell, cell, column):
    try:
        value = read_cell(cell, column)
    except ValueError:
        return "refused"
    return "gap" if math.isnan(value) else value


MODEL_COLUMNS = [
    *({"type": "number", "decimal": mark, "grouped": mark == ","} for mark in ".,"),
    *({"type": "number", "unit": unit} for unit in ("%", "万", "$", "p")),
    {"type": "number", "flagged": True},
    *({"type": "number", "unit": "hours", "date_format": clock} for clock in ("%H:%M", "%M:%S")),
    {"type": "number", "unit": "minutes", "date_format": "%H:%M"},
    *({"type": "date", "date_format": date_format} for date_format in ("%b %y", "%Y", "serial")),
    {"type": "date", "date_format": "%d/%m/%y", "first_year": 1930},
    *({"type": "date", "zone": zone} for zone in (None, "UTC", "Europe/Berlin")),
]


@pytest.mark.parametrize("fields", MODEL_COLUMNS, ids=str)
@pytest.mark.parametrize("seed", range(2 * ROUNDS))
def test_a_file_and_json_read_and_refuse_the_same_cells(seed, fields):
    cells, column = random_cells(random.Random(f"{seed}{fields}")), Column(name="x", **fields)
    spellings = Spellings.of(pa.array(cells))
    read_cell, read_all = (read_number, spellings.numbers) if column.type == "number" else (read_date, spellings.days)
    distinct = [
        "gap" if is_gap else "refused" if math.isnan(value) else value
        for value, is_gap in zip(read_all(column), spellings.gaps, strict=True)
    ]
    in_file = {cell: distinct[code] if code >= 0 else "gap" for cell, code in zip(cells, spellings.codes, strict=True)}
    assert in_file == {cell: outcome(read_cell, cell, column) for cell in cells}


@pytest.mark.parametrize("seed", range(10 * ROUNDS))
def test_a_file_and_json_spell_a_label_alike(seed):
    cells = random_cells(random.Random(seed))
    labels = Spellings.of(pa.array(cells)).labels(Column(name="x", type="category"))
    assert [labels.values[code] if code >= 0 else None for code in labels.codes] == list(map(read_label, cells))


@pytest.mark.parametrize("seed", range(10 * ROUNDS))
def test_random_text_is_read_or_refused(seed):
    rng = random.Random(seed)
    options = [{}, {}, {}, {"header_row": 2}, {"decimal": ","}, {"delimiter": "space"}, {"types": {"a": "date"}}]
    for _ in range(30):
        cells = ["".join(rng.choices(PIECES, k=rng.randrange(3))) for _ in range(rng.randrange(60))]
        text = rng.choice(["", "a,b,c\n"]) + "".join(cell + ",,\n"[index % 3] for index, cell in enumerate(cells))
        with suppress(FitlineError):
            table = read(text, block_bytes=rng.choice([15, None]), **rng.choice(options))
            assert {len(column) for column in values(table).values()} == {table.rows}


@pytest.mark.parametrize("seed", range(2 * ROUNDS))
def test_damaged_binary_files_are_read_or_refused(seed):
    rng = random.Random(seed)
    rows, meant = random_table(rng)
    for whole in (
        workbook({"Data": rows}),
        pd.DataFrame(meant).to_parquet(compression=None),
        gzip.compress(b"x\n1\n" * 99),
    ):
        for _ in range(30):
            content = bytearray(whole)
            content[rng.randrange(len(content))] = rng.randrange(256)
            with suppress(FitlineError):
                read(bytes(content[: rng.choice([len(content), rng.randrange(len(content))])]))
