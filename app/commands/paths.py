"""The files that a command is given, to read and to write."""

import os
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from app.arrow_setup import keep_arrow_from_loading_pandas
from fitline.api.files import replacing, scratch_file
from fitline.errors import InvalidModel, InvalidOption
from fitline.model.file import Model

STANDARD_STREAM = "-"


@contextmanager
def table_file(name: str) -> Iterator[Path]:
    """A table is read more than once, so what comes through a pipe is first kept in a temporary file."""
    keep_arrow_from_loading_pandas()
    if name != STANDARD_STREAM and Path(name).is_file():
        yield Path(name)
        return
    opened = nullcontext(sys.stdin.buffer) if name == STANDARD_STREAM else Path(name).open("rb")  # noqa: SIM115
    with opened as stream, _tidy_when_terminated(), scratch_file("input") as path:
        with path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        yield path


def read_model(name: str) -> Model:
    content = Path(name).read_bytes()
    if not content.lstrip().startswith(b"{"):
        raise InvalidModel(f"{name} is not a model file. Name the model first, and then any table.")
    try:
        return Model.read(content)
    except InvalidModel as error:
        raise InvalidModel(f"{name}: {error.detail}") from None


def output_name(name: str) -> str:
    """For argparse: what is written to standard output under its other name must not be followed by a summary."""
    return STANDARD_STREAM if name == "/dev/stdout" else name


@contextmanager
def output_file(name: str, *others: str | None) -> Iterator[Path]:
    """A path to write to. Only if nothing is raised does it become the file `name`, or for `-` get printed.

    `others` are the command's other files, which it must not overwrite.
    """
    if name == STANDARD_STREAM:
        with _tidy_when_terminated(), scratch_file("output") as draft:
            yield draft
            with draft.open("rb") as written:
                shutil.copyfileobj(written, sys.stdout.buffer)
        return
    if name.endswith(("/", os.sep)):
        raise InvalidOption(f"{name} is a folder. Add the name of the file to write.")
    needed = ["/dev/stdin" if other == STANDARD_STREAM else other for other in others if other]
    if any(_are_one_file(Path(name), Path(other)) for other in needed):
        raise InvalidOption(f"Writing to {name} would overwrite a file that this command needs. Choose another name.")
    with _tidy_when_terminated(), replacing(name) as draft:
        yield draft


def optional_output_file(name: str | None, *others: str | None) -> AbstractContextManager[Path | None]:
    return output_file(name, *others) if name else nullcontext()


def _are_one_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.is_file() and first.samefile(second)
    return first.resolve() == second.resolve()


@contextmanager
def _tidy_when_terminated() -> Iterator[None]:
    """By default `kill` ends Python at once, which would leave the temporary file behind."""
    before = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
