"""A model as one SELECT: cells, then terms, then their effects, whose sum gives the answers."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from sqlglot import exp

from fitline.arrays import Vector
from fitline.data.cells import read_label
from fitline.data.table import Column
from fitline.errors import InvalidOption
from fitline.features.sql_row import Sql, Value
from fitline.model.exposure import LOG_OF_ZERO
from fitline.model.file import Model
from fitline.model.predictor import Predictor
from fitline.notices import listing
from fitline.sql.answers import answers
from fitline.sql.curves import Surfaces
from fitline.sql.dialects import DIALECTS
from fitline.sql.dialects.dialect import Dialect, identifier
from fitline.sql.options import SqlOptions
from fitline.sql.row import Row
from fitline.sql.steps import Steps, Sum


def write_sql(model: Model, options: SqlOptions) -> str:
    """The table's columns, `prediction`, and `probability_<class>` for each class. It has no semicolon at its end."""
    predictor = model.predictor
    dialect = DIALECTS[options.dialect]()
    _check_names_differ(model.inputs, dialect)
    steps = Steps(dialect)
    row = Row(predictor.blueprint, dialect, steps)

    columns = answers(predictor, _linear_predictors(predictor, row, steps), row)

    table = exp.Table(this=identifier(options.table), db=options.table_schema and identifier(options.table_schema))
    return dialect.written(dialect.query(table, steps.write(columns.values()), columns))


def _linear_predictors(predictor: Predictor, row: Row, steps: Steps) -> list[Sql]:
    """One for each output, as `prediction.linear_predictor` gives them."""
    has_several = predictor.table.shape[1] > 1
    outputs = [f" for {read_label(label)}" for label in predictor.target.classes] if has_several else [""]
    sums = [
        Sum(f"linear predictor{output}", row.dialect.double(intercept), [])
        for output, intercept in zip(outputs, predictor.linear.intercept, strict=True)
    ]
    for name, by_output in _effects(predictor, row):
        for output, total, effect in zip(outputs, sums, by_output, strict=True):
            if effect is not None:
                total.parts.append(row.named("effects", f"effect of {name}{output}", effect))

    exposure = predictor.blueprint.exposure
    if exposure is None:
        return [_capped(eta, predictor, row) for eta in steps.add_up(sums)]
    log_exposure = row.sql("CASE WHEN x > 0 THEN LN(x) WHEN x = 0 THEN low END", x=row.cell(exposure), low=LOG_OF_ZERO)
    eta, offset = steps.add_up([*sums, Sum(f"log({exposure})", log_exposure, [])])
    return [row.named("exposure", "log of the mean", row.sql("a + b", a=_capped(eta, predictor, row), b=offset))]


def _capped(eta: Sql, predictor: Predictor, row: Row) -> Sql:
    ceiling = predictor.curves.ceiling if predictor.curves else None
    if ceiling is None:
        return eta
    return row.named("ceiling", "capped predictor", _bounded(eta, np.array([-np.inf, ceiling]), row))


def _effects(predictor: Predictor, row: Row) -> Iterator[tuple[str, Sequence[Sql | None]]]:
    """All that adds to the intercept: its name, and its value for each output, or None where that is always 0."""
    blueprint, curves = predictor.blueprint, predictor.curves
    dense = _dense_terms(predictor, row)
    for place, (x, coefficients) in enumerate(zip(dense, predictor.linear.dense, strict=True)):
        bounded = _bounded(x, curves.dense_bounds[:, place], row) if curves else x
        products = [row.sql("b * x", b=b, x=bounded) if b else None for b in coefficients]
        yield blueprint.terms[1 + place].name, products

    for encoder, terms, table in zip(blueprint.sparse, blueprint.sparse_slices, predictor.linear.sparse, strict=True):
        first = blueprint.terms[terms.start]
        by_output = [encoder.sql(row, by_code) for by_code in table.T]
        unless_zero = [sql if own.any() else None for sql, own in zip(by_output, table.T, strict=True)]
        yield first.factor or first.name, unless_zero

    if curves:
        yield from Surfaces(curves, blueprint, dense, row).effects()


def _dense_terms(predictor: Predictor, row: Row) -> list[Sql]:
    """Each by its name, and less its shift, so that a number far from 0 loses no digits."""
    blueprint = predictor.blueprint
    values = [value for encoder in blueprint.dense for value in encoder.sql(row)]
    terms = []
    for value, term, shift in zip(values, blueprint.terms[1:], blueprint.shift[1:], strict=False):
        if shift:
            terms.append(row.named("terms", f"{term.name} (centred)", row.sql("x - centre", x=value, centre=shift)))
        elif isinstance(value, exp.Column):
            terms.append(value)
        else:
            terms.append(row.named("terms", term.name, value))
    return terms


def _bounded(x: Sql, bounds: Vector, row: Row) -> Sql:
    """A CASE, since GREATEST and LEAST would turn NULL into a bound."""
    lowest, highest = bounds
    branches: list[tuple[Value, Value]] = []
    if math.isfinite(lowest):
        branches.append((row.sql("x < bound", x=x, bound=lowest), lowest))
    if math.isfinite(highest):
        branches.append((row.sql("x > bound", x=x, bound=highest), highest))
    return row.dialect.case(None, branches, x)


def _check_names_differ(inputs: Sequence[Column], dialect: Dialect) -> None:
    """Or the query would read one column for both, and say nothing."""
    names: dict[bytes, str] = {}
    for column in inputs:
        earlier = names.setdefault(dialect.name_key(column.name), column.name)
        if earlier != column.name:
            message = f"{dialect.title} takes {listing([earlier, column.name])} for one column."
            raise InvalidOption(f"{message} Rename one, and train again.", column.name)
