"""The sparse terms of a block, category codes and words alike, as compressed rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Codes, Indices, Matrix, Vector
from fitline.features.terms import Entries
from fitline.numerics.compiled import CSR, MATRIX, OUT_MATRIX, STRIDED, VECTOR, kernel


@dataclass(slots=True)
class Sparse:
    """Row i holds `values[e]` for term `terms[e]`, for e in `starts[i]:starts[i + 1]`."""

    starts: Indices
    terms: Codes
    values: Vector

    @classmethod
    def of(cls, parts: Sequence[Entries], first_terms: Sequence[int], rows: int) -> "Sparse":
        """Several encoders' entries side by side."""
        parts_of_one_entry = sum(part.starts is None for part in parts)  # a row has one level, but any number of words
        starts = np.arange(rows + 1) * parts_of_one_entry
        starts += sum(part.starts for part in parts if part.starts is not None)
        terms = np.empty(starts[-1], np.int32)
        values = np.ones(starts[-1])
        next_free = starts[:-1].copy()  # in each row
        for part, first_term in zip(parts, first_terms, strict=True):
            lengths = None if part.starts is None else np.diff(part.starts)
            places = next_free if lengths is None else _runs(next_free, lengths)
            terms[places] = part.codes + first_term
            if part.values is not None:
                values[places] = part.values
            next_free += 1 if lengths is None else lengths
        return cls(starts, terms, values)

    @staticmethod
    def join(parts: Sequence["Sparse"]) -> "Sparse":
        """One's rows after another's."""
        lengths = [np.diff(part.starts) for part in parts]
        return Sparse(
            starts=np.concatenate([[0], *lengths]).cumsum(),
            terms=np.concatenate([part.terms for part in parts]),
            values=np.concatenate([part.values for part in parts]),
        )

    def take(self, rows: Indices | slice) -> "Sparse":
        firsts = self.starts[:-1][rows]
        lengths = self.starts[1:][rows] - firsts
        entries = _runs(firsts, lengths)
        return Sparse(np.concatenate([[0], lengths.cumsum()]), self.terms[entries], self.values[entries])

    def row_of_each_entry(self) -> Indices:
        lengths = np.diff(self.starts)
        return np.repeat(np.arange(len(lengths)), lengths)

    def squared(self) -> "Sparse":
        return Sparse(self.starts, self.terms, self.values**2)

    def divided(self, scale: Vector) -> "Sparse":
        return Sparse(self.starts, self.terms, self.values / scale[self.terms])

    def add_times(self, coefficients: Matrix, out: Matrix) -> None:
        _add_times(self.starts, self.terms, self.values, np.ascontiguousarray(coefficients), out)

    def add_transposed_times(self, vectors: Matrix, out: Matrix) -> None:
        _add_transposed_times(self.starts, self.terms, self.values, np.ascontiguousarray(vectors), out)

    def add_gram(self, dense: Matrix, diagonal: Vector, out: Matrix) -> None:
        """Fill the rows and columns of X' D X that belong to sparse terms."""
        _add_gram(self.starts, self.terms, self.values, dense, np.ascontiguousarray(diagonal), out)


def _runs(firsts: Indices, lengths: Indices) -> Indices:
    """first, first + 1, … for each run, end to end."""
    places_in_result = lengths.cumsum() - lengths
    offsets = np.repeat(firsts - places_in_result, lengths)
    return np.asarray(offsets + np.arange(lengths.sum()))


# Unsigned indices spare each access a test for counting from the end.


@kernel(*CSR, MATRIX, OUT_MATRIX)
def _add_times(starts: Indices, terms: Codes, values: Vector, coefficients: Matrix, out: Matrix) -> None:
    for output in range(len(out)):
        own = coefficients[output]
        for row in range(len(starts) - 1):
            total = 0.0
            for entry in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
                total += values[entry] * own[np.uint32(terms[entry])]
            out[output, row] += total


@kernel(*CSR, MATRIX, OUT_MATRIX)
def _add_transposed_times(starts: Indices, terms: Codes, values: Vector, vectors: Matrix, out: Matrix) -> None:
    for output in range(len(out)):
        own = out[output]
        for row in range(len(starts) - 1):
            factor = vectors[output, row]
            if factor != 0:
                for entry in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
                    own[np.uint32(terms[entry])] += values[entry] * factor


@kernel(*CSR, STRIDED, VECTOR, OUT_MATRIX)
def _add_gram(starts: Indices, terms: Codes, values: Vector, dense: Matrix, diagonal: Vector, out: Matrix) -> None:
    end = 1 + dense.shape[1]
    cells = np.ones(end)
    for row in range(len(starts) - 1):
        if diagonal[row] == 0:
            continue
        for column in range(1, end):
            cells[column] = dense[row, column - 1]
        for entry in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
            own = out[np.uint32(terms[entry])]
            factor = values[entry] * diagonal[row]
            for column in range(end):
                own[column] += factor * cells[column]
            for other in range(np.uintp(starts[row]), entry + np.uintp(1)):
                own[np.uint32(terms[other])] += factor * values[other]
    for term in range(end, len(out)):  # each pair was added on one side of the diagonal only
        for other in range(term):
            out[term, other] = out[other, term] = out[term, other] + out[other, term]
