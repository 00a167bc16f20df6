"""Rows on disk give the model that rows in memory give, within the budget, and leave nothing behind."""

import gc
import io
import threading
from itertools import count

import numpy as np
import pandas as pd
import psutil
import pytest

from fitline.executors.spill import Spilling
from tests.sales import FITS, assert_same, fit, read
from tests.service.support import Server, ok, refusal, until

STOCHASTIC = {
    "sgd": {"target": "bought", "features": ["x", "size", "town"], "solver": "sgd", "validation": "none"},
    "unshuffled": {"features": ["x"], "solver": "minibatch", "learning_rate": 0.01, "shuffle": False, "max_iter": 3},
}
BUDGET_MB = 64


@pytest.mark.parametrize("name", FITS | STOCHASTIC)
def test_the_model_is_the_one_from_memory(parts, tmp_path, name):
    options, blocks = (FITS | STOCHASTIC)[name], count()
    executor = Spilling(tmp_path, lambda: next(blocks) > 3)
    assert_same(fit(parts, executor, **options), fit(parts, **options), rel=1e-10)
    assert executor.spilled
    gc.collect()
    assert not list(tmp_path.iterdir())


def test_a_folder_can_be_read_again_once_rows_have_spilled(parts, tmp_path):
    """As a retraining does, to try the file without a stored option."""
    blocks = count()
    executor = Spilling(tmp_path, lambda: next(blocks) > 3)
    first, again = read(parts, executor), read(parts, executor)
    assert executor.spilled and (again.rows, again.source) == (6000, first.source)


def test_nothing_is_written_while_there_is_room(parts, tmp_path):
    table = read(parts, Spilling(tmp_path, lambda: False))
    assert table.rows == 6000 and not list(tmp_path.iterdir())


def test_an_array_is_written_once_and_goes_with_its_last_block(tmp_path):
    def on_disk():
        return sum(path.stat().st_size for path in tmp_path.iterdir())

    numbers = np.asfortranarray(np.arange(1e5).reshape(-1, 4))
    blocks = Spilling(tmp_path, lambda: True).load([lambda: numbers]).map(lambda all: all[:, 1:], release=True)
    assert numbers.nbytes < on_disk() < 1.01 * numbers.nbytes
    assert (blocks[0] == numbers[:, 1:]).all() and blocks[0].flags.f_contiguous and not blocks[0].flags.writeable
    blocks = blocks.map(lambda some: some[:, 0] + 1, release=True)
    assert on_disk() < 0.26 * numbers.nbytes and (blocks[0] == numbers[:, 1] + 1).all()


@pytest.fixture(scope="module")
def large():
    """Five times the budget as floats. y = 3 + 1 x0 + 2 x1 + ... exactly."""
    x = np.random.default_rng(0).integers(0, 8, (2_000_000, 20), np.int16)
    frame, file = pd.DataFrame(x).add_prefix("x").assign(y=3 + x @ np.arange(1, 21, dtype=np.int16)), io.BytesIO()
    frame.to_parquet(file, row_group_size=100_000)
    return file.getvalue()


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("small"), memory_mb=BUDGET_MB) as running:
        yield running


def test_a_table_larger_than_the_budget_is_trained_inspected_and_evaluated_within_it(small, large):
    small.train()
    [worker], done, resident = small.children(), threading.Event(), []

    def watch():
        while not done.wait(0.005):
            resident.append(worker.memory_info().rss)  # mapped files included

    idle, watcher = worker.memory_info().rss, threading.Thread(target=watch)
    watcher.start()
    try:
        model = small.train(large, name="large")
        inspection = ok(small.upload("/inspect", large))
        evaluation = ok(small.upload(f"/models/{model['id']}/evaluate", large, by="x1", against=model["id"]))
        retrained = ok(small.upload("/models/large/retrain", large, promote="unless_worse"), 201)
    finally:
        done.set()
        watcher.join()
    assert [term["estimate"] for term in model["coefficients"]] == pytest.approx([3, *range(1, 21)], rel=1e-10)
    assert inspection["rows"]["read"] == evaluation["rows"]["used"] == 2_000_000 and evaluation["metrics"]["mae"] < 1e-9
    assert len(evaluation["groups"]) == 8 and retrained["promotion"]["promoted"]
    assert max(resident) - idle < (BUDGET_MB + 96) * 2**20
    until(lambda: not list(small.temp.iterdir()))


def test_a_cancelled_training_leaves_no_files(small, large):
    job = ok(small.upload("/train", large, background=True, solver="sgd", tol=0), 202)["id"]
    until(lambda: list(small.temp.glob("*/*.block")))
    assert ok(small.http.delete(f"/jobs/{job}"))["status"] == "cancelled"
    until(lambda: not list(small.temp.iterdir()))


def test_no_room_to_spill_is_a_507(small, large):
    if not hasattr(psutil, "RLIMIT_FSIZE"):
        pytest.skip("this system cannot limit another process's files")
    small.train()
    for worker in small.children():
        worker.rlimit(psutil.RLIMIT_FSIZE, (2**20, 2**20))
    refusal(small.upload("/train", large), 507, "disk_full")
    until(lambda: not list(small.temp.iterdir()))
    small.train()
