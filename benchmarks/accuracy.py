"""`shape=auto` on real tables: its error on test rows and its processor time, beside those of two boosters."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import lightgbm
import numpy as np
import pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from sklearn.metrics import log_loss, root_mean_squared_error

import fitline
from benchmarks.harness import Result
from benchmarks.tasks import SEEN, UNSEEN, Task

# From the features and the target of some rows, a function that gives numbers, or a probability for each class.
Predict = Callable[[pd.DataFrame], np.ndarray]
Learn = Callable[[pd.DataFrame, pd.Series], Predict]


class Outcome(NamedTuple):
    error: float
    seconds: float


def run(folder: Path) -> Iterator[Result]:
    _measure(_curved, SEEN[1])  # loads the compiled kernels
    yield from _compare("seen", SEEN, {"LightGBM": (_lightgbm, 1), "EBM": (_ebm, 30)})
    yield from _compare("unseen", UNSEEN, {"LightGBM": (_lightgbm, 1), "EBM": (_ebm, 30)})


def _compare(kind: str, tasks: Sequence[Task], rivals: dict[str, tuple[Learn, float]]) -> Iterator[Result]:
    """Geometric means over the tasks. Each rival comes with the least that fitline should gain on it in time."""
    ours = np.array([_measure(_curved, task) for task in tasks])
    for name, (learn, speed_target) in (rivals | {"`shape=straight`": (_straight, None)}).items():
        theirs = np.array([_measure(learn, task) for task in tasks])
        ratios = ours[:, 0] / theirs[:, 0]
        note = f"From {ratios.min():.2f} to {ratios.max():.2f}, which is {tasks[ratios.argmax()].source}"
        yield Result(f"Test error, {len(tasks)} {kind} tasks", _geometric_mean(ratios), 1, name, 1, "", note)
        if speed_target:
            seconds = _geometric_mean(ours[:, 1]), _geometric_mean(theirs[:, 1])
            slower = np.count_nonzero(speed_target * ours[:, 1] > theirs[:, 1])
            yield Result("Processor time for those", *seconds, name, speed_target, note=f"Short of that on {slower}")


def _geometric_mean(values: np.ndarray) -> float:
    return float(np.exp(np.log(values).mean()))


def _measure(learn: Learn, task: Task) -> Outcome:
    training, test = task.tables()
    started = time.process_time()
    predict = learn(training.drop(columns=task.target), training[task.target])
    seconds = time.process_time() - started
    answers = predict(test.drop(columns=task.target))
    actual = test[task.target]
    if _has_classes(actual):
        return Outcome(log_loss(actual, answers, labels=actual.cat.categories), seconds)
    return Outcome(root_mean_squared_error(actual, answers), seconds)


def _has_classes(y: pd.Series) -> bool:
    return isinstance(y.dtype, pd.CategoricalDtype)


def _fitline(x: pd.DataFrame, y: pd.Series, shape: str) -> Predict:
    model = fitline.train(x.assign(**{y.name: y}), target=y.name, shape=shape)
    answers = [f"probability_{label}" for label in y.cat.categories] if _has_classes(y) else "prediction"
    return lambda rows: model.predict(rows)[answers].to_numpy()


def _curved(x: pd.DataFrame, y: pd.Series) -> Predict:
    return _fitline(x, y, "auto")


def _straight(x: pd.DataFrame, y: pd.Series) -> Predict:
    return _fitline(x, y, "straight")


def _lightgbm(x: pd.DataFrame, y: pd.Series) -> Predict:
    """Cross-validation chooses 6 or 31 leaves and when to stop, and the five folds' boosters are averaged."""
    settings = {"learning_rate": 0.05, "feature_fraction": 0.8, "num_threads": 1, "verbose": -1}
    classes = len(y.cat.categories) if _has_classes(y) else 0
    if classes:
        settings |= {"objective": "binary"} if classes == 2 else {"objective": "multiclass", "num_class": classes}

    def cross_validate(leaves: int) -> tuple[float, lightgbm.CVBooster]:
        rows = lightgbm.Dataset(x, y.cat.codes if classes else y)
        stop = lightgbm.early_stopping(50, verbose=False)
        found = lightgbm.cv(
            settings | {"num_leaves": leaves},
            rows,
            2000,
            stratified=classes > 0,
            callbacks=[stop],
            return_cvbooster=True,
        )
        losses = next(values for name, values in found.items() if name.endswith("mean"))
        return losses[-1], found["cvbooster"]

    _, boosters = min(map(cross_validate, (6, 31)), key=lambda found: found[0])
    return lambda rows: np.mean(boosters.predict(rows, num_iteration=boosters.best_iteration), axis=0)


def _ebm(x: pd.DataFrame, y: pd.Series) -> Predict:
    if _has_classes(y):
        return ExplainableBoostingClassifier(n_jobs=1).fit(x, y).predict_proba
    return ExplainableBoostingRegressor(n_jobs=1).fit(x, y).predict
