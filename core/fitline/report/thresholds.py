"""What a yes-or-no model would find, and what its mistakes would cost, at other thresholds than its own."""

from typing import NamedTuple

from fitline.model.file import Model
from fitline.model.results import Decisions

PER_ROWS = 1000  # counts are given for this many rows


class ThresholdRow(NamedTuple):
    threshold: float
    is_own: bool
    recall: float
    precision: float | None
    false_alarms: float
    missed: float
    cost: float  # at the model's costs, or with 1 for each mistake


def threshold_rows(model: Model) -> list[ThresholdRow]:
    """On held-out rows. A threshold that decides as the one before it does, or flags no row, is left out."""
    held_out = model.metrics.validation
    rows = []
    last = None
    for at in held_out.get("thresholds", []) if held_out else []:
        is_own = at["threshold"] == model.threshold
        outcome = at["true_positives"], at["false_positives"]
        has_cases = at["true_positives"] + at["false_negatives"] > 0
        if has_cases and (is_own or (outcome != last and any(outcome))):
            rows.append(_row(model, at, is_own))
        last = outcome
    return rows


def _row(model: Model, at: Decisions, is_own: bool) -> ThresholdRow:
    found = at["true_positives"]
    flagged = found + at["false_positives"]
    false_alarms = PER_ROWS * at["false_positives"]
    missed = PER_ROWS * at["false_negatives"]
    costs = model.options.costs if model.options else None
    return ThresholdRow(
        threshold=at["threshold"],
        is_own=is_own,
        recall=found / (found + at["false_negatives"]),
        precision=found / flagged if flagged else None,
        false_alarms=false_alarms,
        missed=missed,
        cost=costs.false_positive * false_alarms + costs.false_negative * missed if costs else false_alarms + missed,
    )
