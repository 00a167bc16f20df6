"""fitline is a guest in another's program: it loads little, changes no setting, and survives threads and forks."""

import os
import re
import subprocess
import sys
import textwrap

import pytest

from tests.service.support import PATIENCE_SECONDS, ROOT

TABLE = """
    import numpy as np, pandas as pd, fitline
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=400_000), "group": rng.choice(list("abc"), 400_000)})
    table["y"] = table.x + (table.group == "b") + rng.normal(size=len(table))
"""


def run(*parts):
    program = "\n".join(map(textwrap.dedent, parts))
    env = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=ROOT, env=env, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_importing_loads_no_library():
    run("import sys, fitline; assert not {'numpy', 'pandas', 'pydantic', 'httpx'} & set(sys.modules)")


def test_no_setting_changes_even_with_several_threads():
    run(
        """
        import csv, logging, os, warnings
        import matplotlib.figure, numba, numpy as np, pandas, pyarrow, scipy.linalg, scipy.optimize, scipy.sparse
        import scipy.special, threadpoolctl
        matplotlib.rcParams["font.size"] = 31
        threadpoolctl.threadpool_limits(2)

        def settings():
            return {
                "csv": csv.field_size_limit(),
                "matplotlib": matplotlib.rcParams.copy(),
                "numba": numba.config.CACHE_DIR,
                "numpy": (np.geterr(), np.get_printoptions(), np.random.get_state()[1].tolist()),
                "blas": {each["filepath"]: each["num_threads"] for each in threadpoolctl.threadpool_info()},
                "arrow": pyarrow.cpu_count(),
                "warnings": list(warnings.filters),
                "logging": (logging.root.level, list(logging.root.handlers)),
                "environment": dict(os.environ),
            }

        before = settings()
        """,
        TABLE,
        """
        from concurrent.futures import ThreadPoolExecutor

        def work(data):
            model = fitline.train(data)
            model.predict(data)
            return model, model._repr_html_().partition("Time to fit")[0]

        files = ["examples/rents-german.csv", "examples/reviews.csv"]
        with ThreadPoolExecutor(4) as threads:
            results = list(threads.map(work, [table, *files] * 2))
        assert results[:3] == results[3:]
        changed = {name: (before[name], value) for name, value in settings().items() if value != before[name]}
        assert not changed, changed
        """,
    )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows has no fork")
def test_training_works_after_a_fork():
    run(
        TABLE,
        """
        import multiprocessing, warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # of a fork with threads, from Python 3.12
        model = fitline.train(table)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply(fitline.train, [table]) == model
        """,
    )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows has no fork")
def test_a_child_draws_though_another_thread_was_drawing_at_the_fork():
    run(
        """
        import os, signal, threading, time, warnings
        import fitline, matplotlib
        from fitline.report.charts.canvas import house_style
        warnings.simplefilter("ignore", DeprecationWarning)
        model = fitline.train("examples/salary.csv")
        is_drawing = threading.Event()

        def draw():
            with house_style():
                is_drawing.set()
                time.sleep(0.5)

        threading.Thread(target=draw).start()
        is_drawing.wait()
        if not os.fork():
            signal.alarm(30)
            is_sound = "<svg" in model._repr_html_().replace("&lt;", "<") and not matplotlib.rcParams["axes.grid"]
            os._exit(0 if is_sound else 1)
        assert os.wait()[1] == 0
        """
    )


def test_type_checkers_see_the_keywords(tmp_path):
    (tmp_path / "program.py").write_text(
        "import fitline\n"
        "fitline.train('a.csv', target='y', l2='auto').predict([{'x': 1}], interval=0.9).prediction\n"
        "fitline.train('a.csv', solver='newtn')\n"
        "fitline.train('a.csv', targte='y')\n"
        "fitline.trian\n"
    )
    command = [sys.executable, "-m", "mypy", tmp_path / "program.py"]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert re.findall(r"program.py:(\d): error", said) == ["3", "4", "5"], said
