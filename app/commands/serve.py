"""`fitline serve`."""

import os
import secrets
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack

import uvicorn
from pydantic import ValidationError

from app.http.access import is_loopback, is_published_on_loopback
from app.scratch import own_prefix
from app.service import open_backend
from app.settings import PREFIX, Settings
from fitline.errors import FitlineError

FLAGS = ("host", "port", "store", "workers")
IDLE_SECONDS = 75  # longer than load balancers keep an idle connection
GRACE_SECONDS = 5  # for requests under way; with the rest of the shutdown, inside Docker's ten


def add_arguments(parser: ArgumentParser) -> None:
    for flag in FLAGS:
        field = Settings.model_fields[flag]
        parser.add_argument(
            f"--{flag}", help=f"{field.description} Default: {PREFIX}{flag.upper()} or {field.default}."
        )


def run(arguments: Namespace) -> None:
    # Through the environment, since each serving process makes its own settings.
    for flag in FLAGS:
        value = getattr(arguments, flag)
        if value is not None:
            os.environ[PREFIX + flag.upper()] = value
    try:
        settings = Settings()
        open_backend(settings.store)
    except ValidationError as error:
        sys.exit("\n".join(f"{PREFIX}{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors()))
    except (FitlineError, OSError) as error:
        sys.exit(f"{PREFIX}STORE: {error}")
    serve(settings)


def serve(settings: Settings) -> None:
    is_private = is_loopback(settings.host) or is_published_on_loopback(settings)
    if settings.api_key is None and (settings.predict_key or not is_private):
        key = secrets.token_urlsafe(24)
        os.environ[f"{PREFIX}API_KEY"] = key
        print(f"No API key was set, so this run has its own. Set one to keep it.\n{PREFIX}API_KEY={key}", flush=True)
    with ExitStack() as stack:
        if settings.workers > 1 and settings.metrics_dir is None:
            os.environ[f"{PREFIX}METRICS_DIR"] = stack.enter_context(tempfile.TemporaryDirectory(prefix=own_prefix()))
        uvicorn.run(
            "app.main:app",
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            http="app.http.connection:Connection",
            root_path=settings.root_path.rstrip("/"),
            lifespan="on",
            ws="none",
            access_log=False,  # a line a request would halve the rate of predictions; /metrics counts them
            proxy_headers=False,  # the gate reads them, once it has seen who is really calling
            server_header=False,
            timeout_keep_alive=IDLE_SECONDS,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
