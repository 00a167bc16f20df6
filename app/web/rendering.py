"""Templates. Every value is escaped unless it is `Markup`, which only charts and style sheets are."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from app.web import words

_templates = Environment(
    loader=PackageLoader("app.web"), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_templates.filters |= {
    each.__name__: each
    for each in (words.number, words.p_value, words.label, words.shorten, words.summands, words.term)
}
_templates.globals |= {"FAMILIES": words.FAMILIES, "SOLVERS": words.SOLVERS, "TYPES": words.TYPES}


def render(template: str, **values: object) -> str:
    return _templates.get_template(template).render(values)
