"""`python -m benchmarks [group …]` prints a Markdown table for each group; by default, for all."""

import importlib
import os
import platform
import sys
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path

from benchmarks.harness import HEADER

GROUPS = (
    "serving",
    "uploading",
    "fitting",
    "reading",
    "shapes",
    "clusters",
    "library",
    "lifecycle",
    "features",
    "accuracy",
    "curves",
    "sql",
    "scaling",
)
LIBRARIES = ("numpy", "scipy", "pandas", "numba", "fastapi", "scikit-learn", "glum", "statsmodels")

warnings.filterwarnings("ignore", module="sklearn|glum|statsmodels|dask")  # the answers are checked instead
if unknown := set(sys.argv[1:]) - set(GROUPS):
    raise SystemExit(f"No group {', '.join(unknown)}. There are: {', '.join(GROUPS)}.")
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()},", end=" ")
print(", ".join(f"{name} {version(name)}" for name in LIBRARIES))
for group in sys.argv[1:] or GROUPS:
    module = importlib.import_module(f"benchmarks.{group}")
    print(f"\n### {group.capitalize()}\n\n{getattr(module, 'HEADER', HEADER)}")
    with tempfile.TemporaryDirectory() as folder:
        for result in module.run(Path(folder)):
            print(result.row(), flush=True)
