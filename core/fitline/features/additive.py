"""A two-way table with empty cells, as an effect for each row plus an effect for each column."""

import numpy as np

from fitline.arrays import Indices, Matrix, Vector


def additive_fit(
    rows: Indices, columns: Indices, shape: tuple[int, int], weights: Vector, values: Matrix
) -> tuple[Matrix, Matrix]:
    """The weighted least-squares fit of values[k] by row_effects[rows[k]] + column_effects[columns[k]].

    `values` is shaped (cells, outputs). A row or column that has no weight gets the mean effect of the others.
    """
    height, width = shape
    if height < width:  # the equations are solved along the shorter side
        column_effects, row_effects = additive_fit(columns, rows, (width, height), weights, values)
        return row_effects, column_effects

    table = np.zeros(shape)
    table[rows, columns] = weights
    row_weights, column_weights = table.sum(axis=1), table.sum(axis=0)
    divisors = np.where(row_weights > 0, row_weights, 1)[:, None]
    row_profiles = table / divisors
    row_means = _sums(rows, height, weights[:, None] * values) / divisors

    # Given the column effects, a row's is the mean of what they leave. Substituting that gives equations in them alone.
    reduced = np.diag(column_weights) - table.T @ row_profiles
    within_rows = _sums(columns, width, weights[:, None] * (values - row_means[rows]))
    # The ridge settles what the cells leave open, such as a constant moved from the rows to the columns.
    ridge = np.diag(np.where(column_weights > 0, 1e-10 * column_weights, 1))
    column_effects = np.linalg.solve(reduced + ridge, within_rows)
    row_effects = row_means - row_profiles @ column_effects

    for effects, totals in ((row_effects, row_weights), (column_effects, column_weights)):
        effects[totals == 0] = totals @ effects / totals.sum()
    return row_effects, column_effects


def _sums(groups: Indices, count: int, values: Matrix) -> Matrix:
    sums = np.zeros((count, values.shape[1]))
    np.add.at(sums, groups, values)
    return sums
