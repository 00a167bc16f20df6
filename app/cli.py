"""The `fitline` command."""

import argparse
import os
import secrets
import sys
import tempfile
from contextlib import ExitStack
from importlib.metadata import version

import uvicorn
from pydantic import ValidationError

from app.http.access import is_loopback, is_published_on_loopback
from app.scratch import own_prefix
from app.service import open_backend
from app.settings import PREFIX, Settings
from app.workers.kernels import Compile
from fitline.errors import FitlineError

FLAGS = ("host", "port", "store", "workers")
IDLE_SECONDS = 75  # longer than load balancers keep an idle connection
GRACE_SECONDS = 5  # for requests under way; with the rest of the shutdown, inside Docker's ten


def main() -> None:
    arguments = vars(_parser().parse_args())
    if arguments["command"] == "warm":
        return Compile()()
    # Through the environment, since each serving process makes its own settings.
    os.environ.update({PREFIX + flag.upper(): arguments[flag] for flag in FLAGS if arguments[flag] is not None})
    try:
        settings = Settings()
        open_backend(settings.store)
    except ValidationError as error:
        sys.exit("\n".join(f"{PREFIX}{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors()))
    except (FitlineError, OSError) as error:
        sys.exit(f"{PREFIX}STORE: {error}")
    return serve(settings)


def serve(settings: Settings) -> None:
    is_private = is_loopback(settings.host) or is_published_on_loopback(settings)
    if settings.api_key is None and (settings.predict_key or not is_private):
        key = os.environ[f"{PREFIX}API_KEY"] = secrets.token_urlsafe(24)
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


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fitline", description="Upload a table, get a regression model.")
    parser.add_argument("--version", action="version", version=f"fitline {version('fitline')}")
    commands = parser.add_subparsers(dest="command", required=True)
    serving = commands.add_parser("serve", help="Run the service. Swagger UI is at /docs.")
    for flag in FLAGS:
        field = Settings.model_fields[flag]
        serving.add_argument(
            f"--{flag}", help=f"{field.description} Default: {PREFIX}{flag.upper()} or {field.default}."
        )
    commands.add_parser("warm", help="Compile the solvers' kernels now, so that no training has to.")
    return parser
