"""One block of typed rows: what files and JSON both become, and what encoders take."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from fitline.arrays import Codes, Hashes, Indices, Mask, Matrix, Vector


@dataclass(slots=True)
class Labels:
    """A column of labels or texts: `values[codes[i]]` is row i, and code -1 is an empty cell.

    `values` belong to this block alone; they may repeat or go unused.
    """

    codes: Codes
    values: Sequence[str]

    def recode(self, code_of: Mapping[str, int], gap: int) -> Codes:
        """Each row's code under another numbering, asking once for each distinct value."""
        new_codes = [*map(code_of.__getitem__, self.values), gap]  # code -1 takes the last
        return np.array(new_codes, np.int32).take(self.codes)

    def checksums(self) -> Hashes:
        """One for each of `values`. Unlike Python's own hash, it is the same in every process."""
        return np.fromiter((zlib.crc32(value.encode()) for value in self.values), np.uint64, len(self.values))

    def compact(self) -> "Labels":
        """The same cells, without the values that no row has."""
        if len(self.values) <= len(self.codes):
            return self
        # With an empty cell added, -1 is always the first code in use, and so stays -1.
        in_use, places = np.unique(np.append(self.codes, -1), return_inverse=True)
        codes = (places[:-1] - 1).astype(np.int32)
        return Labels(codes, [self.values[code] for code in in_use[1:].tolist()])

    @staticmethod
    def join(parts: Sequence["Labels"]) -> "Labels":
        """One part's rows after another's."""
        codes = []
        values: list[str] = []
        for part in parts:
            codes.append(np.where(part.codes < 0, part.codes, part.codes + len(values)))
            values += part.values
        return Labels(np.concatenate(codes), values)


@dataclass(slots=True)
class Rows:
    """`numbers` (rows x columns) holds the number and date columns, and `labels` the category and text ones.

    A date is days since 1970, with the time of day as a fraction. A gap is NaN; nothing is infinite.
    """

    numbers: Matrix
    positions: Mapping[str, int]
    labels: Mapping[str, Labels]
    start: int = 0  # how many of the table's rows come before this block
    origin: Indices | None = None  # each row's place in the table, once some have been left out
    _extent: tuple[Vector, Vector] | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.numbers)

    def number(self, column: str) -> Vector:
        return self.numbers[:, self.positions[column]]

    def extent(self) -> tuple[Vector, Vector]:
        """Each number column's lowest and highest value; NaN where it has a gap.

        Remembered, so a reader that asks while the block is in the processor's cache saves everyone a pass.
        """
        if len(self.numbers) == 1:
            row = self.numbers[0]
            return row, row
        if self._extent is None:
            low = self.numbers.min(axis=0, initial=np.inf)
            high = self.numbers.max(axis=0, initial=-np.inf)
            self._extent = low, high
        return self._extent

    def take(self, rows: Indices) -> "Rows":
        """Some of these rows, which remember their places in the table."""
        numbers = self.numbers.T.take(rows, axis=1).T  # so that each column's values lie together in memory
        labels = {name: Labels(column.codes[rows], column.values) for name, column in self.labels.items()}
        origin = self.start + rows if self.origin is None else self.origin[rows]
        return Rows(numbers, self.positions, labels, self.start, origin)

    @staticmethod
    def join(parts: Sequence["Rows"]) -> "Rows":
        """One part's rows after another's, numbered afresh."""
        numbers = np.concatenate([part.numbers.T for part in parts], axis=1).T
        labels = {name: Labels.join([part.labels[name] for part in parts]) for name in parts[0].labels}
        return Rows(numbers, parts[0].positions, labels)

    def place(self, row: int) -> int:
        """Where one of this block's rows stands in the table."""
        return int(self.start + row if self.origin is None else self.origin[row])

    def gaps(self, column: str) -> Mask:
        if column in self.labels:
            return self.labels[column].codes < 0
        return np.isnan(self.number(column))


def columns_at(matrix: Matrix, positions: Sequence[int]) -> Matrix:
    """Some columns of a matrix; a view when they are neighbours, as features usually are."""
    first = positions[0] if positions else 0
    if list(positions) == list(range(first, first + len(positions))):
        return matrix[:, first : first + len(positions)]
    return matrix.T.take(positions, axis=0).T
