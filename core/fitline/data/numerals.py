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
    scale = re.match(_SCALE, unit) if unit else None
    power, base = (_SCALES[scale[0]], scale.string[scale.end() :].lstrip()) if scale else (0, unit or "")
    return power, _one_spelling(base)


def join_unit(scale: str, base: str) -> str | None:
    return (f"{scale} {base}".strip() if scale.isascii() else scale + base) or None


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
        shift = _SCALES.get(self.scale, 0) - power if self.scale or self.unit else 0
        if shift and self.exponent:
            return None
        return spelt + [(character, None) for character in f"e{shift}" if shift]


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
    if not (found := _NUMERAL.fullmatch(text)):
        zero = _ACCOUNTING_ZERO.fullmatch(text)
        return Numeral(False, 0, "", "", "", _one_spelling(zero[1] or zero[2]), (".", ",")) if zero else None
    signs = [sign for sign in found.group("open", "sign", "inner", "after") if sign and sign[0] != ","]
    if len(signs) > 1 or (signs == ["("]) != bool(found["close"]):
        return None
    body, unit = found["body"], found["unit"] or ""
    if found["after"] and unit and not is_currency(unit):  # 12- is an accountant's minus, but 12-B is a code
        return None
    if len(re.findall("[\u3400-\u9fff]", unit)) > 4:  # with no spaces, a sentence would pass for a unit
        return None
    marks = tuple(mark for mark, pattern in _BODIES.items() if pattern.fullmatch(body))
    if len(marks) == 2 and (found["exponent"] or found["after"] in (",-", ",--")) and not body.isdigit():
        marks = ("," if "," in body or not found["exponent"] else ".",)  # 1,234E+05 and 1.234,- have one reading
    if not marks:
        return None
    unit = unit.removesuffix("s") if len(unit) > 3 else unit  # 1 year, 2 years
    unit = _one_spelling((found["currency"] or "") + unit)
    if found["word"]:
        if not (unit or found["scale"]) or _NAMING.fullmatch(unit):
            return None
        unit = f"{found['word'].strip()}…{unit}"
    return Numeral(
        negative=signs in (["-"], ["("]),
        start=found.start("body"),
        body=body,
        exponent=found["exponent"] or "",
        scale=found["scale"] or "",
        unit=unit,
        marks=marks,
        may_be_flagged=_may_be_flag(unit, found),
    )


def _may_be_flag(unit: str, found: re.Match[str]) -> bool:
    """50.5 b and 50.5p may be flagged, but 12b is a house and 1.5b is billions."""
    if found["scale"] or not _FLAGS.fullmatch(unit):
        return False
    is_apart = found.string.endswith(f" {unit}")
    return is_apart or (unit in PLAIN_FLAGS and not found["body"].isdigit())
