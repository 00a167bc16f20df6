"""The model itself, drawn over its rows. That is possible when it has one feature, or two and classes."""

import math
from contextlib import suppress
from typing import NamedTuple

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
from fitline.report.charts.classes import MOST_CLASSES, largest, left_out
from fitline.report.charts.palette import CONTRAST, INK, MAIN, SERIES
from fitline.report.words import label

CURVE_POINTS = 200
GRID_POINTS = 90  # along each side of a decision boundary's chart
_MOST_LATER_DATES = 2000
Legend = list[tuple[Artist, str]]


class _Horizontal(NamedTuple):
    """How the one feature is laid along the horizontal axis."""

    of_sample: Vector  # where each sampled row lies; NaN if it is not drawn
    grid: Vector  # where the model is asked for its answer
    grid_rows: Rows  # those places, as rows to predict
    note: str  # for the caption
    is_labels: bool
    extend: float = 0


def fit(model: Model, sample: Sample, extend: float = 0) -> Chart:
    """`extend` draws the line past the rows, by this share of their range. Labels have nothing past them."""
    [feature] = model.features
    axes = new_axes(feature.name, _answer_name(model))
    if feature.type == "category":
        horizontal = _along_labels(axes, model, sample, feature)
    else:
        horizontal = _along_numbers(axes, model, sample, feature, extend)
    draw = _draw_chances if model.classes else _draw_values
    caption = draw(axes, model, sample, horizontal, _answers(model, horizontal.grid_rows))
    return Chart(axes, "The data and the fit", caption + horizontal.note)


def _answer_name(model: Model) -> str:
    target = model.predictor.target
    exposure = model.predictor.blueprint.exposure
    if target.positive is not None:
        return f"Chance of “{label(model.positive)}”"
    if target.classes:
        return "Chance of each class"
    return f"{target.column.name} per {exposure}" if exposure else target.column.name


def _along_numbers(axes: Axes, model: Model, sample: Sample, feature: Column, extend: float) -> _Horizontal:
    x = _numbers(sample, feature.name)
    grid = _grid(model, feature, x, CURVE_POINTS)
    note = " Rows with a gap are not drawn." if np.isnan(x).any() else ""
    if extend:
        for end in grid[0], grid[-1]:
            axes.axvline(end, color=INK, linewidth=0.8, linestyle=":")
        grid = _with_later_dates(grid, extend) if feature.type == "date" else _with_further_numbers(grid, extend)
        note += " Outside the dotted lines it saw no rows, so both the line and its range are a guess."
    axes.set_xlim(padded(grid))
    if feature.type == "date":
        canvas.as_dates(axes.xaxis)
    return _Horizontal(x, grid, _rows(model, {feature.name: grid}), note, is_labels=False, extend=extend)


def _with_further_numbers(grid: Vector, extend: float) -> Vector:
    """A column that was never negative stays above 0, where its logarithm is defined."""
    low, high = grid[0], grid[-1]
    reach = extend * (high - low)
    start = max(low - reach, 0) if low >= 0 else low - reach
    before = np.linspace(start, low, CURVE_POINTS)[1:]
    after = np.linspace(high, high + reach, CURVE_POINTS)
    return np.unique(np.concatenate([before, grid, after]))


def _with_later_dates(grid: Vector, extend: float) -> Vector:
    """At the rows' usual step, for the reason that `_grid` gives."""
    step = np.median(np.diff(grid))
    steps = math.ceil(extend * np.ptp(grid) / step)
    stride = math.ceil(steps / _MOST_LATER_DATES)
    return np.append(grid, grid[-1] + step * np.arange(stride, steps + 1, stride))


def _along_labels(axes: Axes, model: Model, sample: Sample, feature: Column) -> _Horizontal:
    levels = model.predictor.blueprint.levels[feature.name]
    shown = [levels.labels[code] for code in largest(np.array(levels.shares))]
    canvas.as_labels(axes.xaxis, [level or "(missing)" for level in shown], 14)
    axes.set_xlim(-0.6, len(shown) - 0.4)

    place_of = {level: place for place, level in enumerate(shown)}
    level_of_code = [*levels.labels, ""]  # the last is for an unseen label, which has no place
    cells = sample.columns[feature.name]  # one may differ from its level in case
    sampled_levels = [level_of_code[levels.lookup[str(cell)]] if cell else None for cell in cells]
    x = np.array([place_of.get(level, np.nan) for level in sampled_levels], float)
    x += _jitter(len(x), 0.22, seed=1)

    other_inputs = dict.fromkeys(model.reader.names, 1)  # an exposure, if there is one
    rows, _ = model.reader.read([other_inputs | {feature.name: level} for level in shown])
    note = left_out(len(shown), len(levels.labels), "labels")
    return _Horizontal(x, np.arange(len(shown), dtype=float), rows, note, is_labels=True)


