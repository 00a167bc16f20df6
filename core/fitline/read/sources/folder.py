"""A folder as a source."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fitline.errors import InvalidOption, SourceUnavailable
from fitline.notices import listing
from fitline.read.sources.paths import Entry, changed, fits


@contextmanager
def _as_source_errors(path: str) -> Iterator[None]:
    """The message leaves out where the folder is, which is the operator's affair."""
    try:
        yield
    except (OSError, RuntimeError) as error:  # the latter is a link to itself
        what = f"{listing([path])} in the source" if path.strip("./") else "The source's folder"
        raise SourceUnavailable(f"{what} cannot be read ({type(error).__name__}).") from None


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root.expanduser().resolve()

    def entries(self, folder: str, pattern: str) -> list[Entry]:
        with _as_source_errors(folder):
            names = [path.name for path in (self._root / folder).iterdir() if fits(path.name, pattern)]
        return [self._entry(folder + name) for name in names]

    @contextmanager
    def fetch(self, file: Entry) -> Iterator[Path]:
        if self._entry(file.path) != file:
            raise changed(file)
        with _as_source_errors(file.path):
            (self._root / file.path).open("rb").close()
        yield self._root / file.path
        if self._entry(file.path) != file:
            raise changed(file)

    def _entry(self, path: str) -> Entry:
        with _as_source_errors(path):
            real = (self._root / path).resolve()
            if not real.is_relative_to(self._root):
                raise InvalidOption(f"{listing([path])} is a link that leads out of the source. Leave it out of path.")
            status = real.stat()
        inside = real.relative_to(self._root).as_posix()
        if stat.S_ISDIR(status.st_mode):
            return Entry(f"{inside}/")
        size = status.st_size if stat.S_ISREG(status.st_mode) else 0  # a pipe or a device counts as empty
        return Entry(inside, size, version=str(status.st_mtime_ns))
