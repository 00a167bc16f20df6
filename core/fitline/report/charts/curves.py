"""The model itself, drawn over its rows. That is possible when it has one feature, or two and classes."""

from contextlib import suppress

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from fitline.arrays import Indices, Matrix, Vector
from fitline.data.rows import Rows
from fitline.data.table import Column
from fitline.errors import FitlineError
from fitline.model.file import Model
from fitline.model.prediction import Prediction, PredictOptions, predict
from fitline.model.sample import Sample
from fitline.report.charts import canvas
from fitline.report.charts.canvas import Chart, colour, dots, new_axes, padded
from fitline.report.charts.classes import largest, left_out
from fitline.report.charts.palette import CONTRAST, INK, MAIN, SERIES
from fitline.report.words import label

CURVE_POINTS = 200
GRID_POINTS = 90  # along each side of a decision boundary's chart
Legend = list[tuple[Artist, str]]


def fit(model: Model, sample: Sample) -> Chart:
    [feature], target, exposure = model.features, model.predictor.target, model.predictor.blueprint.exposure
    if target.classes:
        name = f"Chance of “{label(model.positive)}”" if target.positive is not None else "Chance of each class"
    else:
        name = f"{target.column.name} per {exposure}" if exposure else target.column.name
    axes = new_axes(feature.name, name)
    along = _along_labels if feature.type == "category" else _along_numbers
    x, grid, rows, note = along(axes, model, sample, feature)
    over = _chances if target.classes else _values
    caption = over(axes, model, sample, x, grid, _answers(model, rows))
    return Chart(axes, "The data and the fit", caption + note)


def _along_numbers(axes: Axes, model: Model, sample: Sample, feature: Column) -> tuple[Vector, Vector, Rows, str]:
    """Where the sampled rows lie, where to ask the model, those places as rows, and a note for the caption."""
    x = _numbers(sample, feature.name)
    grid = _grid(model, feature, x, CURVE_POINTS)
    axes.set_xlim(padded(grid))
    if feature.type == "date":
        canvas.as_dates(axes.xaxis)
    return x, grid, _rows(model, {feature.name: grid}), " Rows with a gap are not drawn." if np.isnan(x).any() else ""


def _along_labels(axes: Axes, model: Model, sample: Sample, feature: Column) -> tuple[Vector, Vector, Rows, str]:
    levels = model.predictor.blueprint.levels[feature.name]
    shown = [levels.labels[code] for code in largest(np.array(levels.shares))]
    places = {level: place for place, level in enumerate(shown)}
    spellings = [*levels.labels, ""]  # a sampled label may differ from its level in case
    cells = [cell and spellings[levels.lookup[str(cell)]] for cell in sample.columns[feature.name]]
    x = np.array([places.get(cell, np.nan) for cell in cells], float)
    x += _jitter(len(x), 0.22, seed=1)
    canvas.as_labels(axes.xaxis, [level or "(missing)" for level in shown], 14)
    axes.set_xlim(-0.6, len(shown) - 0.4)
    rows, _ = model.reader.read([dict.fromkeys(model.reader.names, 1) | {feature.name: level} for level in shown])
    return x, np.arange(len(shown), dtype=float), rows, left_out(len(shown), len(levels.labels), "labels")


def _values(axes: Axes, model: Model, sample: Sample, x: Vector, grid: Vector, found: Prediction) -> str:
    exposure, stepped = model.predictor.blueprint.exposure, model.features[0].type == "category"
    y = np.divide(sample.actual, _numbers(sample, exposure) if exposure else 1)
    entries: Legend = [(dots(axes, x, y), "Rows")]
    if found.values is not None:
        entries.append((_trace(axes, grid, found.values, CONTRAST, stepped), "Prediction"))
        y = np.append(y, np.clip(found.values, *padded(y, 0.5)))
    if found.intervals is not None:
        low, high = np.clip(found.intervals, *padded(y, 1)).T
        band = axes.bar(grid, high - low, 0.7, low, color=MAIN, alpha=0.12)[0] if stepped else None
        entries.append((band or canvas.shade(axes, grid, low, high), "95% range"))
        y = np.append(y, np.clip(found.intervals, *padded(y, 0.15)))
    axes.set_ylim(padded(y))
    canvas.legend(axes, entries)
    band_note = " About 95 in 100 new rows should fall inside the shaded range." if found.intervals is not None else ""
    return f"Each dot is a row, and the line is what the model predicts.{band_note}"


