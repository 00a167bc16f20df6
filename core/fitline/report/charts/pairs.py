"""What two variables add together: a few lines if one has levels, else a heat map. Both stop where the rows do."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.model.effect_axes import Ticks
from fitline.model.profiles import Profile, Profiles
from fitline.report import words
from fitline.report.charts.canvas import as_labels, colour
from fitline.report.charts.effect_scales import as_effects, as_numbers, effect_name, key, names_of
from fitline.report.charts.palette import CONTRAST, GRID, INK, MAIN, MUTED
from fitline.report.views import multiplies, strengths, view_of

MOST_LINES = 5
MOST_LEVELS = 12  # on a side of a heat map; a cycle has all its phases
_DAYS_A_WEEK = 7  # each gets its line
_SHADES = 6  # to each side of zero
_STRONGEST_SHADE = 0.9  # its opacity
_COVERED = 0.99  # the share of rows whose effects the shades must tell apart


class _Grid(NamedTuple):
    """One output of a pair. The matrices have a row for each tick `across`, and a column for each tick `down`."""

    across: Ticks
    down: Ticks
    effects: Matrix
    margins: Matrix
    shares: Matrix

    def flipped(self) -> "_Grid":
        return _Grid(self.down, self.across, self.effects.T, self.margins.T, self.shares.T)

    def keeping(self, down: Indices) -> "_Grid":
        ticks = replace(self.down, at=self.down.at[down], cells=[self.down.cells[place] for place in down])
        return _Grid(self.across, ticks, self.effects[:, down], self.margins[:, down], self.shares[:, down])


def draw(axes: Axes, profiles: Profiles, part: Profile) -> list[str]:
    """Returns sentences for the caption."""
    output = int(strengths(part).argmax())
    shares = np.ones(part.effects.shape[:2]) if part.shares is None else part.shares
    first, second = part.axes
    grid = _Grid(first, second, part.effects[..., output], part.margins[..., output], shares)
    grid = _without_gap(_without_gap(grid).flipped())
    if _suits_across(grid.down) > _suits_across(grid.across):
        grid = grid.flipped()

    notes = ["A pair comes on top of the effects of its two sides."]
    if part.effects.shape[-1] > 1:
        notes.append(f"It is for “{words.shorten(words.label((profiles.model.classes or [])[output]), 30)}”.")
    if _is_long_number(grid.across) and not _is_long_number(grid.down):
        notes += _lines(axes, profiles, grid)
    else:
        notes += _heat_map(axes, profiles, grid)
    if part.shares is None:
        notes.append("The model does not say which combinations had rows.")
    elif not part.shares.all():
        notes.append("Nothing is drawn where there were hardly any rows.")
    return notes


def _without_gap(grid: _Grid) -> _Grid:
    return grid.keeping(np.flatnonzero(~np.isnan(grid.down.at)))


def _is_long_number(ticks: Ticks) -> bool:
    return ticks.is_continuous and len(ticks.at) > MOST_LINES - 1


def _suits_across(ticks: Ticks) -> tuple[bool, bool, bool, float]:
    """Dates run across, then numbers. Of two sets of labels, the longer names go down, where they have room."""
    is_number = _is_long_number(ticks)
    longest = max(map(words.width, names_of(ticks)))
    return is_number, ticks.kind == "date", ticks.kind == "cycle", len(ticks.at) if is_number else -longest


def _strongest_levels(grid: _Grid, most: int) -> tuple[_Grid, list[str]]:
    """With only those of `down`, and a note if that leaves any out."""
    is_a_week = len(grid.down.at) <= _DAYS_A_WEEK
    if grid.down.kind == "cycle" and (is_a_week or most > MOST_LINES):
        return grid, []
    sizes = (grid.shares * np.nan_to_num(abs(grid.effects))).sum(axis=0)
    kept = np.sort(np.argsort(-sizes, kind="stable")[:most])
    count = len(sizes) + grid.down.left_out
    name = words.shorten(grid.down.variable.name, 30)
    notes = [f"Of {count:,} levels of {name}, these {len(kept)} matter most."] if len(kept) < count else []
    return grid.keeping(kept), notes


def _lines(axes: Axes, profiles: Profiles, grid: _Grid) -> list[str]:
    grid, notes = _strongest_levels(grid, MOST_LINES)
    x, has_rows = grid.across.at, grid.shares > 0
    # A line runs from its level's first rows to its last.
    is_drawn = np.logical_or.accumulate(has_rows) & np.logical_or.accumulate(has_rows[::-1])[::-1]
    effects = np.where(is_drawn, grid.effects, np.nan)
    entries: list[tuple[Artist, str]] = []
    for series, name in enumerate(names_of(grid.down)):
        curve, band, ink = effects[:, series], grid.margins[:, series], colour(series)
        [line] = axes.plot(x, curve, color=ink, marker="o" if is_drawn[:, series].sum() == 1 else "")
        axes.fill_between(x, curve - band, curve + band, color=ink, alpha=0.12, linewidth=0)
        entries.append((line, name))
    axes.axhline(0, color=MUTED, linewidth=1, zorder=1)
    model = profiles.model
    axes.set(xlabel=words.shorten(grid.across.variable.name, 44), ylabel=words.shorten(effect_name(model), 24))
    as_numbers(axes.xaxis, grid.across, view_of(profiles, grid.across), (x[0], x[-1]))
    as_effects(axes.yaxis, model, grid.effects[is_drawn], grid.margins[is_drawn])
    key(axes, entries, grid.down.variable.name)
    return ["The shading is a 95% band.", *notes] if np.isfinite(grid.margins).any() else notes


def _heat_map(axes: Axes, profiles: Profiles, grid: _Grid) -> list[str]:
    notes = []
    for _ in "across", "down":
        grid = grid.flipped()
        if not _is_long_number(grid.down):
            grid, left_out = _strongest_levels(grid, MOST_LEVELS)
            notes += left_out
    x_edges, x = _side(axes.xaxis, profiles, grid.across)
    y_edges, y = _side(axes.yaxis, profiles, grid.down)
    axes.set(xlabel=words.shorten(grid.across.variable.name, 44), ylabel=words.shorten(grid.down.variable.name, 24))
    axes.grid(False)

    is_drawn = (grid.shares > 0) & np.isfinite(grid.effects)
    reach = _reach(grid.effects[is_drawn], grid.shares[is_drawn])
    shades = np.round(_SHADES * np.where(is_drawn, grid.effects, 0).clip(-reach, reach) / reach)
    axes.add_artist(PathPatch(_cells(x_edges, y_edges, is_drawn & (shades == 0)), facecolor=GRID, linewidth=0))
    for shade in np.unique(shades[shades != 0]):
        ink, opacity = _paint(shade)
        cells = _cells(x_edges, y_edges, shades == shade)
        axes.add_artist(PathPatch(cells, facecolor=ink, alpha=opacity, linewidth=0))
    _key_of_shades(axes, profiles, reach)

    if np.isfinite(grid.margins).any():
        across, down = np.nonzero(is_drawn & (abs(grid.effects) > grid.margins))
        axes.plot(x[across], y[down], "o", color=INK, markersize=2.2, alpha=0.7, scalex=False, scaley=False)
        notes.append("A dot marks where the 95% band lies wholly to one side of average.")
    return notes


def _side(axis: Axis, profiles: Profiles, ticks: Ticks) -> tuple[Vector, Vector]:
    """Lays out one side, and returns its cells' edges and their middles."""
    if _is_long_number(ticks):
        at = ticks.at
        edges = np.concatenate([at[:1], at[:-1] / 2 + at[1:] / 2, at[-1:]])
        as_numbers(axis, ticks, view_of(profiles, ticks), (at[0], at[-1]))
        return edges, edges[:-1] / 2 + edges[1:] / 2
    places, names = np.arange(len(ticks.at), dtype=float), names_of(ticks)
    as_labels(axis, names, 16)
    is_across = axis is axis.axes.xaxis
    if ticks.kind == "cycle":
        step = 1 if len(names) <= MOST_LEVELS else 3  # of the hours
        upright = {"rotation": 0, "ha": "center"} if is_across else {}
        axis.set_ticks(places[::step], names[::step], fontsize=9.5, **upright)  # type: ignore[arg-type]
    edges = np.append(places, len(places)) - 0.5
    axis.axes.set(**({"xlim": edges[[0, -1]]} if is_across else {"ylim": edges[[-1, 0]]}))
    return edges, places


