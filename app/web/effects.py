"""Coefficients ranked by how far each can move the answer, and the strongest put into sentences."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from app.web.words import label, number, shorten
from core.features.blueprint import INTERCEPT
from core.features.parts import Term
from core.model import Model
from core.results import Coefficient

_LONGEST = 48  # of a name inside a sentence


class Effect(NamedTuple):
    """A coefficient times its term's range: unlike the coefficient itself, it does not depend on the column's unit."""

    row: Coefficient
    term: Term
    estimate: float

    @property
    def reach(self) -> float:
        return self.term.high - self.term.low

    @property
    def size(self) -> float:
        return self.estimate * self.reach

    @property
    def interval(self) -> tuple[float, float] | None:
        low, high = self.row["ci_low"], self.row["ci_high"]
        return None if low is None or high is None else (low * self.reach, high * self.reach)

    @property
    def doubtful(self) -> bool:
        return self.interval is not None and self.interval[0] <= 0 <= self.interval[1]


def strongest(model: Model) -> list[Effect]:
    """Every estimated term but the intercept: the largest effects first, and those that may be chance last."""
    terms = {term.name: term for term in model.predictor.blueprint.terms if term is not INTERCEPT}
    effects = [
        Effect(row, terms[row["term"]], estimate)
        for row in model.coefficients
        if row["term"] in terms and (estimate := row["estimate"]) is not None
    ]
    return sorted(effects, key=lambda effect: (effect.doubtful, -abs(effect.size)))


def scale(model: Model) -> str:
    """What the coefficients add up to."""
    target = model.predictor.target
    if target.positive is not None:
        return f"log-odds of “{label(model.positive)}”"
    if target.classes:
        return "log-odds of the class"
    return f"log({target.column.name})" if target.family == "poisson" else target.name


def readings(model: Model, effects: list[Effect]) -> Iterator[str]:
    """A sentence for each column whose strongest term can be read alone, as one beside a power or product cannot."""
    if len(model.classes or ()) > 2:
        return
    terms = model.predictor.blueprint.terms
    numbers = Counter(column for term in terms if term.kind == "number" for column in term.columns)
    fitted = {row["term"] for row in model.coefficients}
    references = {t.columns: t for t in terms if t.reference and t.stage == "own" and t.name not in fitted}
    types, told = {column.name: column.type for column in model.features}, set()
    least = 1e-6 * max((abs(effect.size) for effect in effects), default=0)  # any less is a perfect fit's rounding
    for effect in effects:
        term, column = effect.term, effect.term.columns[0]
        if column in told or effect.doubtful or abs(effect.size) <= least or numbers[column] > (term.kind == "number"):
            continue
        name = shorten(column, _LONGEST)
        if term.kind == "number" and term.name == column:
            step = 1 if types[column] == "category" else _round_step(effect.reach)
            rise = "one level" if types[column] == "category" else number(step)
            yield f"When {name} is {rise} higher, {_change(model, effect.estimate * step)}."
        elif term.name.startswith(f"{column}=") and (reference := references.get(term.columns)):
            level, other = (shorten(each.name.removeprefix(f"{column}="), _LONGEST) for each in (term, reference))
            yield f"When {name} is “{level}” rather than “{other}”, {_change(model, effect.estimate)}."
        else:
            continue
        told.add(column)


def _round_step(reach: float) -> float:
    """A rise that matters in a column of this range: one more dollar of a salary says nothing."""
    return 1 if 1 <= reach < 2 else 10.0 ** math.floor(math.log10(reach / 2))


def _change(model: Model, amount: float) -> str:
    target, direction = model.predictor.target, "higher" if amount > 0 else "lower"
    name = shorten(target.column.name, _LONGEST)
    subject = f"the odds that {name} is “{label(model.positive)}” are" if target.classes else f"{name} is"
    if not (target.classes or target.log or target.family == "poisson"):
        return f"{subject} {number(abs(amount), 3)} {direction}"
    if abs(amount) > math.log(100):
        return f"{subject} over 100 times {direction}"
    if amount > math.log(2):
        return f"{subject} {number(math.exp(amount), 2)} times as high"
    return f"{subject} {number(100 * abs(math.expm1(amount)), 2)}% {direction}"
