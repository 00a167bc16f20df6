"""How well classes are told apart."""

import numpy as np
from matplotlib.colors import to_rgba

from fitline.arrays import Indices, Mask, Vector
from fitline.model.file import Model
from fitline.model.sample import Sample
from fitline.report.charts.canvas import Chart, as_labels, as_percent, guide, new_axes, shade
from fitline.report.charts.palette import CONTRAST, INK, MAIN, MUTED, PAPER
from fitline.report.scores import fairest
from fitline.report.words import label, number, shorten

MOST_CLASSES = 12
_WHOLE = (-0.03, 1.03)  # 0% to 100%, with room for a line along the edge


def largest(sizes: Vector | Indices, most: int = MOST_CLASSES) -> Indices:
    """The places of the largest, in their own order."""
    return np.sort(np.argsort(-sizes, kind="stable")[:most])


def left_out(shown: int, count: int, what: str = "classes") -> str:
    return f" Only the {shown} commonest of {count:,} {what} are shown." if shown < count else ""


def confusion(model: Model) -> Chart:
    classes = model.classes or []
    counts = np.array(fairest(model)["confusion"], float).clip(0)
    shown, sizes = largest(counts.sum(axis=1)), counts.sum(axis=1, keepdims=True)
    shares = (counts / np.where(sizes > 0, sizes, 1))[np.ix_(shown, shown)]
    axes = new_axes("Predicted", "Actual", height=300 if len(shown) <= 6 else 380)
    colours = np.where(np.eye(len(shown), dtype=bool)[..., None], to_rgba(MAIN), to_rgba(CONTRAST))
    colours[..., 3] = 0.04 + 0.46 * shares  # pale enough for the ink of either theme
    edges = np.arange(len(shown) + 1) - 0.5
    axes.pcolormesh(edges, edges, colours, edgecolors=PAPER, linewidth=2)
    size = np.interp(len(shown), [2, 6, MOST_CLASSES], [16, 11, 9])
    for (row, column), count in np.ndenumerate(counts[np.ix_(shown, shown)]):
        if count or len(shown) <= 4:
            text = f"{count / 1000:,.0f}k" if count >= 10_000 and len(shown) > 4 else number(count, 2)
            axes.text(column, row, text, ha="center", va="center", size=size, color=INK, in_layout=False)
    for axis in axes.xaxis, axes.yaxis:
        as_labels(axis, [label(classes[place]) for place in shown], 14)
    axes.invert_yaxis()
    rows = "Unseen rows" if model.metrics.validation else "Training rows"
    caption = f"{rows}, counted by true and predicted class. Those on the diagonal are right; the rest are mix-ups."
    return Chart(axes, "Right and wrong answers", caption + left_out(len(shown), len(classes)))


def roc(model: Model, sample: Sample) -> Chart:
    positive, chances = _outcomes(model, sample)
    # Rows with the same probability cross any threshold together, so each distinct one gives one point.
    cuts, ranks = np.unique(-chances, return_inverse=True)
    false_alarms, found = (
        np.append(0, np.bincount(ranks[rows], minlength=len(cuts)).cumsum() / max(rows.sum(), 1))
        for rows in (~positive, positive)
    )
    name = shorten(label(model.positive), 14)
    axes = new_axes("False alarms among the other rows", f"“{name}” rows found")
    shade(axes, false_alarms, 0, found, alpha=0.08)
    axes.plot(false_alarms, found, color=MAIN)
    used = np.count_nonzero(-cuts > (model.threshold or 0))
    axes.plot(false_alarms[used], found[used], "o", color=CONTRAST, markersize=8)
    guide(axes, 0, slope=1)
    caption = (
        "A lower threshold finds more cases, and raises more false alarms. The dot is this model’s threshold. "
        "The top left corner is perfect; the dashed line is chance."
    )
    return _on_percent_axes(Chart(axes, "Cases found against false alarms (ROC)", caption))


def calibration(model: Model, sample: Sample) -> Chart:
    positive, chances = _outcomes(model, sample)
    bins = np.clip(len(chances) // 20, 2, 10)
    groups = np.unique(np.minimum((chances * bins).astype(int), bins - 1), return_inverse=True)[1]
    sizes = np.bincount(groups)
    said, happened = np.bincount(groups, chances) / sizes, np.bincount(groups, positive) / sizes
    axes = new_axes(f"Predicted chance of “{shorten(label(model.positive), 18)}”", "How often it happened")
    guide(axes, 0, slope=1)
    axes.plot(said, happened, color=MUTED, linewidth=1, alpha=0.5)
    axes.scatter(said, happened, 20 + 130 * sizes / sizes.max(), color=MAIN, linewidths=0, zorder=3, clip_on=False)
    caption = "Rows are grouped by predicted chance; a larger dot holds more. On the dashed line, 70% means 7 in 10."
    return _on_percent_axes(Chart(axes, "Can the probabilities be trusted?", caption))


def _outcomes(model: Model, sample: Sample) -> tuple[Mask, Vector]:
    return np.equal(sample.actual, model.predictor.target.positive or 0), np.array(sample.fitted)


def _on_percent_axes(chart: Chart) -> Chart:
    as_percent(chart.axes.xaxis)
    as_percent(chart.axes.yaxis)
    chart.axes.set(xlim=_WHOLE, ylim=_WHOLE)
    return chart
