"""The coefficients, on one scale."""

from app.web import effects, words
from app.web.charts.canvas import HEIGHT, Chart, as_labels, new_axes, padded
from app.web.charts.palette import CONTRAST, MAIN, MUTED
from core.model import Model

MOST_TERMS = 14


def coefficients(model: Model) -> Chart:
    ranked = effects.strongest(model)
    shown = ranked[:MOST_TERMS]
    axes = new_axes(f"Change in {effects.scale(model)}", height=min(HEIGHT, 90 + 42 * max(len(shown), 1)))
    axes.axvline(0, color=MUTED, linewidth=1)
    ends = [0.0]
    for place, effect in enumerate(shown):
        colour = MUTED if effect.doubtful else MAIN if effect.size >= 0 else CONTRAST
        axes.barh(place, effect.size, height=0.62, color=colour, alpha=0.22, linewidth=0)
        axes.plot(effect.size, place, "o", color=colour, markersize=6.5)
        if effect.interval:
            axes.plot(effect.interval, [place, place], color=colour, linewidth=1.5)
        ends += [effect.size, *(effect.interval or ())]
    # One vague term's interval may run off the edge, rather than squeeze all the others.
    reach = 2 * max((abs(effect.size) for effect in shown), default=0)
    as_labels(axes.yaxis, [words.term(effect.row) for effect in shown] or ["No term has an estimate"], 26)
    axes.set(xlim=padded([min(max(end, -reach), reach) for end in ends]), ylim=(max(len(shown), 1) - 0.4, -0.6))
    axes.locator_params("x", nbins=4)
    caption = "How far each term moves the answer as it goes from its lowest value to its highest, or from no to yes."
    if any(effect.interval for effect in shown):
        caption += " Lines are 95% intervals; grey ones cross zero, so they may be chance."
    if len(ranked) > len(shown):
        caption += f" These are the {len(shown)} strongest of {len(ranked):,}."
    return Chart(axes, "What moves the answer", caption)
