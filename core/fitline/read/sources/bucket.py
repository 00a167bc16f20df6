"""A prefix of an S3 bucket as a source. Each machine uses its own credentials."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from fitline import s3
from fitline.errors import SourceUnavailable
from fitline.read.sources.paths import Entry, changed, fits

_WILDCARD = re.compile(r"[*?\[]")


@contextmanager
def _as_source_errors(file: Entry | None = None) -> Iterator[None]:
    try:
        yield
    except s3.ERRORS as error:
        kind = s3.kind_of(error)
        if file and kind in ("PreconditionFailed", "NoSuchKey"):
            raise changed(file) from None
        raise SourceUnavailable(f"The source's bucket cannot be read ({kind}).") from None


class Bucket:
    def __init__(self, url: str) -> None:
        self._url = url

    def __reduce__(self) -> tuple[type["Bucket"], tuple[str]]:
        """Without the client and its credentials."""
        return Bucket, (self._url,)

    @cached_property
    def _prefix(self) -> s3.Prefix:
        return s3.Prefix(self._url, read_timeout=15)

    @_as_source_errors()
    def entries(self, folder: str, pattern: str) -> list[Entry]:
        literal_start = _WILDCARD.split(pattern)[0]
        listed = list(self._list(folder + literal_start))
        found = [entry for entry in listed if fits(entry.path.removeprefix(folder).rstrip("/"), pattern)]

        # A key may hold two slashes in a row. As in a file system, d//e.csv then counts as a file of d.
        doubled = folder + "/"
        has_doubled = self._prefix.has_keys(doubled) if literal_start else Entry(doubled) in listed
        if has_doubled:
            found += self.entries(doubled, pattern)
        return found

    @contextmanager
    def fetch(self, file: Entry) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "download")
            with _as_source_errors(file), path.open("wb") as copy:
                self._prefix.download(file.path, copy, IfMatch=file.version)
            yield path

    def _list(self, start: str) -> Iterator[Entry]:
        root = self._prefix.root
        for page in self._prefix.pages(start):
            for folder in page.get("CommonPrefixes", []):
                yield Entry(folder["Prefix"].removeprefix(root))
            for file in page.get("Contents", []):
                yield Entry(file["Key"].removeprefix(root), file["Size"], file["ETag"])
