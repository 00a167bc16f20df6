"""The files that browsers get, and the content security policies that say they may use no others."""

import mimetypes
from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from starlette.responses import Response
from starlette.staticfiles import StaticFiles

from app.web.charts.palette import DARK_STYLE

HERE = Path(__file__).parent
STATIC = HERE / "static"
# A wheel carries the examples inside the package; a checkout has them at its top.
EXAMPLES = HERE / "examples" if (HERE / "examples").is_dir() else HERE.parents[1] / "examples"

_NOTHING = "default-src 'none'; base-uri 'none'; form-action 'none'"


class Assets(StaticFiles):
    """Files that a browser checks again before each use, so that an upgrade never mixes old scripts with new."""

    def __init__(self, directory: Path) -> None:
        super().__init__(directory=directory)
        mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which browsers refuse for a module

    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers["cache-control"] = "no-cache"
        return response


@cache
def report_style() -> str:
    sheets = (STATIC / "css" / name for name in ("base.css", "report.css"))
    return "".join(sheet.read_text(encoding="utf-8") for sheet in sheets) + DARK_STYLE


def _hash_of(style: str) -> str:
    return f"'sha256-{b64encode(sha256(style.encode()).digest()).decode()}'"


def sealed_policy(style: str) -> str:
    """Allows one inline style sheet, and nothing else."""
    return f"{_NOTHING}; style-src {_hash_of(style)}"


PAGE_POLICY = (
    f"{_NOTHING}; style-src 'self' {_hash_of(DARK_STYLE)}; "
    "script-src 'self'; connect-src 'self'; img-src 'self'; frame-ancestors 'none'"
)
