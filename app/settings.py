"""Everything an operator can set. Each field is the environment variable FITLINE_<NAME>."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import Field, Json, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from fitline.errors import TooLarge

MB = 2**20
PREFIX = "FITLINE_"


@dataclass(frozen=True, slots=True)
class BodyLimit:
    max_bytes: int  # as sent, and once unpacked
    setting: str | None  # that raises it
    stall_seconds: float

    def exceeded(self) -> TooLarge:
        """The error for a body that is over this limit."""
        advice = f"Send less, or raise {self.setting}." if self.setting else "Send less."
        return TooLarge(f"The request is over the limit of {self.max_bytes / MB:g} MB. {advice}")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_ignore_empty=True,
        allow_inf_nan=False,
        str_strip_whitespace=True,
        hide_input_in_errors=True,
    )

    host: str = Field(default="127.0.0.1", description="The address to listen on.")
    port: int = Field(default=8000, ge=0, le=65535, description="The port to listen on.")
    store: str = Field(default="models_store", description="Where models are kept: a folder or s3://bucket/prefix.")
    workers: int = Field(default=1, ge=1, description="How many processes serve requests.")
    root_path: str = Field(default="", pattern=r"^(/[A-Za-z0-9._~-]+)*/?$")
    trusted_proxies: str = "127.0.0.1,::1"

    api_key: SecretStr | None = Field(default=None, min_length=1)
    predict_key: SecretStr | None = Field(default=None, min_length=1)
    published: str | None = None  # in a container: its port mapping, such as 127.0.0.1:8000:8000

    max_upload_mb: float = Field(default=8192, gt=0)
    max_json_mb: float = Field(default=64, gt=0)
    max_reply_mb: float = Field(default=64, gt=0)
    max_stall_seconds: float = Field(default=60, gt=0)
    max_columns: int = Field(default=10_000, ge=1)
    max_trainings: int = Field(default=2, ge=1)
    max_queue: int = Field(default=32, ge=0)
    max_train_seconds: float = Field(default=3600, gt=0)
    memory_mb: float = Field(default=2048, gt=0)
    cache_mb: float = Field(default=256, ge=0)

    # A URL may hold a password. An empty location would be the working folder.
    sources: Annotated[Json[dict[str, Annotated[SecretStr, Field(min_length=1)]]] | None, NoDecode] = None
    dask_scheduler: str | None = None

    metrics_dir: Path | None = None

    @property
    def max_upload_bytes(self) -> int:
        return int(self.max_upload_mb * MB)

    @cached_property
    def upload_limit(self) -> BodyLimit:
        return BodyLimit(self.max_upload_bytes, "FITLINE_MAX_UPLOAD_MB", self.max_stall_seconds)

    @cached_property
    def json_limit(self) -> BodyLimit:
        return BodyLimit(int(self.max_json_mb * MB), "FITLINE_MAX_JSON_MB", self.max_stall_seconds)
