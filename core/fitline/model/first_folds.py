"""Held-out scores over only the first folds. Models are compared on those that all of them reached."""

from typing import Self

import numpy as np

from fitline.arrays import Indices
from fitline.model.results import Scores
from fitline.stored import Dict, Stored

_MODULUS = 2**53  # so that any reader of JSON holds a checksum exactly


class FirstFolds(Stored, frozen=True):
    """The first fold, or the first two pooled, and so on."""

    rows: int
    checksum: int  # equal where the same rows were scored
    scores: Dict[float]

    @classmethod
    def of(cls, rows: int, checksum: int, scores: Scores) -> Self:
        figures = {name: value for name, value in scores.items() if isinstance(value, float)}
        return cls(rows=rows, checksum=checksum % _MODULUS, scores=figures)


def checksum(places: Indices) -> int:
    """Those of blocks and of folds add up. An overflow is harmless, since the modulus divides 2^64."""
    return int(np.square(places.astype(np.uint64)).sum())
