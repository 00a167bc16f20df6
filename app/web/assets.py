"""The files that browsers get, and the content security policies that say they may use no others."""

import mimetypes
from pathlib import Path
from typing import Any

from starlette.responses import Response
from starlette.staticfiles import StaticFiles

from fitline.report.charts.palette import DARK_STYLE
from fitline.report.style import NOTHING_ALLOWED, policy_hash

HERE = Path(__file__).parent
STATIC = HERE / "static"
# A wheel carries the examples inside the package; a checkout has them at its top.
EXAMPLES = HERE / "examples" if (HERE / "examples").is_dir() else HERE.parents[1] / "examples"


class Assets(StaticFiles):
    """Files that a browser checks again before each use, so that an upgrade never mixes old scripts with new."""

    def __init__(self, directory: Path) -> None:
        super().__init__(directory=directory)
        mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which browsers refuse for a module

    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers["cache-control"] = "no-cache"
        return response


PAGE_POLICY = (
    f"{NOTHING_ALLOWED}; style-src 'self' {policy_hash(DARK_STYLE)}; "
    "script-src 'self'; connect-src 'self'; img-src 'self'; frame-ancestors 'none'"
)
