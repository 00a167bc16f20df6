"""Terms ranked by how much they move the answer on actual rows, and the clearest effects put into sentences."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from fitline.families.links import LOG
from fitline.features.terms import INTERCEPT, Term
from fitline.model.file import Model
from fitline.model.results import Coefficient, Effect
from fitline.report.views import multiplies
from fitline.report.words import enumeration, label, number, shorten

LONGEST = 48  # of a name inside a sentence
_ROUNDING = 1e-6  # of the largest effect: all that a perfect fit leaves of one that is zero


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
        if low is None or high is None:
            return None
        return low * self.deviation, high * self.deviation


def strongest(model: Model) -> list[TermEffect]:
    """Every estimated term but the intercept: the largest effects first, and those that may be chance last."""
    terms = model.predictor.blueprint.terms
    place_of = {term.name: place for place, term in enumerate(terms) if term is not INTERCEPT}
    has_intervals = any(row["ci_low"] is not None for row in model.coefficients)
    effects = []
    for row in model.coefficients:
        place = place_of.get(row["term"])
        if place is None or row["estimate"] is None:
            continue
        doubtful = has_intervals and not _excludes_zero(row)
        effects.append(TermEffect(row, terms[place], row["estimate"], model.predictor.deviations[place], doubtful))
    return sorted(effects, key=lambda effect: (effect.doubtful, -abs(effect.size)))


def coefficients_to_list(model: Model, most: int) -> list[Coefficient]:
    """In the model's order. Of too many, the columns take turns to give their strongest.

    Otherwise the fixed effects of 50 states would crowd out the one term that a study is about.
    """
    if len(model.coefficients) <= most:
        return model.coefficients
    given: Counter[tuple[str, ...]] = Counter()
    turns = []
    for effect in strongest(model):
        given[effect.term.columns] += 1
        turns.append((given[effect.term.columns], effect.row))
    turns.sort(key=lambda turn: turn[0])
    chosen = {(row["term"], row.get("class")) for _, row in turns[:most]}
    return [row for row in model.coefficients if (row["term"], row.get("class")) in chosen]


def _excludes_zero(row: Coefficient) -> bool:
    low, high = row["ci_low"], row["ci_high"]
    return low is not None and high is not None and not low <= 0 <= high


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
    has_many_classes = len(model.classes or ()) > 2
    if has_many_classes or is_no_better_than_guessing(model):
        return
    by_column = {effect["columns"][0]: effect for effect in model.effects if len(effect["columns"]) == 1}
    rank = {column: place for place, column in enumerate(by_column)}
    tangled = [column for column, effect in by_column.items() if effect["tangled"]]
    rounding = _ROUNDING * max((abs(effect.size) for effect in effects), default=0)
    wording = _Wording(model)
    described: set[str] = set()
    for effect in sorted(effects, key=lambda effect: rank.get(effect.term.columns[0], len(rank))):
        column = effect.term.columns[0]
        if column in described or abs(effect.size) <= rounding:
            continue
        if column in tangled:
            described.update(tangled)
            yield tangled_sentence(tangled)
        elif _is_beyond_chance(effect, by_column.get(column)):
            sentence = wording.sentence(effect)
            if sentence:
                described.add(column)
                yield sentence


def is_no_better_than_guessing(model: Model) -> bool:
    return any(notice.code == "no_better_than_baseline" for notice in model.notices)


def _is_beyond_chance(term: TermEffect, column: Effect | None) -> bool:
    if column is None or column["beyond_chance"] is None:
        return term.interval is not None and not term.doubtful
    return column["beyond_chance"] and not term.doubtful


def tangled_sentence(columns: list[str]) -> str:
    names = enumeration([shorten(column, LONGEST) for column in columns])
    if len(columns) == 1:
        return f"{names} follows the other columns so closely that its own effect cannot be told apart."
    return f"{names} rise and fall with other columns so closely that their own effects cannot be told apart."


class _Wording:
    """Puts one model's effects into sentences. The term's encoder says what changes, and the target what follows."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.blueprint = model.predictor.blueprint
        slopes = [term for term in self.blueprint.terms if term.kind == "number"]
        self.slope_counts = Counter(column for term in slopes for column in term.columns)
        products = [term for term in self.blueprint.terms if len(term.columns) > 1]
        self.in_products = {column for term in products for column in term.columns}
        self.fitted_terms = {row["term"] for row in model.coefficients}

    def sentence(self, effect: TermEffect) -> str | None:
        """None for a term that cannot be read alone, as one beside a power or a product cannot."""
        term = effect.term
        column = term.columns[0]
        own_slopes = 1 if term.kind == "number" else 0
        if self.slope_counts[column] > own_slopes or column in self.in_products:
            return None
        contrast = self.blueprint.contrast(term)
        if contrast is None or contrast.reference in self.fitted_terms:
            return None
        values = [shorten(value, LONGEST) if isinstance(value, str) else number(value) for value in contrast.values]
        cause = contrast.wording.format(*values)
        what, is_plural = subject(self.model)
        outcome = f"{what} {'are' if is_plural else 'is'} {difference(self.model, effect.estimate * contrast.step)}"
        return f"When {shorten(column, LONGEST)} is {cause}, {outcome}."


def difference(model: Model, amount: float) -> str:
    """What happens to the target when the linear predictor changes by this much."""
    direction = "higher" if amount > 0 else "lower"
    if not multiplies(model):
        return f"{number(abs(amount), 3)} {direction}"
    if abs(amount) > math.log(100):
        return f"over 100 times {direction}"
    if amount > math.log(2):
        return f"{number(math.exp(amount), 2)} times as high"
    return f"{number(100 * abs(math.expm1(amount)), 2)}% {direction}"


def subject(model: Model) -> tuple[str, bool]:
    """What the effects move, and whether that is a plural."""
    target = model.predictor.target
    name = shorten(target.column.name, LONGEST)
    if target.classes:
        return f"the odds that {name} is “{label(model.positive)}”", True
    if target.is_share:
        return f"the odds behind {name}", True
    return name, False


def how_they_combine(model: Model) -> str:
    """What the equation of a curved model means."""
    target = model.predictor.target
    parts = "Each f is the effect of one column or of a pair, and is 0 on average."
    if len(target.classes) > 2:
        return f"{parts} They add up to a score for each class, and the class with the highest is the likeliest."
    if not multiplies(model):
        return f"{parts} Effects add up, so the charts show each as an amount of {subject(model)[0]}."
    curves = model.predictor.curves
    ceiling = (
        " A prediction is held near the highest seen in training." if curves and curves.ceiling is not None else ""
    )
    return (
        f"{parts} They add up to a logarithm, so effects multiply: the charts show each as a factor on "
        f"{subject(model)[0]}, where ×1.2 is 20% more.{ceiling}"
    )
