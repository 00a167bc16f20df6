"""One JSON object a line, on standard error. Callers pass codes, counts and ids, never cells, messages or keys."""

import logging
from datetime import UTC, datetime

import orjson

from app.errors import Bug

_logger = logging.getLogger("fitline")
_logger.setLevel(logging.INFO)
_logger.addHandler(logging.StreamHandler())
_logger.propagate = False


def log(event: str, error: BaseException | None = None, **fields: object) -> None:
    level = logging.INFO if error is None else logging.WARNING
    if isinstance(error, Bug):
        level = logging.ERROR
        fields["trace"] = error.trace
    line = {"time": datetime.now(UTC), "level": logging.getLevelName(level).lower(), "event": event, **fields}
    _logger.log(level, "%s", orjson.dumps(line, option=orjson.OPT_UTC_Z).decode())
