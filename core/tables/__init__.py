"""From bytes to typed blocks. `docs/tables.md` says what is understood, and how the modules fit together."""

from core.tables.grid import File, Limits
from core.tables.inspecting import inspect
from core.tables.reading import read_table
from core.tables.scoring import score_file

__all__ = ["File", "Limits", "inspect", "read_table", "score_file"]
