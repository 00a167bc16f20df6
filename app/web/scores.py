"""How good a model is, in plain words."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from app.web.words import number, percent
from core.model import Model


class Score(NamedTuple):
    key: str
    name: str
    meaning: str
    best: Callable[..., float]
    write: Callable[[float | None], str] = number


SCORES = (
    Score("mae", "Average miss", "MAE: how far off a prediction is, on average. Lower is better.", min),
    Score("rmse", "Miss, large ones stressed", "RMSE: a few large misses raise it more. Lower is better.", min),
    Score("r2", "Variation explained", "R²: 100% is perfect, and 0% is no better than the average.", max, percent),
    Score("accuracy", "Right answers", "Accuracy: the share of rows given their true class.", max, percent),
    Score("auc", "Ranking", "AUC: 1 sorts the two classes perfectly, and 0.5 is a coin toss.", max),
    Score("precision", "Alarms that were right", "Precision: of rows called “{}”, the share that were.", max, percent),
    Score("recall", "Cases found", "Recall: of rows that were “{}”, the share called so.", max, percent),
    Score("log_loss", "Surprise", "Log loss: it grows with confident mistakes. Lower is better.", min),
)
SCHEMES = {
    "random": "Rows were set aside at random, and predicted by a fit that had not seen them.",
    "time": "The latest rows were set aside, and predicted by a fit on the earlier ones.",
    "group": "Whole groups were set aside, and predicted by a fit that had not seen them.",
}
_ROUNDING = 1e-9
# By the share of a guess's error that is left. The steps are a reading aid, not a test.
_GRADES = (
    (_ROUNDING, "A perfect fit"),
    (0.5, "Far better than guessing"),
    (0.9, "Better than guessing"),
    (float("inf"), "Only a little better than guessing"),
)


class Bar(NamedTuple):
    text: str
    percent: float


@dataclass(frozen=True)
class Verdict:
    headline: str
    sentence: str
    sound: bool
    measure: str
    own: Bar
    guess: Bar


def fairest(model: Model) -> Mapping[str, Any]:
    """The held-out scores if there are any. The baseline was scored on the same rows."""
    return model.metrics.validation or model.metrics.train


def scores_of(*models: Model) -> list[Score]:
    return [score for score in SCORES if any(score.key in model.metrics.train for model in models)]


def side_by_side(models: Sequence[Model]) -> Iterator[tuple[Score, list[str], str | None]]:
    """Each score, as written for every model, and the best of those unless all read the same."""
    for score in scores_of(*models):
        values = [fairest(model).get(score.key) for model in models]
        texts = [score.write(value) for value in values]
        known = [value for value in values if value is not None]
        yield score, texts, score.write(score.best(known)) if len(set(texts)) > 1 else None


def verdict(model: Model) -> Verdict:
    key = "accuracy" if model.classes else "mae"
    score = next(score for score in SCORES if score.key == key)
    baseline: Mapping[str, Any] = model.metrics.baseline
    own, guess = fairest(model).get(key), baseline.get(key)
    if own and guess and own < _ROUNDING * guess:
        own = 0
    rows = "On rows it had not seen" if model.metrics.validation else "On the rows it learned from"
    typical = "a typical value" if model.predictor.target.log else "the average"
    if model.classes:
        sentence = (
            f"{rows}, the model gave the right answer {percent(own)} of the time. "
            f"Always guessing the commonest class would be right {percent(guess)} of the time."
        )
    else:
        sentence = (
            f"{rows}, the model’s predictions were off by {number(own)} on average. "
            f"Always guessing {typical} would be off by {number(guess)}."
        )
    full = 1 if model.classes else max(own or 0, guess or 0) or 1
    bars = (Bar(score.write(value), round(100 * (value or 0) / full, 1)) for value in (own, guess))
    headline, sound = _grade(model, baseline)
    return Verdict(headline, sentence, sound, score.name, *bars)


def _grade(model: Model, baseline: Mapping[str, Any]) -> tuple[str, bool]:
    codes = {notice.code for notice in model.notices}
    key = "log_loss" if model.classes else "mae"
    own, guess = fairest(model).get(key), baseline.get(key)
    if not model.fit.converged:
        return "Stopped before it had finished learning", False
    if "possible_leak" in codes:
        return "Perhaps too good to be true", False
    if model.metrics.validation is None or own is None or guess is None:
        return "Not tested on unseen rows", False
    if "no_better_than_baseline" in codes or own >= guess:
        return "No better than guessing", False
    return next(headline for most, headline in _GRADES if own / guess <= most), True
