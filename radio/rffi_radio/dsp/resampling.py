"""Low-pass interpolation at any ratio and any fractional delay."""

from functools import lru_cache

import numpy as np

from rffi_radio.dsp.arrays import Floats, Ints, Samples, compiled
from rffi_radio.dsp.lanes import (
    Lanes,
    add_product,
    give,
    neighbour_sums,
    spread,
    take_doubled,
    take_unchecked,
)
from rffi_radio.dsp.rotation import rotate

_BATCH = 256  # outputs; only a batch that reaches past the samples needs a padded copy of them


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
def _four(values: Floats, shift: int, taps: Floats, places: Ints, first: int) -> Lanes:
    """Two partial sums of each of four outputs. places: [(first value, first tap), output]."""
    n = np.uint64(first)
    one, two, three = n + np.uint64(1), n + np.uint64(2), n + np.uint64(3)
    a = b = c = d = spread(0)
    k = 0
    while k < taps.shape[1]:
        at = shift + 2 * k
        a = add_product(a, take_unchecked(values, places[0, n] + at), take_doubled(taps, places[1, n] + k))
        b = add_product(b, take_unchecked(values, places[0, one] + at), take_doubled(taps, places[1, one] + k))
        c = add_product(c, take_unchecked(values, places[0, two] + at), take_doubled(taps, places[1, two] + k))
        d = add_product(d, take_unchecked(values, places[0, three] + at), take_doubled(taps, places[1, three] + k))
        k += 8
    return neighbour_sums(neighbour_sums(a, b), neighbour_sums(c, d))


@compiled
def interpolate(samples: Samples, taps: Floats, first: float, step: float, count: int) -> Samples:
    """Return the filtered signal at positions first + step * n; it is zero outside `samples`.

    taps: from `low_pass`. step: positive.
    """
    delays, width, begin = len(taps) - 1, taps.shape[1], int(np.floor(first))
    if not (0 < step < 1e9 and abs(first) < 1e15):  # such as NaN, which would index anywhere
        return np.zeros(count, np.complex64)
    out, places = np.empty(count, np.complex64), np.empty((2, _BATCH), np.int64)
    whole, pairs = np.ascontiguousarray(samples), out.view(np.float32)
    for batch in range(0, count, _BATCH):
        size = min(_BATCH, count - batch + -count % 8)
        for n in range(size):
            position = first - begin + step * (batch + n)
            places[0, n], places[1, n] = 2 * int(position), int((position - int(position)) * delays + 0.5) * width
        skipped, origin = places[0, 0], begin + 1 - width // 2 + places[0, 0] // 2
        length = (places[0, size - 1] - skipped) // 2 + width
        inside = origin >= 0 and origin + length <= len(whole)
        values = whole[origin:].view(np.float32)
        if not inside:
            values = cut(whole, origin, length).view(np.float32)
        # I and Q stay interleaved, so lanes hold 8 samples. Eight outputs at a time, whose partial sums are then added.
        for n in range(0, size, 8):
            early, late = _four(values, -skipped, taps, places, n), _four(values, -skipped, taps, places, n + 4)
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
