"""How loops that numpy cannot vectorise are compiled. Importing this loads numba, so only fits that need it do.

A kernel has one explicit signature, which takes any input array, read-only ones too. So it is compiled once, when its
module is first imported, and every later start finds it in the cache.
"""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from numba import njit, types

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
    # Reordering sums lets them use vector instructions; NaN and infinity keep their meaning.
    decorator: Callable[[Callable[P, R]], Callable[P, R]]
    decorator = njit([arguments], cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
    return decorator
