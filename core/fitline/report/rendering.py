"""Templates. Every value is escaped unless it is `Markup`, which only charts and style sheets are."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from fitline.report import words


def templates_of(package: str) -> Environment:
    """Those in the package's `templates` folder, with the report's words as filters."""
    templates = Environment(
        loader=PackageLoader(package), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    for function in (
        words.number,
        words.percent,
        words.p_value,
        words.label,
        words.shorten,
        words.summands,
        words.term,
        words.caution,
    ):
        templates.filters[function.__name__] = function
    templates.globals |= {"FAMILIES": words.FAMILIES, "SOLVERS": words.SOLVERS, "TYPES": words.TYPES}
    return templates


_templates = templates_of("fitline.report")


def render(template: str, **values: object) -> str:
    return _templates.get_template(template).render(values)
