"""How loops that numpy cannot vectorise are compiled. Importing this loads numba, so only fits that need it do.

A kernel has one explicit signature, which takes any input array, read-only ones too. So it is compiled once, when its
module is first imported, and every later start finds it in the cache.
"""

import os
import stat
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from numba import cfunc, config, njit, types
from numba.core.caching import FunctionCache

P = ParamSpec("P")
R = TypeVar("R")

VECTOR = types.Array(types.float64, 1, "C", readonly=True)
MATRIX = types.Array(types.float64, 2, "C", readonly=True)
STRIDED = types.Array(types.float64, 2, "A", readonly=True)
INDICES = types.Array(types.intp, 1, "C", readonly=True)
CODES = types.Array(types.int32, 1, "C", readonly=True)
OUT_VECTOR = types.float64[::1]
OUT_MATRIX = types.float64[:, ::1]
CSR = (INDICES, CODES, VECTOR)


def kernel(*arguments: Any) -> Callable[[Callable[P, R]], Callable[P, R]]:
    def compile_kernel(function: Callable[P, R]) -> Callable[P, R]:
        # Reordering sums lets them use vector instructions; NaN and infinity keep their meaning.
        fastmath = {"reassoc", "contract"}
        compiled: Callable[P, R] = _compile(njit, [arguments], function, nogil=True, fastmath=fastmath)
        return compiled

    return compile_kernel


def function_pointer(signature: Any, function: Callable[..., None]) -> Any:
    """A compiled function that a kernel can take as an argument."""
    return _compile(cfunc, signature, function)


def _compile(compiler: Any, signature: Any, function: Callable[..., Any], **options: Any) -> Any:
    """numba caches beside the source or in the user's home, and refuses to compile where both are read-only."""
    usual_folder = config.CACHE_DIR
    if not _can_cache(function):
        config.CACHE_DIR = _private_folder() or usual_folder
    try:
        return compiler(signature, cache=_can_cache(function), error_model="numpy", **options)(function)
    finally:
        config.CACHE_DIR = usual_folder  # the setting is shared with any other user of numba in this process


def _can_cache(function: Callable[..., Any]) -> bool:
    try:
        FunctionCache(function)
    except RuntimeError:
        return False
    return True


def _private_folder() -> str | None:
    """A temporary folder that no other user can have written to, since a cache holds code that will be run."""
    if os.name != "posix":
        return None
    # Not tempfile's folder, which a worker points at that of its current task. The Dockerfile knows this name.
    folder = Path(os.environ.get("TMPDIR") or "/tmp", f"fitline-kernels-{os.getuid()}")
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        facts = folder.lstat()
    except OSError:
        return None
    is_own = stat.S_ISDIR(facts.st_mode) and facts.st_uid == os.getuid()
    is_closed = not facts.st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    return str(folder) if is_own and is_closed else None
