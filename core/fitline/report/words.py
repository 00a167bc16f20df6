"""Figures and names as a reader who is no statistician would write them."""

import math
import re
import unicodedata
from itertools import accumulate

from fitline import families
from fitline.model.results import Coefficient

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


def number(value: float | None, digits: int = 4) -> str:
    """To `digits` significant digits, but never rounding a whole part that is short enough to read."""
    if value is None or not math.isfinite(value):
        return UNDEFINED
    size = abs(value)
    text = f"{size:,.0f}" if 10 ** (digits - 1) <= size < 1e12 else f"{size:.{digits}g}"
    return ("−" if value < 0 else "") + text.replace("e-0", "e-").replace("e+", "e").replace("-", "−")


def percent(share: float | None) -> str:
    """What is not quite all is never rounded up to 100%."""
    if share is None:
        return UNDEFINED
    return "99.9%" if 0.999 < share < 1 - 1e-9 else f"{share:.1%}".replace(".0%", "%").replace("-", "−")


def p_value(value: float | None) -> str:
    return UNDEFINED if value is None else "< 0.001" if value < 0.001 else f"{value:.3f}"


def term(row: Coefficient) -> str:
    return f"{row['term']} → {label(row['class'])}" if "class" in row else row["term"]


def enumeration(names: list[str], most: int = 6) -> str:
    """a, b and c."""
    shown = names if len(names) <= most else [*names[:most], f"{len(names) - most:,} more"]
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"


def summands(equation: str) -> list[str]:
    """The pieces between which a line of an equation may be broken."""
    return re.split(r" (?=[+-] [\d…])", equation)


def label(value: object) -> str:
    """A class as JSON spells it, so that the report and a prediction agree."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def shorten(text: str, most: int) -> str:
    """One line of at most `most` Latin letters' width. It is cut in the middle, since long names often differ last."""
    # XML cannot hold control characters, even escaped.
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    if width(text) <= most:
        return text
    head = sum(used <= most * 0.55 for used in accumulate(map(width, text[:most])))
    tail = sum(used <= most * 0.45 - 1 for used in accumulate(map(width, text[: -most - 1 : -1])))
    return f"{text[:head]}…{text[len(text) - tail :]}"


def width(text: str) -> float:
    """Roughly, in Latin letters: which font the reader has is not known."""
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1.5 if each in "MWmw@%" else 1 for each in text)
