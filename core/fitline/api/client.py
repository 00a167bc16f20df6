"""The library's methods, over HTTP."""

from typing import Self, Unpack
from urllib.parse import quote

from fitline.api.connection import Connection, parsed
from fitline.api.inputs import Data, Input
from fitline.api.keywords import ReadKeywords, RetrainKeywords, TrainKeywords, checked, documenting
from fitline.api.model import Model
from fitline.api.remote import RemoteModel, train_remotely
from fitline.errors import InvalidOption
from fitline.model.inspection import Inspection
from fitline.model.retraining import RetrainOptions
from fitline.notices import listing
from fitline.options import ReadOptions, TrainOptions
from fitline.workflows.progress import Progress, ignore_progress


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
        only_from: str | None = None,
        source: str | None = None,
        path: str | None = None,
        table: str | None = None,
        progress: Progress | None = None,
        **options: Unpack[TrainKeywords],
    ) -> Model:
        """As `fitline.train`, on the server, which stores the model. Ctrl-C cancels the training there too.

        `name` is pointed at the new model. With `only_from`, as in `set_name`, a name that moves meanwhile is left
        there, and the model's `promotion` says so. In place of `data`, give one of the server's sources as `source`,
        with a `path` or a `table` in it.
        """
        training = checked(TrainOptions, options)
        fields = {"name": name, "only_from": _as_field(only_from), "source": source, "path": path, "table": table}
        return train_remotely(self._connection, "/train", data, training, progress or ignore_progress, fields)

    def retrain(
        self,
        model: str,
        data: Data | None = None,
        *,
        name: str | None = None,
        only_from: str | None = None,
        source: str | None = None,
        path: str | None = None,
        table: str | None = None,
        progress: Progress | None = None,
        **options: Unpack[RetrainKeywords],
    ) -> Model:
        """As `train`, with the options of the model that has this id or name. Keywords override them.

        With `promote="unless_worse"`, the name moves to the new model unless its `promotion` says why not.
        """
        asked = checked(RetrainOptions, options)
        route = f"/models/{_in_url(model)}/retrain"
        fields = {"name": name, "only_from": _as_field(only_from), "source": source, "path": path, "table": table}
        return train_remotely(self._connection, route, data, asked, progress or ignore_progress, fields)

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
        return RemoteModel(self._connection, reply["id"], name)

    def names(self) -> dict[str, str]:
        """Every name, and the id that it points to."""
        return dict(self._connection.call("GET", "/names").json()["names"])

    def set_name(self, name: str, model_id: str, *, only_from: str | None = None, replaces: str | None = None) -> None:
        """Make or move a name in one step: a release or a rollback.

        `only_from` is the id that the name must have now, or "" if it must be free. `replaces` is a name that the model
        gives up in the same step. If either is out of date, nothing changes, and the error's code is `name_moved`.
        """
        if not isinstance(model_id, str) or not isinstance(only_from, str | None):
            raise InvalidOption("model_id and only_from must be text. For a model, give its `id`.")
        body = {"model_id": model_id, "only_from": only_from, "replaces": replaces}
        self._connection.call("PUT", f"/names/{_in_url(name)}", json=body)

    def rollback(self, name: str) -> Model:
        """Move a name back to the model that its own was retrained from, and give that one."""
        reply = self._connection.call("POST", f"/names/{_in_url(name)}/rollback").json()
        return RemoteModel(self._connection, reply["model_id"], name)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<fitline.Client {self._connection.url}>"


def _as_field(only_from: str | None) -> str | None:
    """In a form, an empty field counts as unset."""
    return "none" if only_from == "" else only_from


def _in_url(name: str) -> str:
    if not isinstance(name, str):
        raise InvalidOption("A name or an id must be text. For a model, give its `id`.")
    if "/" in name or not name.strip("."):  # the url would lead to another route
        raise InvalidOption(f"{listing([name])} cannot be a name. Use letters, digits, - and _.")
    return quote(name, safe="")
