"""The page at `/`. It is the same for everyone and holds no data: its scripts ask the public API for that."""

from functools import cache
from typing import NamedTuple

from markupsafe import Markup

from fitline.report.charts.palette import DARK_STYLE
from fitline.report.rendering import templates_of
from fitline.report.scores import SCORES
from fitline.report.words import percent


class Example(NamedTuple):
    file: str
    title: str
    shows: str


EXAMPLES = (
    Example("salary.csv", "Salaries", "One column and a straight line"),
    Example("houses.csv", "House prices", "Districts, dates and gaps"),
    Example("churn.csv", "Customers who leave", "A yes-or-no answer"),
    Example("reviews.csv", "Product reviews", "Learning from free text"),
    Example("rents-german.csv", "Mieten", "A German file: 1.234,50 €"),
    Example("flats-chinese.csv", "二手房成交", "A Chinese file with title rows"),
)


@cache
def page() -> str:
    template = templates_of("app.web").get_template("page.html")
    scores = [{"key": score.key, "name": score.name, "is_share": score.write is percent} for score in SCORES]
    return template.render(examples=EXAMPLES, scores=scores, chart_style=Markup(DARK_STYLE))
