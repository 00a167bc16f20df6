"""What moves the answer: by column, and term by term, each on one scale."""

from matplotlib.axes import Axes

from fitline.model.file import Model
from fitline.report import effects, words
from fitline.report.charts.canvas import HEIGHT, Chart, as_labels, new_axes, padded
from fitline.report.charts.palette import CONTRAST, MAIN, MUTED

MOST_BARS = 14
_LONGEST = 29  # of a name, in letters


def importance(model: Model) -> Chart:
    shown = model.effects[:MOST_BARS]
    axes = _bar_axes(f"Typical change in {effects.scale(model)}", [_name(each["columns"]) for each in shown])
    for place, effect in enumerate(shown):
        colour = MUTED if effect["beyond_chance"] is False else MAIN
        axes.barh(place, effect["importance"], height=0.62, color=colour, alpha=0.6, linewidth=0)
    _, right_edge = padded([0, *(effect["importance"] for effect in shown)])
    axes.set_xlim(0, right_edge)
    caption = "How much each column moves the answer from one training row to another (a standard deviation)."
    if any(effect["beyond_chance"] is False for effect in shown):
        caption += " Grey ones may be chance."
    if any(effect["tangled"] for effect in shown):
        caption += " Columns that rise and fall together can have large bars that cancel."
    return Chart(axes, "What moves the answer", caption + _strongest_of(len(shown), len(model.effects)))


def _name(columns: list[str]) -> str:
    """Each of a pair is cut on its own, or the sign between them would go first."""
    name = " × ".join(columns)
    if len(columns) == 1 or words.width(name) <= _LONGEST:
        return name
    return " × ".join(words.shorten(column, (_LONGEST - 3) // 2) for column in columns)


def coefficients(model: Model) -> Chart:
    ranked = effects.strongest(model)
    shown = ranked[:MOST_BARS]
    names = [words.term(effect.row) for effect in shown] or ["No term has an estimate"]
    axes = _bar_axes(f"Typical change in {effects.scale(model)}", names)
    axes.axvline(0, color=MUTED, linewidth=1)
    ends = [0.0]
    for place, effect in enumerate(shown):
        colour = _colour_of(effect)
        axes.barh(place, effect.size, height=0.62, color=colour, alpha=0.22, linewidth=0)
        axes.plot(effect.size, place, "o", color=colour, markersize=6.5)
        if effect.interval:
            axes.plot(effect.interval, [place, place], color=colour, linewidth=1.5)
        ends += [effect.size, *(effect.interval or ())]
    # One vague term's interval may run off the edge, rather than squeeze all the others.
    reach = 2 * max((abs(effect.size) for effect in shown), default=0)
    axes.set_xlim(padded([min(max(end, -reach), reach) for end in ends]))
    caption = "Each estimate times how much its term varies, so units do not matter and a rare label counts for little."
    if any(effect.interval for effect in shown):
        caption += " Lines are 95% intervals; grey terms may be chance."
    title = "Term by term" if "importance" in model.plots(sampled=False) else "What moves the answer"
    return Chart(axes, title, caption + _strongest_of(len(shown), len(ranked)))


def _colour_of(effect: effects.TermEffect) -> str:
    if effect.doubtful:
        return MUTED
    return MAIN if effect.size >= 0 else CONTRAST


def _bar_axes(measure: str, names: list[str]) -> Axes:
    """Room for a bar beside each name, from the top down."""
    axes = new_axes(measure, height=min(HEIGHT, 90 + 42 * len(names)))
    as_labels(axes.yaxis, names, _LONGEST)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.locator_params("x", nbins=4)
    return axes


def _strongest_of(shown: int, count: int) -> str:
    return f" These are the {shown} strongest of {count:,}." if count > shown else ""
