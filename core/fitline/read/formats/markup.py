"""What an xlsx sheet says beyond its values, which are all that the loader gives: percent styles, hiding, formulas."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from xml.etree import ElementTree

from fitline.read.formats.archive import Archive, column_number

_STYLES = "xl/styles.xml"
_BUILT_IN = {"9": "0%", "10": "0.00%"}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\[\]]*\]')  # in 0"%" the sign is only text, and does not multiply
_BLOCK = 2**22
_MOST_COLUMNS = 16_384
_MOST_HIDDEN_RANGES = 1000
_LONGEST_CELL = 2**16  # bytes of XML

_HIDDEN = rb"""(?=[^<>]*? hidden=["'](?:1|true)["'])"""
_HIDDEN_ROW = re.compile(rb"""<(?:\w+:)?row%b[^<>]*? r=["'](\d{1,7})["']""" % _HIDDEN)
_HIDDEN_COLUMNS = re.compile(
    rb"""<(?:\w+:)?col%b(?=[^<>]*? min=["'](\d{1,5}))(?=[^<>]*? max=["'](\d{1,5}))""" % _HIDDEN
)
_ADDRESS = rb""" r=["']([A-Z]{1,3})(\d{1,7})["']"""
# A formula that gives empty text is typed as a string, and has a saved value.
_FORMULA = rb"""<c(?![^<>]*? t=["']str["'])(?=[^<>]*?%b)[^<>]*+><f(?:[^<>]*?/>|[^<>]*+>[^<>]*+</f>)""" % _ADDRESS
_UNSAVED_FORMULA = re.compile(_FORMULA + rb"(?:<v ?/>|<v></v>)?</c>")
_ZERO_FORMULA = re.compile(_FORMULA + rb"<v>0</v>")
_NONZERO_RESULT = re.compile(rb"</f><v>(?!0</v>)")


@dataclass
class Markup:
    """Rows and columns count from 0, from the sheet's corner."""

    percents: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))  # the columns in each row
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: set[int] = field(default_factory=set)
    unsaved: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))  # the rows in each column


def read_markup(archive: Archive, sheet: str) -> Markup:
    """One pass over the sheet's XML. A pattern runs only on the blocks that have its telltale word."""
    markup = Markup()
    if sheet not in archive.members:
        return markup
    column_of = cache(lambda letters: column_number(letters) - 1)
    unsaved: list[tuple[bytes, bytes]] = []
    zeros: list[tuple[bytes, bytes]] = []
    with zipfile.ZipFile(archive.path) as packed:
        percent_cell = _percent_pattern(packed)
        # XlsxWriter saves 0 for every formula, and asks whoever opens the workbook to work them out.
        zeros_are_unsaved = b'fullCalcOnLoad="1"' in packed.read("xl/workbook.xml")
        for text in _blocks(packed, archive.members[sheet]):
            if percent_cell:
                for letters, row in percent_cell.findall(text):
                    markup.percents[int(row) - 1].append(column_of(letters))
            if b"hidden=" in text:
                _note_hidden(markup, text)
            if b"<f" in text:
                unsaved += _UNSAVED_FORMULA.findall(text)
                zeros_are_unsaved = zeros_are_unsaved and not _NONZERO_RESULT.search(text)
                zeros += _ZERO_FORMULA.findall(text) if zeros_are_unsaved else []
    if zeros_are_unsaved:
        unsaved += zeros
    for letters, row in unsaved:
        markup.unsaved[column_of(letters)].append(int(row) - 1)
    return markup


def _note_hidden(markup: Markup, text: bytes) -> None:
    markup.hidden_rows += [int(row) - 1 for row in _HIDDEN_ROW.findall(text)]
    for first, last in _HIDDEN_COLUMNS.findall(text)[:_MOST_HIDDEN_RANGES]:
        markup.hidden_columns.update(range(int(first) - 1, min(int(last), _MOST_COLUMNS)))


def _blocks(packed: zipfile.ZipFile, member: str) -> Iterator[bytes]:
    """The XML in pieces that end with a cell."""
    rest = b""
    with packed.open(member) as xml:
        while block := xml.read(_BLOCK):
            text = rest + block
            last_cell = text.rfind(b"c>", -_LONGEST_CELL)
            end = len(text) if last_cell < 0 else last_cell + 2
            yield text[:end]
            rest = text[end:]
    yield rest


def _percent_pattern(packed: zipfile.ZipFile) -> re.Pattern[bytes] | None:
    """What finds the cells that are shown as percentages, if the workbook has such a style."""
    if _STYLES not in packed.namelist():
        return None
    root = ElementTree.fromstring(packed.read(_STYLES))
    own_codes = {own.get("numFmtId", ""): own.get("formatCode", "") for own in root.iterfind("{*}numFmts/*")}
    codes = _BUILT_IN | own_codes
    formats = (codes.get(style.get("numFmtId", ""), "") for style in root.iterfind("{*}cellXfs/*"))
    styles = b"|".join(b"%d" % number for number, code in enumerate(formats) if "%" in _LITERAL.sub("", code))
    if not styles:
        return None
    return re.compile(rb"""<(?:\w+:)?c(?=[^<>]*? s=["'](?:%b)["'])[^<>]*?%b[^<>/]*+>""" % (styles, _ADDRESS))