def _draw_values(axes: Axes, model: Model, sample: Sample, horizontal: _Horizontal, prediction: Prediction) -> str:
    """The rows, the fitted line and its band. Returns the caption."""
    exposure = model.predictor.blueprint.exposure
    y = np.divide(sample.actual, _numbers(sample, exposure) if exposure else 1)
    entries: Legend = [(dots(axes, horizontal.of_sample, y), "Rows")]
    caption = "Each dot is a row, and the line is what the model predicts."
    in_view = y  # the line and the band may widen the view, but only so far that the rows stay legible
    if prediction.values is not None:
        entries.append((_line(axes, horizontal, prediction.values, CONTRAST), "Prediction"))
        in_view = np.append(in_view, np.clip(prediction.values, *padded(in_view, 0.5 + 2 * horizontal.extend)))
    if prediction.intervals is not None:
        low, high = np.clip(prediction.intervals, *padded(in_view, 1)).T
        entries.append((_band(axes, horizontal, low, high), "95% range"))
        in_view = np.append(in_view, np.clip(prediction.intervals, *padded(in_view, 0.15)))
        caption += " About 95 in 100 new rows should fall inside the shaded range."
    axes.set_ylim(padded(in_view))
    canvas.legend(axes, entries)
    return caption


def _draw_chances(axes: Axes, model: Model, sample: Sample, horizontal: _Horizontal, prediction: Prediction) -> str:
    """The chance of the positive class over the rows, or a line for each of more classes. Returns the caption."""
    classes = model.classes or []
    positive = model.predictor.target.positive
    actual = np.array(sample.actual, np.intp)
    chances = prediction.probabilities
    if chances is None:
        chances = np.full((len(horizontal.grid), len(classes)), np.nan)
    canvas.as_percent(axes.yaxis)
    axes.set_ylim(-0.07, 1.07)
    if positive is not None:
        heights = np.where(actual == positive, 1.0, 0.0)
        dots(axes, horizontal.of_sample, heights + _jitter(len(heights), 0.03, seed=2))
        _line(axes, horizontal, chances[:, positive], CONTRAST)
        return (
            "Dots at the top are rows of that class, and those at the bottom are not. The line is the model’s chance."
        )
    shown = _commonest(model, actual, len(SERIES))
    entries: Legend = []
    for series, place in enumerate(shown):
        line = _line(axes, horizontal, chances[:, place], colour(series))
        entries.append((line, label(classes[place])))
    canvas.legend(axes, entries, 16)
    return "The model predicts the class whose line is highest." + left_out(len(shown), len(classes))


def _line(axes: Axes, horizontal: _Horizontal, values: Vector, ink: str) -> Artist:
    """A curve; or a level line for each label, since nothing lies between labels."""
    x = horizontal.grid
    if horizontal.is_labels:
        x = np.add.outer(x, [-0.35, 0.35, np.nan]).ravel()  # NaN breaks the line
        values = values.repeat(3)
    is_dense = len(x) > (3 * CURVE_POINTS if horizontal.extend else CURVE_POINTS)
    thickness = 1 if is_dense else 2
    [line] = axes.plot(x, values, color=ink, linewidth=thickness, solid_capstyle="butt")
    return line


def _band(axes: Axes, horizontal: _Horizontal, low: Vector, high: Vector) -> Artist:
    if horizontal.is_labels:
        bars = axes.bar(horizontal.grid, high - low, width=0.7, bottom=low, color=MAIN, alpha=0.12)
        return bars.patches[0]
    return canvas.shade(axes, horizontal.grid, low, high)


