"""Every kind of chart. `Model.plots` says which of them apply to a model."""

from collections.abc import Callable

from fitline.model.file import Model
from fitline.model.parts import Columns
from fitline.model.profiles import Profiles
from fitline.model.results import effect_plot
from fitline.model.sample import Sample
from fitline.report.charts import classes, curves, effects, losses, misses, terms
from fitline.report.charts.canvas import Chart, house_style

_OF_MODEL: dict[str, Callable[[Model], Chart]] = {
    "confusion": classes.confusion,
    "lift": classes.lift,
    "importance": terms.importance,
    "coefficients": terms.coefficients,
    "loss": losses.loss,
}
_OF_SAMPLE: dict[str, Callable[[Model, Sample], Chart]] = {
    "boundary": curves.boundary,
    "predicted": misses.predicted,
    "residuals": misses.residuals,
    "roc": classes.roc,
    "calibration": classes.calibration,
}


def effect_kinds(profiles: Profiles) -> dict[str, Columns]:
    """Every effect has a chart, whether or not the model's `plots` lists it."""
    return {effect_plot(rank): columns for rank, columns in enumerate(profiles.ranked, start=1)}


@house_style()
def draw(kind: str, model: Model, sample: Sample | None, profiles: Profiles | None = None, extend: float = 0) -> Chart:
    """Charts of one model's effects may share its `profiles`. `extend` is for `fit`."""
    if sample and kind == "fit":
        return curves.fit(model, sample, extend)
    if sample and kind in _OF_SAMPLE:
        return _OF_SAMPLE[kind](model, sample)
    if kind in _OF_MODEL:
        return _OF_MODEL[kind](model)
    profiles = profiles or Profiles(model)
    return effects.effect(profiles, effect_kinds(profiles)[kind])
