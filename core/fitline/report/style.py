"""The style sheet of a report, and the content security policy that says that it may use nothing else."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path

from fitline.report.charts.palette import DARK_STYLE

STYLES = Path(__file__).parent / "styles"
NOTHING_ALLOWED = "default-src 'none'; base-uri 'none'; form-action 'none'"


@cache
def report_style() -> str:
    sheets = (STYLES / name for name in ("base.css", "report.css"))
    return "".join(sheet.read_text(encoding="utf-8") for sheet in sheets) + DARK_STYLE


def policy_hash(style: str) -> str:
    """How a content security policy names an inline style sheet."""
    digest = sha256(style.encode()).digest()
    return f"'sha256-{b64encode(digest).decode()}'"


def sealed_policy(style: str) -> str:
    """Allows one inline style sheet, and nothing else."""
    return f"{NOTHING_ALLOWED}; style-src {policy_hash(style)}"
