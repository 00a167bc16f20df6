"""The shape of an effect in words: where a curve rises, falls and levels off, and which levels lie furthest apart."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.model.effect_axes import Ticks
from fitline.model.parts import Columns
from fitline.model.profiles import Profile, Profiles
from fitline.report import words
from fitline.report.effects import LONGEST, difference, is_no_better_than_guessing, subject, tangled_sentence
from fitline.report.views import SLIGHT, is_vague, multiplies, strengths, view_of, within

# Shares of a curve's whole range. A smaller dip or bump is not told, and the first that leaves few enough is taken.
_LEAST_TURNS = 0.2, 0.35, 0.5
_VAGUE = 3  # times the usual width of the band
_LEVEL = 0.07  # of a rise or a fall: so much may be left to a stretch that is called level
_LEAST_LEVEL_STRETCH = 0.2  # of the axis
_MOST_LEGS = 3
_MOST_DETOUR = 1.5  # all of a smooth curve's rising and falling, over that of the legs that are told
_LEAST_SHARE = 0.01  # of the rows, for a level to be named


class _Curve(NamedTuple):
    """One effect along one variable. Of several classes, the difference between two."""

    ticks: Ticks
    values: Vector
    margins: Vector
    subject: str
    is_plural: bool

    def verb(self, stem: str) -> str:
        return stem if self.is_plural else f"{stem}s"


def readings(profiles: Profiles) -> Iterator[str]:
    """Of a curved model: a reading of each effect that can be told from chance and from the others."""
    model = profiles.model
    if is_no_better_than_guessing(model):
        return
    tangled = [effect["columns"][0] for effect in model.effects if effect["tangled"]]
    for columns, effect in profiles.ranked.items():
        if tangled and columns == (tangled[0],):
            yield tangled_sentence(tangled)
        if effect is None or effect["beyond_chance"] is False or set(columns) & set(tangled):
            continue
        if len(columns) == 2:
            numbers_first = sorted(columns, key=lambda column: column not in profiles.chooser.spans)
            first, second = (words.shorten(column, LONGEST) for column in numbers_first)
            yield f"The effect of {first} depends on {second}."
        elif reading := describe(profiles, columns):
            yield reading
        elif is_vague(profiles, columns):
            yield f"The rows cannot tell how {words.shorten(columns[0], LONGEST)} acts: other columns may say the same."


def bends(profiles: Profiles, among: int) -> Iterator[str]:
    """Of a straight model: the strongest columns that have powers, logarithms or splines, and are in no product."""
    if is_no_better_than_guessing(profiles.model):
        return
    blueprint = profiles.model.predictor.blueprint
    lines = set(blueprint.lines)
    dense = enumerate(blueprint.terms[: 1 + blueprint.dense_width])
    bent = {term.columns for index, term in dense if term.kind in ("number", "spline") and index not in lines}
    in_pairs = {column for columns in profiles.ranked if len(columns) == 2 for column in columns}
    for columns, effect in list(profiles.ranked.items())[:among]:
        is_clear = effect is not None and effect["beyond_chance"] and not effect["tangled"]
        if is_clear and columns in bent and columns[0] not in in_pairs and (reading := describe(profiles, columns)):
            yield reading


def describe(profiles: Profiles, columns: Columns) -> str:
    """One column's effect; empty if its band leaves nothing to say."""
    parts = [part for part in profiles.parts(columns) if np.isfinite(part.effects).all()]
    strongest = max((strengths(part).sum() for part in parts), default=0)
    sentences = [_sentence(profiles, part) for part in parts if strengths(part).sum() > SLIGHT * strongest]
    return " ".join(filter(None, sentences))


def _sentence(profiles: Profiles, part: Profile) -> str:
    if len(part.axes) == 2:  # two parts of one date
        first, second = (ticks.variable.cycle or "date" for ticks in part.axes)
        return f"The effect of the {first} depends on the {second}."
    curve = _curve(profiles, part)
    if curve.ticks.is_continuous and not curve.ticks.has_two_values:
        return _along(profiles, curve)
    return _between_levels(profiles, curve, part.shares)


