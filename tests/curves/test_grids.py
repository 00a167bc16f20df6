"""The parts of a curved fit, against the same algebra written out in full."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.interpolate import RegularGridInterpolator
from scipy.optimize import minimize_scalar
from scipy.stats import multivariate_normal

from fitline.curves.basis import FLAT, random_walk_basis
from fitline.curves.grid import Grid
from fitline.curves.knots import choose_knots
from fitline.curves.prior import Prior
from fitline.curves.rows import CurvedData
from fitline.features.axes import LevelAxis, Locator, NumberAxis
from fitline.features.curves import Curves, Surface
from fitline.options import TrainOptions
from fitline.prepare.training_set import prepare
from fitline.stored import pack
from tests.support import as_table, sample


def located(seed=0, rows=300):
    rng = np.random.default_rng(seed)
    dense = np.column_stack([rng.lognormal(size=rows), rng.integers(7, size=rows)])
    knots = [choose_knots(column) for column in dense.T]
    axes = [NumberAxis(term=place + 1, knots=tuple(own.at)) for place, own in enumerate(knots)]
    positions = Locator(axes)(dense, None)
    return positions, [random_walk_basis(axis, own.distance, positions[axis]) for axis, own in enumerate(knots)]


def written_out(basis, positions):
    nodes = np.arange(len(basis.values))
    return np.column_stack([np.interp(positions[basis.axis], nodes, values) for values in basis.values.T])


def test_basis_functions_average_zero_and_are_orthonormal_over_the_rows():
    positions, (basis, _) = located()
    columns = written_out(basis, positions)
    assert_allclose(columns.mean(axis=0), 0, atol=1e-3)  # a ridge of 1e-6 keeps empty nodes from breaking it
    assert_allclose(columns.T @ columns / len(columns), np.eye(columns.shape[1]), atol=2e-3)


@pytest.mark.parametrize("is_pair", [False, True])
def test_a_grid_multiplies_as_its_columns_would(is_pair):
    positions, (down, across) = located()
    across = across if is_pair else FLAT
    columns = written_out(down, positions)[:, :, None] * written_out(across, positions)[:, None]
    columns = columns.reshape(len(columns), -1)
    grid = Grid(down, across, np.ones((1, columns.shape[1])))
    rng = np.random.default_rng(1)
    coefficients, vector = rng.normal(size=grid.width), rng.normal(size=len(columns))

    product = np.zeros(len(columns))
    grid.add_times(positions, coefficients, product)
    filled = np.zeros(columns.shape, np.float32)
    grid.fill(positions, np.arange(grid.width), filled, 0)
    assert_allclose(product, columns @ coefficients, atol=1e-10)
    assert_allclose(grid.transposed_times(positions, vector), vector @ columns, atol=1e-10)
    assert_allclose(filled, columns, atol=1e-4)
    assert (grid.squares(positions, vector**2) >= vector**2 @ columns**2 - 1e-9).all()  # a square is convex


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e9, 1e9) | st.integers(0, 3).map(float), min_size=2, max_size=400).filter(np.ptp))
def test_knots_rise_from_the_lowest_value_to_the_highest(values):
    knots = choose_knots(np.array(values))
    assert (knots.at[0], knots.at[-1]) == (min(values), max(values))
    assert (np.diff(knots.at) > 0).all() and (np.diff(knots.distance) > 0).all()


def test_a_few_stray_rows_get_no_knots_of_their_own():
    assert list(choose_knots(np.append(np.zeros(500), [3, 4, 5, 9])).at) == [0, 9]


def test_updates_reach_the_variance_of_highest_marginal_likelihood():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 8))
    y = x @ rng.normal(0, 0.4, 8) + rng.normal(size=40)
    prior = Prior.of_straight_terms(np.zeros(8, np.intp), total=5)
    for _ in range(40):
        ridge = 1 / prior.of_terms[1:]
        inverse = np.linalg.inv(x.T @ x + np.diag(ridge))
        coefficients, freedom = inverse @ x.T @ y, 1 - ridge * inverse.diagonal()
        prior = prior.updated(np.append(0, coefficients)[None], np.append(1, freedom))

    def minus_likelihood(variance):
        return -multivariate_normal(cov=np.eye(40) + variance * x @ x.T).logpdf(y)

    best = minimize_scalar(minus_likelihood, bounds=(1e-3, 5), options={"xatol": 1e-8})
    assert prior.variances[0] == pytest.approx(best.x, rel=1e-5)


@pytest.mark.parametrize("rows", [0, 1, 5000])
def test_stored_surfaces_are_read_as_scipy_interpolates_them(rows):
    rng = np.random.default_rng(0)
    first, second = np.array([-1, 0, 0.5, 4.0]), np.array([2, 3.0])
    axes = (
        NumberAxis(term=1, knots=tuple(first)),
        NumberAxis(term=2, knots=tuple(second)),
        LevelAxis(encoder=0, term=3, levels=4, codes=(1, 3)),
    )
    grids = {(0,): rng.normal(size=(4, 1, 2)), (0, 1): rng.normal(size=(4, 2, 2)), (1, 2): rng.normal(size=(2, 3, 2))}
    surfaces = tuple(Surface(axes=own, values=pack(grid), errors=pack(abs(grid))) for own, grid in grids.items())
    curves = Curves(axes=axes, surfaces=surfaces, outputs=2, bounds=pack(np.zeros((2, 2))), ceiling=None)
    dense, codes = rng.uniform(-2, 5, (rows, 2)), rng.integers(5, size=rows)

    a, b = dense.clip([-1, 2], [4, 3]).T
    node = np.select([codes == 1, codes == 3], [0, 1], 2)
    expected = [
        RegularGridInterpolator([first], grids[0,][:, 0])(a[:, None]),
        RegularGridInterpolator([first, second], grids[0, 1])(np.column_stack([a, b])),
        RegularGridInterpolator([second, np.arange(3)], grids[1, 2])(np.column_stack([b, node])),
    ]
    assert_allclose(curves.effects(dense, lambda axis: codes), expected, atol=1e-12)


def test_rows_with_curves_cannot_be_drawn_without_them():
    straight = prepare(as_table(sample("linear")), TrainOptions(), []).data
    with pytest.raises(TypeError, match="straight data set"):
        CurvedData.of(straight, Locator([]), straight.scales).draw(10)


def test_rough_sums_are_those_of_the_rows_at_their_nearest_nodes():
    positions, (down, across) = located()
    nodes = positions.round()
    columns = written_out(down, nodes)[:, :, None] * written_out(across, nodes)[:, None]
    columns = columns.reshape(len(columns), -1)
    vector, weights = np.random.default_rng(1).random((2, len(columns)))
    sums = Grid(down, across, np.ones((1, columns.shape[1]))).rough_sums(nodes.astype(np.uint8), vector, weights)
    assert_allclose(sums, [vector @ columns, weights @ columns**2], atol=1e-9)
