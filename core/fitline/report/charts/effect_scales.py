"""The axes that charts of effects share: a number where its rows are, and an effect as an amount or a factor."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, NullLocator

from fitline.arrays import Matrix
from fitline.model.effect_axes import Ticks
from fitline.model.file import Model
from fitline.report import words
from fitline.report.charts.canvas import PlainTicks, as_dates, padded
from fitline.report.views import View, multiplies

_KEY_WIDTH = 54  # the letters that a line over the axes holds
_TEN = math.log(10)


def names_of(ticks: Ticks) -> list[str]:
    is_year = words.may_be_years(ticks.cells)
    return [words.cell(cell, ticks.kind, is_year) for cell in ticks.cells]


def effect_name(model: Model) -> str:
    target = model.predictor.target
    if target.positive is not None:
        return f"Factor on odds of “{words.label(model.positive)}”"
    if target.classes or target.is_share:
        return "Factor on the odds"
    return f"{'Factor on' if multiplies(model) else 'Change in'} {target.column.name}"


def as_numbers(axis: Axis, ticks: Ticks, view: View, limits: tuple[float, float]) -> None:
    """Lay a number or a date along an axis."""
    axes, name = axis.axes, "x" if axis is axis.axes.xaxis else "y"
    if view.log_from is not None:
        set_scale = axes.set_xscale if name == "x" else axes.set_yscale
        set_scale("symlog", linthresh=view.log_from, linscale=0.39)  # as in `View.positions`
        axis.set_minor_locator(NullLocator())
        zero = [0.0] if view.low == 0 else []
        low, high = np.log(np.maximum(limits, view.log_from))
        marks = zero + [math.exp(mark) for mark in _round_logs(low, high + 1e-6)]
        axis.set_ticks(marks, [PlainTicks()(mark) for mark in marks])
    axes.set(**{f"{name}lim": limits if limits[0] < limits[1] else padded(limits)})
    if ticks.kind == "date":
        as_dates(axis)


def as_effects(axis: Axis, model: Model, effects: Matrix, margins: Matrix) -> None:
    """Room for the effects and zero. A vague stretch's band may run off the edge, rather than squeeze the rest."""
    margins = np.nan_to_num(margins, posinf=0)
    usual = np.median(margins[margins > 0]) if margins.any() else 0
    margins = np.minimum(margins, 3 * usual)
    ends = np.append(0, [effects - margins, effects + margins])
    low, high = padded(ends[np.isfinite(ends)], 0.07)
    if multiplies(model):
        marks = _round_logs(low, high)
        axis.set_ticks(marks, [words.factor(mark, digits=6) for mark in marks])
    axis.axes.set(**{"xlim" if axis is axis.axes.xaxis else "ylim": (low, high)})


def key(axes: Axes, entries: Sequence[tuple[Artist, str]], title: str = "", columns: int = 0) -> None:
    """A legend above one panel."""
    labels = [words.shorten(text, 22) for _, text in entries]
    widths = [4 + words.width(label) for label in labels]  # in letters, with their marks
    fitting = len(labels) if sum(widths) <= _KEY_WIDTH else int(_KEY_WIDTH // max(widths))
    axes.legend(
        [artist for artist, _ in entries],
        labels,
        title=words.shorten(title, 44) or None,
        alignment="left",
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns or max(fitting, 1),
        borderaxespad=0,
        handlelength=1.1,
        columnspacing=0.9,
        title_fontsize=11,
    )


def _round_logs(low: float, high: float) -> list[float]:
    """The logarithms of some round numbers, between these two logarithms."""
    decades = (high - low) / _TEN
    if decades > 3:
        marks = _TEN * np.asarray(MaxNLocator(5, integer=True).tick_values(low / _TEN, high / _TEN))
    elif decades > 0.6:
        steps = [1, 3] if decades > 2 else [1, 2, 5] if decades > 1 else [1, 1.5, 2, 3, 5, 7]
        powers = np.arange(math.floor(low / _TEN), math.ceil(high / _TEN) + 1)
        marks = np.add.outer(powers * _TEN, np.log(steps)).ravel()
    else:
        values = np.asarray(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(math.exp(low), math.exp(high)))
        marks = np.log(values[values > 0])
    return [mark for mark in marks.tolist() if low - 1e-9 <= mark <= high + 1e-9]
