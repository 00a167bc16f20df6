"""Every error a user can cause. `code` is the stable name that clients see; the service picks the HTTP status."""


class FitlineError(Exception):
    """`detail` says what is wrong and how to fix it; `line` counts the file's lines from 1.

    For a table in memory there is `row` instead, which counts from 0.
    `fixes` lists option changes that would each settle the error, such as `{"types": {"sold": "%d/%m/%Y"}}`.
    """

    code = "invalid_data"
    row: int | None = None

    def __init__(
        self,
        detail: str,
        column: str | None = None,
        line: int | None = None,
        fixes: list[dict[str, object]] | None = None,
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.column = column
        self.line = line
        self.fixes = fixes or []


class InvalidOption(FitlineError):
    code = "invalid_option"


class UnreadableFile(FitlineError):
    code = "unreadable_file"


class TooLarge(FitlineError):
    code = "too_large"


class TooManyColumns(FitlineError):
    code = "too_many_columns"


class MemoryLimit(FitlineError):
    code = "memory_limit"


class SourceUnavailable(FitlineError):
    code = "source_unavailable"


class ClusterUnavailable(FitlineError):
    code = "cluster_unavailable"


class UnknownColumn(FitlineError):
    """An option names a column that the table lacks."""

    code = "unknown_column"


class MissingColumn(FitlineError):
    """Rows to score lack a column that the model needs."""

    code = "missing_column"


class UnreadableValue(FitlineError):
    code = "unreadable_value"


class AmbiguousDate(FitlineError):
    code = "ambiguous_date"


class MissingCode(FitlineError):
    code = "missing_code"


class TargetNeeded(FitlineError):
    code = "target_needed"


class InvalidData(FitlineError):
    """The table was read, but it cannot give the model that was asked for."""


class Separation(FitlineError):
    code = "separation"


class Diverged(FitlineError):
    code = "diverged"


class Overflow(FitlineError):
    code = "overflow"


class StrictRefusal(FitlineError):
    code = "strict"


class InvalidModel(FitlineError):
    code = "invalid_model"


class NewerFormat(InvalidModel):
    """The model file is sound, for all that this release can tell, but a later release wrote it."""


class ServerError(FitlineError):
    """What only a `Client` meets. It has the server's own code, such as `unauthorized` or `model_not_found`."""


class ServerUnreachable(ServerError):
    code = "server_unreachable"


class Cancelled(ServerError):
    code = "cancelled"
