"""How well classes are told apart."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.model.file import Model
from fitline.model.sample import Sample
from fitline.report.charts.canvas import GUIDE, Chart, as_labels, as_percent, guide, new_axes, shade
from fitline.report.charts.palette import CONTRAST, INK, MAIN, MUTED, PAPER
from fitline.report.scores import fairest
from fitline.report.words import label, number, percent, shorten

MOST_CLASSES = 12
_WHOLE = (-0.03, 1.03)  # 0% to 100%, with room for a line along the edge


def largest(sizes: Vector | Indices, most: int = MOST_CLASSES) -> Indices:
    """The places of the largest, in their own order."""
    return np.sort(np.argsort(-sizes, kind="stable")[:most])


def left_out(shown: int, count: int, what: str = "classes") -> str:
    """A sentence to end a caption with, if not all are shown."""
    return f" Only the {shown} commonest of {count:,} {what} are shown." if shown < count else ""


def confusion(model: Model) -> Chart:
    classes = model.classes or []
    counts = np.array(fairest(model)["confusion"], float).clip(0)
    sizes = counts.sum(axis=1)
    shown = largest(sizes)
    shown_cells = np.ix_(shown, shown)
    shares_of_class = counts / np.where(sizes > 0, sizes, 1)[:, None]
    axes = new_axes("Predicted", "Actual", height=300 if len(shown) <= 6 else 380)
    _shade_cells(axes, shares_of_class[shown_cells])
    _write_counts(axes, counts[shown_cells])
    for axis in axes.xaxis, axes.yaxis:
        as_labels(axis, [label(classes[place]) for place in shown], 14)
    axes.invert_yaxis()
    rows = "Unseen rows" if model.metrics.validation else "Training rows"
    caption = f"{rows}, counted by true and predicted class. Those on the diagonal are right; the rest are mix-ups."
    return Chart(axes, "Right and wrong answers", caption + left_out(len(shown), len(classes)))


def _shade_cells(axes: Axes, shares: Matrix) -> None:
    """Right answers in one colour and mix-ups in another, darker for a larger share."""
    on_diagonal = np.eye(len(shares), dtype=bool)
    colours = np.where(on_diagonal[..., None], to_rgba(MAIN), to_rgba(CONTRAST))
    colours[..., 3] = 0.04 + 0.46 * shares  # the opacity: pale enough for the ink of either theme
    edges = np.arange(len(shares) + 1) - 0.5
    axes.pcolormesh(edges, edges, colours, edgecolors=PAPER, linewidth=2)


def _write_counts(axes: Axes, counts: Matrix) -> None:
    """Among many classes, zeros are left out and large counts are shortened."""
    is_crowded = len(counts) > 4
    font_size = np.interp(len(counts), [2, 6, MOST_CLASSES], [16, 11, 9])
    for (row, column), count in np.ndenumerate(counts):
        if is_crowded and not count:
            continue
        text = f"{count / 1000:,.0f}k" if is_crowded and count >= 10_000 else number(count, 2)
        axes.text(column, row, text, ha="center", va="center", size=font_size, color=INK, in_layout=False)


def roc(model: Model, sample: Sample) -> Chart:
    positive, chances = _outcomes(model, sample)
    # Rows with the same probability cross any threshold together, so each distinct one gives one point.
    negated, ranks = np.unique(-chances, return_inverse=True)
    thresholds = -negated  # from the highest down

    def share_above_each_threshold(rows: Mask) -> Vector:
        counts = np.bincount(ranks[rows], minlength=len(thresholds))
        return np.append(0, counts.cumsum() / max(rows.sum(), 1))

    false_alarms = share_above_each_threshold(~positive)
    found = share_above_each_threshold(positive)
    name = shorten(label(model.positive), 14)
    axes = new_axes("False alarms among the other rows", f"“{name}” rows found")
    shade(axes, false_alarms, 0, found, alpha=0.08)
    axes.plot(false_alarms, found, color=MAIN)
    own_point = np.count_nonzero(thresholds > (model.threshold or 0))
    axes.plot(false_alarms[own_point], found[own_point], "o", color=CONTRAST, markersize=8)
    guide(axes, 0, slope=1)
    caption = (
        "A lower threshold finds more cases, and raises more false alarms. The dot is this model’s threshold. "
        "The top left corner is perfect; the dashed line is chance."
    )
    return _on_percent_axes(Chart(axes, "Cases found against false alarms (ROC)", caption))


def lift(model: Model) -> Chart:
    lifts = np.array(fairest(model)["lift"][:10]).clip(0, 10)  # an import's may be anything
    tenths = np.arange(1, len(lifts) + 1)
    name = shorten(label(model.positive), 18)
    axes = new_axes(f"Tenths of the rows, likeliest “{name}” first", "Times the overall rate")
    bars = axes.bar(tenths, lifts, 0.72, color=MAIN)
    axes.axhline(1, **GUIDE)
    backdrop = {"facecolor": PAPER, "linewidth": 0, "pad": 0.5}  # hides the line behind a figure
    axes.bar_label(bars, fmt="%.1f", padding=3, size=10, color=INK, bbox=backdrop)
    axes.set(xticks=tenths, xlim=(0.4, 10.6), ylim=(0, 1.12 * max(lifts.max(), 1)))
    axes.xaxis.grid(False)
    rows = "Unseen rows" if model.metrics.validation else "Training rows"
    caption = (
        f"{rows}, sorted by predicted chance. The first tenth holds {percent(lifts[0] / 10)} of the “{name}” rows, "
        f"and the first three {percent(lifts[:3].sum() / 10)}. The dashed line is picking rows at random."
    )
    return Chart(axes, "Where the cases are (lift)", caption)


def calibration(model: Model, sample: Sample) -> Chart:
    positive, chances = _outcomes(model, sample)
    bins = np.clip(len(chances) // 20, 2, 10)  # of equal width, with 20 rows or more on average
    bin_of_row = np.minimum((chances * bins).astype(int), bins - 1)
    _, groups = np.unique(bin_of_row, return_inverse=True)  # the bins that have rows
    sizes = np.bincount(groups)
    said = np.bincount(groups, chances) / sizes
    happened = np.bincount(groups, positive) / sizes
    axes = new_axes(f"Predicted chance of “{shorten(label(model.positive), 18)}”", "How often it happened")
    guide(axes, 0, slope=1)
    axes.plot(said, happened, color=MUTED, linewidth=1, alpha=0.5)
    axes.scatter(said, happened, 20 + 130 * sizes / sizes.max(), color=MAIN, linewidths=0, zorder=3, clip_on=False)
    caption = "Rows are grouped by predicted chance; a larger dot holds more. On the dashed line, 70% means 7 in 10."
    return _on_percent_axes(Chart(axes, "Can the probabilities be trusted?", caption))


def _outcomes(model: Model, sample: Sample) -> tuple[Mask, Vector]:
    """Which sampled rows are of the positive class, and the chance of that which the model gave each."""
    return np.equal(sample.actual, model.predictor.target.positive or 0), np.array(sample.fitted)


def _on_percent_axes(chart: Chart) -> Chart:
    as_percent(chart.axes.xaxis)
    as_percent(chart.axes.yaxis)
    chart.axes.set(xlim=_WHOLE, ylim=_WHOLE)
    return chart