def _curve(profiles: Profiles, part: Profile) -> _Curve:
    model, [ticks] = profiles.model, part.axes
    effects, margins = part.effects, np.nan_to_num(part.margins)
    if effects.shape[1] == 1:
        return _Curve(ticks, effects[:, 0], margins[:, 0], *subject(model))
    first, second = _furthest_apart(effects)
    names = [words.shorten(words.label((model.classes or [])[output]), LONGEST) for output in (first, second)]
    odds = "the odds of “{}” against “{}”".format(*names)
    return _Curve(ticks, effects[:, first] - effects[:, second], np.hypot(*margins.T[[first, second]]), odds, True)


def _furthest_apart(effects: Matrix) -> tuple[int, int]:
    """The two classes whose difference varies most."""
    covariance = np.cov(effects.T, ddof=0)
    variances = np.add.outer(covariance.diagonal(), covariance.diagonal()) - 2 * covariance
    first, second = np.unravel_index(variances.argmax(), variances.shape)
    return int(first), int(second)


def _between_levels(profiles: Profiles, curve: _Curve, shares: Matrix | None) -> str:
    ticks = curve.ticks
    common = np.arange(len(ticks.at)) if shares is None else np.flatnonzero(shares >= _LEAST_SHARE)
    if len(common) < 2:
        return ""
    highest, lowest = common[curve.values[common].argmax()], common[curve.values[common].argmin()]
    amount = curve.values[highest] - curve.values[lowest]
    if amount <= math.hypot(curve.margins[highest], curve.margins[lowest]):
        return ""
    high, low = (_level(ticks, place) for place in (highest, lowest))
    name = words.shorten(ticks.variable.column, LONGEST)
    cause = f"When {name} is {high} rather than {low}"
    if ticks.kind == "text":
        cause = f"When {name} is just the word {high} rather than {low}"
    elif ticks.variable.cycle:
        cause = f"When the {ticks.variable.cycle} of {name} is {high} rather than {low}"
    verb = "are" if curve.is_plural else "is"
    sentence = f"{cause}, {curve.subject} {verb} {difference(profiles.model, amount)}"
    if len(common) == 2 or ticks.kind == "text":
        return f"{sentence}."
    is_all = len(common) == len(ticks.at) + ticks.left_out
    return f"{sentence}; the other{'s' if is_all else ' common ones'} lie between."


def _level(ticks: Ticks, place: int) -> str:
    cell = ticks.cells[place]
    if cell is None:
        return "empty"
    written = words.shorten(words.cell(cell, ticks.kind, words.may_be_years(ticks.cells)), LONGEST)
    return f"“{written}”" if ticks.kind in ("category", "ordered", "text") else written


def _along(profiles: Profiles, curve: _Curve) -> str:
    """As age grows, y rises by 12 between 20 and 45, then levels off."""
    ticks = curve.ticks
    view = view_of(profiles, ticks)
    at, table = within(view, ticks.at, np.column_stack([curve.values, curve.margins]))
    sure = _sure_stretch(*table.T)
    at, (values, margins) = at[sure], table[sure].T
    zigzags = [_turns(values, max(share * np.ptp(values), 2 * np.median(margins), 1e-300)) for share in _LEAST_TURNS]
    if not zigzags[0]:
        return ""

    places = [_rounded(profiles, ticks, value, view.high - view.low) for value in at]
    name = words.shorten(ticks.variable.column, LONGEST)
    opening = f"As {name} {'gets later' if ticks.kind == 'date' else 'grows'}, {curve.subject}"
    turns = next((turns for turns in zigzags if 1 < len(turns) <= _MOST_LEGS + 1), None)
    if turns is None:
        lowest, highest = int(values.argmin()), int(values.argmax())
        gap = difference(profiles.model, values[highest] - values[lowest])
        extremes = f"Near {places[highest]} {'they are' if curve.is_plural else 'it is'} {gap}"
        comparison = "as" if gap.endswith("as high") else "than"
        return f"{opening} {curve.verb('move')} up and down. {extremes} {comparison} near {places[lowest]}."
    clauses = ", then ".join(_clauses(profiles, curve, values, view.positions(at), places, turns))
    is_smooth = turns == zigzags[0] and not _is_jagged(values, turns)
    return f"{opening} {clauses}{'' if is_smooth else ', with ups and downs on the way'}."


