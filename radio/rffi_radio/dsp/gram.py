"""Gram matrices of a few long columns inside compiled loops, where BLAS takes five times as long."""

from rffi_radio.dsp.arrays import Complexes, Floats, compiled
from rffi_radio.dsp.lanes import Lanes, add_product, conj, load, spread, store


@compiled
def add_real_products(rows: Floats, length: int, sums: Floats) -> None:
    """For real columns, held two to a row: add column i times row j, over `length` places, to sums[i, j].

    That is done for 2 j >= i, and some j just under. The rows must number a multiple of 2.
    """
    for i in range(0, len(rows), 2):
        for j in range(i, len(rows), 2):  # four columns by four at a time, which the registers hold
            a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = spread(0j)
            for n in range(length):
                ab, cd, x, y = load(rows, i, n), load(rows, i + 1, n), load(rows, j, n), load(rows, j + 1, n)
                a0, a1, b0, b1 = a0 + x * ab.real, a1 + y * ab.real, b0 + x * ab.imag, b1 + y * ab.imag
                c0, c1, d0, d1 = c0 + x * cd.real, c1 + y * cd.real, d0 + x * cd.imag, d1 + y * cd.imag
            _add_two(sums, 2 * i, j, a0, a1)
            _add_two(sums, 2 * i + 1, j, b0, b1)
            _add_two(sums, 2 * i + 2, j, c0, c1)
            _add_two(sums, 2 * i + 3, j, d0, d1)


@compiled
def _add_two(sums: Floats, row: int, place: int, first: Lanes, second: Lanes) -> None:
    store(sums, row, place, load(sums, row, place) + first)
    store(sums, row, place + 1, load(sums, row, place + 1) + second)


@compiled
def add_complex_products(rows: Floats, first: int, count: int, sums: Floats) -> None:
    """Add conj(column i) column j, summed over places, to sums[i, j]: for j >= i, and some j just under i.

    The `count` columns are the rows from `first`, and number a multiple of 2. sums: [count, count + 2], of lanes.
    """
    for i in range(0, count, 2):
        for j in range(i, count, 4):  # two by four at a time, which the registers hold
            more = j + 2 if j + 2 < count else j
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = spread(0j)
            for n in range(rows.shape[1]):
                a, b = conj(load(rows, first + i, n)), conj(load(rows, first + i + 1, n))
                x, y = load(rows, first + j, n), load(rows, first + j + 1, n)
                a0, a1, b0, b1 = (
                    add_product(a0, a, x),
                    add_product(a1, a, y),
                    add_product(b0, b, x),
                    add_product(b1, b, y),
                )
                x, y = load(rows, first + more, n), load(rows, first + more + 1, n)
                a2, a3, b2, b3 = (
                    add_product(a2, a, x),
                    add_product(a3, a, y),
                    add_product(b2, b, x),
                    add_product(b3, b, y),
                )
            _add_two(sums, i, j, a0, a1)
            _add_two(sums, i, j + 2, a2, a3)
            _add_two(sums, i + 1, j, b0, b1)
            _add_two(sums, i + 1, j + 2, b2, b3)


@compiled
def invert(matrix: Complexes) -> None:
    """In place. It must be positive definite."""
    for pivot in range(len(matrix)):
        inverse = 1 / matrix[pivot, pivot].real
        matrix[pivot, pivot] = 1
        for column in range(len(matrix)):
            matrix[pivot, column] *= inverse
        for row in range(len(matrix)):
            if row != pivot:
                factor = matrix[row, pivot]
                matrix[row, pivot] = 0
                for column in range(len(matrix)):
                    matrix[row, column] -= factor * matrix[pivot, column]
