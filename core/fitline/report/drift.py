"""The report of a check of drift. It is made from the reply alone, so a client can draw it too."""

from fitline.model.drift import Drift
from fitline.report import words
from fitline.report.charts.shares import before_and_after
from fitline.report.documents import MOST_ROWS, Figure, document
from fitline.report.drift_words import drifted_first, status, verdict
from fitline.report.rendering import render

MOST_CHARTS = 11  # of columns; the predictions' makes the number even
_LEAST_CHARTS = 3


def drift_report(drift: Drift) -> str:
    drifted = [column for column in drift.columns if column.drifted]
    columns = drifted_first(drift)
    charts = max(min(len(drifted), MOST_CHARTS) | 1, _LEAST_CHARTS)  # an odd number
    figures = [Figure.of("prediction", before_and_after("The predictions", drift.prediction, _of_answers(drift)))]
    for column in columns[:charts]:
        caption = f"{status(column)}. {column.message or ''}"
        figures.append(Figure.of("column", before_and_after(column.name, column, caption)))
    article = render(
        "drift.html",
        drift=drift,
        verdict=verdict(drift),
        columns=columns,
        drifted=drifted,
        figures=figures,
        status=status,
        most_rows=MOST_ROWS,
        most_charts=MOST_CHARTS,
    )
    return document(f"Drift in the rows for {drift.target}", article)


def _of_answers(drift: Drift) -> str:
    prediction = drift.prediction
    means = f"The mean went from {words.number(prediction.training_mean)} to {words.number(prediction.mean)}."
    held = " The bars are with every date held still, and the mean is not." if prediction.dates_held else ""
    return f"{status(prediction)}. {means}{held}"
