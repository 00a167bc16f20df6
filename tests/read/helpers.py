"""Reading bytes as a file, and seeing a table as plain Python values."""

import io
import math
import tempfile
from pathlib import Path

import openpyxl

from fitline.data.cells import write_date
from fitline.options import ReadOptions
from fitline.read.grid import File, Limits
from fitline.read.pipeline import read_table


def read(content, *, known=(), limits=None, block_bytes=None, **options):
    limits = limits or (Limits(block_bytes=block_bytes) if block_bytes else Limits())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(File(path), ReadOptions(**options), known=known, limits=limits)


def values(table):
    """Each column as a list: floats, labels or ISO dates, and None for a gap."""
    columns = {profile.column.name: [] for profile in table.profiles}
    for rows in table.blocks.gather(lambda rows: rows):
        for column in (profile.column for profile in table.profiles):
            if labels := rows.labels.get(column.name):
                columns[column.name] += [labels.values[code] if code >= 0 else None for code in labels.codes]
            else:
                show = write_date if column.type == "date" else float
                columns[column.name] += [None if math.isnan(x) else show(x) for x in rows.number(column.name)]
    return columns


def codes(table):
    of_columns = [notice for profile in table.profiles for notice in profile.notices]
    return [notice.code for notice in table.notices + of_columns]


def column_of(cells, name="x", delimiter=",", **options):
    """The profile, values and table that these cells give beside a column of whole numbers."""
    rows = "".join(f'"{cell}"{delimiter}{index % 3}\n' for index, cell in enumerate(cells))
    table = read(f"{name}{delimiter}y\n{rows}", **options)
    return table.profiles[0], next(iter(values(table).values())), table


def workbook(sheets, edit=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if edit:
        edit(book)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()
