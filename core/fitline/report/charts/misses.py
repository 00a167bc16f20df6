"""How far the predictions of a number are from the truth."""

import numpy as np

from fitline.model.file import Model
from fitline.model.sample import Sample
from fitline.report.charts.canvas import Chart, dots, guide, new_axes, padded


def predicted(model: Model, sample: Sample) -> Chart:
    name = model.predictor.target.column.name
    axes = new_axes(f"Predicted {name}", f"Actual {name}")
    limits = padded(sample.actual + sample.fitted)
    dots(axes, sample.fitted, sample.actual)
    guide(axes, limits[0], slope=1)
    axes.set(xlim=limits, ylim=limits)
    return Chart(axes, "Predicted against actual", "Each dot is a row. The nearer the dashed line, the better.")


def residuals(model: Model, sample: Sample) -> Chart:
    axes = new_axes(f"Predicted {model.predictor.target.column.name}", "Actual minus predicted")
    misses = np.subtract(sample.actual, sample.fitted)
    # A perfect fit leaves only rounding, which would look like a pattern if it filled the chart.
    reach = max(abs(misses).max(), 1e-6 * np.ptp(sample.actual))
    dots(axes, sample.fitted, misses)
    guide(axes, sample.fitted[0], slope=0)
    axes.set(xlim=padded(sample.fitted), ylim=padded([-reach, reach]))
    caption = "An even cloud around zero is healthy. A curve or a funnel is a pattern that the model has missed."
    return Chart(axes, "What is left over", caption)
