"""What a fit leaves for predicting, applied to encoded rows."""

from dataclasses import dataclass, replace

from fitline.arrays import Indices, Matrix
from fitline.design.batch import Batch
from fitline.features.curves import Curves


@dataclass(frozen=True)
class Solution:
    coefficients: Matrix  # (outputs, terms), of the terms as encoded
    curves: Curves | None = None

    def eta(self, batch: Batch) -> Matrix:
        """The linear predictor, offset included, shaped (outputs, rows)."""
        if self.curves is None:
            return batch.eta(self.coefficients)
        eta = replace(batch, dense=self.curves.bounded(batch.dense)).eta(self.coefficients)
        eta += self.curves.total(batch.dense, batch.codes_on).T
        return self.curves.capped(eta)

    def eta_of(self, batch: Batch, rows: Indices) -> Matrix:
        """For some of the rows. A straight model is quicker applied to all than some are copied."""
        if self.curves is None:
            return self.eta(batch).take(rows, axis=1)
        return self.eta(batch.take(rows))
