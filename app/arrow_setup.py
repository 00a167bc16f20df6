"""Arrow in the processes that are fitline's own: the command line and the workers."""

import sys


def keep_arrow_from_loading_pandas() -> None:
    """pyarrow imports pandas on first use, to see if it was given a Series. That costs 0.2 s and 35 MB.

    It asks only once, so pandas is hidden for that moment, and whatever needs pandas later can still import it.
    """
    import pyarrow

    if "pandas" in sys.modules:
        return
    sys.modules["pandas"] = None  # type: ignore[assignment]  # Python's way to make an import fail
    try:
        pyarrow.array([])
    finally:
        del sys.modules["pandas"]
