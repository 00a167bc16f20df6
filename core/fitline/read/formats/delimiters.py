"""Which character separates the cells of a text file."""

import re
from collections import Counter

from fitline.data.cells import PLAIN_NUMBER
from fitline.errors import InvalidOption
from fitline.read.formats.aligned import Ruler
from fitline.read.layout.kinds import is_comment_line

SPACES = " "  # any run of spaces and tabs
NONE = "\x1f"  # a character that text does not hold, for a file of one column

_CANDIDATES = "\t;|,"  # the less likely a character is inside a cell, the earlier it comes
_FULL_WIDTH = "，；"
_NAMES = {"tab": "\t", "\\t": "\t", "space": SPACES, "whitespace": SPACES, "comma": ",", "semicolon": ";", "pipe": "|"}
_QUOTED = re.compile(r'(?<![^\t;|,\r\n ])"(?:[^"]|"")*+"')
_COMMA_IN_PROSE = re.compile(r", [^\W\d]|(?<=[\u3400-\u9fff]),(?=[\u3400-\u9fff])")
_COMMA_NUMBER = re.compile(r"\D{0,3}(?:[0-9.]+(?:,[0-9]+)?|[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?)[^\d,]{0,3}")


def given_delimiter(option: str) -> str:
    delimiter = _NAMES.get(option.lower(), option)
    if len(delimiter) != 1 or delimiter in '"\r\n\0' or not (delimiter.isascii() or delimiter.isprintable()):
        raise InvalidOption("delimiter is one character, such as ; or |, or one of the words tab and space.")
    return delimiter


def detect_delimiter(head: str) -> str:
    """The delimiter of a file that starts with these lines."""
    unquoted = _QUOTED.sub("q", head) if '"' in head else head
    lines = [line for line in unquoted.replace("\r", "\n").split("\n") if line.strip()]
    lines = _without_preamble(lines)
    shares = {mark: _regularity(lines, mark) for mark in _CANDIDATES}
    shares = {mark: share for mark, share in shares.items() if share}
    usual = [mark for mark, share in shares.items() if share > 0.5]
    if _is_printed_listing(head.strip("\r\n").splitlines(), usual):
        return SPACES
    if set(shares) == {","} and _is_one_column_of_numbers(lines):
        return NONE
    if set(usual) <= {","} and "," in shares and _is_one_column_of_prose(lines):
        return NONE
    if usual == ["\t"] and _has_stray_tabs(lines):
        return SPACES
    if clear := _clear_choice(shares, usual):
        return clear
    if not usual and (_is_spaced(lines) or _is_spaced_under_prose(lines)):
        return SPACES
    if not shares:
        return next((mark for mark in _FULL_WIDTH if _regularity(lines, mark) == 1), NONE)
    return _sniff(head, usual or list(shares)) or max(shares, key=shares.__getitem__)


def _clear_choice(shares: dict[str, float], usual: list[str]) -> str | None:
    """The only usual mark, if the others are rare; or else the first that every line has equally often."""
    others_are_rare = all(share < 0.2 for mark, share in shares.items() if mark not in usual)
    if len(usual) == 1 and others_are_rare:
        return usual[0]
    return next((mark for mark in usual if shares[mark] == 1), None)


def _has_stray_tabs(lines: list[str]) -> bool:
    """Numbers aligned with spaces, and a tab here and there."""
    return all(re.search(r"\d  +[-\d]", line) for line in lines[1:]) and _is_spaced(lines)


def _without_preamble(lines: list[str]) -> list[str]:
    """Comments are left out. So is the first half, if prose in it hides a delimiter that the second keeps to."""
    lines = [line for line in lines if not is_comment_line(line)] or lines
    later = lines[len(lines) // 2 :]
    if len(later) < 5 or any(_regularity(lines, mark) > 0.5 for mark in _CANDIDATES):
        return lines
    return later if any(_regularity(later, mark) == 1 for mark in _CANDIDATES) else lines


def _regularity(lines: list[str], mark: str) -> float:
    """The share of lines that hold the mark as often as most do."""
    counts = Counter([line.count(mark) for line in lines if mark in line])
    return max(counts.values()) / len(lines) if counts else 0.0


def _is_one_column_of_numbers(lines: list[str]) -> bool:
    """A name with no comma, above numbers such as 1,5."""
    return len(lines) > 1 and "," not in lines[0] and all(_COMMA_NUMBER.fullmatch(line.strip()) for line in lines[1:])


def _is_one_column_of_prose(lines: list[str]) -> bool:
    """A lone name above sentences: their commas come irregularly, each before a space and a word, or inside Chinese."""
    if len(lines) < 3 or any(mark in lines[0] for mark in _CANDIDATES) or _regularity(lines[1:], ",") > 0.7:
        return False
    text = "\n".join(lines)
    return len(_COMMA_IN_PROSE.findall(text)) >= 0.8 * text.count(",")


def _is_printed_listing(lines: list[str], marks: list[str]) -> bool:
    """Columns lined up with spaces, where commas are only inside cells and bars only a frame."""
    if not set(marks) <= {",", "|"} or not any(" " in line for line in lines):
        return False
    has_inner_bars = any(line.count("|") not in (0, 2) for line in lines)
    has_frame = any(line.lstrip().startswith("+--") for line in lines)
    if "|" in marks and (has_inner_bars or not has_frame):
        return False
    ruler = Ruler.of(lines)
    if ruler is None:
        return False
    if "," not in marks:
        return True
    names = ruler.cut(lines[0]) or []
    starts_with_names = len(names) > 2 and all(names) and "," not in lines[0]
    commas_are_in_numbers = not any(re.search(r"(?<!\d),|,(?!\d)", line) for line in lines)
    return starts_with_names or commas_are_in_numbers


def _is_spaced(lines: list[str]) -> bool:
    """Equally many words a line, some of them numbers; unlike one column of names, or of amounts with a unit."""
    rows = [line.split() for line in lines]
    if not rows:
        return False
    width, count = Counter(map(len, rows)).most_common(1)[0]
    numbers = sum(bool(PLAIN_NUMBER.fullmatch(word)) for row in rows for word in row[1:])
    all_but_one = max(len(rows) - 1, 2)
    is_regular = count >= min(0.8 * len(rows), all_but_one)
    return width > 1 and is_regular and len(rows[0]) > 1 and numbers >= len(rows) / 2


def _is_spaced_under_prose(lines: list[str]) -> bool:
    """After any titles, lines of three or more words, of which most are numbers."""
    later = lines[len(lines) // 2 :]
    words = [word for line in later for word in line.split()]
    numbers = sum(bool(PLAIN_NUMBER.fullmatch(word)) for word in words)
    return len(later) > 2 and _is_spaced(later) and numbers >= max(2 * len(later), len(words) / 2)


def _sniff(head: str, candidates: list[str]) -> str | None:
    import clevercsv  # slow to import and to run, so only files that counting cannot settle come here

    try:
        dialect = clevercsv.Sniffer().sniff(head[:65536].replace("\0", ""), candidates)
    except clevercsv.exceptions.NoDetectionResult:
        return None
    return dialect.delimiter if dialect else None