def _is_jagged(values: Vector, turns: list[int]) -> bool:
    """Dips that are each too small to tell may still be much of what the chart shows."""
    travelled = abs(np.diff(values)).sum()
    told = abs(np.diff(values[turns])).sum()
    return bool(travelled > _MOST_DETOUR * told)


def _clauses(
    profiles: Profiles, curve: _Curve, values: Vector, positions: Vector, places: list[str], turns: list[int]
) -> Iterator[str]:
    """One for each rise and fall, and for a level stretch at either end."""
    start, end = _end_of_level(values, turns[0], turns[1]), _end_of_level(values, turns[-1], turns[-2])
    starts_level = positions[start] - positions[0] >= _LEAST_LEVEL_STRETCH and _is_level(values, slice(start + 1))
    ends_level = positions[-1] - positions[end] >= _LEAST_LEVEL_STRETCH and _is_level(values, slice(end, None))
    turns = [start if starts_level else turns[0], *turns[1:-1], end if ends_level else turns[-1]]
    if starts_level:
        yield f"{curve.verb('change')} little at first"
    for leg, (first, last) in enumerate(pairwise(turns)):
        amount = values[last] - values[first]
        stretch = f"up to {places[last]}" if leg else f"between {places[first]} and {places[last]}"
        yield f"{curve.verb('rise' if amount > 0 else 'fall')} {_change(profiles, amount)} {stretch}"
    if ends_level:
        yield f"{curve.verb('level')} off"


def _sure_stretch(values: Vector, margins: Vector) -> slice:
    """Without the ends where a few rows leave the curve vague."""
    sure = np.flatnonzero(margins <= max(_VAGUE * np.median(margins), _LEVEL * np.ptp(values)))
    return slice(sure[0], sure[-1] + 1)


def _is_level(values: Vector, stretch: slice) -> bool:
    return bool(np.ptp(values[stretch]) < _LEAST_TURNS[0] * np.ptp(values))


def _turns(values: Vector, least: float) -> list[int]:
    """The start, the peaks and troughs, and the end of a zigzag whose every leg is at least so high."""
    turns = []
    lowest = highest = direction = 0
    for index, value in enumerate(values):
        lowest = index if value < values[lowest] else lowest
        highest = index if value > values[highest] else highest
        if direction <= 0 and value - values[lowest] >= least:
            turns.append(lowest)
            direction, highest = 1, index
        elif direction >= 0 and values[highest] - value >= least:
            turns.append(highest)
            direction, lowest = -1, index
    return [*turns, highest if direction > 0 else lowest] if turns else []


def _end_of_level(values: Vector, outer: int, inner: int) -> int:
    """Going from one end of a leg towards the other, the last point that is still about level with it."""
    step = 1 if inner > outer else -1
    places = np.arange(outer, inner, step)
    is_level = abs(values[places] - values[outer]) <= _LEVEL * abs(values[inner] - values[outer])
    return int(places[is_level][-1])


def _change(profiles: Profiles, amount: float) -> str:
    if not multiplies(profiles.model):
        return f"by {words.number(abs(amount), 2)}"
    if abs(amount) > math.log(100):
        return "over 100-fold"
    if amount > math.log(2) or amount < -math.log(10):
        return f"{words.number(math.exp(abs(amount)), 2)}-fold"
    return f"by {words.number(100 * abs(math.expm1(amount)), 2)}%"


def _rounded(profiles: Profiles, ticks: Ticks, value: float, reach: float) -> str:
    """No more exactly than a turn can be placed."""
    if ticks.kind == "date":
        [cell] = profiles.chooser.given(ticks.variable, np.array([math.floor(value) if reach > 10 else value])).cells
        return words.cell(cell, "date")
    span = profiles.chooser.spans[ticks.variable.column]
    if words.may_be_years([span.low, span.high]):
        return words.cell(value, "number", is_year=True)
    unit = min(reach, abs(value) or reach)
    return words.cell(round(float(value), 2 - math.floor(math.log10(unit))), "number")
