"""Drift is read in blocks, and as a rule in one pass. Neither changes its answer."""

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from fitline.assess import shifts
from fitline.errors import UnreadableValue
from fitline.options import ReadOptions, TrainOptions
from fitline.read.grid import File, Limits
from fitline.workflows.drift import drift
from fitline.workflows.train import train
from tests.read.helpers import read


@pytest.fixture(scope="module")
def model():
    rows = "".join(f"{x / 8};{'ab'[x % 2]};{x % 7 + x / 3}\n" for x in range(100))
    return train(read("x;kind;y\n" + rows), TrainOptions()).model


@pytest.fixture
def check(model, tmp_path):
    def run(cells, block_bytes):
        rows = "".join(f"{cell};{'abc'[row % 3]}\n" for row, cell in enumerate(cells))
        (tmp_path / "new.csv").write_text("x;kind\n" + rows)
        found = drift(model, File(tmp_path / "new.csv"), ReadOptions(), limits=Limits(block_bytes=block_bytes))
        return {column.name: column for column in found.columns}

    return run


@pytest.mark.parametrize("block_bytes", [2**12, 2**22])
@pytest.mark.parametrize(("last", "mean"), [("1.5", 1.25), ("1.250,0", 1250), ("1.250.000", 1250)])
def test_a_late_cell_settles_how_the_first_are_read(check, block_bytes, last, mean):
    columns = check(["1.250"] * 59_999 + [last], block_bytes)
    assert columns["x"].mean == pytest.approx(mean, rel=0.02)
    assert [each.share for each in columns["kind"].bins] == pytest.approx([1 / 3] * 3)
    assert columns["kind"].unseen_labels == ["c"]


def test_a_late_cell_that_is_no_number_is_refused_with_its_line(check):
    with pytest.raises(UnreadableValue, match="line 60,002"):
        check(["1.5"] * 60_000 + ["oops"], 2**12)


@pytest.mark.parametrize("counts", [[[3, 97], [20, 180]], [[0, 50], [9, 1]], [[400, 600], [45, 55]]])
def test_two_shares_get_the_g_test_with_yatess_correction(counts):
    (old, _), (new, _) = counts
    old_rows, new_rows = np.sum(counts, axis=1)
    expected = chi2_contingency(counts, correction=True, lambda_="log-likelihood").pvalue
    assert shifts.share_p_value(old, old_rows, new, new_rows) == pytest.approx(expected)
