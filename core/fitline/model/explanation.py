"""Why a row got its answer: the linear predictor as the average row's, plus one contribution per column."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fitline.arrays import Codes, Indices, Matrix, Vector
from fitline.data.rows import Labels, Rows
from fitline.features.axes import LevelAxis
from fitline.features.blueprint import Encoded
from fitline.features.curves import Curves
from fitline.model.exposure import log_exposure
from fitline.model.predictor import Predictor

_CELLS_AT_ONCE = 2**21  # rows times surfaces times outputs
_ROUNDING = 1e-12  # a contribution under this share of a row's largest is what rounding left of zero


def explain(predictor: Predictor, rows: Rows, encoded: Encoded, choices: Indices | None) -> list[dict[str, Any]]:
    """Of three or more classes, a row's own in `choices` is explained. The columns of a pair share it equally."""
    outputs = _Outputs(predictor, len(rows), choices, against_others=False)
    bases, contributions = _contributions(predictor, rows, encoded, outputs)
    names = [column.name for column in predictor.blueprint.inputs]
    return [
        {"base": base, "contributions": dict(zip(names, row, strict=True))}
        for base, row in zip(bases.tolist(), contributions.T.tolist(), strict=True)
    ]


def reasons(predictor: Predictor, rows: Rows, encoded: Encoded, choices: Indices | None, count: int) -> list[Labels]:
    """Each row's column of the largest contribution, up or down, then the next. One that adds nothing is no reason."""
    # The class that others are measured against has no coefficients, so its rows would have no reasons.
    has_reference_class = predictor.table.shape[1] > 1 and not predictor.table[:, 0].any()
    outputs = _Outputs(predictor, len(rows), choices, against_others=has_reference_class)
    _, contributions = _contributions(predictor, rows, encoded, outputs)
    nothing = _ROUNDING * abs(contributions).max(axis=0)
    sizes = np.abs(contributions.T, order="C")  # so that a row's lie together in memory

    names = [column.name for column in predictor.blueprint.inputs]
    every_row = np.arange(len(rows))
    found = []
    for _ in range(count):
        largest = sizes.argmax(axis=1)
        codes = np.where(sizes[every_row, largest] > nothing, largest, -1)
        found.append(Labels(codes.astype(np.int32), names))
        sizes[every_row, largest] = 0
    return found


class _Outputs:
    """Which of the linear predictor's outputs is explained for each row.

    With `against_others`, the first output counts as its lead over the mean of the rest.
    """

    def __init__(self, predictor: Predictor, rows: int, choices: Indices | None, against_others: bool) -> None:
        self._is_single = choices is None or predictor.table.shape[1] == 1
        self._of_row = np.zeros(rows, np.intp) if choices is None or self._is_single else choices
        self._against_others = against_others

    def of_all_rows(self, by_output: Vector) -> Vector:
        """From one value for each output, each row's. With a single output, one value stands for all rows."""
        return by_output if self._is_single else self._compared(by_output)[self._of_row]

    def of_each_row(self, by_row_and_output: Matrix, part: slice = slice(None)) -> Vector:
        if self._is_single:
            return by_row_and_output[:, 0]
        return self._compared(by_row_and_output)[np.arange(len(by_row_and_output)), self._of_row[part]]

    def _compared(self, values: Matrix) -> Matrix:
        if not self._against_others:
            return values
        compared = values.copy()
        compared[..., 0] -= values[..., 1:].mean(axis=-1)
        return compared


def _contributions(predictor: Predictor, rows: Rows, encoded: Encoded, outputs: _Outputs) -> tuple[Vector, Matrix]:
    """Each row's base, and the contributions shaped (inputs, rows)."""
    blueprint = predictor.blueprint
    coefficients = predictor.table
    means = predictor.average_row
    place_of = {column.name: place for place, column in enumerate(blueprint.inputs)}
    contributions = np.zeros((len(place_of), len(rows)))

    def credit(columns: tuple[str, ...], effect: Vector, part: slice = slice(None)) -> None:
        share = effect if len(columns) == 1 else effect / len(columns)
        for column in columns:
            contributions[place_of[column], part] += share

    for term, values in enumerate(predictor.bounded(encoded).dense.T, start=1):
        credit(blueprint.terms[term].columns, (values - means[term]) * outputs.of_all_rows(coefficients[term]))
    for entries, by_code, terms in zip(encoded.sparse, predictor.linear.sparse, blueprint.sparse_slices, strict=True):
        effects = entries.times(by_code) - means[terms] @ coefficients[terms]
        credit(blueprint.terms[terms.start].columns, outputs.of_each_row(effects))
    if curves := predictor.curves:
        columns_of_surfaces = curves.columns(blueprint)
        for part, surfaces in _surfaces_in_parts(curves, encoded):
            for columns, effects in zip(columns_of_surfaces, surfaces, strict=True):
                credit(columns, outputs.of_each_row(effects, part), part)
    if blueprint.exposure is not None:
        credit((blueprint.exposure,), log_exposure(rows.number(blueprint.exposure)))

    bases = np.broadcast_to(outputs.of_all_rows(means @ coefficients), len(rows))
    if curves and curves.ceiling is not None:
        _shrink_to(curves.ceiling - bases, contributions)
    return bases, contributions


def _surfaces_in_parts(curves: Curves, encoded: Encoded) -> Iterator[tuple[slice, Matrix]]:
    """Some rows at a time, since every surface of every class for a whole block could take gigabytes."""
    step = max(_CELLS_AT_ONCE // max(len(curves.surfaces) * curves.outputs, 1), 1)
    for first in range(0, len(encoded.dense), step):
        part = slice(first, first + step)

        def codes_on(axis: LevelAxis, part: slice = part) -> Codes:
            return encoded.codes_on(axis)[part]

        yield part, curves.effects(encoded.dense[part], codes_on)


def _shrink_to(most: Vector, contributions: Matrix) -> None:
    """Where a row's add up to more than the ceiling allows, those that raise it give way in proportion."""
    excess = np.maximum(contributions.sum(axis=0) - most, 0)
    rises = np.maximum(contributions, 0)
    contributions -= rises * excess / np.maximum(rises.sum(axis=0), 1e-300)
