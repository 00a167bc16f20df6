"""Where rows lay in training, and where they lie now."""

from matplotlib.ticker import MaxNLocator, PercentFormatter

from fitline.model.drift import Bin, Shift
from fitline.report.charts.canvas import Chart, as_labels, house_style, legend, new_axes
from fitline.report.charts.palette import CONTRAST, MAIN, MUTED
from fitline.report.words import shorten

MOST_BARS = 13  # a number's bins, with those beyond its range and its gaps
_THICKNESS = 0.38


@house_style()
def before_and_after(name: str, shift: Shift, caption: str) -> Chart:
    shown = _most_changed(shift.bins)
    if len(shown) < len(shift.bins):
        caption += f" These {len(shown)} of {len(shift.bins)} changed most."
    axes = new_axes("Share of rows", height=90 + 20 * max(len(shown), 4))
    places = range(len(shown))
    then = [each.training_share for each in shown]
    now = [each.share for each in shown]
    old = axes.barh([place - _THICKNESS / 2 for place in places], then, _THICKNESS, color=MUTED, alpha=0.45)
    new = axes.barh(
        [place + _THICKNESS / 2 for place in places], now, _THICKNESS, color=CONTRAST if shift.drifted else MAIN
    )
    as_labels(axes.yaxis, [each.label for each in shown], 26)
    axes.set_ylim(len(shown) - 0.4, -0.6)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    legend(axes, [(old[0], "Training rows"), (new[0], "New rows")])
    return Chart(axes, shorten(name, 80), caption)


def _most_changed(bins: list[Bin]) -> list[Bin]:
    """In their own order."""
    by_change = sorted(range(len(bins)), key=lambda place: -abs(bins[place].share - bins[place].training_share))
    return [bins[place] for place in sorted(by_change[:MOST_BARS])]
