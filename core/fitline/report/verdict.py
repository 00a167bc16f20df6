"""Whether a model beats guessing, in a headline and the figures that the headline rests on."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fitline.arrays import Matrix
from fitline.model.file import Model
from fitline.report.scores import SCORES, fairest
from fitline.report.words import amount, label, number, percent, shorten

_ROUNDING = 1e-9
_CLEARLY_BETTER = 0.9  # the most that such a model leaves of a guess's error
_RARE = 0.2  # a class's share, below which right answers say little: guessing the other class gets most of them

# By the share of a guess's error that is left. The steps are a reading aid, not a test.
_GRADES = (
    (_ROUNDING, "A perfect fit"),
    (0.5, "Far better than guessing"),
    (_CLEARLY_BETTER, "Better than guessing"),
    (1, "Only a little better than guessing"),
)
_OVERRIDING_NOTICES = {
    "possible_leak": "Perhaps too good to be true",
    "no_better_than_baseline": "No better than guessing",
}


class Bar(NamedTuple):
    """One of the two errors that are drawn side by side."""

    text: str
    percent: float  # its length, beside the longer one


@dataclass(frozen=True)
class Verdict:
    headline: str
    sentences: list[str]
    sound: bool  # whether the headline is a good one
    measure: str  # the name of the score that the bars show
    own: Bar  # the model's error
    guess: Bar


def verdict(model: Model) -> Verdict:
    key = model.metrics.headline
    score = next(score for score in SCORES if score.key == key)
    own = fairest(model).get(key)
    guess = model.metrics.baseline.get(key)
    if own and guess and own < _ROUNDING * guess:
        own = 0
    longest = max(own or 0, guess or 0) or 1

    def bar(error: float | None) -> Bar:
        return Bar(score.write(error), round(100 * (error or 0) / longest, 1))

    headline, sound = _grade(model, own, guess)
    sentences = [_comparison(model, own, guess), *_decisions(model, sound)]
    return Verdict(headline, sentences, sound, score.name, bar(own), bar(guess))


def _comparison(model: Model, own: float | None, guess: float | None) -> str:
    rows = "On rows it had not seen" if model.metrics.validation else "On the rows it learned from"
    if model.classes:
        return (
            f"{rows}, the error of its probabilities (log loss) was {number(own)}. "
            f"Guessing from the share of each class would give {number(guess)}."
        )
    guessed = "the middle value" if model.metrics.guess == "median" else "the average"
    if model.predictor.blueprint.exposure:
        guessed += " rate"
    if model.metrics.headline == "mean_deviance":
        return f"{rows}, its error (mean deviance) was {number(own)}. Always guessing {guessed} gives {number(guess)}."
    unit = model.predictor.target.column.unit
    return (
        f"{rows}, the model’s predictions were typically off by {amount(own, unit)}. "
        f"Always guessing {guessed} would be off by {amount(guess, unit)}."
    )


def _grade(model: Model, own: float | None, guess: float | None) -> tuple[str, bool]:
    """The headline, and whether it is a good one."""
    if not model.fit.converged:
        return "Stopped before it had finished learning", False
    codes = {notice.code for notice in model.notices}
    for code, headline in _OVERRIDING_NOTICES.items():
        if code in codes:
            return headline, False
    error_left = _error_left(model, own, guess)
    # A model that beats guessing in spite of them keeps its grade, and the notice still names the rows.
    if "wild_predictions" in codes and error_left > _CLEARLY_BETTER:
        return "Spoilt by a few wild predictions", False
    if model.metrics.validation is None or own is None or guess is None:
        return "Not tested on unseen rows", False
    if error_left >= 1:
        return "No better than guessing", False
    return next(headline for most, headline in _GRADES if error_left <= most), True


def _error_left(model: Model, own: float | None, guess: float | None) -> float:
    """The model's error as a share of a guess's. Infinite if it overflowed, or if guessing makes none."""
    if own is None or not guess:
        return math.inf
    if model.metrics.headline == "mean_deviance":  # like a squared error, and the steps are for its root
        return math.sqrt(own / guess)
    return own / guess


def _decisions(model: Model, sound: bool) -> list[str]:
    """What the probabilities come to, once each row is given a class."""
    if model.confusion is None:
        return []
    confusion = np.array(model.confusion, float).clip(0)
    sentences = []
    if len(confusion) == 2:
        has_both_classes = confusion.sum(axis=1).all()
        if not has_both_classes:
            return []
        sentences.append(_cases_found(model, confusion))
    own = fairest(model).get("accuracy")
    commonest = confusion.sum(axis=1).max() / (confusion.sum() or 1)  # at a low threshold, not the baseline's accuracy
    if own and sound and commonest < min(own, 1 - _RARE):
        sentences.append(
            f"It was right {percent(own)} of the time; the commonest class is {percent(commonest)} of rows."
        )
    cost, cost_of_guess = fairest(model).get("cost"), model.metrics.baseline.get("cost")
    if cost is not None:
        sentences.append(
            f"Its mistakes cost {number(cost)} a row, against {number(cost_of_guess)} for one answer to all."
        )
    return sentences


def _cases_found(model: Model, confusion: Matrix) -> str:
    """About the positive class, unless it is the other that is rare."""
    shares = confusion.sum(axis=1) / confusion.sum()
    positive = model.predictor.target.positive or 0
    other = 1 - positive
    place = other if shares[other] < _RARE else positive
    classes = model.classes or []
    name = shorten(label(classes[place]), 30)
    threshold = f"At a threshold of {percent(model.threshold)} for “{shorten(label(model.positive), 30)}”"
    found = confusion[place, place]
    flagged = confusion[:, place].sum()
    if not flagged:
        return f"{threshold}, no row was called “{name}”. Move the threshold to find those rows."
    precision = found / flagged
    recall = found / confusion[place].sum()
    return (
        f"{threshold}, it found {percent(recall)} of the “{name}” rows. Of the rows that it called so, "
        f"{percent(precision)} were: {precision / shares[place]:.1f} times the rate among all rows."
    )
