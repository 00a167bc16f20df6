"""How far the predictions of a number are from the truth."""

import numpy as np
from matplotlib.axes import Axes

from fitline.families.links import LOG
from fitline.model.file import Model
from fitline.model.sample import Sample
from fitline.report.charts.canvas import Chart, dots, guide, new_axes, padded

_MANY_ZEROS = 0.25  # as a share of the rows
_LEAST_GROUPED = 200  # rows


def predicted(model: Model, sample: Sample) -> Chart:
    name = model.predictor.target.column.name
    is_often_zero = np.mean(np.equal(sample.actual, 0)) >= _MANY_ZEROS
    if model.predictor.target.family.link is LOG and is_often_zero and len(sample.actual) >= _LEAST_GROUPED:
        return _predicted_by_tenth(name, sample)
    axes = _against_the_diagonal(name, sample.fitted, sample.actual)
    return Chart(axes, "Predicted against actual", "Each dot is a row. The nearer the dashed line, the better.")


def _predicted_by_tenth(name: str, sample: Sample) -> Chart:
    """One row's claims are mostly luck, so no model brings rows near the line. It does bring their averages."""
    tenths = np.array_split(np.argsort(sample.fitted), 10)
    fitted = [float(np.take(sample.fitted, rows).mean()) for rows in tenths]
    actual = [float(np.take(sample.actual, rows).mean()) for rows in tenths]
    axes = _against_the_diagonal(f"average {name}", fitted, actual)
    caption = "Many rows are zero, so each dot averages a tenth of the rows. The nearer the line, the better."
    return Chart(axes, "Predicted against actual", caption)


def _against_the_diagonal(name: str, fitted: list[float], actual: list[float]) -> Axes:
    axes = new_axes(f"Predicted {name}", f"Actual {name}")
    limits = padded(actual + fitted)
    dots(axes, fitted, actual)
    guide(axes, limits[0], slope=1)
    axes.set(xlim=limits, ylim=limits)
    return axes


def residuals(model: Model, sample: Sample) -> Chart:
    axes = new_axes(f"Predicted {model.predictor.target.column.name}", "Actual minus predicted")
    misses = np.subtract(sample.actual, sample.fitted)
    # A perfect fit leaves only rounding, which would look like a pattern if it filled the chart.
    reach = max(abs(misses).max(), 1e-6 * np.ptp(sample.actual))
    dots(axes, sample.fitted, misses)
    guide(axes, sample.fitted[0], slope=0)
    axes.set(xlim=padded(sample.fitted), ylim=padded([-reach, reach]))
    caption = "An even cloud around zero is healthy. A curve or a funnel is a pattern that the model has missed."
    if model.predictor.target.family.link is LOG:
        caption = (
            "This model expects larger misses where it predicts more, and the largest above zero. "
            "A cloud that curves away from zero is a pattern that it has missed."
        )
    return Chart(axes, "What is left over", caption)
