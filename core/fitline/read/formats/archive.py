"""Looking into an xlsx file before it is loaded, since the loader unpacks it all and allocates a sheet's rectangle."""

import re
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from fitline.errors import UnreadableFile
from fitline.notices import listing
from fitline.read.grid import Limits

_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,7})"')
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,7})"[^<>/]*+><(?!/)')
_FREE_CELLS = 2_000_000  # a rectangle this large is cheap, however empty
_EMPTY_CELLS_PER_VALUE = 100
_SMALL_SHEET = 2**20  # bytes of XML, which are quick to search
_BLOCK = 2**22


@dataclass(frozen=True)
class Archive:
    path: Path
    members: dict[str, str]  # by sheet name

    @classmethod
    def open(cls, path: Path, limits: Limits) -> "Archive | None":
        """None for a workbook in the old format, which is not packed."""
        with path.open("rb") as file:
            if file.read(2) != b"PK":
                return None
        with zipfile.ZipFile(path) as archive:
            limits.check_size(sum(member.file_size for member in archive.infolist()))
            names = archive.namelist()
            if not any(name.lower().startswith("xl") or name == "content.xml" for name in names):
                raise UnreadableFile(f"The file is a zip archive of {listing(names, 3)}. Unpack it and send the table.")
            if archive.testzip():  # which also proves that no member is larger than it says
                raise zipfile.BadZipFile
            return cls(path, _sheet_members(archive) if "xl/_rels/workbook.xml.rels" in names else {})

    def check_sheet(self, name: str) -> None:
        """The stated extent includes cells that are only formatted, so if it is large the real ones are counted."""
        if name not in self.members:
            return
        with zipfile.ZipFile(self.path) as archive, archive.open(self.members[name]) as xml:
            start = xml.read(_BLOCK)
            if _is_dense(start, archive.getinfo(self.members[name]).file_size):
                return
            rest = iter(partial(xml.read, _BLOCK), b"")
            check_extent(name, *_real_extent(chain([start], rest)))


def _is_dense(start: bytes, size: int) -> bool:
    """Whether a large sheet's XML has at least a byte for each cell of the extent that it states."""
    stated = _DIMENSION.search(start[:4096])
    if not stated or size <= _SMALL_SHEET:
        return False
    letters, rows = stated.groups()
    return column_number(letters) * int(rows) < size


def _real_extent(blocks: Iterable[bytes]) -> tuple[int, int, int]:
    """The last row and the last column that hold a value, and how many cells do."""
    height = width = filled = 0
    for text in blocks:
        if cells := _FILLED_CELL.findall(text):
            letters, rows = map(set, zip(*cells, strict=True))
            height = max(height, *map(int, rows))
            width = max(width, *map(column_number, letters))
            filled += len(cells)
    return height, width, filled


def check_extent(sheet: str, height: int, width: int, filled: int) -> None:
    """Refuse a sheet whose rectangle would take far more memory than its values."""
    if height * width > _FREE_CELLS + _EMPTY_CELLS_PER_VALUE * filled:
        raise UnreadableFile(
            f"The sheet '{sheet}' reaches row {height:,} and column {width:,}, but is nearly all empty. "
            "Delete the cells that lie far from the table, or copy the table to a new workbook."
        )


def column_number(letters: bytes) -> int:
    """1 for A, and 27 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _sheet_members(archive: zipfile.ZipFile) -> dict[str, str]:
    """Each sheet's file in the archive. The workbook gives a sheet an id, and a list of links gives each id a path."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    paths = {link.get("Id"): PurePosixPath("/xl", link.get("Target", "")) for link in links}
    present = set(archive.namelist())
    members = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        link_id = next((value for key, value in sheet.items() if key.endswith("}id")), "")
        member = str(paths.get(link_id, "")).removeprefix("/")
        if member in present:
            members[sheet.get("name", "")] = member
    return members
