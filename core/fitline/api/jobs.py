"""A training on a server, run as a job so that it may take any time."""

import time
from contextlib import suppress
from typing import Any

from fitline.api.connection import Connection, error_of, form_fields
from fitline.api.inputs import Input
from fitline.errors import Cancelled, FitlineError, InvalidOption, ServerUnreachable
from fitline.options import TrainOptions
from fitline.progress import Progress

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.005, 0.5  # seconds between looks at a job
_PAUSE_SHARE = 0.1  # of the time waited so far, so that a quick training is not kept waiting
_OUTAGE_SECONDS = 60  # a job goes on without its client, so a break in the network need not lose it


def run_job(
    connection: Connection, route: str, given: Input | None, options: TrainOptions, progress: Progress, **others: object
) -> dict[str, Any]:
    """The job, once it has succeeded. With no table `given`, `others` name a source."""
    others["background"] = True
    if given is None:
        if others.get("source") is None:
            raise InvalidOption("Give data, or one of the server's sources as source.")
        job = connection.call("POST", route, data=form_fields(options, others)).json()
        return _wait_for(connection, job, progress)
    with given.reworded_errors():
        job = connection.upload(route, given, given.with_own_types(options), **others).json()
        return _wait_for(connection, job, progress)


def _wait_for(connection: Connection, job: dict[str, Any], progress: Progress) -> dict[str, Any]:
    """A caller who stops waiting cancels the job, so that no name moves unseen."""
    path = f"/jobs/{job['id']}"
    started = time.monotonic()
    try:
        while job["status"] in ("queued", "running"):
            progress(job["stage"], job["progress"])
            waited = time.monotonic() - started
            time.sleep(min(_SHORTEST_PAUSE + _PAUSE_SHARE * waited, _LONGEST_PAUSE))
            job = _read_job(connection, path)
    except BaseException:
        with suppress(FitlineError):
            connection.call("DELETE", path)
        raise
    if job["status"] == "failed":
        raise error_of(job["error"])
    if job["status"] == "cancelled":
        raise Cancelled(f"The training was cancelled on the server, as the job {job['id']}.")
    return job


def _read_job(connection: Connection, path: str) -> dict[str, Any]:
    deadline = time.monotonic() + _OUTAGE_SECONDS
    while True:
        try:
            return dict(connection.call("GET", path).json())
        except ServerUnreachable:
            if time.monotonic() > deadline:
                raise
            time.sleep(_LONGEST_PAUSE)
