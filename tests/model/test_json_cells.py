"""A long column is read by its distinct cells, and must mean what each cell means alone."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fitline.data.table import Column
from fitline.errors import UnreadableValue
from fitline.model.json_cells import read_labels, read_numbers

NUMBER = Column(name="x", type="number")
CATEGORY = Column(name="x", type="category")


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [([1.5, None, 2, True], [1.5, np.nan, 2, 1]), (["1.5", "NA", None, 2], [1.5, np.nan, np.nan, 2])],
)
def test_numbers_and_gaps_keep_their_rows(cells, numbers):
    assert_array_equal(read_numbers(cells * 20, NUMBER), numbers * 20)


def test_equal_values_of_different_types_are_different_labels():
    labels = read_labels([1, True, "True", None, " ", 2**70] * 20, CATEGORY)
    found = [labels.values[code] if code >= 0 else None for code in labels.codes]
    assert found == ["1", "true", "True", None, None, str(2**70)] * 20


@pytest.mark.parametrize(
    "cells",
    [
        ["1"] * 30 + ["b", "a", "b"],
        [None] * 30 + [np.nan, 1.0],
        [1] * 30 + [10**400],
        np.array([1] * 30 + [np.inf, -np.inf]),
    ],
    ids=["text", "NaN", "too long", "array"],
)
def test_a_refusal_names_the_first_bad_row(cells):
    with pytest.raises(UnreadableValue, match="Row 30 has"):
        read_numbers(cells, NUMBER)
