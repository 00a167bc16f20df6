"""Which files a path names. It is matched a folder at a time against what is listed there, so it cannot lead out."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Protocol

from fitline.errors import InvalidOption, SourceUnavailable
from fitline.notices import listing


@dataclass(frozen=True, order=True)
class Entry:
    path: str  # from the source's root, with any links resolved. A folder's ends in /
    size: int = 0
    version: str = ""  # changes when the file does


class Place(Protocol):
    """Where files are. It is sent to Dask's workers, so it holds no credentials."""

    def entries(self, folder: str, pattern: str) -> Iterable[Entry]:
        """The files and folders directly in `folder` whose names `fit` the pattern."""

    def fetch(self, file: Entry) -> AbstractContextManager[Path]:
        """The file, as it was listed, on this machine."""


def fits(name: str, pattern: str) -> bool:
    """A wildcard passes over what tools leave beside their tables, such as _SUCCESS and .part-0.crc."""
    if name in ("", ".", ".."):  # a bucket may list these; the first is how consoles mark a folder
        return False
    is_hidden = name.startswith((".", "_")) and name[0] != pattern[0]
    return name == pattern or (not is_hidden and fnmatchcase(name, pattern))


def changed(file: Entry) -> SourceUnavailable:
    return SourceUnavailable(f"{listing([file.path])} changed during the training. Try again once it is written.")


def find(place: Place, path: str) -> list[Entry]:
    """In order of their names, each once. A folder stands for all the files under it, and ** for any folders."""
    steps = tuple(step for step in path.split("/") if step not in ("", "."))
    if path.startswith("/") or ".." in steps:
        raise InvalidOption("path cannot start with / or hold '..'. Give it from the source's root, as sales/*.csv.")
    files = _walk(place, steps)
    if not files:
        raise InvalidOption(f"The source has no file with data at {listing([path])}. Check path.")
    named_exactly = [file for file in files if file.path == path]  # d//e.csv, where a bucket also has d/e.csv
    return named_exactly or sorted(files)


def _walk(place: Place, steps: tuple[str, ...]) -> set[Entry]:
    """The files with data that the steps of a path lead to. A visit is a folder, and how many steps led there."""
    files: set[Entry] = set()
    visited: set[tuple[str, int]] = set()
    waiting = [("", 0)]
    while waiting:
        visit = waiting.pop()
        if visit in visited:  # links may lead in a circle
            continue
        visited.add(visit)
        folder, steps_done = visit
        if steps_done == len(steps):  # the path names this folder, and so all that is under it
            pattern = "*"
        elif steps[steps_done] == "**":
            pattern = "*"
            waiting.append((folder, steps_done + 1))  # it may also stand for no folder at all
        else:
            pattern = steps[steps_done]
            steps_done += 1
        for entry in place.entries(folder, pattern):
            if entry.path.endswith("/"):
                waiting.append((entry.path, steps_done))
            elif entry.size and steps_done == len(steps):
                files.add(entry)
    return files
