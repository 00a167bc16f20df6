"""What every chart starts from: a styled pair of axes, short labels and readable ticks."""

import math
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import Formatter, MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from fitline.report.charts.palette import GRID, INK, MAIN, MUTED, PAPER, SERIES
from fitline.report.words import shorten, width

WIDTH, HEIGHT = 420, 300  # in points: small enough for the text to stay legible on a phone
GUIDE: dict[str, Any] = {"color": MUTED, "linewidth": 1, "linestyle": (0, (4, 3))}  # a line to compare with
_MARKERS = "os^Dv"  # five shapes against eight colours: 40 classes differ, and neighbours do in grey print too
# From which size a number is written in which unit, with which suffix.
_UNITS = (1e15, 1, ""), (1e12, 1e12, "T"), (1e9, 1e9, "B"), (1e6, 1e6, "M"), (1e4, 1e3, "k"), (0, 1, "")
_CROWDS = [30, 300, 2000]  # few, many and very many points
_DAYS = date2num(np.array(["0001-01-02", "9999-12-30"], "datetime64[D]"))  # type: ignore[no-untyped-call]

_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",  # text stays text, so the viewer's fonts show Chinese
    "text.parse_math": False,  # or a name with two $ would be read as a formula
    "font.size": 12,
    "text.color": INK,
    "figure.facecolor": PAPER,
    "figure.constrained_layout.w_pad": 6 / 72,
    "figure.constrained_layout.h_pad": 5 / 72,
    "axes.facecolor": "none",
    "axes.edgecolor": GRID,
    "axes.labelcolor": INK,
    "axes.labelpad": 7,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "grid.color": GRID,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelsize": 11,
    "ytick.labelsize": 11,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 6,
    "ytick.major.pad": 6,
    "lines.linewidth": 2,
    "lines.markeredgewidth": 0,
    "legend.frameon": False,
    "legend.fontsize": 11,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.2,
}
_drawing = threading.RLock()
if hasattr(os, "register_at_fork"):  # Windows has no fork
    # A fork waits for the chart in hand, or the child would have our style and this lock for ever, and matplotlib's.
    os.register_at_fork(before=_drawing.acquire, after_in_parent=_drawing.release, after_in_child=_drawing.release)


@contextmanager
def house_style() -> Iterator[None]:
    """Charts are drawn and saved within this, whatever the program or the machine's matplotlibrc has set.

    matplotlib's settings belong to the whole process, so threads take turns, and each puts them back.
    """
    with _drawing, matplotlib.style.context(["default", _STYLE]):
        yield


@dataclass(frozen=True)
class Chart:
    axes: Axes
    title: str
    caption: str  # how to read it

    @property
    def height(self) -> float:
        """In points."""
        figure = self.axes.get_figure(root=True)
        assert figure
        return figure.get_figheight() * 72


class PlainTicks(Formatter):
    """25k and 1.5M, with as many digits as tell neighbouring ticks apart, and no offset in a corner to overlook."""

    def format_ticks(self, values: list[float]) -> list[str]:
        largest = max(map(abs, values))
        step = abs(values[-1] - values[0]) / max(len(values) - 1, 1)
        digits = max(4, 3 + math.floor(math.log10(largest / step))) if largest and step else 4
        unit, suffix = next((unit, suffix) for least, unit, suffix in _UNITS if largest >= least)
        if digits > 6:  # such as timestamps: written out, and so long that every other one has to go
            return ["" if place % 2 == 0 else f"{value:.{digits}g}" for place, value in enumerate(values)]
        texts = (f"{value / unit:.{digits}g}{suffix}" if abs(value) > step * 1e-6 else "0" for value in values)
        return [self.fix_minus(text.replace("e-0", "e-")) for text in texts]

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]


def new_axes(x_label: str, y_label: str = "", height: float = HEIGHT) -> Axes:
    [axes] = new_panels([height])
    axes.set_xlabel(shorten(x_label, 44))
    axes.set_ylabel(shorten(y_label, 30))
    return axes


def new_panels(heights: list[float]) -> list[Axes]:
    """One under another, in one figure."""
    figure = Figure(figsize=(WIDTH / 72, sum(heights) / 72), layout="constrained")
    panels = list(figure.subplots(len(heights), squeeze=False, height_ratios=heights).ravel())
    for axes in panels:
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
            axis.set_major_formatter(PlainTicks())
    return panels


def colour(series: int) -> str:
    return SERIES[series % len(SERIES)]


def dots(axes: Axes, x: ArrayLike, y: ArrayLike, series: int = 0, crowd: int | None = None) -> Artist:
    """The more points there are in the whole `crowd`, the smaller and fainter each is."""
    count = crowd or np.size(x)
    size = np.interp(count, _CROWDS, [7, 5, 3.6])
    alpha = np.interp(count, _CROWDS, [0.8, 0.55, 0.35])
    marker = _MARKERS[series % len(_MARKERS)]
    return axes.plot(x, y, marker, color=colour(series), markersize=size, alpha=float(alpha))[0]


def guide(axes: Axes, through: float, slope: float) -> None:
    """The dashed line on which a perfect model's points would lie."""
    axes.axline((through, through * slope), slope=slope, **GUIDE)


def shade(axes: Axes, x: Any, low: Any, high: Any, alpha: float = 0.12) -> Artist:
    return axes.fill_between(x, low, high, color=MAIN, alpha=alpha, linewidth=0)


def legend(axes: Axes, entries: Sequence[tuple[Artist, str]], most: int = 24) -> None:
    """Above the axes, where it hides no points. The figure grows to hold it."""
    labels = [shorten(text, most) for _, text in entries]
    entry_width = 5 + max(map(width, labels))  # in letters, with its mark; a line holds 60
    columns = max(1, min(len(labels), int(60 // entry_width)))
    extra_lines = math.ceil(len(labels) / columns) - 1
    figure = axes.get_figure(root=True)
    assert figure
    figure.set_figheight(figure.get_figheight() + extra_lines * 17 / 72)  # a line is 17 points high
    box = figure.legend([artist for artist, _ in entries], labels, loc="outside upper left", ncols=columns)
    for handle in box.legend_handles:
        if isinstance(handle, Line2D):
            handle.set(alpha=1, markersize=6)


def padded(values: ArrayLike, share: float = 0.05) -> tuple[float, float]:
    """Limits that show every value, also when all are the same."""
    low, high = float(np.min(values)), float(np.max(values))
    has_spread = high - low > 1e-12 * abs(high)
    margin = share * (high - low) if has_spread else (share * abs(high) or 1)
    return low - margin, high + margin


def as_percent(axis: Axis) -> None:
    axis.set_ticks([0, 0.25, 0.5, 0.75, 1])
    axis.set_major_formatter(PercentFormatter(1, decimals=0))


def as_dates(axis: Axis) -> None:
    """Both fitline and matplotlib count days from 1970, but matplotlib refuses a margin beyond the year 9999."""
    low, high = np.clip(axis.get_view_interval(), *_DAYS)
    axis.set_view_interval(low, high, ignore=True)
    locator = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
    axis.set_major_locator(locator)
    axis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def as_labels(axis: Axis, labels: Sequence[str], most: int) -> None:
    """One tick for each of 0, 1, 2, …. Along the bottom, they slant if they would otherwise touch."""
    texts = [shorten(text, most) for text in labels]
    letters_needed = len(texts) * (max(map(width, texts)) + 1)
    crowded = axis.axes.xaxis is axis and letters_needed > 42  # which fill the chart's width
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(range(len(texts)), texts, color=INK, **slant)
    axis.grid(False)
