import numba
import numpy as np
import pytest

from rffi_radio.dsp import lanes
from rffi_radio.dsp.lanes import LANES, give, take

A, B = np.random.default_rng(0).standard_normal((2, 2 * LANES), np.float32).view(np.complex64)


def test_arithmetic_is_numpys():
    @numba.njit
    def compute(first, second):
        a, b, out = take(first, 0), take(second, 0), np.empty((4, LANES), np.complex64)
        give(out, 0, (a * lanes.conj(b) - 2j * a) / lanes.power(b) + (1 - b) * a.imag)
        give(out, LANES, lanes.add_product(a, b, lanes.counting()) - lanes.spread(0.5))
        give(out, 2 * LANES, lanes.complex_of(lanes.larger(a.real, b.real), lanes.rounded(3 * b.imag)))
        give(out, 3 * LANES, lanes.running_total(a) * lanes.first_lanes(9))
        return out, lanes.total(a), lanes.total(b.real), lanes.greater(a.real, b.real)

    out, *sums, bits = compute(A, B)
    assert out[0] == pytest.approx((A * B.conj() - 2j * A) / abs(B) ** 2 + (1 - B) * A.imag, rel=1e-5)
    assert out[1] == pytest.approx(A + B * np.arange(LANES) - 0.5, rel=1e-5)
    assert out[2] == pytest.approx(np.maximum(A.real, B.real) + 1j * np.rint(3 * B.imag))
    assert out[3] == pytest.approx(A.cumsum() * (np.arange(LANES) < 9), rel=1e-5)
    assert sums == pytest.approx([A.sum(), B.real.sum()], rel=1e-5)
    assert [bits >> lane & 1 for lane in range(LANES)] == (A.real > B.real).tolist()


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_nothing_outside_an_array_is_read_or_written(dtype):
    @numba.njit
    def copy(source, at, target, to):
        give(target, to, take(source, at))

    memory = np.arange(1, 101).astype(dtype)
    for length, at in ((5, 0), (20, 4), (20, 5), (20, -3), (3, -6), (20, 40), (20, -40), (0, 0)):
        inside = [0 <= at + lane < length for lane in range(LANES)]
        read, written = np.ones(LANES, dtype), np.zeros(100, dtype)
        copy(memory[40 : 40 + length], at, read, 0)
        copy(memory, 0, written[40 : 40 + length], at)
        assert read.tolist() == [(41 + at + lane) * inside[lane] for lane in range(LANES)]
        assert {n: written[n] for n in np.flatnonzero(written)} == {
            40 + at + n: n + 1 for n in range(LANES) if inside[n]
        }


def test_rows_and_shuffles():
    @numba.njit
    def compute(first):
        rows, out = lanes.new_rows(2, 3), np.empty((3, LANES), np.float32)
        lanes.store(rows, 1, 2, take(first, 0))
        a = lanes.load(rows, 1, 2)
        low, high = lanes.interleaved(a.real, a.imag)
        for row, value in enumerate((low, high, lanes.neighbour_sums(low, high))):
            give(out, row * LANES, value)
        return rows, out

    rows, out = compute(A)
    assert rows.ctypes.data % 64 == 0
    assert rows[1, 2].tolist() == [*A.real, *A.imag]
    assert out[:2].ravel().view(np.complex64).tolist() == A.tolist()
    assert out[2].view(np.complex64).tolist() == (A[::2] + A[1::2]).tolist()
