"""Gram matrices of a few long columns inside compiled loops, where BLAS takes five times as long."""

import numpy as np

from rffi_radio.dsp.arrays import Complexes, Floats, compiled
from rffi_radio.dsp.lanes import add_product, conj, load, store


@compiled
def add_products(columns: Floats, rows: int, products: Floats) -> None:
    """Add X^T X to `products`, for the first `rows` of X as [column, row]. The columns must number a multiple of 4."""
    for i in range(0, len(columns), 2):
        for j in range(i // 4 * 4, len(columns), 4):  # two by four at a time, which the registers hold
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = np.float32(0)
            for n in range(rows):
                a, b = columns[i, n], columns[i + 1, n]
                x0, x1, x2, x3 = columns[j, n], columns[j + 1, n], columns[j + 2, n], columns[j + 3, n]
                a0, a1, a2, a3 = a0 + a * x0, a1 + a * x1, a2 + a * x2, a3 + a * x3
                b0, b1, b2, b3 = b0 + b * x0, b1 + b * x1, b2 + b * x2, b3 + b * x3
            for k, value in enumerate((a0, a1, a2, a3, b0, b1, b2, b3)):
                products[i + k // 4, j + k % 4] += value
    for i in range(len(columns)):
        for j in range(i):
            products[i, j] = products[j, i]


@compiled
def add_lane_products(rows: Floats, first: int, count: int, sums: Floats) -> None:
    """Add conj(column i) column j, summed over places, to sums[i, j]: for j >= i, and some j just under i.

    The `count` columns are the rows from `first`, and number a multiple of 2. sums: [count, count + 2], of lanes.
    """
    for i in range(0, count, 2):
        for j in range(i, count, 4):  # two by four at a time, which the registers hold
            more = j + 2 if j + 2 < count else j
            a0, a1, a2, a3 = load(sums, i, j), load(sums, i, j + 1), load(sums, i, j + 2), load(sums, i, j + 3)
            b0, b1 = load(sums, i + 1, j), load(sums, i + 1, j + 1)
            b2, b3 = load(sums, i + 1, j + 2), load(sums, i + 1, j + 3)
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
            for row, (one, two, three, four) in ((i, (a0, a1, a2, a3)), (i + 1, (b0, b1, b2, b3))):
                store(sums, row, j, one)
                store(sums, row, j + 1, two)
                store(sums, row, j + 2, three)
                store(sums, row, j + 3, four)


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