def _chances(axes: Axes, model: Model, sample: Sample, x: Vector, grid: Vector, found: Prediction) -> str:
    classes, positive = model.classes or [], model.predictor.target.positive
    actual, stepped = np.array(sample.actual, np.intp), model.features[0].type == "category"
    chances = np.full((len(grid), len(classes)), np.nan) if found.probabilities is None else found.probabilities
    canvas.as_percent(axes.yaxis)
    axes.set_ylim(-0.07, 1.07)
    if positive is not None:
        dots(axes, x, (actual == positive) + _jitter(len(x), 0.03, seed=2))
        _trace(axes, grid, chances[:, positive], CONTRAST, stepped)
        return (
            "Dots at the top are rows of that class, and those at the bottom are not. The line is the model’s chance."
        )
    shown = _commonest(model, actual, len(SERIES))
    lines = [_trace(axes, grid, chances[:, place], colour(series), stepped) for series, place in enumerate(shown)]
    canvas.legend(axes, [(line, label(classes[place])) for line, place in zip(lines, shown, strict=True)], 16)
    return "The model predicts the class whose line is highest." + left_out(len(shown), len(classes))


def _trace(axes: Axes, grid: Vector, values: Vector, ink: str, stepped: bool) -> Artist:
    """A curve; or a level line for each label, since nothing lies between labels."""
    if stepped:
        grid, values = np.add.outer(grid, [-0.35, 0.35, np.nan]).ravel(), values.repeat(3)
    return axes.plot(grid, values, color=ink, linewidth=2 if len(grid) <= CURVE_POINTS else 1, solid_capstyle="butt")[0]


def boundary(model: Model, sample: Sample) -> Chart:
    (across, up), classes = model.features, model.classes or []
    x, y, actual = _numbers(sample, across.name), _numbers(sample, up.name), np.array(sample.actual, np.intp)
    xs, ys = np.meshgrid(_even(model, across, GRID_POINTS), _even(model, up, GRID_POINTS))
    chances = _answers(model, _rows(model, {across.name: xs.ravel(), up.name: ys.ravel()})).probabilities
    axes, entries, shown = new_axes(across.name, up.name), [], _commonest(model, actual, 12)
    for series, place in enumerate(shown):
        if chances is not None and (lead := _lead(model, chances, place).reshape(xs.shape)).max() > 0:
            axes.contourf(xs, ys, lead, [0, np.inf], colors=[colour(series)], alpha=0.13)
            if lead.min() < 0:
                axes.contour(xs, ys, lead, [0], colors=[INK], linewidths=0.8)
        rows = actual == place
        entries.append((dots(axes, x[rows], y[rows], series, len(actual) // 2), label(classes[place])))
    axes.set(xlim=padded(xs, 0.02), ylim=padded(ys, 0.02))
    axes.grid(False)
    for axis, feature in (axes.xaxis, across), (axes.yaxis, up):
        if feature.type == "date":
            canvas.as_dates(axis)
    canvas.legend(axes, entries, 16)
    caption = "Each region is shaded for the class predicted there. A mark in another class’s region is a mistake."
    return Chart(axes, "Where the classes divide", caption + left_out(len(shown), len(classes)))


def _lead(model: Model, chances: Matrix, place: int) -> Vector:
    """Above zero where this class is predicted. In logs it is as smooth as the model, so the contour is too."""
    logs = np.log(chances.clip(1e-300))
    positive, threshold = model.predictor.target.positive, np.clip(model.threshold or 0, 1e-12, 1 - 1e-12)
    if positive is not None:
        logs[:, positive] -= np.log(threshold / (1 - threshold))
    return np.asarray(logs[:, place] - np.delete(logs, place, axis=1).max(axis=1))


def _jitter(count: int, reach: float, seed: int) -> Vector:
    """Spreads out rows that would hide one another. Each axis needs its own seed, or they would lie on a slant."""
    return np.random.default_rng([seed, count]).uniform(-reach, reach, count)


def _commonest(model: Model, actual: Indices, most: int) -> list[int]:
    return list(largest(np.bincount(actual, minlength=len(model.classes or ())), most))


def _numbers(sample: Sample, column: str) -> Vector:
    return np.array(sample.columns[column], float)


def _even(model: Model, feature: Column, points: int) -> Vector:
    span = next(span for span in model.predictor.blueprint.spans if span.column == feature.name)
    return np.linspace(*((span.low, span.high) if span.low < span.high else padded(span.low)), points)


def _grid(model: Model, feature: Column, x: Vector, points: int) -> Vector:
    """Even steps would beat against a date's weekly or daily cycle, so a date is asked about where it has rows."""
    seen = np.unique(x[~np.isnan(x)])
    return seen if feature.type == "date" and len(seen) > 1 else _even(model, feature, points)


def _rows(model: Model, columns: dict[str, Vector]) -> Rows:
    """An exposure, the only other input there can be, is 1."""
    positions, ones = model.predictor.blueprint.imputer.positions, np.ones(len(next(iter(columns.values()))))
    return Rows(np.column_stack([columns.get(name, ones) for name in positions]), positions, {})


def _answers(model: Model, rows: Rows) -> Prediction:
    """With intervals if there are any. Between its rows a wild fit may overflow; the rows are then drawn alone."""
    for asked in PredictOptions(interval=0.95), PredictOptions():
        with suppress(FitlineError):
            return predict(model.predictor, rows, asked)
    return Prediction([])