def _reach(effects: Vector, shares: Vector) -> float:
    """The effect that gets the strongest shade. A far corner with a row or two does not set it."""
    if not len(effects):
        return 1.0
    return float(np.quantile(abs(effects), _COVERED, weights=shares, method="inverted_cdf")) or 1.0


def _cells(x_edges: Vector, y_edges: Vector, chosen: Mask) -> Path:
    """As one path, which is small to write and has no seams."""
    across, down = np.nonzero(chosen)
    x = x_edges[np.column_stack([across, across + 1, across + 1, across])]
    y = y_edges[np.column_stack([down, down, down + 1, down + 1])]
    return Path.make_compound_path_from_polys(np.stack([x, y], axis=-1))


def _paint(shade: float) -> tuple[str, float]:
    if shade == 0:
        return GRID, 1
    return MAIN if shade > 0 else CONTRAST, _STRONGEST_SHADE * (abs(shade) + 0.5) / (_SHADES + 0.5)


def _key_of_shades(axes: Axes, profiles: Profiles, reach: float) -> None:
    entries: list[tuple[Artist, str]] = []
    for share in -1, -0.5, 0, 0.5, 1:
        ink, opacity = _paint(share * _SHADES)
        amount = share * reach
        text = words.factor(amount) if multiplies(profiles.model) else words.signed(amount)
        entries.append((Rectangle((0, 0), 1, 1, facecolor=ink, alpha=opacity, linewidth=0), text))
    key(axes, entries, effect_name(profiles.model), columns=len(entries))
