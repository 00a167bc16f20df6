"""A penalty with a strength for each term, against the closed form of generalised ridge regression."""

import numpy as np
from numpy.testing import assert_allclose

from fitline.fit.single import fit_penalised
from fitline.options import TrainOptions
from fitline.prepare.training_set import prepare
from fitline.solvers.penalty import Penalty
from tests.support import as_table, sample

COLUMNS = ["cost", "trace", "year"]


def slopes_under(penalty, table):
    data = prepare(as_table(table), TrainOptions(), []).data
    assert [term.name for term in data.terms[1:]] == COLUMNS
    return fit_penalised(data, penalty, tol=1e-19).coefficients[0, 1:]


def test_each_term_is_shrunk_by_its_own_multiple_of_l2():
    table = sample("linear").drop(columns="region")
    multipliers = np.array([0.0, 1.0, 25.0])
    deviations = table[COLUMNS].std(ddof=0).to_numpy()
    z = (table[COLUMNS] - table[COLUMNS].mean()).to_numpy() / deviations
    expected = np.linalg.solve(z.T @ z / len(z) + np.diag(0.3 * multipliers), z.T @ table.y / len(z)) / deviations

    slopes = slopes_under(Penalty(l2=0.3, multipliers=np.append(1, multipliers)), table)

    assert_allclose(slopes, expected, rtol=1e-9)


def test_a_large_multiple_of_l1_removes_that_term_alone():
    table = sample("linear").drop(columns="region")
    without_trace = np.linalg.lstsq(np.c_[np.ones(len(table)), table.cost, table.year], table.y)[0]

    cost, trace, year = slopes_under(Penalty(l1=1.0, multipliers=np.array([0, 0, 100.0, 0])), table)

    assert trace == 0
    assert_allclose([cost, year], without_trace[1:], rtol=1e-6)
