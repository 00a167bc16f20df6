"""Matrix products to about twice a double's precision, from ordinary BLAS (Ozaki, Ogita, Oishi and Rump, 2012)."""

import numpy as np

from fitline.arrays import Matrix


def product(a: Matrix, b: Matrix) -> tuple[Matrix, Matrix]:
    """a @ b as a rounded result and the remainder.

    Each factor is cut into slices with so few bits that a product of two slices is exact, in any order of summation.
    """
    balance = _power_of_two(a, axis=0)  # so that a small column of `a` keeps its bits beside a large one
    a, b = a / balance, b * balance.T
    bits_of_carry = max(len(b) - 1, 1).bit_length()  # what a sum of so many products can add
    bits = (51 - bits_of_carry) // 2
    a1, a2, a3 = _slices(a, _power_of_two(a, axis=1), bits)
    b1, b2, b3 = _slices(b, _power_of_two(b, axis=0), bits)
    total, remainder = _two_sum(a1 @ b1, a1 @ b2 + a2 @ b1)
    return _two_sum(total, remainder + (a1 @ b3 + a2 @ (b2 + b3) + a3 @ b))


def _power_of_two(matrix: Matrix, axis: int) -> Matrix:
    """The next one above the largest value along `axis`. Dividing by it loses nothing."""
    largest = abs(matrix).max(axis=axis, keepdims=True, initial=0)
    _, exponent = np.frexp(largest)
    return np.asarray(np.ldexp(1.0, exponent))


def _slices(matrix: Matrix, top: Matrix, bits: int) -> tuple[Matrix, Matrix, Matrix]:
    """The first `bits` bits below `top`, the next as many, and the rest. Adding a large number cuts there."""
    large = top * 1.5 * 2.0 ** (52 - bits)
    first = (matrix + large) - large
    rest = matrix - first
    large = large * 2.0**-bits
    second = (rest + large) - large
    return first, second, rest - second


def _two_sum(a: Matrix, b: Matrix) -> tuple[Matrix, Matrix]:
    """a + b, and exactly what rounding it lost (Knuth)."""
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)
