"""Looking into an xlsx file before it is loaded, since the loader unpacks it all and allocates a sheet's rectangle."""

import re
import zipfile
from dataclasses import dataclass
from functools import reduce
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from fitline.errors import UnreadableFile
from fitline.notices import listing
from fitline.read.grid import Limits

_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,7})"')
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,7})"[^<>/]*+><(?!/)')
_FREE_CELLS = 2_000_000  # a rectangle this large is cheap, however empty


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
            text, height, width, filled = xml.read(2**22), 0, 0, 0
            stated, size = _DIMENSION.search(text[:4096]), archive.getinfo(self.members[name]).file_size
            if stated and size > 2**20 and column_number(stated[1]) * int(stated[2]) < size:
                return
            while text:
                if cells := _FILLED_CELL.findall(text):
                    letters, rows = map(set, zip(*cells, strict=True))
                    height, width = max(height, *map(int, rows)), max(width, *map(column_number, letters))
                    filled += len(cells)
                text = xml.read(2**22)
        check_extent(name, height, width, filled)


def check_extent(sheet: str, height: int, width: int, filled: int) -> None:
    if height * width > _FREE_CELLS + 100 * filled:
        raise UnreadableFile(
            f"The sheet '{sheet}' reaches row {height:,} and column {width:,}, but is nearly all empty. "
            "Delete the cells that lie far from the table, or copy the table to a new workbook."
        )


def column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)


def _sheet_members(archive: zipfile.ZipFile) -> dict[str, str]:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): str(PurePosixPath("/xl", link.get("Target", "")))[1:] for link in links}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    members = {
        sheet.get("name", ""): targets.get(value, "")
        for sheet in sheets
        for key, value in sheet.items()
        if key.endswith("}id")
    }
    return {name: member for name, member in members.items() if member in archive.namelist()}
