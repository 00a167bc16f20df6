"""A check of drift in words, for the report and the command line."""

from typing import NamedTuple

from fitline.model.drift import NOTABLE_PSI, ColumnDrift, Drift, Shift
from fitline.notices import counted


class Verdict(NamedTuple):
    headline: str
    advice: str


def verdict(drift: Drift) -> Verdict:
    drifted = sum(column.drifted for column in drift.columns)
    columns = f"{drifted:,} of {counted(len(drift.columns), 'column')} drifted"
    check = "Look first for a fault in the file, such as changed units."
    if drifted and drift.prediction.drifted:
        return Verdict(f"{columns}, and so did the predictions", f"{check} If the change is real, retrain.")
    if drifted:
        return Verdict(f"{columns}; the predictions did not", f"{check} Single answers may still be off.")
    if drift.prediction.drifted:
        advice = "Small changes add up, or the columns now go together differently. Evaluate on rows with outcomes."
        return Verdict("The predictions drifted, though no column did", advice)
    return Verdict("No drift", "Any difference from the training rows is small, or no more than chance would give.")


def status(shift: Shift) -> str:
    if shift.drifted:
        return "Drifted"
    return "Steady" if shift.psi < NOTABLE_PSI else "May be chance"


def drifted_first(drift: Drift) -> list[ColumnDrift]:
    return sorted(drift.columns, key=lambda column: not column.drifted)
