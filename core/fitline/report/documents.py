"""One model's report, and the comparison of several. The page shows the very articles that these files hold."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from markupsafe import Markup

from fitline.model.file import Model
from fitline.model.profiles import Profiles
from fitline.model.results import Effect, effect_plot
from fitline.model.sample import Sample
from fitline.notices import Notice
from fitline.options import DESCENT
from fitline.report import comparing, effects, scores, shapes, words
from fitline.report.charts import catalogue, losses
from fitline.report.charts.canvas import HEIGHT, Chart
from fitline.report.charts.svg import inline
from fitline.report.rendering import render
from fitline.report.style import report_style, sealed_policy
from fitline.report.thresholds import PER_ROWS, threshold_rows
from fitline.report.verdict import verdict

MOST_ROWS = 60  # of a table in a report; the model's JSON has them all
MOST_READINGS = 4
MOST_CURVED_READINGS = 6  # there is no table of coefficients to turn to
# What was merely decided for the user. Any other notice, a new kind included, is shown as a warning.
ROUTINE = {
    "collinear", "column_dropped", "labels_merged", "missing_filled", "other_sheets", "penalty_added", "rows_skipped",
    "stayed_straight", "target_guessed",
}  # fmt: skip


class Figure(NamedTuple):
    kind: str
    title: str
    caption: str
    svg: Markup
    is_tall: bool  # enough to stand beside two others

    @classmethod
    def of(cls, kind: str, chart: Chart) -> "Figure":
        return cls(kind, chart.title, chart.caption, Markup(inline(chart)), chart.height > 1.6 * HEIGHT)


class Driver(NamedTuple):
    """A row in the list of what moves the answer."""

    effect: Effect
    percent: float  # the length of its bar
    kind: str  # of its chart
    figure: Figure | None  # only the strongest are drawn in advance


def report(model: Model, sample: Sample | None, fragment: bool) -> str:
    """As a whole HTML file; or as a `fragment`, the article alone."""
    profiles = Profiles(model)
    is_curved = model.shape == "curved"
    ranked = [] if is_curved else effects.strongest(model)
    kinds = model.plots(sampled=sample is not None)
    if len(ranked) < 2 and not is_curved:  # a lone bar says little, so it goes last
        kinds.remove("coefficients")
        kinds.append("coefficients")
    # The list of drivers is the chart of importance.
    figures = {
        kind: Figure.of(kind, catalogue.draw(kind, model, sample, profiles)) for kind in kinds if kind != "importance"
    }
    drivers = _drivers(model, figures)
    in_drivers = {driver.kind for driver in drivers}
    leading = [kind for kind in figures if kind in ("fit", "boundary")]
    article = render(
        "report.html",
        model=model,
        verdict=verdict(model),
        scores=scores.scores_of(model),
        schemes=scores.SCHEMES,
        readings=_readings(profiles, ranked),
        combining=effects.how_they_combine(model),
        warnings=_warnings(model),
        routine=[notice for notice in model.notices if notice.code in ROUTINE],
        drivers=drivers,
        leading=[figures[kind] for kind in leading],
        figures=[figure for kind, figure in figures.items() if kind not in in_drivers and kind not in leading],
        thresholds=threshold_rows(model),
        per_rows=PER_ROWS,
        is_fragment=fragment,
        scale=effects.scale(model),
        sampled=len(sample.actual) if sample else 0,
        coefficients=effects.coefficients_to_list(model, MOST_ROWS),
        most_rows=MOST_ROWS,
    )
    return article if fragment else document(f"Predicting {model.target}", article)


def comparison(as_trained: Sequence[Model], fragment: bool) -> str:
    models = comparing.on_shared_folds(as_trained)
    obstacles = comparing.obstacles(models)
    are_straight = all(model.shape == "straight" for model in models)
    figures = []
    # A curved fit changes its objective as it goes, so it has no curve of losses.
    if are_straight and comparing.share_a_loss(models):
        figures.append(Figure.of("loss", losses.overlaid(models)))
        if losses.same_objective(models) and len({model.rows.used for model in models}) == 1:
            figures.append(Figure.of("distance", losses.distances(models)))
    article = render(
        "comparison.html",
        models=models,
        letters=comparing.LETTERS,
        obstacles=obstacles,
        is_narrowed=models is not as_trained,
        best=[] if obstacles else comparing.best_in_words(models),
        is_testable=comparing.share_a_question(models),
        headings=comparing.headings(models),
        differences=comparing.differences(models),
        warnings=_shared_warnings(models),
        is_descent=any(model.fit.solver in DESCENT for model in models),
        may_leak=comparing.may_leak,
        scores=list(scores.side_by_side(models, [] if obstacles else comparing.contenders(models))),
        figures=figures,
        are_straight=are_straight,
        scales=[effects.scale(model) for model in models],
        importances=_importances(models),
        estimates=_estimates(models),
        most_rows=MOST_ROWS,
    )
    return article if fragment else document(f"Comparing {len(models)} models", article)


def _readings(profiles: Profiles, ranked: list[effects.TermEffect]) -> list[str]:
    model = profiles.model
    if model.shape == "curved":
        return list(islice(shapes.readings(profiles), MOST_CURVED_READINGS))
    of_lines = effects.readings(model, ranked)
    return list(islice(chain(shapes.bends(profiles, among=MOST_READINGS), of_lines), MOST_READINGS))


def document(title: str, article: str) -> str:
    style = report_style()
    return render(
        "document.html", title=title, article=Markup(article), style=Markup(style), policy=sealed_policy(style)
    )


def _warnings(model: Model) -> list[Notice]:
    return [notice for notice in model.notices if notice.code not in ROUTINE]


def _shared_warnings(models: Sequence[Model]) -> dict[str, list[Notice]]:
    """Each warning once, under the letters of the models that have it."""
    notices: dict[str, Notice] = {}
    letters: dict[str, list[str]] = defaultdict(list)
    for letter, model in zip(comparing.LETTERS, models, strict=False):
        for notice in _warnings(model):
            notices[notice.message] = notice
            letters[notice.message].append(letter)
    by_owners: dict[str, list[Notice]] = defaultdict(list)
    for message, owners in letters.items():
        by_owners[words.enumeration(owners, len(owners))].append(notices[message])
    return by_owners


def _drivers(model: Model, figures: dict[str, Figure]) -> list[Driver]:
    """The columns by importance. A lone one is listed only if it has a curve to show."""
    if len(model.effects) < 2 and effect_plot(1) not in figures:
        return []
    effects_shown = model.effects[:MOST_ROWS]
    longest = max(effect["importance"] for effect in effects_shown) or 1
    drivers = []
    for rank, effect in enumerate(effects_shown, start=1):
        kind = effect_plot(rank)
        drivers.append(Driver(effect, round(100 * effect["importance"] / longest, 1), kind, figures.get(kind)))
    return drivers


def _estimates(models: Sequence[Model]) -> dict[str, list[float | None]]:
    """Each term's estimate in every model."""
    tables = [{words.term(row): row["estimate"] for row in model.coefficients} for model in models]
    # One more than is shown, so that the template can tell that some are left out.
    terms = [term for table in tables for term in islice(table, MOST_ROWS + 1)]
    return {term: [table.get(term) for table in tables] for term in terms}


def _importances(models: Sequence[Model]) -> dict[str, list[float | None]]:
    """Each effect's importance in every model, by the highest rank that any gives it."""
    tables = [{" × ".join(each["columns"]): each["importance"] for each in model.effects} for model in models]
    by_rank = zip_longest(*(islice(table, MOST_ROWS + 1) for table in tables))
    return {name: [table.get(name) for table in tables] for names in by_rank for name in names if name is not None}