def boundary(model: Model, sample: Sample) -> Chart:
    across, up = model.features
    classes = model.classes or []
    x = _numbers(sample, across.name)
    y = _numbers(sample, up.name)
    actual = np.array(sample.actual, np.intp)
    grid_x, grid_y = np.meshgrid(_even(model, across, GRID_POINTS), _even(model, up, GRID_POINTS))
    grid_rows = _rows(model, {across.name: grid_x.ravel(), up.name: grid_y.ravel()})
    chances = _answers(model, grid_rows).probabilities

    axes = new_axes(across.name, up.name)
    shown = _commonest(model, actual, MOST_CLASSES)
    entries: Legend = []
    for series, place in enumerate(shown):
        if chances is not None:
            lead = _lead(model, chances, place).reshape(grid_x.shape)
            _shade_region(axes, grid_x, grid_y, lead, colour(series))
        of_class = actual == place
        marks = dots(axes, x[of_class], y[of_class], series, crowd=len(actual) // 2)
        entries.append((marks, label(classes[place])))
    axes.set(xlim=padded(grid_x, 0.02), ylim=padded(grid_y, 0.02))
    axes.grid(False)
    for axis, feature in (axes.xaxis, across), (axes.yaxis, up):
        if feature.type == "date":
            canvas.as_dates(axis)
    canvas.legend(axes, entries, 16)
    caption = "Each region is shaded for the class predicted there. A mark in another class’s region is a mistake."
    return Chart(axes, "Where the classes divide", caption + left_out(len(shown), len(classes)))


def _shade_region(axes: Axes, grid_x: Matrix, grid_y: Matrix, lead: Matrix, ink: str) -> None:
    """Where `lead` is above zero, with a line along its border if it has one."""
    if lead.max() > 0:
        axes.contourf(grid_x, grid_y, lead, [0, np.inf], colors=[ink], alpha=0.13)
        if lead.min() < 0:
            axes.contour(grid_x, grid_y, lead, [0], colors=[INK], linewidths=0.8)


def _lead(model: Model, chances: Matrix, place: int) -> Vector:
    """Above zero where this class is predicted. In logs it is as smooth as the model, so the contour is too."""
    logs = np.log(chances.clip(1e-300))
    positive = model.predictor.target.positive
    if positive is not None:
        threshold = np.clip(model.threshold or 0, 1e-12, 1 - 1e-12)
        logs[:, positive] -= np.log(threshold / (1 - threshold))
    best_other = np.delete(logs, place, axis=1).max(axis=1)
    return np.asarray(logs[:, place] - best_other)


def _jitter(count: int, reach: float, seed: int) -> Vector:
    """Spreads out rows that would hide one another. Each axis needs its own seed, or they would lie on a slant."""
    return np.random.default_rng([seed, count]).uniform(-reach, reach, count)


def _commonest(model: Model, actual: Indices, most: int) -> list[int]:
    return list(largest(np.bincount(actual, minlength=len(model.classes or ())), most))


def _numbers(sample: Sample, column: str) -> Vector:
    return np.array(sample.columns[column], float)


def _even(model: Model, feature: Column, points: int) -> Vector:
    """Even steps over the feature's range in training."""
    span = next(span for span in model.predictor.blueprint.spans if span.column == feature.name)
    low, high = (span.low, span.high) if span.low < span.high else padded(span.low)
    return np.linspace(low, high, points)


def _grid(model: Model, feature: Column, x: Vector, points: int) -> Vector:
    """Even steps would beat against a date's weekly or daily cycle, so a date is asked about where it has rows."""
    seen = np.unique(x[~np.isnan(x)])
    return seen if feature.type == "date" and len(seen) > 1 else _even(model, feature, points)


def _rows(model: Model, columns: dict[str, Vector]) -> Rows:
    """An exposure, the only other input there can be, is 1."""
    positions = model.predictor.blueprint.imputer.positions
    ones = np.ones_like(next(iter(columns.values())))
    return Rows(np.column_stack([columns.get(name, ones) for name in positions]), positions, {})


def _answers(model: Model, rows: Rows) -> Prediction:
    """With intervals if there are any. Between its rows a wild fit may overflow; the rows are then drawn alone."""
    for options in PredictOptions(interval=0.95), PredictOptions():
        with suppress(FitlineError):
            return predict(model.predictor, rows, options)
    return Prediction(notices=[])
