"""Figures and names as a reader who is no statistician would write them."""

import math
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

from fitline import families
from fitline.model.results import Coefficient, Effect

FAMILIES = {name: family.title for name, family in families.FAMILIES.items()}
SOLVERS = {
    "least_squares": "Least squares",
    "logistic": "Logistic (Newton)",
    "gradient_descent": "Batch gradient descent",
    "sgd": "Stochastic descent",
    "minibatch": "Mini-batch descent",
    "newton": "Newton’s method",
    "irls": "Reweighted least squares",
    "coordinate_descent": "Coordinate descent",
}
TYPES = {"number": "Number", "category": "Category", "date": "Date", "text": "Free text"}
UNDEFINED = "–"
_LONGEST_FACTOR = math.log(20_000)  # a larger one is written as a power of ten
_MINUS = "−"  # as wide as a digit, which a hyphen is not


def number(value: float | None, digits: int = 4) -> str:
    """To `digits` significant digits, but never rounding a whole part that is short enough to read."""
    if value is None or not math.isfinite(value):
        return UNDEFINED
    size = abs(value)
    text = f"{size:,.0f}" if 10 ** (digits - 1) <= size < 1e12 else f"{size:.{digits}g}"
    text = text.replace("e-0", "e-").replace("e+", "e").replace("-", _MINUS)
    return _MINUS + text if value < 0 else text


def amount(value: float | None, unit: str | None) -> str:
    """A size, with the currency sign or unit that its column carried."""
    if value is None or not unit:
        return number(value)
    if unit in ("$", "£", "¥", "₹"):
        return unit + number(value)
    return f"{number(value)}%" if unit == "%" else f"{number(value)} {unit}"


def signed(value: float) -> str:
    return f"+{number(value, 2)}" if value > 0 else number(value, 2)


def factor(log: float, digits: int = 2) -> str:
    """×1.25, from its logarithm. One that is near 1 gets more digits."""
    if abs(log) > _LONGEST_FACTOR:
        return f"×1e{round(log / math.log(10))}".replace("-", _MINUS)
    if 1e-9 < abs(log) < 0.4:
        decimals = max(2, -math.floor(math.log10(abs(log))))
        digits = max(digits, decimals + 1 if log > 0 else decimals)
    return f"×{float(f'{math.exp(log):.{digits}g}'):,.{digits + 4}g}"


def may_be_years(values: Iterable[object]) -> bool:
    """Of a column's values, or its two ends. One such value among others is a quantity like them."""
    return all(value.is_integer() and 1500 <= value <= 2100 for value in values if isinstance(value, float))


def cell(value: float | str | None, kind: str, is_year: bool = False) -> str:
    """A column's value, for a tick or a sentence. A date loses its seconds, and a year takes no comma."""
    if value is None:
        return "(missing)"
    if isinstance(value, str):
        return value[:16].replace("T", " ") if kind == "date" else value
    return f"{value:.0f}" if is_year else number(value)


def percent(share: float | None) -> str:
    """What is not quite all is never rounded up to 100%."""
    if share is None:
        return UNDEFINED
    if 0.999 < share < 1 - 1e-9:
        return "99.9%"
    return f"{share:z.1%}".replace(".0%", "%").replace("-", _MINUS)


def p_value(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def term(row: Coefficient) -> str:
    """Its name, and with three or more classes the one that it is about."""
    return f"{row['term']} → {label(row['class'])}" if "class" in row else row["term"]


def caution(effect: Effect) -> str:
    """Why not to take an effect at its word, if there is a reason."""
    if effect["tangled"]:
        return "moves with other columns"
    return "may be chance" if effect["beyond_chance"] is False else ""


def enumeration(names: list[str], most: int = 6) -> str:
    """a, b and c."""
    shown = names if len(names) <= most else [*names[:most], f"{len(names) - most:,} more"]
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"


def summands(equation: str) -> list[str]:
    """The pieces between which a line of an equation may be broken."""
    return re.split(r" (?=[+-] (?:[\d…]|f\())", equation)


def label(value: object) -> str:
    """A class as JSON spells it, so that the report and a prediction agree."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def shorten(text: str, most: int) -> str:
    """One line of at most `most` Latin letters' width. It is cut in the middle, since long names often differ last."""
    # XML cannot hold control characters, even escaped.
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    if width(text) <= most:
        return text
    head = _letters_that_fit(text[:most], most * 0.55)
    tail = _letters_that_fit(text[-most:][::-1], most * 0.45 - 1)  # the ellipsis takes one
    return f"{text[:head]}…{text[len(text) - tail :]}"


def _letters_that_fit(text: str, room: float) -> int:
    widths_so_far = list(accumulate(map(_letter_width, text)))
    return bisect_right(widths_so_far, room)


def width(text: str) -> float:
    """Roughly, in Latin letters: which font the reader has is not known."""
    return sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in ("W", "F"):  # wide or full-width
        return 2
    return 1.5 if letter in "MWmw@%" else 1
