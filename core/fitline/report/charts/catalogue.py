"""Every kind of chart. `Model.plots` says which of them apply to a model."""

from collections.abc import Callable

from fitline.model.file import Model
from fitline.model.results import Plot
from fitline.model.sample import Sample
from fitline.report.charts import classes, curves, losses, misses, terms
from fitline.report.charts.canvas import Chart, house_style

_OF_MODEL: dict[Plot, Callable[[Model], Chart]] = {
    "confusion": classes.confusion,
    "lift": classes.lift,
    "importance": terms.importance,
    "coefficients": terms.coefficients,
    "loss": losses.loss,
}
_OF_SAMPLE: dict[Plot, Callable[[Model, Sample], Chart]] = {
    "fit": curves.fit,
    "boundary": curves.boundary,
    "predicted": misses.predicted,
    "residuals": misses.residuals,
    "roc": classes.roc,
    "calibration": classes.calibration,
}


@house_style()
def draw(kind: Plot, model: Model, sample: Sample | None) -> Chart:
    if sample and kind in _OF_SAMPLE:
        return _OF_SAMPLE[kind](model, sample)
    return _OF_MODEL[kind](model)
