"""Low-pass interpolation at any ratio and any fractional delay."""

from functools import lru_cache

import numpy as np

from rffi_radio.arrays import Floats, Samples, compiled
from rffi_radio.rotation import rotate


@compiled
def cut(samples: Samples, first: int, count: int) -> Samples:
    """Return samples[first : first + count], with zeros where that leaves the array."""
    out = np.zeros(count, np.complex64)
    for n in range(max(0, -first), min(count, len(samples) - first)):
        out[n] = samples[first + n]
    return out


@lru_cache(maxsize=32)
def low_pass(cutoff: float, half_width: float) -> Floats:
    """Return a Kaiser-windowed sinc as [fractional delay, tap], each tap twice: for I and for Q.

    cutoff: the -6 dB point in cycles per input sample. half_width: in input samples.
    """
    half = 4 * int(np.ceil(half_width / 4))
    delays = int(np.ceil(2048 * cutoff))
    lags = np.arange(1 - half, half + 1) - np.linspace(0, 1, delays + 1)[:, None]
    window = np.i0(5.5 * np.sqrt(np.maximum(0, 1 - (lags / half_width) ** 2))) * (np.abs(lags) <= half_width)
    taps = np.sinc(2 * cutoff * lags) * window
    return np.repeat(taps / taps.sum(1, keepdims=True), 2, axis=1).astype(np.float32)


@compiled
def interpolate(samples: Samples, taps: Floats, first: float, step: float, count: int) -> Samples:
    """Return the filtered signal at positions first + step * n; it is zero outside `samples`."""
    values = samples.view(np.float32)
    delays, width = len(taps) - 1, taps.shape[1] // 2
    out = np.zeros(count, np.complex64)
    for n in range(count):
        position = first + step * n
        whole = int(np.floor(position))
        row = int((position - whole) * delays + 0.5)
        begin = whole + 1 - width // 2
        low, high = max(0, -begin), min(width, len(samples) - begin)
        real = imaginary = np.float32(0)
        # Unsigned indices spare the check for negative ones, which would keep the loop from vectorising.
        at, tap = np.uint64(2 * (begin + low)), np.uint64(2 * low)
        for k in range(np.uint64(max(0, high - low))):
            even = k + k
            odd = even + np.uint64(1)
            real += values[at + even] * taps[row, tap + even]
            imaginary += values[at + odd] * taps[row, tap + odd]
        out[n] = complex(real, imaginary)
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
