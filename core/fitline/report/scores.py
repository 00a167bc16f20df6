"""How good a model is, in plain words."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from fitline.model.file import Model
from fitline.report.words import number, percent


class Score(NamedTuple):
    """How one of a model's metrics is shown."""

    key: str
    name: str
    meaning: str  # a {} stands for the positive class
    best: Callable[..., float]  # of several: min, max or another rule
    write: Callable[[float | None], str] = number


def _nearest_one(ratios: Sequence[float]) -> float:
    return min(ratios, key=lambda ratio: abs(ratio - 1))


SCORES = (
    Score("cost", "Cost of mistakes", "The average a row, at the costs that you gave. Lower is better.", min),
    Score("mae", "Average miss", "MAE: how far off a prediction is, on average. Lower is better.", min),
    Score("rmse", "Typical miss", "RMSE: an average in which large misses count for more. Lower is better.", min),
    Score("r2", "Variation explained", "R²: 100% is perfect, and 0% is no better than the average.", max, percent),
    Score("log_r2", "Variation of the logs explained", "R² on the scale of the fit, as R prints it.", max, percent),
    Score(
        "adjusted_r2", "Adjusted R²", "Of the training rows: R², less what the terms explain by chance.", max, percent
    ),
    Score(
        "mean_deviance",
        "Error of the fit",
        "Mean deviance: it weighs each miss against the size expected. Lower is better.",
        min,
    ),
    Score("total_ratio", "Total predicted", "As a share of the actual total: 100% is right.", _nearest_one, percent),
    Score("accuracy", "Right answers", "Accuracy: the share of rows given their true class.", max, percent),
    Score("auc", "Ranking", "AUC: 1 sorts the two classes perfectly, and 0.5 is a coin toss.", max),
    Score("average_precision", "Average precision", "Over all thresholds: 1 puts every “{}” row first.", max),
    Score("precision", "Alarms that were right", "Precision: of rows called “{}”, the share that were.", max, percent),
    Score("recall", "Cases found", "Recall: of rows that were “{}”, the share called so.", max, percent),
    Score(
        "log_loss", "Error of the probabilities", "Log loss: it grows with confident mistakes. Lower is better.", min
    ),
)
SCHEMES = {
    "random": "Rows were set aside at random, and predicted by a fit that had not seen them.",
    "time": "The latest rows were set aside, and predicted by a fit on the earlier ones.",
    "group": "Whole groups were set aside, and predicted by a fit that had not seen them.",
}


def fairest(model: Model) -> Mapping[str, Any]:
    """The held-out scores if there are any. The baseline was scored on the same rows."""
    return model.metrics.validation or model.metrics.train


def scores_of(*models: Model) -> list[Score]:
    return [score for score in SCORES if any(score.key in model.metrics.train for model in models)]


def side_by_side(models: Sequence[Model], ranked: Sequence[int]) -> Iterator[tuple[Score, list[str], list[int]]]:
    """Each score, as written for every model, and the best of the `ranked` places unless all read the same."""
    for score in scores_of(*models):
        values = [fairest(model).get(score.key) for model in models]
        if all(value is None for value in values):
            continue
        texts = [score.write(value) for value in values]
        known = [place for place in ranked if values[place] is not None]
        best = []
        if len({texts[place] for place in known}) > 1 and _means_the_same(score, models):
            best_text = score.write(score.best([values[place] for place in known]))
            best = [place for place in known if texts[place] == best_text]
        yield score, texts, best


def _means_the_same(score: Score, models: Sequence[Model]) -> bool:
    if score.key == "cost":
        return len({model.options and model.options.costs for model in models}) == 1
    if score.key == "r2":  # it is uncentred without an intercept
        return len({model.options and model.options.intercept for model in models}) == 1
    return score.key != "mean_deviance" or share_a_deviance(models)


def share_a_deviance(models: Sequence[Model]) -> bool:
    """Each family has its own, and so has each power and theta. That of log(y) is in logs."""
    return len({(model.predictor.target.loss, model.target) for model in models}) == 1
