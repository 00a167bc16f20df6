"""How people write numbers: decimal commas, thousands marks, signs, currencies, units and Chinese scales."""

import re
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

Mark: TypeAlias = Literal[".", ","]

# One character for one, so that a position in the narrowed text is the same position in the cell.
# NFKC would not do: it turns 10² into 102.
_NARROW = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},
    **str.maketrans("\u00a0\u2007\u2009\u202f\u3000−–’￥￡", "     --'¥£"),
}
_WORD_SCALES = {"Tsd": 3} | dict.fromkeys(("Mio", "Millionen", "million", "millions", "mln"), 6)
_WORD_SCALES |= dict.fromkeys(("Mrd", "Milliarden", "milliards", "billion", "bn", "mld"), 9)
_SCALES = {"千": 3, "万": 4, "萬": 4, "百万": 6, "千万": 7, "亿": 8, "億": 8, "万亿": 12} | _WORD_SCALES
# 千克 is a kilogram, not a thousand of something.
_SCALE = rf"万亿|百万|千万|[万萬亿億]|千(?![克米瓦卡焦帕赫伏升])|(?:{'|'.join(_WORD_SCALES)})\b"
_CURRENCY = r"(?:US|HK|NT|[ACRS])?\$|[€£¥₹₽₩₺₪฿]|EUR|USD|GBP|CHF|CNY|RMB|JPY|SEK|NOK|DKK|PLN|CZK|Fr\.|kr\.?"
_UNIT = r"(?:sq\.? )?(?:[^\W\d_]|[%‰°℃℉㎡㎏$€£¥₹₽₩₺])(?:[^\W\d_]|[/°.·$€㎡㎏]){0,15}(?:(?<=m)[23])?|[\"']"
_SAME_UNITS = {
    spelling: spellings.split()[0]
    for spellings in (
        "m² ㎡ m2 qm sqm 平米 平方米 平方 平",
        "m³ m3 立方米",
        "kg ㎏ 公斤 千克",
        "km 公里 千米",
        "°C ℃",
        "€ EUR Euro euro",
    )
    for spelling in spellings.split()
}
_WORD = r"(?![第千万萬亿億百])[\u3400-\u9fff]{1,5}[: ]{0,2}|[^\W\d_]{2,12}[.:]? "  # 单价82168元, ca. 120 m²
_NAMING = re.compile("[号號组班期路栋幢楼室区队型].*|[A-Za-z]|[A-Z]{2}|st|nd|rd|th")  # Block 12B is no amount
_NUMERAL = re.compile(
    rf"(?P<word>{_WORD})??(?P<open>\()?(?P<sign>[-+])? ?(?:(?P<currency>{_CURRENCY}) ?)?(?P<inner>[-+(])?"
    r"(?P<body>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?P<exponent>[eE][-+]?[0-9]{1,4})?(?P<after>,--?|-)?"
    rf" ?(?:(?P<scale>{_SCALE})\.? ?)?(?P<unit>{_UNIT})?(?P<close>\))?"
)
_ACCOUNTING_ZERO = re.compile(rf"({_CURRENCY}) *-|- *({_CURRENCY})")  # as Excel's accounting format shows 0
_BODIES: dict[Mark, re.Pattern[str]] = {
    # Groups of three, or India's 12,34,567.
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}([,' ])\d{3}(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}([.' ])\d{3}(?:\1\d{3})*)(?:,\d+)?"),
}
# Statistics offices flag figures with letters, in alphabetical order: b for a break, e estimated, p provisional.
_FLAG = r"(?=[a-z]{1,3}\b)b?c?d?e?f?n?p?r?s?u?z?(?<=[a-z])|[EPR]"
_FLAGS = re.compile(_FLAG)
_FOOTNOTE = re.compile(rf"(?:\*{{1,3}}|[†‡]|\((?:a|{_FLAG})\)|\[(?:[a-z]|(?:note )?[0-9]{{1,2}})\]| (?:{_FLAG}))\Z")
PLAIN_FLAGS = frozenset("eprEPR")  # no one takes these for units, as they might d for days
LONGEST = 64  # characters; a longer cell is text


def narrow(text: str) -> str:
    """Full-width characters, unusual spaces and typographic minus signs as their plain forms."""
    return text if text.isascii() else text.translate(_NARROW)


def is_currency(unit: str) -> bool:
    return unit == "元" or re.fullmatch(_CURRENCY, unit) is not None


def split_unit(unit: str | None) -> tuple[int, str]:
    """A column's unit as a power of ten and the rest: 万元 is (4, 元)."""
    if not unit:
        return 0, ""
    scale = re.match(_SCALE, unit)
    if not scale:
        return 0, _one_spelling(unit)
    return _SCALES[scale[0]], _one_spelling(unit[scale.end() :].lstrip())


def join_unit(scale: str, base: str) -> str | None:
    """A column's unit, such as `Mio €` or `万元`."""
    space = " " if scale.isascii() else ""
    return f"{scale}{space}{base}".strip() or None


def _one_spelling(unit: str) -> str:
    return "/".join(_SAME_UNITS.get(part, part) for part in unit.split("/")) if unit else unit


