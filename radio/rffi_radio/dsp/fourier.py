"""Fourier transforms for compiled loops, which cannot call SciPy's."""

from functools import cache

import numpy as np

from rffi_radio.dsp.arrays import Floats, Samples, compiled
from rffi_radio.dsp.lanes import LANES, add_product, complex_of, counting, load, new_rows, spread, store, take
from rffi_radio.dsp.rotation import phasors

_REVERSED = np.array([int(f"{k:08b}"[::-1], 2) for k in range(256)])
_SIXTEEN = np.fft.fft(np.eye(LANES))
_JOINING = np.hstack([_SIXTEEN.real, _SIXTEEN.imag]).astype(np.float32)[None]


@cache
def twiddles(size: int) -> Samples:
    """exp(-j 2 pi k / size)"""
    return np.exp(-2j * np.pi * np.arange(size) / size).astype(np.complex64)


@compiled
def transform_lanes(rows: Floats, row: int, roots: Samples) -> None:
    """Transform each lane of a row in place, by radix 4. Bin k ends up at `place_of(k, length)`.

    The length is a power of two up to 256. roots: `twiddles` of it, or of a multiple.
    """
    size = span = rows.shape[1]
    while span >= 4:
        quarter, step = span // 4, len(roots) // span
        for n in range(quarter):
            once, twice, thrice = spread(roots[n * step]), spread(roots[2 * n * step]), spread(roots[3 * n * step])
            at = n
            while at < size:
                a, b = load(rows, row, at), load(rows, row, at + quarter)
                c, d = load(rows, row, at + 2 * quarter), load(rows, row, at + 3 * quarter)
                turned = complex_of(b.imag - d.imag, d.real - b.real)  # -j (b - d)
                store(rows, row, at, (a + c) + (b + d))
                store(rows, row, at + quarter, ((a + c) - (b + d)) * twice)
                store(rows, row, at + 2 * quarter, (a - c + turned) * once)
                store(rows, row, at + 3 * quarter, (a - c - turned) * thrice)
                at += span
        span = quarter
    for at in range(0, size if span == 2 else 0, 2):
        a, b = load(rows, row, at), load(rows, row, at + 1)
        store(rows, row, at, a + b)
        store(rows, row, at + 1, a - b)


@compiled
def place_of(k: int, size: int) -> int:
    """k modulo the size, with its bits reversed."""
    return _REVERSED[np.uint64(k * (len(_REVERSED) // size) & len(_REVERSED) - 1)]


@compiled
def fft(samples: Samples, roots: Samples) -> Samples:
    """roots: `twiddles` of the length, which must be a power of two from 16 to 4,096.

    Each lane transforms every 16th sample, and a matrix then joins the lanes.
    """
    size, count = len(samples), len(samples) // LANES
    rows, source, out = new_rows(1, count), np.ascontiguousarray(samples), np.empty(size, np.complex64)
    for n in range(count):
        store(rows, 0, n, take(source, n * LANES))
    transform_lanes(rows, 0, roots)
    for k in range(count):
        at, even, odd = place_of(k, count), spread(0j), spread(0j)
        store(rows, 0, at, load(rows, 0, at) * phasors(counting() * (-k / size)))
        for lane in range(0, LANES, 2):
            one, other = (
                complex(rows[0, at, lane], rows[0, at, LANES + lane]),
                complex(rows[0, at, lane + 1], rows[0, at, LANES + lane + 1]),
            )
            even, odd = (
                add_product(even, load(_JOINING, 0, lane), one),
                add_product(odd, load(_JOINING, 0, lane + 1), other),
            )
        store(rows, 0, at, even + odd)
    for k in range(count):
        at = place_of(k, count)
        for lane in range(LANES):
            out[np.uint64(k + count * lane)] = complex(rows[0, at, lane], rows[0, at, LANES + lane])
    return out
