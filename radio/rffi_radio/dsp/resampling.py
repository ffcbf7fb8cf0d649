"""Low-pass interpolation at any ratio and any fractional delay."""

from functools import lru_cache

import numpy as np

from rffi_radio.dsp.arrays import Floats, Samples, compiled
from rffi_radio.dsp.lanes import LANES, add_product, give, interleaved, load, neighbour_sums, new_rows, spread, take
from rffi_radio.dsp.rotation import rotate

_BATCH = 8  # eights of outputs whose partial sums are held at once


@compiled
def cut(samples: Samples, first: int, count: int) -> Samples:
    """Return samples[first : first + count], with zeros where that leaves the array."""
    out = np.zeros(count, np.complex64)
    source, target = samples[max(0, first) : max(0, first + count)], out[max(0, -first) :]
    for n in range(len(source)):
        target[n] = source[n]
    return out


@lru_cache(maxsize=32)
def low_pass(cutoff: float, half_width: float) -> Floats:
    """Return a Kaiser-windowed sinc as [fractional delay, tap].

    cutoff: the -6 dB point in cycles per input sample. half_width: in input samples.
    """
    half = 4 * int(np.ceil(half_width / 4))
    delays = int(np.ceil(2048 * cutoff))
    lags = np.arange(1 - half, half + 1) - np.linspace(0, 1, delays + 1)[:, None]
    window = np.i0(5.5 * np.sqrt(np.maximum(0, 1 - (lags / half_width) ** 2))) * (np.abs(lags) <= half_width)
    taps = np.sinc(2 * cutoff * lags) * window
    return (taps / taps.sum(1, keepdims=True)).astype(np.float32)


@compiled
def interpolate(samples: Samples, taps: Floats, first: float, step: float, count: int) -> Samples:
    """Return the filtered signal at positions first + step * n; it is zero outside `samples`."""
    delays, width = len(taps) - 1, taps.shape[1]
    begin, values = int(np.floor(first)), np.ascontiguousarray(samples).view(np.float32)
    out, sums = np.empty(count, np.complex64), new_rows(1, 4 * _BATCH)
    pairs = out.view(np.float32)
    # I and Q stay interleaved, so lanes hold 8 samples. Each output's 8 partial sums are then added up 8 at a time.
    for batch in range(0, count, 8 * _BATCH):
        size = min(8 * _BATCH, count - batch)
        for n in range(size):
            position = first - begin + step * (batch + n)
            at = int(position)
            row, at, partial = int((position - at) * delays + 0.5) * width, at + begin + 1 - width // 2, spread(0)
            for k in range(0, width, 8):
                some = take(taps, row + k)
                partial = add_product(partial, take(values, 2 * (at + k)), interleaved(some, some)[0])
            give(sums, n * LANES, partial)
        for n in range(0, size, 8):
            a, b = load(sums, 0, n // 2), load(sums, 0, n // 2 + 1)
            c, d = load(sums, 0, n // 2 + 2), load(sums, 0, n // 2 + 3)
            early = neighbour_sums(neighbour_sums(a.real, a.imag), neighbour_sums(b.real, b.imag))
            late = neighbour_sums(neighbour_sums(c.real, c.imag), neighbour_sums(d.real, d.imag))
            give(pairs, 2 * (batch + n), neighbour_sums(early, late))
    return out


def downconvert(samples: Samples, rate_hz: float, new_rate_hz: float, offset_hz: float = 0.0) -> Samples:
    """Move a channel at `offset_hz` to 0 Hz and resample it; the first sample keeps its time.

    The filter is flat over the middle 80% of the lower rate.
    """
    if offset_hz:
        samples = rotate(samples, -offset_hz / rate_hz)
    if rate_hz == new_rate_hz:
        return samples
    step = rate_hz / new_rate_hz
    stretch = max(1.0, step)
    return interpolate(samples, low_pass(0.5 / stretch, 10 * stretch), 0.0, step, int(np.ceil(len(samples) / step)))
