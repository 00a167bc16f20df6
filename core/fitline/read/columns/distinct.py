"""Counting distinct values in bounded space, by keeping the smallest hashes (Bar-Yossef and others, 2002)."""

import zlib
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fitline.arrays import Vector

SIZE = 2**15  # exact below this many values, and within about 1 / sqrt(SIZE) = 0.6% above


@dataclass(frozen=True)
class Distinct:
    """The smallest hashes of some values. The more values there are, the smaller the largest of these."""

    hashes: NDArray[np.uint64]

    @classmethod
    def of_nothing(cls) -> "Distinct":
        return cls(np.zeros(0, np.uint64))

    @classmethod
    def of_numbers(cls, numbers: Vector) -> "Distinct":
        return cls._of((numbers + 0.0).view(np.uint64))  # adding zero turns -0.0 into 0.0

    @classmethod
    def of_texts(cls, texts: pa.Array) -> "Distinct":
        # Python's own hash differs from one process to the next.
        checksums = map(zlib.crc32, texts.cast(pa.binary()).to_pylist())
        return cls._of(np.fromiter(checksums, np.uint64, len(texts)))

    @classmethod
    def _of(cls, keys: NDArray[np.uint64]) -> "Distinct":
        for _ in range(3):  # each round is one-to-one, and spreads every bit over the others
            keys = (keys ^ (keys >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        return cls(_smallest(keys))

    def __add__(self, other: "Distinct") -> "Distinct":
        return Distinct(_smallest(np.concatenate([self.hashes, other.hashes])))

    @property
    def count(self) -> float:
        if len(self.hashes) < SIZE:
            return len(self.hashes)
        return (SIZE - 1) * 2.0**64 / float(self.hashes[-1])

    def covers(self, cells: int) -> bool:
        """Whether that many cells were all different, as far as can be told."""
        return self.count >= (cells if cells < SIZE else 0.97 * cells)


def _smallest(hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    hashes = np.sort(hashes)
    is_new = np.ones(len(hashes), bool)
    is_new[1:] = hashes[1:] != hashes[:-1]
    return hashes[is_new][:SIZE]
