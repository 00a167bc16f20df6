"""Text for people at a terminal: paragraphs, tables, a progress bar and refusals."""

import json
import shlex
import shutil
import sys
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from fitline.errors import FitlineError
from fitline.notices import Notice, counted
from fitline.report.words import summands
from fitline.workflows.progress import Progress, ignore_progress

_WIDEST_TEXT = 100
_BAR_WIDTH = 30


def flag_of(option: str) -> str:
    return "--" + option.replace("_", "-")


def show(*sections: str) -> None:
    """Print those that are not empty, with a blank line between them."""
    text = "\n\n".join(filter(None, sections))
    encoding = sys.stdout.encoding
    print(text.replace("−", "-").encode(encoding, "replace").decode(encoding))


def show_json(content: bytes) -> None:
    sys.stdout.buffer.write(content + b"\n")


def tell(text: str) -> None:
    """Say what was done, apart from the output."""
    sys.stdout.flush()
    print(printable(text), file=sys.stderr)


def printable(text: str) -> str:
    """A cell or a name may hold control characters, which a terminal would obey."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def paragraph(text: str, first: str = "", rest: str = "") -> str:
    """Wrapped on a terminal, and one line for a log or `grep`. `first` and `rest` are what its lines start with."""
    if not sys.stdout.isatty():
        return first + printable(text)
    return _wrapped(printable(text).split(" "), first, rest)


def equation(text: str) -> str:
    """As a paragraph, but broken only between its terms."""
    text = printable(text)
    return _wrapped(summands(text), "", "    ") if sys.stdout.isatty() else text


def _wrapped(pieces: list[str], first: str, rest: str) -> str:
    """textwrap would count a Chinese character as one place."""
    most = min(shutil.get_terminal_size().columns, _WIDEST_TEXT)
    lines = [first + pieces[0]]
    for piece in pieces[1:]:
        longer = f"{lines[-1]} {piece}"
        if _width(longer) <= most:
            lines[-1] = longer
        else:
            lines.append(rest + piece)
    return "\n".join(lines)


def table(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Aligned columns: the first `left` of them to the left, and the others, which are figures, to the right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = []
        for place, cell in enumerate(row):
            padding = " " * (widths[place] - _width(cell))
            cells.append(cell + padding if place < left else padding + cell)
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def _width(text: str) -> int:
    """A Chinese character takes two places, and an accent none."""
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    accents = sum(unicodedata.combining(letter) > 0 for letter in text)
    return len(text) + wide - accents


def notice_list(notices: Sequence[Notice]) -> str:
    lines = ["Notices"] if notices else []
    for notice in notices:
        rows = f", {counted(notice.count, 'row')}" if notice.count and notice.rows else ""
        lines.append(paragraph(f"{notice.message} [{notice.code}{rows}]", "- ", "  "))
        lines += _fix_lines(notice.fixes or [])
    return "\n".join(lines)


def complaint(error: FitlineError | OSError | MemoryError) -> str:
    """What to print on standard error."""
    if isinstance(error, FitlineError):
        return "\n".join([f"fitline: {printable(error.detail)}", *_fix_lines(error.fixes)])
    if isinstance(error, MemoryError):
        return "fitline: The table does not fit in memory. `fitline serve` can keep its rows on disk."
    place = f"{error.filename}: " if error.filename else ""
    return printable(f"fitline: {place}{error.strerror or error}.")


def _fix_lines(fixes: Sequence[Mapping[str, object]]) -> list[str]:
    lines = []
    for place, fix in enumerate(fixes):
        flags = " ".join(flag for option, value in fix.items() for flag in _as_flags(option, value))
        lines.append(printable(f"  {' or' if place else 'Try'}: {flags}"))
    return lines


def _as_flags(option: str, value: object) -> list[str]:
    """An option's value as it would be typed into a shell."""
    if value is None:
        return [f"(without {flag_of(option)})"]
    if isinstance(value, bool):
        return [flag_of(option if value else f"no_{option}")]
    if isinstance(value, list):
        return [flag for item in value or [","] for flag in _as_flags(option, item)]
    if isinstance(value, dict):
        return [flag for column, kind in value.items() for flag in _as_flags(option, _as_type(column, kind))]
    separator = "=" if str(value).startswith("-") else " "  # or it would be taken for a flag
    return [f"{flag_of(option)}{separator}{shlex.quote(str(value))}"]


def _as_type(column: str, kind: object) -> str:
    is_simple = isinstance(kind, str) and "=" not in kind and not column.startswith("{")
    return f"{column}={kind}" if is_simple else json.dumps({column: kind}, ensure_ascii=False)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A line on standard error, if that is a terminal. It is wiped at the end."""
    if not sys.stderr.isatty():
        yield ignore_progress
        return
    drawn = ""

    def draw(stage: str, fraction: float) -> None:
        nonlocal drawn
        bar = "#" * round(fraction * _BAR_WIDTH)
        line = f"{stage:<10} [{bar:.<{_BAR_WIDTH}}] {fraction:4.0%}"
        if line != drawn:
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
            drawn = line

    try:
        draw("reading", 0)
        yield draw
    finally:
        blank = " " * len(f"{drawn}^C")
        print(f"\r{blank}\r", end="", file=sys.stderr, flush=True)