@dataclass(frozen=True, slots=True)
class Numeral:
    """A cell that is a number, taken apart."""

    negative: bool
    start: int  # where `body` begins in the cell
    body: str  # digits and marks
    exponent: str
    scale: str
    unit: str
    marks: tuple[Mark, ...]  # the decimal marks under which `body` is well formed
    has_footnote: bool = False  # a sign after it, such as * or (e), was left aside
    may_be_flagged: bool = False  # its unit may be a footnote flag; the column decides

    @property
    def is_worded(self) -> bool:
        """Whether a word comes before the number. It counts as part of the unit: 单价…元."""
        return "…" in self.unit

    @property
    def is_ambiguous(self) -> bool:
        """1,234 and 1.234 each have two readings."""
        return len(self.marks) == 2 and ("," in self.body or "." in self.body)

    def spell(self, mark: Mark, unit: str | None) -> list[tuple[str, int | None]] | None:
        """The characters of its plain form, each digit with its position in the cell. None if its unit is foreign.

        `mark` is used where the numeral allows it; `unit` is the column's.
        """
        power, base = split_unit(unit)
        if self.unit not in ("", base):
            return None
        if not self.body:
            return [("0", None)]
        mark = mark if mark in self.marks else self.marks[0]
        spelt: list[tuple[str, int | None]] = [("-", None)] if self.negative else []
        for position, character in enumerate(self.body + self.exponent, self.start):
            if character.isdigit():
                spelt.append((character, position))
            elif character == mark or character in "eE+-":
                spelt.append((character.replace(",", "."), None))
        # A scale goes into the exponent, because 1.1 × 10,000 is not exactly 11,000.
        shift = _SCALES.get(self.scale, 0) - power
        is_bare = not self.scale and not self.unit  # and so in the column's unit already
        if is_bare or not shift:
            return spelt
        if self.exponent:
            return None
        return spelt + [(character, None) for character in f"e{shift}"]


def parse_numeral(text: str) -> Numeral | None:
    """Take a trimmed cell apart, if it is a number."""
    if len(text) > LONGEST:
        return None
    text = narrow(text)
    if numeral := _take_apart(text):
        return numeral
    footnote = _FOOTNOTE.search(text)
    numeral = _take_apart(text[: footnote.start()].rstrip(" ")) if footnote else None
    return replace(numeral, has_footnote=True) if numeral else None


def _take_apart(text: str) -> Numeral | None:
    found = _NUMERAL.fullmatch(text)
    if not found:
        return _accounting_zero(text)
    signs = [sign for sign in found.group("open", "sign", "inner", "after") if sign and not sign.startswith(",")]
    opens_bracket = signs == ["("]
    if len(signs) > 1 or opens_bracket != bool(found["close"]):
        return None
    marks = _decimal_marks(found)
    unit = _unit(found)
    if not marks or unit is None:
        return None
    return Numeral(
        negative=signs in (["-"], ["("]),
        start=found.start("body"),
        body=found["body"],
        exponent=found["exponent"] or "",
        scale=found["scale"] or "",
        unit=unit,
        marks=marks,
        may_be_flagged=_may_be_flag(unit, found),
    )


def _accounting_zero(text: str) -> Numeral | None:
    found = _ACCOUNTING_ZERO.fullmatch(text)
    if not found:
        return None
    currency = _one_spelling(found[1] or found[2])
    return Numeral(negative=False, start=0, body="", exponent="", scale="", unit=currency, marks=(".", ","))


def _decimal_marks(found: re.Match[str]) -> tuple[Mark, ...]:
    """Those under which the digits are well formed."""
    body = found["body"]
    marks = tuple(mark for mark, pattern in _BODIES.items() if pattern.fullmatch(body))
    if len(marks) < 2 or body.isdigit():
        return marks
    if found["exponent"]:  # 1,234E+05 has no thousands
        return (",",) if "," in body else (".",)
    return (",",) if found["after"] in (",-", ",--") else marks  # 1.234,- shows its mark


def _unit(found: re.Match[str]) -> str | None:
    """With its currency, and any word before the number. None if such letters make the cell a label."""
    unit = found["unit"] or ""
    if found["after"] and unit and not is_currency(unit):  # 12- is an accountant's minus, but 12-B is a code
        return None
    if len(re.findall("[\u3400-\u9fff]", unit)) > 4:  # with no spaces, a sentence would pass for a unit
        return None
    if len(unit) > 3:
        unit = unit.removesuffix("s")  # 1 year, 2 years
    unit = _one_spelling((found["currency"] or "") + unit)
    if not found["word"]:
        return unit
    if not (unit or found["scale"]) or _NAMING.fullmatch(unit):
        return None
    return f"{found['word'].strip()}…{unit}"


def _may_be_flag(unit: str, found: re.Match[str]) -> bool:
    """50.5 b and 50.5p may be flagged, but 12b is a house and 1.5b is billions."""
    if found["scale"] or not _FLAGS.fullmatch(unit):
        return False
    is_apart = found.string.endswith(f" {unit}")
    return is_apart or (unit in PLAIN_FLAGS and not found["body"].isdigit())
