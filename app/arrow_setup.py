"""Arrow in the processes that are fitline's own: the command line and the workers."""

import sys


class _RefusePandas:
    """Python asks each finder in `sys.meta_path` for a module that is not yet loaded."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def keep_arrow_from_loading_pandas() -> None:
    """pyarrow imports pandas on first use, to see if it was given a Series. That costs 0.2 s and 25 MB.

    It asks only once, so pandas is hidden for that moment, and whatever needs pandas later can still import it.
    """
    import pyarrow

    finder = _RefusePandas()
    sys.meta_path.insert(0, finder)
    try:
        pyarrow.array([])
    finally:
        sys.meta_path.remove(finder)
