"""Terms ranked by how much they move the answer on actual rows, and the clearest effects put into sentences."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from fitline.families.links import IDENTITY, LOG
from fitline.features.blueprint import INTERCEPT
from fitline.features.terms import Term
from fitline.model.file import Model
from fitline.model.results import Coefficient, Effect
from fitline.report.words import enumeration, label, number, shorten

_LONGEST = 48  # of a name inside a sentence
_PERIODS = ((730, "year", 365.25), (60, "month", 365.25 / 12), (2, "day", 1), (0, "hour", 1 / 24))  # by days covered


class TermEffect(NamedTuple):
    """A coefficient times its term's standard deviation: units do not change it, and a rare level counts for little."""

    row: Coefficient
    term: Term
    estimate: float
    deviation: float
    doubtful: bool  # whether it may be chance

    @property
    def size(self) -> float:
        return self.estimate * self.deviation

    @property
    def interval(self) -> tuple[float, float] | None:
        low, high = self.row["ci_low"], self.row["ci_high"]
        return None if low is None or high is None else (low * self.deviation, high * self.deviation)


def strongest(model: Model) -> list[TermEffect]:
    """Every estimated term but the intercept: the largest effects first, and those that may be chance last."""
    predictor = model.predictor
    terms = {
        term.name: (term, deviation)
        for term, deviation in zip(predictor.blueprint.terms, predictor.deviations, strict=True)
    }
    has_intervals = any(row["ci_low"] is not None for row in model.coefficients)
    effects = []
    for row in model.coefficients:
        term, deviation = terms.get(row["term"], (INTERCEPT, 0))
        if term is not INTERCEPT and row["estimate"] is not None:
            low, high = row["ci_low"], row["ci_high"]
            excludes_zero = low is not None and high is not None and not low <= 0 <= high
            effects.append(TermEffect(row, term, row["estimate"], deviation, has_intervals and not excludes_zero))
    return sorted(effects, key=lambda effect: (effect.doubtful, -abs(effect.size)))


def scale(model: Model) -> str:
    """What the coefficients add up to."""
    target = model.predictor.target
    if target.positive is not None:
        return f"log-odds of “{label(model.positive)}”"
    if target.classes:
        return "log-odds of the class"
    if target.is_share:
        return f"log-odds of {target.name}"
    return f"log({target.column.name})" if target.family.link is LOG else target.name


def readings(model: Model, effects: list[TermEffect]) -> Iterator[str]:
    """A sentence for each column whose effect can be told from chance and from the other columns' effects."""
    if len(model.classes or ()) > 2 or any(notice.code == "no_better_than_baseline" for notice in model.notices):
        return
    by_column = {effect["columns"][0]: effect for effect in model.effects if len(effect["columns"]) == 1}
    rank = {column: place for place, column in enumerate(by_column)}
    tangled = [column for column, effect in by_column.items() if effect["tangled"]]
    rounding = 1e-6 * max((abs(effect.size) for effect in effects), default=0)  # all that a perfect fit leaves of zero
    wording, told = _Wording(model), set()
    for effect in sorted(effects, key=lambda effect: rank.get(effect.term.columns[0], len(rank))):
        column = effect.term.columns[0]
        if column in told or abs(effect.size) <= rounding:
            continue
        if column in tangled:
            told.update(tangled)
            yield _tangle(tangled)
        elif _is_beyond_chance(effect, by_column.get(column)) and (sentence := wording.sentence(effect)):
            told.add(column)
            yield sentence


def _is_beyond_chance(term: TermEffect, column: Effect | None) -> bool:
    if column is None or column["beyond_chance"] is None:
        return term.interval is not None and not term.doubtful
    return column["beyond_chance"] and not term.doubtful


def _tangle(columns: list[str]) -> str:
    names = enumeration([shorten(column, _LONGEST) for column in columns])
    if len(columns) == 1:
        return f"{names} follows the other columns so closely that its own effect cannot be told apart."
    return f"{names} rise and fall with other columns so closely that their own effects cannot be told apart."


class _Wording:
    def __init__(self, model: Model) -> None:
        self.model, terms = model, model.predictor.blueprint.terms
        self.types = {column.name: column.type for column in model.features}
        self.slopes = Counter(column for term in terms if term.kind == "number" for column in term.columns)
        fitted = {row["term"] for row in model.coefficients}
        self.references = {
            term.columns: term for term in terms if term.reference and term.stage == "own" and term.name not in fitted
        }

    def sentence(self, effect: TermEffect) -> str | None:
        """None for a term that cannot be read alone, as one beside a power or a product cannot."""
        term, column = effect.term, effect.term.columns[0]
        name, reach = shorten(column, _LONGEST), term.high - term.low
        is_only_slope = term.kind == "number" and self.slopes[column] == 1 and reach > 0
        if is_only_slope and self.types[column] == "date":
            period, days = next((period, days) for covered, period, days in _PERIODS if reach >= covered)
            return f"When {name} is one {period} later, {self._change(effect.estimate * days)}."
        if is_only_slope and self.types[column] == "category" and term.name == column:
            return f"When {name} is one level higher, {self._change(effect.estimate)}."
        if is_only_slope and term.name == column:
            step = _round_step(reach)
            return f"When {name} is {number(step)} higher, {self._change(effect.estimate * step)}."
        reference = self.references.get(term.columns)
        if reference and not self.slopes[column] and term.name.startswith(f"{column}="):
            level, other = (shorten(each.name.removeprefix(f"{column}="), _LONGEST) for each in (term, reference))
            return f"When {name} is “{level}” rather than “{other}”, {self._change(effect.estimate)}."
        return None

    def _change(self, amount: float) -> str:
        target, direction = self.model.predictor.target, "higher" if amount > 0 else "lower"
        name = shorten(target.column.name, _LONGEST)
        if target.classes:
            subject = f"the odds that {name} is “{label(self.model.positive)}” are"
        else:
            subject = f"the odds behind {name} are" if target.is_share else f"{name} is"
        if target.family.link is IDENTITY and not target.log:
            return f"{subject} {number(abs(amount), 3)} {direction}"
        if abs(amount) > math.log(100):
            return f"{subject} over 100 times {direction}"
        if amount > math.log(2):
            return f"{subject} {number(math.exp(amount), 2)} times as high"
        return f"{subject} {number(100 * abs(math.expm1(amount)), 2)}% {direction}"


def _round_step(reach: float) -> float:
    """A rise that matters in a column of this range: one more dollar of a salary says nothing."""
    return 1 if 1 <= reach < 2 else 10.0 ** math.floor(math.log10(reach / 2))
