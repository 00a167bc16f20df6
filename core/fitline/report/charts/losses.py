"""The loss after each pass over the rows: of one model, or of several overlaid."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from fitline.arrays import Vector
from fitline.model.file import Model
from fitline.model.results import HistoryPoint
from fitline.report.charts.canvas import Chart, PlainTicks, colour, house_style, legend, new_axes
from fitline.report.comparing import LETTERS
from fitline.report.words import SOLVERS, number

_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5)))  # curves that coincide stay visible
_WIDE = 100  # a ratio from which only a logarithmic axis shows both ends
_ROUNDING = 1e-12  # a relative distance that means nothing


def loss(model: Model) -> Chart:
    outcome = "This one came to rest at the lowest there is." if model.fit.converged else "This one stopped short."
    caption = f"The loss is the error that the solver makes smaller. {outcome}"
    return Chart(_curves([model], [_losses(model)], "Loss"), "How the fit was reached", caption)


@house_style()
def overlaid(models: Sequence[Model]) -> Chart:
    caption = "The loss is the error that a solver makes smaller. A lone dot is a method that needs only one pass."
    return Chart(_curves(models, [_losses(model) for model in models], "Loss"), "Loss after each pass", caption)


def same_objective(models: Sequence[Model]) -> bool:
    """Whether models of the same rows were all heading for the same loss, and that is not zero."""
    objectives = set()
    for model in models:
        terms = tuple(row["term"] for row in model.coefficients)
        objectives.add((model.predictor.target.loss, model.target, model.fit.l1, model.fit.l2, terms))
    return len(objectives) == 1 and min(_losses(model).min() for model in models) > 0


@house_style()
def distances(models: Sequence[Model]) -> Chart:
    curves = [_losses(model) for model in models]
    best = min(curve.min() for curve in curves)
    excesses = [curve / best - 1 for curve in curves]
    # The best has no excess, which a logarithmic axis cannot show, so it is put a little below all the rest.
    floor = min(excess.min(initial=1, where=excess > _ROUNDING) for excess in excesses) / 10
    axes = _curves(models, [np.maximum(excess, floor) for excess in excesses], "Excess over the lowest loss")
    caption = (
        "The same curves, magnified: 0.01 is 1% above the lowest loss that any of them reached. "
        "A steeper line closes in faster, and a ragged one is still jumping about."
    )
    return Chart(axes, "Distance from the best fit", caption)


def _history(model: Model) -> list[HistoryPoint]:
    return model.fit.history or [{"iteration": model.fit.iterations, "loss": model.fit.loss}]


def _losses(model: Model) -> Vector:
    return np.array([point["loss"] for point in _history(model)])


def _curves(models: Sequence[Model], curves: list[Vector], name: str) -> Axes:
    axes = new_axes("Passes over the rows", name)
    entries = []
    for series, (model, curve) in enumerate(zip(models, curves, strict=True)):
        passes = [point["iteration"] for point in _history(model)]
        marker = "o" if len(curve) <= 20 else ""
        dashes = _DASHES[series % len(_DASHES)]
        [line] = axes.plot(passes, curve, color=colour(series), linestyle=dashes, marker=marker)
        line.set_markersize(8 if len(curve) == 1 else 5)
        entries.append((line, f"{LETTERS[series]}  {SOLVERS.get(model.fit.solver, model.fit.solver)}"))
    if len(models) > 1:
        legend(axes, entries, most=28)
    _scale(axes, [model.fit.iterations for model in models], np.concatenate(curves))
    return axes


def _scale(axes: Axes, lengths: list[int], values: Vector) -> None:
    """Make either axis logarithmic, if what it must show ranges widely."""
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    if max(lengths) > 10 * max(min(lengths), 5):  # or the short runs would be squeezed against the edge
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.xaxis.set_major_formatter(lambda value, _: number(value))
        axes.set_xlim(axes.dataLim.xmin - 0.4, 1.2 * max(lengths))
    if 0 < _WIDE * values.min() < values.max():
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(lambda value, _: PlainTicks()(value))
        axes.yaxis.set_minor_locator(NullLocator())
