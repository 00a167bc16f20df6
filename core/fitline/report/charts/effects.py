"""One effect with its band: a curve, or a dot for each level. A date has a panel for its trend and for each cycle."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from fitline.arrays import Indices, Matrix, Vector
from fitline.model.effect_axes import Ticks
from fitline.model.parts import Columns
from fitline.model.profiles import Profile, Profiles
from fitline.report import words
from fitline.report.charts import pairs
from fitline.report.charts.canvas import HEIGHT, Chart, as_labels, colour, house_style, new_panels
from fitline.report.charts.effect_scales import as_effects, as_numbers, effect_name, key, names_of
from fitline.report.charts.palette import MUTED
from fitline.report.views import SLIGHT, View, is_vague, multiplies, strengths, view_of, within

MOST_PANELS = 4
MOST_LEVELS = 14
MOST_CLASSES = 5
_PANEL_HEIGHT = 170
_FEW_VALUES = 12  # so many of a number are each marked on its curve
_HINT_HEIGHT = 0.09  # of the axes, for the histogram of rows


@house_style()
def effect(profiles: Profiles, columns: Columns) -> Chart:
    every = profiles.parts(columns)
    parts = _worth_a_panel(every)
    panels = new_panels([_height(part, alone=len(parts) == 1) for part in parts])
    notes = []
    for axes, part in zip(panels, parts, strict=True):
        notes += _draw(axes, profiles, part)
    if len(parts) > 1:
        for axes in panels:  # there is no room for the whole name
            if axes.get_ylabel().startswith(("Factor on", "Change in")):
                axes.set_ylabel(axes.get_ylabel().split()[0])
        combine = "multiply" if multiplies(profiles.model) else "add up"
        notes.insert(0, f"The panels {combine}, and each has its own scale.")
    if len(parts) < len(every):
        notes.append(f"Of its {len(every)} parts, the weaker are not drawn.")
    notes += _warnings(profiles, columns, parts)
    names = words.enumeration([words.shorten(column, 40) for column in columns])
    title = f"{names} together" if len(columns) > 1 else f"The effect of {names}"
    return Chart(panels[0], title, " ".join(dict.fromkeys(notes)))


def _worth_a_panel(parts: list[Profile]) -> list[Profile]:
    """A part that is slight and mostly within its band would be only noise, magnified."""
    sizes = np.array([strengths(part).sum() for part in parts])
    is_clear = np.array([np.mean(abs(part.effects) > part.margins) > 0.25 for part in parts])
    is_worthy = is_clear | (sizes >= SLIGHT * sizes.max())
    strongest = [place for place in np.argsort(-sizes, kind="stable") if is_worthy[place]][:MOST_PANELS]
    return [parts[place] for place in sorted(strongest)]


def _height(part: Profile, alone: bool) -> float:
    if len(part.axes) == 2:
        return HEIGHT if alone else 1.5 * _PANEL_HEIGHT
    [ticks] = part.axes
    if ticks.kind in ("category", "text") or ticks.has_two_values:
        outputs = min(part.effects.shape[1], MOST_CLASSES)
        return min(1.15 * HEIGHT, 90 + (30 + 8 * outputs) * len(ticks.at))
    return HEIGHT if alone else _PANEL_HEIGHT


def _draw(axes: Axes, profiles: Profiles, part: Profile) -> list[str]:
    """Returns sentences for the caption."""
    if len(part.axes) == 2:
        return pairs.draw(axes, profiles, part)
    [ticks] = part.axes
    classes = profiles.model.classes or []
    outputs = np.sort(np.argsort(-strengths(part), kind="stable")[:MOST_CLASSES])
    draw = _curves if ticks.is_continuous and not ticks.has_two_values else _levels
    marks, notes = draw(axes, profiles, part, outputs)
    if len(outputs) > 1:
        key(axes, [(mark, words.label(classes[output])) for mark, output in zip(marks, outputs, strict=True)])
        notes.append("A class is favoured where it stands above the others.")
    if len(outputs) < part.effects.shape[1]:
        notes.append(f"These are the {len(outputs)} classes of {len(classes)} that it moves most.")
    return notes


def _curves(axes: Axes, profiles: Profiles, part: Profile, outputs: Indices) -> tuple[list[Artist], list[str]]:
    model, [ticks] = profiles.model, part.axes
    view = view_of(profiles, ticks)
    effects, margins = part.effects[:, outputs], part.margins[:, outputs]
    x, curves, bands = within(view, ticks.at, effects, margins)
    lines: list[Artist] = []
    for series, (curve, band) in enumerate(zip(curves.T, bands.T, strict=True)):
        lines += axes.plot(x, curve, color=colour(series))
        axes.fill_between(x, curve - band, curve + band, color=colour(series), alpha=0.18, linewidth=0)
        if len(ticks.at) <= _FEW_VALUES:
            axes.plot(ticks.at, effects[:, series], "o", color=colour(series), markersize=5)
    axes.axhline(0, color=MUTED, linewidth=1, zorder=1)
    has_cycles = profiles.has_cycles((ticks.variable.column,))
    name = f"{ticks.variable.name} (trend)" if has_cycles else ticks.variable.name
    axes.set(xlabel=words.shorten(name, 44), ylabel=words.shorten(effect_name(model), 30))
    as_numbers(axes.xaxis, ticks, view, (view.low, view.high))

    is_gap = np.isnan(ticks.at)
    as_effects(axes.yaxis, model, np.vstack([curves, effects[is_gap]]), np.vstack([bands, margins[is_gap]]))
    notes = ["The shading is a 95% band."] if np.isfinite(bands).any() else []
    notes += _hint_of_rows(axes, profiles, ticks, view)
    if is_gap.any():
        _gap(axes, effects[-1], margins[-1])
    return lines, notes + _about_the_view(profiles, ticks, view)


def _hint_of_rows(axes: Axes, profiles: Profiles, ticks: Ticks, view: View) -> list[str]:
    """A low histogram under the curve."""
    span = profiles.chooser.spans[ticks.variable.column]
    distribution = profiles.chooser.distribution(span.column)
    if distribution is None or not distribution.edges:
        return []
    edges = np.array([span.low, *distribution.edges, span.high]).clip(view.low, view.high)
    densities = np.array(distribution.shares) / np.maximum(np.diff(view.positions(edges)), 0.02)
    heights = _HINT_HEIGHT * np.sqrt(densities / (densities.max() or 1))  # or one common value would hide the rest
    low, high = axes.get_ylim()
    axes.stairs(heights, edges, fill=True, color=MUTED, alpha=0.3, linewidth=0, transform=axes.get_xaxis_transform())
    axes.set_ylim(low - _HINT_HEIGHT * (high - low), high)
    return ["Grey bars show where the rows are."]


def _gap(axes: Axes, effects: Vector, margins: Vector) -> None:
    """An empty cell has no place on the curve, so it gets a strip beside it."""
    strip = axes.inset_axes((1.04, 0, 0.1, 1), sharey=axes)
    for series, offset in enumerate(_side_by_side(len(effects))):
        _dots(strip, np.array([offset]), effects[series, None], margins[series, None], series, upright=True)
    strip.axhline(0, color=MUTED, linewidth=1, zorder=1)
    strip.set_xlim(-0.5, 0.5)
    strip.tick_params(labelleft=False)
    as_labels(strip.xaxis, ["gap"], 10)


def _about_the_view(profiles: Profiles, ticks: Ticks, view: View) -> list[str]:
    span = profiles.chooser.spans[ticks.variable.column]
    if view.log_from is not None:
        return ["The horizontal axis is logarithmic."]
    if (view.low, view.high) == (span.low, span.high):
        return []
    low, high = names_of(profiles.chooser.given(ticks.variable, np.array([span.low, span.high])))
    return [f"The far values are not drawn: in all, they run from {low} to {high}."]


def _levels(axes: Axes, profiles: Profiles, part: Profile, outputs: Indices) -> tuple[list[Artist], list[str]]:
    """Levels that have an order run from left to right. Others are listed, from the highest effect down."""
    model, [ticks] = profiles.model, part.axes
    upright = ticks.kind in ("cycle", "ordered")
    shown = _levels_to_show(part, outputs)
    effects, margins = part.effects[shown][:, outputs], part.margins[shown][:, outputs]
    shares = None if part.shares is None or len(outputs) > 1 else part.shares[shown]
    places = np.arange(len(shown))
    marks = [
        _dots(axes, places + offset, effects[:, series], margins[:, series], series, upright, shares)
        for series, offset in enumerate(_side_by_side(len(outputs)))
    ]
    every_name = names_of(ticks)
    names = [every_name[level] for level in shown]
    if upright:
        step = 1 if len(names) <= MOST_LEVELS else 3  # of the hours
        as_labels(axes.xaxis, names, 14)
        if ticks.kind == "cycle":
            axes.set_xticks(places[::step], names[::step], rotation=0, ha="center", fontsize=10)
        axes.axhline(0, color=MUTED, linewidth=1, zorder=1)
        axes.set(xlabel=words.shorten(ticks.variable.name, 44), ylabel=words.shorten(effect_name(model), 30))
        axes.set_xlim(-0.6, len(shown) - 0.4)
    else:
        as_labels(axes.yaxis, names, 22)
        axes.axvline(0, color=MUTED, linewidth=1, zorder=1)
        axes.set(xlabel=words.shorten(effect_name(model), 36), ylim=(len(shown) - 0.4, -0.6))
        axes.locator_params("x", nbins=4)
    as_effects(axes.yaxis if upright else axes.xaxis, model, effects, margins)

    notes = ["Bars are 95% intervals."] if np.isfinite(margins).any() else []
    if ticks.kind == "text":
        notes.append("Each dot is for a text of that one word.")
    elif shares is not None and ticks.kind != "cycle":
        notes.append("A larger dot has more rows.")
    count = len(ticks.at) + ticks.left_out
    if len(shown) < count:
        notes.append(f"These are the {len(shown)} of {count:,} that move the answer most.")
    return marks, notes


def _levels_to_show(part: Profile, outputs: Indices) -> Indices:
    [ticks] = part.axes
    if ticks.kind == "cycle" or ticks.is_continuous:
        return np.arange(len(ticks.at))
    effects = np.nan_to_num(part.effects[:, outputs])
    sizes = abs(effects).max(axis=1) * (1 if part.shares is None else np.sqrt(part.shares))
    most = MOST_LEVELS if len(outputs) == 1 else MOST_LEVELS // 2
    shown = np.sort(np.argsort(-sizes, kind="stable")[:most])
    if ticks.kind == "ordered":
        return shown
    return shown[np.argsort(-effects[shown, strengths(part)[outputs].argmax()], kind="stable")]


def _side_by_side(count: int) -> Vector:
    return (np.arange(count) - (count - 1) / 2) * 0.7 / count


def _dots(
    axes: Axes, at: Vector, effects: Vector, margins: Vector, series: int, upright: bool, shares: Matrix | None = None
) -> Artist:
    ink = colour(series)
    (axes.vlines if upright else axes.hlines)(at, effects - margins, effects + margins, color=ink, linewidth=1.5)
    areas = 26 if shares is None else 14 + 50 * shares / (shares.max() or 1)
    x, y = (at, effects) if upright else (effects, at)
    return axes.scatter(x, y, areas, color=ink, linewidths=0, zorder=3)


def _warnings(profiles: Profiles, columns: Columns, parts: list[Profile]) -> list[str]:
    notes = []
    measured = profiles.ranked[columns]
    if measured and measured["tangled"]:
        notes.append("It hardly changes without other columns, so do not read it alone.")
    elif is_vague(profiles, columns):
        notes.append("The band swamps it, so other columns may say the same.")
    if measured and measured["beyond_chance"] is False:
        is_shrunk = profiles.model.shape == "curved"
        notes.append("It may be chance, so it was shrunk, and its band with it." if is_shrunk else "It may be chance.")
    if len(columns) == 1 and any(len(other) == 2 and columns[0] in other for other in profiles.ranked):
        notes.append("The pairs that it is in add to this.")
    if not any(np.isfinite(part.margins).any() for part in parts):
        notes.append("There is no band, since the fit has no valid standard errors for it.")
    return notes
