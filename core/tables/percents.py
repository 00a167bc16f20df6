"""Which cells of an xlsx sheet are shown as percentages. The loader gives values only, so this reads the styles."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TypeAlias
from xml.etree import ElementTree

from core.tables.archive import Archive, column_number

Percents: TypeAlias = Mapping[int, Sequence[int]]  # the columns in each row, both from 0

_STYLES = "xl/styles.xml"
_BUILT_IN = {"9": "0%", "10": "0.00%"}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')  # in 0"%" the sign is only text, and does not multiply


def percent_cells(archive: Archive, sheet: str) -> Percents:
    """The sheet is searched only if the workbook has such a style."""
    found: dict[int, list[int]] = defaultdict(list)
    with zipfile.ZipFile(archive.path) as packed:
        if sheet not in archive.members or not (styles := _percent_styles(packed)):
            return found
        cell = re.compile(
            rb"""<(?:\w+:)?c(?=[^<>]*? s=["'](?:%b)["'])[^<>]*? r=["']([A-Z]{1,3})(\d{1,7})["'][^<>/]*+>""" % styles
        )
        column_of, rest = cache(column_number), b""
        with packed.open(archive.members[sheet]) as xml:
            while block := xml.read(2**22):
                text, bracket, tail = (rest + block).rpartition(b"<")
                rest = bracket + tail[:1024]
                for letters, row in cell.findall(text):
                    found[int(row) - 1].append(column_of(letters) - 1)
    return found


def _percent_styles(packed: zipfile.ZipFile) -> bytes:
    """Their numbers, as the alternatives of a pattern."""
    if _STYLES not in packed.namelist():
        return b""
    root = ElementTree.fromstring(packed.read(_STYLES))
    codes = _BUILT_IN | {own.get("numFmtId", ""): own.get("formatCode", "") for own in root.iterfind("{*}numFmts/*")}
    formats = (codes.get(style.get("numFmtId", ""), "") for style in root.iterfind("{*}cellXfs/*"))
    return b"|".join(b"%d" % number for number, code in enumerate(formats) if "%" in _LITERAL.sub("", code))
