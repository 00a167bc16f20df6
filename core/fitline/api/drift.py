"""A check of drift as Python's callers see it."""

import pandas as pd

from fitline.api.files import PathLike, replacing
from fitline.api.notebooks import framed
from fitline.model import drift
from fitline.notices import counted, listing

_IN_A_FRAME = ["name", "type", "psi", "drifted", "changes", "mean", "training_mean", "message"]


class Drift(drift.Drift, frozen=True):
    """The reply of `/models/{id}/drift`: `drifted`, `columns` and `prediction`. A notebook shows it as its report."""

    def to_frame(self) -> pd.DataFrame:
        """A row for each column, the largest `psi` first."""
        rows = [column.model_dump(include=set(_IN_A_FRAME)) for column in self.columns]
        return pd.DataFrame(rows, columns=_IN_A_FRAME).set_index("name")

    def report(self, path: PathLike) -> None:
        """Write it in plain words, with charts, as one HTML file that needs nothing else."""
        with replacing(path) as draft:
            draft.write_text(self._html(), encoding="utf-8")

    def __repr__(self) -> str:
        moved = listing([column.name for column in self.columns if column.drifted]) or "no column"
        answers = "predictions moved" if self.prediction.drifted else "predictions steady"
        return f"<fitline.Drift of {counted(self.rows, 'row')}: {moved} drifted, {answers}>"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        return framed(self._html())

    def _html(self) -> str:
        from fitline.report.drift import drift_report  # matplotlib is slow to load

        return drift_report(self)
