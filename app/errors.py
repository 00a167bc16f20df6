"""The service's own errors, and the one place where any error gets its HTTP status and body."""

import errno
import traceback
from http import HTTPStatus

from pydantic import BaseModel, Field

from fitline.errors import ClusterUnavailable, FitlineError, SourceUnavailable, TooLarge


class MalformedBody(FitlineError):
    code = "malformed_body"


class InvalidRequest(FitlineError):
    code = "invalid_request"


class Unauthorized(FitlineError):
    code = "unauthorized"


class Forbidden(FitlineError):
    code = "forbidden"


class ModelNotFound(FitlineError):
    code = "model_not_found"


class PlotNotFound(FitlineError):
    code = "plot_not_found"


class NameNotFound(FitlineError):
    code = "name_not_found"


class JobNotFound(FitlineError):
    code = "job_not_found"


class UploadStalled(FitlineError):
    code = "upload_stalled"


class UnsupportedEncoding(FitlineError):
    code = "unsupported_encoding"


class HeadTooLarge(FitlineError):
    code = "headers_too_large"


class ModelInUse(FitlineError):
    code = "model_in_use"


class NameMoved(FitlineError):
    code = "name_moved"


class NoPreviousModel(FitlineError):
    code = "no_previous_model"


class TimeLimit(FitlineError):
    code = "time_limit"


class QueueFull(FitlineError):
    code = "queue_full"


class ClientGone(FitlineError):
    code = "client_gone"


class ModelDamaged(FitlineError):
    code = "model_damaged"


class ModelTooNew(FitlineError):
    code = "model_too_new"


class WorkerLost(FitlineError):
    code = "worker_lost"


class StoreUnavailable(FitlineError):
    code = "store_unavailable"


class DiskFull(FitlineError):
    code = "disk_full"


class Bug(FitlineError):
    """An exception that nobody planned for. `trace` is for the log, and never for the client."""

    code = "internal_error"
    trace: tuple[str, ...] = ()


STATUS: dict[type[FitlineError], int] = {
    MalformedBody: 400,
    Unauthorized: 401,
    Forbidden: 403,
    ModelNotFound: 404,
    NameNotFound: 404,
    PlotNotFound: 404,
    JobNotFound: 404,
    UploadStalled: 408,
    ModelInUse: 409,
    NameMoved: 409,
    NoPreviousModel: 409,
    TooLarge: 413,
    UnsupportedEncoding: 415,
    QueueFull: 429,
    HeadTooLarge: 431,
    ClientGone: 499,  # nginx's convention; only the log and the metrics see it
    ModelDamaged: 500,
    ModelTooNew: 500,
    Bug: 500,
    WorkerLost: 503,
    StoreUnavailable: 503,
    SourceUnavailable: 503,
    ClusterUnavailable: 503,
    DiskFull: 507,
}
TITLES = {status.value: status.phrase for status in HTTPStatus} | {
    413: "Content Too Large",
    422: "Unprocessable Content",
    499: "Client Closed Request",
}


def server_stopped() -> WorkerLost:
    return WorkerLost("The server stopped before this work was done. Send the request again.")


def as_fitline_error(error: BaseException) -> FitlineError:
    """Any exception as one of ours."""
    if isinstance(error, FitlineError):
        return error
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return DiskFull("The server's disk is full, so nothing was stored. Delete models or free space, then retry.")
    bug = Bug("This is a fault in fitline, not in the request. The server's log has the trace.")
    # Places and the type only: an exception's message may quote a cell.
    frames = traceback.extract_tb(error.__traceback__)
    bug.trace = (*(f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames), type(error).__name__)
    return bug


def _is_empty(value: object) -> bool:
    return not value


class Problem(BaseModel, frozen=True):
    """An error, as RFC 9457 describes."""

    title: str = Field(description="The HTTP status in words.")
    status: int = Field(description="The HTTP status.")
    code: str = Field(description="A stable name, such as `missing_column`.")
    detail: str = Field(description="What is wrong and how to fix it.")
    column: str | None = Field(default=None, description="The column concerned.", exclude_if=_is_empty)
    line: int | None = Field(default=None, description="The line of the file, from 1.", exclude_if=_is_empty)
    fixes: list[dict[str, object]] = Field(
        default=[], description="Changes of options, each of which settles it.", exclude_if=_is_empty
    )

    @classmethod
    def of(cls, error: FitlineError) -> "Problem":
        status = STATUS.get(type(error), 422)
        return cls(
            title=TITLES[status],
            status=status,
            code=error.code,
            detail=error.detail,
            column=error.column,
            line=error.line,
            fixes=error.fixes,
        )
