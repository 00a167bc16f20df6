"""A bounded sample of held-out rows, each with what a fit that never saw it predicted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitline.arrays import Indices, Vector
from fitline.families import Family

MOST_ROWS = 20_000  # a fifth of them measures a coverage of 95% to a third of a point

_GOLDEN_FRACTION = np.uint32(2654435769)  # of 2^32: its multiples spread evenly, and follow no cycle of a table


@dataclass(frozen=True)
class HeldOutRows:
    y: Vector  # as the loss takes it, so in logs for a log target
    eta: Vector  # offset included
    weights: Vector | None
    lowest: float  # of y, over all the training rows

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Indices) -> "HeldOutRows":
        weights = None if self.weights is None else self.weights[rows]
        return HeldOutRows(self.y[rows], self.eta[rows], weights, self.lowest)

    @staticmethod
    def join(parts: Sequence["HeldOutRows"]) -> "HeldOutRows":
        weights = [part.weights for part in parts if part.weights is not None]
        return HeldOutRows(
            y=np.concatenate([part.y for part in parts]),
            eta=np.concatenate([part.eta for part in parts]),
            weights=np.concatenate(weights) if weights else None,
            lowest=min(part.lowest for part in parts),
        )


def sampled(rows: HeldOutRows, row_numbers: Indices, share: float) -> HeldOutRows:
    """About this share of the rows. Only its number decides for a row, so blocks do not matter."""
    if share >= 1:
        return rows
    fractions = row_numbers.astype(np.uint32) * _GOLDEN_FRACTION
    return rows.take(np.flatnonzero(fractions < int(share * 2**32)))


def with_drift_in_doubt(rows: HeldOutRows, family: Family) -> HeldOutRows:
    """The latest rows, of which every other one is relieved of the miss that they all share.

    One period's drift may go on or may not, so an interval should hold either way.
    """
    if family.guess == "median":
        drift = np.median(rows.y - rows.eta)
    else:
        means = np.average([rows.y, family.link.mean(rows.eta)], axis=1, weights=rows.weights)
        actual, predicted = family.link.eta(means)
        drift = actual - predicted
    eta = rows.eta.copy()
    eta[::2] += drift
    return replace(rows, eta=eta)
