"""The library's methods, over HTTP."""

import time
from contextlib import suppress
from typing import Any, Self, Unpack
from urllib.parse import quote

from fitline.api.connection import Connection, error_of, form_fields, parsed
from fitline.api.inputs import Data, Input
from fitline.api.keywords import ReadKeywords, TrainKeywords, checked, documenting
from fitline.api.model import Model
from fitline.api.remote import RemoteModel
from fitline.errors import Cancelled, FitlineError, InvalidOption, ServerUnreachable
from fitline.model.inspection import Inspection
from fitline.notices import listing
from fitline.options import ReadOptions, TrainOptions
from fitline.workflows.progress import Progress, ignore_progress

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.005, 0.5  # seconds between looks at a job
_PAUSE_SHARE = 0.1  # of the time waited so far, so that a quick training is not kept waiting
_OUTAGE_SECONDS = 60  # a job goes on without its client, so a break in the network need not lose it


class Client:
    """A fitline server. `key` is its API key, or the key that may only predict.

    `timeout` is how many seconds the server may take over one reply; None is for ever. A training is a background job,
    so it may take any time. Threads and forked processes may share a client. `with` closes its connections, and
    a later call opens new ones.
    """

    def __init__(self, url: str = "http://127.0.0.1:8000", key: str | None = None, timeout: float | None = 600) -> None:
        self._connection = Connection(url, key, timeout)

    @documenting(TrainOptions)
    def train(
        self,
        data: Data | None = None,
        *,
        name: str | None = None,
        source: str | None = None,
        path: str | None = None,
        table: str | None = None,
        progress: Progress | None = None,
        **options: Unpack[TrainKeywords],
    ) -> Model:
        """As `fitline.train`, on the server, which stores the model. Ctrl-C cancels the training there too.

        `name` is pointed at the new model. In place of `data`, give one of the server's sources as `source`, with a
        `path` or a `table` in it.
        """
        training = checked(TrainOptions, options)
        others = {"name": name, "source": source, "path": path, "table": table, "background": True}
        if data is None:
            if source is None:
                raise InvalidOption("Give data, or one of the server's sources as source.")
            job = self._connection.call("POST", "/train", data=form_fields(training, others)).json()
            return self.model(self._wait_for(job, progress or ignore_progress))

        given = Input.of(data)
        with given.reworded_errors():
            job = self._connection.upload("/train", given, given.with_own_types(training), **others).json()
            model = RemoteModel(self._connection, self._wait_for(job, progress or ignore_progress))
        model.reword_notices(given)
        return model

    def model(self, reference: str) -> Model:
        """The model with this id, or the one that this name points to at this moment."""
        return RemoteModel(self._connection, reference)

    def inspect(self, data: Data, **options: Unpack[ReadKeywords]) -> Inspection:
        """As `fitline.inspect`, on the server."""
        reading = checked(ReadOptions, options)
        given = Input.of(data)
        with given.reworded_errors():
            response = self._connection.upload("/inspect", given, given.with_own_types(reading))
        inspection = parsed(Inspection, response.content)
        return inspection.model_copy(update={"notices": given.reworded(inspection.notices)})

    def upload(self, model: Model, name: str | None = None) -> Model:
        """Store a model that was trained elsewhere, under a new id. `name` is pointed at it."""
        headers = {"Content-Type": "application/json"}
        reply = self._connection.call("POST", "/models", content=model._file.dump(), headers=headers).json()
        if name is not None:
            try:
                self.set_name(name, reply["id"])
            except InvalidOption:  # the caller never learns the id, so the model would only take up room
                self._connection.call("DELETE", f"/models/{reply['id']}")
                raise
        return self.model(reply["id"])

    def names(self) -> dict[str, str]:
        """Every name, and the id that it points to."""
        return dict(self._connection.call("GET", "/names").json()["names"])

    def set_name(self, name: str, model_id: str) -> None:
        """Make or move a name in one step: a release or a rollback."""
        if "/" in name or not name.strip("."):  # the url would lead to another route
            raise InvalidOption(f"{listing([name])} cannot be a name. Use letters, digits, - and _.")
        if not isinstance(model_id, str):
            raise InvalidOption("model_id must be text. For a model, give its `id`.")
        self._connection.call("PUT", f"/names/{quote(name, safe='')}", json={"model_id": model_id})

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<fitline.Client {self._connection.url}>"

    def _wait_for(self, job: dict[str, Any], progress: Progress) -> str:
        """The id of the job's model. A caller who stops waiting cancels the job, so that no name moves unseen."""
        path = f"/jobs/{job['id']}"
        started = time.monotonic()
        try:
            while job["status"] in ("queued", "running"):
                progress(job["stage"], job["progress"])
                waited = time.monotonic() - started
                time.sleep(min(_SHORTEST_PAUSE + _PAUSE_SHARE * waited, _LONGEST_PAUSE))
                job = self._read_job(path)
        except BaseException:
            with suppress(FitlineError):
                self._connection.call("DELETE", path)
            raise
        if job["status"] == "failed":
            raise error_of(job["error"])
        if job["status"] == "cancelled":
            raise Cancelled(f"The training was cancelled on the server, as the job {job['id']}.")
        return str(job["model_id"])

    def _read_job(self, path: str) -> dict[str, Any]:
        deadline = time.monotonic() + _OUTAGE_SECONDS
        while True:
            try:
                return dict(self._connection.call("GET", path).json())
            except ServerUnreachable:
                if time.monotonic() > deadline:
                    raise
                time.sleep(_LONGEST_PAUSE)
